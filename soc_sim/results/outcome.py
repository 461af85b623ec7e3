"""Runs one simulation and gathers all that it measured."""

from array import array
from dataclasses import dataclass
from time import perf_counter

from soc_sim.engine.simulation import Simulation
from soc_sim.interface import Scheduler
from soc_sim.model.scenario import Scenario
from soc_sim.results.metrics import Row, app_rows, resource_rows, summary_row
from soc_sim.results.trace import Columns, trace_tables


@dataclass(frozen=True)
class Outcome:
    summary: Row
    apps: list[Row]
    resources: list[Row]
    tables: dict[str, Columns]
    """By file name; empty for a run without a trace."""


def measure(
    scenario: Scenario, scheduler: Scheduler, seed: int, *, trace: bool, label: str
) -> Outcome:
    began = perf_counter()
    wakes_on = getattr(scheduler, "wakes_on", None)
    simulation = Simulation(scenario, seed, trace=trace, label=label, wakes_on=wakes_on)
    simulation.run(scheduler)
    seconds = perf_counter() - began
    resources = resource_rows(simulation)
    summary = {**summary_row(simulation, resources), "wall_seconds": seconds}
    if hasattr(scheduler, "run_summary"):
        summary |= scheduler.run_summary()
    tables = trace_tables(simulation) if trace else {}
    # The engine's objects refer to each other, so its largest array would outlive the run.
    simulation.recorder.task_rows = array("d")
    return Outcome(summary, app_rows(simulation), resources, tables)
