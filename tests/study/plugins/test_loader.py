"""Users' schedulers: from a file, a module or an entry point, with options."""

from pathlib import Path

import pytest

import soc_sim
from soc_sim import InputError, simulate
from tests.builders import ROOT

GREEDY = (ROOT / "soc_sim/cli/starter/my_scheduler.py").read_text()
OPTIONS = """\
from __future__ import annotations
from dataclasses import dataclass
from pathlib import Path
from soc_sim import Assign

@dataclass
class Typed:
    pe: int
    name_of_run: str = ""
    table: Path | None = None

    def decide(self, events, view):
        assert self.name_of_run == "007"
        offset = int(self.table.read_text())
        return [Assign(task, view.resources[self.pe + offset]) for task in view.ready]

class Untyped:
    def __init__(self, rate=1, eager=True, sizes=()):
        assert (rate, eager, sizes) == (0.001, False, [1, 2])

    def decide(self, events, view):
        return [Assign(task, view.resources[0]) for task in view.ready]
"""


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def makespan(scheduler):
    return simulate("classic_soc", "classic", scheduler).summary["makespan"]


@pytest.mark.parametrize("file", ["schedulers.py", "random.py", "my code/v1.2.py"])
def test_a_file_may_have_any_name(file):
    Path(file).parent.mkdir(exist_ok=True)
    Path(file).write_text(GREEDY)
    assert makespan(f"{file}:Greedy") == makespan("eft")


def test_a_module_in_a_local_package():
    Path("lab").mkdir()
    Path("lab/base.py").write_text(GREEDY)
    Path("lab/policies.py").write_text("from .base import Greedy")
    assert makespan("lab.policies:Greedy") == makespan("eft")


def test_an_installed_entry_point(monkeypatch, cli):
    Path("site/lab-1.dist-info").mkdir(parents=True)
    Path("site/lab-1.dist-info/METADATA").write_text("Name: lab\nVersion: 1\n")
    points = "[soc_sim.schedulers]\ngreedy = lab_plugin:Greedy\n"
    Path("site/lab-1.dist-info/entry_points.txt").write_text(points)
    Path("site/lab_plugin.py").write_text(GREEDY)
    monkeypatch.syspath_prepend(Path("site").absolute())
    assert makespan("greedy") == makespan("lab_plugin:Greedy") == makespan("eft")
    assert "lab_plugin:Greedy" in cli("list").out


def test_options_follow_the_annotations_and_files_follow_the_experiment():
    Path("study").mkdir()
    Path("study/mine.py").write_text(OPTIONS)
    Path("study/offset.txt").write_text("1")
    Path("study/e.yaml").write_text(
        "platform: classic_soc\nworkload: {apps: [classic]}\nschedulers:\n"
        "- {name: mine.py:Typed, pe: 1, name_of_run: 007, table: offset.txt}\n"
        "- {name: mine.py:Untyped, rate: 1e-3, eager: no, sizes: [1, 2]}\n"
    )
    results = soc_sim.run("study/e.yaml")
    assert list(results.summary.makespan) == [143, 127]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("class Mine:\n    def decide(", "mine.py:2: not valid Python"),
        ("\nimport missing_library", "mine.py:2: ModuleNotFoundError"),
        ("class Mime:\n    decide = 1", "did you mean 'Mime'"),
        ("class Mine: pass", "a method decide"),
        ("class Mine:\n def __init__(s, k): ...\n def decide(s): ...", "needs the option 'k'"),
    ],
)
def test_a_broken_file_is_bad_input(source, message):
    Path("mine.py").write_text(source)
    with pytest.raises(InputError, match=message):
        makespan("mine.py:Mine")
