"""PEs joined by an interconnect."""

from functools import partial
from math import nan
from typing import Any

from soc_sim.engines.processes.chip.forecast import ChipForecast
from soc_sim.engines.processes.chip.interconnect import IdealInterconnect, Interconnect
from soc_sim.engines.processes.chip.pe import PE
from soc_sim.engines.processes.chip.power.manager import PowerManager
from soc_sim.engines.processes.chip.power.pe import ManagedPE, PresentTicks
from soc_sim.engines.processes.chip.shared import SharedInterconnect
from soc_sim.engines.processes.clock import Clock, Step
from soc_sim.engines.processes.jobs import LiveJobs
from soc_sim.engines.processes.recorder import Recorder
from soc_sim.engines.processes.state import Arrival, Copy, JobState, task_templates
from soc_sim.model.chip.scenario import ChipScenario


class ChipHardware:
    def __init__(
        self, scenario: ChipScenario, seed: int, clock: Clock, live: LiveJobs, recorder: Recorder
    ) -> None:
        machine = scenario.machine
        self._interconnect: Interconnect = (
            SharedInterconnect(machine, clock, recorder) if scenario.links else IdealInterconnect()
        )
        power = self._power = (
            PowerManager(scenario, clock, live, recorder) if machine.is_managed else None
        )
        new_pe = partial(ManagedPE, power) if power else PE
        self.resources: tuple[PE, ...] = tuple(
            new_pe(index, machine, clock, live, self._interconnect, recorder)
            for index in range(len(machine.names))
        )
        self.forecast = ChipForecast(scenario, self.resources, self._interconnect)
        self._clock = clock
        self._graphs = scenario.graphs
        self._templates = [task_templates(graph, self.resources) for graph in scenario.graphs]
        self._scenario, self._recorder = scenario, recorder
        if power and machine.speeds_vary:
            power.on_new_level = self.forecast.note_drift
            self._templates = [
                [each._replace(ticks=PresentTicks(each.ticks, power.slowdowns)) for each in app]
                for app in self._templates
            ]

    def new_job(self, arrived: Arrival) -> JobState:
        app = arrived.app
        return JobState(arrived, self._graphs[app], self._templates[app], self._clock.now)

    def place(self, copy: Copy, follower: Copy | None) -> None:
        pe = self.resources[copy.resource.index]
        self._interconnect.connect(copy)
        self.forecast.enqueue(pe, copy, follower)
        if not pe.running and pe.queue[0] is copy:
            pe.reconsider()

    def withdraw(self, copy: Copy) -> None:
        pe = self.resources[copy.resource.index]
        was_next = pe.queue[0] is copy
        self.forecast.dequeue(pe, copy)
        self._interconnect.disconnect(copy)
        if was_next:
            pe.reconsider()

    def set_level(self, resource: int, level: int) -> None:
        pe = self.resources[resource]
        if self._power and isinstance(pe, ManagedPE) and level != pe.state.wanted:
            pe.state.wanted = level
            self._power.update(pe.state)
            self.forecast.note_new_speeds()

    def power(self) -> float:
        if not self._scenario.has_power:
            return nan
        return (
            self._power.watts if self._power else self._scenario.idle_power + self._recorder.watts
        )

    def temperature(self) -> float:
        return self._power.temperature if self._power else nan

    def run_down(self) -> None:
        if self._power:
            self._power.run_down(
                self._scenario.timebase.ticks(self._scenario.workload.duration or 0)
            )

    def blanks(self) -> dict[int, Any]:
        return {id(self._templates): [], id(self._graphs): ()}

    def forget_noise(self) -> None:
        self._clock.forget(Step.FINISH, Step.FINISH)
        for pe in self.resources:
            pe.end_as_expected()
