"""Fixed priorities without pre-emption: by hand, and against queueing theory."""

from collections import deque
from heapq import heappop, heappush

import pytest

from soc_sim import Assign, TaskReady, simulate
from soc_sim.schedulers.heuristics.priority import FixedPriority
from tests.builders import cpus, one_task, poisson


def once(name, time, priority=0, offset=0):
    at_once = {"process": "at_once"}
    return {
        "app": one_task(time, name),
        "arrivals": at_once,
        "offset": offset,
        "priority": priority,
    }


def starts(platform, *apps):
    tasks = simulate(platform, {"apps": list(apps)}, "priority").tasks
    return {row.app: (row.resource, row.start) for row in tasks.itertuples()}


def test_an_urgent_task_waits_only_for_the_running_one_and_ties_go_to_the_older_job():
    apps = [once("running", 10), once("young", 1, 0, 2), once("old", 1, 0, 1)]
    started = starts(cpus(), *apps, once("just_in_time", 1, 5, 10), once("lowest", 1, -1, 0.5))
    times = {name: start for name, (_, start) in started.items()}
    assert times == {"running": 0, "just_in_time": 10, "old": 11, "young": 12, "lowest": 13}


def test_the_most_urgent_task_has_the_first_choice_of_free_pes():
    platform = {"pes": {"slow": {}, "fast": {"speed": 4}}}
    assert starts(platform, once("low", 8), once("high", 8, 1)) == {
        "high": ("fast.0", 0),
        "low": ("slow.0", 0),
    }


def test_an_urgent_task_that_no_free_pe_can_run_holds_up_nothing():
    apps = [once("first", {"a": 5}, 2), once("second", {"a": 5}, 1), once("low", {"b": 1})]
    started = starts({"pes": {"a": {}, "b": {}}}, *apps)
    assert started == {"first": ("a.0", 0), "second": ("a.0", 5), "low": ("b.0", 0)}


def test_it_takes_over_a_fork_whose_pe_is_busy():
    finishes = []

    class HandsOver:
        wakes_on = (TaskReady,)

        def decide(self, events, view):
            if view.now == 1:
                finishes.extend(sorted(view.fork().run(FixedPriority()).values()))
            return [Assign(task, view.resources[0]) for task in view.ready]

    platform = {"pes": {"fast": {"speed": 10}, "slow": {}}}
    simulate(platform, {"apps": [once("running", 20), once("late", 5, 0, 1)]}, HandsOver)
    assert finishes == [2, 6]


# From the most urgent down: the rate of arrivals, the run time and its noise.
CLASSES = {"high": (0.2, 1, 0), "mid": (0.1, 2, 0.3), "low": (0.05, 3, 0)}


def classes_on_one_pe(jobs, **options):
    apps = [
        {
            "name": name,
            "tasks": {"t": {"time": time, "noise": {"cv": cv}}},
            "arrivals": poisson(1 / rate),
            "priority": -rank,
        }
        for rank, (name, (rate, time, cv)) in enumerate(CLASSES.items())
    ]
    return simulate(cpus(), {"apps": apps, "jobs": jobs}, "priority", **options)


def test_one_pe_is_a_priority_queue_without_pre_emption():
    run = classes_on_one_pe(2000)
    tasks = run.tasks.set_index("job")
    to_come = deque(run.jobs.sort_values("arrival").itertuples())
    waiting, now, starts = [], 0, {}
    while to_come or waiting:
        if not waiting:
            now = max(now, to_come[0].arrival)
        while to_come and to_come[0].arrival <= now:
            job = to_come.popleft()
            heappush(waiting, (list(CLASSES).index(job.app), job.job))
        _, number = heappop(waiting)
        starts[number] = now
        now = tasks.finish[number]
    assert starts == tasks.start.to_dict()
    assert list(starts) != sorted(starts)


@pytest.mark.deep
def test_waits_on_one_pe_match_cobhams_formula():
    # Cobham (1954): class k waits R / ((1 - load above k) (1 - load down to k)) on average.
    latency = classes_on_one_pe(200_000, trace=False).apps.set_index("app").mean_latency
    residual = sum(rate * time**2 * (1 + cv**2) for rate, time, cv in CLASSES.values()) / 2
    above = 0
    for name, (rate, time, _) in CLASSES.items():
        wait = residual / ((1 - above) * (1 - above - rate * time))
        assert latency[name] - time == pytest.approx(wait, rel=0.03)
        above += rate * time
