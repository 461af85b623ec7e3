"""Why a sizing study's answer may not hold, in the same words wherever the answer is given."""

import pandas as pd

from soc_sim.results.chance import Chance
from soc_sim.results.designs import MEETS


def one_seed_doubt(chance: Chance | None, checks: pd.DataFrame) -> str:
    """`checks` has the designs that a search ran again on fresh seeds."""
    if not (chance and chance.matters) or (checks["verdict"] == MEETS).any():
        return ""
    verb = "depend" if chance.in_workload else "may depend"
    problem = "one seed cannot show how sure the verdicts are"
    return f"The results {verb} on the seed, and {problem}; set 'seeds' to 10 or more."
