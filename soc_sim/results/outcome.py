"""Runs one simulation and gathers all that it measured."""

from array import array
from dataclasses import dataclass
from time import perf_counter

from soc_sim.engine.simulation import Simulation
from soc_sim.interface import Scheduler
from soc_sim.model.overhead import Overhead
from soc_sim.model.scenario import AnyScenario
from soc_sim.results.metrics import Row, app_rows, link_rows, resource_rows, summary_row
from soc_sim.results.trace import Columns, trace_tables

DETAILS = ("apps", "resources", "links")


@dataclass(frozen=True)
class Outcome:
    summary: Row
    details: dict[str, list[Row]]
    """A few rows for each of `DETAILS`."""
    tables: dict[str, Columns]
    """By file name; empty for a run without a trace."""


def measure(
    scenario: AnyScenario,
    scheduler: Scheduler,
    seed: int,
    *,
    trace: bool,
    label: str,
    overhead: Overhead | None,
) -> Outcome:
    began = perf_counter()
    wakes_on = getattr(scheduler, "wakes_on", None)
    simulation = Simulation(
        scenario, seed, trace=trace, label=label, wakes_on=wakes_on, overhead=overhead
    )
    simulation.run(scheduler)
    seconds = perf_counter() - began
    resources, links = resource_rows(simulation), link_rows(simulation)
    summary = {**summary_row(simulation, resources, links), "wall_seconds": seconds}
    tables = trace_tables(simulation) if trace else {}
    # Bundled schedulers can add to the results.
    if hasattr(scheduler, "run_summary"):
        summary |= scheduler.run_summary()
    if trace and hasattr(scheduler, "run_tables"):
        tables |= scheduler.run_tables()
    # The engine's objects refer to each other, so its largest array would outlive the run.
    simulation.recorder.task_rows = array("d")
    details = dict(zip(DETAILS, (app_rows(simulation), resources, links), strict=True))
    return Outcome(summary, details, tables)
