"""The `plot` command."""

from pathlib import Path
from typing import Any

from soc_sim.study.results import Results


def plot_timelines(
    folder: Path,
    runs: list[str],
    window: tuple[float, float] | None,
    job: int | None,
    colour_by: Any,
    output: Path | None,
) -> None:
    results = Results(folder)
    output = output or folder / "plot.png"
    results.plot_timeline(output, runs=runs, window=window, job=job, colour_by=colour_by)
    print(f"Wrote {output}")
