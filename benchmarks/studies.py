"""What a study costs beyond its simulations, and what a second worker gains."""

from tempfile import TemporaryDirectory
from typing import Any

import soc_sim
from benchmarks.common import Scorecard, radio_mix, timed, wall_seconds


def study_seconds(experiment: dict[str, Any], workers: int) -> tuple[float, float]:
    """In all, and inside the simulations."""
    with TemporaryDirectory() as folder:
        total = timed(lambda: soc_sim.run(experiment, folder, workers=workers))
        return total, soc_sim.load_results(folder).summary["wall_seconds"].sum()


if __name__ == "__main__":
    card = Scorecard()
    tiny = {"platform": "classic_soc", "workload": {"apps": ["classic"]}, "seeds": 1000}
    total, inside = study_seconds({**tiny, "schedulers": ["eft", "heft"]}, workers=1)
    card.at_most("ms outside the simulation, for each of 2,000 runs", (total - inside) / 2, 10)

    workload = radio_mix(3000)
    seeds = round(45 / wall_seconds("ds3_soc", workload, "heft"))
    minute = {"platform": "ds3_soc", "workload": workload, "schedulers": ["heft"], "seeds": seeds}
    one, two = (study_seconds(minute, workers)[0] for workers in (1, 2))
    card.at_least(f"two workers against one, on a study of {one:.0f} s", one / two, 1.7)
    card.finish()
