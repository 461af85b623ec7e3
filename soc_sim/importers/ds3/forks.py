"""The lines and words that DS3's forks add: listed and left out, unless they may be mistakes."""

import re
from collections.abc import Iterable, Sequence

from soc_sim.errors import nearest, unknown
from soc_sim.importers.lines import Line
from soc_sim.importers.project import Project

# How alike two spellings are when one letter of ten differs.
MISSPELT = 0.85
_TIME_UNITS = ("ns", "ms", "s", "sec")


def has_figure(line: Line, index: int) -> bool:
    """Whether that word is meant as a number, however badly it is written."""
    return bool(re.match(r"[\W\d]|(nan|inf)$", line.keyword(index)))


def leave_out_lines(lines: Iterable[Line], keywords: Sequence[str], project: Project) -> None:
    for word, line in {line.words[0]: line for line in lines}.items():
        if line.keyword() not in keywords and nearest(word, keywords, MISSPELT):
            raise line.place.error(unknown("keyword", word, keywords))
        project.left_out("lines that start with", word)


def leave_out_words(line: Line, start: int, project: Project) -> None:
    """A further figure or a unit would change the number before it, so those are refused."""
    if has_figure(line, start) or line.keyword(start) in _TIME_UNITS:
        line.ends_at(start)
    if words := line.words[start:]:
        project.left_out("further words on lines", " ".join(words))
