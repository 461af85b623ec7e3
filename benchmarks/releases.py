"""Calls a benchmark's function in the last release or in this checkout, in a process apart."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from platformdirs import user_cache_path

LAST_RELEASE = "38460fc"
CHECKOUT = Path(__file__).parents[1]


def last_release() -> Path:
    """Its source, from Git's history, with today's benchmarks. It is kept for numba's cache."""
    folder = user_cache_path("soc_sim") / "releases" / LAST_RELEASE
    if not (folder / "soc_sim").exists():
        archive = subprocess.check_output(["git", "archive", LAST_RELEASE], cwd=CHECKOUT)
        folder.mkdir(parents=True, exist_ok=True)
        subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
    shutil.copytree(CHECKOUT / "benchmarks", folder / "benchmarks", dirs_exist_ok=True)
    return folder


class Version:
    """A process that has imported soc_sim from that folder. Arguments and answers are JSON."""

    def __init__(self, folder: Path) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-W", "ignore", "-m", "benchmarks.releases"],
            cwd=folder,
            env={**os.environ, "PYTHONPATH": str(folder)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        name = f"benchmarks.{Path(function.__code__.co_filename).stem}:{function.__name__}"
        print(json.dumps([name, arguments]), file=self._process.stdin, flush=True)
        return json.loads(self._process.stdout.readline())


if __name__ == "__main__":
    # Both versions take turns on one core, since cores can differ in speed.
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    for line in sys.stdin:
        name, arguments = json.loads(line)
        print(json.dumps(resolve_name(name)(*arguments)), flush=True)
