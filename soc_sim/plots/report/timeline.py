"""One run's timeline, packed small for the report's script."""

import base64
import gzip
import json
import math
from collections.abc import Sequence
from itertools import islice, pairwise
from typing import Any

import numpy as np
import pandas as pd

from soc_sim.model.scenario import Scenario
from soc_sim.plots.report.job_identity import job_identity
from soc_sim.plots.report.labels import plotly_labels, plotly_text
from soc_sim.plots.style import INK, colours, ink_on, number
from soc_sim.plots.timeline.bars import LEAD_IN, NECK, STALL, STALL_SHADE
from soc_sim.plots.timeline.jobs import GREYS, Colouring
from soc_sim.plots.timeline.lanes import SubLanes
from soc_sim.plots.timeline.links import shown_links
from soc_sim.plots.timeline.opening import opening
from soc_sim.plots.timeline.pieces import COSTS
from soc_sim.plots.timeline.schedule import (
    MHZ,
    Schedule,
    Window,
    missed,
    run_span,
)
from soc_sim.plots.timeline.steps import FAINT, SPAN_LANE
from soc_sim.plots.timeline.strips import (
    EXCESS,
    EXCESS_COLOUR,
    MOST_DEMAND,
    RANGE,
    RANGE_COLOUR,
    THROTTLED,
    Envelope,
    Signal,
    Strip,
    clocks_left_out,
    strips_of,
    throttled_spans,
)
from soc_sim.plots.timeline.walk import Walk, walks_of, windows_around
from soc_sim.results.causes import latency_parts_of
from soc_sim.results.wording import unit_symbol

_WHOLE_NUMBERS = ("lane", "row", "critical", "duplicate", "cancelled", "piece", "preemptions")
_MOST_WALKS = 24
_MOST_PIECES = 1_500


def packed_timeline(schedule: Schedule, whole: bool, scenario: Scenario, seed: int) -> str:
    """Gzipped JSON in base64. `whole` says that the schedule is all of its run."""
    tasks, colouring = schedule.bars, Colouring.of([schedule], "auto", None)
    jobs = colouring.paint(schedule.jobs)
    places = _decimal_places(tasks["finish"] - tasks["start"])

    def times(column: pd.Series) -> list[float | None]:
        return [None if math.isnan(time) else time for time in column.round(places).tolist()]

    lanes = schedule.lanes
    bars = _task_bars(schedule, lanes)
    links, notes = list(schedule.links), clocks_left_out(schedule.chip)
    if schedule.transfers is not None:
        links, transfers, left_out = shown_links(schedule, schedule.transfers, (0, math.inf))
        notes += filter(None, [left_out])
        if len(transfers):
            sent = _transfer_bars(transfers, links, len(lanes))
            bars = pd.concat([bars, sent], ignore_index=True)
    name_codes, names = pd.factorize(bars["name"])
    detail_codes, details = pd.factorize(bars["detail"])
    app_codes, app_names = pd.factorize(jobs["app"], sort=True)
    colour_codes, fills = pd.factorize(jobs["colour"])
    of_app, window = colouring.of_app or {}, opening([schedule]).window
    walks = list(islice(walks_of(schedule), _MOST_WALKS + 1))
    data: dict[str, Any] = {
        "unit": unit_symbol(schedule.time_unit),
        "identity": job_identity(scenario, seed, app_names, places),
        "span": run_span([schedule]),
        "opening": window,
        "incompleteFrom": None if whole else schedule.complete_until,
        "exclusive": schedule.kind.exclusive,
        "uploads": schedule.kind.uploads,
        "lanes": plotly_labels([*lanes, *links], 24),
        "firstLink": len(lanes),
        "names": plotly_labels(names, 60),
        "details": [plotly_text(text, 90) for text in details],
        "strips": [_packed_strip(strip, window, places) for strip in strips_of(schedule)],
        "stripLook": {"line": INK, "shades": {**THROTTLED, RANGE: RANGE_COLOUR}},
        "rangeName": RANGE,
        "notes": [f"{note}." for note in notes],
        "greys": GREYS,
        "leadIn": LEAD_IN,
        "neck": NECK,
        "stall": {"name": STALL, "shade": STALL_SHADE},
        "excess": {"name": EXCESS, "colour": EXCESS_COLOUR, "most": MOST_DEMAND},
        "faint": FAINT,
        "walks": [
            _packed_walk(
                walk, whole or walk.span[1] <= schedule.complete_until, jobs, app_names, names
            )
            for walk in walks[:_MOST_WALKS]
        ],
        "hasMoreWalks": len(walks) > _MOST_WALKS,
        "apps": [
            {"name": label, "colour": of_app.get(app)}
            for app, label in zip(app_names, plotly_labels(app_names), strict=True)
        ],
        "colours": list(map(_inked, fills)),
        "bars": {
            "job": pd.Index(jobs["job"]).get_indexer(bars["job"]).tolist(),
            "name": name_codes.tolist(),
            "detail": detail_codes.tolist(),
            "length": times(bars["finish"] - bars["start"]),
            **{name: times(bars[name]) for name in ("start", "lead", "wait", "switch", *COSTS)},
            **{name: bars[name].astype(int).tolist() for name in _WHOLE_NUMBERS},
        },
        "jobs": {
            "id": jobs["job"].tolist(),
            "app": app_codes.tolist(),
            "colour": colour_codes.tolist(),
            **{name: times(jobs[name]) for name in ("arrival", "latency", "tardiness")},
            "missed": missed(jobs).astype(int).tolist(),
            "warmup": jobs["warmup"].astype(int).tolist(),
            "due": bool(jobs["deadline"].notna().any()),
            "parts": {part: times(values) for part, values in latency_parts_of(jobs).items()},
        },
    }
    text = json.dumps(data, separators=(",", ":"))
    return base64.b64encode(gzip.compress(text.encode(), 6, mtime=0)).decode()


def _task_bars(schedule: Schedule, lanes: Sequence[str]) -> pd.DataFrame:
    """`lead` is how long a bar starts pale, and `row` is its sub-lane."""
    tasks = schedule.bars
    kept = ["job", "start", "finish", "critical", "duplicate", "switch", "piece", "preemptions"]
    return tasks[[*kept, *COSTS]].assign(
        name=tasks["task"],
        lane=pd.Index(lanes).get_indexer(tasks["resource"]),
        row=0 if schedule.kind.exclusive else SubLanes().place(tasks, "resource"),
        detail="",
        lead=(tasks["ready"] - tasks["start"]).clip(lower=0),
        wait=(tasks["start"] - tasks["ready"]).clip(lower=0),
        cancelled=False,
    )


def _transfer_bars(transfers: pd.DataFrame, links: Sequence[str], first_lane: int) -> pd.DataFrame:
    volumes = transfers["volume"].map(number)
    return transfers[["job", "start", "finish", "cancelled"]].assign(
        name=transfers["parent"] + " → " + transfers["task"],
        lane=pd.Index(links).get_indexer(transfers["link"]) + first_lane,
        row=SubLanes().place(transfers, "link"),
        detail="moved " + volumes + " from " + transfers["source"] + " to " + transfers["target"],
        lead=transfers["flow_start"] - transfers["start"],
        wait=0.0,
        critical=False,
        duplicate=False,
        switch=0.0,
        **dict.fromkeys(COSTS, 0.0),
        piece=0,
        preemptions=0,
    )


def _packed_walk(
    walk: Walk, is_held: bool, jobs: pd.DataFrame, apps: pd.Index, names: pd.Index
) -> dict[str, Any]:
    """Jobs, applications and tasks are places in those lists."""
    packed = {
        "title": plotly_text(walk.figure.title, 80),
        "metric": plotly_text(walk.figure.metric, 300),
        "length": walk.length,
    }
    ids, steps = pd.Index(jobs["job"]), walk.steps
    is_held &= set(walk.jobs) <= set(ids) and set(filter(None, steps["task"])) <= set(names)
    if not is_held:
        return packed | {"steps": None}
    fills, missed = colours(steps["app"]), walk.missed
    return packed | {
        "span": walk.span,
        "window": windows_around([walk])[0],
        "lane": SPAN_LANE[walk.figure.figure],
        "missed": missed and {"job": ids.get_loc(missed.job), "read": missed.read},
        "steps": [
            {
                "name": label,
                "job": ids.get_loc(step.job),
                "app": apps.get_loc(step.app),
                "task": names.get_loc(step.task) if step.task else None,
                "read": step.read,
                "write": step.write,
                "colour": _inked(fills[step.app]),
            }
            for step, label in zip(
                steps.itertuples(), plotly_labels(steps["step"], 24), strict=True
            )
        ],
    }


def _inked(colour: str) -> dict[str, str]:
    return {"fill": colour, "ink": ink_on(colour)}


def _decimal_places(lengths: pd.Series) -> int:
    """Enough for four digits of the shortest bar."""
    positive = lengths[lengths > 0]
    return max(0, 3 - math.floor(math.log10(positive.min()))) if len(positive) else 6


def _packed_strip(strip: Strip, opened: Window, places: int) -> dict[str, Any]:
    """Times are rounded to so many decimal `places`."""
    times, *lines = _envelope(strip.signal, opened)
    low, mean, high = ([float(f"{value:.5g}") for value in line] for line in lines)
    throttled = throttled_spans(_envelope(strip.throttled, opened))
    wanted = None
    if strip.wanted:
        edges, _, _, demand = _envelope(strip.wanted, opened)
        wanted = {"times": edges.round(places).tolist(), "peak": demand.round(2).tolist()}
    return {
        "wanted": wanted,
        "name": plotly_text(strip.name, 24),
        "unit": strip.unit,
        "height": 75 if strip.unit == MHZ else 95,
        "levels": list(strip.spanned) if strip.unit == MHZ else None,
        "times": times.round(places).tolist(),
        "mean": mean,
        "range": None if low == high else {"low": low, "high": high},
        "spanned": list(strip.spanned),
        "limits": list(strip.limits.items()),
        "throttled": {name: spans.round(places).tolist() for name, spans in throttled.items()},
    }


def _envelope(signal: Signal, opened: Window) -> Envelope:
    """The window on which the report opens gets as many pieces as all before it, or after."""
    edges = np.unique(np.clip([0, *opened, math.inf], signal.edges[0], signal.edges[-1]))
    windows = list(pairwise(edges.tolist())) or [(0, math.inf)]
    parts = [signal.envelope(window, _MOST_PIECES) for window in windows]
    return Envelope(*map(np.concatenate, zip(*parts, strict=True)))
