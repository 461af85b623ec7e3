"""The Standard Task Graph set: a count, then rows of `id time parent-count parent...`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from soc_sim.formats.tree import Place
from soc_sim.importers.lines import Line, miscounted, read_lines
from soc_sim.importers.platform import PlatformOptions, make_up_platform
from soc_sim.importers.project import Project, TaskGraph
from soc_sim.model.chip.platform import MAX_PES


class _Row(NamedTuple):
    place: Place
    name: str
    time: float
    parents: dict[str, float]
    """The cost of the transfer from each."""


def read_stg(paths: Sequence[Path], options: PlatformOptions) -> Project:
    project = Project()
    has_costs = False
    pe_counts: set[int] = set()
    for path in paths:
        header, *lines = read_lines(path)
        count = header.whole(0, "the task count on the first line (a title needs # before it)")
        header.ends_at(2)
        if len(header.words) == 2:
            pe_counts.add(header.whole(1, "the number of processors"))
        rows = list(_rows(lines))
        dummies = _dummies(rows, count, (lines or [header])[-1].place)
        app = project.add(TaskGraph(path.stem, header.place))
        for row in rows:
            if row.name not in dummies:
                app.add_task(row.name, row.place, row.time)
        for row in rows:
            for parent, cost in row.parents.items():
                if parent not in dummies and row.name not in dummies:
                    app.set_edge(parent, row.name, row.place, cost)
                    has_costs |= cost > 0
        if dummies and rows[-1].name not in dummies:
            project.warn("there is no dummy exit, as in a file that is cut short, in", path.name)
        if dummies:
            project.left_out("the dummy entry and exit, which take no time, and their edges")
    if len(pe_counts) == 1 and options.pes is None and 1 <= min(pe_counts) <= MAX_PES:
        options = replace(options, pes=str(min(pe_counts)))
        project.read("the header's second number as the number of PEs")
    elif pe_counts:
        project.left_out("the header's number of processors", *sorted(pe_counts))
    make_up_platform(project, options, None, bandwidth=1 if has_costs else None)
    return project


def _rows(lines: list[Line]) -> Iterator[_Row]:
    """In the variant with transfer costs, each parent comes with its cost."""
    first = next((line for line in lines if line.whole(2, "the parent count")), None)
    with_costs = first is not None and len(first.words) != 3 + first.whole(2, "the parent count")
    step = 2 if with_costs else 1
    remaining = iter(lines)
    for line in remaining:
        name, time = str(line.whole(0, "the task's id")), line.number(1, "the task's time")
        count = line.whole(2, "the parent count")
        if with_costs and len(line.words) == 3:
            below = [pair for _, pair in zip(range(count), remaining, strict=False)]
            spots = [(pair, 0) for pair in below if len(pair.words) == step]
        else:
            spots = [(line, index) for index in range(3, len(line.words), step)]
        if len(spots) != count:
            promised = f"{count} parents with their costs" if with_costs else f"{count} parents"
            raise miscounted(line.place, f"task {name}", promised, len(spots))
        parents = {
            str(at.whole(index, "a parent")): at.number(index + 1, "its cost") if with_costs else 0
            for at, index in spots
        }
        yield _Row(line.place, name, time, parents)


def _dummies(rows: list[_Row], count: int, end: Place) -> set[str]:
    """The entry and the exit. A copy may lack either, and its header may count them or not."""
    parents = {parent for row in rows for parent in row.parents}
    has_entry = bool(rows) and not rows[0].time and not rows[0].parents
    has_exit = len(rows) > 1 and not rows[-1].time and rows[-1].name not in parents
    uncounted = len(rows) - count
    if uncounted not in (0, 2, [has_entry, has_exit].count(True)):
        promised = f"{count} tasks and up to two dummies"
        raise miscounted(end, "the header", promised, f"{len(rows)} rows")
    if has_entry != has_exit and uncounted != 1:
        # A lone row that takes no time may be a real task, unless it has the entry's id.
        has_entry, has_exit = has_entry and not uncounted and rows[0].name == "0", False
    dummies = {rows[index].name for index, found in ((0, has_entry), (-1, has_exit)) if found}
    for row in rows[1:-1]:
        if row.name in dummies:
            raise row.place.error(f"two tasks have the id {row.name}; renumber one")
    return dummies
