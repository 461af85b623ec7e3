"""TGFF and the E3S suite: periodic graphs, and a catalogue of processors to pick from."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any

from soc_sim.errors import InputError, unknown
from soc_sim.formats.line_reader import Line
from soc_sim.formats.tree import Place
from soc_sim.importers.platform import PlatformOptions, make_up_platform, platform_mapping
from soc_sim.importers.project import Project, TaskGraph
from soc_sim.importers.tgff.blocks import Block, read_blocks
from soc_sim.importers.tgff.tables import Processor, ResourceTables, read_tables

_STATEMENTS = ("period", "aperiodic", "task", "arc", "hard_deadline", "soft_deadline")
_USUAL_BANDWIDTH = 1e9
_MOST_JOBS = 10_000
# Files round periods such as a third of the hyperperiod to six digits.
_PERIOD_ROUNDING = 1e-5


def read_tgff(paths: Sequence[Path], options: PlatformOptions) -> Project:
    project = Project()
    file_tables: list[ResourceTables] = []
    periods: list[float] = []
    task_types: list[int] = []
    hyperperiod = 0.0
    for path in paths:
        graphs, others = [], []
        for block in read_blocks(path):
            if block.label == "hyperperiod":
                hyperperiod = max(hyperperiod, block.heading.number(1, "the hyperperiod"))
            elif "graph" in block.label or any(line.keyword() == "task" for line in block.lines):
                graphs.append(block)
            else:
                others.append(block)
        if not graphs:
            raise Place(str(path), 1).error("there is no graph here; add a @TASK_GRAPH block")
        file_tables.append(tables := read_tables(others, _arcs_own_types(graphs), project))
        # Each file's volumes are its own, but the platform is shared.
        if replace(tables, volumes=None) != replace(file_tables[0], volumes=None):
            raise InputError(f"{path} and {paths[0]} have different tables; import them apart")
        for block in graphs:
            name = f"{path.stem[:40]}_{block.heading.keyword(1)}" if len(graphs) > 1 else path.stem
            app = project.add(TaskGraph(name, block.heading.place, time_unit="s"))
            statements = _statements(block)
            task_types += [_add_task(app, line, tables, project) for line in statements["task"]]
            for line in statements["arc"]:
                _add_arc(app, line, tables, project)
            _set_deadline(app, statements, project)
            given = [line.number(1, "the period") for line in statements["period"]]
            periods.append(given[-1] if given else 0)
    project.read("times as seconds, power as watts and quantities as bits, which are E3S's units")
    with_volumes = next((each for each in file_tables if each.volumes is not None), file_tables[0])
    _set_platform(project, with_volumes, task_types, options)
    _set_arrivals(project, periods, hyperperiod or max(periods))
    return project


def _arcs_own_types(graphs: list[Block]) -> set[str]:
    lines = [line for block in graphs for line in block.lines]
    of_arcs = {line.keyword(7) for line in lines if line.keyword() == "arc"}
    return of_arcs - {line.keyword(3) for line in lines if line.keyword() == "task"}


def _statements(block: Block) -> dict[str, list[Line]]:
    statements: dict[str, list[Line]] = {keyword: [] for keyword in _STATEMENTS}
    for line in block.lines:
        if line.keyword() in statements:
            statements[line.keyword()].append(line)
        elif line.words:
            raise line.place.error(unknown("keyword", line.words[0], map(str.upper, _STATEMENTS)))
        if line.keyword() == "period":
            line.ends_at(2)
    return statements


def _expect(line: Line, form: str, project: Project) -> None:
    """The words in capitals are keywords."""
    for index, word in enumerate(form.split()):
        if not line.keyword(index) or (word.isupper() and line.keyword(index) != word.casefold()):
            raise line.place.error(f"write this line as '{form}'")
    if extra := line.keyword(len(form.split())):
        if not extra[0].isalpha():
            line.ends_at(len(form.split()))
        project.left_out(f"further words on {form.split()[0]} lines", extra)


def _add_task(app: TaskGraph, line: Line, tables: ResourceTables, project: Project) -> int:
    _expect(line, "TASK name TYPE number", project)
    kind = line.whole(3, "the task's type")
    times = {name: pe.times[kind] for name, pe in tables.processors.items() if kind in pe.times}
    if not tables.processors:
        project.made_up("a time of 1 for each task, since there is no processor table")
    elif not times:
        raise line.place.error(f"no processor table has a valid row for type {kind}; add one")
    app.add_task(line.words[1], line.place, times or 1, f"type{kind}")
    return kind


def _add_arc(app: TaskGraph, line: Line, tables: ResourceTables, project: Project) -> None:
    _expect(line, "ARC name FROM task TO task TYPE number", project)
    parent, child, kind = line.words[3], line.words[5], line.whole(7, "the arc's type")
    if tables.volumes is None:
        project.left_out("the arcs' types, which no @COMMUN_QUANT explains, so volumes are 0")
    elif kind not in tables.volumes:
        raise line.place.error(f"the table of arc quantities has no type {kind}; add its row")
    earlier = app.volume(parent, child)
    if earlier is not None:
        project.changed("parallel arcs are added up", f"{parent} -> {child}")
    volume = tables.volumes[kind] if tables.volumes else 0
    app.set_edge(parent, child, line.place, (earlier or 0) + volume)


def _set_deadline(app: TaskGraph, statements: dict[str, list[Line]], project: Project) -> None:
    deadlines = {}
    for line in statements["hard_deadline"]:
        _expect(line, "HARD_DEADLINE name ON task AT time", project)
        if line.words[3] not in app.tasks:
            raise line.place.error(unknown("task", line.words[3], app.tasks))
        deadlines[line.words[3]] = line.number(5, "the deadline")
    app.settings["deadline"] = latest = max(deadlines.values(), default=0) or None
    parents = {parent for task in app.tasks.values() for parent in task.get("after", ())}
    if deadlines and deadlines != dict.fromkeys(app.tasks.keys() - parents, latest):
        project.changed("the latest hard deadline stands for the whole job, in", app.name)
    if statements["soft_deadline"]:
        project.left_out("soft deadlines")


def _set_platform(
    project: Project, tables: ResourceTables, task_types: list[int], options: PlatformOptions
) -> None:
    link = next(iter(tables.bandwidths), None)
    bandwidth = None
    if tables.volumes is not None:
        usual = tables.bandwidths[link] if link else _USUAL_BANDWIDTH
        bandwidth = 1 if tables.volumes_are_times else usual
    if not tables.processors:
        make_up_platform(project, options, "s", bandwidth=bandwidth)
        return
    options.refuse("the tables give each processor's times", "speed")
    for name, pe in tables.processors.items():
        able = sum(kind in pe.times for kind in task_types)
        title = f" ({pe.title})" if pe.title.strip("-") else ""
        project.read(f"{name}{title}, which can run {able} of the {len(task_types)} tasks")
    counts = _pick(tables.processors, task_types, options)
    pes: dict[str, Any] = {name: {"count": count} for name, count in counts.items()}
    if all(pe.watts or not pe.times for pe in tables.processors.values()):
        for name, pe in tables.processors.items():
            pes[name]["power"] = _power(name, pe, task_types, project)
    elif any(pe.watts for pe in tables.processors.values()):
        project.left_out("power, since some processors have none")
    bandwidth = options.bandwidth or bandwidth
    project.platform = platform_mapping("s", pes, {"bandwidth": bandwidth})
    chosen = [f"{count} {name}" for name, count in counts.items() if count]
    project.made_up(
        "the platform (see --pes TYPE=COUNT,... and --bandwidth)",
        *(chosen if options.pes else ["one of each processor"]),
        f"bandwidth {bandwidth:g} per s" if bandwidth else "free transfers",
    )
    for name, rate in tables.bandwidths.items():
        project.read("the links' bandwidths, of which the first is the default", f"{name} {rate:g}")
        project.left_out("the links' other columns")


def _pick(
    processors: dict[str, Processor], task_types: list[int], options: PlatformOptions
) -> dict[str, int]:
    """One number picks that many of the fastest processor that can run every task."""
    if not options.pe_count:
        # `6=2` is short for the table numbered 6.
        label = next(iter(processors)).rstrip("0123456789")
        pes = options.pes and re.sub(r"(?<![^,\s])(?=\d+\s*=)", lambda _: label, options.pes)
        return replace(options, pes=pes).pe_counts(list(processors))
    totals = {
        name: sum(pe.times.get(kind, math.inf) for kind in task_types)
        for name, pe in processors.items()
    }
    fastest = min(totals, key=totals.__getitem__)
    if totals[fastest] == math.inf:
        raise InputError(f"--pes: no one processor can run every task; write {fastest}=2,...")
    return {name: options.pe_count if name == fastest else 0 for name in processors}


def _power(name: str, pe: Processor, task_types: list[int], project: Project) -> dict[str, float]:
    """Weighted by run time, so that running each task once costs the energy that the table says."""
    used = [kind for kind in task_types if kind in pe.watts] or list(pe.watts)
    watts, times = [pe.watts[kind] for kind in used], [pe.times[kind] for kind in used]
    busy = watts[0] if watts else 0
    if len(set(watts)) > 1:
        busy = float(f"{fmean(watts, times if any(times) else None):.6g}")
        project.changed("busy power is the mean over the tasks, for", name)
    return {"busy": busy, "idle": pe.idle_watts}


def _set_arrivals(project: Project, periods: list[float], hyperperiod: float) -> None:
    if not all(periods):
        if any(periods):
            project.left_out("the periods, since some graphs have none; each graph runs alone")
        return
    releases = (min(hyperperiod / period, _MOST_JOBS + 1) for period in periods)
    jobs = sum(max(1, math.ceil(count * (1 - _PERIOD_ROUNDING))) for count in releases)
    if jobs > (most := max(_MOST_JOBS, len(periods))):
        jobs = most
        project.changed(f"the run stops after {jobs:,} jobs, before the hyperperiod ends")
    project.mix = [{"period": period} for period in periods]
    project.experiment["workload"] = {"arrivals": {"process": "periodic"}, "jobs": jobs}
    project.read(f"the periods; the jobs in a hyperperiod of {hyperperiod:g} s number {jobs}")
