"""The engine's rules, on cases worked by hand."""

import itertools
import math

import pytest

import soc_sim
from soc_sim import Assign, Duplicate, Retract, SchedulerError, WakeAt, WakeUp, simulate
from tests.builders import cpus, one_task, periodic, placements, scripted

CHAIN = {"tasks": {"a": {"time": 2}, "b": {"time": 3, "after": {"a": 10}}}}
PAIR = {"tasks": {"a": {"time": 2}, "b": {"time": 3}}}


def split(t, pe, view):
    return [Assign(t["a"], pe[0]), Assign(t["b"], pe[1])]


@pytest.mark.parametrize(
    ("interconnect", "start"),
    [
        ({}, 2),
        ({"bandwidth": 4}, 4.5),
        ({"bandwidth": 4, "latency": 1}, 5.5),
        ({"bandwidth": 4, "round_down": True}, 4),
        ({"bandwidth": 4, "links": [{"between": ["cpu.1", "cpu.0"], "bandwidth": 1}]}, 12),
        ({"bandwidth": 4, "links": [{"from": "cpu.1", "to": "cpu.0", "bandwidth": 1}]}, 4.5),
    ],
)
def test_a_transfer_takes_latency_plus_volume_over_bandwidth(interconnect, start):
    run = simulate(cpus(2, **interconnect), CHAIN, scripted(split))
    assert placements(run)["b", "cpu.1"] == (start, start + 3)


@pytest.mark.parametrize(("assigned", "start"), [(5, 12), (20, 20)])
def test_data_travels_before_the_assignment_but_no_task_starts_before_it(assigned, start):
    class Late:
        wakes_on = (soc_sim.JobAdmitted,)

        def decide(self, events, view):
            a, b = view.jobs[0].tasks
            if view.now == 0:
                return [Assign(a, view.resources[0]), WakeAt(assigned)]
            assert events == [WakeUp(assigned)]
            return [Assign(b, view.resources[1])]

    assert placements(simulate(cpus(2, bandwidth=1), CHAIN, Late))["b", "cpu.1"][0] == start


def test_a_queue_runs_strictly_in_order():
    app = {"tasks": {**CHAIN["tasks"], "c": {"time": 1}}}
    plan = scripted(lambda t, pe, view: [*split(t, pe, view), Assign(t["c"], pe[1])])
    assert placements(simulate(cpus(2, bandwidth=1), app, plan))["c", "cpu.1"] == (15, 16)


def test_before_inserts_and_the_view_follows_each_action():
    def plan(t, pe, view):
        yield Assign(t["a"], pe[0])
        assert (view.ready, view.free_at(pe[0]), t["a"].status) == ([t["b"]], 2, "queued")
        yield Assign(t["b"], pe[0], before=t["a"])
        assert [(c.task.name, c.start) for c in view.queue(pe[0])] == [("b", 0), ("a", 3)]

    assert list(simulate(cpus(), PAIR, scripted(plan)).tasks.start) == [3, 0]


def test_a_child_may_be_assigned_before_its_parent():
    def plan(t, pe, view):
        yield Assign(t["b"], pe[1])
        assert view.free_at(pe[1]) == math.inf
        yield Assign(t["a"], pe[0])
        assert view.free_at(pe[1]) == 15

    assert simulate(cpus(2, bandwidth=1), CHAIN, scripted(plan)).summary["makespan"] == 15


def test_a_consumer_takes_the_copy_that_delivers_first():
    platform = {"pes": {"fast": {}, "slow": {"speed": 0.5}}, "interconnect": {"bandwidth": 1}}
    plan = scripted(
        lambda t, pe, view: [Assign(t["a"], pe[0]), Duplicate(t["a"], pe[1]), Assign(t["b"], pe[1])]
    )
    run = simulate(platform, CHAIN, plan)
    assert placements(run)["b", "slow.0"] == (4, 10)
    assert list(run.tasks.critical) == [False, True, True]


def test_a_job_ends_with_its_first_copies_while_duplicates_run_on():
    power = {"busy": 2, "idle": 1}
    pes = {"fast": {"power": power}, "slow": {"speed": 0.25, "power": power}}
    plan = scripted(lambda t, pe, view: [Assign(t["t"], pe[1]), Duplicate(t["t"], pe[0])])
    run = simulate({"pes": pes, "time_unit": "ms"}, one_task(1), plan)
    assert (run.summary["makespan"], run.summary["tasks_completed"]) == (1, 1)
    assert list(run.resources.utilisation) == [0.25, 1]
    assert list(run.resources.energy) == pytest.approx([0.005, 0.008])
    assert run.summary["energy"] == pytest.approx(0.013)
    assert run.jobs.energy[0] == pytest.approx(0.010)


def test_retracting_a_waiting_head_frees_the_pe():
    def move(t, pe, view):
        assert t["a"].status == "done"
        return [Retract(t["b"], pe[1]), Assign(t["b"], pe[0])]

    run = simulate(cpus(2, bandwidth=1), CHAIN, scripted(split, None, move))
    assert placements(run) == {("a", "cpu.0"): (0, 2), ("b", "cpu.0"): (2, 5)}


def test_simultaneous_events_arrive_together():
    calls = []

    class Listener:
        def decide(self, events, view):
            calls.append((view.now, sorted(type(event).__name__ for event in events)))
            for task in view.ready:
                yield Assign(task, view.best_slot(task).resource)

    simulate(cpus(), {"apps": [one_task(2)], "arrivals": periodic(2), "jobs": 2}, Listener)
    assert calls == [
        (0, ["JobAdmitted", "TaskReady"]),
        (0, ["TaskStarted"]),
        (2, ["JobAdmitted", "JobFinished", "TaskFinished", "TaskReady"]),
        (2, ["TaskStarted"]),
        (4, ["JobFinished", "TaskFinished"]),
    ]


def test_two_jobs_with_the_same_task_names_keep_their_own_edges():
    backwards = {"name": "backwards", "tasks": {"a": {"time": 2, "after": "b"}, "b": {"time": 3}}}
    arrivals = {"process": "trace", "file": {"rows": [[0, "app"], [0, "backwards"]]}}
    run = simulate(cpus(4), {"apps": [CHAIN, backwards], "arrivals": arrivals}, "eft")
    assert list(run.tasks.start) == [0, 2, 3, 0]


def test_time_units_and_speeds_convert():
    platform = {"pes": {"cpu": {"speed": 4}, "acc": {"accelerator": True}}, "time_unit": "us"}
    run = simulate(platform, one_task(2, time_unit="ms", deadline=0.4), "eft")
    assert placements(run) == {("t", "cpu.0"): (0, 500)}
    assert (run.summary["miss_rate"], run.summary["mean_tardiness"]) == (1, 100)


def test_the_view_is_read_only():
    def vandal(t, pe, view):
        with pytest.raises(AttributeError):
            view.now = 5
        with pytest.raises(AttributeError):
            t["a"].job.admitted = 5
        view.ready.clear()
        return [Assign(task, pe[0]) for task in view.ready]

    assert simulate(cpus(), PAIR, scripted(vandal)).summary["makespan"] == 5


@pytest.mark.parametrize(
    ("steps", "words"),
    [
        ([lambda t, pe, v: [Assign(t["a"], pe[0])] * 2], "'a' of job 0.*already assigned to cpu.0"),
        ([lambda t, pe, v: [Assign(t["a"], pe[2])]], "cannot run there.*cpu.0, cpu.1"),
        ([lambda t, pe, v: [Assign(t["a"], "cpu.0")]], "one of view.resources"),
        ([lambda t, pe, v: [Assign("a", pe[0])]], "must be a task"),
        ([lambda t, pe, v: [Duplicate(t["a"], pe[0])]], "not assigned yet"),
        ([lambda t, pe, v: [*split(t, pe, v), Duplicate(t["a"], pe[0])]], "already has a copy"),
        ([lambda t, pe, v: [Assign(t["a"], pe[0], t["b"])]], "'before' must be"),
        ([lambda t, pe, v: [Retract(t["a"], pe[0])]], "no copy there"),
        ([split, lambda t, pe, v: [Retract(t["a"], pe[0])]], "has started"),
        ([lambda t, pe, v: [WakeAt(-1)]], "not past"),
        ([lambda t, pe, v: [WakeAt(math.nan)]], "finite"),
        ([lambda t, pe, v: [(t["a"], pe[0])]], "not Assign"),
        ([lambda t, pe, v: Assign(t["a"], pe[0])], "yield each action"),
        ([], "stalled.*not assigned: <task 'a' of job 0>"),
        (
            [lambda t, pe, v: [Assign(t["b"], pe[0]), Assign(t["a"], pe[0])]],
            "stalled.*'b' of job 0> heads cpu.0 and needs <task 'a'",
        ),
        ([lambda t, pe, v: [WakeAt(v.now)]] * 20_000, "endlessly at one instant.*'a'"),
        (
            [lambda t, pe, v: itertools.cycle([Assign(t["a"], pe[0]), Retract(t["a"], pe[0])])],
            "endlessly at one instant",
        ),
    ],
)
def test_a_broken_rule_names_the_scheduler_the_task_and_the_time(steps, words):
    platform = {"pes": {"cpu": {"count": 2}, "acc": {"accelerator": True}}}
    with pytest.raises(SchedulerError, match=f"'Scripted' at time 0 us: .*{words}"):
        simulate(platform, CHAIN, scripted(*steps))


def test_polling_ends_with_the_work_and_cannot_hide_a_stall(monkeypatch):
    class Poller:
        def __init__(self, works=True):
            self.works = works

        def decide(self, events, view):
            yield WakeAt(view.now + 1)
            for task in view.ready if self.works else ():
                yield Assign(task, view.resources[0])

    monkeypatch.setattr("soc_sim.engines.processes.wake_ups.MOST_WITHOUT_WORK", 100)
    assert simulate(cpus(), one_task(500), Poller).summary["makespan"] == 500
    with pytest.raises(SchedulerError, match="stalled"):
        simulate(cpus(), CHAIN, Poller(works=False))


def test_within_an_instant_finishes_come_in_pe_order_then_starts_then_admissions():
    heard = []

    class Listener:
        def decide(self, events, view):
            if view.now == 2:
                heard.extend((type(e).__name__, getattr(e, "resource", None)) for e in events)
            if view.now == 0 and view.ready:
                (a, b, c), (first, second) = view.ready, view.resources
                return [WakeAt(2), Assign(a, second), Assign(b, first), Assign(c, first)]
            return [Assign(task, view.resources[0]) for task in view.ready]

    app = {"tasks": {name: {"time": 2} for name in "abc"}}
    simulate(cpus(2), {"apps": [app], "arrivals": periodic(2), "jobs": 2}, Listener)
    assert [(kind, pe and pe.index) for kind, pe in heard if kind != "TaskReady"][:5] == [
        ("TaskFinished", 0),
        ("TaskFinished", 1),
        ("TaskStarted", 0),
        ("JobAdmitted", None),
        ("WakeUp", None),
    ]
