"""One run's tables, from a results folder or straight from a simulation."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from soc_sim.errors import InputError
from soc_sim.model.scenario import Scenario

_NEEDS = {
    "transfers": "a shared interconnect and ",
    "pareto": "the scheduler mopso and ",
    **dict.fromkeys(["domains", "power"], "a governor, a thermal model or a cap, and "),
}


@dataclass(frozen=True)
class RunTables:
    title: str
    summary: Mapping[str, Any]
    scenario: Scenario
    optional: Callable[[str], pd.DataFrame | None]
    """Reads the table of that name, if the run has one."""

    def required(self, name: str) -> pd.DataFrame:
        if (table := self.optional(name)) is None:
            raise self.lacks(name)
        return table

    def lacks(self, name: str) -> InputError:
        failed = self.summary["status"] != "ok"
        cause = "it did not finish" if failed else f"that needs {_NEEDS.get(name, '')}'trace: true'"
        return InputError(f"the run of {self.title} has no {name} table; {cause}")
