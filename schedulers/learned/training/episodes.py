"""Which episodes a policy trains and validates on, and how they are played."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from math import inf
from statistics import fmean
from typing import NamedTuple, cast

import numpy as np

from soc_sim.engines.choice import uncovered
from soc_sim.engines.processes.simulation import Simulation
from soc_sim.model.chip.bounds import critical_path
from soc_sim.model.chip.scenario import ChipScenario
from soc_sim.model.workload import MAX_JOBS
from soc_sim.schedulers.learned.policy import (
    Policy,
    ScoreRequest,
    Teacher,
    Transition,
    fill_scores,
    run_policy,
)
from soc_sim.schedulers.learned.scene import ViewScene
from soc_sim.schedulers.learned.training.recipe import PolicyRecipe
from soc_sim.schedulers.training import VALIDATION_SEEDS, training_seed
from soc_sim.scheduling.interface import (
    Job,
    JobAdmitted,
    JobFinished,
    Task,
    TaskFinished,
    TaskReady,
)
from soc_sim.support.garbage import fewer_collections

# The paper's mean episode grows from 1,000 to 10,000 over the first half of training.
_FIRST_SHARE = 0.1
_JOBS_IN_AN_EPISODE = 10
_VALIDATION_LENGTHS = 2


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
    may_compile: bool = True


@dataclass
class Episode:
    config: EpisodeConfig
    steps: list[Transition] = field(default_factory=list)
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
    """Plays them side by side, so that each forward pass scores an observation from every one.

    It samples with `rng`; with none, it takes the best score, as a deployed scheduler does.
    """
    episodes = [Episode(config) for config in configs]
    running = [_play(policy, episode, rng) for episode in episodes]
    while requests := {run: request for run in running if (request := next(run, None))}:
        fill_scores(policy, list(requests.values()))
        running = list(requests)
    return episodes


def why_on_simpy(action: str, scenario: ChipScenario) -> str:
    """What keeps a policy's episodes off the compiled engine, if anything does."""
    if action == "deft" and not (scenario.as_planned or uncovered(scenario)):
        return "duplicates together with noise, contention or set-up"
    return uncovered(scenario)


def _play(
    policy: Policy, episode: Episode, rng: np.random.Generator | None
) -> Iterator[ScoreRequest]:
    config = episode.config
    if config.may_compile and not (config.teacher or why_on_simpy(policy.action, config.scenario)):
        from soc_sim.schedulers.learned.training.compiled_scene import CompiledScene

        scenario = config.scenario.for_seed(config.seed)
        scene = CompiledScene(
            scenario, config.seed, policy.action, config.head_start, config.horizon
        )
        while scene.advance():
            yield from cast(Iterator[ScoreRequest], run_policy(policy, scene, episode.steps, rng))
        if scene.is_exact:
            episode.job_finishes, episode.task_finishes = scene.finishes()
            return
        episode.steps.clear()
    yield from _play_on_simpy(policy, episode, rng)


def _play_on_simpy(
    policy: Policy, episode: Episode, rng: np.random.Generator | None
) -> Iterator[ScoreRequest]:
    scenario, seed, horizon, _, head_start, teacher, _ = episode.config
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
        if not (view.ready and (scene := ViewScene(view, policy.action)).has_choice()):
            continue
        if view.jobs[0].admitted >= horizon:
            return
        for item in run_policy(policy, scene, episode.steps, rng, teacher):
            if isinstance(item, ScoreRequest):
                yield item
            else:
                simulation.apply(item)


class Curriculum:
    def __init__(self, scenarios: Sequence[ChipScenario], recipe: PolicyRecipe) -> None:
        self._scenarios = [_endless(scenario) for scenario in scenarios]
        self._recipe = recipe
        self._job_time = fmean(critical_path(g) for s in scenarios for g in s.graphs) or 1.0

    def draw(self, rng: np.random.Generator, progress: float, count: int) -> list[EpisodeConfig]:
        """The episodes of a group come together, and have one seed."""
        groups = np.array_split(range(count), max(1, count // self._recipe.group_size))
        return [config for group in groups for config in [self._draw(rng, progress)] * len(group)]

    def _draw(self, rng: np.random.Generator, progress: float) -> EpisodeConfig:
        scenario = self._scenarios[rng.integers(len(self._scenarios))]
        horizon = self._recipe.episode_time or self._usual_length(scenario)
        if self._recipe.early_termination:
            horizon *= min(1, _FIRST_SHARE + (1 - _FIRST_SHARE) * 2 * progress)
        if self._recipe.random_lengths and horizon < inf:
            horizon = rng.exponential(horizon)
        head_start = (scenario.workload.capacity or 1) - 1 if self._recipe.starts_full else 0
        may_compile, seed = self._recipe.repays_compiling, training_seed(rng)
        return EpisodeConfig(scenario, seed, horizon, self._job_time, head_start, None, may_compile)

    def validation(self) -> list[EpisodeConfig]:
        configs = []
        for number in range(max(self._recipe.validation_episodes, len(self._scenarios))):
            scenario = self._scenarios[number % len(self._scenarios)]
            horizon = _VALIDATION_LENGTHS * self._usual_length(scenario)
            config = EpisodeConfig(scenario, VALIDATION_SEEDS + number, horizon)
            configs.append(config._replace(may_compile=self._recipe.repays_compiling))
        return configs

    def _usual_length(self, scenario: ChipScenario) -> float:
        workload = scenario.workload
        if workload.jobs != MAX_JOBS:
            return inf
        gap = 1 / workload.arrival_rate
        return _JOBS_IN_AN_EPISODE * max(gap, self._job_time / (workload.capacity or inf))


def _endless(scenario: ChipScenario) -> ChipScenario:
    """A stream goes on until the episode ends it. Other workloads are an episode as they stand."""
    workload = scenario.workload
    if not workload.arrival_rate:
        return scenario
    changes = {"jobs": MAX_JOBS, "duration": None}
    return replace(scenario, workload=workload.model_copy(update=changes))
