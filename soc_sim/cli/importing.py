"""The `import` command."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from soc_sim.cli.console import say_hanging
from soc_sim.errors import counted, some
from soc_sim.formats.tree import Place
from soc_sim.importers.catalogue import read_project
from soc_sim.importers.output import EXPERIMENT, write_new_files, yaml_files
from soc_sim.importers.platform import PlatformOptions
from soc_sim.importers.project import TaskGraph, file_stem
from soc_sim.support.garbage import fewer_collections

_MOST_LISTED = 8


@fewer_collections()
def import_files(
    paths: Sequence[Path],
    out: Path,
    format_name: str | None,
    options: PlatformOptions,
    time_attribute: str | None = None,
) -> None:
    project = read_project(paths, format_name, options, time_attribute)
    files = yaml_files(project, file_stem(out.resolve().name), Place(str(paths[0])))
    write_new_files(out, files)
    print(*_sizes(project.apps), sep="\n")
    for note in project.notes():
        say_hanging(note)
    written = some(files) if len(files) <= _MOST_LISTED else counted(len(files), "file")
    print(f"Wrote {written} in {out}. Next:")
    print(f"  python -m soc_sim run {shlex.quote(str(out / EXPERIMENT))}")


def _sizes(apps: Sequence[TaskGraph]) -> list[str]:
    if len(apps) <= _MOST_LISTED:
        return [
            f"{app.name}: {counted(len(app.tasks), 'task')}, {counted(app.edge_count, 'edge')}"
            for app in apps
        ]
    tasks = _span([len(app.tasks) for app in apps], "task")
    edges = _span([app.edge_count for app in apps], "edge")
    names = some((app.name for app in apps), 3)
    return [f"{len(apps):,} applications of {tasks} and {edges}: {names}"]


def _span(counts: Sequence[int], noun: str) -> str:
    most = counted(max(counts), noun)
    return most if min(counts) == max(counts) else f"{min(counts):,} to {most}"
