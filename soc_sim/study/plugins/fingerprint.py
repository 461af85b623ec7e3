"""Hashes that decide whether a stored run is still the run that is asked for."""

import ast
import hashlib
import inspect
import json
import os
import sys
import uuid
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from soc_sim.model.scenario import Scenario
from soc_sim.study.plugins.late_imports import own_file, was_imported_late
from soc_sim.study.plugins.libraries import library_versions
from soc_sim.study.plugins.user_modules import imported_names
from soc_sim.support.installation import IMPORTED_AT, LINKED, ROOT

# These read results, draw and print; they cannot change a run.
_PRESENTATION = (
    "api/",
    "checker/",
    "cli/",
    "comparison/",
    "formats/input_warnings",
    "formats/power_warnings.py",
    "formats/schema.py",
    "importers/",
    "plots/",
    "schedulers/catalogue.py",
    "study/stored/",
)
_METRICS = "results/metrics.py"


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, default=repr).encode()).hexdigest()


def digest_bytes(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


@cache
def simulator_digest() -> str:
    files = {path.relative_to(ROOT).as_posix(): path for path in _python_files(ROOT)}
    for name in LINKED:
        if (ROOT / name).is_file():
            linked = _python_files(ROOT.parent / name)
            files |= {path.relative_to(ROOT.parent).as_posix(): path for path in linked}
    names = sorted(name for name in files if not name.startswith(_PRESENTATION))
    # Git may end lines differently on each machine of a cluster.
    texts = {name: files[name].read_text(encoding="utf-8") for name in names}
    if _METRICS in texts:
        texts[_METRICS] = _without_titles(texts[_METRICS])
    return digest(texts, version("numpy"))


def _without_titles(source: str) -> str:
    """In the register of metrics, the text after a metric's name only captions it."""
    syntax = ast.parse(source)
    for node in ast.walk(syntax):
        match node:
            case ast.Call(func=ast.Name("Metric" | "_mean_part"), args=[name, *rest]):
                captions = ast.Constant | ast.JoinedStr
                node.args = [name, *(each for each in rest if not isinstance(each, captions))]
                node.keywords = [k for k in node.keywords if not isinstance(k.value, captions)]
    return ast.unparse(syntax)


def scenario_digest(scenario: Scenario) -> str:
    return digest(simulator_digest(), *scenario.inputs())


def code_digest(scheduler: type, user_modules: set[str]) -> str:
    """Covers the class's package, the user's own modules that it imports, and their libraries.

    `user_modules` names the modules whose text is hashed elsewhere. Code that this process may have
    loaded before its file changed matches no stored run.
    """
    home = inspect.getmodule(scheduler)
    if home is None or home.__name__ == "__main__" or not getattr(home, "__file__", None):
        return uuid.uuid4().hex
    own = _own_modules(home, user_modules)
    imported = {name for module in own for name in _imports_of(module)}
    libraries = library_versions({home.__name__, *imported} - user_modules)
    files = {Path(str(m.__file__)) for m in own if m.__name__ not in user_modules}
    package = sys.modules[home.__name__.split(".")[0]]
    if package.__name__ not in {"soc_sim", *user_modules}:
        for folder in getattr(package, "__path__", ()):
            files.update(_python_files(Path(folder)))
    files = {path for path in files if path.is_file()}
    if any(path.stat().st_mtime > IMPORTED_AT for path in files):
        return uuid.uuid4().hex
    return digest(sorted(digest_bytes(path.read_bytes()) for path in files), libraries)


def _own_modules(home: ModuleType, user_modules: set[str]) -> list[ModuleType]:
    found = [] if home.__name__.startswith("soc_sim.") else [home]
    for module in found:
        for other in _referred_to(module):
            carried = other.__name__ in user_modules
            if (carried or own_file(other)) and not was_imported_late(other) and other not in found:
                found.append(other)
    return found


def _referred_to(module: ModuleType) -> list[ModuleType]:
    """Its import statements find constants; its globals find what was imported by other means."""
    named = [v for v in vars(module).values() if isinstance(v, ModuleType | type | FunctionType)]
    others = [inspect.getmodule(value) for value in named]
    others += map(sys.modules.get, _imports_of(module))
    return [other for other in others if other]


def _imports_of(module: ModuleType) -> list[str]:
    with suppress(OSError, TypeError, SyntaxError):
        return list(imported_names(ast.parse(inspect.getsource(module))))
    return []


def _python_files(root: Path) -> list[Path]:
    """In a checkout, some of soc_sim's folders are links."""
    walk = os.walk(root, followlinks=True)
    return sorted(
        Path(top, name) for top, _, names in walk for name in names if name.endswith(".py")
    )
