"""A run that is copied in mid-flight and carried on ends exactly as the original does."""

from copy import deepcopy

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from soc_sim import WakeAt
from soc_sim.api import scenario_of
from soc_sim.engines.processes.simulation import Simulation
from soc_sim.model.overhead import Overhead
from soc_sim.schedulers.heuristics.deft import Deft
from soc_sim.schedulers.heuristics.heft import Heft
from soc_sim.schedulers.heuristics.ready_rules import Random
from tests.builders import cpus, examples, poisson, systems


class Kept(list):
    def add(self, record):
        self.append(record._replace(counters=record.counters._replace(decision_seconds=0)))


class Restless(Random):
    def decide(self, events, view):
        yield WakeAt(view.now + 0.7)
        yield from super().decide(events, view)


def assert_a_copy_ends_alike(scenario, scheduler, decisions, overhead=None):
    kept, fresh = Kept(), deepcopy(scheduler)
    run = Simulation(scenario, 1, reader=kept.add, wakes_on=scheduler.wakes_on, overhead=overhead)
    for taken in range(decisions):
        if not (events := run.advance()):
            # The run is too short for that, so it is copied at its last decision.
            return assert_a_copy_ends_alike(scenario, fresh, taken, overhead)
        for action in scheduler.decide(events, run.view):
            run.apply(action)
    copied, copied_scheduler, copied_kept = deepcopy((run, scheduler, kept))
    # The copy goes first, so it would spoil any state that the two shared.
    copied.run(copied_scheduler)
    run.run(scheduler)
    np.testing.assert_equal(copied_kept, kept)
    assert sum(len(part[0].job) for part in kept) == scenario.workload.job_limit


@examples(120)
@given(
    systems(),
    st.sampled_from([Restless, Heft, Deft, lambda: Heft(replan=True)]),
    st.sampled_from(["ideal", "shared"]),
    st.sampled_from([None, Overhead(task=0.2)]),
    st.integers(0, 6),
)
def test_on_a_chip(system, scheduler, model, overhead, decisions):
    platform, workload = system
    platform["interconnect"]["model"] = model
    scenario = scenario_of(platform, {**workload, "noise": {"cv": 0.3}})
    assert_a_copy_ends_alike(scenario, scheduler(), decisions, overhead)


@pytest.mark.parametrize("decisions", [1, 4, 9])
@pytest.mark.parametrize(("sharing", "capacity"), [("fixed", 1), ("fluid", 3)])
def test_on_a_cloud(sharing, capacity, decisions):
    cloud = {"random_cloud": {"clusters": 2, "queues": 2}, "sharing": sharing}
    workload = {"random_batches": {"count": 6}, "arrivals": poisson(5), "capacity": capacity}
    assert_a_copy_ends_alike(scenario_of(cloud, workload), Restless(), decisions)


def test_with_a_thousand_pes_and_a_deep_graph():
    deep = {"random_dag": {"tasks": 1500, "shape": 0.01, "heterogeneity": 0}}
    scenario = scenario_of(cpus(1000, bandwidth=1), {"apps": [deep], "jobs": 2})
    assert_a_copy_ends_alike(scenario, Random(), 2000)
