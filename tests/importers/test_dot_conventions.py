from pathlib import Path

import pytest

import soc_sim
from tests.importers.importing import documents_in, imported, save


def test_real_time_graphs_have_times_in_labels_and_a_deadline_in_a_node(tmp_path, capsys):
    text = 'digraph { i [D=90, T=120]; 0 [label="12"]; 1 [label="7(1, p:3)"]; 0 -> 1 [label=go] }'
    app = imported(tmp_path, {"g.dot": text})["g"]
    assert app["tasks"] == {"0": {"time": 12}, "1": {"time": 7, "after": ["0"]}}
    assert app["deadline"] == 90
    assert "the period, so that the graph runs once: 120" in capsys.readouterr().out


@pytest.mark.parametrize("labels", [("5", "9"), ("2", "1"), ("load", "7")])
def test_labels_that_name_or_count_the_nodes_are_no_times(tmp_path, labels):
    text = "digraph {{ 5 [label={}]; 9 [label={}] }}".format(*labels)
    assert imported(tmp_path, {"g.dot": text})["g"]["tasks"] == {"5": {"time": 1}, "9": {"time": 1}}


def test_a_flag_names_the_attribute_that_holds_times(cli):
    text = "digraph { a [wcet=3, size=50]; b [wcet=4]; a -> b [volume=9] }"
    printed = cli("import", *save(Path(), {"g.dot": text}), "--time-attribute=WCET", "--out=out")
    assert printed.status == 0
    assert documents_in("out")["g"]["tasks"] == {
        "a": {"time": 3},
        "b": {"time": 4, "after": {"a": 9}},
    }


@pytest.mark.parametrize(
    ("nodes", "seconds"),
    [
        ("root [size=4e9]; end [size=3e9]", 9),
        ("root [size=4e9]", 6),
        ("end [size=3e9]", 5),
        ("end [size=3e9]; a -> end", 4),
        ("root [size=4e9]; a -> root", 5),
    ],
)
def test_simgrid_runs_root_first_and_end_last(tmp_path, nodes, seconds):
    imported(tmp_path, {"g.dot": f"digraph {{ a [size=1e9]; b [size=2e9]; {nodes} }}"})
    run = soc_sim.simulate(tmp_path / "out/platform.yaml", tmp_path / "out/g.yaml", "heft")
    assert run.summary["makespan"] == seconds
