"""What a TGFF file's tables say: its catalogue of processors, arc volumes and links."""

import re
from dataclasses import dataclass, field

from soc_sim.errors import some
from soc_sim.formats.importers.lines import read_whole
from soc_sim.formats.importers.project import Project
from soc_sim.formats.importers.tgff_blocks import Block, Record, Table

_TIMES = ("task_time", "execution_time", "exec_time", "exe_time", "time", "wcet")
_POWERS = ("task_power", "dynamic_power", "exec_power", "power")
_KEYS = ("type", "version", "valid")
_FOR_ARCS = re.compile(r"comm|trans|arc|link")
_FOR_TASKS = re.compile(r"(.*_)?(proc|core|pe)")


@dataclass
class Processor:
    title: str = field(compare=False)
    times: dict[int, float] = field(default_factory=dict)
    """By task type; those that it cannot run are absent."""
    watts: dict[int, float] = field(default_factory=dict)
    idle_watts: float = 0


@dataclass
class Tables:
    processors: dict[str, Processor] = field(default_factory=dict)
    volumes: dict[int, float] | None = None
    """By arc type."""
    volumes_are_times: bool = False
    bandwidths: dict[str, float] = field(default_factory=dict)


def read_tables(blocks: list[Block], project: Project) -> Tables:
    tables = Tables()
    for block in sorted(blocks, key=lambda block: block.label != "commun_quant"):
        table = block.table()
        time = next((column for column in _TIMES if column in table.columns), None)
        for_arcs = _FOR_ARCS.match(block.label)
        if block.label == "commun_quant" and tables.volumes is None:
            tables.volumes = _quantities(block)
        elif for_arcs and time and tables.volumes is None:
            tables.volumes = {_type(row): row.number(time) for row in table.rows}
            tables.volumes_are_times = True
            project.read("each arc's transfer time, as its volume, from", block.name)
        elif "bit_time" in table.attributes:
            if seconds := table.attributes["bit_time"].number("bit_time"):
                tables.bandwidths[block.name] = 1 / seconds
        elif time and not for_arcs:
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


def _type(row: Record) -> int:
    return read_whole(row.cells["type"], row.place, "the type")


def _quantities(block: Block) -> dict[int, float]:
    table = block.table()
    values = [column for column in table.columns if column not in _KEYS]
    if len(values) == 1:
        return {_type(row): row.number(values[0]) for row in table.rows}
    volumes = {}
    for line in block.lines:
        if line.words:
            line.ends_at(2)
            volumes[line.whole(0, "the arc type")] = line.number(1, "the quantity")
    return volumes


def _processor(block: Block, table: Table, time: str, project: Project) -> Processor:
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
    for column in (*table.attributes, *table.columns):
        if column not in (*_KEYS, time, power, "idle_power"):
            project.left_out("the processors' columns", column)
    return processor
