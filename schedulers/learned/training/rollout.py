"""Many episodes side by side, so that each forward pass scores an observation from every one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from math import inf
from typing import NamedTuple

import numpy as np

from soc_sim.engines.processes.simulation import Simulation
from soc_sim.model.chip.scenario import ChipScenario
from soc_sim.schedulers.learned.policy import (
    Policy,
    ScoreRequest,
    Step,
    Teacher,
    fill_scores,
    run_policy,
)
from soc_sim.scheduling.interface import (
    Job,
    JobAdmitted,
    JobFinished,
    Task,
    TaskFinished,
    TaskReady,
)
from soc_sim.support.garbage import fewer_collections


class EpisodeConfig(NamedTuple):
    scenario: ChipScenario
    seed: int
    horizon: float
    """Only decisions before this time are learned from. The run goes on until their jobs end."""
    job_time: float = 1.0
    """Roughly how long a job takes at best, for rewards that need a scale."""
    head_start: int = 0
    """How many more jobs arrive together with the first."""
    teacher: Teacher | None = None


@dataclass
class Episode:
    config: EpisodeConfig
    steps: list[Step] = field(default_factory=list)
    job_finishes: dict[Job, float] = field(default_factory=dict)
    """In order of admission; infinite for the jobs that were still live at the end."""
    task_finishes: dict[Task, float] = field(default_factory=dict)
    """When the first copy of each task finished, in that order."""

    def admissions(self) -> np.ndarray:
        return np.array([job.admitted for job in self.job_finishes])

    def finishes(self) -> np.ndarray:
        return np.array(list(self.job_finishes.values()))

    def jets(self) -> np.ndarray:
        """Of the jobs admitted before the horizon, which have all finished."""
        admissions = self.admissions()
        return np.asarray((self.finishes() - admissions)[admissions < self.config.horizon])

    def times(self) -> np.ndarray:
        return np.array([step.time for step in self.steps])


def mean_jet(episodes: Sequence[Episode]) -> float:
    return float(np.concatenate([episode.jets() for episode in episodes]).mean())


@fewer_collections()
def roll_out(
    policy: Policy, configs: Sequence[EpisodeConfig], rng: np.random.Generator | None
) -> list[Episode]:
    """Samples with `rng`; with none, takes the best score, as a deployed scheduler does."""
    episodes = [Episode(config) for config in configs]
    running = [_simulate(policy, episode, rng) for episode in episodes]
    while requests := {run: request for run in running if (request := next(run, None))}:
        fill_scores(policy, list(requests.values()))
        running = list(requests)
    return episodes


def _simulate(
    policy: Policy, episode: Episode, rng: np.random.Generator | None
) -> Iterator[ScoreRequest]:
    scenario, seed, horizon, _, head_start, teacher = episode.config
    wakes_on = (JobAdmitted, JobFinished, TaskReady, TaskFinished)
    simulation = Simulation(scenario.for_seed(seed), seed, wakes_on=wakes_on, head_start=head_start)
    view = simulation.view
    while events := simulation.advance():
        for event in events:
            if isinstance(event, TaskFinished):
                episode.task_finishes.setdefault(event.task, view.now)
            elif isinstance(event, JobAdmitted):
                episode.job_finishes[event.job] = inf
            elif isinstance(event, JobFinished):
                episode.job_finishes[event.job] = view.now
        if not view.ready:
            continue
        if view.jobs[0].admitted >= horizon:
            return
        for item in run_policy(policy, view, episode.steps, rng, teacher):
            if isinstance(item, ScoreRequest):
                yield item
            else:
                simulation.apply(item)
