"""What a TGFF file's tables say: its catalogue of processors, arc volumes and links."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from soc_sim.errors import some
from soc_sim.formats.line_reader import read_whole
from soc_sim.formats.tree import Place
from soc_sim.importers.project import Project
from soc_sim.importers.tgff.blocks import Block, BlockTable, TableRow

_TIMES = ("task_time", "execution_time", "exec_time", "exe_time", "time", "wcet")
_POWERS = ("task_power", "dynamic_power", "exec_power", "power")
_KEYS = ("type", "version", "valid")
_FOR_ARCS = re.compile(r"comm|trans|arc|link")
_FOR_TASKS = re.compile(r"(.*_)?(proc|processor|core|cpu|pe)")


@dataclass
class Processor:
    title: str = field(compare=False)
    times: dict[int, float] = field(default_factory=dict)
    """By task type; those that it cannot run are absent."""
    watts: dict[int, float] = field(default_factory=dict)
    idle_watts: float = 0


@dataclass
class ResourceTables:
    processors: dict[str, Processor] = field(default_factory=dict)
    volumes: dict[int, float] | None = None
    """By arc type."""
    volumes_are_times: bool = False
    bandwidths: dict[str, float] = field(default_factory=dict)


def read_tables(blocks: list[Block], arcs_own_types: set[str], project: Project) -> ResourceTables:
    """`arcs_own_types` are the types that an arc has and no task has."""
    tables = ResourceTables()
    has_arc_label = any(_FOR_ARCS.match(block.label) for block in blocks)
    for block in sorted(blocks, key=lambda block: block.label != "commun_quant"):
        table = block.table()
        time = next((column for column in _TIMES if column in table.columns), None)
        for_arcs = bool(_FOR_ARCS.match(block.label))
        if time and not has_arc_label and _arc_like(block, table, arcs_own_types):
            for_arcs = True
            project.read("the arcs' times, by their rows (label run times @PROC), in", block.name)
        if block.label == "commun_quant" and tables.volumes is None:
            tables.volumes = _quantities(block, table)
        elif for_arcs and time and tables.volumes is None:
            tables.volumes = _by_type(
                (row.place, _type(row), row.number(time)) for row in table.rows
            )
            tables.volumes_are_times = True
            project.read("each arc's transfer time, as its volume, from", block.name)
        elif "bit_time" in table.attributes:
            if seconds := table.attributes["bit_time"].number("bit_time"):
                tables.bandwidths[block.name] = 1 / seconds
            else:
                project.left_out("links with a bit_time of 0", block.name)
        elif for_arcs and time:
            project.left_out("all but the first table of the arcs", block.name)
        elif time:
            if block.name in tables.processors:
                raise block.heading.place.error(f"{block.name} is defined twice; renumber one")
            tables.processors[block.name] = _processor(block, table, time, project)
        elif _FOR_TASKS.fullmatch(block.label):
            raise block.heading.place.error(
                "this table names no column of run times; above its rows, put a comment such as "
                f"'# type version task_time', with one of {some(_TIMES)}"
            )
        else:
            project.left_out("blocks", f"@{block.label.upper()}")
    return tables


def _arc_like(block: Block, table: BlockTable, arcs_own_types: set[str]) -> bool:
    """TGFF writes an arcs' table under any label, but a `version` only in a processor's."""
    if _FOR_TASKS.fullmatch(block.label) or {"version", "valid"} & set(table.columns):
        return False
    return bool(arcs_own_types) and arcs_own_types <= {row.cells["type"] for row in table.rows}


def _by_type(rows: Iterable[tuple[Place, int, float]]) -> dict[int, float]:
    volumes: dict[int, float] = {}
    for place, kind, volume in rows:
        if volumes.setdefault(kind, volume) != volume:
            raise place.error(f"the arc type {kind} has two rows that differ; remove one")
    return volumes


def _type(row: TableRow) -> int:
    return read_whole(row.cells["type"], row.place, "the type")


def _quantities(block: Block, table: BlockTable) -> dict[int, float]:
    values = [column for column in table.columns if column not in _KEYS]
    if len(values) == 1:
        return _by_type((row.place, _type(row), row.number(values[0])) for row in table.rows)
    lines = [line for line in block.lines if line.words]
    for line in lines:
        line.ends_at(2)
    return _by_type(
        (line.place, line.whole(0, "the arc type"), line.number(1, "the quantity"))
        for line in lines
    )


def _processor(block: Block, table: BlockTable, time: str, project: Project) -> Processor:
    processor = Processor(block.title)
    power = next((column for column in _POWERS if column in table.columns), None)
    for row in table.rows:
        if "valid" in row.cells and not row.number("valid"):
            continue
        if _type(row) in processor.times:
            project.left_out("all but the first valid row of a task type, in", block.name)
            continue
        processor.times[_type(row)] = row.number(time)
        if power:
            processor.watts[_type(row)] = row.number(power)
    if "idle_power" in table.attributes:
        processor.idle_watts = table.attributes["idle_power"].number("idle_power")
    for place in table.unnamed:
        project.left_out("values that no comment above them names one for one", place)
    for column in (*table.attributes, *table.columns):
        if column not in (*_KEYS, time, power, "idle_power"):
            project.left_out("the processors' columns", column)
    return processor
