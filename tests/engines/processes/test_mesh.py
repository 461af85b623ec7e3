"""The mesh, against SimGrid and hand calculation."""

import json
import random

import pytest

from soc_sim import InputError, simulate
from soc_sim.engines.max_min import shares_of_one
from tests.builders import REFERENCE, cpus

SIMGRID = json.loads((REFERENCE / "mesh.json").read_text())["cases"]


def sent(transfers, pes=9, scheduler="heft", **net):
    """A run in which each (source, target, volume) sets out at time 0."""
    tasks, affinity = {}, {}
    for number, (source, target, volume) in enumerate(transfers):
        tasks[f"from{number}"] = {"time": 0}
        tasks[f"to{number}"] = {"time": 0, "after": {f"from{number}": volume}}
        affinity |= {f"from{number}": f"cpu.{source}", f"to{number}": f"cpu.{target}"}
    platform = cpus(pes, **{"model": "shared", "bandwidth": 10, "mesh": {"columns": 3}} | net)
    return simulate(platform, {"apps": [{"tasks": tasks, "affinity": affinity}]}, scheduler)


def arrivals(run):
    return list(run.tasks.ready[1::2])


@pytest.mark.parametrize("case", SIMGRID)
def test_every_arrival_is_simgrids(case):
    run = sent([(each["from"], each["to"], each["volume"]) for each in case])
    assert arrivals(run) == [each["arrives"] for each in case]


@pytest.mark.parametrize("model", ["shared", "ideal"])
def test_latency_is_for_each_hop_and_pes_can_be_placed(model):
    assert arrivals(sent([(0, 8, 20), (3, 4, 0)], latency=0.5, model=model)) == [4, 0.5]
    mesh = {"columns": 3, "at": {"cpu.0": [3, 2], "cpu.1": [3, 2]}}
    assert arrivals(sent([(0, 1, 20), (0, 2, 20)], latency=0.5, mesh=mesh, model=model)) == [0, 4.5]


def test_a_transfer_goes_along_its_row_first_and_a_link_is_as_busy_as_it_is_full():
    run = sent([(0, 4, 30), (1, 4, 30), (4, 1, 12)])
    links = run.links[run.links.volume > 0].set_index("link").utilisation
    assert links.to_dict() == {"cpu.0=>cpu.1": 0.5, "cpu.1=>cpu.4": 1, "cpu.4=>cpu.1": 0.2}
    assert (len(run.links), run.summary["link_utilisation"]) == (24, 1)


def test_a_link_of_its_own_bypasses_the_mesh():
    wire = {"from": "cpu.0", "to": "cpu.2", "bandwidth": 20}
    run = sent([(0, 2, 40), (0, 1, 40)], links=[wire])
    assert (arrivals(run), list(run.transfers.link)) == ([2, 4], ["cpu.0->cpu.2", "mesh"])


def test_a_mesh_of_two_is_a_bus_each_way():
    rng = random.Random(0)
    transfers = [(0, 1, rng.randint(1, 99)) for _ in range(40)]
    on_bus = arrivals(sent(transfers, 2, mesh=None))
    assert arrivals(sent(transfers, 2)) == pytest.approx(on_bus, abs=1e-7)


def test_shares_of_one_resource():
    assert shares_of_one((0.125, 0.25, 0.5, 3)) == (3.875, [0.125, 0.25, 0.3125, 0.3125])


@pytest.mark.parametrize(
    ("net", "words"),
    [
        ({"mesh": {"columns": 3, "at": {"cpu.0": [0, 3]}}}, "the columns are 0 to 2"),
        ({"mesh": {"columns": 3, "at": {"cpv.0": [0, 1]}}}, "did you mean 'cpu.0'"),
        ({"mesh": {"columns": 3, "at": {"cpu": [0, 1]}}}, "is a type of PE; .* as in 'cpu.0'"),
        (
            {"mesh": {"columns": 3, "at": {"cpu.0": [1]}}},
            r"at.cpu.0: write a tile as \[row, column",
        ),
        ({"mesh": {"columns": 3, "at": {"cpu.0": [1, 0, 1]}}}, r"a tile as \[row, column"),
        ({"mesh": {"columns": 3, "at": {"cpu.0": [10**9, 0]}}}, "at most 4,096 tiles"),
        ({"links": [{"between": ["cpu.0", "cpu.1"], "latency": 1}]}, "give it a 'bandwidth'"),
    ],
)
def test_a_bad_mesh_is_refused(net, words):
    with pytest.raises(InputError, match=words):
        sent([(0, 1, 1)], **net)
