"""`learned_bind` against untuned `late_bind` and `heft`, on systems that it never saw.

A weights file may follow the command, in place of the bundled one.
"""

import sys
import warnings
from typing import Any

import numpy as np
from scipy.stats import sem

import soc_sim
from benchmarks.common import Scorecard, classic, radio_mix, wall_seconds
from benchmarks.learned_bind.systems import for_testing

SYSTEMS, SEEDS = 50, 3
HELD = {"classic, gap 100": 1.044, "radio, gap 60": 1.005, "radio, gap 100": 1.013}
LEARNED = {"name": "learned_bind", **({"weights": sys.argv[1]} if sys.argv[1:] else {})}


def figures(platform: Any, workload: Any, seeds: int) -> np.ndarray:
    """[heft, late_bind or learned_bind; mean JET or p99 latency; seed]."""
    runs = [
        [
            soc_sim.simulate(platform, workload, name, seed, trace=False, engine="compiled").summary
            for seed in range(seeds)
        ]
        for name in ("heft", "late_bind", LEARNED)
    ]
    return np.array([[[r[m] for r in own] for m in ("mean_jet", "p99_latency")] for own in runs])


def change(ratios: np.ndarray) -> str:
    return f"{100 * (ratios.mean() - 1):+.1f}% ± {200 * sem(ratios):.1f}"


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    card, systems = Scorecard(), map(for_testing, range(SYSTEMS))
    found = [figures(platform, load | {"jobs": 1_000}, SEEDS).mean(2) for platform, load in systems]
    heft, late, learned = np.moveaxis(found, 0, 2)
    for name, other in (("heft", heft), ("late_bind", late)):
        jet, p99 = map(change, ratios := learned / other)
        print(f"against {name}: JET {jet}, its median ratio {np.median(ratios[0]):.3f}, p99 {p99}")
    card.at_least("% below late_bind on random systems", 100 - 100 * (learned / late)[0].mean(), 5)
    card.at_most("% above heft on the worst of them", 100 * (learned / heft)[0].max() - 100, 2)
    streams = {f"classic, gap {gap}": ("classic_soc", classic(2_000, gap)) for gap in (20, 60, 100)}
    streams |= {f"radio, gap {gap}": ("ds3_soc", radio_mix(2_000, gap)) for gap in (40, 60, 100)}
    for name, system in streams.items():
        _, late, learned = figures(*system, 10)
        jet, p99 = map(change, learned / late)
        what = f"{name}: JET {jet}, p99 {p99}; over late_bind's"
        card.at_most(what, (learned / late)[0].mean(), 1, HELD.get(name))
    long = radio_mix(20_000, 60)
    tasks = soc_sim.simulate("ds3_soc", long, "eft", trace=False).summary["tasks_completed"]
    seconds = wall_seconds("ds3_soc", long, LEARNED, trace=False, engine="compiled")
    card.at_least(
        "thousands of tasks a second on the radio mix", tasks / seconds / 1e3, 300, held=240
    )
    card.finish()
