"""Stored runs in the Chrome trace format, which Perfetto opens at any length."""

from __future__ import annotations

import json
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import count
from pathlib import Path
from typing import Any

import pandas as pd

from soc_sim.errors import InputError
from soc_sim.model.fields import convert_time
from soc_sim.plots.timeline.lanes import SubLanes
from soc_sim.plots.timeline.pieces import as_bars
from soc_sim.plots.timeline.schedule import (
    CELSIUS,
    MESH,
    MHZ,
    PERCENT,
    WATTS,
    ChipTrace,
    Trace,
    Window,
    checked_window,
    is_traced,
)
from soc_sim.results.csv_tables import read_chunks
from soc_sim.study.folder_format import MANIFEST, RUN_DATA
from soc_sim.study.stored.folder import ResultsFolder, first_runs, trace_file
from soc_sim.support.files import export

# For each cluster or link. The rest are asynchronous slices, which need no thread of their own.
_MOST_SUB_LANES = 64

_StreamedTrace = Trace[Iterable[pd.DataFrame]]


def write_trace(
    results: ResultsFolder, path: Path, runs: Sequence[str], window: Window | None
) -> None:
    """By default, every scheduler's first run from start to end."""
    if path.name.lower() in (MANIFEST, RUN_DATA):
        raise InputError(f"results folders keep the name {path.name} for themselves; use another")
    window = None if window is None else checked_window(window)
    traces: dict[str, _StreamedTrace] = {}
    for run in map(results.run_tables, runs or first_runs(results)):
        name = run.summary["run"]
        if not is_traced(results, name):
            raise run.lacks("tasks")
        traces[name] = Trace.of(run.title, run.scenario, partial(_chunks, results, name))
    export(path, _text(traces.values(), window))


def _chunks(results: ResultsFolder, run: str, table: str) -> Iterable[pd.DataFrame]:
    return read_chunks(trace_file(results, run, table))


def _text(schedules: Iterable[_StreamedTrace], window: Window | None) -> Iterator[str]:
    """The file, chunk by chunk: a process for each run, and a thread for each PE or sub-lane."""
    yield '{"displayTimeUnit":"ns","traceEvents":[\n'
    separator = ""
    for events in _events(schedules, window):
        if events:
            yield separator + ",\n".join(events)
            separator = ",\n"
    yield "\n]}\n"


def _events(schedules: Iterable[_StreamedTrace], window: Window | None) -> Iterator[list[str]]:
    # Perfetto takes ids as an operating system's, so no two processes or threads share one.
    process, slice_ids = 1, count(1)
    for schedule in schedules:
        yield _naming("process", schedule.title, {"pid": process}, process)
        nanoseconds = convert_time(1.0, schedule.time_unit, "ns")
        chunks = (_touching(bars, window) for bars in as_bars(schedule.tasks, schedule.pieces))
        free = process + 1
        if not schedule.kind.exclusive:
            clusters = _Stacks(schedule.resources, process, free, slice_ids)
            yield from (list(_phases(tasks, clusters, nanoseconds)) for tasks in chunks)
            free += len(schedule.resources) * _MOST_SUB_LANES
        else:
            threads = {name: thread for thread, name in enumerate(schedule.resources, free)}
            for name, thread in threads.items():
                yield _naming("thread", name, {"pid": process, "tid": thread}, thread)
            yield from (list(_slices(bars, process, threads, nanoseconds)) for bars in chunks)
            free += len(threads)
        names = [*schedule.links, MESH] if schedule.grid else schedule.links
        links = _Stacks(names, process, free, slice_ids)
        for transfers in schedule.transfers or ():
            shown = _touching(transfers[transfers["link"].isin(names)], window)
            yield list(_transfers(shown, schedule, links, nanoseconds))
        if schedule.memory is not None:
            yield from _memory_events(schedule.memory, window, process, nanoseconds)
        if schedule.chip:
            yield from _counter_events(schedule.chip, window, process, nanoseconds)
        process = free + len(names) * _MOST_SUB_LANES


def _touching(spans: pd.DataFrame, window: Window | None) -> pd.DataFrame:
    if window is None:
        return spans
    return spans[(spans["finish"] >= window[0]) & (spans["start"] <= window[1])]


def _naming(kind: str, name: str, ids: Mapping[str, int], rank: int) -> list[str]:
    facts: dict[str, Any] = {"name": name, "sort_index": rank}
    return [
        json.dumps({"ph": "M", "name": f"{kind}_{key}", **ids, "args": {key: value}})
        for key, value in facts.items()
    ]


def _slices(
    bars: pd.DataFrame, process: int, threads: Mapping[str, int], nanoseconds: float
) -> Iterator[str]:
    """A switch and a set-up are slices inside their bar. An instant marks where it is cut short."""
    # Perfetto counts whole nanoseconds. Rounding both ends keeps neighbours from overlapping.
    ready, start, finish = ((bars[c] * nanoseconds).round() for c in ("ready", "start", "finish"))
    switched, working = (
        ((bars["start"] + lead) * nanoseconds).round().clip(upper=finish)
        for lead in (bars["switch"], bars["switch"] + bars["setup"])
    )
    stalled = (bars["memory_wait"] * nanoseconds).round()
    times = (t / 1000 for t in (start, finish, finish - start, start - ready, switched - start))
    costs = zip(
        *((t / 1000).tolist() for t in (switched, working - switched, stalled)), strict=True
    )
    facts = ["job", "app", "task", "resource", "critical", "duplicate", "piece", "preemptions"]
    rows = zip(*(column.tolist() for column in (*times, *map(bars.get, facts))), strict=True)
    quoted = cache(json.dumps)
    for at, end, length, wait, switch, job, app, task, pe, critical, duplicate, piece, last in rows:
        where = f'"cat":{quoted(app)},"pid":{process},"tid":{threads[pe]}'
        setup_at, setup, memory_wait = next(costs)
        which = f',"piece":{piece + 1},"pieces":{last + 1}' if last else ""
        which += f',"setup_us":{setup}' if setup else ""
        which += f',"memory_wait_us":{memory_wait}' if memory_wait else ""
        yield (
            f'{{"ph":"X","name":{quoted(task)},{where},"ts":{at},"dur":{length},'
            f'"args":{{"job":{job},"pe_wait_us":{wait},"critical":{quoted(critical)},'
            f'"duplicate":{quoted(duplicate)}{which}}}}}'
        )
        if last or setup:
            whose = f'{where},"args":{{"job":{job},"task":{quoted(task)}}}'
            if switch:
                yield f'{{"ph":"X","name":"switch",{whose},"ts":{at},"dur":{switch}}}'
            if setup:
                yield f'{{"ph":"X","name":"set-up",{whose},"ts":{setup_at},"dur":{setup}}}'
            if piece < last:
                yield f'{{"ph":"i","s":"t","name":"pre-empted",{whose},"ts":{end}}}'


class _Stacks:
    """The threads of a run's clusters or links, each named when it is first needed."""

    def __init__(self, names: Iterable[str], process: int, first: int, ids: Iterator[int]) -> None:
        self._process, self._ids = process, ids
        self._first = {name: first + rank * _MOST_SUB_LANES for rank, name in enumerate(names)}
        self._sub_lanes = SubLanes()
        self._named: set[int] = set()

    def place(self, spans: pd.DataFrame, lane: str) -> list[tuple[dict[str, Any], int]]:
        """Each span's columns and sub-lane."""
        rows = self._sub_lanes.place(spans, lane).tolist()
        return list(zip(spans.to_dict("records"), rows, strict=True))

    def slice(
        self, lane: str, row: int, name: str, app: str, ends: tuple[int, int], args: dict[str, Any]
    ) -> Iterator[str]:
        """`ends` are in nanoseconds."""
        start, finish = ends
        if row >= _MOST_SUB_LANES:
            # Perfetto stacks the asynchronous slices of one name on one track.
            track = {"name": f"{lane} [more] {name.split()[0]}", "cat": app, "id": next(self._ids)}
            track |= {"pid": self._process, "tid": self._first[lane]}
            yield json.dumps({"ph": "b", **track, "ts": start / 1000, "args": args})
            yield json.dumps({"ph": "e", **track, "ts": finish / 1000})
            return
        thread = self._first[lane] + row
        ids = {"pid": self._process, "tid": thread}
        if thread not in self._named:
            self._named.add(thread)
            yield from _naming("thread", f"{lane} [{row + 1:02}]", ids, thread)
        times = {"ts": start / 1000, "dur": (finish - start) / 1000}
        yield json.dumps({"ph": "X", "name": name, "cat": app, **ids, **times, "args": args})


def _phases(tasks: pd.DataFrame, clusters: _Stacks, nanoseconds: float) -> Iterator[str]:
    for task, row in clusters.place(tasks, "resource"):
        start, ready, finish = (round(task[c] * nanoseconds) for c in ("start", "ready", "finish"))
        args = {key: task[key] for key in ("job", "task", "queue", "data", "cycles", "critical")}
        for phase, ends in (("upload", (start, ready)), ("compute", (ready, finish))):
            name = f"{phase} {task['task']}"
            yield from clusters.slice(task["resource"], row, name, task["app"], ends, args)


def _transfers(
    transfers: pd.DataFrame, schedule: _StreamedTrace, links: _Stacks, nanoseconds: float
) -> Iterator[str]:
    grid, pes = schedule.grid, {name: number for number, name in enumerate(schedule.resources)}
    facts = ("job", "parent", "task", "source", "target", "volume", "cancelled")
    for sent, row in links.place(transfers, "link"):
        start, flow, end = (round(sent[c] * nanoseconds) for c in ("start", "flow_start", "finish"))
        args = {key: sent[key] for key in facts} | {"latency_us": (flow - start) / 1000}
        if grid and sent["link"] == MESH:
            path = grid.path(pes[sent["source"]], pes[sent["target"]])
            args["route"] = ", ".join(grid.link_names[hop] for hop in path)
        name = f"{'cancelled' if sent['cancelled'] else 'send'} {sent['parent']} → {sent['task']}"
        yield from links.slice(sent["link"], row, name, sent["app"], (start, end), args)


class _Counters:
    """A counter holds its value until its next event, so only changes are written."""

    def __init__(self, process: int, nanoseconds: float) -> None:
        self._process, self._nanoseconds = process, nanoseconds
        self._held: dict[str, float] = {}

    def events(
        self, name: str, unit: str, times: Iterable[float], values: Iterable[float]
    ) -> Iterator[str]:
        track = f'{{"ph":"C","name":{json.dumps(name)},"pid":{self._process}'
        key = json.dumps(f"({unit})")
        for time, value in zip(times, map(float, values), strict=True):
            if value != self._held.get(name):
                self._held[name] = value
                at = round(time * self._nanoseconds) / 1000
                yield f'{track},"ts":{at},"args":{{{key}:{value}}}}}'


def _memory_events(
    chunks: Iterable[pd.DataFrame], window: Window | None, process: int, nanoseconds: float
) -> Iterator[list[str]]:
    """The table leaves out the times without any demand, so each gap begins with a 0."""
    counters, end = _Counters(process, nanoseconds), 0.0 if window is None else window[0]

    def write(changes: Sequence[tuple[float, float]]) -> list[str]:
        times, demands = [time for time, _ in changes], [100 * demand for _, demand in changes]
        return [
            *counters.events("memory use", PERCENT, times, (min(100, d) for d in demands)),
            *counters.events("memory demand", PERCENT, times, demands),
        ]

    for chunk in chunks:
        changes = []
        for span in _touching(chunk, window).itertuples():
            if span.start > end:
                changes.append((end, 0.0))
            changes.append((span.start, span.demand))
            end = span.finish
        yield write(changes)
    # Past the window, the next span may follow at once.
    if window is None or end < window[1]:
        yield write([(end, 0.0)])


def _counter_events(
    chip: ChipTrace[Iterable[pd.DataFrame]], window: Window | None, process: int, nanoseconds: float
) -> Iterator[list[str]]:
    write = _Counters(process, nanoseconds).events
    for chunk in chip.domains:
        for name, rows in _touching(chunk, window).groupby("domain", sort=False):
            if name in chip.levels:
                yield [*write(f"{name} frequency", MHZ, rows["start"], rows["mhz"])]
    has_heat = not math.isnan(chip.initial_temperature)
    if has_heat and (window is None or window[0] <= 0):
        yield [*write("temperature", CELSIUS, [0], [chip.initial_temperature])]
    for chunk in chip.power:
        rows = _touching(chunk, window)
        yield [*write("power", WATTS, rows["start"], rows["watts"])]
        yield [*write("throttled", "0 or 1", rows["start"], rows["throttled"])]
        if chip.cap < math.inf:
            yield [*write("power cap", WATTS, rows["start"], [chip.cap] * len(rows))]
        if has_heat:
            yield [*write("temperature", CELSIUS, rows["finish"], rows["temperature"])]
