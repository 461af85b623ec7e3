"""The report: one HTML page that carries its own scripts and data."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from plotly.offline import get_plotlyjs

from soc_sim.comparison.tables import Table
from soc_sim.errors import counted
from soc_sim.plots.charts.study_runs import StudyRuns
from soc_sim.plots.report.charts import breakdown_data, curve_data, scheduler_data, swept_curves
from soc_sim.plots.report.problems import problems_of
from soc_sim.plots.report.search import Scatter
from soc_sim.plots.report.sizing import Designs, answer, best_first, bounds, deciding_metrics, goal
from soc_sim.plots.report.tables import cut, page_table, tone
from soc_sim.plots.report.timeline import packed_timeline
from soc_sim.plots.timeline.schedule import Schedule
from soc_sim.results.wording import unit_symbol

# Timelines get what the rest of the page leaves of this.
MOST_BYTES = 12_000_000
_TIMELINE_MARKUP = 2_500
_SCRIPTS = (
    "report.js",
    "report_curves.js",
    "report_breakdown.js",
    "report_strips.js",
    "report_jobs.js",
    "report_timeline.js",
)


@dataclass(frozen=True)
class Report:
    name: str
    description: str
    headline: str
    designs: Designs | None
    runs: StudyRuns
    baseline: str
    workload_paths: Sequence[str]
    """The swept paths that, with the seed, decide which jobs a run faces."""
    apps: pd.DataFrame
    tables: Sequence[Table]
    """The comparison first."""
    leading_metrics: Sequence[str]
    schedules: Iterable[tuple[str, Schedule, bool]]
    """A run's id, its first tasks, and whether those are all; read only while there is room.
    The page opens on the first."""


def report_html(report: Report) -> str:
    runs, designs = report.runs, report.designs
    environment = Environment(
        loader=PackageLoader("soc_sim.plots.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.filters["tone"] = tone
    charts = None
    if not runs.finished.empty:
        charts = {
            "unit": unit_symbol(runs.time_unit),
            "schedulers": scheduler_data(runs),
            **_curves(report),
            "breakdown": breakdown_data(
                best_first(runs, designs) if designs else runs, report.apps
            ),
        }
    summary = runs.summary
    templates = files("soc_sim.plots.report") / "templates"
    content = {
        "name": report.name,
        "description": report.description[:2_000],
        "headline": goal(designs.sizing, runs) if designs else report.headline,
        "answer": answer(designs, runs) if designs else "",
        "counts": _counts(runs),
        "total": len(summary),
        "finished": int((summary["status"] == "ok").sum()),
        **problems_of(runs, report.baseline),
        "tables": [page_table(table, runs) for table in report.tables],
        "timeline_note": runs.kind.timeline_note,
        "charts": charts,
        "plotly": get_plotlyjs() if charts else "",
        "style": (templates / "report.css").read_text("utf-8"),
        "script": "\n".join((templates / name).read_text("utf-8") for name in _SCRIPTS),
    }
    page = environment.get_template("report.html")
    room = MOST_BYTES - len(page.render(content, timelines=[]).encode())
    return page.render(content, timelines=_timelines(report, room))


def _curves(report: Report) -> dict[str, Any]:
    """The page opens on the first."""
    runs, designs = report.runs, report.designs
    sizing = designs.sizing if designs else None
    deciding = deciding_metrics(sizing) if sizing else []
    limits = {name: bounds(limit) for name, limit in sizing.constraints.items()} if sizing else {}
    wanted = dict.fromkeys([*deciding, *report.leading_metrics, *runs.metrics])
    metrics = [name for name in wanted if name in runs.metrics]
    scatter = Scatter(runs, designs) if designs and designs.scattered else None
    if scatter and scatter.shown.empty:
        scatter = None
    every = {
        name: scatter.curves(name) if scatter else swept_curves(runs, name) for name in metrics
    }
    return {
        "curves": [
            curve_data(runs, own, limits.get(name, {})) for name, own in every.items() if own
        ],
        "designs": scatter.design_data() if scatter else None,
    }


def _counts(runs: StudyRuns) -> str:
    summary = runs.summary
    counts = {key: summary[key].nunique() for key in ("run", "scheduler", "seed")}
    if swept := [*runs.swept, *runs.pool.paths]:
        counts["sweep point"] = len(summary[swept].drop_duplicates())
    return " · ".join(counted(count, noun) for noun, count in counts.items())


def _timelines(report: Report, room: int) -> list[Mapping[str, str]]:
    summary = report.runs.summary.set_index("run")
    totals = summary.get("tasks_completed")
    workloads = summary.groupby([*report.workload_paths, "seed"], dropna=False).ngroup()
    timelines: list[Mapping[str, str]] = []
    for run, schedule, whole in report.schedules:
        data = packed_timeline(schedule, whole)
        room -= len(data) + _TIMELINE_MARKUP
        if room < 0:
            break
        shown = (~schedule.tasks["duplicate"]).sum()
        note = "" if whole else f"Shows the first {shown:,} of this run's {totals[run]:,.0f} tasks."
        timelines.append(
            {
                "run": run,
                "title": cut(schedule.title),
                "workload": str(workloads[run]),
                "cut": note,
                "data": data,
            }
        )
    return timelines
