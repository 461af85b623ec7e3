"""The power that runs drew over time; by default, every scheduler's first run."""

from collections.abc import Sequence

from matplotlib.figure import Figure

from soc_sim.plots.charts.power import RunPower, power_figure
from soc_sim.plots.charts.power_data import power_spans
from soc_sim.plots.figures import NothingToDraw
from soc_sim.plots.size import Size
from soc_sim.plots.timeline.schedule import Schedule
from soc_sim.plots.timeline.traces import is_traced, opening_of, schedule_of
from soc_sim.plots.timeline.window import Window
from soc_sim.study.stored.folder import ResultsFolder, RunTables, first_runs

_QUICK_TASKS = 100_000
_NO_POWER = "the platform draws no power; give its PEs 'power', or its clusters 'compute_power'"


def draw(
    results: ResultsFolder,
    *,
    runs: Sequence[str],
    window: Window | None,
    quick: bool,
    size: Size | None,
) -> Figure:
    names = runs or first_runs(results)
    if quick and not all(is_traced(results, name) for name in names):
        raise NothingToDraw("power needs 'trace: true'")
    stored = [results.run_tables(name) for name in names]
    if not any(run.scenario.has_power for run in stored):
        raise NothingToDraw(_NO_POWER)
    openings = [
        opening_of(results, name, _QUICK_TASKS) if quick else (schedule_of(run), True)
        for name, run in zip(names, stored, strict=True)
    ]
    notes = []
    if known := [schedule.last_admission for schedule, whole in openings if not whole]:
        if not min(known):
            raise NothingToDraw("the first jobs are too large to draw quickly")
        window = (0, min(known))
        notes.append("The start of each run only; plot --metric power reads all.")
    powers = [_power(run, schedule) for run, (schedule, _) in zip(stored, openings, strict=True)]
    if not any(power.spans["watts"].any() for power in powers):
        raise NothingToDraw(_NO_POWER)
    return power_figure(powers, window, notes, size)


def _power(run: RunTables, schedule: Schedule) -> RunPower:
    # Folders of the first release name no window: their energy runs from 0 to the last finish.
    start = run.summary.get("window_start", 0.0)
    end = run.summary.get("window_end", max(schedule.tasks["finish"], default=0.0))
    return RunPower(schedule, power_spans(run.scenario, schedule, end), (start, end))
