"""A sizing study's question and answer, as the report puts it."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from soc_sim.comparison.designs import Design
from soc_sim.comparison.designs_table import doubts
from soc_sim.model.sizing import Limit, Sizing
from soc_sim.plots.charts.study_runs import StudyRuns
from soc_sim.plots.report.tables import cut


@dataclass(frozen=True)
class Designs:
    sizing: Sizing
    table: pd.DataFrame
    """With the columns of designs.csv."""
    conditions: Sequence[str]
    """The swept paths whose every value has its own best design."""
    space: int
    """How many points the sweep has, of which a search tries some."""
    scattered: bool
    seed_doubt: str
    """A sentence, if one seed is too few."""

    def name(self, design: Design, runs: StudyRuns) -> str:
        chosen = {path: design[path] for path in runs.swept if path not in self.conditions}
        return runs.settings.title(chosen, runs.time_unit)


def answer(designs: Designs, runs: StudyRuns) -> str:
    """To follow the `goal`."""
    table, fixed = designs.table, list(designs.conditions)
    winners = table[table["best"]].drop_duplicates(fixed or "best").to_dict("records")
    cases = len(table[fixed].drop_duplicates()) if fixed else 1
    tried = len(runs.summary[runs.swept].drop_duplicates()) if runs.swept else 1
    partial = bool(designs.sizing.search) and tried < designs.space
    rows = table.to_dict("records")
    doubted = list(filter(None, (doubts(best, rows, fixed, designs.sizing) for best in winners)))
    if not winners:
        found = f"No design {'that was tried ' * partial}meets the constraints."
    elif cases > 1:
        share = "each" if len(winners) == cases else f"{len(winners):,}"
        found = f"The table highlights one for {share} of the {cases:,} workloads."
        if doubted:
            found += f" Its notes cast doubt on {len(doubted):,} of them."
    else:
        name = ", ".join(filter(None, [designs.name(winners[0], runs), winners[0]["scheduler"]]))
        name = cut(name)
        caveat = f", but {cut(doubted[0])}" if doubted else ""
        found = f"The best {'found ' * partial}is {name}{caveat}."
    if partial:
        found += f" The search tried {tried:,} of {designs.space:,} points, so a better may exist."
    return f"{found} {designs.seed_doubt}".rstrip()


def best_first(runs: StudyRuns, designs: Designs) -> StudyRuns:
    """With the sweep points of the best designs before the others."""
    if not runs.swept:
        return runs
    winners = pd.MultiIndex.from_frame(designs.table.loc[designs.table["best"], runs.swept])
    won = pd.MultiIndex.from_frame(runs.summary[runs.swept]).isin(winners)
    return StudyRuns(pd.concat([runs.summary[won], runs.summary[~won]]), runs.swept)


def goal(sizing: Sizing, runs: StudyRuns) -> str:
    limits = [
        f"{runs.label(name)} {' and '.join(bounds(limit))}"
        for name, limit in sizing.constraints.items()
    ]
    extreme = "highest" if sizing.maximise else "lowest"
    wish = f"The best design has the {extreme} {runs.label(sizing.objective)}"
    return f"{wish} among those with {', and '.join(limits)}." if limits else f"{wish}."


def bounds(limit: Limit) -> dict[str, float]:
    """The ends that a limit has, by their words."""
    ends = {"at least": limit.at_least, "at most": limit.at_most}
    return {f"{side} {value:.12g}": value for side, value in ends.items() if value is not None}


def deciding_metrics(sizing: Sizing) -> list[str]:
    """Constraints first: their curves show where designs start to meet them."""
    return [*sizing.constraints, sizing.objective]
