"""Results follow from the run record alone, however it is cut into parts."""

import numpy as np
import pytest

import soc_sim
from soc_sim import Assign, InputError, SchedulerError, simulate
from soc_sim.api import scenario_of
from soc_sim.engines.processes.simulation import Simulation
from soc_sim.results.record import ChangeRows
from soc_sim.results.tally import Tally
from soc_sim.schedulers.heuristics.heft import Heft
from tests.builders import one_task, poisson
from tests.studies import platform, study, workload


def test_the_size_of_the_parts_changes_nothing(monkeypatch):
    chip = platform() | {"interconnect": {"model": "shared", "bandwidth": 0.5}}
    busy = workload(arrivals=poisson(4), capacity=3, when_full="drop", warmup={"jobs": 4})
    whole = simulate(chip, busy, "deft")
    monkeypatch.setattr("soc_sim.results.record.ROWS_IN_A_PART", 5)
    cut = simulate(chip, busy, "deft")
    for table in ("tasks", "jobs", "transfers", "apps", "resources"):
        assert getattr(cut, table).equals(getattr(whole, table)), table


def test_energy_follows_a_change_of_speed():
    chip = {"time_unit": "s", "pes": {"cpu": {"power": {"busy": 8}}}}
    scenario, parts = scenario_of(chip, one_task(10)), []
    Simulation(scenario, reader=parts.append, wakes_on=Heft.wakes_on).run(Heft())
    slowed = ChangeRows(*(np.array([x]) for x in (0, scenario.timebase.ticks(4), 0.5, 1.0)))
    tally = Tally(scenario)
    tally.add(parts[0]._replace(changes=slowed))
    assert tally.resource_joules.tolist() == [4 * 8 + 6 * 1]


class Counting:
    own_metrics = ("placements",)
    placements = 0

    def decide(self, events, view):
        for task in view.ready:
            self.placements += 1
            yield Assign(task, view.resources[0])


def test_a_schedulers_own_metric_is_compared_and_plotted(tmp_path):
    study(tmp_path, schedulers=[Counting, "eft"], metrics=["placements"])
    results = soc_sim.load_results(tmp_path)
    compared = results.compare().query("metric == 'placements' and scheduler == 'Counting'")
    assert compared["mean"].tolist() == [60]
    assert "placements" in (tmp_path / "comparison.md").read_text()
    assert (tmp_path / "figures/placements.png").exists()
    assert results.plot_metric("placements").axes


@pytest.mark.parametrize(
    ("names", "error", "words"),
    [
        (("mean_jet",), InputError, "a column of ours"),
        ("placements", InputError, "must be a tuple"),
        (("missing",), SchedulerError, "'missing' must be a number"),
    ],
)
def test_a_wrong_own_metric_is_explained(names, error, words):
    with pytest.raises(error, match=words):
        simulate(platform(), workload(), type("Wrong", (Counting,), {"own_metrics": names}))
