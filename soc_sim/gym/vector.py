"""Many environments that take each step together, for `gymnasium.make_vec`."""

import warnings
from collections.abc import Sequence
from copy import deepcopy
from functools import partial
from typing import Any, cast

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.utils.seeding import np_random
from gymnasium.vector import SyncVectorEnv, VectorEnv
from gymnasium.vector.utils import batch_space

from soc_sim.engines.choice import uncovered
from soc_sim.engines.compiled.agents import observing
from soc_sim.engines.compiled.agents.stepping import Choices, SteppedRun
from soc_sim.engines.compiled.loop import Need
from soc_sim.errors import InputError, InputWarning
from soc_sim.gym.environment import SchedulingEnv, episode_seeds, setting_of
from soc_sim.model.chip.scenario import ChipScenario
from soc_sim.schedulers.learned.observation import empty_arrays


def vector_env(num_envs: int, **arguments: Any) -> VectorEnv[Any, Any, Any]:
    """The arguments are those of `SchedulingEnv`."""
    if num_envs < 1:
        raise InputError(f"num_envs must be at least 1, not {num_envs}")
    single = SchedulingEnv(**arguments)
    scenario, _ = setting_of(single)
    own = [f"a {name!r}" for name in ("reward", "render_mode") if arguments.get(name)]
    if not (lacking := uncovered(scenario) or " or ".join(own)):
        return CompiledEnvs(single, num_envs)
    slower = "so these environments run on SimPy, which is far slower"
    warnings.warn(f"the compiled engine does not cover {lacking}, {slower}", InputWarning, 3)
    return SimPyEnvs([partial(deepcopy, single)] * num_envs)


class SimPyEnvs(SyncVectorEnv):
    engine = "simpy"

    def action_masks(self) -> np.ndarray:
        return np.array(self.call("action_masks"))


class CompiledEnvs(VectorEnv[Any, Any, Any]):
    """As in Gymnasium's own, the step after an episode's end ignores its action, and resets."""

    engine = "compiled"

    def __init__(self, single: SchedulingEnv, count: int) -> None:
        self.num_envs, self.metadata = count, SyncVectorEnv([lambda: single]).metadata
        self.single_action_space, self.single_observation_space = (
            single.action_space,
            single.observation_space,
        )
        self.action_space = batch_space(single.action_space, count)
        self.observation_space = batch_space(single.observation_space, count)
        self.max_tasks, self.max_edges = single.max_tasks, single.max_edges
        scenario, self._mode = setting_of(single)
        self._scenario = cast(ChipScenario, scenario)
        self._choices = Choices.PLANNED if self._mode.picks_task else Choices.FIRST_READY
        self._choices = Choices.LATE if self._mode.is_late else self._choices
        self._rngs = [np_random()[0] for _ in range(count)]
        self._runs: dict[int, SteppedRun] = {}
        self._addresses, self._needs = np.zeros(count, np.int64), np.zeros(count, np.int64)
        self._job_times, self._ticks = np.zeros(count), np.ones(count)
        self._masks = np.ones((count, len(single.action_masks())), bool)

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Any, dict[str, Any]]:
        """With one `seed`, the environments get that and the next numbers."""
        seeds = range(seed, seed + self.num_envs) if isinstance(seed, int | np.integer) else seed
        if seeds is not None and len(seeds) != self.num_envs:
            raise ValueError(f"give one seed, or one for each of the {self.num_envs} environments")
        chosen = (options or {}).get("reset_mask", np.ones(self.num_envs, bool))
        for number in np.flatnonzero(chosen).tolist():
            if seeds is not None and seeds[number] is not None:
                self._rngs[number] = np_random(seeds[number])[0]
            self._begin(number)
        if len(self._runs) < self.num_envs:
            raise ResetNeeded("the first reset() must be of every environment")
        self._act(np.full(self.num_envs, observing.NO_ACTION))
        return self._observe(), {}

    def step(self, actions: Any) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        if not self._runs:
            raise ResetNeeded("call reset() before step()")
        actions = np.asarray(actions)
        is_whole = actions.dtype.kind in "iu" and actions.shape == (self.num_envs,)
        if not (is_whole and actions.min() >= 0 and actions.max() < self._masks.shape[1]):
            raise ValueError(f"the actions must be in {self.action_space}, not {actions!r}")
        actions, stepped = actions.astype(np.int64), self._needs != Need.NONE
        for number in np.flatnonzero(~stepped).tolist():
            self._begin(number)
            actions[number] = observing.NO_ACTION
        before = self._job_times.copy()
        info = {"masked_action": self._act(actions), "_masked_action": stepped}
        rewards = np.where(stepped, (before - self._job_times) * self._ticks, 0.0)
        if (ended := self._needs == Need.NONE).any():
            info["mean_jet"], info["_mean_jet"] = np.zeros(self.num_envs), ended.copy()
            for number in np.flatnonzero(ended).tolist():
                jobs = self._runs[number].agent["finished_jobs"][0]
                info["mean_jet"][number] = self._job_times[number] * self._ticks[number] / jobs
        return self._observe(), rewards, ended, np.zeros(self.num_envs, bool), info

    def action_masks(self) -> np.ndarray:
        return self._masks.copy()

    def _begin(self, number: int) -> None:
        for seed in episode_seeds(self._rngs[number]):
            scenario = self._scenario.for_seed(seed)
            self._runs[number] = run = SteppedRun(scenario, seed, self._choices)
            if run.brings_jobs:
                break
        self._addresses[number], self._needs[number] = run.parked.address, Need.AGENT
        self._ticks[number] = scenario.timebase.tick

    def _act(self, actions: np.ndarray) -> np.ndarray:
        """Takes each to its next choice or its end. Returns which actions the masks forbade."""
        masked = np.zeros(self.num_envs, bool)
        arrays = self._addresses, actions, self._masks, self._needs, self._job_times, masked
        while True:
            self._call(observing.act_all, *arrays)
            needy = np.flatnonzero((self._needs != Need.AGENT) & (self._needs != Need.NONE))
            if not len(needy):
                return masked
            actions[:] = observing.NO_ACTION
            for number in needy.tolist():
                self._runs[number].supply(self._needs[number])
                self._addresses[number] = self._runs[number].parked.address
                self._needs[number] = Need.AGENT

    def _call(self, kernel: Any, *arguments: Any) -> None:
        self._runs[0].parked.for_many(kernel, *arguments)(*arguments)

    def _observe(self) -> Any:
        count = self.num_envs
        if self._mode.is_plain:
            seen = np.zeros(self.observation_space.shape or (), np.float32)
            self._masks = np.zeros(self._masks.shape, bool)
            self._call(observing.observe_flat, self._addresses, seen, self._masks)
            return seen
        pes, sizes = len(self._scenario.resource_names), np.zeros((count, 2), np.int64)
        arrays = empty_arrays((count,), self.max_tasks, self.max_edges, pes)
        named = observing.GraphArrays(**arrays)
        self._call(observing.observe_graphs, self._addresses, named, self._mode.is_late, sizes)
        if (sizes[:, 0] == observing.TOO_LARGE).any():
            raise InputError("a job has too many tasks or edges; raise 'max_tasks' or 'max_edges'")
        self._masks = self._mode.mask_of(arrays["mask"])
        return self._mode.observation_of(arrays)
