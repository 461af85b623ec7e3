"""This checkout gives the last release's schedules, on scenarios that use every feature.

A count of scenarios may follow the command. The release's answers are recorded on first use.
"""

import json
import random
import sys
from collections.abc import Iterator, Sequence
from hashlib import sha256
from math import isnan
from pathlib import Path
from typing import Any

import numpy as np

import soc_sim
from benchmarks import scenarios
from benchmarks.common import Scorecard, radio_mix
from benchmarks.releases import CHECKOUT, Version, last_release
from soc_sim import Assign, Duplicate, JobAdmitted, Retract, SetFrequency, WakeAt
from soc_sim.schedulers.catalogue import BUNDLED

TABLES = ["tasks", "jobs", "transfers", "apps", "resources", "links"]
# Their watts and degrees come from a numerical solution, whose last digits may differ.
SOLVED_TABLES = ["domains", "power"]
SUMS = ["energy", "energy_delay_product", "mean_power", "peak_temperature"]
OPTIONS = {
    "anneal": {"moves": 200},
    "mopso": {"particles": 8, "iterations": 5},
    "optimal": {"limit": 0.01},
    "table": {"from": "deft"},
    "mhdnnl": {"train": {"iterations": 1}},
}
COMPILED = ["random", "round_robin", "met", "eft", "etf", "heft_rt", "heft", "peft", "late_bind"]
NOT_RELEASED = ["learned_bind"]
VARIANTS = [{"name": "heft", "replan": True}, {"name": "met", "ties": "ds3"}]


class Meddler:
    """Takes every kind of action at random. Its metric sums up all that it is told and shown."""

    own_metrics = ("seen",)

    def __init__(self) -> None:
        self._hash = sha256()

    @property
    def seen(self) -> int:
        return int.from_bytes(self._hash.digest()[:6])

    def decide(self, events: Sequence[Any], view: soc_sim.View) -> Iterator[soc_sim.Action]:
        chance = view.rng.random
        self._note(events, view.now, view.ready, round(view.power, 9), round(view.temperature, 9))
        if chance() < 0.3:
            self._note([(view.free_at(r), view.frequency(r)) for r in view.resources])
            self._note([(c, c.start, c.finish) for r in view.resources for c in view.queue(r)])
        for job in [event.job for event in events if isinstance(event, JobAdmitted)]:
            for task in (job.tasks[index] for index in job.graph.order):
                yield from self._place(task, view)
        for resource in view.resources:
            if view.governor(resource) == "scheduler" and chance() < 0.2:
                yield SetFrequency(resource, scenarios.MHZ[int(3 * chance())])
        if chance() < 0.05:
            self._note(view.fork().run(soc_sim.bundled_scheduler("eft")))
        if view.jobs and chance() < 0.3:
            yield WakeAt(view.now + [0, 0.3, 1][int(3 * chance())])

    def _place(self, task: soc_sim.Task, view: soc_sim.View) -> Iterator[soc_sim.Action]:
        chance = view.rng.random
        first, *others = view.rng.permutation(view.candidates(task))
        slot = view.best_slot(task, [first], fill_gaps=chance() < 0.5)
        self._note(slot, view.deliveries(task, first), view.inputs_at(task, first))
        self._note(view.finish_time(task, first), view.energy(task, first))
        yield Assign(task, first, slot.before)
        if others and chance() < 0.4 and task.job.graph.batch:
            yield from (Retract(task, first), Assign(task, others[0]))
        elif others and chance() < 0.5 and not task.job.graph.batch:
            yield Duplicate(task, others[0])
            if chance() < 0.3:
                yield Retract(task, first)

    def _note(self, *things: object) -> None:
        self._hash.update(repr(things).encode())


def entries(kind: str, learned: bool = False) -> list[dict[str, Any]]:
    return [
        {"name": name, **OPTIONS.get(name, {})}
        for name, entry in BUNDLED.items()
        if kind in entry.serves and (entry.extra == "learn") == learned
    ]


def case(number: int) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any], str]:
    """A platform, a workload, a scheduler and an engine. Each family takes schedulers in turn."""
    rng, (turn, family) = random.Random(number), divmod(number, 10)
    meddler, jobs = [{"name": Meddler}], rng.choice([3, 8])
    on_pes = [each for each in entries("PEs") if each["name"] not in NOT_RELEASED] + VARIANTS
    radio = (rng.choice(["ds3_soc", "ds3_dvfs"]), radio_mix(4, 40))
    system, schedulers = [
        (scenarios.random_system(rng, rng.choice([12, 150])), [{"name": n} for n in COMPILED]),
        (scenarios.random_system(rng, jobs), on_pes),
        (scenarios.contended_system(rng, jobs), on_pes),
        (scenarios.managed_system(rng, jobs), on_pes),
        (scenarios.contended_system(rng, rng.choice([3, 8, 8, 60])), meddler),
        (scenarios.managed_system(rng, jobs), meddler),
        (scenarios.cloud_system(rng, jobs), entries("clusters") + entries("clusters", True)),
        (scenarios.cloud_system(rng, jobs), meddler),
        (radio, entries("PEs", True) + on_pes),
        (scenarios.managed_system(rng, 30), [{"name": name} for name in ("eft", "edf", "deft")]),
    ][family]
    if isinstance(system[0], dict) and "power" in system[0]:
        # The release shared out a cap wrongly, as the manual's "Upgrading" says.
        system[0]["power"]["cap"] = None
    overhead = rng.choice([None, None, {"decision": 0.2, "task": 0.1}, {"decision": 1}])
    scheduler = schedulers[turn % len(schedulers)] | {"overhead": overhead}
    if scheduler["name"] == "mhdnnl" and system[0]["sharing"] == "fluid":
        # It now trains on the overlap, as "Upgrading" says.
        scheduler = {"name": "mopso", **OPTIONS["mopso"]}
    return *system, scheduler, "simpy" if family else "compiled"


def outcome(number: int) -> dict[str, Any]:
    """Its summary and a hash of each table, or the error that the run ended with."""
    platform, workload, scheduler, engine = case(number)
    try:
        run = soc_sim.simulate(platform, workload, scheduler, number, engine=engine)
    except (soc_sim.InputError, soc_sim.SchedulerError) as error:
        return {"error": str(error)}
    texts = {name: repr(value) for name, value in run.summary.items() if "seconds" not in name}
    # The release had no such column.
    texts.pop("training_warning", None)
    # The release missed a swamped link, and gave a gap where it had no proof. See "Upgrading".
    if not isnan(run.summary["link_utilisation"]):
        del texts["overloaded"], texts["overload"]
    if scheduler["name"] == "optimal" and not run.summary["proved"]:
        del texts["optimality_gap"], texts["verdict"]
    texts |= {name: [float(run.summary[name])] for name in SUMS}
    texts["joules by resource"] = run.resources.pop("energy").tolist()
    for name in TABLES + SOLVED_TABLES:
        try:
            table = getattr(run, name)
        except soc_sim.InputError:
            continue
        if name in SOLVED_TABLES:
            solved = table.select_dtypes(float).columns.drop(["start", "finish", "mhz"], "ignore")
            texts[f"sums of {name}"] = [table.pop(column).sum() for column in solved]
        texts[name] = sha256(table.to_csv().encode()).hexdigest()
    return texts


def agree(old: Any, new: Any) -> bool:
    """To the last bit, but for sums, whose terms may come in another order."""
    if isinstance(old, list) and isinstance(new, list):
        return np.allclose(old, new, rtol=1e-13, atol=0, equal_nan=True)
    return old == new


def recorded(count: int) -> list[dict[str, Any]]:
    folder, sources = last_release(), (Path(__file__), Path(scenarios.__file__))
    key = sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()[:12]
    file = folder / f"schedules-{key}.json"
    known = json.loads(file.read_text()) if file.exists() else []
    if len(known) < count:
        release = Version(folder)
        known += [release.call(outcome, number) for number in range(len(known), count)]
        file.write_text(json.dumps(known))
    return known[:count]


if __name__ == "__main__":
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 600
    checkout, changed, released = Version(CHECKOUT), 0, recorded(count)
    for number, old in enumerate(released):
        new = checkout.call(outcome, number)
        if parts := [name for name in old | new if not agree(old.get(name), new.get(name))]:
            changed += 1
            print(f"scenario {number}, {case(number)[2]}: {', '.join(parts)}", new.get("error", ""))
    card = Scorecard()
    ran = sum("error" not in old for old in released)
    card.at_least("the share of the scenarios that ran to their end", ran / count, 0.95)
    card.at_most(f"of {count:,} scenarios, those that differ from the release", changed, 0)
    card.finish()
