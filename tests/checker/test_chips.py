"""Legal schedules pass the checker, and breaking one rule gives that rule's sentence."""

from math import inf, nan, nextafter

import numpy as np
import pandas as pd
import pytest

from soc_sim.checker import check_schedule
from soc_sim.model.chip.application import Application
from soc_sim.model.chip.platform import Platform
from soc_sim.model.chip.workload import Workload

TASK_COLUMNS = ["job", "task", "resource", "start", "finish", "assigned", "duplicate"]
JOB_COLUMNS = ["job", "arrival", "admitted", "finish", "status"]

SOC = {
    "pes": {"cpu": {"count": 2}, "big": {"speed": 2}, "fft": {"accelerator": True}},
    "interconnect": {"bandwidth": 10, "latency": 1},
}
FORK = {
    "tasks": {
        "a": {"time": 4},
        "b": {"time": {"cpu": 9, "fft": 3}, "after": {"a": 20}},
        "c": {"time": 6, "after": ["a"]},
    }
}
SINGLE = {"tasks": {"a": {"time": 4}}}


def run(task, resource, start, finish, *, job=0, assigned=0, duplicate=False):
    return job, task, resource, start, finish, assigned, duplicate


def tables(runs, jobs=None):
    tasks = pd.DataFrame(runs, columns=TASK_COLUMNS).assign(app="app")
    if jobs is None:
        jobs = [(0, 0, 0, tasks.groupby("task")["finish"].min().max(), "completed")]
    return tasks, pd.DataFrame(jobs, columns=JOB_COLUMNS).assign(app="app")


def check_tables(tasks, jobs, *apps, platform=SOC, tick=0, **workload):
    workload = Workload.model_validate({"apps": [{"app": app} for app in apps], **workload})
    return check_schedule(
        Platform.model_validate(platform).model_dump(mode="json"),
        workload.model_dump(mode="json", exclude={"apps"}),
        [Application.model_validate(app).model_dump(mode="json") for app in apps],
        tasks,
        jobs,
        tick=tick,
    )


def check(app, runs, jobs=None, **settings):
    return check_tables(*tables(runs, jobs), app, **settings)


def assert_only(violations, *fragments):
    assert len(violations) == len(fragments), violations
    for violation, fragment in zip(violations, fragments, strict=True):
        assert fragment in violation


FORK_RUNS = [run("a", "cpu.0", 0, 4), run("b", "fft.0", 7, 10), run("c", "cpu.0", 4, 10)]


def test_a_legal_schedule_passes_in_any_row_order():
    assert check(FORK, FORK_RUNS) == []
    assert check(FORK, FORK_RUNS[::-1]) == []


def test_a_sentence_names_the_job_task_pe_and_times():
    assert check(FORK, [FORK_RUNS[0], run("b", "fft.0", 6.5, 9.5), FORK_RUNS[2]]) == [
        "The run of task 'b' of job 0 on fft.0 from 6.5 to 9.5 "
        "starts before its input from 'a' arrives at 7."
    ]


@pytest.mark.parametrize(
    ("table", "column", "value", "fragment"),
    [
        ("tasks", "job", 7, "not in the jobs table"),
        ("tasks", "app", "other", "names the application 'other'"),
        ("tasks", "task", "z", "a task that 'app' does not have"),
        ("tasks", "resource", "cpu.2", "a PE that the platform does not have"),
        ("tasks", "resource", None, "a PE that the platform does not have"),
        ("tasks", "start", nan, "nan as its start time"),
        ("tasks", "finish", inf, "inf as its finish time"),
        ("tasks", "assigned", nan, "nan as its assignment time"),
        ("tasks", "finish", 3, "lasts 3 instead of 4"),
        ("tasks", "assigned", 1, "starts before its assignment at 1"),
        ("tasks", "assigned", -1, "before its job's admission at 0"),
        ("tasks", "duplicate", True, "include 0 not marked as duplicates"),
        ("jobs", "app", "other", "unknown application 'other'"),
        ("jobs", "status", "running", "unknown status 'running'"),
        ("jobs", "arrival", nan, "nan as its arrival time"),
        ("jobs", "arrival", -1, "-1 as its arrival time"),
        ("jobs", "admitted", nan, "nan as its admission time"),
        ("jobs", "finish", inf, "inf as its finish time"),
        ("jobs", "finish", 11, "finishes at 11, but its last task is done at 10"),
        ("jobs", "finish", 9, "finishes at 9, but its last task is done at 10"),
        ("jobs", "arrival", 1, "admitted at 0, before it arrives at 1"),
    ],
)
def test_one_wrong_cell_is_caught(table, column, value, fragment):
    tasks, jobs = tables(FORK_RUNS)
    frame = tasks if table == "tasks" else jobs
    frame[column] = [value, *frame[column][1:]]
    assert_only(check_tables(tasks, jobs, FORK), fragment)


def test_malformed_tables_are_caught():
    tasks, jobs = tables(FORK_RUNS)
    assert_only(check_tables(tasks, jobs[:0], FORK), "jobs table is empty")
    assert_only(check_tables(tasks, pd.concat([jobs, jobs]), FORK), "more than once")
    assert_only(check_tables(tasks.drop(columns="start"), jobs, FORK), "no column 'start'")


def test_every_task_must_run():
    assert_only(check(FORK, FORK_RUNS[1:]), "task 'a' never ran")
    assert_only(check(SINGLE, [], [(0, 0, 0, 4, "completed")]), "task 'a' never ran")


def test_applications_may_share_task_names():
    other = {"name": "other", "tasks": {"c": {"time": 1}, "a": {"time": 2, "after": ["c"]}}}
    runs = [run("c", "cpu.1", 0, 1, job=5), run("a", "cpu.1", 1, 3, job=5), *FORK_RUNS]
    tasks, jobs = tables(runs, [(5, 0, 0, 3, "completed"), (0, 0, 0, 10, "completed")])
    tasks.loc[:1, "app"] = jobs.loc[0, "app"] = "other"
    assert check_tables(tasks, jobs, FORK, other) == []


def test_task_names_read_back_as_numbers_still_match():
    assert check({"tasks": {"1": {"time": 4}}}, [run(1, "cpu.0", 0, 4)]) == []


def test_a_long_task_overlaps_all_that_it_covers():
    app = {"tasks": {"long": {"time": 10}, "x": {"time": 1}, "y": {"time": 1}}}
    runs = [run("long", "cpu.0", 0, 10), run("x", "cpu.0", 1, 2), run("y", "cpu.0", 5, 6)]
    assert_only(check(app, runs), "overlaps task 'long'", "overlaps task 'long'")


@pytest.mark.parametrize(("time", "expected"), [(1, []), (5, []), (3, ["overlaps"])])
def test_a_zero_length_task_sits_only_at_a_boundary(time, expected):
    app = {"tasks": {"a": {"time": 4}, "z": {"time": 0}}}
    assert_only(check(app, [run("a", "cpu.0", 1, 5), run("z", "cpu.0", time, time)]), *expected)


@pytest.mark.parametrize(
    ("task", "resource", "duration"),
    [
        ({"time": 4}, "big.0", 2000),
        ({"time": {"big": 4}}, "big.0", 4000),
        ({"time": 4}, "fft.0", None),
        ({"time": {"big": 4}}, "fft.0", None),
        ({"kernel": "k"}, "big.0", 3000),
        ({"kernel": "k"}, "cpu.0", 7),
        ({"kernel": "k"}, "fft.0", 5),
        ({"kernel": "platform_only"}, "fft.0", 9),
        ({"kernel": "platform_only"}, "big.0", None),
    ],
)
def test_run_times_follow_units_speeds_and_kernels(task, resource, duration):
    app = {"time_unit": "ms", "kernels": {"k": 6}, "tasks": {"a": task}}
    pes = {
        "big": {"speed": 2},
        "cpu": {"speed": 4, "kernels": {"k": 7}},
        "fft": {"accelerator": True, "kernels": {"k": 5, "platform_only": 9}},
    }

    def lasting(time):
        return check(app, [run("a", resource, 0, time)], platform={"pes": pes})

    if duration is None:
        assert_only(lasting(4000), "cannot run it")
    else:
        assert lasting(duration) == []
        assert_only(lasting(duration + 1), f"instead of {duration}")


@pytest.mark.parametrize(
    ("interconnect", "transfer"),
    [
        ({}, 0),
        ({"latency": 2}, 2),
        ({"bandwidth": 4, "latency": 1}, 2.5),
        ({"bandwidth": 4, "latency": 0.25, "round_down": True}, 1),
        ({"latency": 3 - 1e-12, "round_down": True}, 3),
        ({"latency": 1, "links": [{"between": ["y", "x"], "bandwidth": 2}]}, 4),
        ({"bandwidth": 3, "latency": 1, "links": [{"from": "x.0", "to": "y", "latency": 0}]}, 2),
        ({"links": [{"from": "y", "to": "x", "latency": 5}]}, 0),
        ({"links": [{"between": ["x.1", "y"], "latency": 5}]}, 0),
        ({"links": [{"between": ["absent", "y"], "latency": 5}]}, 0),
        (
            {
                "links": [
                    {"between": ["x.0", "y.0"], "latency": 5},
                    {"between": ["x", "y"], "bandwidth": 2},
                ]
            },
            3,
        ),
    ],
)
def test_transfer_times_follow_the_interconnect(interconnect, transfer):
    app = {"tasks": {"a": {"time": 1}, "b": {"time": 1, "after": {"a": 6}}}}
    pes = {"x": {"count": 2}, "y": {}, "absent": {"count": 0}}

    def starting(start):
        runs = [run("a", "x.0", 0, 1), run("b", "y.0", start, start + 1)]
        return check(app, runs, tick=1e-9, platform={"pes": pes, "interconnect": interconnect})

    assert starting(1 + transfer) == []
    assert_only(starting(0.875 + transfer), f"arrives at {1 + transfer}.")


def test_latency_applies_without_data():
    assert_only(check(FORK, [*FORK_RUNS[:2], run("c", "cpu.1", 4, 10)]), "arrives at 5")


def test_an_input_comes_from_the_copy_that_delivers_first():
    runs = [
        run("a", "big.0", 0, 2),
        run("a", "cpu.1", 0, 4, duplicate=True),
        run("b", "cpu.1", 4, 13),
        run("c", "cpu.0", 3, 9),
    ]
    assert check(FORK, runs) == []
    assert_only(check(FORK, [runs[0], *runs[2:]]), "arrives at 5")


def test_a_duplicate_needs_its_inputs_too():
    early = run("c", "big.0", 4, 7, duplicate=True)
    assert_only(check(FORK, [*FORK_RUNS, early]), "arrives at 5")


def test_a_job_ends_with_the_earliest_copy():
    runs = [run("a", "cpu.0", 0, 4), run("a", "big.0", 0, 2, duplicate=True)]
    assert check(SINGLE, runs, [(0, 0, 0, 2, "completed")]) == []
    assert_only(check(SINGLE, runs, [(0, 0, 0, 4, "completed")]), "done at 2")


def test_copies_have_one_original_and_distinct_pes():
    first = run("a", "cpu.0", 0, 4)
    assert_only(check(SINGLE, [first, run("a", "cpu.1", 0, 4)]), "include 2 not marked")
    assert_only(check(SINGLE, [first, run("a", "cpu.0", 4, 8, duplicate=True)]), "second copy")


def test_noise_scales_all_copies_alike():
    def lasting(on_cpu, on_big, cv=0.2):
        runs = [run("a", "cpu.0", 0, on_cpu), run("a", "big.0", 0, on_big, duplicate=True)]
        return check(SINGLE, runs, noise={"cv": cv})

    assert lasting(4.4, 2.2) == []
    assert_only(lasting(4, 3), "different noise factors: 1 on cpu.0, 1.5 on big.0")
    assert_only(lasting(0, 0), "no positive time", "no positive time")
    assert_only(lasting(6, 3, cv=0), "instead of 4", "instead of 2")


def test_noise_leaves_zero_times_at_zero():
    app = {"tasks": {"a": {"time": 0}}}
    assert check(app, [run("a", "cpu.0", 1, 1)], noise={"cv": 1}) == []
    assert_only(check(app, [run("a", "cpu.0", 1, 2)], noise={"cv": 1}), "instead of 0")


def test_a_noisy_duration_may_be_lost_to_rounding():
    app = {"tasks": {"a": {"time": 1e-9}}}
    assert check(app, [run("a", "cpu.0", 1e9, 1e9)], noise={"cv": 1}) == []


@pytest.mark.parametrize("now", [0, 1, 3600])
def test_a_tenth_of_a_nanosecond_counts_but_an_ulp_does_not(now):
    app = {"time_unit": "ns", "tasks": {"a": {"time": 3}, "b": {"time": 3, "after": ["a"]}}}
    platform = {"time_unit": "s", "pes": {"cpu": {}}}
    done = now + 3e-9

    def starting(start):
        runs = [run("a", "cpu.0", now, done), run("b", "cpu.0", start, start + 3e-9)]
        return check(app, runs, platform=platform)

    assert starting(nextafter(done, 0)) == []
    assert_only(starting(done - 1e-10), "overlaps", "starts before its input")


def check_stream(stream, **workload):
    """Each job is (arrival, admitted, finish), or (arrival,) when dropped, on a PE of its own."""
    runs, jobs = [], []
    for job, (arrival, *stay) in enumerate(stream):
        jobs.append((job, arrival, *(stay or (nan, nan)), "completed" if stay else "dropped"))
        if stay:
            runs.append(run("a", f"pe{job}.0", *stay, job=job, assigned=stay[0]))
    times = {f"pe{job}": finish - start for job, _, _, start, finish, *_ in runs}
    platform = {"pes": {f"pe{job}": {} for job in range(len(stream))}}
    return check({"tasks": {"a": {"time": times}}}, runs, jobs, platform=platform, **workload)


@pytest.mark.parametrize(
    ("stream", "capacity", "when_full", "expected"),
    [
        ([(0, 0, 4), (1, 4, 8), (2, 8, 9)], 1, "wait", []),
        ([(0, 4, 8), (0, 0, 4)], 1, "wait", []),
        ([(0, 0, 0), (0, 0, 0), (0, 0, 4), (1, 4, 4), (2, 4, 8)], 1, "wait", []),
        ([(0, 0, 4), (1, 1, 3), (2, 3, 8)], 2, "wait", []),
        ([(0, 0, 4), (1,), (4, 4, 8)], 1, "drop", []),
        ([(0, 0, 4), (4,)], 1, "drop", []),
        ([(0, 0, 0), (0,)], 1, "drop", []),
        ([(0, 0, 4), (4, 4, 8)], 1, "pause", []),
        ([(0, 0, 4), (1, 1, 5)], 1, "wait", ["makes 2 jobs in a system of capacity 1"]),
        ([(0, 0, 4), (1, 1, 1)], 1, "wait", ["makes 2 jobs in a system of capacity 1"]),
        ([(0, 0, 4), (1, 8, 9), (2, 4, 8)], 1, "wait", ["Job 2 is admitted at 4, ahead of job 1"]),
        ([(0, 0, 4), (1, 4, 8)], 2, "wait", ["waits from 1 to 4, though the system has room at 1"]),
        ([(0, 0, 4), (1, 5, 8)], 1, "wait", ["has room at 4"]),
        ([(0, 1, 4)], None, "wait", ["has room at 0"]),
        ([(0, 0, 4), (1, 4, 8)], 1, "drop", ["no job waits under 'when_full: drop'"]),
        ([(0, 0, 4), (1, 4, 8)], 1, "pause", ["no job waits under 'when_full: pause'"]),
        ([(0, 0, 4), (1,)], 1, "wait", ["no job is dropped under 'when_full: wait'"]),
        ([(0, 0, 4), (5,)], 1, "drop", ["dropped at 5, though the system has room"]),
        ([(0,)], None, "drop", ["dropped at 0, though the system has room"]),
    ],
)
def test_admission(stream, capacity, when_full, expected):
    assert_only(check_stream(stream, capacity=capacity, when_full=when_full), *expected)


def test_a_dropped_job_leaves_no_trace():
    runs = [run("a", "cpu.0", 0, 4)]
    assert_only(check(SINGLE, runs, [(0, 0, nan, nan, "dropped")]), "belongs to a dropped job")
    assert_only(check(SINGLE, [], [(0, 0, 0, nan, "dropped")]), "0 as its admission time")


def test_a_long_run_is_checked_to_its_end_and_the_list_is_capped():
    size, job_count = 30, 1000
    app = {"tasks": {str(n): {"time": 1, "after": list(range(n))} for n in range(size)}}
    runs = [
        run(str(n % size), "cpu.0", n, n + 1, job=n // size, assigned=n)
        for n in range(size * job_count)
    ]
    stream = [(n, n * size, n * size, (n + 1) * size, "completed") for n in range(job_count)]
    tasks, jobs = tables(runs, stream)
    assert check_tables(tasks, jobs, app) == []

    tasks.loc[len(tasks) - 1, "resource"] = "cpu.1"
    assert_only(check_tables(tasks, jobs, app), "input from '28' arrives at 30000")

    tasks["resource"] = np.resize(["cpu.0", "cpu.1"], len(tasks))
    assert len(check_tables(tasks, jobs, app)) == 100
