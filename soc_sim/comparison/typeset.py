"""Tables as Markdown and LaTeX, with users' text kept as text."""

import re
from collections.abc import Sequence
from functools import cache

from soc_sim.comparison.tables import Table

_LATEX = str.maketrans(
    {
        **{character: f"\\{character}" for character in "&%$#_{}"},
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"$\sim$",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "[": "{[}",
        "]": "{]}",
        "*": "{*}",
        "±": r"$\pm$",
        "µ": r"$\mu$",
        "\n": " ",
        "\r": " ",
    }
)


def markdown(tables: Sequence[Table]) -> str:
    lines, escaped = [], cache(_markdown_text)
    for table in tables:
        rule = ["---"] * table.labels + ["---:"] * (len(table.header) - table.labels)
        cells = [list(map(escaped, row)) for row in (table.header, *table.rows)]
        lines += [f"## {_markdown_text(table.title)}", ""]
        lines += [f"| {' | '.join(row)} |" for row in (cells[0], rule, *cells[1:])]
        lines += ["", _markdown_text(" ".join(table.notes)), ""] if table.notes else [""]
    return "\n".join(lines)


def latex(tables: Sequence[Table]) -> str:
    lines = [r"% Needs \usepackage{booktabs}."]
    for table in tables:
        header, *rows = (
            " & ".join(cell.translate(_LATEX) for cell in row) + r" \\"
            for row in (table.header, *table.rows)
        )
        caption = " ".join([f"{table.title}.", *table.notes]).translate(_LATEX)
        columns = "l" * table.labels + "r" * (len(table.header) - table.labels)
        lines += [r"\begin{table*}", r"\centering\footnotesize", rf"\caption{{{caption}}}"]
        lines += [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", header, r"\midrule", *rows]
        lines += [r"\bottomrule", r"\end{tabular}", r"\end{table*}", ""]
    return "\n".join(lines)


def _markdown_text(text: str) -> str:
    text = " ".join(text.split()).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    # An underscore between two letters or digits starts no emphasis.
    return re.sub(r"[\\`*\[\]|$~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)
