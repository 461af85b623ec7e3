"""Why a sizing study's answer may not hold, in the same words wherever the answer is given."""

from collections.abc import Sequence

import pandas as pd

from soc_sim.comparison.chance import Chance
from soc_sim.comparison.designs import MEETS, Design, is_strained, merit
from soc_sim.model.sizing import Sizing


def one_seed_doubt(chance: Chance | None, checks: pd.DataFrame) -> str:
    """`checks` has the designs that a search ran again on fresh seeds."""
    if not (chance and chance.matters) or (checks["verdict"] == MEETS).any():
        return ""
    verb = "depend" if chance.in_workload else "may depend"
    problem = "one seed cannot show how sure the verdicts are"
    return f"The results {verb} on the seed, and {problem}; set 'seeds' to 10 or more."


def doubts(best: Design, designs: Sequence[Design], fixed: Sequence[str], sizing: Sizing) -> str:
    """To follow a "but". Its rivals are the `designs` that share its values of `fixed`."""
    found = [best["caveat"]] if best["caveat"] else []
    if best["within_noise"]:
        found.append("it meets a limit only within noise")
    own = merit(best, sizing).objective
    if any(
        rival["within_noise"]
        and not is_strained(rival)
        and all(rival[name] == best[name] for name in fixed)
        and merit(rival, sizing).objective < own
        for rival in designs
    ):
        found.append("a better design breaks a limit only within noise")
    return "; ".join(found)
