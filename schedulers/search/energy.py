"""The `energy_weight` option, which trades time against energy on PEs."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from soc_sim.errors import InputError
from soc_sim.model.chip.bounds import critical_path
from soc_sim.model.chip.scenario import ChipScenario
from soc_sim.model.fields import NonNegative
from soc_sim.model.scenario import Scenario
from soc_sim.scheduling.interface import Job, View

EnergyWeight = Annotated[NonNegative, Field(le=1)]

# Even at weight 1, time settles ties.
_LEAST_TIME_WEIGHT = 1e-6


def ticks_per_joule(weight: float, jobs: Sequence[Job], view: View) -> float:
    """The ticks that a joule is worth. At weight 0.5, one percent of the jobs' least possible
    energy counts as much as one percent of their critical paths."""
    if not weight:
        return 0.0
    time = jobs[0].graph.timebase.ticks(sum(critical_path(job.graph) for job in jobs))
    tasks = [task for job in jobs for task in job.tasks]
    energies = [[view.energy(task, pe) for pe in view.candidates(task)] for task in tasks]
    energy = sum(map(min, energies)) or sum(map(max, energies))
    return weight / max(1 - weight, _LEAST_TIME_WEIGHT) * time / energy if energy else 0.0


def check_energy_weight(weight: float, scenario: Scenario) -> None:
    if not weight:
        return
    if not isinstance(scenario, ChipScenario):
        raise InputError(
            "on clusters, set the experiment's 'objective' in place of 'energy_weight'"
        )
    if not any(graph.watts.any() for graph in scenario.graphs):
        raise InputError("'energy_weight' needs a platform whose PEs have a 'power'")
