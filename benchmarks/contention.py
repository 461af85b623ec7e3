"""What the shared interconnect costs to simulate."""

from functools import partial
from typing import Any

from benchmarks.common import Scorecard, best_in_turns, ds3_soc, radio_mix, tenfold, wall_seconds


def fan_out_seconds(transfers: int, scheduler: str) -> float:
    """All the transfers start together and end one by one, each making another task ready."""
    tasks: dict[str, Any] = {"source": {"time": {"a": 1}}}
    for n in range(transfers):
        tasks[f"x{n}"] = {"time": {"b": 0.01}, "after": {"source": 100 + n}}
        tasks[f"y{n}"] = {"time": {"b": 0.01}, "after": [f"x{n}"]}
    platform = {
        "pes": {"a": {}, "b": {"count": 4}},
        "interconnect": {"model": "shared", "bandwidth": 10},
    }
    return wall_seconds(platform, {"tasks": tasks}, scheduler)


if __name__ == "__main__":
    card = Scorecard()
    for name in ("eft", "heft"):
        shared, ideal = best_in_turns(
            partial(wall_seconds, ds3_soc("shared"), radio_mix(1000), name),
            partial(wall_seconds, ds3_soc("ideal"), radio_mix(1000), name),
            rounds=5,
        )
        card.at_most(f"shared against ideal on the radio mix, {name}", shared / ideal, 3)
        ratio = tenfold(partial(fan_out_seconds, 500, name), partial(fan_out_seconds, 5000, name))
        card.at_most(f"time for 10 times the concurrent transfers, {name}", ratio, 15)
    card.finish()
