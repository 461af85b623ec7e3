"""Schedules in the Chrome trace format, which Perfetto opens at any length."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import pandas as pd

from soc_sim.model.fields import convert_time
from soc_sim.plots.timeline_window import Window


@dataclass(frozen=True)
class StreamedSchedule:
    title: str
    time_unit: str
    resources: Iterable[str]
    tasks: Iterable[pd.DataFrame]
    """Pieces of tasks.csv."""


def trace_text(schedules: Iterable[StreamedSchedule], window: Window | None) -> Iterator[str]:
    """The file, piece by piece: a process for each run, and a thread for each PE."""
    yield '{"displayTimeUnit":"ns","traceEvents":[\n'
    separator = ""
    for events in _events(schedules, window):
        if events:
            yield separator + ",\n".join(events)
            separator = ",\n"
    yield "\n]}\n"


def _events(schedules: Iterable[StreamedSchedule], window: Window | None) -> Iterator[list[str]]:
    # Perfetto takes ids as an operating system's, so no two processes or threads share one.
    process = 1
    for schedule in schedules:
        threads = {name: process + rank for rank, name in enumerate(schedule.resources, 1)}
        yield _naming("process", schedule.title, {"pid": process}, process)
        for name, thread in threads.items():
            yield _naming("thread", name, {"pid": process, "tid": thread}, thread)
        nanoseconds = convert_time(1.0, schedule.time_unit, "ns")
        for tasks in schedule.tasks:
            shown = tasks if window is None else _in_window(tasks, window)
            yield _slices(shown, process, threads, nanoseconds)
        process += len(threads) + 1


def _naming(kind: str, name: str, ids: Mapping[str, int], rank: int) -> list[str]:
    facts: dict[str, Any] = {"name": name, "sort_index": rank}
    return [
        json.dumps({"ph": "M", "name": f"{kind}_{key}", **ids, "args": {key: value}})
        for key, value in facts.items()
    ]


def _slices(
    tasks: pd.DataFrame, process: int, threads: Mapping[str, int], nanoseconds: float
) -> list[str]:
    # Perfetto counts whole nanoseconds. Rounding both ends keeps neighbours from overlapping.
    ready, start, finish = ((tasks[c] * nanoseconds).round() for c in ("ready", "start", "finish"))
    times = (start / 1000, (finish - start) / 1000, (start - ready) / 1000)
    names = (tasks[name] for name in ("job", "app", "task", "resource", "critical", "duplicate"))
    rows = zip(*(column.tolist() for column in (*times, *names)), strict=True)
    quoted = cache(json.dumps)
    return [
        f'{{"ph":"X","name":{quoted(task)},"cat":{quoted(app)},"pid":{process},'
        f'"tid":{threads[resource]},"ts":{at},"dur":{length},"args":{{"job":{job},'
        f'"pe_wait_us":{wait},"critical":{quoted(critical)},"duplicate":{quoted(duplicate)}}}}}'
        for at, length, wait, job, app, task, resource, critical, duplicate in rows
    ]


def _in_window(tasks: pd.DataFrame, window: Window) -> pd.DataFrame:
    return tasks[(tasks["finish"] >= window[0]) & (tasks["start"] <= window[1])]
