"""Small random systems. They use nothing of soc_sim, so any release can be given them."""

import random
from typing import Any

System = tuple[dict[str, Any], dict[str, Any]]

TIMES = [0, 0, 1, 1, 2, 3, 5, 0.1, 0.3, 7.7, 40]
MHZ = [300, 700, 1000]


def random_app(rng: random.Random, name: str, types: list[str]) -> dict[str, Any]:
    tasks: dict[str, Any] = {}
    for number in range(rng.randint(1, 9)):
        parents = rng.sample(list(tasks), min(len(tasks), rng.randint(0, 3)))
        able = rng.sample(types, rng.randint(1, len(types)))
        tasks[f"t{number}"] = {
            "time": {kind: rng.choice(TIMES) for kind in able} if rng.random() < 0.8 else 2,
            "after": {parent: rng.choice([0, 1, 4, 20]) for parent in parents},
            "noise": rng.choice([None] * 15 + [{"cv": 1}]),
            "count": rng.choice([None] * 15 + [2]),
        }
    shuffled = dict(rng.sample(list(tasks.items()), len(tasks)))
    return {"name": name, "tasks": shuffled, "deadline": rng.choice([None, 9])}


def random_type(rng: random.Random, count: int) -> dict[str, Any]:
    levels = [{"mhz": 300, "volts": 0.9}, {"mhz": 1000, "volts": 1.2}]
    kind = {"count": count, "speed": rng.choice([1, 3]), "power": {"busy": 1.7, "idle": 0.1}}
    if rng.random() < 0.3:
        kind |= {"levels": levels, "governor": rng.choice(["powersave", 1000]), "per_clock": 3}
    if rng.random() < 0.1:
        kind |= {"levels": [levels[0], {**levels[1], "active": [2, 3.1, 3.5]}], "per_clock": 3}
    return kind


def random_system(rng: random.Random, jobs: int) -> System:
    """Full of ties and zero times, with every feature that the compiled engine covers."""
    counts = rng.choice([{"a": 1}, {"a": 2, "b": 1, "c": 1}, {"a": 8, "b": 6, "c": 3}])
    pes = {kind: random_type(rng, count) for kind, count in counts.items()}
    net = {
        "bandwidth": rng.choice([1, 3]),
        "latency": rng.choice([0, 0.5]),
        "round_down": rng.random() < 0.3,
    }
    links = [{"from": "a", "to": "b", "bandwidth": 0.5}] if "b" in counts else []
    apps = [{"app": random_app(rng, name, list(counts))} for name in "xy"]
    rows = [[rng.randrange(3 * jobs), rng.choice("xy")] for _ in range(jobs)]
    arrivals = rng.choice(
        [
            {},
            {"process": "periodic", "gap": rng.choice([0.3, 2])},
            {"process": "poisson", "mean_gap": rng.choice([0.5, 3])},
            {"process": "trace", "file": {"rows": rows}},
        ]
    )
    gap = arrivals.get("gap") or arrivals.get("mean_gap")
    workload = {"apps": apps, "arrivals": arrivals, "noise": rng.choice([None, {"cv": 0.5}])}
    workload |= {"duration": gap * jobs} if gap and rng.random() < 0.3 else {"jobs": jobs}
    if "gap" in arrivals and rng.random() < 0.5:
        apps[0]["period"] = 1.5
    elif gap and rng.random() < 0.4:
        own = rng.choice(
            [{"period": 2}, {"arrivals": {"process": "bursty", "rate": 1, "burst": 3}}]
        )
        apps[0] |= own | {"count": 2, "offset": 0.1, "jitter": rng.choice([0, 5])}
    if rng.random() < 0.6:
        workload |= {
            "capacity": rng.randint(1, 4),
            "when_full": rng.choice(["wait", "drop", "pause"]),
        }
    if workload.get("when_full") != "wait":
        apps[1]["priority"] = rng.choice([0, 1, -1])
    if "active" not in str(pes):
        workload["warmup"] = rng.choice([None, None, {"jobs": jobs // 3}, {"time": 0.25}])
    return {"pes": pes, "interconnect": net | {"links": links}}, workload


def contended_system(rng: random.Random, jobs: int) -> System:
    """With what only SimPy covers, apart from power: a shared bus, and admission by priority."""
    platform, workload = random_system(rng, jobs)
    platform["interconnect"]["model"] = rng.choice(["shared", "shared", "ideal"])
    workload["apps"][1]["priority"] = rng.choice([0, 1, -1])
    return platform, workload


def managed_system(rng: random.Random, jobs: int) -> System:
    """A chip that changes its levels, trips its throttles and meets its cap within a few jobs."""
    platform, workload = contended_system(rng, jobs)
    for kind in platform["pes"].values():
        levels = [{"mhz": mhz, "volts": 0.6 + mhz / 2500} for mhz in MHZ]
        rng.choice(levels[1:])["active"] = rng.choice([None, None, [1.5, 2.4, 3]])
        leakage = rng.choice([None, {"watts": 0.005, "included": rng.random() < 0.5}])
        kind |= {
            "per_clock": rng.choice([1, 3]),
            "power": {"busy": 2, "idle": 0.02, "leakage": leakage},
            "levels": levels,
            "governor": rng.choice(["ondemand", "ondemand", "scheduler", "performance", 700]),
            "ondemand": {"period": rng.choice([0.5, 2]), "load": rng.choice(["sum", "busiest"])},
            "throttle": rng.choice([{}, {30: 700}, {29: 700, 32: 300}]),
        }
    one_node = {"resistance": 3, "capacitance": 0.002}
    nodes = {"step": 0.7, "matrix": [[0.8, 0.05], [0.1, 0.7]], "heating": {"a": [0.6, 0.1]}}
    return platform | {
        "time_unit": "ms",
        "power": {"base": 0.2, "cap": rng.choice([None, 1.5, 4])},
        "thermal": rng.choice([None, one_node, nodes | {"hysteresis": 0.5}]),
    }, workload


def cloud_system(rng: random.Random, jobs: int) -> System:
    sizes = {"queues": rng.randint(1, 3), "clusters": rng.randint(1, 3), "seed": rng.randrange(99)}
    workload = {
        "random_batches": {"count": jobs},
        "arrivals": rng.choice([{}, {"process": "poisson", "mean_gap": 5}]),
        "noise": rng.choice([None, {"cv": 0.5}]),
    }
    if rng.random() < 0.4:
        return {"random_cloud": sizes, "sharing": "fixed"}, workload | {"capacity": 1}
    full = {"capacity": rng.randint(1, 3), "when_full": rng.choice(["wait", "drop", "pause"])}
    return {"random_cloud": sizes, "sharing": "fluid"}, workload | full


def with_real_time(rng: random.Random, system: System, compiled: bool = False) -> System:
    """A chip system with pre-emption, affinities, own capacities, spreads and chains."""
    platform, workload = system
    for kind in platform["pes"].values():
        if rng.random() < 0.75:
            kind |= {"preemptive": True, "switch_time": rng.choice([0, 0, 0.2, 1])}
            kind["time_slice"] = rng.choice([None, None, 0.5, 2])
        for level in kind.get("levels", ()) if compiled else ():
            level.pop("active", None)
    pes = [f"{name}.{n}" for name, kind in platform["pes"].items() for n in range(kind["count"])]
    may_hold = workload.get("when_full") != "pause"
    may_differ = not compiled or workload.get("when_full") != "wait"
    steps = []
    for entry in workload["apps"]:
        app = entry["app"]
        for name, task in app["tasks"].items():
            if rng.random() < 0.2 and not task["noise"]:
                task["time"] = _spread(rng, task["time"])
            if entry.get("count", 1) == 1 and not task["count"]:
                steps.append(rng.choice([app["name"], f"{app['name']}.{name}"]))
        if rng.random() < 0.4:
            entry["affinity"] = _affinity(rng, app["tasks"], pes)
        if may_hold and rng.random() < 0.4:
            entry |= {"capacity": rng.randint(1, 2)}
            entry["when_full"] = rng.choice(["wait", "drop", "replace"])
        if may_differ:
            entry["priority"] = rng.choice([0, 1, 2])
    has_deadlines = all(entry["app"]["deadline"] for entry in workload["apps"])
    workload["chains"] = {
        f"chain{number}": {
            "path": rng.choices(steps, k=rng.randint(1, 4)),
            "communication": rng.choice(["implicit", "let"]) if has_deadlines else "implicit",
        }
        for number in range(rng.randint(0, 2) if steps else 0)
    }
    workload["time_scale"] = rng.choice([1, 1, 0.3, 1.1])
    return platform, workload


def _spread(rng: random.Random, time: Any) -> Any:
    if isinstance(time, dict):
        return {kind: _spread(rng, each) for kind, each in time.items()}
    bounds = {"min": time / 2, "mean": time, "max": 3 * time}
    return rng.choice([bounds, bounds, {"samples": [0, time, time, 2 * time]}, time])


def _affinity(rng: random.Random, tasks: dict[str, Any], pes: list[str]) -> Any:
    def able(time: Any) -> list[str]:
        is_by_type = isinstance(time, dict) and time.keys() <= {*"abc"}
        return [pe for pe in pes if not is_by_type or pe[0] in time]

    by_task = {name: rng.choices(able(task["time"]), k=2) for name, task in tasks.items()}
    some = rng.sample(list(by_task), rng.randint(1, len(by_task)))
    return rng.choice([by_task[some[0]], {name: by_task[name] for name in some}])


def with_costs(rng: random.Random, system: System, mesh: bool = True) -> System:
    """A chip system with set-up, a limited memory and a mesh, each more often than not."""
    platform, workload = system
    kernels = ["k0", "k1", "k2"]
    for kind in platform["pes"].values():
        kind["setup"] = rng.choice([0, 0.3, 2, {"k0": 1, "k1": 0.5}])
    if rng.random() < 0.8:
        platform["memory"] = {"bandwidth": rng.choice([1, 3, 10])}
    for entry in workload["apps"]:
        app = entry["app"]
        app["kernels"] = {}
        for task in app["tasks"].values():
            task["traffic"] = rng.choice([0, 1, 5, 20, {"a": 4}])
            if rng.random() < 0.4 and (kernel := rng.choice(kernels)) not in app["kernels"]:
                task["kernel"], app["kernels"][kernel] = kernel, task.pop("time")
    if mesh and rng.random() < 0.7:
        at = rng.choice([{}, {}, {"a.0": [1, 1]}, {"a.0": [0, 0], "a.1": [0, 0]}])
        platform["interconnect"]["mesh"] = {"columns": rng.randint(2, 4), "at": at}
    return platform, workload


def with_job_graphs(rng: random.Random, system: System) -> System:
    """A chip system in which jobs draw graphs, or costs, of their own. Apply it last."""
    platform, workload = system
    steps = [step for chain in workload.get("chains", {}).values() for step in chain["path"]]
    for entry in workload["apps"]:
        app, how = entry["app"], rng.random()
        if how < 0.5 and not any(step.startswith(f"{app['name']}.") for step in steps):
            families = ["random_dag", "random_dag", "fft", "gaussian_elimination", "fork_join"]
            keys = {"family": rng.choice(families), "tasks": {"from": 1, "to": rng.choice([4, 18])}}
            keys |= {"ccr": rng.choice([0, 1, 5]), "mean_time": 1, "seed": "job"}
            entry["app"] = {"generated": keys, "name": app["name"], "deadline": app["deadline"]}
            if isinstance(entry.get("affinity"), dict):
                entry["affinity"] = {"random_dag": {"t1": ["a.0"]}}.get(keys["family"], ["a"])
                keys["tasks"]["to"] = 18
        elif how < 0.9:
            has_spreads = "'min'" in str(app) or "'samples'" in str(app)
            entry |= {"ccr": 2, "seed": "job"} | ({} if has_spreads else {"heterogeneity": 1})
        if rng.random() < 0.4:
            entry["deadline"] = {"critical_path": 2}
    return platform, workload
