"""The runs and the time that a timeline shows by default."""

import pytest

import soc_sim
from soc_sim.plots import drawing
from soc_sim.plots.timeline.opening import opening, telling_runs
from tests.plots.artists import words
from tests.plots.timeline.test_figure import job, schedule, task


def stream(late=(), deadline=8):
    """A job every 10 µs that takes 5, or 9 if it is among the `late`."""
    ends = {n: 10 * n + (9 if n in late else 5) for n in range(1000)}
    tasks = [task(n, "work", "cpu0", end - 5, end) for n, end in ends.items()]
    jobs = [job(n, 10 * n, end, deadline=10 * n + deadline) for n, end in ends.items()]
    return schedule(tasks, jobs)


def test_it_opens_where_the_runs_differ():
    found = opening([stream(deadline=10), stream([100, *range(700, 720)], deadline=10)])
    start, end = found.window
    assert (start < 7000, end > 7200, end - start) == (True, True, 600)
    assert found.reason == "where they differ most"


def test_it_opens_on_the_first_miss_of_the_first_run_that_has_one():
    found = opening([stream(), stream([400, 900]), stream([100])])
    assert found.window == pytest.approx((4004.5 - 300, 4004.5 + 300))
    assert found.reason == "where job 400 misses"


def test_a_throttled_run_opens_where_that_begins():
    overrides = {"seeds": 1, "workload.jobs": 60}
    results = soc_sim.run("throttling", overrides=overrides, workers=1)
    power = results.run(results.summary.query("case == 'throttled'")["run"].item()).power
    figure = results.plot_timeline()
    start, end = figure.axes[0].get_xlim()
    assert 0 < start < power.query("throttled")["start"].min() < end
    assert all(f"etf ({case})" in words(figure) for case in ("unlimited", "throttled", "capped"))


def delayed(delays, **more):
    """Schedulers that differ only in how long they take to decide."""
    entries = [{"name": "eft", "label": f"d{n}", "overhead": {"decision": n}} for n in delays]
    workload = {"apps": [{"tasks": {"t": {"time": 1}}, **more}], "jobs": 40}
    workload["arrivals"] = {"process": "periodic", "gap": 10}
    experiment = {"platform": {"pes": {"p": {}}}, "workload": workload, "schedulers": entries}
    return soc_sim.run(experiment, workers=1)


def test_many_runs_give_way_to_the_best_the_baseline_and_the_worst_that_keeps_up():
    results = delayed([3, 30, 5, 1, 2])
    labels = results.summary.set_index("run")["scheduler"]
    assert [(labels[each.run], each.place) for each in telling_runs(results)] == [
        ("d1", "rank 1 of 5 by mean JET"),
        ("d3", "rank 3 of 5 by mean JET, the baseline"),
        ("d5", "rank 4 of 5 by mean JET"),
    ]


def test_a_baseline_that_is_best_leaves_room_for_a_middling_run():
    assert len(telling_runs(delayed([1, 2, 3, 4, 5]))) == 3


def test_a_studys_own_timeline_reads_on_to_a_late_miss(monkeypatch):
    apps = [
        {"app": {"name": "often", "tasks": {"t": {"time": 1}}}, "period": 2},
        {"app": {"name": "rare", "tasks": {"t": {"time": 3}}}, "period": 5000, "offset": 1500},
    ]
    apps[1]["deadline"] = 3
    workload = {"apps": apps, "duration": 1900}
    experiment = {"platform": {"pes": {"p": {}}}, "workload": workload, "schedulers": ["eft"]}
    monkeypatch.setattr(drawing, "_QUICK_TASKS", 200)
    _, figure = next(drawing.usual_figures(soc_sim.run(experiment, workers=1)))
    start, end = figure.axes[0].get_xlim()
    assert start < 1500 < end
