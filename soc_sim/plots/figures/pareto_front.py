"""The Pareto front of the first job, at the first sweep point and seed that has one."""

import pandas as pd
from matplotlib.figure import Figure

from soc_sim.plots.charts.pareto import pareto_figure
from soc_sim.plots.charts.study_runs import StudyRuns
from soc_sim.plots.figures import NothingToDraw
from soc_sim.plots.size import Size
from soc_sim.plots.timeline.traces import head, is_traced
from soc_sim.study.stored.folder import ResultsFolder, trace_file

_ROWS = 10_000


def draw(results: ResultsFolder, *, size: Size | None) -> Figure:
    runs = StudyRuns(results.grid, results.swept)
    any_front = any(trace_file(results, run, "pareto").exists() for run in runs.finished["run"])
    for _, rivals in runs.finished.groupby([*runs.swept, "seed"], sort=False) if any_front else ():
        files = {r.scheduler: trace_file(results, r.run, "pareto") for r in rivals.itertuples()}
        tables = {name: head(file, _ROWS) for name, file in files.items() if file.exists()}
        if tables := {name: table for name, table in tables.items() if len(table)}:
            break
    else:
        raise NothingToDraw("no run has a Pareto front; that needs mopso and 'trace: true'")
    job = min(table["job"].min() for table in tables.values())
    achieved = pd.concat(
        head(trace_file(results, run, "jobs"), job + 1).tail(1).assign(scheduler=scheduler)
        for run, scheduler in zip(rivals["run"], rivals["scheduler"], strict=True)
        if is_traced(results, run)
    )
    if achieved["energy"].isna().all():
        raise NothingToDraw("a Pareto front needs energy; give the platform's PEs 'power'")
    fronts = {
        name: table[table["job"] == job].rename(columns={"latency": "jet"})
        for name, table in tables.items()
    }
    (point,), _ = runs.groups(rivals, runs.swept, 1)
    seed = f"seed {rivals['seed'].iloc[0]}" if runs.summary["seed"].nunique() > 1 else ""
    title = ", ".join(filter(None, [f"job {job} ({achieved['app'].iloc[0]})", point.title, seed]))
    completed = achieved.dropna(subset="jet").reset_index(drop=True)
    return pareto_figure(runs, title, fronts, completed, size)
