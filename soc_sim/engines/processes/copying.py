"""A run's state is plain data, so `copy.deepcopy` gives a run that can be carried on."""

from copy import deepcopy
from functools import cache
from typing import Any, Self

_UNFILLED = object()
_ATOMS = frozenset({int, float, bool, str, type(None)})


class Linked:
    """State that refers to much other state. Jobs, queues and transfers link up too deeply for
    `deepcopy`'s recursion, so their attributes are filled in from a list instead."""

    __slots__ = ()

    def never_changes(self, name: str) -> bool:
        """Whether a copy may share that attribute, which spares looking through it."""
        return False

    def __deepcopy__(self, memo: dict[Any, Any]) -> Self:
        twin = memo[id(self)] = object.__new__(type(self))
        outermost = _UNFILLED not in memo
        unfilled = memo.setdefault(_UNFILLED, [])
        unfilled.append((self, twin))
        while outermost and unfilled:
            original, blank = unfilled.pop()
            for name in _slots(original.__class__):
                value = getattr(original, name, _UNFILLED)
                if value is not _UNFILLED:
                    fixed = type(value) in _ATOMS or original.never_changes(name)
                    setattr(blank, name, value if fixed else deepcopy(value, memo))
        if outermost:
            del memo[_UNFILLED]
        return twin


@cache
def _slots(kind: type) -> list[str]:
    return [name for base in kind.__mro__ for name in vars(base).get("__slots__", ())]
