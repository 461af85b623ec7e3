"""The `init` command."""

import shlex
import shutil
from pathlib import Path

from soc_sim.errors import InputError, some


def write_starter(folder: Path) -> None:
    files = [
        path for path in sorted((Path(__file__).parent / "starter").iterdir()) if path.is_file()
    ]
    if folder.is_file():
        raise InputError(f"{folder} is a file; name a folder")
    if taken := [path.name for path in files if (folder / path.name).exists()]:
        raise InputError(f"{folder} already has {some(taken)}; choose another folder")
    folder.mkdir(parents=True, exist_ok=True)
    for path in files:
        shutil.copyfile(path, folder / path.name)
    print(f"Wrote {some(path.name for path in files)} in {folder}. Next:")
    print(f"  python -m soc_sim run {shlex.quote(str(folder / 'experiment.yaml'))}")
