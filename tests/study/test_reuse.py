"""A stored run is reused exactly as long as nothing that decides its result has changed."""

import math
import shutil
import sys
from importlib import metadata
from pathlib import Path

import pytest

import soc_sim
from soc_sim.study.plugins import fingerprint
from soc_sim.study.study import load_study
from tests.builders import ROOT
from tests.studies import chain, platform

pytestmark = pytest.mark.filterwarnings("ignore:The results that were here")


@pytest.mark.parametrize(
    "statement", ["import helper", "helper = __import__('hel' + 'per')"], ids=["named", "computed"]
)
def test_a_module_that_is_imported_late_counts(tmp_path, monkeypatch, statement):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    shutil.copytree(ROOT / "tests/faults/stale", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    Path("s.py").write_text(Path("s.py").read_text().replace("import helper", statement))

    def summary():
        return soc_sim.run("e.yaml", "out", overrides={"seeds": 2}, workers=1).summary

    first = summary()
    assert list(first.makespan) == [127, 127]
    assert summary().equals(first)
    Path("lib/helper.py").write_text("K = 2  # the third PE")
    assert list(summary().makespan) == [143, 143]
    Path("lib/helper.py").write_text("K = 0\n")
    assert summary().equals(first)
    Path("lib/helper.py").unlink()


def keys(schedulers, description=""):
    text = {"description": description}
    workload = {"apps": [chain("app") | text]}
    study = load_study(
        text | {"platform": platform() | text, "workload": workload, "schedulers": schedulers}
    )
    return {
        run.plugin.label: (run.key, run.plugin.training and run.plugin.training.key)
        for run in study.runs
    }


def test_a_description_discards_neither_runs_nor_weights():
    schedulers = ["eft", {"name": "decima", "train": {}}]
    before = keys(schedulers, "a caption")
    assert before["decima"][1]
    assert keys(schedulers, "a better caption") == before


@pytest.mark.parametrize(
    ("library", "users"),
    [
        ("torch", {"decima", "Mine"}),
        ("ortools", {"optimal"}),
        ("numba", {"anneal", "optimal", "decima"}),
    ],
)
def test_a_new_version_of_a_library_reruns_its_users(tmp_path, monkeypatch, library, users):
    (tmp_path / "mine.py").write_text("class Mine:\n def decide(self, events, view): import torch")
    mine = f"{tmp_path}/mine.py:Mine"
    schedulers = ["eft", "anneal", "optimal", {"name": "decima", "train": {}}, mine]
    before, version = keys(schedulers), metadata.version
    monkeypatch.setattr(fingerprint, "_version", fingerprint._version.__wrapped__)
    monkeypatch.setattr(metadata, "version", lambda n: "99" if n == library else version(n))
    after = keys(schedulers)
    assert {label for label in before if before[label] != after[label]} == users
    assert (before["decima"][1] != after["decima"][1]) == ("decima" in users)


FAR_AND_WIDE = """\
from pathlib import Path
from far import STEP

class Mine:
    def __init__(self, tables: list[Path]): ...
    def decide(self, events, view): ...
"""


def test_lists_of_files_and_constants_from_elsewhere_count(tmp_path, monkeypatch):
    (elsewhere := tmp_path / "elsewhere").mkdir()
    monkeypatch.syspath_prepend(elsewhere)
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(FAR_AND_WIDE)

    def key(step, table, *, started_after_the_edit=True):
        (elsewhere / "far.py").write_text(f"STEP = {step}")
        Path("table.txt").write_text(table)
        monkeypatch.setattr(fingerprint, "IMPORTED_AT", math.inf if started_after_the_edit else 0)
        try:
            return keys([{"name": "mine.py:Mine", "tables": ["table.txt"]}])["Mine"]
        finally:
            del sys.modules["far"]

    assert key(1, "0") == key(1, "0")
    assert len({key(1, "0"), key(2, "0"), key(2, "1")}) == 3
    assert key(1, "0", started_after_the_edit=False) != key(1, "0")
