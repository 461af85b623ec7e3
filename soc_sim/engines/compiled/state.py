"""The compiled engine's data. Slot 0 of `tasks` and `jobs` is unused, and stands for none."""

from collections.abc import Callable, Sequence
from inspect import signature
from itertools import accumulate
from typing import Any, NamedTuple, cast

import numpy as np
from numba import types

from soc_sim.model import ticks
from soc_sim.model.graph import Wiring
from soc_sim.model.graph_block import AnyGraph
from soc_sim.scheduling.rules import facts
from soc_sim.scheduling.rules.reading import Tables
from soc_sim.support.jit import Function, by_types, called, inlined, unsigned

whole = inlined(ticks.whole)

NOTHING = 0
NO_PE = -1
STAYS = -2
"""In place of a chosen PE, for a task that keeps the one that it has."""
UNASSIGNED, QUEUED, RUNNING, DONE = 0, 2, 3, 4
"""A task's `stage`. These are the codes of its status too, where 1 is ready."""
PES_WITH_A_BIT = 62
"""In a set of PEs, all the later ones share the next bit."""

Record = Any
"""One element of the structured arrays below."""


def record_of(**fields_by_type: str) -> np.dtype:
    """Numbers that index arrays are unsigned, which spares numba its check for a negative one."""
    codes = {"times": "f8", "counts": "i8", "indexes": "u4"}
    fields = [
        (name, codes[kind]) for kind in codes for name in fields_by_type.get(kind, "").split()
    ]
    return np.dtype(fields, align=True)


TEMPLATE = record_of(
    times="key least_time path",
    counts="candidate_bits",
    indexes="first_input end_input first_output end_output first_candidate end_candidate "
    "line takes_turns kernel",
)
"""What a task shares with the same task of every job on its graph. Each pair is a range of
rows in `Chip`. Tasks with the same candidates have the same `line`."""

TASK = record_of(
    times="assigned ready transfer start finish noise watts key second_key third_key "
    "time duration since held used true_share expected_share "
    "expected_wait setup memory_wait",
    counts="sequence turn cause chosen wanted_from_here",
    indexes="job template first parents_left unplaced_parents pe ahead behind resumes holds "
    "first_transfer awaited stage waits_in",
)
"""`first` is the slot of its job's first task. `ahead` and `behind` link a PE's queue. `start`
and `finish` are forecasts until they happen. `turn` keeps a planner to one job at a time.
On its PE it is expected to take `time`, and takes `duration`. `rules.turns` explains `since`,
`held` and `used`. One that `resumes` has the two shares of its work left. `waits_in` is the
last decision in which an agent had it wait."""

JOB = record_of(
    times="arrival admitted deadline due work path",
    counts="id priority gate admission",
    indexes="app template size first tasks_left next first_transfer transfer_room",
)
"""`template` is that of its first task. `due` is its deadline, or infinite.
`work` is what it has unassigned, and `path` its longest way to the end. `admission` counts
from 1, and is 0 until then."""

APP = record_of(counts="room transfers", indexes="free_job open_jobs first_waiting last_waiting")
"""The slots that any of its jobs needs for tasks and transfers, its list of job slots to use
again, and the jobs yet to be opened."""

GATE = record_of(counts="room when_full", indexes="first_waiting last_waiting")
"""Of a source that has a capacity of its own."""

PE = record_of(
    times="free next_start pencilled gap_end idle_watts above_idle crowded crowded_since "
    "switch slice begins expected_work work due as_of done slowdown demand given",
    counts="holder_place",
    indexes="running head tail replayed domain busy preemptive type kernel kernel_before "
    "last_pencilled may_prefetch",
)
"""`domain` is the first PE on its clock, which keeps for them all how many are `busy`, their tasks'
watts `above_idle` if each ran alone, and `crowded`: the integral of the crowding factor."""

LINK = record_of(times="as_of done slowdown due busy_since", indexes="active first")
"""`first` is the root of the heap of its transfers."""

TRANSFER = record_of(
    times="start flow_start work volume key",
    counts="serial",
    indexes="consumer edge link state ahead behind",
)
"""Of one input. `key` is when its latency ends, and then its goal in its link's progress."""

EVENT = record_of(times="time", counts="rank")

SOURCE_JOB = record_of(
    times="due deadline work", counts="priority first_noise gate", indexes="app template size"
)

QUESTION = record_of(
    times="now age admitted deadline work_left earliest_finish random job_path share_left "
    "key second_key third_key",
    counts="priority job_id last_pe ready_tasks busy_pes running template first_candidate choices",
)
"""The changing facts of the task that a rule is asked about, and its answer."""

OFFER = record_of(
    times=" ".join(facts.CHANGING_OF_PE), indexes="follower barred displaces is_first"
)
"""The changing facts of one of that task's candidates. An eager rule is `barred` from a busy one.
Taking one that `displaces` stops its task."""

PIECE = record_of(
    times="assigned ready transfer start finish watts setup memory_wait", counts="job task pe cause"
)
"""A part of a task's execution that a pre-emption ended."""

RUN = record_of(
    times="now earliest thinking_until lag paused source_end warmed_up occupied occupied_since "
    "watts watts_since peak_watts duration decision_ticks placement_ticks seconds_per_tick "
    "open_jobs overdue leeway supplied memory_due demand demand_since",
    counts="capacity warmup_jobs when_full noisy "
    "plans binds_late fills_gaps reorders earliest_first order_at order_data score_at score_data "
    "looks order_looks score_looks order_draws score_draws wants_inputs wants_pes wants_energy "
    "wants_transfer wants_job wants_progress wants_given dispatches preempts slices "
    "whole_templates gated "
    "unclaimed last_pe offered next_job stream_ended live queued events ready asked stale "
    "refreshes decisions decisions_since_refresh job_slots task_slots job_rows execution_rows "
    "piece_rows set_aside drifts lagging has_costs sees_setup sees_memory shared serial "
    "transfer_slots transfer_rows link_rows memory_rows ready_tasks busy_pes "
    "admissions by_agent asks_when_free",
    indexes="first_waiting last_waiting first_aside",
)
"""`order_at` and `score_at` are the addresses of the rule's functions, or 0 where tables serve.
The jobs that wait have passed their own sources' gates."""

_NO_TABLE = np.zeros((0, 0))


class Chip(NamedTuple):
    """The loop only reads it. Parents, children and the order are numbered within their job."""

    templates: np.ndarray
    times: np.ndarray
    """[template, PE], as the next three are."""
    biases: np.ndarray
    paths: np.ndarray
    watts: np.ndarray
    candidates: np.ndarray
    order: np.ndarray
    parents: np.ndarray
    delays: np.ndarray
    """[input, kind of route]."""
    routes: np.ndarray
    children: np.ndarray
    setups: np.ndarray = _NO_TABLE
    """[template, PE], as the next two are."""
    traffic: np.ndarray = _NO_TABLE
    demands: np.ndarray = _NO_TABLE
    legs: np.ndarray = np.zeros((0, 0, 0))
    """[input, kind of route]: its `shared_leg`."""
    links: np.ndarray = np.zeros(0, np.uint32)
    """By kind of route."""
    input_of_output: np.ndarray = np.zeros(0, np.uint32)


class Live(NamedTuple):
    run: np.ndarray
    apps: np.ndarray
    pes: np.ndarray
    jobs: np.ndarray
    tasks: np.ndarray
    ready: np.ndarray
    """The tasks that the rule has yet to place."""
    questions: np.ndarray
    """The last that the rule's order was asked, and the last for its score."""
    offers: np.ndarray
    events: np.ndarray
    """Sorted, with the next one last."""
    inputs: np.ndarray
    """[task, PE], for late binding: when a ready task's data is there."""
    no_fit: np.ndarray
    """[template, PE]: a span in which no gap is wide enough, and the refresh that it is from."""
    crowding: np.ndarray
    """[PE, busy PEs on its clock]. Empty where the watts do not depend on that."""
    gates: np.ndarray
    lines: np.ndarray
    """The first task of each, for an eager rule."""
    factors: np.ndarray
    """[task, type of PE]: its noise, where that differs from type to type."""
    links: np.ndarray
    transfers: np.ndarray
    shares: np.ndarray
    """With `share_space`, what `max_min` works in."""
    share_space: np.ndarray
    extras: bool | None
    """None, unless the run has pre-emption, gates, such factors, an eager rule, costs or links."""


def has_extras(live: Live) -> bool:
    """It follows from the type, so other runs get a loop that is compiled without those parts."""
    return live.extras is not None


def _has_extras_type(live: Any) -> bool:
    return bool(live[Live._fields.index("extras")] != types.none)


@by_types(has_extras)
def _has_extras_for(live: Any) -> Any:
    answer = _has_extras_type(live)
    return lambda live: answer


def extra(otherwise: Any = None, inline: bool = True) -> Callable[[Function], Function]:
    """As `inlined`, for what only `has_extras` leads to. Other runs need not wait for numba to
    read it, and get a function that returns that value."""

    def decorate(function: Function) -> Function:
        part = inlined(function) if inline else called(function)
        place = list(signature(function).parameters).index("live")

        def stub(*arguments: Any) -> Any:
            return function(*arguments)

        @by_types(stub)
        def choose(*arguments: Any) -> Any:
            if _has_extras_type(arguments[place]):
                return lambda *arguments: part(*arguments)
            return lambda *arguments: otherwise

        vars(stub)["py_func"] = function
        return cast(Function, stub)

    return decorate


class Feed(NamedTuple):
    """A block of the jobs to come."""

    jobs: np.ndarray
    noise: np.ndarray
    """[task, column]."""


class Output(NamedTuple):
    """A part of the run record, with a row of each array for each of its columns."""

    job_numbers: np.ndarray
    job_times: np.ndarray
    execution_numbers: np.ndarray
    execution_times: np.ndarray
    pieces: np.ndarray
    transfers: np.ndarray
    """Row by row, as the next two are. Python empties these four whenever the loop returns."""
    busy_links: np.ndarray
    memory: np.ndarray


def _wiring(graphs: Sequence[AnyGraph]) -> Wiring:
    """With the tasks of all the graphs numbered in one sequence, as the templates are."""
    firsts = accumulate((len(graph.tick_table) for graph in graphs), initial=0)
    wirings = (
        (parent + first, child + first, volume)
        for first, (parent, child, volume) in zip(firsts, (g.wiring for g in graphs), strict=False)
    )
    return Wiring._make(map(np.concatenate, zip(*wirings, strict=True)))


def chip_arrays(graphs: Sequence[AnyGraph]) -> Chip:
    """Without a rule's tables."""
    parent, child, volume = _wiring(graphs)
    indexes = np.concatenate([graph.indexes for graph in graphs]).astype(np.uint32)
    templates, nothing = np.zeros(len(indexes), TEMPLATE), np.zeros((0, 0))
    _set_ranges(templates, "input", np.bincount(child, minlength=len(indexes)))
    _set_ranges(templates, "output", np.bincount(parent, minlength=len(indexes)))
    by_parent = parent.argsort(kind="stable")
    templates["least_time"] = np.concatenate([graph.tick_table.min(1) for graph in graphs])
    without_pes = Chip(
        templates=templates,
        **dict.fromkeys(("times", "biases", "paths", "watts", "candidates", "routes"), nothing),
        order=np.zeros(0, np.uint32),
        parents=indexes[parent],
        delays=graphs[0].routes.delay_table(volume),
        children=indexes[child[by_parent]],
        input_of_output=by_parent.astype(np.uint32),
    )
    return with_pes(without_pes, graphs)


def with_pes(chip: Chip, graphs: Sequence[AnyGraph]) -> Chip:
    """For the same graphs on any numbers of the same types of PE."""
    times = np.concatenate([graph.tick_table for graph in graphs])
    templates, able = chip.templates.copy(), np.isfinite(times)
    _set_ranges(templates, "candidate", able.sum(1))
    return chip._replace(
        templates=templates,
        times=times,
        biases=np.zeros(times.shape),
        watts=np.ascontiguousarray(np.concatenate([graph.watts for graph in graphs]), float),
        candidates=able.nonzero()[1].astype(np.uint32),
        routes=graphs[0].routes.between.astype(np.uint32),
    )


def _set_ranges(templates: np.ndarray, name: str, counts: np.ndarray) -> None:
    ends = counts.cumsum()
    templates[f"first_{name}"], templates[f"end_{name}"] = ends - counts, ends


def with_tables(chip: Chip, tables: Sequence[Tables]) -> Chip:
    templates = chip.templates.copy()
    keys, order, biases = (
        np.concatenate([getattr(table, name) for table in tables])
        for name in ("keys", "plan", "biases")
    )
    templates["key"] = keys if len(keys) else 0
    return chip._replace(
        templates=templates,
        order=order.astype(np.uint32),
        biases=np.ascontiguousarray(biases) if len(biases) else chip.biases,
    )


def with_paths(chip: Chip, graphs: Sequence[AnyGraph]) -> Chip:
    """What late binding needs besides."""
    templates, bits = chip.templates.copy(), np.arange(len(chip.routes)).clip(max=PES_WITH_A_BIT)
    templates["path"] = np.concatenate(list(map(facts.FIXED_OF_TASK["path"], graphs)))
    templates["candidate_bits"] = np.bitwise_or.reduce(np.isfinite(chip.times) << bits, axis=1)
    paths = np.concatenate(list(map(facts.FIXED_OF_PE["path"], graphs)))
    return chip._replace(templates=templates, paths=paths)


def with_costs(chip: Chip, graphs: Sequence[AnyGraph]) -> Chip:
    costs = (graph.costs for graph in graphs if graph.costs)
    kernels, setups, traffic = map(np.concatenate, zip(*costs, strict=True))
    templates = chip.templates.copy()
    templates["kernel"] = kernels
    setups, traffic = map(np.ascontiguousarray, (setups, traffic))
    demands = traffic / chip.times.clip(1)
    return chip._replace(templates=templates, setups=setups, traffic=traffic, demands=demands)


def with_links(chip: Chip, graphs: Sequence[AnyGraph]) -> Chip:
    routes, kinds = graphs[0].routes, range(len(graphs[0].routes.kinds))
    volumes, volume_of_edge = np.unique(_wiring(graphs).volume, return_inverse=True)
    legs = [[routes.delays(v).shared_leg(kind) for kind in kinds] for v in volumes.tolist()]
    return chip._replace(
        legs=np.array(legs, float).reshape(-1, len(kinds), 3)[volume_of_edge],
        links=np.array([route.link for route in routes.kinds], np.uint32),
    )


def with_rests(chip: Chip, preemptive: np.ndarray) -> Chip:
    """Each template once more, for a task that has been pre-empted: that needs no inputs, and
    has only pre-emptive candidates."""
    rests, times = chip.templates.copy(), np.where(preemptive, chip.times, np.inf)
    rests["end_input"] = rests["first_input"]
    templates, times = np.concatenate([chip.templates, rests]), np.concatenate([chip.times, times])
    _set_ranges(templates, "candidate", np.isfinite(times).sum(1))
    tables = "biases", "paths", "watts", "setups", "traffic", "demands"
    twice = {name: np.tile(getattr(chip, name), (2, 1)) for name in tables}
    candidates = np.isfinite(times).nonzero()[1].astype(np.uint32)
    return chip._replace(templates=templates, times=times, candidates=candidates, **twice)


def with_lines(chip: Chip, sliced: np.ndarray) -> Chip:
    """What a rule that acts on `pe_free` needs to sort its tasks."""
    templates, able = chip.templates.copy(), np.isfinite(chip.times)
    lines: dict[bytes, int] = {}
    templates["line"] = [lines.setdefault(row.tobytes(), len(lines)) for row in able]
    templates["takes_turns"] = (able & sliced).any(1)
    return chip._replace(templates=templates)


@inlined
def comes_first(live: Live, slot: int, other_slot: int) -> bool:
    task, other = live.tasks[slot], live.tasks[other_slot]
    if task.turn != other.turn:
        return task.turn < other.turn
    if task.key != other.key:
        return task.key < other.key
    if task.second_key != other.second_key:
        return task.second_key < other.second_key
    if task.third_key != other.third_key:
        return task.third_key < other.third_key
    if has_extras(live) and task.since != other.since:
        return task.since < other.since
    if has_extras(live) and task.held != other.held:
        return task.held < other.held
    return task.sequence < other.sequence


@inlined
def sort_ready(live: Live, first: int, new: int, end: int) -> None:
    """From `first` to `end`, of which those before `new` are sorted. For the usual few, this
    Shell's sort is an insertion sort."""
    slots, stride = live.ready, 1
    while stride < (end - new) // 9:
        stride = 3 * stride + 1
    lowest = new if stride == 1 else first
    while stride:
        for last in range(max(lowest, first + stride), end):
            slot, place = slots[unsigned(last)], last
            while place >= first + stride:
                other = slots[unsigned(place - stride)]
                if comes_first(live, other, slot):
                    break
                slots[unsigned(place)] = other
                place -= stride
            slots[unsigned(place)] = slot
        stride //= 3
