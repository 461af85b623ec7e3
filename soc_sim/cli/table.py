"""The `table` command."""

from pathlib import Path

from soc_sim.api.results import Results
from soc_sim.cli.console import show, warn
from soc_sim.study.stored.choices import paper_table


def table_of_results(
    folder: Path,
    output: Path | None,
    *,
    metric: str | None,
    rows: str | None,
    only: str | None,
    relative_to: str | None,
    caption: str | None,
    label: str | None,
) -> None:
    table = paper_table(Results(folder), metric, rows, only, relative_to)
    if output is None:
        show(table.laid_out(caption, label))
        return
    table.save(output, caption, label)
    print(f"Wrote {output}")
    for note in table.warnings():
        warn(note)
