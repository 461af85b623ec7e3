"""The `plot` command."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from soc_sim.api.results import Results
from soc_sim.cli.console import warn
from soc_sim.errors import InputError, InputWarning

_SUFFIXES = (".png", ".svg", ".pdf", ".json")


def plot_results(
    folder: Path,
    output: Path | None,
    *,
    runs: list[str],
    window: tuple[float, float] | None,
    job: int | None,
    chain: str | None,
    colour_by: Any,
    metric: str | None,
    x: str | None,
    app: str | None,
    size: tuple[float, float] | None,
    only: str | None,
    relative_to: str | None,
    pool: str | None,
) -> None:
    of_metrics = {"--x": x, "--only": only, "--relative-to": relative_to, "--pool": pool}
    flags = {
        "--run": runs or None,
        "--window": window,
        "--job": job,
        "--chain": chain,
        "--colour-by": None if colour_by == "auto" else colour_by,
        "--metric": metric,
        **of_metrics,
        "--app": app,
        "--size": size,
    }
    given = [flag for flag, value in flags.items() if value is not None]
    output = output or folder / "plot.png"
    if output.suffix.lower() not in _SUFFIXES:
        fix = "end it in .png, .svg or .pdf, or in .json for a Perfetto trace"
        raise InputError(f"cannot save a plot as {str(output)!r}; {fix}")
    if output.suffix.lower() == ".json":
        from soc_sim.plots.timeline.perfetto import write_trace

        _allow_only(given, ("--run", "--window", "--app", "--size"), "a Perfetto trace (.json)")
        _ignore(given, "--app", "a Perfetto trace holds every application")
        _ignore(given, "--size", "a Perfetto trace is not a picture")
        write_trace(Results(folder), output, runs, window)
        print(f"Wrote {output}; open it in Perfetto (ui.perfetto.dev)")
        return
    if metric is not None:
        from soc_sim.plots.drawing import is_against_time

        over_time = ("--run", "--window") if is_against_time(metric) else ()
        _allow_only(
            given, ("--metric", *of_metrics, "--app", "--size", *over_time), f"--metric {metric}"
        )
        with _printed_warnings():
            Results(folder).plot_metric(
                metric,
                output,
                x=x,
                runs=runs,
                window=window,
                app=app,
                size=size,
                only=only,
                relative_to=relative_to,
                pool=pool,
            )
    elif misplaced := [flag for flag in given if flag in of_metrics]:
        raise InputError(f"{misplaced[0]} is for a metric's figure; add --metric NAME")
    else:
        _ignore(given, "--app", "a timeline shows every application; add --metric NAME")
        Results(folder).plot_timeline(
            output, runs=runs, window=window, job=job, chain=chain, colour_by=colour_by, size=size
        )
    print(f"Wrote {output}")


@contextmanager
def _printed_warnings() -> Iterator[None]:
    """In the command's own form, without Python's file and line."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", InputWarning)
        yield
    for warning in caught:
        warn(str(warning.message))


def _ignore(given: list[str], flag: str, why: str) -> None:
    if flag in given:
        warn(f"{flag} is ignored, as {why}")


def _allow_only(given: list[str], allowed: tuple[str, ...], output: str) -> None:
    if extra := [flag for flag in given if flag not in allowed]:
        raise InputError(f"{' and '.join(extra)} cannot go with {output}; drop one of them")
