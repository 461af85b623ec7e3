"""A results folder and a run, as users hold them. Only pictures load the libraries that draw."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property, partial
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from soc_sim.comparison.pairwise import losses
from soc_sim.errors import InputError
from soc_sim.study.stored.choices import Names, chosen_schedulers, measured_runs, paper_table
from soc_sim.study.stored.folder import (
    ResultsFolder,
    RunTables,
    finished_runs,
    shown_metrics,
)

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


class Results(ResultsFolder):
    """Comes from `run()` or `load_results()`."""

    def run(self, name: str) -> Run:
        """The run with that id, or else that scheduler's first run."""
        return Run(self.run_tables(name))

    def table(
        self,
        metric: str | None = None,
        path: str | PathLike[str] | None = None,
        *,
        rows: Names | None = None,
        only: Names | None = None,
        relative_to: str | None = None,
        caption: str | None = None,
        label: str | None = None,
    ) -> pd.DataFrame:
        """The numbers of a paper's table, which is saved as .tex, .md or .csv if a path is given.

        It has a column for each scheduler of `only`, and a row for each value of the swept paths
        in `rows`. Other swept paths are averaged over.
        """
        table = paper_table(self, metric, rows, only, relative_to)
        if path is not None:
            table.save(Path(path), caption, label)
        return table.cells

    def worst(
        self, scheduler: str, versus: str | None = None, n: int = 10, *, metric: str | None = None
    ) -> pd.DataFrame:
        """The `n` runs that it loses by most to `versus` on the same jobs, the worst first.

        By default against the baseline, and on the leading metric. `loss` is a share of
        `versus_value`.
        """
        versus, metric = versus or self.manifest.baseline, metric or shown_metrics(self)[0]
        if len(pair := chosen_schedulers(self, [scheduler, versus])) < 2:
            raise InputError(f"{scheduler!r} cannot lose to itself; name another as versus")
        if not isinstance(n, Integral) or n < 1:
            raise InputError(f"n counts runs, so it must be a whole number above 0, not {n!r}")
        runs = measured_runs(self, metric, pair)
        return losses(runs, self.swept, metric, scheduler, versus).head(n)

    def plot_timeline(
        self,
        path: str | PathLike[str] | None = None,
        *,
        runs: Sequence[str] = (),
        window: tuple[float, float] | None = None,
        job: int | None = None,
        chain: str | None = None,
        colour_by: Literal["auto", "job", "app"] = "auto",
        size: tuple[float, float] | None = None,
    ) -> Figure:
        """The runs' timelines, one above the other; by default, up to three that tell most.

        `chain` shows the worst instance of `NAME.max_age`, which is also just `NAME`, or of
        `NAME.max_reaction`. The default is then the run in which that figure is worst, and a
        scheduler's name stands for its worst run.
        """
        from soc_sim.plots.style import saved
        from soc_sim.plots.timeline.figure import timeline
        from soc_sim.plots.timeline.opening import telling_runs
        from soc_sim.plots.timeline.schedule import schedule_of
        from soc_sim.plots.timeline.walk import ChainFigure, worst_schedules

        names = [runs] if isinstance(runs, str) else runs
        if chain is None:
            worst = None
            schedules = [schedule_of(self.run_tables(name)) for name in names] or [
                each.titled(schedule_of(self.run_tables(each.run))) for each in telling_runs(self)
            ]
        else:
            worst = ChainFigure.named(chain, finished_runs(self).columns)
            schedules = worst_schedules(self, worst, names)
        figure = timeline(
            schedules, window=window, job=job, chain=worst, colour_by=colour_by, size=size
        )
        return saved(figure, path)

    def plot_metric(
        self,
        metric: str,
        path: str | PathLike[str] | None = None,
        *,
        x: str | None = None,
        runs: Sequence[str] = (),
        window: tuple[float, float] | None = None,
        app: str | None = None,
        size: tuple[float, float] | None = None,
        only: Names | None = None,
        relative_to: str | None = None,
        pool: Names | None = None,
    ) -> Figure:
        """A metric of `compare()` against the swept path `x`, or else for each scheduler.

        `metric` may also name one of the figures that `plot --help` lists. Those that are drawn
        against time take `runs` and `window`, as a timeline does. `app` keeps to one
        application's jobs, and `size` is the width and height in inches. `only` and `relative_to`
        are those of `table()`, and the swept paths in `pool` are averaged over.
        """
        from soc_sim.plots.drawing import draw
        from soc_sim.plots.style import saved

        names = [runs] if isinstance(runs, str) else runs
        figure = draw(
            self,
            metric,
            x,
            names,
            window,
            app=app,
            size=size,
            only=only,
            relative_to=relative_to,
            pool=pool,
        )
        return saved(figure, path)

    def report(self, path: str | PathLike[str] | None = None) -> Path:
        """Writes one HTML file that works offline; by default, report.html in the folder."""
        from soc_sim.plots.report.page import write_report

        file = self.folder / "report.html" if path is None else Path(path)
        write_report(self, file)
        return file

    def __repr__(self) -> str:
        return f"<Results of {self.name!r}: {len(self.summary)} runs in {self.folder}>"


def _table(name: str) -> cached_property[pd.DataFrame]:
    """Read when it is first asked for."""
    return cached_property(lambda run: run._tables.required(name))


class Run:
    """Comes from `simulate()` or `Results.run()`. Its tables are those of a results folder."""

    tasks = _table("tasks")
    jobs = _table("jobs")
    apps = _table("apps")
    resources = _table("resources")
    links = _table("links")
    transfers = _table("transfers")
    pieces = _table("pieces")
    chains = _table("chains")
    memory = _table("memory")
    domains = _table("domains")
    power = _table("power")
    pareto = _table("pareto")

    def __init__(self, tables: RunTables) -> None:
        self.summary = dict(tables.summary)
        """Its row of summary.csv."""
        self._tables = tables

    def check(self) -> list[str]:
        """What the independent checker finds wrong with the schedule; nothing when it is legal."""
        from soc_sim.checker import CHECKERS

        scenario = self._tables.scenario
        inputs = scenario.checker_inputs(int(self.summary["seed"]), len(self.jobs))
        optional = ("transfers", "links", "domains", "power", "pieces", "chains", "memory")
        inputs |= {name: self._tables.optional(name) for name in optional}
        return CHECKERS[scenario.kind](
            tasks=self.tasks, jobs=self.jobs, summary=self.summary, **inputs
        )

    def plot_timeline(
        self,
        path: str | PathLike[str] | None = None,
        *,
        window: tuple[float, float] | None = None,
        job: int | None = None,
        chain: str | None = None,
        colour_by: Literal["auto", "job", "app"] = "auto",
        size: tuple[float, float] | None = None,
    ) -> Figure:
        """Draws the PE timeline, and saves it as PNG, SVG or PDF when a path is given.

        `chain` shows the worst instance of `NAME.max_age`, which is also just `NAME`, or of
        `NAME.max_reaction`.
        """
        from soc_sim.plots.style import saved
        from soc_sim.plots.timeline.figure import timeline
        from soc_sim.plots.timeline.schedule import Schedule
        from soc_sim.plots.timeline.walk import ChainFigure

        # Through the cached properties, so that no table is read twice.
        schedule = Schedule.of(self._tables.title, self._tables.scenario, partial(getattr, self))
        worst = None if chain is None else ChainFigure.named(chain, self.summary)
        figure = timeline(
            [schedule], window=window, job=job, chain=worst, colour_by=colour_by, size=size
        )
        return saved(figure, path)

    def __repr__(self) -> str:
        return f"<Run of {self._tables.title}>"
