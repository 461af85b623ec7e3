"""Users' text as the report shows it: short, literal, and still told apart."""

import html
from collections import defaultdict
from collections.abc import Iterable
from itertools import count

from soc_sim.plots.style import shortened

_LONGEST_TEXT = 300


def cut(text: str) -> str:
    return text if len(text) <= _LONGEST_TEXT else f"{text[: _LONGEST_TEXT - 1]}…"


def plotly_text(text: object, most: int = 40) -> str:
    return _escaped(shortened(_one_line(text), most))


def plotly_labels(names: Iterable[object], most: int = 40) -> list[str]:
    """`plotly_text` of each. Names that would look alike keep the part where they differ."""
    lines = [_one_line(name) for name in names]
    alike = defaultdict(list)
    for line in dict.fromkeys(lines):
        alike[shortened(line, most)].append(line)
    labels: dict[str, str] = {}
    for group in alike.values():
        labels.update(zip(group, _told_apart(group, most), strict=True))
    return [_escaped(labels[line]) for line in lines]


def _told_apart(lines: list[str], most: int) -> list[str]:
    if len(lines) == 1:
        return [shortened(lines[0], most)]
    head = most // 4
    shared = next(n for n in count() if len({line[: n + 1] for line in lines}) > 1)
    start = max(head, shared - head)
    labels = [f"{line[:head]}…{shortened(line[start:], most - head - 1)}" for line in lines]
    return labels if len(set(labels)) == len(lines) else lines


def _one_line(text: object) -> str:
    return " ".join(str(text).split())


def _escaped(line: str) -> str:
    """Plotly reads tags in its labels, and `%{...}` in some; entities show as themselves."""
    return html.escape(line, quote=False).replace("%", "&#37;").replace("$", "&#36;")
