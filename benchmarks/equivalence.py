"""The two engines give the same results on 100,000 random scenarios. It takes half an hour.

A count of scenarios, and then of processes, may follow the command.
"""

import random
import sys
from multiprocessing import Pool
from typing import Any

import numpy as np

from benchmarks.common import Scorecard
from soc_sim.api import scenario_of
from soc_sim.model.overhead import Overhead
from soc_sim.schedulers.heuristics import heft, ready_rules
from soc_sim.schedulers.heuristics.late_bind.parameters import UNTUNED, Parameters
from soc_sim.schedulers.heuristics.late_bind.scheduler import LateBind
from soc_sim.study.worker import measure

TIMES = [0, 0, 1, 1, 2, 3, 5, 0.1, 0.3, 7.7, 40]
RULES = {
    "random": ready_rules.Random,
    "round_robin": ready_rules.RoundRobin,
    "met": ready_rules.MinimumExecutionTime,
    "eft": ready_rules.EarliestFinishTime,
    "etf": ready_rules.EarliestTaskFirst,
    "heft_rt": ready_rules.RuntimeHeft,
    "heft": heft.Heft,
    "peft": heft.Peft,
    "late_bind": LateBind,
}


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


def random_system(rng: random.Random, jobs: int) -> tuple[dict[str, Any], dict[str, Any]]:
    """Full of ties and zero times, with every feature that the compiled engine covers."""
    counts = rng.choice([{"a": 1}, {"a": 2, "b": 1, "c": 1}, {"a": 8, "b": 6, "c": 3}])
    pes = {kind: random_type(rng, count) for kind, count in counts.items()}
    net = {
        "bandwidth": rng.choice([1, 3]),
        "latency": rng.choice([0, 0.5]),
        "round_down": rng.random() < 0.3,
    }
    links = [{"from": "a", "to": "b", "bandwidth": 0.5}] * ("b" in counts)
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


def differences(number: int, jobs: int = 0) -> list[str]:
    """The tables and columns in which the engines differ, on the scenario with that number."""
    rng = random.Random(number)
    # A long one outgrows the queues for which the forecast is kept exact.
    scenario = scenario_of(*random_system(rng, jobs or rng.choices([3, 12, 150], [40, 20, 1])[0]))
    name = list(RULES)[number % len(RULES)]
    overhead = rng.choice([None, None, Overhead(decision=0.2, task=0.1), Overhead(decision=1)])
    parameters = Parameters(UNTUNED._make(w + rng.choice([0, rng.gauss(0, 0.4)]) for w in UNTUNED))
    outcomes = []
    for engine in ("simpy", "compiled"):
        scheduler = RULES[name]()
        scheduler.parameters = parameters
        run = measure(
            scenario, scheduler, number, trace=True, label=name, overhead=overhead, engine=engine
        )
        cells = {(t, c): v for t, columns in run.tables.items() for c, v in columns.items()}
        for table, rows in {"summary": [run.summary], **run.details}.items():
            cells |= {
                (table, c): np.array([row[c] for row in rows]) for row in rows[:1] for c in row
            }
        outcomes.append(cells)
    ours, theirs = outcomes
    return [
        f"scenario {number}, {name}: {table}.{column}"
        for (table, column), values in ours.items()
        if column != "engine" and not column.endswith("_seconds")
        if not agree(values, theirs[table, column], column, scenario.machine.is_crowded)
    ]


def agree(ours: np.ndarray, theirs: np.ndarray, column: str, crowded: bool) -> bool:
    """To the last bit, but for joules under `active` watts, which are summed in another order."""
    if crowded and ("energy" in column or "power" in column):
        return np.allclose(ours, theirs, rtol=1e-9, atol=0, equal_nan=True)
    return np.array_equal(ours, theirs, equal_nan=ours.dtype == float)


if __name__ == "__main__":
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 100_000
    with Pool(int(sys.argv[2]) if len(sys.argv) > 2 else None) as pool:
        found = [each[0] for each in pool.imap(differences, range(count), 200) if each]
    print(*found[:20], sep="\n")
    card = Scorecard()
    card.at_most(f"of {count:,} random scenarios, those where the engines differ", len(found), 0)
    card.finish()
