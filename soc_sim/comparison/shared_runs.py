"""A scheduler that a swept option does not touch has one run for all of the option's values."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

Untouched = Mapping[str, Sequence[str]]
"""By scheduler, the swept paths that do not touch it."""


def at_every_point(
    runs: pd.DataFrame, points: Sequence[Mapping[str, Any]], untouched: Untouched
) -> pd.DataFrame:
    """Each shared run's rows, repeated for the sweep points that it stands for."""
    if not untouched or runs.empty:
        return runs
    grid = pd.DataFrame({path: pd.Series([p[path] for p in points]) for path in points[0]})
    rows, parts = runs.assign(_row=range(len(runs))), []
    for label, own in rows.groupby("scheduler", sort=False):
        paths = list(untouched.get(str(label), ()))
        on = [path for path in grid if path not in paths]
        own = own.drop(columns=paths).astype(dict.fromkeys(on, object))
        places = grid.astype(dict.fromkeys(on, object)).assign(_point=grid.index)
        parts.append(own.merge(places, on=on) if on else own.merge(places, "cross"))
    every = pd.concat(parts)
    ranks = {label: rank for rank, label in enumerate(runs["scheduler"].unique())}
    every["_rank"] = every["scheduler"].map(ranks)
    every = every.sort_values(["_point", "_rank", "_row"]).reset_index(drop=True)
    return every.astype(grid.dtypes.to_dict())[runs.columns]


def listed_once(table: pd.DataFrame, untouched: Untouched, rival: str | pd.Series) -> pd.DataFrame:
    """Without the rows that repeat another, as a path touches neither scheduler nor rival.

    The row that stays has None for that path.
    """
    rivals = pd.Series(rival, table.index)
    for path in [path for path in table if any(path in each for each in untouched.values())]:
        labels = [label for label, paths in untouched.items() if path in paths]
        alike = table["scheduler"].isin(labels) & rivals[table.index].isin(labels)
        if alike.any():
            is_first = table[path] == table.loc[alike, path].iloc[0]
            table = table.astype({path: object})
            table.loc[alike, path] = None
            table = table[~alike | is_first]
    return table.reset_index(drop=True)
