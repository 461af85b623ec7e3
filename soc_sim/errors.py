"""The errors and the warning that users see."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """A file, option or argument is wrong. The message says where, and how to mend it."""


class InfeasibleError(InputError):
    """The platform cannot run the workload. In a sweep over platforms, that is a finding."""


class SchedulerError(RuntimeError):
    """A scheduler broke an engine rule, which ends its run."""


class InputWarning(UserWarning):
    """The input is valid, but probably not what was meant."""


def nearest(word: object, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    """The known name that `word` looks like a misspelling of, if there is one."""
    by_folded = {name.casefold(): name for name in known}
    matches = get_close_matches(str(word).strip().casefold()[:200], by_folded, 1, cutoff)
    return by_folded[matches[0]] if matches else None


def unknown(kind: str, word: object, known: Iterable[str]) -> str:
    """The message for a name that is not among the known ones."""
    names = list(known)
    problem = f"unknown {kind} {word!r}"
    if match := nearest(word, names):
        return f"{problem}; did you mean {match!r}?"
    return f"{problem}; choose from {some(names, 20)}" if names else f"{problem}; there are none"


def some(items: Iterable[object], most: int = 8) -> str:
    """A comma-separated list, cut short when it is long."""
    words = [str(item) for item in items]
    rest = f" and {len(words) - most} more" if len(words) > most else ""
    return ", ".join(words[:most]) + rest


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def missing_extra(extra: str, needed_by: str) -> InputError:
    command = f'pip install ".[{extra}]"'
    return InputError(f"{needed_by} needs the {extra!r} extra; in soc_sim's folder, run: {command}")


def too_new(version: int, newest: int) -> str:
    """The message for a file of a later release."""
    problem = f"format version {version} is newer than this soc_sim reads (version {newest})"
    return f"{problem}; upgrade soc_sim"
