"""What the shared interconnect, the mesh and the memory cost to simulate."""

import warnings
from functools import partial
from itertools import product
from typing import Any

import yaml

import soc_sim
from benchmarks.common import (
    PLATFORMS,
    RADIO_APPS,
    Scorecard,
    best_in_turns,
    ds3_soc,
    radio_mix,
    tenfold,
    timed,
    wall_seconds,
)

MESH = {"mesh": {"columns": 8}}


def fan_out_seconds(transfers: int, scheduler: str, **interconnect: Any) -> float:
    """All the transfers start together and end one by one, each making another task ready."""
    tasks: dict[str, Any] = {"source": {"time": {"a": 1}}}
    for n in range(transfers):
        tasks[f"x{n}"] = {"time": {"b": 0.01}, "after": {"source": 100 + n}}
        tasks[f"y{n}"] = {"time": {"b": 0.01}, "after": [f"x{n}"]}
    platform = {
        "pes": {"a": {}, "b": {"count": 63 if interconnect else 4}},
        "interconnect": {"model": "shared", "bandwidth": 10, **interconnect},
    }
    return wall_seconds(platform, {"tasks": tasks}, scheduler)


def many_core_seconds(scheduler: str, **interconnect: Any) -> float:
    """64 PEs of four types at about half their load, with data that the bus can just carry."""
    platform = {
        "pes": {name: {"count": 16} for name in "abcd"},
        "interconnect": {"model": "shared", "bandwidth": 10, "latency": 0.1, **interconnect},
    }
    app = {"random_dag": {"tasks": 40, "ccr": 0.02}}
    workload = {"apps": [app], "arrivals": {"process": "poisson", "mean_gap": 20}, "jobs": 150}
    return wall_seconds(platform, workload, scheduler)


def radio_memory_seconds(scheduler: str, engine: str, bandwidth: float | None) -> float:
    """Each task wants a bandwidth of 1 on its fastest PE. A memory of 4 doubles the mean JET."""
    apps = []
    for entry in RADIO_APPS:
        name, weight = (entry, 1) if isinstance(entry, str) else entry.values()
        app = yaml.safe_load((PLATFORMS.parent / f"apps/{name}.yaml").read_text())
        for task in app["tasks"].values() if bandwidth else ():
            times = task["time"] if "time" in task else app["kernels"][task["kernel"]]
            task["traffic"] = min(times.values()) if isinstance(times, dict) else times
        apps.append({"app": app, "weight": weight})
    platform = ds3_soc("ideal") | {"memory": {"bandwidth": bandwidth}}
    workload = radio_mix(1000 if engine == "simpy" else 20_000) | {"apps": apps}
    return wall_seconds(platform, workload, scheduler, engine=engine)


def headset_seconds(scheduler: str, engine: str, bandwidth: float | None) -> float:
    """The bundled example, at the bandwidth at which its tasks wait the most."""
    platform = yaml.safe_load((PLATFORMS / "headset_soc.yaml").read_text())
    platform["memory"] = {"bandwidth": bandwidth}
    experiment = yaml.safe_load((PLATFORMS.parents[1] / "experiments/headset.yaml").read_text())
    workload = experiment["workload"] | {"duration": 20_000 if engine == "simpy" else 400_000}
    with warnings.catch_warnings(action="ignore", category=soc_sim.InputWarning):
        return wall_seconds(platform, workload, scheduler, engine=engine)


def shared_seconds_per_job(scheduler: str, engine: Any, jobs: int) -> float:
    run = partial(soc_sim.simulate, ds3_soc("shared"), radio_mix(jobs), scheduler)
    return timed(partial(run, trace=False, engine=engine)) / jobs


def check(card: Scorecard, name: str) -> None:
    shared, ideal = best_in_turns(
        partial(wall_seconds, ds3_soc("shared"), radio_mix(1000), name),
        partial(wall_seconds, ds3_soc("ideal"), radio_mix(1000), name),
        rounds=5,
    )
    card.at_most(f"shared against ideal on the radio mix, {name}", shared / ideal, 3, held=3.6)
    for where, more, target in (("bus", {}, 15), ("mesh", MESH, 20)):
        ratio = tenfold(*(partial(fan_out_seconds, n, name, **more) for n in (500, 5000)))
        card.at_most(f"10 times the concurrent transfers on a {where}, {name}", ratio, target)
    mesh, bus = best_in_turns(*(partial(many_core_seconds, name, **more) for more in (MESH, {})))
    card.at_most(f"a mesh of 64 PEs against a shared bus, {name}", mesh / bus, 3)
    memories = ("headset", headset_seconds, 6.4), ("radio mix", radio_memory_seconds, 4)
    for (case, seconds, bandwidth), engine in product(memories, ("simpy", "compiled")):
        limited, free = best_in_turns(
            *(partial(seconds, name, engine, b) for b in (bandwidth, None))
        )
        what = f"a limited memory against none, {case}, {engine}, {name}"
        card.at_most(what, limited / free, 3, held=9 if case == "radio mix" else None)
    slow, fast = best_in_turns(
        partial(shared_seconds_per_job, name, "simpy", 2000),
        partial(shared_seconds_per_job, name, "compiled", 50_000),
    )
    card.at_least(f"compiled against SimPy on a shared bus, {name}", slow / fast, 25)


if __name__ == "__main__":
    card = Scorecard()
    for name in ("eft", "heft"):
        check(card, name)
    card.finish()
