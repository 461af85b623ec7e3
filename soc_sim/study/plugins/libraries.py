"""The versions of the installed packages on which a scheduler's results depend."""

import sys
from collections.abc import Iterable
from functools import cache
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

from soc_sim.study.plugins.late_imports import is_library

_USED_BY = (
    ("soc_sim.schedulers.heuristics.late_bind", ("numba", "cmaes")),
    ("soc_sim.schedulers.learned", ("numba", "torch")),
    ("soc_sim.schedulers.search", ("numba",)),
    ("soc_sim.schedulers.search.optimal", ("ortools",)),
)


def library_versions(modules: Iterable[str]) -> dict[str, str]:
    """For code that is in, or imports, these modules. It imports none of them."""
    packages = set()
    for module in modules:
        packages.add(module.split(".")[0])
        for part, libraries in _USED_BY:
            packages.update(libraries if f"{module}.".startswith(f"{part}.") else ())
    packages -= {"soc_sim", *sys.stdlib_module_names}
    return {name: found for name in sorted(packages) if (found := _version(name))}


@cache
def _version(package: str) -> str | None:
    try:
        spec = find_spec(package)
    except ValueError:
        return None
    places = [spec.origin, *(spec.submodule_search_locations or ())] if spec else []
    if not any(place and is_library(Path(place)) for place in places):
        return None
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        # It is installed under another name, as sklearn is, and finding that is slow.
        names = metadata.packages_distributions().get(package, ())
        return " ".join(sorted(map(metadata.version, names)))
