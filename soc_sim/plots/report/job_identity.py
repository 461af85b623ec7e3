"""What tells whether two runs' jobs of one number are the same job."""

from collections.abc import Iterable
from hashlib import sha256
from typing import Any

from soc_sim.model.chip.scenario import ChipScenario
from soc_sim.model.chip.workload import COST_KEYS
from soc_sim.model.scenario import Scenario

_NO_PART_OF_A_GRAPH: Any = {"app": {"description", "deadline"}}


def job_identity(scenario: Scenario, seed: int, apps: Iterable[str], places: int) -> dict[str, Any]:
    """`graphs` follows `apps`. The report's times are rounded to so many decimal `places`."""
    pauses = scenario.workload.when_full == "pause"
    return {
        "graphs": [_digest(seed, _graph(scenario, app)) for app in apps],
        "rounding": max(10.0**-places, float(scenario.timebase.time(1))),
        "pausingSource": scenario.workload_digest if pauses else None,
    }


def _graph(scenario: Scenario, app: str) -> object:
    """What the application's jobs are made from. A generated graph also follows the platform."""
    if not isinstance(scenario, ChipScenario):
        workload: Any = scenario.workload
        return workload.model_dump_json(include={"batches", "random_batches"})
    index = scenario.app_names.index(app)
    entry, graph = scenario.workload.apps[index], scenario.graphs[index]
    written = entry.model_dump_json(include={"app", *COST_KEYS}, exclude=_NO_PART_OF_A_GRAPH)
    return app, written, graph.parents


def _digest(*parts: object) -> str:
    return sha256(repr(parts).encode()).hexdigest()[:16]
