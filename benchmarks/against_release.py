"""How many times as fast this checkout is as the last release, in processor time.

Words that follow the command pick the cases whose names hold them.
"""

import gc
import sys
from collections.abc import Iterator, Sequence
from functools import partial
from time import process_time
from typing import Any, NamedTuple

import soc_sim
from benchmarks.common import Scorecard, best_in_turns, ds3_dvfs, ds3_soc, radio_mix
from benchmarks.releases import CHECKOUT, Version, last_release

# Two timings of the same code differ by about this much.
NO_SLOWER = 0.97
# These are written as a user's rule is, which may cost them a tenth.
AS_A_RULE = 0.9


class Greedy:
    """The manual's plug-in."""

    def decide(
        self, events: Sequence[soc_sim.Event], view: soc_sim.View
    ) -> Iterator[soc_sim.Assign]:
        for task in view.ready:
            best = min(view.candidates(task), key=lambda r: view.finish_time(task, r))
            yield soc_sim.Assign(task, best)


class Case(NamedTuple):
    scheduler: Any
    workload: Any = radio_mix(1000)
    platform: Any = "ds3_soc"
    engine: str = "simpy"
    target: float = NO_SLOWER


RULES = ["random", "round_robin", "met", "eft", "etf", "heft_rt", "heft", "peft", "late_bind"]
QUEUE = {
    "apps": [{"tasks": {"t": {"time": 1}}}],
    "arrivals": {"process": "poisson", "mean_gap": 1},
    "jobs": 10_000,
    "capacity": 2,
}
BATCHES = {"random_batches": {"count": 200}, "arrivals": {"process": "poisson", "mean_gap": 50}}
CLOUD = {"random_cloud": {"queues": 5, "clusters": 5}, "sharing": "fluid"}
CASES = {
    "eft": Case("eft", radio_mix(3000), target=1.3),
    "a user's plug-in": Case(Greedy, radio_mix(3000), target=1.3),
    **{name: Case(name) for name in ("etf", "heft", "deft", "edf", "priority")},
    **{name: Case(name, radio_mix(200)) for name in ("peft", "max_min", "lookahead_heft")},
    **{
        name: Case(name, target=AS_A_RULE) for name in ("random", "round_robin", "met", "late_bind")
    },
    **{name: Case(name, radio_mix(30)) for name in ("anneal", "masa")},
    "rollout, which forks": Case("rollout", radio_mix(2)),
    "heft with noise": Case("heft", radio_mix(500, noise={"cv": 0.3})),
    "eft on a shared bus": Case("eft", platform=ds3_soc("shared")),
    "heft on a shared bus": Case("heft", radio_mix(500), ds3_soc("shared")),
    "eft with governors and heat": Case("eft", radio_mix(300), ds3_dvfs("ondemand")),
    "eft on clusters": Case("eft", BATCHES, CLOUD),
    **{
        f"a full queue that must {what}": Case(
            "eft", QUEUE | {"when_full": what}, {"pes": {"p": {}}}
        )
        for what in ("wait", "drop", "pause")
    },
    "one job": Case("eft", radio_mix(1)),
    "one large graph": Case("heft", {"random_dag": {"tasks": 2000}}, {"random_soc": {"pes": 8}}),
    "a thousand PEs": Case("eft", QUEUE | {"jobs": 200}, {"pes": {"p": {"count": 1000}}}),
    **{
        f"compiled {name}": Case(name, radio_mix(100_000), engine="compiled", target=AS_A_RULE)
        for name in RULES
    },
}
HELD = {
    **dict.fromkeys(["eft", "a user's plug-in"], 1.2),
    **dict.fromkeys(["random", "round_robin", "met"], 0.75),
    **dict.fromkeys(["compiled random", "compiled round_robin", "compiled met"], 0.66),
    "late_bind": 0.37,
    "one job": 0.8,
    **dict.fromkeys(["masa", "rollout, which forks", "a full queue that must pause"], 0.9),
    "compiled late_bind": 0.85,
}


def seconds(name: str) -> float:
    """From the call of `simulate` to all its metrics, and on SimPy its trace."""
    case = CASES[name]
    gc.collect()
    began = process_time()
    soc_sim.simulate(
        case.platform,
        case.workload,
        case.scheduler,
        engine=case.engine,
        trace=case.engine == "simpy",
    )
    return process_time() - began


if __name__ == "__main__":
    card, versions = Scorecard(), [Version(last_release()), Version(CHECKOUT)]
    for name, case in CASES.items():
        if not sys.argv[1:] or any(word in name for word in sys.argv[1:]):
            timings = (partial(version.call, seconds, name) for version in versions)
            released, ours = best_in_turns(*timings, rounds=12)
            card.at_least(name, released / ours, case.target, HELD.get(name))
    card.finish()
