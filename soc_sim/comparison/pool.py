"""The swept paths that a study compares over, as it does over seeds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from soc_sim.comparison.paths import short_names


@dataclass(frozen=True)
class Pool:
    paths: tuple[str, ...] = ()
    sampled: tuple[str, ...] = ()
    """Those whose values are independent draws, such as graphs. The others are chosen settings."""

    @classmethod
    def of(cls, experiment: Mapping[str, Any]) -> "Pool":
        """From an experiment whose applications are written out."""
        paths = tuple(experiment.get("pool") or ())
        return cls(paths, tuple(p for p in paths if _is_sampled(p, experiment["sweep"][p])))

    def __bool__(self) -> bool:
        return bool(self.paths)

    def others(self, swept: Sequence[str]) -> list[str]:
        return [path for path in swept if path not in self.paths]

    def without(self, path: str | None) -> "Pool":
        return Pool(*(tuple(p for p in each if p != path) for each in (self.paths, self.sampled)))

    def note(
        self, runs: pd.DataFrame, has_intervals: bool, names: Mapping[str, str] | None = None
    ) -> str:
        names = names or short_names(self.paths)
        counts = {name: runs[path].nunique() for path, name in names.items()}
        parts = [f"{count:,} values of {name}" for name, count in counts.items() if count > 1]
        seeds = runs["seed"].nunique()
        over = " and ".join([*parts, f"{seeds:,} seeds" if seeds > 1 else "one seed"])
        if has_intervals:
            return f"Means over {over}, with 95% confidence intervals."
        return f"Means over {over}. Intervals need seeds or graphs that give different results."


def _is_sampled(path: str, values: Any) -> bool:
    steps = path.split(".")
    if steps[-1] == "seed":
        return True
    return steps[0] == "workload" and isinstance(values, list) and all(map(_is_graph, values))


def _is_graph(value: Any) -> bool:
    """A generated one is not: two that share a seed are related."""
    if isinstance(value, list):
        return bool(value) and all(map(_is_graph, value))
    return isinstance(value, dict) and (
        isinstance(value.get("tasks"), dict | list)
        or _is_graph(value.get("app", value.get("apps")))
    )
