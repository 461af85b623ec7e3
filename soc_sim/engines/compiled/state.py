"""The compiled engine's data. Slot 0 of `tasks` and `jobs` is unused, and stands for none."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from soc_sim.model.graph import Graph
from soc_sim.scheduling.list_rule import RuleTables
from soc_sim.support.jit import inlined

NOTHING = 0
NO_PE = -1

Record = Any
"""One element of the structured arrays below."""


def _record(**fields_by_type: str) -> np.dtype:
    """Numbers that index arrays are unsigned, which spares numba its check for a negative one."""
    types = {"times": "f8", "counts": "i8", "indexes": "u4"}
    fields = [
        (name, types[kind]) for kind in types for name in fields_by_type.get(kind, "").split()
    ]
    return np.dtype(fields, align=True)


TEMPLATE = _record(
    times="priority",
    indexes="first_input end_input first_output end_output first_candidate end_candidate",
)
"""What a task shares with the same task of every job. Each pair is a range of rows in `Chip`."""

TASK = _record(
    times="assigned ready transfer start finish noise key watts",
    counts="sequence cause chosen urgency",
    indexes="job template first parents_left pe ahead behind started",
)
"""`first` is the slot of its job's first task. `ahead` and `behind` link a PE's queue. `start`
and `finish` are forecasts until they happen. `urgency` is a job's priority."""

JOB = _record(
    times="arrival admitted deadline work path",
    counts="id priority",
    indexes="app first tasks_left next",
)
"""`work` is what it has unassigned, and `path` its longest way to the end."""

APP = _record(indexes="first end free_job open_jobs first_held last_held")
"""Its range of templates, its list of job slots to use again, and the jobs held at its gate."""

PE = _record(
    times="free next_start slowdown pencilled gap_end idle_watts above_idle crowded crowded_since",
    indexes="running head tail replayed may_prefetch domain busy",
)
"""`domain` is the first PE on its clock, which keeps for them all how many are `busy`, their tasks'
watts `above_idle` if each ran alone, and `crowded`: the integral of the crowding factor."""

EVENT = _record(times="time", counts="rank")

SOURCE_JOB = _record(times="due deadline", counts="priority first_noise", indexes="app")

RUN = _record(
    times="now earliest thinking_until lag paused source_end warmed_up occupied occupied_since "
    "watts watts_since peak_watts duration decision_ticks placement_ticks",
    counts="capacity warmup_jobs when_full when order choice fill_gaps noisy "
    "offered next_job stream_ended live queued events ready asked turn stale lagging refreshes "
    "decisions decisions_since_refresh job_slots task_slots job_rows execution_rows",
)


class Chip(NamedTuple):
    """What never changes. Parents, children and the order are numbered within their job."""

    templates: np.ndarray
    times: np.ndarray
    """[template, PE], as the next two are."""
    biases: np.ndarray
    watts: np.ndarray
    candidates: np.ndarray
    order: np.ndarray
    parents: np.ndarray
    delays: np.ndarray
    """[input, kind of route]."""
    routes: np.ndarray
    children: np.ndarray


class Live(NamedTuple):
    run: np.ndarray
    apps: np.ndarray
    pes: np.ndarray
    jobs: np.ndarray
    tasks: np.ndarray
    ready: np.ndarray
    """The tasks that the rule has yet to place."""
    events: np.ndarray
    """Sorted, with the next one last."""
    inputs: np.ndarray
    """[task, PE], for late binding: when a ready task's data is there."""
    no_fit: np.ndarray
    """[template, PE]: a span in which no gap is wide enough, and the refresh that it is from."""
    crowding: np.ndarray
    """[PE, busy PEs on its clock]. Empty where the watts do not depend on that."""


class Feed(NamedTuple):
    """A block of the jobs to come."""

    jobs: np.ndarray
    noise: np.ndarray


class Output(NamedTuple):
    """A part of the run record, with a row of each array for each of its columns."""

    job_numbers: np.ndarray
    job_times: np.ndarray
    execution_numbers: np.ndarray
    execution_times: np.ndarray


def chip_arrays(graphs: Sequence[Graph], tables: Sequence[RuleTables]) -> Chip:
    """The tasks of all the graphs are numbered in one sequence. `tables` may be empty."""
    times = np.concatenate([graph.tick_table for graph in graphs])
    inputs = [edges for graph in graphs for edges in graph.parents]
    outputs = [edges for graph in graphs for edges in graph.children]
    able = np.isfinite(times)
    templates = np.zeros(len(times), TEMPLATE)
    for name, counts in (
        ("input", map(len, inputs)),
        ("output", map(len, outputs)),
        ("candidate", able.sum(1).tolist()),
    ):
        bounds = np.fromiter(accumulate(counts, initial=0), np.uint32)
        templates[f"first_{name}"], templates[f"end_{name}"] = bounds[:-1], bounds[1:]
    templates["priority"] = [value for table in tables for value in table.priorities] or 0
    biases = [table.biases for table in tables if len(table.biases)]
    routes = graphs[0].routes
    return Chip(
        templates=templates,
        times=times,
        biases=np.concatenate(biases) if biases else np.zeros_like(times),
        watts=np.concatenate([graph.watts for graph in graphs]).astype(float, order="C"),
        candidates=able.nonzero()[1].astype(np.uint32),
        order=np.array([task for table in tables for task in table.order], np.uint32),
        parents=np.array([parent for edges in inputs for parent, _ in edges], np.uint32),
        delays=routes.delay_table([volume for edges in inputs for _, volume in edges]),
        routes=routes.between.astype(np.uint32),
        children=np.array([child for edges in outputs for child, _ in edges], np.uint32),
    )


@inlined
def sort_tasks(slots: np.ndarray, count: int, tasks: np.ndarray) -> None:
    """The most urgent first, then by `key` and `sequence`. For the usual few, this Shell's sort
    is an insertion sort."""
    stride = 1
    while stride < count // 9:
        stride = 3 * stride + 1
    while stride:
        for end in range(stride, count):
            slot, place = slots[end], end
            own = (-tasks[slot].urgency, tasks[slot].key, tasks[slot].sequence)
            while place >= stride:
                other = tasks[slots[place - stride]]
                if (-other.urgency, other.key, other.sequence) < own:
                    break
                slots[place] = slots[place - stride]
                place -= stride
            slots[place] = slot
        stride //= 3
