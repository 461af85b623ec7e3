"""A list scheduler, given by when it acts and two small functions. Both engines run it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from functools import cached_property
from types import MappingProxyType
from typing import Annotated, Any, ClassVar, Literal

from soc_sim.errors import InputError, unknown
from soc_sim.model.fields import AnyCase
from soc_sim.model.graph import Graph
from soc_sim.scheduling.interface import Action, Assign, Event, JobAdmitted, Task, TaskReady, View
from soc_sim.scheduling.rules.dispatching import Dispatcher
from soc_sim.scheduling.rules.late_binding import LateBinder
from soc_sim.scheduling.rules.placing import Placer
from soc_sim.scheduling.rules.reading import Reading

_PLAIN_DATA = (bool, int, float, str, list, tuple, dict, type(None))
_NOT_OPTIONS = (
    "in_ticks",
    "wakes_on",
    "own_metrics",
    "name",
    "label",
    "overhead",
    "blind_to",
    "train",
)


class _WakesOn:
    """On the class too, where a subclass may extend it."""

    def __get__(self, rule: "Rule | None", kind: "type[Rule]") -> tuple[type, ...]:
        if rule is not None:
            return rule._reader.wakes_on
        if kind.when == "pe_free":
            return Dispatcher.wakes_on if kind.eager else LateBinder.wakes_on
        return (JobAdmitted,) if kind.when == "admitted" else (TaskReady,)


class Rule:
    """Subclass it. Each public attribute of the class that holds plain data is an option."""

    when: Annotated[Literal["ready", "admitted", "pe_free"], AnyCase] = "ready"
    """It places a task once its parents are done, with its whole job, or as a PE falls free."""
    fill_gaps: bool = False
    """Whether a task may take an idle gap in a queue, where it delays nothing."""
    reorder: bool = False
    """Whether the order is asked again after each placement."""
    eager: bool = False
    """Under `pe_free`: whether a task takes any free PE, and never waits for a better one."""
    preempt: bool = True
    """Under `pe_free`: whether a task may take a pre-emptive PE from one later in the order."""
    overdue: float = 1.0
    """Under `pe_free`: how much longer an overdue task will run, as a share of its time."""
    leeway: float = 1.0
    """Under `pe_free`: when a task is pencilled in with time to spare, `job_path` grows by this
    many times as much. Paths leave out waiting, so such a job is held up by something else."""
    in_ticks: ClassVar[bool] = False
    """Whether its times are whole ticks, rather than in the platform's unit."""
    _needed_for: Mapping[Any, str] = MappingProxyType({})
    """For a method that overrides `decide` or `place`: the option that it serves, if that is on."""

    def __init__(self, **options: Any) -> None:
        known = options_of(type(self)) if options else {}
        for name, value in options.items():
            if name not in known:
                raise InputError(unknown("option", name, known))
            setattr(self, name, value)

    def order(self, task: Any) -> Any:
        """The least goes first. Ties go to the earlier job, and then to the earlier task."""
        return 0

    def score(self, task: Any, pe: Any) -> Any:
        """The least wins. Ties go to the lower PE."""
        return pe.finish

    def tables(self, graph: Graph, pe_types: Sequence[str]) -> Mapping[str, Any]:
        """Facts of its own, by name: a number for each task, or for each task and PE."""
        return {}

    wakes_on: Any = _WakesOn()

    def decide(self, events: Sequence[Event], view: View) -> Iterator[Action]:
        reader = self._reader
        if isinstance(reader, Placer) and reader.is_overridden:
            return reader.decide(events, view, self.place)
        return reader.decide(events, view)

    def place(self, tasks: Iterable[Task], view: View) -> Iterator[Assign]:
        """Queues each of those in turn where it scores best."""
        reader = self._reader
        return (reader if isinstance(reader, Placer) else Placer(self._reading)).place(tasks, view)

    @cached_property
    def _reading(self) -> Reading:
        found = []
        for name in ("decide", "place"):
            method = getattr(getattr(self, name), "__func__", None)
            if method is not getattr(Rule, name):
                found.append(self._needed_for.get(method, f"a rule with its own {name!r}"))
        # A subclass from before the bundled schedulers were rules may keep data under these names.
        rule, names = self, vars(self).keys() & {"order", "score", "tables"}
        for name in (name for name in names if not callable(getattr(self, name))):
            rule = copy(rule)
            delattr(rule, name)
        has_own_tables = getattr(rule.tables, "__func__", None) is not Rule.tables
        return Reading(rule, list(filter(None, found)), has_own_tables)

    @cached_property
    def _reader(self) -> Placer | LateBinder | Dispatcher:
        reading = self._reading
        if reading.dispatches:
            return Dispatcher(reading)
        return LateBinder(reading) if reading.binds_late else Placer(reading)


def rule_on(scheduler: Any, preempts: bool) -> Any:
    """The rule that a scheduler is on a chip with or without pre-emption; otherwise itself."""
    as_rule = preempts and getattr(scheduler, "_rule_with_preemption", None)
    return (as_rule and as_rule()) or scheduler


def reading_of(rule: Rule) -> Reading:
    return rule._reading


def options_of(rule: type[Rule]) -> dict[str, Any]:
    """With their defaults; the subclass's own come first."""
    names = (name for base in rule.__mro__ if issubclass(base, Rule) for name in vars(base))
    return {
        name: getattr(rule, name)
        for name in names
        if not name.startswith("_") and name not in _NOT_OPTIONS
        if isinstance(getattr(rule, name), _PLAIN_DATA)
    }
