"""PEs joined by an interconnect."""

from collections.abc import Collection
from math import inf, nan
from typing import Any

from soc_sim.engines.processes.chip.cost_forecast import CostForecast
from soc_sim.engines.processes.chip.domain import PresentTicks, ResumingTicks
from soc_sim.engines.processes.chip.forecast import ChipForecast
from soc_sim.engines.processes.chip.interconnect import (
    AnyInterconnect,
    IdealInterconnect,
    SharedInterconnect,
)
from soc_sim.engines.processes.chip.memory import SharedMemory
from soc_sim.engines.processes.chip.pe import PE
from soc_sim.engines.processes.chip.power import AnyPower, FixedPower, ManagedPower
from soc_sim.engines.processes.environment import Environment
from soc_sim.engines.processes.jobs import LiveJobs
from soc_sim.engines.processes.recorder import Recorder
from soc_sim.engines.processes.state import (
    Arrival,
    Copy,
    JobState,
    JobTemplate,
    Past,
    TaskState,
    TaskTemplate,
)
from soc_sim.model.chip.scenario import ChipScenario
from soc_sim.model.graph import Graph
from soc_sim.model.ticks import whole


class ChipHardware:
    def __init__(
        self,
        scenario: ChipScenario,
        seed: int,
        env: Environment,
        live: LiveJobs,
        recorder: Recorder,
        blind_to: Collection[str],
    ) -> None:
        machine, columns = scenario.machine, scenario.factor_columns
        self._interconnect: AnyInterconnect = (
            SharedInterconnect(machine, env, recorder) if scenario.links else IdealInterconnect()
        )
        power: AnyPower = (
            ManagedPower(scenario, env, live, recorder)
            if machine.is_managed
            else FixedPower(scenario, recorder)
        )
        self._memory = memory = SharedMemory(env, recorder)
        self.resources = tuple(
            PE(
                index,
                machine,
                (column, columns[-1] + 1),
                env,
                live,
                self._interconnect,
                power,
                memory,
                blind_to,
            )
            for index, column in enumerate(columns)
        )
        parts = scenario, self.resources, self._interconnect, power
        self.forecast = (
            CostForecast(*parts, blind_to) if scenario.has_costs else ChipForecast(*parts)
        )
        self._env, self._power, self._has_power = env, power, scenario.has_power
        self.power_cap = machine.cap
        self._graphs, self._switches = scenario.graphs, machine.switch_ticks
        self._templates: dict[int, JobTemplate] = {}
        self._slowdowns: list[float] | None = None
        if isinstance(power, ManagedPower) and machine.speeds_vary:
            power.on_new_level, self._slowdowns = self.forecast.note_drift, power.slowdowns

    def new_job(self, arrived: Arrival) -> JobState:
        if arrived.graph:
            template = self._template(arrived.graph())
        elif not (template := self._templates.get(arrived.app)):  # type: ignore[assignment]
            template = self._templates[arrived.app] = self._template(self._graphs[arrived.app])
        return JobState(arrived, template, self._env.now)

    def _template(self, graph: Graph) -> JobTemplate:
        template = JobTemplate(graph, self.resources)
        if self._slowdowns:
            template.ticks = [PresentTicks(row, self._slowdowns) for row in template.ticks]
        return template

    def place(self, copy: Copy, follower: Copy | None) -> None:
        pe: PE = copy.resource
        if follower and follower.started:
            pe.preempt()
            follower.started, self.forecast.stale = False, True
            pe.queue.insert(0, follower)
        self._interconnect.connect(copy)
        if follower:
            self.forecast.insert(pe, copy, follower)
        else:
            self.forecast.append(pe, copy)
        if not pe.running and pe.queue[0] is copy:
            pe.reconsider()

    def withdraw(self, copy: Copy) -> None:
        pe: PE = copy.resource
        was_next = pe.queue[0] is copy
        self.forecast.remove(pe, copy)
        self._interconnect.disconnect(copy)
        if was_next:
            pe.reconsider()

    def preempt(self, copy: Copy) -> None:
        pe: PE = copy.resource
        if (past := pe.preempt()) and past is not copy.task.template.past:
            self._leave_the_rest(copy.task, past)
        self.forecast.note_preempted(pe, copy.task)

    def _leave_the_rest(self, task: TaskState, past: Past) -> None:
        """From here on it is a shorter task without inputs, for pre-emptive PEs only."""
        if not task.template.past:
            task.candidates = tuple([pe for pe in task.candidates if pe.preemptive])
        in_all, share = task.job.graph.ticks[task.index], past.expected_share_left
        work, fastest_first = [inf] * len(in_all), []
        ticks = work.copy()
        for pe in task.candidates:
            work[pe.index] = left = whole(in_all[pe.index] * share)
            ticks[pe.index] = left = left + pe.switch
            fastest_first.append((left, pe.index))
        fastest_first.sort()
        old = task.template
        costs = old.kernel, old.setups, old.traffic, old.demands
        task.template = TaskTemplate(work, old.watts, (), old.outputs, fastest_first, *costs, past)
        task.inputs, slowdowns = (), self._slowdowns
        task.ticks = ResumingTicks(work, slowdowns, self._switches) if slowdowns else ticks

    def set_level(self, resource: int, level: int) -> None:
        power = self._power
        if isinstance(power, ManagedPower) and power.ask_for(self.resources[resource], level):
            self.forecast.note_new_speeds()

    def power(self) -> float:
        return self._power.watts if self._has_power else nan

    def power_budget(self) -> float:
        return self._power.budget

    def power_need(self, task: TaskState, resource: PE) -> float:
        return self._power.need_of(task, resource)

    def temperature(self) -> float:
        return self._power.temperature

    def run_down(self) -> None:
        self._memory.share_out()
        self._power.run_down()

    def blanks(self) -> dict[int, Any]:
        return {id(self._templates): {}, id(self._graphs): ()}

    def forget_noise(self) -> None:
        for pe in self.resources:
            pe.end_as_expected()
