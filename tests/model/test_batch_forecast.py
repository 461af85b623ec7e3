"""A batch's cost under load, against hand calculation and against the engine."""

import numpy as np
import pytest

from soc_sim import Assign, JobAdmitted, simulate
from tests.builders import poisson

CLUSTER = {"speed": 1e11, "compute_power": 10, "transfer_power": 0.5}
TWO_CLUSTERS = {
    "sharing": "fluid",
    "clusters": {"east": CLUSTER, "west": CLUSTER},
    "queues": {"q1": {"bandwidth": 1e8}},
}


def task(upload, compute):
    return {"data": upload * 1e8, "cycles": compute * 1e11}


def seen_by_each_batch(platform, workload, look, plan=lambda batch, view: 0 * batch.queues):
    """What `look` makes of each batch, the view and the plan that is then run; and the summary."""
    seen = []

    class Looking:
        wakes_on = (JobAdmitted,)

        def decide(self, events, view):
            for job in (event.job for event in events):
                chosen = plan(job.graph.batch, view)
                seen.append(look(job.graph.batch, view, chosen))
                yield from map(Assign, job.tasks, [view.resources[k] for k in chosen])

    return seen, simulate(platform, workload, Looking).summary


def on_each_cluster(time, **more):
    """A task of 4 s + 2 s goes east at 0. These are the figures of one of 1 s + 3 s at `time`."""

    def look(batch, view, _):
        batches = batch, batch.under_load(view), batch.under_load(view, exact=True)
        return np.array([[*b.latency_and_energy([[0], [1]]), b.cost([[0], [1]])] for b in batches])

    batches = [{"time": 0, "q1": [task(4, 2)]}, {"time": time, "q1": [task(1, 3)]}]
    return seen_by_each_batch(TWO_CLUSTERS, {"batches": batches, **more}, look)[0][1]


def test_the_three_costs_beside_a_task_that_uploads():
    empty, counted, exact = on_each_cluster(time=1)
    assert empty == pytest.approx(np.array([[4, 4], [30.5, 30.5], [6.65, 6.65]]))
    assert counted == pytest.approx(np.array([[8, 4], [61, 30.5], [13.3, 6.65]]))
    # It uploads from 1 to 3, and the other until 5. It computes from 3 to 7, and the other from 5
    # to 8 and not from 4 to 6. So 6 + 2 s are added: 2 + 1 s of uploads, and 4 + 1 s of computing.
    assert exact == pytest.approx(np.array([[8, 4], [51.5, 30.5], [12.35, 6.65]]))


def test_the_three_costs_beside_a_task_that_computes():
    _, counted, exact = on_each_cluster(time=4.5)
    assert counted[:2, 0] == pytest.approx([1 + 2 * 3, 0.5 + 2 * 30])
    # At 5.5 the other has 0.5 s left, which takes 1 s and holds this one up by 0.5 s.
    assert exact[:2, 0] == pytest.approx([4.5 + 0.5, 0.5 + 10 * (3.5 + 0.5)])


def test_drawn_noise_is_not_shown():
    assert on_each_cluster(4.1, noise={"cv": 0.3}) == pytest.approx(on_each_cluster(4.1))


def at_random(batch, view):
    return view.rng.integers(len(view.resources), size=len(batch.queues))


@pytest.mark.parametrize(
    ("sharing", "unit", "flow"),
    [
        ("fluid", "s", {"arrivals": poisson(6)}),
        ("fluid", "ms", {"arrivals": poisson(3000), "capacity": 4}),
        ("fluid", "s", {"arrivals": {"process": "at_once"}}),
        ("fixed", "s", {}),
    ],
)
@pytest.mark.filterwarnings("ignore::soc_sim.InputWarning")
def test_what_the_batches_each_add_sums_to_what_the_run_costs(sharing, unit, flow):
    platform = {"random_cloud": {"queues": 3, "clusters": 3}, "sharing": sharing, "time_unit": unit}
    drawn = {"count": 30, "tasks_per_queue": [1, 4], "cycles": [0, 1e13]}

    def look(batch, view, plan):
        return batch.under_load(view, exact=True).cost(plan)

    costs, summary = seen_by_each_batch(
        platform, {"random_batches": drawn, **flow}, look, at_random
    )
    assert np.mean(costs) == pytest.approx(summary["cost"], rel=1e-5)
