"""Users' modules that a scheduler imports only as it runs, which no run's key can cover."""

import hashlib
import site
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import NamedTuple


class _Source(NamedTuple):
    path: str
    digest: str | None


@contextmanager
def watching_imports() -> Iterator[dict[str, str | None]]:
    """Ends by filling the mapping with each such module's path, and its hash when imported."""
    known = _imported_late()
    if not are_unchanged(dict(known.values())):
        # They may have imported each other, so all are executed anew.
        for name in known:
            sys.modules.pop(name, None)
        known.clear()
    before = set(sys.modules)
    sources: dict[str, str | None] = {}
    try:
        yield sources
    finally:
        for name in sys.modules.keys() - before:
            if path := own_file(sys.modules.get(name)):
                known[name] = _Source(path, _digest_of(path))
        sources.update(known.values())


def are_unchanged(sources: Mapping[str, str | None]) -> bool:
    return all(digest and _digest_of(path) == digest for path, digest in sources.items())


def was_imported_late(module: ModuleType) -> bool:
    return module.__name__ in _imported_late()


def own_file(module: object) -> str | None:
    """Its file, unless it is part of Python, of an installed package or of soc_sim."""
    # Lazy modules import more when asked for an attribute.
    attributes = getattr(module, "__dict__", {})
    file, name = attributes.get("__file__"), str(attributes.get("__name__"))
    if not isinstance(file, str) or name.split(".")[0] == "soc_sim":
        return None
    path = Path(file).absolute()
    return None if is_library(path) or not path.is_file() else str(path)


def is_library(path: Path) -> bool:
    return any(map(path.is_relative_to, _library_folders()))


@cache
def _library_folders() -> tuple[str, ...]:
    return (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())


@cache
def _imported_late() -> dict[str, _Source]:
    """By name. It lasts as long as `sys.modules`, where later runs find them without importing."""
    return {}


def _digest_of(path: str) -> str | None:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest() if Path(path).is_file() else None
