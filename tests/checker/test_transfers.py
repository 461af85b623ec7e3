"""Legal schedules on a shared interconnect pass the checker, and each broken rule is caught."""

from itertools import cycle, islice
from math import nan

import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from soc_sim import Assign, Duplicate, simulate
from soc_sim.checker import check_schedule
from soc_sim.model.chip.application import Application
from soc_sim.model.chip.platform import Platform
from tests.builders import HEURISTICS, cpus, scripted, systems
from tests.checker.test_chips import assert_only, run, tables

COLUMNS = ["parent", "task", "source", "target", "link"]
COLUMNS += ["volume", "start", "flow_start", "finish", "cancelled"]
UNLIMITED = {"noise": None, "capacity": None, "when_full": "wait"}

PAIR = {"tasks": {"a": {"time": 1}, "b": {"time": 1, "after": {"a": 4}}}}
FORK = {"tasks": {**PAIR["tasks"], "c": {"time": 1, "after": {"a": 8}}}}


def on(task, cpu, start, **more):
    return run(task, f"cpu.{cpu}", start, start + 1, **more)


def sent(task, source, target, volume, times, link="bus", cancelled=False):
    return "a", task, f"cpu.{source}", f"cpu.{target}", link, volume, *times, cancelled


def transfer_table(transfers):
    return pd.DataFrame(transfers, columns=COLUMNS).assign(job=0, app="app")


def check_tables(app, tasks, jobs, transfers, power=None, **interconnect):
    platform = cpus(3, **{"model": "shared", "bandwidth": 2, "latency": 1, **interconnect})
    platform["pes"]["cpu"]["power"] = power
    return check_schedule(
        Platform.model_validate(platform).model_dump(mode="json"),
        UNLIMITED,
        [Application.model_validate(app).model_dump(mode="json")],
        tasks,
        jobs,
        transfers,
    )


def check(app, runs, transfers, **interconnect):
    return check_tables(app, *tables(runs), transfer_table(transfers), **interconnect)


# Both flow at 1 from time 2; from 6, c has the bus to itself.
FORK_RUNS = [on("a", 0, 0), on("b", 1, 6), on("c", 2, 8)]
FORK_SENT = [sent("b", 0, 1, 4, (1, 2, 6)), sent("c", 0, 2, 8, (1, 2, 8))]


def test_transfers_split_the_bus():
    assert check(FORK, FORK_RUNS, FORK_SENT) == []
    assert check(FORK, FORK_RUNS[::-1], FORK_SENT[::-1]) == []


def test_a_link_carries_no_more_than_its_bandwidth():
    greedy = [sent("b", 0, 1, 4, (1, 2, 4)), sent("c", 0, 2, 8, (1, 2, 6))]
    assert_only(check(FORK, FORK_RUNS, greedy), "moves 2 at an equal", "moves 6 at an equal")


def test_taking_turns_is_not_sharing():
    in_turn = [sent("b", 0, 1, 4, (1, 2, 4)), FORK_SENT[1]]
    assert_only(check(FORK, FORK_RUNS, in_turn), "moves 2 at an equal", "moves 10 at an equal")


@pytest.mark.parametrize(
    ("column", "value", "fragment"),
    [
        ("job", 7, "belongs to no completed job"),
        ("app", "other", "an application that is not its job's"),
        ("parent", "c", "follows no edge"),
        ("parent", "z", "follows no edge"),
        ("task", "z", "follows no edge"),
        ("target", "cpu.3", "a PE that the platform does not have"),
        ("finish", nan, "nan as its finish"),
        ("link", "cpu<->cpu", "uses the link 'cpu<->cpu' instead of 'bus'"),
        ("volume", 3, "carries 3 instead of 4"),
        ("flow_start", 1, "starts to flow at 1 instead of 2"),
        ("finish", 1.5, "finishes before it starts to flow"),
        ("start", 0.5, "starts before its sender ends at 1"),
        ("start", 1.5, "should start at 1"),
        ("source", "cpu.2", "a PE on which its parent never ran"),
        ("source", "cpu.1", "nothing to carry"),
        ("cancelled", True, "never receives its input from 'a'"),
    ],
)
def test_one_wrong_cell_is_caught(column, value, fragment):
    transfers = transfer_table(FORK_SENT)
    transfers[column] = [value, transfers[column][1]]
    assert fragment in " ".join(check_tables(FORK, *tables(FORK_RUNS), transfers))


def test_the_table_is_required():
    assert_only(check_tables(FORK, *tables(FORK_RUNS), None), "no transfers table")
    lacking = transfer_table(FORK_SENT).drop(columns="link")
    assert_only(check_tables(FORK, *tables(FORK_RUNS), lacking), "no column 'link'")


def test_a_task_waits_for_a_real_delivery():
    early = [FORK_RUNS[0], on("b", 1, 4), FORK_RUNS[2]]
    assert_only(check(FORK, early, FORK_SENT), "starts before its input from 'a' arrives at 6")
    assert_only(check(PAIR, FORK_RUNS[:2], []), "never receives its input")


def test_an_input_is_sent_once():
    assert_only(check(PAIR, FORK_RUNS[:2], [FORK_SENT[0]] * 2), "repeats another")


def test_the_last_covering_entry_chooses_the_link():
    wide = {"between": ["cpu", "cpu"], "bandwidth": 2}
    on_wide = [(*row[:4], "cpu<->cpu", *row[5:]) for row in FORK_SENT]
    assert check(FORK, FORK_RUNS, on_wide, links=[wide], bandwidth=None) == []

    alone = sent("c", 0, 2, 8, (1, 2, 6), "cpu<->cpu")
    own = {"from": "cpu.0", "to": "cpu.1", "bandwidth": 4}
    on_own = sent("b", 0, 1, 4, (1, 2, 3), "cpu.0->cpu.1")
    assert check(FORK, FORK_RUNS, [on_own, alone], links=[wide, own]) == []

    latency_only = {"from": "cpu.0", "to": "cpu.1", "latency": 3}
    on_bus = sent("b", 0, 1, 4, (1, 4, 6))
    assert check(FORK, FORK_RUNS, [on_bus, alone], links=[wide, latency_only]) == []


def test_rounding_down_trims_the_volume_and_then_the_latency():
    runs, rounded = [on("a", 0, 0), on("b", 1, 3)], {"round_down": True, "latency": 0.5}
    assert check(PAIR, runs, [sent("b", 0, 1, 3, (1, 1.5, 3))], **rounded) == []
    assert check(PAIR, [runs[0], on("b", 1, 1)], [], bandwidth=10, **rounded) == []


@pytest.mark.parametrize(("volume", "bandwidth"), [(0, 2), (4, None)])
def test_a_transfer_without_a_row_takes_its_latency_after_the_assignment(volume, bandwidth):
    app = {"tasks": {"a": {"time": 1}, "b": {"time": 1, "after": {"a": volume}}}}
    assert check(app, [on("a", 0, 0), on("b", 1, 6, assigned=5)], [], bandwidth=bandwidth) == []
    early = [on("a", 0, 0), on("b", 1, 5, assigned=5)]
    assert_only(check(app, early, [], bandwidth=bandwidth), "arrives at 6")


def test_the_first_copy_to_deliver_cancels_the_others():
    runs = [on("a", 0, 0), on("a", 1, 2, duplicate=True), on("b", 1, 3)]
    assert check(PAIR, runs, [sent("b", 0, 1, 2, (1, 2, 3), cancelled=True)]) == []
    assert_only(check(PAIR, runs, [sent("b", 0, 1, 4, (1, 2, 4))]), "first delivered, at 3")
    assert_only(check(PAIR, runs, []), "sends nothing to 'b' on cpu.1")


def test_a_retracted_copy_s_transfer_still_took_its_share():
    runs = [on("a", 0, 0), on("b", 1, 6, assigned=3)]
    retracted = sent("b", 0, 2, 2, (1, 2, 3), cancelled=True)
    assert check(PAIR, runs, [retracted, sent("b", 0, 1, 4, (3, 4, 6))]) == []

    runs = [on("a", 0, 0), on("b", 1, 5)]
    slowed, retracted = sent("b", 0, 1, 4, (1, 2, 5)), sent("b", 0, 2, 2, (1, 2, 4), cancelled=True)
    assert check(PAIR, runs, [slowed, retracted]) == []
    assert_only(check(PAIR, runs, [slowed]), "moves 6 at an equal share")


def test_a_delivery_for_an_earlier_assignment_does_not_count():
    runs, stale = [on("a", 0, 0), on("b", 1, 8, assigned=5)], sent("b", 0, 1, 4, (1, 2, 4))
    assert check(PAIR, runs, [stale, sent("b", 0, 1, 4, (5, 6, 8))]) == []
    assert_only(check(PAIR, runs, [stale]), "never receives its input")
    runs[1] = on("b", 1, 8, assigned=3)
    assert_only(check(PAIR, runs, [stale]), "never receives", "starts before the assignment at 3")


@pytest.mark.parametrize("column", ["jet", "latency", "energy"])
def test_derived_job_columns(column):
    tasks, jobs = tables(
        [on("a", 0, 2, assigned=2), on("a", 1, 2, assigned=2, duplicate=True)],
        [(0, 2, 2, 3, "completed")],
    )
    app, none = {"tasks": {"a": {"time": 1}}}, transfer_table([])
    jobs = jobs.assign(jet=1.0, latency=1.0, energy=6e-6)
    assert check_tables(app, tasks, jobs, none, power={"busy": 3, "idle": 1}) == []
    assert_only(check_tables(app, tasks, jobs, none), "as its energy instead of nan")
    jobs[column] *= 1 + 1e-9
    assert_only(check_tables(app, tasks, jobs, none, power={"busy": 3}), f"as its {column} instead")


def test_a_transfer_cancelled_during_its_latency_is_listed():
    app = {"tasks": {"wait": {"time": 1}, **PAIR["tasks"]}}
    plan = scripted(
        lambda task, pe, view: [
            Assign(task["a"], pe[0]),
            Assign(task["wait"], pe[1]),
            Duplicate(task["a"], pe[1]),
            Assign(task["b"], pe[1]),
        ]
    )
    assert simulate(cpus(2, model="shared", bandwidth=1, latency=5), app, plan).check() == []


ENTRIES = [*({"name": name} for name in HEURISTICS), {"name": "heft", "replan": True}]


@pytest.mark.parametrize("at_a_time", [2, pytest.param(len(ENTRIES), marks=pytest.mark.deep)])
def test_every_scheduler_passes_on_a_shared_interconnect(at_a_time):
    in_turn = cycle(ENTRIES)

    @settings(max_examples=25, phases=[Phase.generate])
    @given(
        systems(),
        st.sampled_from([None, {"cv": 0.5}]),
        st.sampled_from([{}, {"overhead": {"decision": 1, "task": 0.5}}]),
    )
    def passes(system, noise, overhead):
        platform, workload = system
        platform["interconnect"]["model"] = "shared"
        for pe_type in platform["pes"].values():
            pe_type["power"] = {"busy": 1.3}
        for entry in islice(in_turn, at_a_time):
            faults = simulate(platform, {**workload, "noise": noise}, entry | overhead).check()
            assert faults == [], entry

    passes()
