"""Every figure is a ratio within one run, so it carries over from machine to machine."""

import sys
from collections.abc import Callable
from pathlib import Path
from statistics import fmean
from time import perf_counter
from typing import Any

import simpy
import yaml

import soc_sim

PLATFORMS = Path(__file__).parents[1] / "workloads/platforms"
RADIO_APPS = [
    *(
        {"app": name, "weight": 2}
        for name in ("wifi_tx", "wifi_rx", "range_detection", "temporal_mitigation")
    ),
    "single_carrier_tx",
    "single_carrier_rx",
]


def radio_mix(jobs: int, mean_gap: float = 100, **more: Any) -> dict[str, Any]:
    arrivals = {"process": "poisson", "mean_gap": mean_gap}
    return {"apps": RADIO_APPS, "arrivals": arrivals, "jobs": jobs, "capacity": 12, **more}


def classic(jobs: int, mean_gap: float) -> dict[str, Any]:
    arrivals = {"process": "poisson", "mean_gap": mean_gap}
    full = {"capacity": 3, "when_full": "pause"}
    return {"apps": ["classic"], "arrivals": arrivals, "jobs": jobs, **full}


def ds3_soc(model: str) -> dict[str, Any]:
    platform = yaml.safe_load((PLATFORMS / "ds3_soc.yaml").read_text())
    platform["interconnect"]["model"] = model
    return platform


def ds3_dvfs(governor: str) -> dict[str, Any]:
    platform = yaml.safe_load((PLATFORMS / "ds3_dvfs.yaml").read_text())
    for cores in ("a7", "a15"):
        platform["pes"][cores]["governor"] = governor
    return platform


def timeout_seconds(count: int = 100_000) -> float:
    """The yardstick: what one bare SimPy timeout costs."""

    def ticker(env: simpy.Environment) -> Any:
        for _ in range(count):
            yield env.timeout(1)

    env = simpy.Environment()
    env.process(ticker(env))
    return timed(env.run) / count


def timed(work: Callable[[], object]) -> float:
    began = perf_counter()
    work()
    return perf_counter() - began


def wall_seconds(platform: Any, workload: Any, scheduler: Any, **how: Any) -> float:
    return float(soc_sim.simulate(platform, workload, scheduler, **how).summary["wall_seconds"])


def best_in_turns(*timings: Callable[[], float], rounds: int = 3) -> list[float]:
    """The least of each. Taking turns lets a machine's slow spells fall on all alike."""
    taken = [[timing() for timing in timings] for _ in range(rounds)]
    return [min(times) for times in zip(*taken, strict=True)]


def tenfold(small: Callable[[], float], large: Callable[[], float]) -> float:
    """The ratio of two times. Ten small runs last as long as a large one, so both meet noise."""
    little, big = best_in_turns(lambda: fmean(small() for _ in range(10)), large)
    return big / little


class Scorecard:
    """Where a target is out of reach, or within the noise of a timing, `held` is the level that
    has been reached, with room for that noise. Only a figure that is worse than that fails."""

    def __init__(self) -> None:
        self._has_regressed = False

    def at_most(self, what: str, value: float, target: float, held: float | None = None) -> None:
        limit = target if held is None else held
        self._record(what, value, f"at most {target:g}", value <= target, value <= limit)

    def at_least(self, what: str, value: float, target: float, held: float | None = None) -> None:
        limit = target if held is None else held
        self._record(what, value, f"at least {target:g}", value >= target, value >= limit)

    def finish(self) -> None:
        sys.exit(int(self._has_regressed))

    def _record(self, what: str, value: float, target: str, is_met: bool, is_held: bool) -> None:
        self._has_regressed |= not (is_met or is_held)
        verdict = "ok" if is_met else "short of it, as before" if is_held else "REGRESSED"
        print(f"{what:68} {value:9.2f}  {target:14} {verdict}", flush=True)
