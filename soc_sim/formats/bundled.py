"""The applications, platforms and experiments that ship with soc_sim."""

import os
from importlib.resources import files
from pathlib import Path
from typing import Literal

from soc_sim.errors import InputError, unknown
from soc_sim.formats.tree import Place

Kind = Literal["application", "platform", "experiment"]

KINDS: tuple[Kind, ...] = ("application", "platform", "experiment")

_PACKAGES = {
    "application": ("soc_sim.workloads", "apps"),
    "platform": ("soc_sim.workloads", "platforms"),
    "experiment": ("soc_sim.experiments", ""),
}


def bundled(kind: Kind) -> dict[str, Path]:
    package, folder = _PACKAGES[kind]
    root = Path(str(files(package))).resolve() / folder
    return {path.stem: path for path in sorted(root.glob("*.yaml"))}


def find(kind: Kind, reference: str, named_at: Place | None) -> Path:
    """The file behind a bundled name, or behind a path relative to the file that names it."""
    path = (named_at.folder if named_at else Path()) / os.path.expanduser(reference)
    known = bundled(kind)
    if reference in known:
        return known[reference]
    if path.suffix or "/" in reference or os.path.isfile(path):
        return path
    neighbours = [file.name for file in path.parent.glob("*.y*ml")]
    message = unknown(kind, reference, [*known, *neighbours])
    raise named_at.error(message) if named_at else InputError(message)
