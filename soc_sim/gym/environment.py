"""A Gymnasium environment over the engine."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from random import Random
from typing import Any, NamedTuple

import gymnasium
import numpy as np

from soc_sim.api import FileOrMapping, bundled_scheduler, scenario_of
from soc_sim.engines.processes.simulation import Simulation
from soc_sim.errors import InputError, InputWarning
from soc_sim.gym.agent import Mode
from soc_sim.model.chip.scenario import ChipScenario
from soc_sim.model.scenario import Scenario
from soc_sim.schedulers.learned.expert import EXPERT_OPTIONS, Expert
from soc_sim.schedulers.training import training_seed
from soc_sim.scheduling.interface import (
    JobAdmitted,
    JobFinished,
    Resource,
    Task,
    TaskFinished,
    TaskReady,
    View,
    work_on,
)

# Room for this many jobs is kept in an observation, where the workload does not allow fewer.
_MOST_JOBS_SHOWN = 8
_GRAPHS_SAMPLED = 8
_MOST_EMPTY_EPISODES = 1_000


class Transition(NamedTuple):
    """What a reward function is given, once the run has reached its next decision."""

    view: View
    task: Task
    resource: Resource
    """Both are None if the step let all tasks wait."""
    job_time: float
    """The time that passed, summed over the live jobs. The usual reward is minus this."""
    finished: list[JobFinished]
    terminated: bool


class SchedulingEnv(gymnasium.Env[Any, np.int64]):
    """One step gives a task to a PE. An episode is one run of the workload."""

    metadata = {"render_modes": ["ansi"], "render_fps": 1}  # noqa: RUF012

    def __init__(
        self,
        platform: FileOrMapping,
        workload: FileOrMapping,
        *,
        observation: str = "flat",
        action: str = "pe",
        reward: Callable[[Transition], float] | None = None,
        max_tasks: int | None = None,
        max_edges: int | None = None,
        render_mode: str | None = None,
    ) -> None:
        if render_mode not in (None, *self.metadata["render_modes"]):
            gymnasium.logger.warn(f"render_mode {render_mode!r} draws nothing; 'ansi' gives text")
        self.render_mode, self._reward = render_mode, reward
        self._scenario = scenario = scenario_of(platform, workload)
        usual_tasks, usual_edges = _room_needed(scenario)
        self.max_tasks, self.max_edges = max_tasks or usual_tasks, max_edges or usual_edges
        self._words = observation, action
        self._make_mode()
        self.action_space = gymnasium.spaces.Discrete(len(self._decision.mask))
        self.observation_space = self._mode.space_of(self._decision.observation)
        self._history: list[int] = []
        """The episode's seed and actions, from which a pickled copy is played again."""
        self._over, self._has_warned = True, False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Whatever the seed, the episode's arrivals are none that an experiment can ask for."""
        super().reset(seed=seed)
        for seed in episode_seeds(self.np_random):
            self._begin(seed)
            if not self._over:
                break
        return self._decision.observation, {}

    def step(self, action: np.int64) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """The usual reward is minus the job-time spent, which sums to minus the total JET."""
        if self._over:
            raise gymnasium.error.ResetNeeded("call reset() before step()")
        if not self.action_space.contains(action):
            raise ValueError(f"the action must be in {self.action_space}, not {action!r}")
        info: dict[str, Any] = {"masked_action": not self._decision.mask[action]}
        transition = self._take(int(action))
        if self._over:
            info["mean_jet"] = sum(self._jets) / len(self._jets)
        reward = float(self._reward(transition)) if self._reward else -transition.job_time
        return self._decision.observation, reward, self._over, False, info

    def action_masks(self) -> np.ndarray:
        """Which actions are legal. The name is the one that MaskablePPO looks for."""
        return self._decision.mask.copy()

    def expert(self, name: str, **options: Any) -> int:
        """The action that the bundled scheduler of that name would take here."""
        if self._over:
            raise gymnasium.error.ResetNeeded("call reset() before expert()")
        if (key := repr((name, options))) not in self._experts:
            options = {**EXPERT_OPTIONS.get(name, {}), **options}
            self._experts[key] = Expert(partial(bundled_scheduler, name, **options))
        view, decision = self._simulation.view, self._decision
        is_open = decision.mask.reshape(-1, len(view.resources)).max(1)
        rows = {task: row for row, task in enumerate(decision.tasks) if is_open[row]}
        task, pe = self._experts[key].choice(view, rows)
        if self._experts[key].has_overtaken and not self._has_warned:
            self._has_warned = True
            problem = f"{name} would move or overtake tasks that are queued, which no action can do"
            fix = "for its own figures, use soc_sim.simulate"
            warnings.warn(f"{problem}, so the expert may do worse; {fix}", InputWarning, 2)
        return rows[task] * len(view.resources) + pe

    def render(self) -> Any:
        if self.render_mode != "ansi" or not self._history:
            return None
        view = self._simulation.view
        lines = [f"time {view.now:g}"]
        for pe in view.resources:
            tasks = [copy.task for copy in work_on(pe, view)]
            lines.append(f"{pe.name}: " + ", ".join(f"{t.name} of job {t.job.id}" for t in tasks))
        return "\n".join(lines)

    def __getstate__(self) -> dict[str, Any]:
        played_again = ("_simulation", "_decision", "_experts", "_mode")
        return {name: value for name, value in vars(self).items() if name not in played_again}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._make_mode()
        if history := self._history:
            self._begin(history[0])
        for action in history[1:]:
            self._take(action)

    def _make_mode(self) -> None:
        self._mode = Mode(*self._words, self.max_tasks, self.max_edges)
        if self._mode.is_late and not self._scenario.exclusive:
            raise InputError("action='late' is not for clusters, which are never full")
        if self._mode.is_plain and not self._scenario.exclusive:
            raise InputError("on clusters, give SchedulingEnv observation='graph'")
        self._mode.begin_instant(Simulation(self._scenario.for_seed(0)).view)
        self._decision = self._mode.decision()

    def _begin(self, seed: int) -> None:
        wakes_on: list[type] = [JobAdmitted, JobFinished, TaskReady]
        if self._mode.is_late:
            wakes_on.append(TaskFinished)
        self._simulation = Simulation(self._scenario.for_seed(seed), seed, wakes_on=wakes_on)
        self._history = [seed]
        self._mode.begin_instant(self._simulation.view)
        self._jets: list[float] = []
        self._experts: dict[str, Expert] = {}
        self._advance()

    def _take(self, action: int) -> Transition:
        self._history.append(action)
        decision, view = self._decision, self._simulation.view
        if decision.mask[action]:
            task, pe = self._mode.choice(decision, action, view)
        else:
            # Gymnasium's tools step with any action, so this is a penalty rather than an error.
            task, _ = self._mode.choice(decision, int(decision.mask.argmax()), view)
            pe = max(view.candidates(task), key=partial(view.finish_time, task))
        for assign in self._mode.carry_out(task, pe):
            self._simulation.apply(assign)
        return Transition(view, task, pe, *self._advance(), self._over)

    def _advance(self) -> tuple[float, list[JobFinished]]:
        """Runs to the next decision or to the end. Returns the job-time that passed."""
        view, spent, finished = self._simulation.view, 0.0, []
        self._over = False
        while not self._over and not self._mode.has_choice():
            before, live = view.now, len(view.jobs)
            events = self._simulation.advance()
            self._over = not events
            self._mode.begin_instant(view)
            spent += live * (view.now - before)
            ended = [event for event in events if isinstance(event, JobFinished)]
            self._jets += [view.now - event.job.admitted for event in ended]
            finished += ended
        self._decision = self._mode.decision()
        return spent, finished


def setting_of(env: SchedulingEnv) -> tuple[Scenario, Mode]:
    """For its vector form. As attributes, these could clash with a subclass's own."""
    return env._scenario, env._mode


def episode_seeds(rng: np.random.Generator) -> Iterator[int]:
    """To try until one brings a job, since an episode needs a step."""
    for _ in range(_MOST_EMPTY_EPISODES):
        yield training_seed(rng)
    raise InputError("no job arrives within the workload's 'duration'; make that longer")


def _room_needed(scenario: Scenario) -> tuple[int, int]:
    """For tasks and edges. Drawn graphs get room for twice the edges of any in a sample."""
    workload, apps = scenario.workload, range(len(scenario.app_names))
    seeds = range(_GRAPHS_SAMPLED if scenario.redraws_graphs else 1)
    graphs = [scenario.for_seed(seed).graph(seed, 0, app) for seed in seeds for app in apps]
    tasks, edges = scenario.largest_job, max(len(graph.wiring.child) for graph in graphs)
    for entry in scenario.workload.apps if isinstance(scenario, ChipScenario) else ():
        if entry.generated and isinstance(entry.graph_seed, str):
            smallest, largest = entry.generated.family.sized([0, 1])
            if smallest != largest:
                tasks = max(tasks, largest.task_count)
                edges = max(edges, sum(map(len, largest.parents(Random(0)))))
    jobs = min(workload.capacity or _MOST_JOBS_SHOWN, workload.job_limit, _MOST_JOBS_SHOWN)
    return jobs * tasks, max(jobs * edges * min(len(seeds), 2), 1)
