"""The report: a results folder as one HTML page, which carries its own scripts and data."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from plotly.offline import get_plotlyjs

from soc_sim.comparison.designs import MEETS
from soc_sim.comparison.runs import too_short, with_app_metrics
from soc_sim.comparison.tables import Table
from soc_sim.errors import InputError, counted
from soc_sim.plots.charts.study_runs import StudyRuns, spread
from soc_sim.plots.report.charts import chart_data
from soc_sim.plots.report.labels import cut
from soc_sim.plots.report.sizing import (
    Designs,
    answer,
    deciding_metrics,
    goal,
)
from soc_sim.plots.report.timeline import packed_timeline
from soc_sim.plots.timeline.schedule import is_traced, opening_of
from soc_sim.results.metrics import describe
from soc_sim.study.stored.findings import headline_of, tables_of
from soc_sim.study.stored.folder import ResultsFolder, shown_metrics, sizing_of
from soc_sim.support.files import export

MOST_RUNS = 60
MOST_TASKS = 20_000
# Timelines get what the rest of the page leaves of this.
MOST_BYTES = 12_000_000
_TIMELINE_MARKUP = 2_500
_CHART_SCRIPTS = ("charts.js", "strips.js", "jobs.js", "lanes.js", "chains.js", "timeline.js")
_MOST_EXAMPLES = 12
_MOST_ROWS = 500
_MOST_TABLE_CHARACTERS = 100_000


def write_report(results: ResultsFolder, path: Path) -> None:
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"cannot save a report as {str(path)!r}; end it in .html")
    summary, sizing, headline = results.grid, sizing_of(results), headline_of(results)
    finished = summary[summary["status"] == "ok"]
    best = finished[finished["scheduler"] == headline.best]
    designs = None
    if sizing and len(finished):
        summary = with_app_metrics(summary, results.apps, deciding_metrics(sizing))
        designs = Designs(results, sizing)
        winners = designs.table[designs.table["best"]]
        best = finished.merge(winners[[*results.swept, "scheduler"]])
    runs = StudyRuns(summary, results.swept, results.pool, shown_metrics(results)[0])
    charts = chart_data(results, runs, designs) if len(finished) else None
    templates = files("soc_sim.plots.report") / "templates"
    scripts = (templates / name for name in _CHART_SCRIPTS)
    content = {
        "name": results.name,
        "description": str(results.manifest.experiment.get("description") or "")[:2_000],
        "headline": goal(designs.sizing, runs) if designs else headline.sentence,
        "answer": answer(designs, runs) if designs else "",
        "counts": _counts(runs),
        "total": len(summary),
        "finished": len(finished),
        **_problems(runs, results.manifest.baseline),
        "tables": [_shortened(_reworded(table, runs)) for table in tables_of(results)],
        "timeline_note": runs.kind.timeline_note,
        "charts": charts,
        "plotly": get_plotlyjs() if charts else "",
        "style": (templates / "report.css").read_text("utf-8"),
        "table_script": (templates / "tables.js").read_text("utf-8"),
        "script": "\n".join(script.read_text("utf-8") for script in scripts),
    }
    page = _template()
    room = MOST_BYTES - len(page.render(content, timelines=[]).encode())
    wanted = [*best["run"][:1], *_spread_runs(finished, results.swept)]
    export(path, [page.render(content, timelines=_timelines(results, wanted, room))])


@cache
def _template() -> Template:
    environment = Environment(
        loader=PackageLoader("soc_sim.plots.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.filters["tone"] = _tone
    return environment.get_template("report.html")


def _counts(runs: StudyRuns) -> str:
    summary = runs.summary
    counts = {key: summary[key].nunique() for key in ("run", "scheduler", "seed")}
    if swept := [*runs.swept, *runs.pool.paths]:
        counts["sweep point"] = len(summary[swept].drop_duplicates())
    return " · ".join(counted(count, noun) for noun, count in counts.items())


def _problems(runs: StudyRuns, baseline: str) -> dict[str, Any]:
    """The runs that a reader must know of before trusting the figures."""
    summary = runs.summary
    failed, infeasible = (summary[summary["status"] == word] for word in ("failed", "infeasible"))
    overloaded = summary[summary.get("overloaded", summary["run"]).eq(True)]
    compared = summary["scheduler"].nunique() > 1
    return {
        "failed": _examples(runs, failed, ["scheduler"], "error"),
        "failed_baseline": baseline if compared and baseline in set(failed["scheduler"]) else None,
        "infeasible": _examples(runs, infeasible, list(runs.short_names), "error"),
        "overloaded": _examples(runs, overloaded, ["scheduler"], "overload"),
        "too_short": _examples(runs, summary[too_short(summary)], ["scheduler"], "overload"),
    }


def _examples(
    runs: StudyRuns, affected: pd.DataFrame, by: Sequence[str], reason: str
) -> dict[str, Any] | None:
    """How many runs are affected, with an example for each scheduler or sweep point."""
    if affected.empty:
        return None
    groups = affected.groupby(list(by), sort=False, dropna=False)
    firsts = affected.assign(alike=groups["run"].transform("size")).drop_duplicates(list(by))

    def name(row: dict[str, Any]) -> str:
        if "scheduler" in by:
            return row["scheduler"]
        return runs.settings.title({path: row[path] for path in by}, runs.time_unit)

    return {
        "count": len(affected),
        "more": max(0, len(firsts) - _MOST_EXAMPLES),
        "examples": [
            {
                "name": cut(name(row)),
                "count": row["alike"],
                "run": row["run"],
                "reason": cut(row[reason]),
            }
            for row in firsts.head(_MOST_EXAMPLES).to_dict("records")
        ],
    }


def _reworded(table: Table, runs: StudyRuns) -> Table:
    unit = runs.time_unit
    words = {describe(name).label(unit): runs.describe(name).label(unit) for name in runs.metrics}
    return replace(table, header=[words.get(cell, cell) for cell in table.header])


def _shortened(table: Table) -> Table:
    rows, size = [], 0
    for row in table.rows[:_MOST_ROWS]:
        rows.append([cut(cell) for cell in row])
        size += sum(map(len, rows[-1]))
        if size > _MOST_TABLE_CHARACTERS:
            break
    if len(rows) == len(table.rows):
        return replace(table, rows=rows)
    note = f"Shows the first {len(rows):,} of {len(table.rows):,} rows; comparison.md has them all."
    return replace(table, rows=rows, notes=[*table.notes, note])


def _tone(note: str) -> str:
    """The CSS classes of a row that has this note."""
    if not note.startswith(MEETS):
        return "alarming"
    classes = {
        "meets": True,
        "doubtful": "~" in note or "(but" in note,
        "best": note.endswith("BEST"),
    }
    return " ".join(name for name, applies in classes.items() if applies)


def _spread_runs(finished: pd.DataFrame, swept: Sequence[str]) -> pd.Series:
    """Every scheduler at sweep points spread over the study, before any second seed."""
    if swept and len(finished):
        points = finished.groupby(list(swept), sort=False).ngroup()
        room = max(1, MOST_RUNS // finished["scheduler"].nunique())
        finished = finished[points.isin(spread(range(points.max() + 1), room))]
    turns = finished.groupby([*swept, "scheduler"], sort=False).cumcount()
    return finished.loc[turns.sort_values(kind="stable").index, "run"]


def _timelines(results: ResultsFolder, wanted: Sequence[str], room: int) -> list[dict[str, str]]:
    """Of the first runs that fit into `room` bytes. The page opens on the first of all."""
    summary = results.grid.set_index("run")
    totals = summary.get("tasks_completed")
    timelines = []
    for run in list(dict.fromkeys(wanted))[:MOST_RUNS]:
        if not is_traced(results, run):
            continue
        schedule, whole = opening_of(results, run, MOST_TASKS)
        scenario, seed = results.run_tables(run).scenario, int(summary["seed"][run])
        data = packed_timeline(schedule, whole, scenario, seed)
        room -= len(data) + _TIMELINE_MARKUP
        if room < 0:
            break
        shown = (~schedule.tasks["duplicate"]).sum()
        note = "" if whole else f"Shows the first {shown:,} of this run's {totals[run]:,.0f} tasks."
        timelines.append({"run": run, "title": cut(schedule.title), "cut": note, "data": data})
    return timelines
