"""The formats by name, and by the suffixes of their files."""

from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from types import MappingProxyType

from soc_sim.errors import InputError, some, unknown
from soc_sim.formats.files import read_bytes
from soc_sim.formats.importers.options import Options
from soc_sim.formats.importers.project import Project

# Each name is also a module here, with a function `read(paths, options)`.
SUFFIXES = MappingProxyType(
    {
        "ds3": (".ini", ".txt"),
        "tgff": (".tgff",),
        "wfformat": (".json",),
        "stg": (".stg",),
        "dot": (".dot", ".gv"),
        "matrices": (".csv", ".tsv"),
    }
)
_ALIASES = MappingProxyType(
    {"e3s": "tgff", "wfcommons": "wfformat", "csv": "matrices", "matrix": "matrices"}
)


def read_project(paths: Sequence[Path], format_name: str | None, options: Options) -> Project:
    paths = list(dict.fromkeys(paths))
    if format_name is None:
        found = dict.fromkeys(map(_format_of, paths))
        if len(found) > 1:
            raise InputError(
                f"these files are in different formats ({some(found)}), which cannot share "
                "a platform; import each format into its own folder"
            )
        format_name = next(iter(found))
    name = _ALIASES.get(format_name.casefold(), format_name.casefold())
    if name not in SUFFIXES:
        raise InputError(f"--format: {unknown('format', format_name, SUFFIXES)}")
    project: Project = import_module(f"{__package__}.{name}").read(paths, options)
    return project


def _format_of(path: Path) -> str:
    if path.is_dir():
        raise InputError(f"{path} is a folder; name its files, or a DS3 project's config_file.ini")
    for name, suffixes in SUFFIXES.items():
        if path.suffix.casefold() in suffixes:
            return name
    # A wrong path is the likelier fault, and this reports it.
    read_bytes(path)
    raise InputError(f"cannot tell the format of {path}; give --format, one of {some(SUFFIXES)}")
