"""A list scheduler described as data, so that both engines can run one definition of it."""

from collections.abc import Callable, Sequence
from enum import IntEnum
from typing import NamedTuple

from soc_sim.model.graph import Graph


class When(IntEnum):
    """When it places a task."""

    READY = 0
    ADMITTED = 1
    PE_IS_FREE = 2
    """Late binding, which `compiled.late_binding` defines in place of an order and a choice."""


class Order(IntEnum):
    """Which task it places next. Ties go to the earlier job, then the earlier task."""

    FIRST_COME = 0
    PRIORITY = 1
    """The highest. A planner takes a task only once its parents are placed."""
    EARLIEST_FINISH = 2


class Choice(IntEnum):
    """Which of a task's candidates it takes. Ties go to the lower one."""

    RANDOM = 0
    IN_TURN = 1
    FASTEST = 2
    """The least run time; among equals, the one that is free first."""
    EARLIEST_FINISH = 3


class RuleTables(NamedTuple):
    """What a rule works out once for each application. Times are in ticks."""

    priorities: Sequence[float]
    order: Sequence[int] = ()
    """For a planner: the tasks by priority, parents first."""
    biases: Sequence[Sequence[float]] = ()
    """By task and resource: added to the finish when the earliest is chosen."""


class ListRule(NamedTuple):
    when: When
    order: Order = Order.FIRST_COME
    choice: Choice = Choice.EARLIEST_FINISH
    fill_gaps: bool = False
    tables: Callable[[Graph], RuleTables] | None = None
