"""The processes that the model is made of, and the progress of work, by hand."""

from copy import deepcopy
from math import inf

import pytest
import simpy

from soc_sim import bundled_scheduler
from soc_sim.api import scenario_of
from soc_sim.engines.processes.environment import DelayLine, Environment, Process, Step
from soc_sim.engines.processes.progress import Progress, SharedRate
from soc_sim.engines.processes.simulation import Simulation
from tests.builders import cpus, one_task, periodic


class Sleeper:
    def __init__(self, env, log, name, due=inf, step=Step.START):
        self.env, self.log, self.name, self.due, self.step = env, log, name, due, step
        self.process = Process(env, self.life)

    def life(self):
        while True:
            try:
                yield self.process.until(self.due, self.step)
                self.log.append((self.name, self.env.now))
                self.due = inf
            except simpy.Interrupt:
                self.log.append((self.name, "interrupted"))

    def wake_at(self, tick):
        self.due = tick
        self.process.reschedule(tick)


def test_steps_order_an_instant_and_ties_go_to_the_first_set():
    env, log = Environment(), []
    late, early = Sleeper(env, log, "late"), Sleeper(env, log, "early")
    Sleeper(env, log, "finish", 5, Step.FINISH)
    env.run(1)
    early.wake_at(5)
    late.wake_at(5)
    copied_env, copied_log = deepcopy((env, log))
    copied_env.run()
    env.run()
    assert log == copied_log == [("finish", 5), ("early", 5), ("late", 5)]


@pytest.mark.parametrize(("tick", "rings"), [(3, [("a", 3)]), (9, [("a", 9)]), (inf, [])])
def test_a_moved_wait_ends_only_at_its_new_tick(tick, rings):
    env, log = Environment(), []
    sleeper = Sleeper(env, log, "a", 5)
    env.run(1)
    sleeper.wake_at(tick)
    assert env.awaits_anything_before(Step.ADMIT) == bool(rings)
    env.run()
    assert log == rings


def test_two_interrupts_in_one_instant_count_as_one():
    env, log = Environment(), []
    sleeper = Sleeper(env, log, "a", 5)
    env.run(1)
    sleeper.due = 7
    sleeper.process.interrupt()
    sleeper.process.interrupt()
    env.run()
    assert log == [("a", "interrupted"), ("a", 7)]


def test_a_tick_is_met_exactly_where_a_delay_would_miss_it():
    now, tick = 1.0, 2.0**53 + 2
    assert now + (tick - now) != tick
    env, log = Environment(now), []
    Sleeper(env, log, "a", tick)
    env.run()
    assert log == [("a", tick)]


def test_an_exception_leaves_a_process_as_it_is():
    full = OSError(28, "No space left", "tasks.csv")

    def fail(item):
        raise full

    env = Environment()
    DelayLine(env, Step.FLOW, fail).add(1, None)
    with pytest.raises(OSError, match=r"tasks\.csv") as caught:
        env.run()
    assert caught.value is full


def test_a_head_start_admits_no_job_after_the_duration():
    full = {"duration": 8, "capacity": 1, "when_full": "pause"}
    workload = {"apps": [one_task(10)], "arrivals": periodic(1), **full}
    parts = []
    run = Simulation(scenario_of(cpus(), workload), reader=parts.append, head_start=3)
    run.run(bundled_scheduler("eft"))
    assert parts[0].jobs.job.tolist() == [0]


def test_a_delay_line_hands_on_by_tick_and_then_by_arrival():
    env, log = Environment(), []
    line = DelayLine(env, Step.FLOW, lambda item: log.append((item, env.now)))
    line.add(4, "b")
    env.run(1)
    line.add(4, "a")
    line.add(2, "c")
    env.run()
    assert log == [("c", 2), ("b", 4), ("a", 4)]


def test_progress_follows_its_rate_and_can_stand_still():
    progress = Progress(start=10)
    assert progress.reaches(8) == 18
    progress.set_slowdown(12, 3)
    assert progress.reaches(8) == 12 + 6 * 3
    progress.set_slowdown(18, inf)
    assert progress.reaches(8) == inf
    progress.set_slowdown(100, 1)
    assert progress.reaches(8) == 104


def test_a_shared_rate_speeds_up_as_its_users_leave():
    env, log, busy = Environment(), [], []
    rate = SharedRate(env, Step.DELIVER, 3, lambda item: log.append((item, env.now)), busy)
    rate.add(10, "long")
    rate.add(4, "short")
    cancelled = rate.add(50, "cancelled")
    env.run(6)
    assert rate.cancel(cancelled) == 2
    env.run()
    assert (log, busy) == ([("short", 10), ("long", 16)], [3, 0, 16])


def test_the_source_the_pes_the_bus_and_the_governor_are_simpy_processes():
    chip = cpus(3, model="shared", bandwidth=1)
    levels = [{"mhz": 1, "volts": 1}, {"mhz": 2, "volts": 1}]
    chip["pes"]["cpu"] |= {"levels": levels, "governor": "ondemand", "power": {"busy": 1}}
    processes = Simulation(scenario_of(chip, one_task(1)))._env.processes
    assert all(isinstance(process, simpy.Process) and process.is_alive for process in processes)
    owners = [type(process.life.__self__).__name__ for process in processes]
    assert owners.count("PE") == 3
    assert {"JobSource", "SharedRate", "OndemandGovernor"} <= set(owners)
