"""Finding a file, which may be one that ships with soc_sim, and reading it within a size limit."""

import os
from importlib.resources import files
from pathlib import Path
from typing import Literal

from soc_sim.errors import InputError, nearest, unknown
from soc_sim.formats.tree import Place

Kind = Literal["application", "platform", "experiment"]

KINDS: tuple[Kind, ...] = ("application", "platform", "experiment")
_PACKAGES = {
    "application": ("soc_sim.workloads", "apps"),
    "platform": ("soc_sim.workloads", "platforms"),
    "experiment": ("soc_sim.experiments", ""),
}

MAX_FILE_BYTES = 64_000_000
CUT_SHORT = "or fetch the file again if it is cut short"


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


def read_bytes(path: Path, named_at: Place | None = None) -> bytes:
    where = f"{named_at}: " if named_at else ""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except FileNotFoundError:
        neighbours = os.listdir(path.parent) if path.parent.is_dir() else []
        match = nearest(path.name, neighbours, cutoff=0.75)
        fix = f"did you mean {match!r}?" if match else "check the path"
        raise InputError(f"{where}there is no file {path}; {fix}") from None
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", error)
        raise InputError(f"{where}cannot read {path}: {reason}") from None
    if len(content) > MAX_FILE_BYTES:
        raise InputError(f"{where}{path} is over the limit of {MAX_FILE_BYTES // 10**6} MB")
    return content


def read_text(path: Path, named_at: Place | None = None) -> str:
    try:
        return read_bytes(path, named_at).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}:{line}: this is not UTF-8 text; save it as UTF-8") from None
