"""Two generators of random systems that share no code: one to train on, and one to test on."""

import math
import random
from typing import Any

import soc_sim
from benchmarks.scenarios import System


def for_testing(number: int) -> System:
    """The bundled families of graphs, on the papers' platform or on a few kinds of core."""
    rng = random.Random(f"test {number}")
    platform: dict[str, Any] = {"random_soc": {"pes": rng.randint(3, 12)}}
    if rng.random() < 0.5:
        speeds = rng.sample([0.5, 1, 1.5, 2, 3], rng.randint(2, 4))
        pes = {f"core{n}": {"count": rng.randint(1, 4), "speed": s} for n, s in enumerate(speeds)}
        platform = {"pes": pes, "interconnect": {"bandwidth": 1, "latency": rng.choice([0, 0.5])}}
    apps = [
        {
            "name": f"app{app}",
            "generated": {
                "family": rng.choice(["random_dag", "fft", "gaussian_elimination", "fork_join"]),
                "tasks": rng.randint(10, 60),
                "ccr": _between(rng, 0.1, 3),
                "heterogeneity": rng.uniform(0.2, 1.5),
                "mean_time": _between(rng, 5, 30),
                "seed": rng.randrange(10**6),
            },
        }
        for app in range(rng.randint(1, 3))
    ]
    return _at_a_share_of_saturation(
        platform, {"apps": apps, "capacity": 12}, rng.uniform(0.5, 0.95)
    )


def for_training(number: int, least_share: float) -> System:
    """Graphs of many shapes and of very unequal tasks, on chips with or without accelerators."""
    rng = random.Random(f"train {number}")
    # A third are like profiled chips: big and little cores, accelerators, and cheap transfers.
    is_soc = rng.random() < 1 / 3
    types, most = rng.choice([(2, 4), (3, 3), (4, 3), (3, 1), (5, 1), (8, 1), (11, 1)])
    spread = rng.choice([0, 0, 0.3, 0.7])
    speeds = {f"cpu{n}": rng.lognormvariate(0, spread) for n in range(types)}
    if is_soc:
        speeds = {"big": 1, "little": 1 / rng.uniform(1.3, 3.5)}
    pes: dict[str, Any] = {
        n: {"count": rng.randint(2, 6) if is_soc else rng.randint(1, most)} for n in speeds
    }
    units = rng.randint(1, 4) if is_soc else rng.choice([0, 0, 0, 0, 1, 2])
    gains = {f"unit{n}": _between(rng, 3, 40) for n in range(units)}
    pes |= {name: {"count": rng.randint(1, 4), "accelerator": True} for name in gains}
    ccr = _between(rng, 0.005, 0.5) if is_soc else _between(rng, 0.04, 4)
    apps = [
        _application(rng, f"app{n}", speeds, gains, ccr * _between(rng, 0.5, 2), is_soc)
        for n in range(rng.randint(2, 6) if is_soc else rng.choice([1, 1, 2, 3, 5]))
    ]
    workload = {"apps": apps, "capacity": rng.choice([3, 6, 12, 12])}
    workload["noise"] = rng.choice([None] * 7 + [{"cv": 0.2}])
    platform = {"pes": pes, "interconnect": {"bandwidth": 1}}
    return _at_a_share_of_saturation(platform, workload, rng.uniform(least_share, 1.1))


def _application(
    rng: random.Random,
    name: str,
    speeds: dict[str, float],
    gains: dict[str, float],
    ccr: float,
    is_soc: bool,
) -> dict[str, Any]:
    stages = rng.choice([_layers, _pipelines, _nested, _wavefront])(
        rng, round(_between(rng, 5, 55))
    )
    scale, uneven, unrelated = _between(rng, 5, 30), rng.uniform(0.1, 1.1), rng.uniform(0.03, 0.6)
    if is_soc:
        uneven, unrelated = rng.uniform(0.6, 1.6), rng.uniform(0.03, 0.25)
    repeats, kernels = rng.random() < (0.8 if is_soc else 0.3), {}
    tasks = {}
    for task, (stage, parents) in enumerate(stages):
        size = scale * rng.lognormvariate(-(uneven**2) / 2, uneven)
        times = {kind: size / s * rng.lognormvariate(0, unrelated) for kind, s in speeds.items()}
        if gains and rng.random() < 0.3:
            kind = rng.choice(list(gains))
            times = {each: 4 * time for each, time in times.items()}
            times[kind] = 4 * size / gains[kind]
        times = kernels.setdefault(stage if repeats else ~task, times)
        tasks[f"t{task}"] = {
            "time": {kind: float(f"{time:.3g}") for kind, time in times.items()},
            "after": {
                f"t{p}": float(f"{ccr * scale * rng.uniform(0.2, 1.8):.3g}") for p in parents
            },
        }
    return {"name": name, "tasks": tasks}


Stages = list[tuple[int, list[int]]]
"""For each task: a number that alike tasks share, and its parents."""


def _layers(rng: random.Random, size: int) -> Stages:
    tasks: Stages = [(0, [])]
    above, width, most = [0], rng.randint(2, 10), rng.randint(1, 4)
    while len(tasks) < size:
        first = len(tasks)
        for _ in range(rng.randint(1, width)):
            tasks.append((first, rng.sample(above, rng.randint(1, min(most, len(above))))))
        above = list(range(first, len(tasks)))
    return [*tasks, (len(tasks), above)] if rng.random() < 0.5 else tasks


def _pipelines(rng: random.Random, size: int) -> Stages:
    tasks: Stages = [(0, [])]
    lanes = rng.randint(2, max(2, size // 2))
    above = [0] * lanes
    for stage in range(1, 1 + max(1, size // lanes)):
        first = len(tasks)
        tasks += [(stage, [parent]) for parent in above]
        above = list(range(first, len(tasks)))
    return [*tasks, (len(tasks), above)]


def _nested(rng: random.Random, size: int) -> Stages:
    tasks: Stages = []

    def grow(parents: list[int], room: int) -> list[int]:
        if room <= 1:
            tasks.append((len(tasks) % 5, parents))
            return [len(tasks) - 1]
        if rng.random() < 0.5:
            first = rng.randint(1, room - 1)
            return grow(grow(grow(parents, first), 1), room - first - 1)
        ways = rng.randint(2, min(room, 5))
        return [end for _ in range(ways) for end in grow(parents, room // ways)]

    grow(grow([], 1), size)
    return tasks


def _wavefront(rng: random.Random, size: int) -> Stages:
    width = rng.randint(2, 8)
    shifts = [0, rng.randint(1, width - 1)]
    return [
        (row, [(row - 1) * width + (column + shift) % width for shift in shifts if row])
        for row in range(max(2, size // width))
        for column in range(width)
    ]


def _between(rng: random.Random, least: float, most: float) -> float:
    return math.exp(rng.uniform(math.log(least), math.log(most)))


def _at_a_share_of_saturation(platform: Any, workload: dict[str, Any], share: float) -> System:
    """Of the most jobs that `heft` gets through."""
    full = soc_sim.simulate(
        platform, workload | {"jobs": 300}, "heft", engine="compiled", trace=False
    )
    gap = float(f"{1 / full.summary['throughput'] / share:.4g}")
    return platform, workload | {"arrivals": {"process": "poisson", "mean_gap": gap}}
