"""The two engines give the same results on 100,000 random scenarios. It takes half an hour.

A count of scenarios, and then of processes, may follow the command.
"""

import random
import sys
from multiprocessing import Pool
from unittest.mock import patch

import numpy as np

from benchmarks.common import Scorecard
from benchmarks.random_rules import random_rule
from benchmarks.scenarios import random_system, with_costs, with_job_graphs, with_real_time
from soc_sim.api import scenario_of
from soc_sim.model import arrivals
from soc_sim.model.overhead import BlindOverhead, Overhead
from soc_sim.schedulers.heuristics import heft, ready_rules
from soc_sim.schedulers.heuristics.edf import GlobalEdf
from soc_sim.schedulers.heuristics.late_bind.parameters import UNTUNED, Parameters
from soc_sim.schedulers.heuristics.late_bind.scheduler import LateBind
from soc_sim.schedulers.heuristics.priority import FixedPriority
from soc_sim.study.worker import measure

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
    "priority": FixedPriority,
}
PREEMPTING = {"late_bind": LateBind, "priority": FixedPriority, "edf": GlobalEdf, "heft": heft.Heft}


def differences(
    number: int,
    jobs: int = 0,
    drawn_rule: int | None = None,
    real_time: bool = False,
    costs: bool = False,
    graphs: bool = False,
) -> list[str]:
    """The tables and columns in which the engines differ, on the scenario with that number.

    It runs a bundled rule, or the random one with that number.
    """
    rng = random.Random(number)
    # A long one outgrows the queues for which the forecast is kept exact.
    system = random_system(rng, jobs or rng.choices([3, 12, 150], [40, 20, 1])[0])
    system = with_real_time(rng, system, compiled=True) if real_time else system
    if costs and not real_time and rng.random() < 0.6:
        system[0]["interconnect"]["model"] = "shared"
    if costs and rng.random() < 0.7:
        system = with_costs(rng, system, mesh="model" not in system[0]["interconnect"])
    scenario = scenario_of(*with_job_graphs(rng, system) if graphs else system)
    rules = PREEMPTING if real_time else RULES
    name = list(rules)[number % len(rules)]
    overhead = rng.choice([None, None, Overhead(decision=0.2, task=0.1), Overhead(decision=1)])
    if costs and rng.random() < 0.2:
        overhead = BlindOverhead(blind_to=rng.choice(["setup", "memory", ["setup", "memory"]]))
    parameters = Parameters(UNTUNED._make(w + rng.choice([0, rng.gauss(0, 0.4)]) for w in UNTUNED))
    rule, options = (rules[name], {}) if drawn_rule is None else random_rule(drawn_rule, rng)
    name, outcomes = name if drawn_rule is None else f"rule {drawn_rule} with {options}", []
    for engine in ("simpy", "compiled"):
        scheduler = rule(**options)
        scheduler.parameters = parameters
        # Small blocks of graphs make the compiled engine hand jobs over in mid-run.
        with patch.object(arrivals, "TASKS_IN_A_BLOCK", rng.choice([1, 20, 2**15])):
            run = measure(
                scenario,
                scheduler,
                number,
                trace=True,
                label=name,
                overhead=overhead,
                engine=engine,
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


def differences_in_turn(number: int) -> list[str]:
    """Every other batch of 200 scenarios has four random rules. The features take turns."""
    drawn_rule = number // 50 if number // 200 % 2 else None
    return differences(
        number,
        drawn_rule=drawn_rule,
        real_time=number % 3 == 0,
        costs=number % 7 < 3,
        graphs=number % 11 < 3,
    )


if __name__ == "__main__":
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 100_000
    with Pool(int(sys.argv[2]) if len(sys.argv) > 2 else None) as pool:
        found = [each[0] for each in pool.imap(differences_in_turn, range(count), 200) if each]
    print(*found[:20], sep="\n")
    card = Scorecard()
    card.at_most(f"of {count:,} random scenarios, those where the engines differ", len(found), 0)
    card.finish()
