"""What governors and heat cost to simulate."""

from functools import partial

from benchmarks.common import Scorecard, best_in_turns, ds3_dvfs, radio_mix, wall_seconds


def seconds_with_gaps(gap: float) -> float:
    workload = radio_mix(200, arrivals={"process": "periodic", "gap": gap})
    return wall_seconds(ds3_dvfs("ondemand"), workload, "eft")


if __name__ == "__main__":
    card = Scorecard()
    for name in ("eft", "etf", "heft"):
        managed, plain = best_in_turns(
            partial(wall_seconds, ds3_dvfs("ondemand"), radio_mix(500), name),
            partial(wall_seconds, "ds3_soc", radio_mix(500), name),
            rounds=5,
        )
        card.at_most(f"ondemand and five thermal nodes against neither, {name}", managed / plain, 4)
    # The chip cools down fully within the middle gap, so only polling could make the last dearer.
    busy, cooled, idle = best_in_turns(*(partial(seconds_with_gaps, g) for g in (1e3, 1e5, 1e8)))
    card.at_most("gaps of 100 ms against 1 ms", cooled / busy, 2)
    card.at_most("gaps of 100 s against 100 ms", idle / cooled, 1.3)
    card.finish()
