"""The speed of anneal's search, and its quality against HEFT."""

from statistics import fmean
from typing import Any

import soc_sim
from benchmarks.common import Scorecard, classic, radio_mix, timeout_seconds
from soc_sim.schedulers.search.anneal.scheduler import Anneal

EIGHT_PES = {"pes": {f"p{n}": {} for n in range(8)}, "interconnect": {"bandwidth": 1}}


def percent_below_heft(platform: Any, workloads: list[Any]) -> float:
    heft, anneal = (
        fmean(
            soc_sim.simulate(platform, workload, name, seed).summary["mean_jet"]
            for seed, workload in enumerate(workloads)
        )
        for name in ("heft", "anneal")
    )
    return 100 * (1 - anneal / heft)


if __name__ == "__main__":
    card = Scorecard()
    radio = radio_mix(300, 60, when_full="pause")
    scheduler = Anneal()
    summary = soc_sim.simulate("ds3_soc", radio, scheduler).summary
    assert scheduler.planner is not None
    rate = scheduler.planner.placements / summary["decision_seconds"]
    yardstick = min(timeout_seconds() for _ in range(5))
    card.at_least("million placements a second, radio mix", rate / 1e6, 20, held=14)
    card.at_least("placements for each timeout", rate * yardstick, 15, held=8.5)
    card.at_most("ms for each admission", 1e3 * summary["decision_seconds"] / 300, 25, held=30)
    card.at_least("% below heft, radio mix", percent_below_heft("ds3_soc", [radio] * 3), 7)
    for gap, target in ((20, 20), (60, 17), (100, 15)):
        gain = percent_below_heft("classic_soc", [classic(300, gap)] * 3)
        card.at_least(f"% below heft, classic DAG, gap {gap}", gain, target)
    for name, platform in (("3", "classic_soc"), ("8", EIGHT_PES)):
        sizes = (50, 100, 200, 300)
        gains = [
            percent_below_heft(platform, [{"random_dag": {"tasks": n, "seed": n}}]) for n in sizes
        ]
        each = ", ".join(f"{gain:.1f}" for gain in gains)
        card.at_least(f"% below heft, 50 to 300 tasks on {name} PEs ({each})", fmean(gains), 8)
    card.finish()
