"""How often each scheduler does better than each other, as well, or worse, on the same jobs."""

from collections.abc import Sequence
from itertools import permutations

import numpy as np
import pandas as pd

from soc_sim.comparison.settings import short_names
from soc_sim.comparison.statistics import ROUNDING, WALL_CLOCK
from soc_sim.comparison.tables import Table, key_text
from soc_sim.results.metrics import describe

OUTCOMES = ["better", "equal", "worse"]


def pairwise(
    runs: pd.DataFrame, by: Sequence[str], pooled: Sequence[str], metric: str
) -> pd.DataFrame:
    """A row for each value of `by` and ordered pair of schedulers, with counts of runs."""
    labels = list(runs["scheduler"].unique())
    pairs = np.array(list(permutations(range(len(labels)), 2)), int).reshape(-1, 2)
    point = _numbered(runs, by)
    contest = _numbered(runs, [*by, *pooled, "seed"])
    place = contest, pd.Index(labels).get_indexer(pd.Index(runs["scheduler"]))
    scores = np.full((contest.max() + 1, len(labels)), np.nan)
    # A scheduler that was trained several times enters with its mean.
    means = runs[metric].astype(float).groupby(list(place)).transform("mean")
    scores[place] = describe(metric).sign * means
    engines = np.zeros(scores.shape, int)
    if metric.endswith(WALL_CLOCK) and "engine" in runs:
        engines[place] = _numbered(runs, ["engine"])
    ids = np.full(scores.shape, -1)
    ids[place] = _numbered(runs, ["run"]) if "run" in runs else np.arange(len(runs))
    point_of_contest = point[np.unique(contest, return_index=True)[1]]

    counts = np.zeros((point.max() + 1, len(pairs), len(OUTCOMES)), int)
    for number, (first, second) in enumerate(pairs):
        own, other = scores[:, first], scores[:, second]
        equal = np.isclose(own, other, rtol=ROUNDING, atol=0)
        outcomes = np.column_stack([(own < other) & ~equal, equal, (own > other) & ~equal])
        # Two runs that stand for several sweep points meet only once.
        met = pd.Index(ids[:, first] * (len(runs) + 1) + ids[:, second]).duplicated()
        comparable = (engines[:, first] == engines[:, second]) & ~met
        np.add.at(counts[:, number], point_of_contest[comparable], outcomes[comparable])

    first_rows = np.unique(point, return_index=True)[1]
    table = runs[list(by)].iloc[first_rows.repeat(len(pairs))].reset_index(drop=True)
    table["metric"] = metric
    table[["scheduler", "versus"]] = np.array(labels, object)[np.tile(pairs, (len(counts), 1))]
    table[OUTCOMES] = counts.reshape(-1, len(OUTCOMES))
    return table[table[OUTCOMES].any(axis=1)].reset_index(drop=True)


def losses(
    runs: pd.DataFrame, swept: Sequence[str], metric: str, scheduler: str, versus: str
) -> pd.DataFrame:
    """A row for each run that is worse than one of `versus` on the same jobs, the worst first."""
    keys = [*swept, "seed"]
    own, other = (
        runs.loc[runs["scheduler"] == label, [*keys, metric, "run"]].set_axis(
            [*keys, f"{side}value", f"{side}run"], axis=1
        )
        for label, side in ((scheduler, ""), (versus, "versus_"))
    )
    pairs = own.merge(other, on=keys).drop_duplicates(["run", "versus_run"])
    value, rival = pairs["value"].astype(float), pairs["versus_value"].astype(float)
    pairs["loss"] = describe(metric).sign * (value - rival) / rival.abs()
    lost = pairs.assign(by=(value - rival).abs())[pairs["loss"] > ROUNDING]
    # Every loss to a 0 is infinite, so those go by their size.
    lost = lost.sort_values(["loss", "by"], ascending=False, ignore_index=True)
    return lost[[*keys, "value", "versus_value", "loss", "run", "versus_run"]]


def pairwise_table(counts: pd.DataFrame, by: Sequence[str]) -> Table:
    """A row and a column for each scheduler. Counts are added up over swept paths not in `by`."""
    labels = list(dict.fromkeys([*counts["scheduler"], *counts["versus"]]))
    keys = [*by, "scheduler"]
    named = counts.assign(**{path: list(map(key_text, counts[path])) for path in by})
    totals = named.groupby([*keys, "versus"], sort=False)[OUTCOMES].sum()
    cells: dict[tuple[str, ...], dict[str, str]] = {}
    for (*key, versus), outcomes in zip(totals.index, totals.to_numpy().tolist(), strict=True):
        cells.setdefault(tuple(key), {})[versus] = " / ".join(map(str, outcomes))
    return Table(
        f"Better / equal / worse, by {describe(counts['metric'].iloc[0]).title}",
        [*short_names(by).values(), "scheduler", *(f"vs {label}" for label in labels)],
        [[*key, *(row.get(label, "-") for label in labels)] for key, row in cells.items()],
        len(keys),
        ["Each cell counts the row's runs against the column's on the same jobs."],
    )


def _numbered(runs: pd.DataFrame, keys: Sequence[str]) -> np.ndarray:
    if not keys:
        return np.zeros(len(runs), int)
    return runs.groupby(list(keys), sort=False, dropna=False).ngroup().to_numpy()
