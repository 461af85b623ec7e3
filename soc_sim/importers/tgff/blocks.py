"""The syntax of a TGFF file: `@LABEL n { ... }` blocks, whose columns are named in comments."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from soc_sim.formats.files import CUT_SHORT
from soc_sim.formats.line_reader import Line, read_lines, read_number
from soc_sim.formats.tree import Place


class TableRow(NamedTuple):
    place: Place
    cells: dict[str, str]

    def number(self, column: str) -> float:
        return read_number(self.cells[column], self.place, column)


class BlockTable(NamedTuple):
    attributes: dict[str, TableRow]
    """The row that holds each of the values above the rows, such as `price`."""
    columns: list[str]
    rows: list[TableRow]
    unnamed: list[Place]
    """The lines above the rows whose values no comment names."""


@dataclass
class Block:
    heading: Line
    title: str
    """The comment just above it."""
    lines: list[Line] = field(default_factory=list)

    @property
    def label(self) -> str:
        return self.heading.keyword().removeprefix("@")

    @property
    def name(self) -> str:
        return self.label + self.heading.keyword(1)

    def table(self) -> BlockTable:
        """The rows are what follows the first comment that starts with `type`."""
        table = BlockTable({}, [], [], [])
        comments: list[list[str]] = []
        for line in self.lines:
            names = line.comment.casefold().split()
            if not line.words:
                comments.append(names)
                if names[0] == "type" and not table.columns:
                    table.columns.extend(names)
            elif table.columns:
                if len(line.words) != len(table.columns):
                    raise line.place.error(
                        f"this row has {len(line.words)} values for the columns "
                        f"{' '.join(table.columns)}; give one for each"
                    )
                table.rows.append(_table_row(table.columns, line))
            else:
                names = next((words for words in comments if len(words) == len(line.words)), [])
                table.attributes.update(dict.fromkeys(names, _table_row(names, line)))
                if not names:
                    table.unnamed.append(line.place)
                comments = []
        return table


def _table_row(names: list[str], line: Line) -> TableRow:
    return TableRow(line.place, dict(zip(names, line.words, strict=False)))


def read_blocks(path: Path) -> list[Block]:
    """A line such as `@HYPERPERIOD 8` is a block with nothing in it."""
    blocks: list[Block] = []
    inside, title = False, ""
    lines = read_lines(path, comments=True)
    for line in _braces_apart(lines):
        first = line.keyword()
        if inside and (first == "{" or first.startswith("@")):
            break
        if inside:
            inside = first != "}"
            blocks[-1].lines += [line] if inside else []
        elif first == "{" and blocks and not blocks[-1].lines:
            inside = True
        elif first.startswith("@"):
            blocks.append(Block(line, title))
        elif first:
            raise line.place.error(
                f"expected '@LABEL n {{', not {line.words[0]!r}; remove it, or put # before it"
            )
        title = "" if first else line.comment
    if inside:
        heading = blocks[-1].heading
        raise line.place.error(
            f"{' '.join(heading.words)} on line {heading.place.line} is not closed; "
            f"add its '}}', {CUT_SHORT}"
        )
    return blocks


def _braces_apart(lines: list[Line]) -> Iterator[Line]:
    for line in lines:
        for piece in re.split(r"([{}])", " ".join(line.words)):
            if piece.strip() or not line.words:
                yield line._replace(words=piece.split())
