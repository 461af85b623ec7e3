"""One run's timeline, packed small for the report's script."""

import base64
import gzip
import json
import math
from typing import Any

import numpy as np
import pandas as pd

from soc_sim.plots.report_charts import plotly_text
from soc_sim.plots.schedule import Schedule
from soc_sim.plots.style import ink_on, unit_symbol
from soc_sim.plots.timeline_jobs import Colouring
from soc_sim.plots.timeline_window import opening_window, run_span
from soc_sim.results.metric_names import LATENCY_PART_METRICS

_PARTS = [name.removeprefix("mean_") for name in LATENCY_PART_METRICS]


def packed_timeline(schedule: Schedule, whole: bool) -> str:
    """Gzipped JSON in base64. `whole` says that the schedule is all of its run."""
    tasks, colouring = schedule.tasks, Colouring.of([schedule], "auto", None)
    jobs = colouring.paint(schedule.jobs)
    places = _decimal_places(tasks["finish"] - tasks["start"])

    def times(column: pd.Series) -> list[float | None]:
        return [None if math.isnan(time) else time for time in column.round(places).tolist()]

    # Lanes of one type lie together, as in the static timeline.
    kinds = list(dict.fromkeys(schedule.resources.values()))
    lanes = sorted(schedule.resources, key=lambda name: kinds.index(schedule.resources[name]))
    task_codes, task_names = pd.factorize(tasks["task"])
    app_codes, app_names = pd.factorize(jobs["app"], sort=True)
    colour_codes, colours = pd.factorize(jobs["colour"])
    of_app = colouring.of_app or {}
    data: dict[str, Any] = {
        "unit": unit_symbol(schedule.time_unit),
        "span": run_span([schedule]),
        "opening": opening_window([schedule]),
        # Jobs are admitted in order, so those left out start no earlier than this.
        "incompleteFrom": None if whole else float(np.nan_to_num(jobs["admitted"].max())),
        "lanes": [plotly_text(name, 24) for name in lanes],
        "taskNames": [plotly_text(name) for name in task_names],
        "apps": [{"name": plotly_text(app), "colour": of_app.get(app)} for app in app_names],
        "colours": [{"fill": colour, "ink": ink_on(colour)} for colour in colours],
        "tasks": {
            "job": pd.Index(jobs["job"]).get_indexer(tasks["job"]).tolist(),
            "name": task_codes.tolist(),
            "lane": pd.Index(lanes).get_indexer(tasks["resource"]).tolist(),
            "start": times(tasks["start"]),
            "length": times(tasks["finish"] - tasks["start"]),
            "wait": times(tasks["start"] - tasks["ready"]),
            **{flag: tasks[flag].astype(int).tolist() for flag in ("critical", "duplicate")},
        },
        "jobs": {
            "id": jobs["job"].tolist(),
            "app": app_codes.tolist(),
            "colour": colour_codes.tolist(),
            **{name: times(jobs[name]) for name in ("arrival", "latency", "tardiness")},
            "parts": [times(jobs[part]) for part in _PARTS],
        },
    }
    text = json.dumps(data, separators=(",", ":"))
    return base64.b64encode(gzip.compress(text.encode(), 6, mtime=0)).decode()


def _decimal_places(lengths: pd.Series) -> int:
    """Enough for four digits of the shortest task."""
    positive = lengths[lengths > 0]
    return max(0, 3 - math.floor(math.log10(positive.min()))) if len(positive) else 6
