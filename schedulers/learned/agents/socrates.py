"""After SoCRATES (Sung and Ryu 2021): one flat actor-critic picks a PE for each ready task."""

from collections.abc import Mapping, Sequence
from itertools import accumulate, groupby
from math import log1p
from typing import Annotated, Any, ClassVar, Literal, NamedTuple

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import embedding_bag

from soc_sim.errors import InputError, some
from soc_sim.model.chip.scenario import ChipScenario
from soc_sim.model.fields import AnyCase, Count, NonNegative, Positive, PositiveCount
from soc_sim.schedulers.learned.agents.policy_scheduler import PolicyScheduler
from soc_sim.schedulers.learned.layers import as_tensors
from soc_sim.schedulers.learned.observation import (
    PE_INPUTS,
    STATUSES,
    graph_features,
)
from soc_sim.schedulers.learned.policy import ActionStream, Decision, Policy
from soc_sim.schedulers.learned.scene import Scene, Waits
from soc_sim.schedulers.learned.training.episodes import Episode
from soc_sim.schedulers.learned.training.recipe import PolicyRecipe
from soc_sim.scheduling.interface import Job, Task

TRUNK = (512, 256)
_ASKED, _WAITING, _PARENTS_LEFT, _FIRST_PE = range(len(STATUSES), len(STATUSES) + 4)
_JOB_BONUS = 50.0
_TIME_PENALTY = 0.5
# On the classic DAG, whose critical path takes 41 at best, this makes the unit about 1.
_UNITS_IN_A_JOB = 40


class ClockDiscountRecipe(PolicyRecipe):
    discount: Positive = Field(0.98, lt=1)
    discount_unit: Positive | None = None


class SocratesRecipe(ClockDiscountRecipe):
    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "plain": {"inputs": "plain", "imitation": 0, "shared_arrivals": 1}
    }
    starts_full = True

    iterations: Count = Field(300, le=10_000_000)
    learning_rate: Positive = 3e-4
    entropy: NonNegative = 0.12
    minibatches: PositiveCount = Field(12, le=1024)
    job_slots: PositiveCount = Field(3, le=64)
    inputs: Annotated[Literal["rich", "plain"], AnyCase] = "rich"
    imitate: Annotated[str, AnyCase] | None = "eft"
    shared_arrivals: PositiveCount = Field(8, le=1024)

    @property
    def group_size(self) -> int:
        return self.shared_arrivals


class SocratesObservation(NamedTuple):
    """The input vector's entries that are not zero, and the output row that is asked for."""

    places: list[int]
    values: list[float]
    row: int
    pes: np.ndarray
    """A row of `PE_INPUTS` for each PE; zeros for those that cannot run the task."""


class SocratesBatch(NamedTuple):
    places: Tensor
    values: Tensor
    offsets: Tensor
    rows: Tensor
    pes: Tensor


class SocratesNetwork(Policy):
    """The asking task's job takes the first slot and the oldest other jobs the rest.

    A `rich` network also sees the PEs, so all tasks can share one output row. A plain one has a
    row for each task, and must find out by trial which PEs run it quickly.
    """

    picks_tasks = False

    def __init__(
        self, pes: list[str], apps: dict[str, list[str]], job_slots: int, rich: bool = False
    ) -> None:
        super().__init__()
        self.pes, self.apps, self.job_slots, self.rich = pes, apps, job_slots, rich
        sizes = [len(tasks) for tasks in apps.values()]
        self._first_row = dict(zip(apps, accumulate([0, *sizes]), strict=False))
        self._app_number = {name: number for number, name in enumerate(apps)}
        self._task_width = _FIRST_PE + len(pes)
        self._job_width = 2 + len(apps) + max(sizes) * self._task_width
        # A linear layer, stored so that the many zero inputs cost nothing.
        self.inputs = nn.Parameter(torch.empty(job_slots * self._job_width, TRUNK[0]))
        nn.init.normal_(self.inputs, std=0.005 if rich else 0.05)
        self.bias = nn.Parameter(torch.zeros(TRUNK[0]))
        self.trunk = nn.Sequential(nn.ReLU(), nn.Linear(*TRUNK), nn.ReLU())
        self.actor = nn.Linear(TRUNK[1], (1 if rich else sum(sizes)) * len(pes))
        self.critic = nn.Linear(TRUNK[1], 1)
        if rich:
            self.pe_inputs = nn.Linear(PE_INPUTS * len(pes), TRUNK[0], bias=False)

    def act(self, scene: Scene) -> ActionStream:
        for task in scene.ready:
            waits, choice = scene.waits(task), 0
            if len(options := list(waits)) > 1:
                seen = self._observe(task, waits, scene)
                choice = yield Decision(seen, options, [task] * len(options), options)
            yield from scene.choose(task, options[choice])

    def _observe(self, asking: Task, waits: Waits, scene: Scene) -> SocratesObservation:
        others = [job for job in scene.jobs if job is not asking.job][: self.job_slots - 1]
        row = 0 if self.rich else self._first_row[asking.job.app] + asking.index
        scale = graph_features(asking.job.graph).typical_time or 1.0
        pes = np.zeros((len(self.pes), PE_INPUTS), np.float32)
        pes[list(waits)] = np.array(list(waits.values())) / scale
        seen = SocratesObservation([], [], row, pes)
        for slot, job in enumerate([asking.job, *others]):
            self._describe(job, slot * self._job_width, scene, seen)
        seen.places.append(2 + len(self.apps) + asking.index * self._task_width + _ASKED)
        seen.values.append(1.0)
        return seen

    def _describe(self, job: Job, place: int, scene: Scene, seen: SocratesObservation) -> None:
        features, places, values = graph_features(job.graph), seen.places, seen.values
        scale = features.typical_time or 1.0
        first, depth = place + 2 + len(self.apps), 0
        for index, (status, parents_left, copies) in enumerate(scene.progress(job)):
            here = first + index * self._task_width
            places.append(here + status)
            values.append(1.0)
            if STATUSES[status] == "blocked":
                places.append(here + _PARENTS_LEFT)
                values.append(log1p(parents_left))
                continue
            if STATUSES[status] != "done":
                depth = max(depth, features.heights[index])
            for pe, ticks_left in copies:
                places += (here + _FIRST_PE + pe, here + _WAITING)
                values += (1.0, log1p(max(ticks_left, 0) / scale))
        places += (place, place + 1, place + 2 + self._app_number[job.app])
        values += (log1p(depth), log1p(scene.age(job) / scale), 1.0)

    def collate(self, observations: Sequence[SocratesObservation]) -> SocratesBatch:
        arrays = {
            "places": np.array([place for seen in observations for place in seen.places]),
            "values": np.array([v for seen in observations for v in seen.values], np.float32),
            "offsets": np.cumsum([0, *(len(seen.places) for seen in observations[:-1])]),
            "rows": np.array([seen.row for seen in observations]),
            "pes": np.array([seen.pes for seen in observations]),
        }
        return SocratesBatch(**as_tensors(arrays))

    def forward(self, batch: SocratesBatch) -> tuple[Tensor, Tensor]:
        places, values, offsets, rows, pes = batch
        first = embedding_bag(places, self.inputs, offsets, mode="sum", per_sample_weights=values)
        if self.rich:
            first = first + self.pe_inputs(pes.log1p().flatten(1))
        hidden = self.trunk(first + self.bias)
        scores = self.actor(hidden).view(len(rows), -1, len(self.pes))
        return scores[torch.arange(len(rows)), rows], self.critic(hidden)[:, 0]


def socrates_returns(
    episodes: Sequence[Episode], recipe: ClockDiscountRecipe, policy: Policy
) -> list[np.ndarray]:
    """In finished jobs: the time penalty adds the same to every return.

    Episodes on the same arrivals are each other's baseline, which takes out the luck of the mix.
    """
    discount = recipe.discount
    unit = recipe.discount_unit or episodes[0].config.job_time / _UNITS_IN_A_JOB
    penalty = _TIME_PENALTY / (1 - discount)

    def earned(episode: Episode, times: np.ndarray) -> np.ndarray:
        return (clock_returns(times, episode.finishes(), discount, unit) + penalty) / _JOB_BONUS

    returns = []
    for _, alike in groupby(episodes, lambda episode: episode.config.seed):
        group = list(alike)
        for episode in group:
            times = episode.times()
            others = [earned(other, times) for other in group if other is not episode]
            returns.append(earned(episode, times) - (np.mean(others, 0) if others else 0))
    return returns


def clock_returns(
    times: np.ndarray, finishes: np.ndarray, discount: float, unit: float
) -> np.ndarray:
    """The reward stream from each decision on, discounted by the clock, in closed form."""
    ahead = (finishes - times[:, None]) / unit
    bonuses = np.where(ahead > 0, discount ** np.maximum(ahead, 0), 0).sum(1)
    return np.asarray(_JOB_BONUS * bonuses - _TIME_PENALTY / (1 - discount))


class Socrates(PolicyScheduler):
    name = "socrates"
    recipe = SocratesRecipe
    network_class = SocratesNetwork
    returns = socrates_returns

    @classmethod
    def shape(cls, recipe: SocratesRecipe, scenarios: Sequence[ChipScenario]) -> dict[str, Any]:
        apps = {g.name: list(g.task_names) for scenario in scenarios for g in scenario.graphs}
        pes = list(scenarios[0].machine.names)
        if any(_misfit(pes, apps, scenario) for scenario in scenarios):
            raise InputError("one socrates network cannot span different PEs or task lists")
        rich = recipe.inputs == "rich"
        return {"pes": pes, "apps": apps, "job_slots": recipe.job_slots, "rich": rich}

    def check_fit(self, scenario: ChipScenario) -> None:
        if problem := _misfit(self.network.pes, self.network.apps, scenario):
            raise InputError(
                f"the weights in {self._source.name} do not fit: {problem}. A socrates network "
                "serves only the PEs and applications that it was trained on; add 'train: {}'"
            )


def _misfit(pes: list[str], apps: dict[str, list[str]], scenario: ChipScenario) -> str:
    if list(scenario.machine.names) != pes:
        return f"they are for the PEs {some(pes, 16)}"
    if scenario.sizes_vary:
        return "the jobs' graphs differ in size"
    for graph in scenario.graphs:
        if apps.get(graph.name) != list(graph.task_names):
            return f"they know {some(apps)}, not this {graph.name!r}"
    return ""
