"""Turns a broken rule into a message with the file, the line and the fix."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Generic, TypeVar

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from soc_sim.errors import InfeasibleError, InputError, some, unknown
from soc_sim.formats.tree import Place, locate
from soc_sim.model.fields import CannotRun, Invalid, KeyPath, Model

_MOST_REPORTED = 10
_EMPTY = "this must not be empty"
_EXPECTED = {
    "float_parsing": "a number",
    "float_type": "a number",
    "finite_number": "a finite number",
    "int_parsing": "a whole number",
    "int_type": "a whole number",
    "int_from_float": "a whole number",
    "bool_parsing": "true or false",
    "bool_type": "true or false",
    "string_type": "text",
    "path_type": "a file's path",
    "dict_type": "a mapping, such as {key: value}",
    "model_type": "a mapping, such as {key: value}",
    "list_type": "a list, such as [a, b]",
    "tuple_type": "a list, such as [a, b]",
}
_BOUNDS = {"gt": "above", "ge": "at least", "lt": "below", "le": "at most"}

Valid = TypeVar("Valid", bound=Model)


@contextmanager
def located(tree: Any, place: Place, *prefix: str | int) -> Iterator[None]:
    """Reports validation errors, whose paths start at `prefix` in the tree, as `InputError`."""
    try:
        yield
    except Invalid as error:
        kind = InfeasibleError if isinstance(error, CannotRun) else InputError
        raise kind(_message(tree, place, (*prefix, *error.path), str(error))) from None
    except ValidationError as error:
        problems = [_explain(details) for details in error.errors()[:_MOST_REPORTED]]
        # An entry that fails is left out of its list, which may then seem too short as well.
        problems = [problem for problem in problems if problem[1] != _EMPTY] or problems
        # The applications of a mix share their entry's lines.
        first = {
            (locate(tree, (*prefix, *p), place), _without_entry(p), text): p
            for p, text in problems[::-1]
        }
        distinct = [(p, text) for p, text in problems if p in first.values()]
        lines = [_message(tree, place, (*prefix, *path), text) for path, text in distinct]
        if error.error_count() > _MOST_REPORTED and len(distinct) == len(problems):
            lines.append(f"and {error.error_count() - _MOST_REPORTED:,} more")
        cause = error.errors()[0].get("ctx", {}).get("error")
        raise (InfeasibleError if isinstance(cause, CannotRun) else InputError)(
            "\n".join(lines)
        ) from None


def _without_entry(path: KeyPath) -> KeyPath:
    return path[2:] if path[:1] == ("apps",) else path


class Revalidator(Generic[Valid]):
    """Validates one tree after another, but not the branches that one shares with the last.

    It looks `depth` steps down for those, through models that take their parts as they are written.
    """

    def __init__(self, model: type[Valid], depth: int) -> None:
        self._model, self._depth = model, depth
        self._last: tuple[Any, Valid | None] = None, None

    def __call__(self, tree: Any) -> Valid:
        before, valid = self._last
        if valid is None or tree is not before:
            valid = self._model.model_validate(_with_valid_parts(tree, before, valid, self._depth))
            self._last = tree, valid
        return valid


def _with_valid_parts(tree: Any, before: Any, valid: Any, depth: int) -> Any:
    """`valid` is what became of `before`."""
    if tree is before and isinstance(valid, Model):
        return valid
    if depth and isinstance(tree, list) and isinstance(before, list) and len(tree) == len(before):
        parts = zip(tree, before, valid, strict=True)
        return [_with_valid_parts(*part, depth - 1) for part in parts]
    if depth and isinstance(tree, dict) and isinstance(before, dict):
        fields = valid if isinstance(valid, dict) else vars(valid)
        return {
            key: _with_valid_parts(part, before[key], fields[key], depth - 1)
            if key in before and key in fields
            else part
            for key, part in tree.items()
        }
    return tree


def first_problem(error: ValidationError) -> Invalid:
    path, text = _explain(error.errors()[0])
    return Invalid(text, *path)


def _message(tree: Any, start: Place, path: KeyPath, text: str) -> str:
    steps = [str(step) for step in path if not re.fullmatch(r"<\w+>|\[key\]", str(step))]
    place = locate(tree, path, start)
    # Inside an application's own file, the way to it from the experiment is only noise.
    if steps[:2] == ["workload", "apps"] and steps[3:4] == ["app"] and place.line and steps[4:]:
        steps = steps[4:]
    return f"{place}: {'.'.join(steps)}: {text}" if steps else f"{place}: {text}"


def _explain(details: ErrorDetails) -> tuple[KeyPath, str]:
    path, kind, given = details["loc"], details["type"], details["input"]
    context = details.get("ctx", {})
    if isinstance(cause := context.get("error"), Invalid):
        return (*path, *cause.path), str(cause)
    if kind == "missing":
        if isinstance(path[-1], int):
            return path[:-1], "this list is too short"
        return path[:-1], f"the key {path[-1]!r} is missing; add it"
    if kind in ("too_short", "string_too_short"):
        return path, _EMPTY
    if kind == "literal_error":
        choices = re.findall(r"'(.*?)'", context["expected"])
        if given is None:
            return path, f"this has no value; choose from {some(choices)}"
        return path, unknown("value", given, choices)
    for key, words in _BOUNDS.items():
        if key in context:
            return path, f"expected a number {words} {context[key]:g}, not {_show(given)}"
    if kind in _EXPECTED:
        return path, f"expected {_EXPECTED[kind]}, not {_show(given)}{_number_hint(kind, given)}"
    return path, details["msg"].removeprefix("Value error, ")


def _show(value: Any) -> str:
    if value is None:
        return "nothing"
    if isinstance(value, dict | list):
        return "a mapping" if isinstance(value, dict) else "a list"
    return repr(value)[:80]


def _number_hint(kind: str, given: Any) -> str:
    if kind.endswith("_parsing") and isinstance(given, str):
        if re.fullmatch(r"[\d.' ]*\d[, ']\d[\d., ']*", given):
            return "; write numbers with a decimal point and no thousands separator"
        if re.fullmatch(r"[\d.]+ ?[^\W\d]\S*", given):
            return "; write the number without a unit"
    return ""
