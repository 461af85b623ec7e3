"""Runs one simulation and gathers all that it measured."""

from dataclasses import dataclass
from numbers import Real

from soc_sim.engines.choice import Engine, run_on
from soc_sim.errors import SchedulerError
from soc_sim.model.overhead import Overhead
from soc_sim.model.scenario import Scenario
from soc_sim.results.measures import RunMeasures
from soc_sim.results.metrics import Row, detail_rows, own_metrics_of, summary_row
from soc_sim.results.record import RunRecord
from soc_sim.results.tally import Tally
from soc_sim.results.trace import Columns, Trace
from soc_sim.schedulers.reporting import Reporting
from soc_sim.scheduling.interface import Scheduler
from soc_sim.support.garbage import fewer_collections


@dataclass(frozen=True)
class Outcome:
    summary: Row
    details: dict[str, list[Row]]
    """A few rows for each of `DETAILS`."""
    tables: dict[str, Columns]
    """By file name; empty for a run without a trace."""


@fewer_collections()
def measure(
    scenario: Scenario,
    scheduler: Scheduler,
    seed: int,
    *,
    trace: bool,
    label: str,
    overhead: Overhead | None,
    engine: Engine = "simpy",
) -> Outcome:
    scenario = scenario.for_seed(seed)
    tally, traced = Tally(scenario), Trace(scenario, seed) if trace else None

    def read(record: RunRecord) -> None:
        figures = tally.add(record)
        if traced:
            traced.add(record, figures)

    if isinstance(scheduler, Reporting):
        scheduler.prepare(scenario)
    seconds = run_on(engine, scenario, scheduler, seed, read, label, overhead)
    summary = summary_row(RunMeasures(tally, seed, seconds)) | {"engine": engine}
    tables = traced.tables() if traced else {}
    if isinstance(scheduler, Reporting):
        summary |= scheduler.run_summary(as_planned=scenario.as_planned and not overhead)
        tables |= scheduler.run_tables() if trace else {}
    return Outcome(summary | _own_figures(scheduler, label), detail_rows(tally), tables)


def _own_figures(scheduler: Scheduler, label: str) -> Row:
    figures = {name: getattr(scheduler, name, None) for name in own_metrics_of(scheduler)}
    for name, value in figures.items():
        if not isinstance(value, Real):
            problem = f"its own metric {name!r} must be a number at the end of the run"
            raise SchedulerError(f"scheduler {label!r}: {problem}, not {value!r}")
    return {name: float(value) for name, value in figures.items()}  # type: ignore[arg-type]
