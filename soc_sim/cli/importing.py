"""The `import` command."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from soc_sim.errors import counted, some
from soc_sim.formats.importers.catalogue import read_project
from soc_sim.formats.importers.documents import EXPERIMENT, documents
from soc_sim.formats.importers.options import Options
from soc_sim.formats.importers.output import write_new_files
from soc_sim.formats.importers.project import safe_name
from soc_sim.formats.tree import Place
from soc_sim.garbage import fewer_collections


@fewer_collections()
def import_files(
    paths: Sequence[Path], out: Path, format_name: str | None, options: Options
) -> None:
    project = read_project(paths, format_name, options)
    files = documents(project, safe_name(out.resolve().name), Place(str(paths[0])))
    write_new_files(out, files)
    for app in project.apps:
        print(f"{app.name}: {counted(len(app.tasks), 'task')}, {counted(app.edge_count, 'edge')}")
    print(*project.notes(), sep="\n")
    print(f"Wrote {some(files)} in {out}. Next:")
    print(f"  python -m soc_sim run {shlex.quote(str(out / EXPERIMENT))}")
