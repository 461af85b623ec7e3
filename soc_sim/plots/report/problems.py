"""The runs that a reader must know of before trusting the figures."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from soc_sim.comparison.runs import too_short
from soc_sim.plots.charts.study_runs import StudyRuns
from soc_sim.plots.report.tables import cut

_MOST_EXAMPLES = 12


def problems_of(runs: StudyRuns, baseline: str) -> dict[str, Any]:
    summary = runs.summary
    failed, infeasible = (summary[summary["status"] == word] for word in ("failed", "infeasible"))
    overloaded = summary[summary.get("overloaded", summary["run"]).eq(True)]
    compared = summary["scheduler"].nunique() > 1
    return {
        "failed": _examples(runs, failed, ["scheduler"], "error"),
        "failed_baseline": baseline if compared and baseline in set(failed["scheduler"]) else None,
        "infeasible": _examples(runs, infeasible, list(runs.short_names), "error"),
        "overloaded": _examples(runs, overloaded, ["scheduler"], "overload"),
        "too_short": _examples(runs, summary[too_short(summary)], ["scheduler"], "overload"),
    }


def _name(runs: StudyRuns, group: dict[str, Any]) -> str:
    return (
        group["scheduler"] if "scheduler" in group else runs.settings.title(group, runs.time_unit)
    )


def _examples(
    runs: StudyRuns, affected: pd.DataFrame, by: Sequence[str], reason: str
) -> dict[str, Any] | None:
    """How many runs are affected, with an example for each scheduler or sweep point."""
    if affected.empty:
        return None
    groups = affected.groupby(list(by), sort=False, dropna=False)
    firsts = affected.assign(alike=groups["run"].transform("size")).drop_duplicates(list(by))
    return {
        "count": len(affected),
        "more": max(0, len(firsts) - _MOST_EXAMPLES),
        "examples": [
            {
                "name": cut(_name(runs, {key: row[key] for key in by})),
                "count": row["alike"],
                "run": row["run"],
                "reason": cut(row[reason]),
            }
            for row in firsts.head(_MOST_EXAMPLES).to_dict("records")
        ],
    }
