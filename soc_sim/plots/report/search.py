"""A search's designs as a scatter against its objective, since scattered points make no curves."""

from typing import Any

import pandas as pd

from soc_sim.comparison.designs import MEETS
from soc_sim.plots.charts.curve_data import Curves, means_of, seeds_note
from soc_sim.plots.charts.study_runs import Group, StudyRuns, needs_log_axis, spread
from soc_sim.plots.report.labels import plotly_text
from soc_sim.plots.report.sizing import Designs

_MOST_DESIGNS = 1_000
_MOST_PANELS = 9


class Scatter:
    def __init__(self, runs: StudyRuns, designs: Designs) -> None:
        self._runs, self._designs = runs, designs
        table = designs.table.dropna(subset=[designs.sizing.objective])
        table = table.merge(runs.finished[[*runs.swept, "scheduler"]].drop_duplicates())
        self._count = len(table)
        sampled = table.index.isin(spread(range(len(table)), _MOST_DESIGNS))
        self.shown = table[sampled | table["best"]].reset_index(drop=True)

    def design_data(self) -> list[dict[str, Any]]:
        """All metrics share these, and name each by its place in the list."""
        return [
            {
                "name": plotly_text(self._designs.name(design, self._runs), 120),
                "verdict": plotly_text(design["verdict"], 120),
                "meets": design["verdict"] == MEETS,
                "best": design["best"],
            }
            for design in self.shown.to_dict("records")
        ]

    def curves(self, metric: str) -> Curves | None:
        """The rows also have `design`. The objective is the x axis, so it has none of its own."""
        runs, objective = self._runs, self._designs.sizing.objective
        places = self.shown[[*runs.swept, "scheduler"]].assign(
            x=self.shown[objective].astype(float), design=self.shown.index
        )
        table = means_of(runs, metric).merge(places)
        if metric == objective or table.empty:
            return None
        panels, notes = runs.groups(table, self._designs.conditions, _MOST_PANELS)
        if len(self.shown) < self._count:
            notes.append(f"Shows the best and {_MOST_DESIGNS:,} of {self._count:,} designs.")
        about = "Each point is a design that the search tried. A hollow one fails the constraints."
        columns = ["scheduler", "x", "mean", "ci95", "seeds", "overloaded", "design"]
        drawn = pd.concat([rows for _, rows in panels])
        return Curves(
            label=runs.label(metric),
            x_label=runs.label(objective),
            categories=[],
            panels=[Group(title, rows[columns]) for title, rows in panels],
            log_x=needs_log_axis(drawn["x"]),
            log_metric=needs_log_axis(drawn["mean"]),
            possible=runs.possible(metric),
            notes=[about, seeds_note(runs, drawn), *notes, *runs.left_out],
        )
