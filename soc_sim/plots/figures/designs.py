"""A sizing study's designs: latency against area, or against a swept objective."""

import pandas as pd
from matplotlib.figure import Figure

from soc_sim.comparison.designs import MEETS, conditions, latency_metric
from soc_sim.errors import counted, some
from soc_sim.plots.charts.study_runs import StudyRuns
from soc_sim.plots.charts.trade_offs import design_front
from soc_sim.plots.figures import NothingToDraw
from soc_sim.plots.size import Size
from soc_sim.study.stored.folder import ResultsFolder, sizing_of


def draw(results: ResultsFolder, *, size: Size | None) -> Figure:
    sizing = sizing_of(results)
    across = sizing.objective if sizing and sizing.objective in results.swept else "area"
    if sizing is None or results.designs[across].isna().all():
        raise NothingToDraw(
            "this figure needs 'sizing' in the experiment, and an 'area' on its PEs"
        )
    fixed, latency = conditions(results.experiment.varied, sizing), latency_metric(sizing)
    table = results.designs.dropna(subset=[across, latency])
    if table.empty:
        raise NothingToDraw(f"no design has a value for {latency}")
    chosen = [
        key
        for key in (*results.swept, "scheduler")
        if key not in fixed and table[key].nunique() > 1
    ]
    runs = StudyRuns(results.grid, results.swept)
    frame = table.assign(
        name=runs.point_names(table, chosen),
        across=table[across],
        latency=table[latency],
        meets=table["verdict"] == MEETS,
    )
    labels = runs.label(across), runs.label(latency)
    notes = [f"Labels give {', '.join(map(runs.label, chosen))}."] if chosen else []
    limit = sizing.constraints.get(latency)
    line = limit.at_most if limit else None
    return design_front(runs, frame, fixed, labels, notes + _why_crossed(frame, line), line, size)


def _why_crossed(designs: pd.DataFrame, line: float | None) -> list[str]:
    """A cross above the line explains itself."""
    crosses = designs[~designs["meets"]]
    counts = (crosses[crosses["latency"] <= line] if line else crosses)["verdict"].value_counts()
    reasons = [f"{verdict} ({counted(count, 'design')})" for verdict, count in counts.items()]
    which = "Crosses below the limit" if line else "Crosses"
    return [f"{which}: {some(reasons)}."] if reasons else []
