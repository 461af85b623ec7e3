"""A workload for clusters: batches of independent tasks that wait in queues."""

from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from soc_sim.model.fields import MAX_TASKS, Invalid, Model, Name, NonNegative, PositiveCount
from soc_sim.model.workload import MAX_JOBS, Flow

_CYCLES_PER_BYTE = np.array([330.0, 1300.0, 1900.0])


def _as_pair(written: Any) -> Any:
    if isinstance(written, dict) and written.keys() == {"from", "to"}:
        return written["from"], written["to"]
    if not isinstance(written, dict | list | tuple):
        return written, written
    if isinstance(written, dict) or len(written) != 2:
        raise Invalid("write one number, or a range as [LOW, HIGH] or {from: LOW, to: HIGH}")
    return written


def _in_order(ends: tuple[float, float]) -> tuple[float, float]:
    if ends[0] > ends[1]:
        raise Invalid(f"this range runs backwards; write [{ends[1]:g}, {ends[0]:g}]")
    return ends


def _or_range(number: Any) -> Any:
    written = number | tuple[number, number] | dict[Literal["from", "to"], number]
    return BeforeValidator(_as_pair, json_schema_input_type=written)


_Length = Annotated[PositiveCount, Field(le=MAX_TASKS)]
Lengths = Annotated[tuple[_Length, _Length], _or_range(_Length), AfterValidator(_in_order)]
Sizes = Annotated[
    tuple[NonNegative, NonNegative], _or_range(NonNegative), AfterValidator(_in_order)
]


class RandomBatches(Model):
    """Each size is a number, or a range to draw from uniformly."""

    count: PositiveCount = Field(100, le=MAX_JOBS)
    tasks_per_queue: Lengths = Field((4, 4), description="Drawn for each queue of each batch.")
    data: Sizes = Field((100e6, 500e6), description="Bytes to upload.")
    cycles: Sizes | None = Field(None, description="Default: 330, 1,300 or 1,900 for each byte.")

    def draw(self, rng: np.random.Generator, queues: int) -> tuple[np.ndarray, ...]:
        """Each task's queue, data and cycles."""
        fewest, most = self.tasks_per_queue
        lengths = rng.integers(fewest, most + 1, queues) if fewest < most else most
        queue = np.repeat(np.arange(queues), lengths)
        draws = rng.random((len(queue), 2))
        data = _within(self.data, draws[:, 0])
        if self.cycles:
            return queue, data, _within(self.cycles, draws[:, 1])
        density = _CYCLES_PER_BYTE[(draws[:, 1] * len(_CYCLES_PER_BYTE)).astype(int)]
        return queue, data, data * density

    def typical(self, queues: int) -> list[tuple[np.ndarray, ...]]:
        """As `draw`, for one or two batches that together hold as much as drawn ones do."""
        data = sum(self.data) / 2
        cycles = sum(self.cycles) / 2 if self.cycles else data * _CYCLES_PER_BYTE.mean()
        total = sum(self.tasks_per_queue)
        each = (np.repeat(np.arange(queues), n) for n in sorted({total // 2, total - total // 2}))
        return [(queue, np.full(len(queue), data), np.full(len(queue), cycles)) for queue in each]


def _within(ends: tuple[float, float], shares: np.ndarray) -> np.ndarray:
    return ends[0] + (ends[1] - ends[0]) * shares


class BatchTask(Model):
    data: NonNegative = Field(description="Bytes to upload.")
    cycles: NonNegative


Tasks = Annotated[tuple[BatchTask, ...], BeforeValidator(lambda tasks: tasks or ())]


class Objective(Model):
    """The weights of a batch's seconds and joules in its cost."""

    latency: NonNegative = 0.9
    energy: NonNegative = 0.1

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if len(self.model_fields_set) == 1:
            raise Invalid("give both 'latency' and 'energy'")
        if not self.latency and not self.energy:
            raise Invalid("both weights are 0; raise one")
        return self


def arrival_time(batch: Any) -> Any:
    """A queue may be called `time` too, but it holds a list."""
    time = batch.get("time") if isinstance(batch, dict) else None
    return None if isinstance(time, list | tuple) else time


def _with_times_as_a_trace(workload: dict[str, Any]) -> dict[str, Any]:
    batches = workload.get("batches")
    times = list(map(arrival_time, batches)) if isinstance(batches, list) else []
    if not isinstance(batches, list) or all(time is None for time in times):
        return workload
    rows = []
    for index, time in enumerate(times):
        try:
            rows.append((float(time),))
        except (TypeError, ValueError):
            raise Invalid(
                "give every batch a number as its 'time', or none", "batches", index
            ) from None
        if rows[-2:] != sorted(rows[-2:]):
            raise Invalid("put the batches in the order of their 'time'", "batches", index)
    untimed = [{key: tasks for key, tasks in batch.items() if key != "time"} for batch in batches]
    return {
        "arrivals": {"process": "trace", "file": {"rows": rows}},
        **workload,
        "batches": untimed,
    }


class BatchWorkload(Flow):
    batches: tuple[dict[Name, Tasks], ...] | None = Field(
        None, min_length=1, description="Each is {queue: tasks}, or the path of a CSV file."
    )
    random_batches: RandomBatches | None = None

    @model_validator(mode="before")
    @classmethod
    def _one_after_the_other(cls, data: Any) -> Any:
        """Unless the workload or its batches say when they arrive."""
        if not isinstance(data, dict):
            return data
        data = _with_times_as_a_trace(data)
        if not data.keys() & {"arrivals", "capacity", "when_full"}:
            return {**data, "capacity": 1, "when_full": "pause"}
        return data

    @model_validator(mode="after")
    def _has_batches(self) -> Self:
        if (self.batches is None) == (self.random_batches is None):
            raise Invalid("give exactly one of 'batches' and 'random_batches'")
        for index, batch in enumerate(self.batches or ()):
            if not 1 <= sum(map(len, batch.values())) <= MAX_TASKS:
                raise Invalid(f"a batch has 1 to {MAX_TASKS:,} tasks", "batches", index)
        if self.arrivals.process == "periodic" and not self.arrivals.usual_gap:
            raise Invalid("periodic arrivals need a 'gap'", "arrivals")
        if self.arrivals.process == "at_once" and self.duration:
            raise Invalid("'duration' needs a stream of arrivals; give 'jobs'", "duration")
        for index, job in enumerate(self.arrivals.rows):
            if job.app not in ("batch", None):
                raise Invalid(
                    "on clusters, every app is 'batch'", "arrivals", "file", "rows", index
                )
        return self

    @property
    def usual_jobs(self) -> int:
        return self.random_batches.count if self.random_batches else len(self.batches or ()) or 1
