"""What governors, heat and a cap cost to simulate."""

from collections.abc import Iterator, Sequence
from functools import partial

from benchmarks.common import Scorecard, best_in_turns, ds3_dvfs, radio_mix, tenfold, wall_seconds
from soc_sim import Assign, Event, View


def seconds_with_gaps(gap: float) -> float:
    workload = radio_mix(200, arrivals={"process": "periodic", "gap": gap})
    return wall_seconds(ds3_dvfs("ondemand"), workload, "eft")


class OneEach:
    """A rule would score every core for every task, which would hide the cap's own cost."""

    def decide(self, events: Sequence[Event], view: View) -> Iterator[Assign]:
        return map(Assign, view.ready, view.resources)


def seconds_under_a_cap(cores: int, watts_each: float) -> float:
    """Each core has its own clock, and one task for each is ready at once."""
    levels = [{"mhz": 250 * n, "volts": 0.5 + n / 8} for n in range(1, 5)]
    core = {"count": cores, "per_clock": 1, "power": {"busy": 1, "idle": 0.1}, "levels": levels}
    platform = {"pes": {"c": core}, "power": {"cap": cores * watts_each}}
    return wall_seconds(platform, {"tasks": {"t": {"time": 3, "count": cores}}}, OneEach)


if __name__ == "__main__":
    card = Scorecard()
    for name in ("eft", "etf", "heft"):
        managed, plain = best_in_turns(
            partial(wall_seconds, ds3_dvfs("ondemand"), radio_mix(500), name),
            partial(wall_seconds, "ds3_soc", radio_mix(500), name),
            rounds=5,
        )
        card.at_most(
            f"ondemand and five thermal nodes against neither, {name}", managed / plain, 4, held=5
        )
    # The chip cools down fully within the middle gap, so only polling could make the last dearer.
    busy, cooled, idle = best_in_turns(*(partial(seconds_with_gaps, g) for g in (1e3, 1e5, 1e8)))
    card.at_most("gaps of 100 ms against 1 ms", cooled / busy, 2)
    card.at_most("gaps of 100 s against 100 ms", idle / cooled, 1.3)
    tight, loose = best_in_turns(*(partial(seconds_under_a_cap, 200, w) for w in (0.4, 5)))
    card.at_most("200 clocks under a tight cap against a loose one", tight / loose, 3)
    for what, watts in ("lowers the levels", 0.4), ("holds starts", 0.1):
        ratio = tenfold(*(partial(seconds_under_a_cap, cores, watts) for cores in (100, 1000)))
        card.at_most(f"ten times the clocks, under a cap that {what}", ratio, 20, held=24)
    card.finish()
