"""A study's runs, and the choice of those that a figure has room for."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
import pandas as pd

from soc_sim.comparison.runs import is_on_clusters, rows_of, time_unit
from soc_sim.comparison.settings import Settings, short_names
from soc_sim.comparison.statistics import Pool, intervals
from soc_sim.plots.resource_kind import CLUSTERS, PES
from soc_sim.plots.style import PALETTE, colours, markers
from soc_sim.results.metrics import Metric, describe, metrics_in
from soc_sim.study.stored.folder import ResultsFolder

Item = TypeVar("Item")


class Group(NamedTuple):
    title: str
    rows: pd.DataFrame


class StudyRuns:
    """`summary` has the columns of summary.csv. If there are more schedulers than colours, those
    that do best on the metric `ranked_by` are kept, by default on the JET or the cost.
    `labels` gives the order of colours, where the summary has only some of a study's schedulers."""

    def __init__(
        self,
        summary: pd.DataFrame,
        swept: Sequence[str],
        pool: Pool | None = None,
        ranked_by: str | None = None,
        labels: Sequence[str] | None = None,
    ) -> None:
        self.summary = summary
        self.kind = CLUSTERS if is_on_clusters(summary) else PES
        self.pool = pool or Pool()
        self.swept = self.pool.others(swept)
        """Those that are not pooled."""
        self.short_names = short_names(swept)
        self.time_unit = time_unit(summary)
        # Failed schedulers keep their turn, so that mending one does not recolour the others.
        present = list(summary["scheduler"].unique())
        self.colours, self.markers = colours(labels or present), markers(labels or present)
        finished = summary[summary["status"] == "ok"]
        working = list(finished["scheduler"].unique())
        usual = "cost" if self.kind is CLUSTERS else "mean_jet"
        self._ranked_by = ranked_by if ranked_by and ranked_by in summary else usual
        kept = set(self._best(finished) if len(working) > len(PALETTE) else working)
        self.schedulers = [label for label in present if label in kept]
        self.finished = finished[finished["scheduler"].isin(self.schedulers)]
        self.failure_notes = [
            f"Left out: {count:,} of {len(summary):,} runs, which {why}."
            for status, why in (("failed", "failed"), ("infeasible", "were infeasible"))
            if (count := summary["status"].eq(status).sum())
        ]
        self.left_out = list(self.failure_notes)
        """What a figure of the `finished` runs lacks."""
        if len(working) > len(self.schedulers):
            title = self.describe(self._ranked_by).title
            self.left_out.append(
                f"Shows the {len(PALETTE)} of {len(working):,} schedulers with the best {title}."
            )

    @classmethod
    def of(cls, results: ResultsFolder) -> Self:
        return cls(results.grid, results.swept, results.pool)

    def _best(self, finished: pd.DataFrame) -> pd.Index:
        """By their mean place at each sweep point, so that no point's scale decides."""
        figures = intervals(finished, ["scheduler", *self.short_names], self._ranked_by)
        means = self.describe(self._ranked_by).sign * figures["mean"]
        places = means.groupby(level=list(self.short_names)).rank() if self.short_names else means
        by_scheduler = places.groupby(level="scheduler", sort=False).mean()
        return by_scheduler.sort_values(kind="stable").index[: len(PALETTE)]

    @cached_property
    def metrics(self) -> list[str]:
        """Those that some run has a value for."""
        return metrics_in(self.finished)

    def apart_by(self, path: str | None) -> "StudyRuns":
        """With that path no longer pooled."""
        return self.but(pool=self.pool.without(path)) if path in self.pool.paths else self

    def but(self, **changes: Any) -> "StudyRuns":
        """With other arguments, and each scheduler in the same colour."""
        same: dict[str, Any] = {"summary": self.summary, "swept": list(self.short_names)}
        same |= {"pool": self.pool, "ranked_by": self._ranked_by, "labels": list(self.colours)}
        return StudyRuns(**same | changes)

    def describe(self, metric: str) -> Metric:
        """In the words of this study's kind of platform."""
        return describe(metric, self.kind is CLUSTERS)

    def possible(self, metric: str) -> tuple[float, float]:
        """Where intervals and axes are cut. They are never cut short of a value that a run has."""
        values = self.summary[metric].astype(float)
        return -np.inf if values.min() < 0 else 0, max(self.describe(metric).most, values.max())

    @cached_property
    def settings(self) -> Settings:
        return Settings({path: self.summary[path].unique() for path in self.short_names})

    def label(self, name: str) -> str:
        """A swept path or a metric, in words and with its unit."""
        named = self.settings.describe(name) if name in self.short_names else self.describe(name)
        return named.label(self.time_unit)

    def figures(self, rows: pd.DataFrame, keys: Sequence[str], metric: str) -> pd.DataFrame:
        """The `intervals` of each group, and whether any of its runs was `overloaded`.

        A group is `flattered` if so, or if it lacks runs that failed, which may be the hardest.
        """
        table = intervals(rows, keys, metric, self.pool)
        table.loc[table["ci95"].isna(), ["low", "high"]] = float("nan")
        design = [*self.short_names, "scheduler"]
        failed = self.summary.loc[self.summary["status"] == "failed", design]
        marks = rows[list(keys)].assign(overloaded=rows["overloaded"].eq(True))
        lacking = pd.MultiIndex.from_frame(rows[design]).isin(list(rows_of(failed, design)))
        marks["flattered"] = marks["overloaded"] | lacking
        any_run = marks.groupby(list(keys), sort=False, dropna=False).any()
        return table.assign(**{name: any_run[name].to_numpy() for name in any_run}).reset_index()

    def point_names(self, rows: pd.DataFrame, keys: Sequence[str]) -> list[str]:
        """Each row's values of some swept paths and `scheduler`, to write beside its point."""
        names = {key: self.settings.value_names(key) for key in keys if key in self.short_names}
        return [
            ", ".join(names[key][row[key]] if key in names else row[key] for key in keys)
            for row in rows.to_dict("records")
        ]

    def groups(
        self, rows: pd.DataFrame, paths: Sequence[str], most: int
    ) -> tuple[list[Group], list[str]]:
        """The rows for at most `most` settings of the paths, and a note if there are more."""
        if not paths:
            return [Group("", rows)], []
        numbers = rows.groupby(list(paths), sort=False).ngroup()
        count = numbers.max() + 1
        groups = []
        for number in spread(range(count), most):
            own = rows[numbers == number]
            point = {path: own[path].iloc[0] for path in paths}
            groups.append(Group(self.settings.title(point, self.time_unit), own))
        names = " and ".join(self.settings.describe(path).title for path in paths)
        note = f"Shows {most} of the {count:,} settings of {names}, evenly spread."
        return groups, [note] if count > most else []

    def points(self, most: int) -> tuple[list[Group], list[str]]:
        """`groups` of the finished runs, one for each sweep point."""
        return self.groups(self.finished, self.swept, most)


def spread(items: Sequence[Item], most: int) -> list[Item]:
    """At most `most` items, evenly spaced from the first to the last."""
    places = np.linspace(0, len(items) - 1, min(most, len(items)))
    return [items[round(place)] for place in places]


def needs_log_axis(values: pd.Series) -> bool:
    """Whether a linear axis would squeeze the small values together."""
    return bool(values.min() > 0 and values.max() > 15 * values.min())
