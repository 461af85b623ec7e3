"""Tables in the terminal."""

import pytest

from soc_sim.cli.console import show
from soc_sim.comparison.tables import Table


@pytest.mark.parametrize(("columns", "width"), [("", 100), ("70", 70), ("160", 160)])
def test_a_wide_table_continues_below_and_loses_nothing(capsys, monkeypatch, columns, width):
    monkeypatch.setenv("COLUMNS", columns)
    monkeypatch.setattr("sys.__stdout__", None)
    figures = [f"{1000 + n}.5 ± 12.5" for n in range(12)]
    header = ["scheduler", *["a long title in words (µs)"] * 12, "note"]
    show(Table("T", header, [["heft", *figures, "overloaded"]], 1, ["A long note. " * 20]))
    lines = capsys.readouterr().out.splitlines()
    assert width - 15 < max(map(len, lines)) <= width
    rows = [line for line in lines if line.startswith("heft")]
    assert [figure for figure in figures if figure not in " ".join(rows)] == []
    assert rows[0].endswith("overloaded")
