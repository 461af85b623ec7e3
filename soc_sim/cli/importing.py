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
from soc_sim.importers.project import file_stem
from soc_sim.support.garbage import fewer_collections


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
    for app in project.apps:
        print(f"{app.name}: {counted(len(app.tasks), 'task')}, {counted(app.edge_count, 'edge')}")
    for note in project.notes():
        say_hanging(note)
    print(f"Wrote {some(files)} in {out}. Next:")
    print(f"  python -m soc_sim run {shlex.quote(str(out / EXPERIMENT))}")
