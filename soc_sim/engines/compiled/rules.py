"""Compiles a rule's two functions by themselves, for the engine to call by their addresses."""

import ast
import math
import re
import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numba import from_dtype, types

from soc_sim.engines.compiled import python_numbers
from soc_sim.engines.compiled.state import OFFER, QUESTION, Live
from soc_sim.errors import SchedulerError, unknown
from soc_sim.model.chip.scenario import ChipScenario
from soc_sim.model.graph import Graph
from soc_sim.model.graph_block import AnyGraph, GraphBlock
from soc_sim.scheduling.rules import facts, translation
from soc_sim.scheduling.rules.reading import ROUNDING, Facts, Reading, about_task
from soc_sim.scheduling.rules.translation import Translation, translated
from soc_sim.support.jit import (
    by_types,
    callable_at_address,
    choose,
    guarded,
    heed_interrupt,
    record_at,
)

FAULTS = (ArithmeticError, LookupError, TypeError, ValueError)
"""What compiled code raises where Python would raise anything."""

_MOST_KEYS = 3
_USE_SIMPY = "set 'engine: simpy'"


class UncompilableError(Exception):
    """It says where, and why."""


class CompiledRule:
    """For some graphs. `settings` point into arrays that last as long as it does."""

    def __init__(
        self, reading: Reading, scenario: ChipScenario, graphs: Sequence[AnyGraph]
    ) -> None:
        self._reading, self._scenario, self._graphs = reading, scenario, graphs
        self.tables = [reading.tables(g, lambda: scenario.resource_types) for g in graphs]
        self.settings: dict[str, int] = {}
        self._kept: list[object] = []
        if functions := reading.functions_to_call:
            able = [facts.can_run(graph) for graph in graphs]
            tables = self.tables
            if reading.preempts and scenario.preempts:
                # As `with_rests` repeats the templates.
                able, tables = (
                    able + [each & scenario.machine.preemptive for each in able],
                    2 * tables,
                )
            self._of_task = _records(
                [each.of_task for each in tables], [np.ones(len(each), bool) for each in able]
            )
            self._of_pe = _records([each.of_pe for each in tables], able)
            for name, code in functions.items():
                self._link(name, code)

    def _link(self, name: str, code: Translation) -> None:
        known = {*facts.CHANGING, *self.tables[0].of_task, *self.tables[0].of_pe}
        for fact, where in code.reads.items():
            if fact not in known:
                problem = unknown("fact", fact, sorted({*facts.OF_TASK, *facts.OF_PE, *known}))
                raise UncompilableError(f"{where}: {problem}")
        now = translated(getattr(self._reading.rule, name), code.in_ticks)
        pairs = zip(now.constants, code.constants, strict=False)
        if now != code or any(a.tobytes() != b.tobytes() for a, b in pairs):
            where = self._reading.place_of("tables")
            raise UncompilableError(f"{where} changes what {name} reads, which it should return")
        timebase = self._scenario.timebase
        values = {
            "of_task": np.asarray(self._of_task.ctypes.data),
            "of_pe": np.asarray(self._of_pe.ctypes.data),
            "ticks_per_unit": np.asarray(timebase.unrounded(1.0)),
            "finer": np.asarray(timebase.finer),
            "coarser": np.asarray(timebase.coarser),
            **{f"value{number}": value for number, value in enumerate(code.constants)},
        }
        layout = np.dtype([(field, v.dtype, v.shape) for field, v in values.items()], align=True)
        data = np.array([tuple(values.values())], layout)
        bars = name == "score" and self._reading.dispatches
        unit = _compile(_Unit(name, code, bars, layout, self._of_task.dtype, self._of_pe.dtype))
        if isinstance(unit, str):
            raise UncompilableError(unit)
        self._kept += [data, unit]
        self.settings |= {f"{name}_at": unit[0], f"{name}_data": data.ctypes.data}

    def check(self, live: Live, fault: Exception | None = None) -> None:
        """Asks each function its last question again, in Python.

        So both engines fail in the same words, and code that numba reads otherwise is caught.
        """
        reading, timebase = self._reading, self._scenario.timebase
        for function in reading.functions_to_call:
            question = live.questions[int(function == "score")]
            if question["job_id"] < 0:
                continue
            graph, name = self._task_at(question["template"])
            about = about_task(name, question["job_id"], graph.name, timebase.time(question["now"]))
            task = self._facts(graph, question, self._of_task[question["template"]])
            fixed = self._of_pe[question["first_candidate"] :][: question["choices"]]
            offers = zip(live.offers, fixed, strict=False)
            pes = [self._facts(graph, offer, own) for offer, own in offers if not offer["barred"]]
            try:
                answers = [reading.rule.score(task, pe) for pe in pes] or [reading.rule.order(task)]
            except Exception as error:
                raise reading.failure(function, about, error) from error
            if (keys := reading.comparable(answers, timebase)) is None:
                raise reading.bad_answer(function, about, answers) from None
            if not fault and not _agree(min(keys), question, timebase.unrounded(1.0)):
                problem = f"gives another answer when compiled than in Python, {about}"
                raise SchedulerError(f"{reading.place_of(function)} {problem}; {_USE_SIMPY}")
        if fault and self.settings:
            cause = "as a whole number beyond 64 bits or NumPy's division by zero does"
            problem = f"{reading.name} failed only when compiled, {cause}"
            raise SchedulerError(f"{problem}; {_USE_SIMPY}") from fault

    def _task_at(self, template: int) -> tuple[Graph, str]:
        for graph in 2 * list(self._graphs):
            if template < len(graph.tick_table):
                break
            template -= len(graph.tick_table)
        if isinstance(graph, GraphBlock):
            return graph.largest, graph.largest.task_names[graph.shapes.namesakes[template]]
        return graph, graph.task_names[template]

    def _facts(self, graph: Graph, *records: np.void) -> Facts:
        changing, fixed = (dict(zip(r.dtype.names or (), r.item(), strict=True)) for r in records)
        for fact in facts.CHANGING & changing.keys():
            fixed[fact] = self._reading.in_its_unit(fact, changing[fact], graph)
        return Facts(fixed)


def _agree(keys: Any, question: np.void, ticks_per_unit: float) -> bool:
    """Compiled code has no need to turn a whole number into ticks."""
    compiled = question[["key", "second_key", "third_key"]].item()
    return all(
        any(
            math.isclose(key * s, other, rel_tol=1e-9, abs_tol=1e-9 * s)
            for s in (1, 1 / ticks_per_unit)
        )
        for key, other in zip(keys if type(keys) is tuple else [keys], compiled, strict=False)
    )


def _records(tables: Sequence[Mapping[str, np.ndarray]], rows: Sequence[np.ndarray]) -> np.ndarray:
    """One for each true entry of `rows`, over all the applications."""
    columns = {
        name: np.concatenate([table[name][each] for table, each in zip(tables, rows, strict=True)])
        for name in sorted(tables[0])
    }
    layout: Any = [(name, column.dtype) for name, column in columns.items()] or [("nothing", bool)]
    records = np.zeros(sum(map(np.count_nonzero, rows)), np.dtype(layout, align=True))
    for name, column in columns.items():
        records[name] = column
    return records


class _Unit(NamedTuple):
    """All that decides the machine code."""

    name: str
    code: Translation
    heeds_barred: bool
    constants: np.dtype
    of_task: np.dtype
    of_pe: np.dtype


@lru_cache(maxsize=256)
def _compile(unit: _Unit) -> tuple[int, object] | str:
    """Its address and what holds that, or else where and why it refuses."""
    scope = {name: python_numbers.as_in_python(each) for name, each in unit.code.library.items()}
    scope |= {
        translation.PRODUCT: python_numbers.product,
        translation.POWER: python_numbers.power,
        translation.FITTING: python_numbers.fitting,
        translation.NUMBER: python_numbers.number,
        translation.HEED_INTERRUPT: heed_interrupt,
    }
    for file, definition in unit.code.definitions:
        exec(compile(ast.Module([definition], []), file, "exec"), scope)
        function = guarded(scope[definition.name])
        scope[definition.name] = function
    try:
        with warnings.catch_warnings(action="ignore"):
            return callable_at_address(_entry(unit, function))
    except Exception as error:
        return _refusal(error, unit.code)


def _entry(unit: _Unit, function: Any) -> Callable[[int, int, int], int]:
    constants, of_task, of_pe = map(from_dtype, unit[3:])
    question_type, offer_type = from_dtype(QUESTION), from_dtype(OFFER)
    in_ticks, heeds_barred = unit.code.in_ticks, unit.heeds_barred

    def order(data_at: int, question_at: int, offers_at: int) -> int:
        data, question = record_at(data_at, constants, 0), record_at(question_at, question_type, 0)
        answer = function(data, (question, record_at(data.of_task, of_task, question.template)))
        question.key, question.second_key, question.third_key = _keys(answer, data, in_ticks)
        return 0

    def score(data_at: int, question_at: int, offers_at: int) -> int:
        data, question = record_at(data_at, constants, 0), record_at(question_at, question_type, 1)
        task = question, record_at(data.of_task, of_task, question.template)
        best, least, second, third = 0, math.inf, math.inf, math.inf
        for place in range(question.choices):
            if heeds_barred and record_at(offers_at, offer_type, place).barred:
                # If all the answers are infinite, the first that is not barred wins.
                best += best == place
                continue
            fixed = record_at(data.of_pe, of_pe, question.first_candidate + place)
            answer = function(data, task, (record_at(offers_at, offer_type, place), fixed))
            keys = _keys(answer, data, in_ticks)
            # Without branches, which the processor would often guess wrongly.
            wins = keys[0] < least
            if _width(answer) > 1:
                later = keys[1] < second
                if _width(answer) > 2:
                    later |= (keys[1] == second) & (keys[2] < third)
                wins |= (keys[0] == least) & later
            best, least = choose(wins, place, best), choose(wins, keys[0], least)
            second, third = choose(wins, keys[1], second), choose(wins, keys[2], third)
        question.key, question.second_key, question.third_key = least, second, third
        return best

    return order if unit.name == "order" else score


def _refusal(error: Exception, code: Translation) -> str:
    files = {Path(file).name for file, _ in code.definitions}
    places = re.findall(r'File "(.+?)", line (\d+)', str(error))
    file, definition = code.definitions[-1]
    own = (f"{Path(f).name}:{n}" for f, n in places if Path(f).name in files)
    if where := next(own, None):
        words = re.sub(r"\x1b\[\d*m", "", str(error)).splitlines()
        if own_reason := re.search(f"{python_numbers.REFUSAL}(.*)", "\n".join(words)):
            return f"{where}: {own_reason[1]}"
        reason = next(line for line in words if line.strip() and "nopython mode" not in line)
        return f"{where}: numba cannot compile this line ({reason.strip()[:100].rstrip(':. ')})"
    answer = f"a number on every path, or always a tuple of at most {_MOST_KEYS}"
    return f"{Path(file).name}:{definition.lineno}: it must return {answer}"


def _width(answer: Any) -> Any:
    """How many numbers it has."""


@by_types(_width)
def _width_for(answer: Any) -> Any:
    width = len(answer) if isinstance(answer, types.BaseTuple) else 1
    return lambda answer: width


def _keys(answer: Any, data: Any, in_ticks: bool) -> Any:
    """Three floats, as `Reading.comparable` would give them."""


@by_types(_keys)
def _keys_for(answer: Any, data: Any, in_ticks: Any) -> Any:
    if isinstance(answer, types.Number | types.Boolean):
        return lambda answer, data, in_ticks: (_key(answer, data, in_ticks), 0.0, 0.0)
    if not isinstance(answer, types.BaseTuple) or not 0 < len(answer) <= _MOST_KEYS:
        return None

    def padded(answer: Any, data: Any, in_ticks: Any) -> Any:
        parts = answer + (0, 0)  # noqa: RUF005
        first, second = _key(parts[0], data, in_ticks), _key(parts[1], data, in_ticks)
        return first, second, _key(parts[2], data, in_ticks)

    return padded


@guarded
def _key(answer: Any, data: Any, in_ticks: bool) -> float:
    value = answer * 1.0
    if value != value:
        raise ValueError
    if in_ticks or not isinstance(answer, float):
        return value
    ticks = value * data.ticks_per_unit
    whole = np.floor(ticks + 0.5)
    return whole if abs(ticks - whole) <= ROUNDING * abs(ticks) else ticks
