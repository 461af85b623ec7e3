"""An episode on the compiled engine, as a policy's `Scene`. Its choices take effect at once."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from math import inf
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from soc_sim.engines.compiled.agents.observing import GraphArrays, observe_graphs
from soc_sim.engines.compiled.agents.outlooks import describe_pes, describe_ready, map_and_step
from soc_sim.engines.compiled.agents.stepping import Choices, SteppedRun, step
from soc_sim.engines.compiled.loop import Need
from soc_sim.engines.compiled.state import DONE, NOTHING, UNASSIGNED
from soc_sim.model.chip.scenario import ChipScenario
from soc_sim.model.graph import Graph
from soc_sim.model.graph_block import GraphBlock
from soc_sim.schedulers.learned.observation import TASK_FEATURES, empty_arrays
from soc_sim.schedulers.learned.scene import OUTLOOK_INPUTS, Progress, Waits

_CHOICES = {"task_and_pe": Choices.PLANNED, "late": Choices.LATE}
_IS_OPEN = TASK_FEATURES.index("may_assign")
_NO_ROWS, _NO_TABLE = np.zeros(0, np.int64), np.zeros((0, OUTLOOK_INPUTS))


class _Job:
    def __init__(self, scene: "CompiledScene", number: int, app: int, tick: float) -> None:
        self._scene, self.id, self._app, self.admitted_tick = scene, number, app, tick
        self.admitted = scene.scenario.timebase.time(tick)
        self.slot = self.first = 0

    @cached_property
    def graph(self) -> Graph:
        for block in self._scene.graphs:
            if isinstance(block, GraphBlock) and self.id in block.jobs:
                return block.graph(int(block.jobs.searchsorted(self.id)))
        return self._scene.scenario.graphs[self._app]

    @property
    def app(self) -> str:
        return self.graph.name

    @property
    def tasks_left(self) -> int:
        return int(self._scene.live.jobs["tasks_left"][self.slot])


class _Task(NamedTuple):
    job: _Job
    index: int  # type: ignore[assignment]

    @property
    def name(self) -> str:
        return self.job.graph.task_names[self.index]


class CompiledScene:
    def __init__(
        self, scenario: ChipScenario, seed: int, action: str, head_start: int, horizon: float
    ) -> None:
        self.scenario, self._maps, self._horizon = scenario, action in ("eft", "deft"), horizon
        choices = _CHOICES.get(action, Choices.READY)
        self._run = SteppedRun(scenario, seed, choices, head_start, has_copies=action == "deft")
        self._run.agent["tells_finishes"] = True
        self._agent, self._state = self._run.agent[0], self._run.run.live.run[0]
        self._known: dict[int, _Job] = {}
        self._ended: list[tuple[_Job, float, list[float]]] = []
        self._waits = np.zeros((len(scenario.resource_names), 3))
        self._need = self._seen_in = -1
        self._bind()

    def _bind(self) -> None:
        parked, self.live, self.graphs = self._run.parked, self._run.run.live, self._run.run.graphs
        self._statuses = np.zeros(len(self.live.tasks), np.uint8)
        self._step = parked.bound(map_and_step, 0, 0.0) if self._maps else parked.bound(step, 0, 0)
        self._describe: Any = None

    def advance(self) -> bool:
        """To the next instant with a choice, unless its jobs all came after the horizon."""
        if self._need < 0:
            self._go_on(NOTHING, 0)
        self._instant = int(self._state["decisions"])
        return self._need == Need.AGENT and self.is_exact and self.jobs[0].admitted < self._horizon

    def _go_on(self, slot: int, pe: int) -> None:
        last = self.scenario.timebase.unrounded(self._horizon) if self._maps else pe
        while (need := self._step(slot, last)) not in (Need.AGENT, Need.NONE):
            slot = NOTHING
            if need == Need.READER:
                out = self._run.seat.out
                number, app, _ = out.job_numbers[:, 0].tolist()
                _, admitted, finish, _ = out.job_times[:, 0].tolist()
                job, size = self._job(number, app, admitted), self._agent["finished_size"]
                self._ended.append((job, finish, out.execution_times[4, :size].tolist()))
            else:
                self._run.supply(need)
                self._bind()
        self._need = need

    def _job(self, number: int, app: int, admitted: float) -> _Job:
        if number not in self._known:
            self._known[number] = _Job(self, number, app, admitted)
        return self._known[number]

    @property
    def is_exact(self) -> bool:
        return not self._agent["is_inexact"]

    def finishes(self) -> tuple[dict[Any, float], dict[Any, float]]:
        """Of the jobs in order of admission, and of the tasks in their own."""
        ended, time = self._ended.copy(), self.scenario.timebase.time
        for job in self.jobs:
            tasks = self._tasks_of(job)
            ended.append(
                (job, inf, np.where(tasks["stage"] == DONE, tasks["finish"], inf).tolist())
            )
        ended.sort(key=lambda each: (each[0].admitted_tick, each[0].id))
        done = [
            (_Task(job, index), time(tick))
            for job, _, ticks in ended
            for index, tick in enumerate(ticks)
            if tick < inf
        ]
        return {job: time(tick) for job, tick, _ in ended}, dict(sorted(done, key=itemgetter(1)))

    @property
    def now(self) -> float:
        return self.scenario.timebase.time(float(self._state["now"]))

    @property
    def jobs(self) -> Sequence[_Job]:
        if (changes := self._state["admissions"] + self._agent["finished_jobs"]) != self._seen_in:
            slots, self._seen_in = self._run.seat.jobs[: self._agent["jobs"]], changes
            columns = (
                self.live.jobs[n][slots].tolist() for n in ("id", "app", "admitted", "first")
            )
            self._jobs, self._job_in = [], {}
            for slot, number, app, admitted, first in zip(slots.tolist(), *columns, strict=True):
                job = self._job_in[slot] = self._job(number, app, admitted)
                job.slot, job.first = slot, first
                self._jobs.append(job)
        return self._jobs

    @property
    def ready(self) -> Sequence[_Task]:
        return self._tasks_in(self.live.ready[: self._state["ready"]])

    def _tasks_in(self, slots: np.ndarray) -> list[_Task]:
        owners = self.live.tasks["job"][slots].tolist() if self.jobs else []
        pairs = zip(map(self._job_in.__getitem__, owners), slots.tolist(), strict=True)
        return [_Task(job, slot - job.first) for job, slot in pairs]

    def _tasks_of(self, job: _Job) -> np.ndarray:
        return self.live.tasks[job.first :][: self.live.jobs["size"][job.slot]]

    def has_choice(self) -> bool:
        return self._need == Need.AGENT and self._state["decisions"] == self._instant

    def age(self, job: _Job) -> float:
        return float(self._state["now"]) - job.admitted_tick

    def progress(self, job: _Job) -> Progress:
        tasks, now = self._tasks_of(job), float(self._state["now"])
        columns = (tasks[name].tolist() for name in ("stage", "parents_left", "pe", "finish"))
        return [
            (int(not left), left, [])
            if stage == UNASSIGNED
            else (stage, left, [(pe, finish - now)])
            for stage, left, pe, finish in zip(*columns, strict=True)
        ]

    def free_in(self) -> list[float]:
        return [wait for wait, _, _ in self._describe_pes(NOTHING)]

    def waits(self, task: _Task) -> Waits:
        rows = self._describe_pes(task.job.first + task.index)
        return {pe: times for pe, times in enumerate(rows) if times[1] < inf}

    def _describe_pes(self, slot: int) -> list[Any]:
        self._describe = self._describe or self._run.parked.bound(describe_pes, 0, self._waits)
        self._describe(slot, self._waits)
        return self._waits.tolist()

    def describe_ready(self, with_outlooks: bool) -> tuple[bytes, np.ndarray, np.ndarray]:
        examples = self._statuses, _NO_ROWS, _NO_TABLE
        self._describe = self._describe or self._run.parked.bound(describe_ready, *examples)
        rows = np.empty(self._state["ready"], np.int64)
        outlooks = np.empty((len(rows) if with_outlooks else 0, OUTLOOK_INPUTS))
        count = self._describe(self._statuses, rows, outlooks)
        return self._statuses[:count].tobytes(), rows, outlooks

    def graph(self) -> tuple[dict[str, np.ndarray], Mapping[int, _Task]]:
        graphs, parked = [job.graph for job in self.jobs], self._run.parked
        room = sum(len(g.task_names) for g in graphs), sum(len(g.wiring.child) for g in graphs)
        arrays = GraphArrays(**empty_arrays((1,), *room, len(self._waits)))
        sizes, addresses = np.zeros((1, 2), np.int64), np.array([parked.address])
        self._describe = self._describe or parked.for_many(
            observe_graphs, addresses, arrays, False, sizes
        )
        self._describe(addresses, arrays, False, sizes)
        ((tasks, edges),) = sizes.tolist()
        own = {name: array[0, : tasks + 1] for name, array in arrays._asdict().items()}
        own |= {
            "pes": arrays.pes[0],
            "edge_features": arrays.edge_features[0, :edges],
            "edge_index": arrays.edge_index[0, :, :edges],
        }
        rows = np.flatnonzero(own["tasks"][:, _IS_OPEN])
        return own, dict(
            zip(rows.tolist(), self._tasks_in(self._run.seat.shown[rows]), strict=True)
        )

    def choose(self, task: _Task, pe: int) -> tuple[()]:
        self._go_on(task.job.first + task.index, pe)
        return ()

    def map(self, task: _Task) -> tuple[()]:
        """The engine has gone on by itself to map the last of an instant's tasks."""
        return self.choose(task, 0) if self.has_choice() else ()
