"""Searches each condition's designs, then confirms its winner on seeds that played no part."""

from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from functools import partial
from itertools import count, islice, product
from math import inf
from typing import Any

import pandas as pd

from soc_sim.comparison.designs import HOPELESS, MEETS, Design, Merit, conditions, designs, merit
from soc_sim.comparison.statistics import compare
from soc_sim.errors import InputError
from soc_sim.formats.documents import load_platform
from soc_sim.formats.experiment import Indices
from soc_sim.model.chip.platform import Platform
from soc_sim.study.design_search.explorer import explore
from soc_sim.study.store import Store, table_rows
from soc_sim.study.study import PlannedRun, Study
from soc_sim.study.worker import FinishedRun

_FEWEST_FRESH_SEEDS = 3

Simulate = Callable[[Study, Sequence[PlannedRun]], Generator[FinishedRun, None, None]]


class DesignSearch:
    """A search that is run again takes the same path, through the runs that were stored."""

    def __init__(
        self, study: Study, store: Store, simulate: Simulate, progress: Callable[[int, int], None]
    ) -> None:
        sizing = study.settings.sizing
        assert sizing is not None
        assert sizing.search is not None
        self._study, self._experiment = study, study.experiment
        self._sizing, self._search = sizing, sizing.search
        self._store, self._simulate, self._progress = store, simulate, progress
        self._run_data = store.reusable()
        self._stored = set(self._run_data)
        self._tried: dict[Indices, list[Design]] = {}
        self._total = 0
        self.failures: dict[str, FinishedRun] = {}
        """By key. They are not stored for reuse, but the results must show them."""
        self.reused = 0
        """How many runs were found stored."""

    def run(self) -> tuple[Study, list[dict[str, Any]]]:
        """The study of all the points tried, and a row for each design run on fresh seeds."""
        experiment, axes = self._experiment, list(self._experiment.axes.values())
        held = [experiment.swept.index(n) for n in conditions(experiment.varied, self._sizing)]
        cases = list(product(*(range(len(axes[number])) for number in held)))
        budget = experiment.most_points // len(cases)
        self._total = budget * len(cases)
        self._progress(0, self._total)
        checks = []
        for case in cases:
            fixed = dict(zip(held, case, strict=True))
            checks += self._confirm(
                list(
                    explore(
                        axes, fixed, budget, self._search.seed, self._try, self._known_objective
                    )
                )
            )
        points = sorted(self._tried)
        rows = [{"point": points.index(point), **design} for point, design in checks]
        return self._study.of_points(points), rows

    def _known_objective(self, indices: Indices) -> float:
        """A chip's area, if that is minimised."""
        if self._sizing.maximise or self._sizing.objective != "area":
            return -inf
        (point,) = self._experiment.points([indices])
        try:
            platform = load_platform(point.tree, "platform")
        except InputError:
            # Trying the point reports it.
            return -inf
        return platform.area if isinstance(platform, Platform) else -inf

    def _try(self, points: Sequence[Indices]) -> list[Merit]:
        study = self._study.of_points(points)
        self._tried |= {point: [] for point in points}
        for design in self._designs(study, study.runs):
            self._tried[self._experiment.indices_of(design)].append(design)
        self._progress(len(self._tried), self._total)
        judged = partial(merit, sizing=self._sizing)
        return [min(map(judged, self._tried[point]), default=HOPELESS) for point in points]

    def _confirm(self, points: Sequence[Indices]) -> list[tuple[Indices, dict[str, Any]]]:
        """From the best design down, until one meets the constraints again."""
        used = set(self._study.seeds)
        unused = (seed for seed in count() if seed not in used)
        seeds = tuple(islice(unused, max(len(used), _FEWEST_FRESH_SEEDS)))
        meeting = [(p, d) for p in sorted(points) for d in self._tried[p] if d["verdict"] == MEETS]
        checks = []
        for point, design in sorted(meeting, key=lambda each: merit(each[1], self._sizing)):
            study = self._study.of_points([point], seeds)
            runs = [run for run in study.runs if run.plugin.label == design["scheduler"]]
            failed = {**study.points[0].values, "scheduler": design["scheduler"]}
            (again,) = self._designs(study, runs) or [{**failed, "verdict": "failed"}]
            row = {key: value for key, value in again.items() if key not in ("pareto", "best")}
            checks.append((point, {**row, "seeds": " ".join(map(str, seeds))}))
            if again["verdict"] == MEETS:
                break
        return checks

    def _designs(self, study: Study, runs: Sequence[PlannedRun]) -> list[Design]:
        """Those at feasible points; none, if no run finishes."""
        runs = [run for run in runs if run.point not in study.infeasible]
        missing = {run.key: run for run in runs if run.key not in self._run_data}
        self.reused += sum(run.key in self._stored for run in runs)
        with closing(self._simulate(study, list(missing.values()))) as finishes:
            for finished in finishes:
                key = finished.data["key"]
                self._run_data[key] = finished.data
                if finished.data["summary"]["status"] == "ok":
                    self._store.add_searched(finished)
                else:
                    self.failures[key] = finished
        tables = table_rows(study, runs, {run.id: self._run_data[run.key] for run in runs})
        if not any(row["status"] == "ok" for row in tables["summary"]):
            return []
        summary, swept = pd.DataFrame(tables["summary"]), self._experiment.swept
        apps = pd.DataFrame(tables["apps"]) if tables["apps"] else summary[:0].assign(app="")
        comparison = compare(summary, swept, study.baseline)
        by_app = compare(apps, [*swept, "app"], study.baseline)
        table = designs(summary, comparison, by_app, self._experiment.varied, self._sizing)
        return list(table.to_dict("records"))
