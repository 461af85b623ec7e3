"""What both engines need to know of a rule: its settings, its code, and its tables."""

import ast
import traceback
from collections.abc import Callable, Mapping, Sequence
from math import inf, isnan
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from soc_sim.errors import InputError, SchedulerError, nearest, unknown
from soc_sim.model.graph import Graph
from soc_sim.model.graph_block import AnyGraph, GraphBlock
from soc_sim.model.ticks import Timebase
from soc_sim.scheduling.ranks import block_order, graph_order
from soc_sim.scheduling.rules import facts
from soc_sim.scheduling.rules.translation import Translation, translated

# An answer this close to a whole tick, for its size, is that tick. So equal sums of times tie.
ROUNDING = 1e-15
_WHEN = ("ready", "admitted", "pe_free")
_MEMBERS = (
    "when",
    "fill_gaps",
    "reorder",
    "eager",
    "preempt",
    "in_ticks",
    "order",
    "score",
    "tables",
)
_ONLY_LATE = "is known only to a rule that acts on 'pe_free', and is not eager"
_FEWEST_OPEN_JOBS = 64


class Facts:
    """A task or a PE, as a rule sees it."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        for name, value in values.items():
            setattr(self, name, value)

    def __repr__(self) -> str:
        return repr(vars(self))


class Tables(NamedTuple):
    """Of a graph or a block. The last three are empty unless the rule's formulas allow them."""

    of_task: dict[str, np.ndarray]
    """The fixed facts that the rule reads, in its own unit."""
    of_pe: dict[str, np.ndarray]
    keys: Sequence[float]
    """Each task's `order`."""
    plan: Sequence[int]
    """The tasks in that order, parents first."""
    biases: Sequence[Sequence[float]]
    """By task and PE: the ticks that its `score` adds to the finish."""

    def of_only(self, tasks: slice) -> "Tables":
        """For one graph of a block."""
        of_task, of_pe = ({n: table[tasks] for n, table in each.items()} for each in self[:2])
        return Tables(of_task, of_pe, *(np.asarray(rows)[tasks].tolist() for rows in self[2:]))


class Reading:
    def __init__(self, rule: Any, overridden: Sequence[str], has_own_tables: bool) -> None:
        self.has_own_tables = has_own_tables
        self.rule, self.name, self.overridden = rule, type(rule).__name__, overridden
        when = str(rule.when).strip().lower()
        if when not in _WHEN:
            raise InputError(f"{self.name}: {unknown('when', rule.when, _WHEN)}")
        waits = when == "pe_free"
        self.plans, self.preempts = when == "admitted", waits and bool(rule.preempt)
        self.dispatches, self.binds_late = waits and bool(rule.eager), waits and not rule.eager
        self.in_ticks = bool(rule.in_ticks)
        self.fills_gaps = bool(rule.fill_gaps) and not waits
        self.reorders = bool(rule.reorder) and not waits
        self.order = translated(rule.order, self.in_ticks)
        self.score = translated(rule.score, self.in_ticks)
        self._may_change = bool(overridden or self.order.problem or self.score.problem)
        self.order_is_fixed = self._is_fixed(self.order, facts.FIXED_OF_TASK, besides="")
        fixed = {} if waits else {**facts.FIXED_OF_TASK, **facts.FIXED_OF_PE}
        self.score_is_finish = self._is_fixed(self.score, fixed, besides="finish")
        """Whether it is the finish, plus at most a bias that is the same for every job."""
        self.earliest_first = (
            self.reorders
            and not (self.plans or self.fills_gaps)
            and self._is_fixed(self.order, {}, besides="earliest_finish")
            and self._is_fixed(self.score, {}, besides="finish")
        )
        """Whether it always commits the pair of task and PE that finishes first."""
        self._tables: WeakKeyDictionary[AnyGraph, Tables] = WeakKeyDictionary()

    def _is_fixed(self, code: Translation, fixed: Mapping[str, Any], besides: str) -> bool:
        """Then tables can stand in for calls, which is several times as fast."""
        if (
            self.binds_late
            or code.problem
            or not code.formula
            or (self._may_change and code.constants)
        ):
            return False
        parts = [part for term in code.formula for part in ast.walk(term)]
        uses, terms = (
            sum(isinstance(each, ast.Attribute) and each.attr == besides for each in nodes)
            for nodes in (parts, code.formula)
        )
        return uses == terms == bool(besides) and code.reads.keys() <= {*fixed, besides}

    def reads(self, code: Translation, names: Sequence[str]) -> list[str]:
        able = (n for n in names if self.binds_late or n not in facts.WHEN_BINDING_LATE)
        return [name for name in able if code.may_read_all or name in code.reads]

    @property
    def functions_to_call(self) -> dict[str, Translation]:
        """Those for which no table stands in."""
        order = {} if self.order_is_fixed or self.earliest_first else {"order": self.order}
        return order | ({} if self.score_is_finish else {"score": self.score})

    @property
    def unknown_here(self) -> str:
        """What its source reads that only late binding knows, if it does not bind late."""
        read = (n for n in facts.WHEN_BINDING_LATE if n in self.order.reads | self.score.reads)
        return "" if self.binds_late else next((f"{name!r} {_ONLY_LATE}" for name in read), "")

    @property
    def plain_obstacle(self) -> str:
        """Where and why it cannot be compiled, as far as its source shows."""
        for code in (self.order, self.score):
            for name, where in code.reads.items():
                if name in facts.TEXT_OF_TASK + facts.TEXT_OF_PE:
                    return f"{where}: {name!r} is text, so use it in 'tables' instead"
                if name in facts.WHEN_BINDING_LATE and not self.binds_late:
                    return f"{where}: {name!r} {_ONLY_LATE}"
        return self.order.problem or self.score.problem

    def refuse_clusters(self, graph: Graph) -> None:
        if graph.batch:
            fix = "since a cluster is never full; let it act on 'ready'"
            raise InputError(f"{self.name} cannot act on 'pe_free' here, {fix}")

    def open_jobs(self, pes: int) -> float:
        """How many jobs of one application it works on at once, which bounds a decision's cost."""
        return max(_FEWEST_OPEN_JOBS, 2 * pes) if self.binds_late else inf

    @property
    def warnings(self) -> list[str]:
        """Of settings that do nothing."""
        rule, found = self.rule, []
        if self.binds_late or self.dispatches:
            idle = [name for name in ("fill_gaps", "reorder") if getattr(rule, name)]
            found += [f"{name!r} does nothing when a rule acts on 'pe_free'" for name in idle]
        usual = {"overdue": 1, "leeway": 1, "eager": False, "preempt": True}
        changed = [name for name, value in usual.items() if getattr(rule, name) != value]
        if self.dispatches:
            idle = [name for name in changed if name in ("overdue", "leeway")]
            found += [f"{name!r} does nothing for an eager rule" for name in idle]
            # The arrival is `now` less `age`, and stays as it is.
            reads = self.order.reads.keys()
            clock = () if reads >= {"age", "now"} else ("age", "now")
            for name in sorted(reads & {*clock, *facts.OF_PROGRESS}):
                problem = f"an eager rule asks a task's order only once, so {name!r} goes stale"
                found.append(f"{problem}; turn 'eager' off")
        elif not self.binds_late:
            found += [f"{name!r} does nothing unless a rule acts on 'pe_free'" for name in changed]
        bases = [base for base in type(rule).__mro__ if not base.__module__.startswith("soc_sim.")]
        own = {name for base in bases for name in vars(base) if not name.startswith("_")}
        for name in sorted(own - {*_MEMBERS}):
            if meant := nearest(name, {*_MEMBERS} - own, cutoff=0.88):
                found.append(f"{name!r} means nothing to soc_sim; did you mean {meant!r}?")
        if self.reorders and self.order_is_fixed:
            found.append("'reorder' does nothing, since no placement changes its order")
        reads = self.order.reads.keys()
        if self.plans and reads and reads <= {*facts.OF_JOB, "now"} and not self.order.may_read_all:
            problem = "its order does nothing, since 'admitted' plans one job after another"
            found.append(f"{problem}; to rank jobs, act on 'ready' or 'pe_free'")
        return found

    def tables(self, graph: AnyGraph, pe_types: Callable[[], Sequence[str]]) -> Tables:
        if graph in self._tables:
            return self._tables[graph]
        if isinstance(graph, Graph) and graph.drawn_in and not self.has_own_tables:
            block, tasks = graph.drawn_in
            tables = self.tables(block, pe_types).of_only(tasks)
        else:
            tables = self._tabulate(graph, pe_types())
        self._tables[graph] = tables
        return tables

    def _tabulate(self, graph: AnyGraph, pe_types: Sequence[str]) -> Tables:
        def fixed(tables: Mapping[str, facts.Table], *codes: Translation) -> dict[str, np.ndarray]:
            names = {name for code in codes for name in self.reads(code, list(tables))}
            return {name: self.in_its_unit(name, tables[name](graph), graph) for name in names}

        of_task = fixed(facts.FIXED_OF_TASK, self.order, self.score)
        of_pe = fixed(facts.FIXED_OF_PE, self.score)
        for name, table in self._own_tables(graph, pe_types).items():
            (of_task if table.ndim == 1 else of_pe)[name] = table
        # Python reads one graph's entries one by one, which is quicker from lists.
        is_one = isinstance(graph, Graph)
        keys: Any = []
        plan: Any = []
        biases: Any = []
        if self.order_is_fixed and (self.order.reads or self.plans):
            answers = self._formula("order", graph, Facts(of_task))
            keys = np.broadcast_to(answers, len(graph.tick_table))
            if isinstance(graph, Graph):
                keys = keys.tolist()
                plan = graph_order(graph, [-key for key in keys]) if self.plans else []
            elif self.plans:
                plan = block_order(graph, keys)
        if self.score_is_finish and len(self.score.reads) > 1:
            task = Facts({name: column[:, None] for name, column in of_task.items()})
            answers = self._formula("score", graph, task, Facts({**of_pe, "finish": 0.0}))
            biases = np.broadcast_to(answers, graph.tick_table.shape)
            biases = biases.tolist() if is_one else biases
        return Tables(of_task, of_pe, keys, plan, biases)

    def in_its_unit(self, name: str, value: Any, graph: AnyGraph) -> Any:
        return graph.timebase.time(value) if name in facts.TIMES and not self.in_ticks else value

    def _formula(self, function: str, graph: AnyGraph, *arguments: Any) -> np.ndarray:
        """For all the tasks at once, in ticks."""
        try:
            answers = np.asarray(getattr(self.rule, function)(*arguments), float)
        except Exception as error:
            raise self.failure(function, f"for {graph.name}", error) from error
        if self.in_ticks:
            return answers
        ticks = graph.timebase.unrounded(answers)
        whole = np.floor(ticks + 0.5)
        return np.where(abs(ticks - whole) <= ROUNDING * abs(ticks), whole, ticks)

    def _own_tables(self, graph: AnyGraph, pe_types: Sequence[str]) -> dict[str, np.ndarray]:
        if isinstance(graph, GraphBlock):
            if not self.has_own_tables:
                return {}
            each = [self._own_tables(one, pe_types) for one in graph.graphs]
            return {name: np.concatenate([own[name] for own in each]) for name in each[0]}
        tables, shape = {}, graph.tick_table.shape
        for name, given in self.rule.tables(graph, pe_types).items():
            tables[name] = table = np.asarray(given)
            start = f"{self.name}.tables: {name!r}"
            if name in facts.OF_TASK + facts.OF_PE + facts.OF_ARRAYS:
                raise SchedulerError(f"{start} has a meaning already; rename it")
            if table.dtype.kind not in "bif" or table.shape not in (shape, shape[:1]):
                wanted = f"a number for each of {shape[0]} tasks, or {shape[1]} for each, by PE"
                raise SchedulerError(f"{start} must have {wanted}")
        return tables

    def comparable(self, answers: list[Any], timebase: Timebase) -> Any:
        """A function's answers, with the same ties in any unit. None, if one is bad."""
        try:
            if type(answers[0]) is not tuple:
                return self._comparable(answers, timebase)
            columns = [self._comparable(each, timebase) for each in zip(*answers, strict=True)]
        except (TypeError, ValueError):
            return None
        return answers if self.in_ticks else list(zip(*columns, strict=True)) or None

    def least(self, answers: list[Any], timebase: Timebase) -> int | None:
        """Where the first of the least is. It rounds only those that nearly tie."""
        try:
            place = answers.index(least := min(answers))
            total = sum(map(sum, answers)) if type(least) is tuple else sum(answers)
            if total == total and (self.in_ticks or type(total) is int):
                return place
            earlier = min(answers[:place], default=inf)
            if total == total and earlier > least + 4 * ROUNDING * abs(least):
                return place
        except (TypeError, ValueError):
            pass
        scores = self.comparable(answers, timebase)
        return scores and scores.index(min(scores))

    def bad_answer(self, function: str, about: str, answers: list[Any]) -> SchedulerError:
        parts = [p for each in answers for p in (each if type(each) is tuple else [each])]
        odd = [part for part in parts if not isinstance(part, Real | np.bool_)]
        if not odd and any(map(isnan, parts)):
            problem = f"gave NaN {about}, as 0 times an infinite deadline does"
        else:
            wanted = "a number, or always a tuple of as many numbers"
            problem = f"gave {(odd or answers)[0]!r} {about}; it must give {wanted}"
        return SchedulerError(f"{self.place_of(function)} {problem}")

    def _comparable(self, answers: Sequence[float], timebase: Timebase) -> Sequence[float]:
        total = sum(answers)
        if total != total and any(answer != answer for answer in answers):
            raise ValueError
        if self.in_ticks:
            return answers
        ticks_per_unit = timebase.finer / timebase.coarser
        return [
            whole if abs(ticks - (whole := (ticks + 0.5) // 1)) <= ROUNDING * abs(ticks) else ticks
            for ticks in [float(answer) * ticks_per_unit for answer in answers]
        ]

    def failure(self, function: str, about: str, error: Exception) -> SchedulerError:
        frames = traceback.extract_tb(error.__traceback__)
        code = getattr(getattr(self.rule, function), "__code__", None)
        lines = [frame.lineno for frame in frames if code and frame.filename == code.co_filename]
        cause = f"{type(error).__name__}: {error}"
        if isinstance(error, AttributeError) and isinstance(error.obj, Facts):
            cause = unknown("fact", error.name, sorted({*facts.OF_TASK, *facts.OF_PE}))
            if error.name in facts.WHEN_BINDING_LATE:
                cause = f"{error.name!r} {_ONLY_LATE}"
            elif error.name in facts.OF_TASK + facts.OF_PE:
                owner = "the task" if error.name in facts.OF_TASK else "a PE"
                cause = f"{error.name!r} is a fact of {owner}"
        return SchedulerError(f"{self.place_of(function, *lines[-1:])} failed {about}: {cause}")

    def place_of(self, function: str, line: int | None = None) -> str:
        code = getattr(getattr(self.rule, function), "__code__", None)
        where = f"{Path(code.co_filename).name}:{line or code.co_firstlineno}: " if code else ""
        return f"{where}{self.name}.{function}"


def about_task(name: str, job: int, app: str, now: float) -> str:
    return f"for task {name!r} of job {job} ({app}) at time {now:g}"
