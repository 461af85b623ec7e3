"""One metric as papers print it: a column for each scheduler, and each row's best in bold."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from soc_sim.comparison.headline import on_the_same_jobs, standings
from soc_sim.comparison.runs import is_on_clusters, rows_of, time_unit, too_short, trainings
from soc_sim.comparison.settings import Settings
from soc_sim.comparison.statistics import Pool, compare_one, method, scale_notes
from soc_sim.comparison.tables import (
    UNSETTLED,
    Table,
    estimate_notes,
    latex,
    markdown,
    pause_notes,
    percent,
)
from soc_sim.errors import InputError, some
from soc_sim.results.csv_tables import frame_csv
from soc_sim.results.metrics import OverRuns, describe
from soc_sim.results.wording import number
from soc_sim.support.files import export

OVERLOADED = "†"
_LABEL = re.compile(r"[\w:./-]+", re.ASCII)
_ROW = "point"
"""The column that numbers the table's rows, under the name that `standings` knows."""


@dataclass(frozen=True)
class PaperTable:
    runs: pd.DataFrame
    """Those of `schedulers`, at every sweep point."""
    metric: str
    schedulers: Sequence[str]
    baseline: str | None
    rows: Sequence[str]
    """Swept paths, the outermost first."""
    pool: Pool
    settings: Settings

    @cached_property
    def _runs(self) -> pd.DataFrame:
        """In the table's order, which keeps the sweep's order of each path's values."""
        places = [pd.factorize(self.runs[path])[0] for path in self.rows]
        row = self.runs.groupby(places).ngroup() if places else 0
        return self.runs.assign(**{_ROW: row}).sort_values(_ROW, kind="stable")

    @cached_property
    def cells(self) -> pd.DataFrame:
        """The numbers, with a row for each cell."""
        runs, keys = self._runs, [_ROW, "scheduler"]
        baseline = self.baseline or self.schedulers[0]
        figures = compare_one(runs, [_ROW], self.metric, baseline, self.pool).set_index(keys)
        every = pd.MultiIndex.from_product([runs[_ROW].unique(), self.schedulers], names=keys)
        cells = figures.reindex(every).assign(metric=self.metric, baseline=baseline)
        cells = cells.drop(columns=["runs", "too_short"], errors="ignore").join(self._doubts(every))
        cells["seeds"] = cells["seeds"].fillna(0).astype(int)
        cells["too_short"] |= figures["too_short"].reindex(every, fill_value=False)
        cells["best"] = every.isin(self._winners(cells))
        if self.baseline is None:
            cells = cells.drop(columns=cells.filter(regex="^(baseline|difference|percent|within)"))
        points = runs.drop_duplicates(_ROW).set_index(_ROW)[list(self.rows)]
        return points.join(cells.reset_index("scheduler")).reset_index(drop=True)

    def _doubts(self, every: pd.MultiIndex) -> pd.DataFrame:
        """A cell misses runs that failed, and those that others in its row had and it never did."""
        runs = self._runs
        flags = pd.DataFrame(
            {
                "runs": runs[self.metric].notna(),
                "tried": True,
                "overloaded": runs["overloaded"].eq(True),
                "too_short": too_short(runs),
            }
        )
        counts = flags.groupby([runs[_ROW], runs["scheduler"]]).sum().reindex(every, fill_value=0)
        contests = runs.drop_duplicates([_ROW, *self.pool.paths, "seed"])[_ROW].value_counts()
        due = counts.pop("tried").clip(lower=contests[every.get_level_values(_ROW)].to_numpy())
        counts.insert(1, "runs_missing", due - counts["runs"])
        return counts.astype({"overloaded": bool, "too_short": bool})

    def _winners(self, cells: pd.DataFrame) -> list[tuple[int, str]]:
        """Lost runs and overload both flatter, so such a cell competes only with others like it."""
        ranked, _ = on_the_same_jobs(self._runs, self.metric, self.pool)
        if ranked.empty:
            return []
        for flaw in (cells["runs_missing"] > 0, cells["overloaded"]):
            flawed = ranked.join(flaw.rename(" flaw"), on=[_ROW, "scheduler"])[" flaw"]
            ranked = ranked[~flawed | flawed.groupby(ranked[_ROW]).transform("all")]
        leaders, rivals = standings(ranked, self.metric, self.pool)
        tied = rivals[rivals["tied"] | rivals["within_noise"].fillna(False)]
        return [*zip(leaders.index, leaders, strict=True), *rows_of(tied, [_ROW, "scheduler"])]

    def save(self, path: Path, caption: str | None = None, label: str | None = None) -> None:
        suffix, table = path.suffix.lower(), self.laid_out(caption, label)
        if suffix == ".csv":
            export(path, [frame_csv(self.cells).decode()])
        elif suffix in (".tex", ".md"):
            export(path, [(latex if suffix == ".tex" else markdown)([table])])
        else:
            raise InputError(f"cannot save a table as {str(path)!r}; end it in .tex, .md or .csv")

    def laid_out(self, caption: str | None = None, label: str | None = None) -> Table:
        """What the marks mean follows any caption."""
        if label is not None and not _LABEL.fullmatch(label):
            fix = "use letters, digits and : . / _ -, as in tab:slr"
            raise InputError(f"{label!r} cannot be a LaTeX label; {fix}")
        cells, across = self.cells.to_dict("records"), len(self.schedulers)
        texts = list(map(self._text, cells))
        names = _outer_once([self._names(cell) for cell in cells[::across]])
        unit = time_unit(self.runs)
        header = [self.settings.describe(path).label(unit) for path in self.rows]
        rows = [[*own, *texts[n * across : (n + 1) * across]] for n, own in enumerate(names)]
        best = (divmod(place, across) for place, cell in enumerate(cells) if cell["best"])
        title = self._title() if caption is None else caption.strip().removesuffix(".")
        words = re.findall(r"[A-Za-z0-9_]+", " ".join([self.metric, *self._short_names()]))
        return Table(
            title,
            [*header, *self.schedulers],
            rows,
            len(header),
            [*(self._method() if caption is None else ()), *self.warnings()],
            bold=frozenset((row, len(header) + column) for row, column in best),
            label=label or f"tab:{'-'.join(words)}",
        )

    def _short_names(self) -> list[str]:
        versus = ["vs", self.baseline] if self.baseline else []
        return [*(self.settings.short_names[path] for path in self.rows), *versus]

    def _names(self, cell: Mapping[Any, Any]) -> list[str]:
        names = ((cell[path], self.settings.value_names(path)[cell[path]]) for path in self.rows)
        return [name.removesuffix(".0") if isinstance(v, float) else name for v, name in names]

    def _text(self, cell: Mapping[Any, Any]) -> str:
        if self.baseline not in (None, cell["scheduler"]):
            text = _difference(cell)
        elif self.metric == "bound_gap" and cell["runs"]:
            text = percent(cell["mean"], cell["ci95"])
        else:
            text = number(cell["mean"], cell["ci95"])
        marks = {
            OVERLOADED: cell["overloaded"],
            UNSETTLED: cell["too_short"],
            f"(n={cell['runs']})": cell["runs_missing"],
        }
        return " ".join([text, *filter(marks.get, marks)])

    def _title(self) -> str:
        metric = describe(self.metric, is_on_clusters(self.runs))
        name = metric.label(time_unit(self.runs))
        # An application's name and a scheduler's own metric keep their case, as does p99.
        if metric.formula and "." not in self.metric and math.isnan(metric.share):
            name = name[0].upper() + name[1:]
        better = f"{'lower' if metric.sign > 0 else 'higher'} is better"
        if self.baseline is None:
            return f"{name}; {better}"
        return f"{name} of {self.baseline}, and the others' paired differences from it; {better}"

    def _method(self) -> list[str]:
        cells = self.cells
        names = {path: self.settings.describe(path).title for path in self.pool.paths}
        has_intervals = bool(cells["ci95"].notna().any())
        notes = [method([self.metric], self.pool.extent(self.runs, names), has_intervals)]
        is_worst = describe(self.metric).over_runs is OverRuns.WORST
        if is_worst and self.baseline and cells["difference_ci95"].notna().any():
            notes.append("Differences have 95% confidence intervals.")
        trained = trainings(self.runs)
        for count, own in trained[trained > 1].groupby(trained):
            notes.append(f"Figures and intervals cover {count} trainings of {some(own.index)}.")
        notes += scale_notes(self._runs, [_ROW], self.metric, self.pool)
        if cells["best"].any():
            is_sampled = has_intervals or (is_worst and self.runs["seed"].nunique() > 1)
            tied = "within noise of it (paired, 95%)" if is_sampled else "equal to it"
            notes.append(f"Bold: the best of a row, and any {tied}.")
        return notes

    def warnings(self) -> list[str]:
        cells = self.cells
        notes = {
            f"{OVERLOADED} marks overload in some run; such a figure is bold only if no "
            "scheduler kept up.": cells["overloaded"],
            f"{UNSETTLED} marks a figure for which the runs are too short.": cells["too_short"],
            "Where runs failed or gave no value, n counts the rest; such a figure is bold only "
            "if all lack the same runs.": cells["runs_missing"],
        }
        said = [note for note, where in notes.items() if where.any()]
        if self.baseline and cells["baseline_mean"].eq(0).any():
            said.append(f"Where {self.baseline} has 0, differences are absolute.")
        if self.metric.endswith(("miss_rate", "tardiness")):
            said += pause_notes(self.runs)
        return [*said, *estimate_notes(self.runs, [self.metric])]


def _difference(cell: Mapping[Any, Any]) -> str:
    """One percent sign serves both numbers, since the table has little room."""
    if math.isnan(cell["percent"]):
        return number(cell["difference"], cell["difference_ci95"], "+")
    places = 1 if abs(cell["percent"]) < 100 else 0
    interval = "" if math.isnan(cell["percent_ci95"]) else f" ± {cell['percent_ci95']:.{places}f}"
    return f"{cell['percent']:+z.{places}f}{interval}%"


def _outer_once(rows: Sequence[list[str]]) -> list[list[str]]:
    """Without the leading names that the row above has too."""
    return [
        ["" if row[: n + 1] == above[: n + 1] else name for n, name in enumerate(row)]
        for above, row in zip([[], *rows], rows, strict=False)
    ]
