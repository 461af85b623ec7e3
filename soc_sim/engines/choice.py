"""The two engines, and the choice between them. They give the same run record."""

from math import inf
from time import perf_counter
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, cast, get_args

from soc_sim.engines.processes.simulation import Simulation
from soc_sim.errors import InputError, unknown
from soc_sim.model.chip.scenario import ChipScenario
from soc_sim.model.overhead import Overhead
from soc_sim.model.scenario import Scenario
from soc_sim.results.record import RecordReader
from soc_sim.scheduling.interface import Scheduler
from soc_sim.scheduling.rules.rule import Rule, reading_of, rule_on

if TYPE_CHECKING:
    from soc_sim.engines.compiled.feeding import Rerun

Engine = Literal["simpy", "compiled"]

# About what SimPy simulates in the time that the first compiling takes.
_WORTH_COMPILING_TASKS = 500_000
# The compiled `etf` costs the square of the tasks that are ready at once, and SimPy's does not.
_WIDEST_FOR_COMPILED_ETF = 5_000


class Verdict(NamedTuple):
    may_compile: bool
    note: str = ""
    """For a rule that only its own code keeps on SimPy."""


def uncovered(scenario: Scenario) -> str:
    """What the system has and the compiled engine lacks."""
    if not isinstance(scenario, ChipScenario):
        return "clusters"
    domains, thermal = scenario.domains, scenario.platform.thermal
    has = {
        "contention on a 'shared' mesh": scenario.grid,
        "the 'shared' interconnect together with pre-emption": scenario.links and scenario.preempts,
        "governors that change the frequency": any(domain.is_governed for domain in domains),
        "heat": thermal,
        "throttles": thermal and any(domain.trips for domain in domains),
        "leakage": any(domain.leaks for domain in domains),
        "the power cap": scenario.machine.cap < inf,
        "admission by priority": scenario.workload.admits_by_priority,
        "'active' watts together with a warm-up": (
            scenario.machine.is_crowded and scenario.workload.warmup
        ),
        "'active' watts together with pre-emption": scenario.machine.is_crowded
        and scenario.preempts,
    }
    return ", ".join(name for name, is_there in has.items() if is_there)


def _uncovered_run(scenario: Scenario, scheduler: Any) -> str:
    if lacking := uncovered(scenario):
        return lacking
    if not isinstance(scheduler, Rule):
        return "this scheduler, which is not a Rule"
    return ", ".join(reading_of(scheduler).overridden)


def _is_faster(scenario: Scenario, rule: Rule) -> bool:
    if not reading_of(rule).earliest_first:
        return True
    workload = scenario.workload
    together = min(workload.capacity or workload.job_limit, workload.most_at_once)
    return together * scenario.largest_job <= _WIDEST_FOR_COMPILED_ETF


def first_verdict(asked: str, scenario: Scenario, scheduler: Any, label: str) -> Verdict:
    """Whether the run goes to the compiled engine, if its study is large enough and numba agrees.

    It does not load numba, for which a small study should not wait.
    """
    if asked not in ("auto", *get_args(Engine)):
        raise InputError(unknown("engine", asked, ["auto", *get_args(Engine)]))
    if asked == "simpy":
        return Verdict(False)
    scheduler = rule_on(scheduler, scenario.preempts)
    if what := _uncovered_run(scenario, scheduler):
        if asked == "compiled":
            fix = "leave 'engine' out, and SimPy will run it"
            problem = f"the compiled engine cannot run {label!r}: it does not cover {what}"
            raise InputError(f"{problem}; {fix}")
        return Verdict(False)
    reading = reading_of(scheduler)
    # Code that was typed at a prompt has no fault to name, until its speed matters.
    if reading.plain_obstacle and reading.order.has_source and reading.score.has_source:
        return _refused(asked, label, reading.plain_obstacle)
    return Verdict(asked == "compiled" or _is_faster(scenario, scheduler))


def last_verdict(asked: str, scenario: Scenario, rule: Any, label: str) -> Verdict:
    """For a run that is about to go to the compiled engine. It compiles the rule."""
    reading = reading_of(rule_on(rule, scenario.preempts))
    if reading.plain_obstacle:
        return _refused(asked, label, reading.plain_obstacle)
    if reading.functions_to_call:
        from soc_sim.engines.compiled.rules import CompiledRule, UncompilableError

        try:
            chip = cast(ChipScenario, scenario)
            CompiledRule(reading, chip, chip.graphs)
        except UncompilableError as error:
            return _refused(asked, label, str(error))
        except Exception:
            # Its own `tables` failed, as they will again in each of its runs.
            return Verdict(True)
    return Verdict(True)


def _refused(asked: str, label: str, obstacle: str) -> Verdict:
    if asked == "compiled":
        fix = "change that, or leave 'engine' out, and SimPy will run it"
        raise InputError(f"the compiled engine cannot run {label!r}: {obstacle}; {fix}")
    return Verdict(False, f"{obstacle}; so {label!r} runs on SimPy, which is far slower")


def fastest_engine(asked: str, tasks: float) -> Engine:
    """For the runs that may compile, which have that many tasks in all."""
    return "compiled" if asked == "compiled" or tasks >= _WORTH_COMPILING_TASKS else "simpy"


def choose_engine(
    asked: str, scenario: Scenario, scheduler: Any, label: str, tasks: float
) -> tuple[Engine, str]:
    """All three steps, for runs of one scenario. With the note, if there is one."""
    verdict = first_verdict(asked, scenario, scheduler, label)
    if verdict.may_compile and fastest_engine(asked, tasks) == "compiled":
        verdict = last_verdict(asked, scenario, scheduler, label)
        return "compiled" if verdict.may_compile else "simpy", verdict.note
    return "simpy", verdict.note


def run_on(
    engine: Engine,
    scenario: Scenario,
    scheduler: Scheduler,
    seed: int,
    reader: RecordReader,
    label: str,
    overhead: Overhead | None,
    rerun: "Rerun | None" = None,
) -> float:
    """Returns the seconds that it took."""
    scheduler = rule_on(scheduler, scenario.preempts)
    if engine == "compiled":
        from soc_sim.engines.compiled.simulation import simulate

        chip, reading = cast(ChipScenario, scenario), reading_of(cast(Rule, scheduler))
        return simulate(chip, seed, reading, overhead, reader, rerun)
    began, wakes_on = perf_counter(), getattr(scheduler, "wakes_on", None)
    run = Simulation(
        scenario, seed, reader=reader, label=label, wakes_on=wakes_on, overhead=overhead
    )
    run.run(scheduler)
    return perf_counter() - began
