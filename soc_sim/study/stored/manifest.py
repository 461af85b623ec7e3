"""The names in a results folder, and its manifest: all that is needed to read or repeat it."""

import json
from pathlib import Path
from typing import Any

from pydantic import Field

from soc_sim.errors import InputError
from soc_sim.formats.tree import Place, PlacedDict, from_python
from soc_sim.model.fields import Model

RESULTS_FORMAT = "soc_sim results"
RESULTS_VERSION = 2

MANIFEST = "manifest.json"
DETAILS = ("apps", "resources", "links")
"""The tables beside summary.csv, which have a few rows for each run."""
CHECKSUMS = "checksums.json"
"""Those of summary.csv and the tables beside it."""
CONFIRMATION = "confirmation.csv"
"""The designs that a search ran again on fresh seeds."""
RUNS = "runs"
"""Holds a folder for each run, with its trace and the two files below."""
RUN_DATA = "run.json"
TRACEBACK = "error.txt"


class StoredRun(Model):
    run: str = Field(pattern=r"^\w[\w.+=-]*$")
    key: str
    point: int
    scheduler: str
    seed: int


class Manifest(Model):
    format: str = RESULTS_FORMAT
    results_version: int = Field(RESULTS_VERSION, alias="version")
    """A field named `version` would be held to that of the YAML files."""
    name: str
    packages: dict[str, str]
    experiment: dict[str, Any]
    """Every application, platform and arrival trace is written out."""
    code: dict[str, dict[str, tuple[str, str]]]
    """Users' scheduler modules. Only `run` executes them."""
    files: dict[str, str]
    """Files that options name, in base64."""
    baseline: str
    points: list[dict[str, bool | int | float | str]]
    untouched: dict[str, list[str]] = Field(default_factory=dict)
    """By scheduler, the swept paths for all of whose values it has one run."""
    runs: list[StoredRun]

    def values_of(self, run: StoredRun) -> dict[str, bool | int | float | str]:
        values, ignored = self.points[run.point], self.untouched.get(run.scheduler)
        return {p: v for p, v in values.items() if p not in ignored} if ignored else values

    def tree(self, path: Path) -> PlacedDict:
        tree: PlacedDict = from_python(self.experiment, Place(str(path), None, path.parent))
        return tree


def read_manifest(path: Path) -> Manifest:
    try:
        data = json.loads(path.read_bytes())
        if data["format"] != RESULTS_FORMAT:
            raise KeyError("format")
        if data["version"] > RESULTS_VERSION:
            raise InputError(
                f"{path}: results format version {data['version']} is newer than this soc_sim "
                f"reads (version {RESULTS_VERSION}); upgrade soc_sim"
            )
        return Manifest.model_validate(data)
    except InputError:
        raise
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(f"{path.parent} is not a results folder: it has no {MANIFEST}") from None
    except (OSError, ValueError, KeyError, TypeError, RecursionError):
        raise InputError(f"{path} is damaged, or not a manifest of soc_sim's") from None
