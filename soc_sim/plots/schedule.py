"""What the timeline views draw."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Schedule:
    """One run's trace. `tasks` and `jobs` have the columns of tasks.csv and jobs.csv."""

    title: str
    time_unit: str
    resources: Mapping[str, str]
    """The type of each PE, by the PE's name, in platform order."""
    tasks: pd.DataFrame
    jobs: pd.DataFrame
