"""Makes a table by watching another scheduler run one job alone."""

from soc_sim.engines.processes.simulation import Simulation
from soc_sim.model.chip.scenario import ChipScenario
from soc_sim.schedulers.heuristics.table.file import Placement
from soc_sim.schedulers.reporting import Reporting
from soc_sim.scheduling.interface import Event, Scheduler, TaskStarted, WakeUp


def rehearse(scheduler: Scheduler, scenario: ChipScenario, app: int) -> list[Placement]:
    """In order of starting. The seed is fixed, so every seed of a study replays one table."""
    alone = scenario.one_job_of(app)
    if isinstance(scheduler, Reporting):
        scheduler.prepare(alone)
    simulation = Simulation(alone, seed=0, label=type(scheduler).__name__)
    wakes_on = (WakeUp, *(getattr(scheduler, "wakes_on", None) or (Event,)))
    placements = []
    while events := simulation.advance():
        started = [event for event in events if isinstance(event, TaskStarted)]
        placements += [Placement(event.task.index, event.resource.index) for event in started]
        if wanted := [event for event in events if isinstance(event, wakes_on)]:
            for action in scheduler.decide(wanted, simulation.view) or ():
                simulation.apply(action)
    return placements
