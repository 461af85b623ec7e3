"""Contention, noise, energy, deadlines and overhead, on cases worked by hand."""

import pytest
from hypothesis import given

from soc_sim import Assign, InputError, JobAdmitted, Retract, WakeAt, simulate
from tests.builders import (
    HEURISTICS,
    cpus,
    examples,
    one_task,
    placements,
    poisson,
    scripted,
    systems,
)

SHARED = {"model": "shared", "bandwidth": 10}


def two_transfers(second_leaves_at, **interconnect):
    """`a` on p.0 sends 100 to `x` on r.0, and `b` on q.0 sends 100 to `y` on s.0."""
    tasks = {
        "a": {"time": {"p": 1}},
        "b": {"time": {"q": second_leaves_at}},
        "x": {"time": {"r": 0}, "after": {"a": 100}},
        "y": {"time": {"s": 0}, "after": {"b": 100}},
    }
    platform = {"pes": {kind: {} for kind in "pqrs"}, "interconnect": {**SHARED, **interconnect}}
    run = simulate(platform, {"tasks": tasks}, "heft")
    assert run.check() == []
    return run


@pytest.mark.parametrize(
    ("second_leaves_at", "interconnect", "arrivals"),
    [
        (21, {}, [11, 31]),
        (1, {}, [21, 21]),
        # The first moves 40 alone, both then move 60 at half speed, and the second ends alone.
        (5, {}, [17, 21]),
        (1, {"latency": 2}, [23, 23]),
        (1, {"links": [{"between": ["q", "s"], "bandwidth": 20}]}, [11, 6]),
    ],
)
def test_transfers_split_their_link(second_leaves_at, interconnect, arrivals):
    run = two_transfers(second_leaves_at, **interconnect)
    assert list(run.tasks.start[2:]) == pytest.approx(arrivals)


def test_link_utilisation():
    run = two_transfers(21)
    assert run.links.to_dict("records") == [
        {"link": "bus", "bandwidth": 10, "volume": 200, "busy_time": 20, "utilisation": 20 / 31}
    ]
    assert run.summary["link_utilisation"] == 20 / 31


FORK = {"tasks": {"a": {"time": 1}, **{name: {"time": 1, "after": {"a": 100}} for name in "xy"}}}


def test_a_transfer_waits_for_its_consumers_assignment_and_dies_with_it():
    class Plan:
        wakes_on = (JobAdmitted,)

        def decide(self, events, view):
            (a, x, y), pe = view.jobs[0].tasks, view.resources
            if view.now == 0:
                return [Assign(a, pe[0]), Assign(x, pe[1]), WakeAt(3), WakeAt(7)]
            if view.now == 3:
                assert view.finish_time(y, pe[2]) == 14
                return [Assign(y, pe[2])]
            # x has 60 left, at half speed.
            assert view.executions(x)[0].start == pytest.approx(19)
            return [Retract(y, pe[2]), Assign(y, pe[0])]

    run = simulate(cpus(3, **SHARED), FORK, Plan)
    assert placements(run)["x", "cpu.1"] == pytest.approx((13, 14))
    cancelled = run.transfers[run.transfers.cancelled].iloc[0]
    assert (cancelled.start, cancelled.finish, cancelled.volume) == pytest.approx((3, 7, 20))
    assert run.check() == []


@pytest.mark.parametrize("round_down", [False, True])
def test_one_transfer_at_a_time_equals_ideal(round_down):
    tasks = {"0": {"time": 2}}
    tasks |= {str(n): {"time": n, "after": {str(n - 1): 7 * n}} for n in range(1, 8)}

    def times(model):
        platform = cpus(2, model=model, bandwidth=3, latency=0.5, round_down=round_down)
        plan = scripted(lambda t, pe, view: [Assign(t[name], pe[int(name) % 2]) for name in t])
        return list(simulate(platform, {"tasks": tasks}, plan).tasks.finish)

    assert times("shared") == pytest.approx(times("ideal"))


def test_the_view_hides_noise_and_follows_what_happened():
    seen = []

    def plan(t, pe, view):
        yield from (Assign(task, pe[0]) for task in t.values())
        seen.append(view.free_at(pe[0]))

    def look(t, pe, view):
        seen.append(view.free_at(pe[0]) - view.now)

    app = {"tasks": {name: {"time": 10} for name in "ab"}}
    run = simulate(cpus(), {"apps": [app], "noise": {"cv": 0.5}}, scripted(plan, look, look))
    assert seen == pytest.approx([20, 20, 10])
    assert run.tasks.finish[0] != 10


def test_overhead_is_paid_for_each_decision_and_task_in_turn():
    app = {"tasks": {name: {"time": 10} for name in "ab"}}
    workload = {"apps": [app], "arrivals": {"process": "periodic", "gap": 1}, "jobs": 2}
    run = simulate(cpus(4), workload, {"name": "eft", "overhead": {"decision": 3, "task": 2}})
    # The second job arrives at 1, but the scheduler is busy with the first until 7.
    assert list(run.tasks.start) == [5, 7, 12, 14]
    assert list(run.jobs.resource_wait) == [7, 13]


def test_edf_lets_an_urgent_job_overtake():
    slow = {"name": "slow", "deadline": 50, "tasks": {name: {"time": 10} for name in "ab"}}
    apps = [slow, {"app": one_task(5, "urgent"), "deadline": 15}]
    arrivals = {"process": "trace", "file": {"rows": [[0, "slow"], [1, "urgent"]]}}
    heft, edf = (simulate(cpus(), {"apps": apps, "arrivals": arrivals}, n) for n in ("heft", "edf"))
    assert (list(heft.apps.miss_rate), list(heft.jobs.tardiness)) == ([0, 1], [0, 9])
    assert (list(edf.jobs.finish), edf.summary["miss_rate"]) == ([25, 15], 0)


@pytest.mark.parametrize("scheduler", ["edf", {"name": "heft", "replan": True}])
def test_frequent_arrivals_restart_a_long_transfer_three_times_at_most(scheduler):
    tasks = {"a": {"time": {"p": 1}}, "b": {"time": {"q": 1}, "after": {"a": 100}}}
    tick = {"name": "tick", "deadline": 2, "tasks": {"t": {"time": {"r": 1}}}}
    rows = [[0, "frame"], *([time, "tick"] for time in range(2, 50, 3))]
    platform = {"pes": {kind: {} for kind in "pqr"}, "interconnect": SHARED}
    workload = {"apps": [{"name": "frame", "tasks": tasks}, tick]}
    workload["arrivals"] = {"process": "trace", "file": {"rows": rows}}
    run = simulate(platform, workload, scheduler)
    assert run.check() == []
    # The ticks at 2, 5 and 8 restart it.
    assert run.jobs.finish[0] == 8 + 100 / 10 + 1


def test_a_dropped_job_misses_its_deadline():
    workload = {"apps": [one_task(1, deadline=5)], "jobs": 4, "capacity": 1, "when_full": "drop"}
    assert simulate(cpus(), workload, "edf").summary["miss_rate"] == 0.75


@pytest.mark.parametrize("name", ["anneal", "mopso"])
def test_an_energy_weight_trades_time_for_joules(name):
    pes = {"big": {"speed": 2, "power": {"busy": 8}}, "little": {"power": {"busy": 1}}}
    platform, app = {"pes": pes, "time_unit": "s"}, one_task(4)
    fast, frugal = (simulate(platform, app, {"name": name, "energy_weight": w}) for w in (0.1, 0.5))
    assert (fast.summary["energy"], fast.summary["energy_delay_product"]) == (16, 32)
    assert (frugal.summary["energy"], frugal.summary["makespan"]) == (4, 4)
    with pytest.raises(InputError, match="'power'"):
        simulate(cpus(), app, {"name": name, "energy_weight": 0.5})


def test_mopsos_front_on_pes_is_what_then_happens():
    run = simulate("ds3_soc", {"apps": ["wifi_tx"], "arrivals": poisson(40), "jobs": 3}, "mopso")
    chosen = run.pareto[run.pareto.chosen]
    assert list(chosen.latency) == pytest.approx(list(run.jobs.jet))
    assert list(chosen.energy) == pytest.approx(list(run.jobs.energy))


EVERY = [
    *({"name": name} for name in [*HEURISTICS, "cpop", "peft", "edf", "masa", "decima", "scarl"]),
    {"name": "heft", "replan": True},
    {"name": "anneal", "moves": 200},
    {"name": "mopso", "particles": 4, "iterations": 3},
    {"name": "optimal", "limit": 0.01},
]


@pytest.mark.parametrize("entry", EVERY, ids=str)
@examples(5)
@given(systems())
def test_every_scheduler_survives_noise_contention_and_overhead_together(entry, system):
    platform, workload = system
    platform["interconnect"]["model"] = "shared"
    scheduler = {**entry, "overhead": {"decision": 0.7, "task": 0.2}}
    assert simulate(platform, {**workload, "noise": {"cv": 0.6}}, scheduler).check() == []


def test_long_queues_under_noise_and_contention_stay_legal():
    workload = {"apps": ["wifi_tx", "wifi_rx"], "arrivals": poisson(5), "jobs": 60}
    platform = {
        "pes": {"a7": {"count": 2}, "a15": {}},
        "interconnect": {**SHARED, "bandwidth": 300},
    }
    for name in ("heft", "deft", "heft_rt"):
        assert simulate(platform, {**workload, "noise": {"cv": 0.6}}, name).check() == []
