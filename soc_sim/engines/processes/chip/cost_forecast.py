"""The forecast on a chip with set-up or a limited memory. `compiled.costs` has the same.

A task pays set-up by what comes before it on its PE. It is expected to keep the share of the memory
that it would get as it begins, beside the tasks that should be running then.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Sequence
from math import inf
from operator import attrgetter

from soc_sim.engines.forecast_lag import MOST_GAPS_SEARCHED
from soc_sim.engines.max_min import shares_of_one
from soc_sim.engines.processes.chip.forecast import ChipForecast
from soc_sim.engines.processes.chip.interconnect import AnyInterconnect
from soc_sim.engines.processes.chip.pe import PE
from soc_sim.engines.processes.chip.power import AnyPower
from soc_sim.engines.processes.state import Copy, TaskState
from soc_sim.model.chip.scenario import ChipScenario
from soc_sim.model.ticks import whole
from soc_sim.scheduling.interface import Slot

_finish = attrgetter("finish_tick")


class CostForecast(ChipForecast):
    def __init__(
        self,
        scenario: ChipScenario,
        pes: tuple[PE, ...],
        interconnect: AnyInterconnect,
        power: AnyPower,
        blind_to: Collection[str],
    ) -> None:
        super().__init__(scenario, pes, interconnect, power)
        self._sees_setup, self._sees_memory = "setup" not in blind_to, "memory" not in blind_to
        self._always_drifts |= not self._sees_setup
        self._slowdowns = power.slowdowns
        self._place = 0
        """In its queue, of the copy that is being planned."""

    def costs(
        self,
        task: TaskState,
        resource: PE,
        start: float | None = None,
        after: TaskState | None = None,
    ) -> tuple[float, float]:
        if self.stale:
            self._refresh()
        if start is None:
            inputs = self._interconnect.inputs_at(task, resource, self.earliest)
            start = max(resource.free, inputs if inputs < inf else self.earliest)
        kernel = after.template.kernel if after else _kernel_before(resource, len(resource.queue))
        setup = self._setup(task, resource, kernel)
        return setup, self._memory_wait(task, resource, start + setup)

    def run_time(self, task: TaskState, resource: PE) -> float:
        if (ticks := task.ticks[resource.index]) == inf:
            return inf
        setup, wait = self.costs(task, resource)
        return ticks + setup + wait

    def finish_time(self, task: TaskState, resource: PE) -> float:
        return super().finish_time(task, resource) + sum(self.costs(task, resource))

    def best_slot(
        self, task: TaskState, among: Sequence[PE] | None = None, fill_gaps: bool = False
    ) -> Slot:
        if task is not self.looked_at:
            self.look_at(task)
        sent, delays, earliest, ticks = self.sent, self.delays, self.earliest, task.ticks
        offers = []
        for order, pe in enumerate(among or task.candidates):
            ready = max(sent + delays[pe.index], earliest)
            start = ready if ready > pe.free or (fill_gaps and pe.queue) else pe.free
            offers.append((start + ticks[pe.index], order, ready, pe))
        # Those are lower bounds, so the first few settle it.
        offers.sort()
        best, least = Slot(offers[0][3], inf, inf, None), (inf, 0)
        for bound, order, ready, pe in offers:
            if (bound, order) >= least:
                break
            start, finish, follower = self._slot_on(pe, task, ready, fill_gaps)
            if (finish, order) < least:
                best, least = Slot(pe, start, finish, follower), (finish, order)
        return best

    def _slot_on(
        self, pe: PE, task: TaskState, ready: float, fill_gaps: bool
    ) -> tuple[float, float, TaskState | None]:
        """In a gap it must not make the next task pay a set-up that it would have been spared."""
        queue, ticks = pe.queue, task.ticks[pe.index]
        if fill_gaps and ready < pe.free:
            first = bisect_right(queue, ready, max(len(queue) - MOST_GAPS_SEARCHED, 0), key=_finish)
            for place in range(first, len(queue)):
                follower = queue[place]
                start = max(ready, queue[place - 1].finish_tick if place else self._idle_from(pe))
                if start + ticks > follower.start_tick or start >= follower.finish_tick:
                    continue
                kernel, other = _kernel_before(pe, place), follower.task
                if self._setup(other, pe, task.template.kernel) <= self._setup(other, pe, kernel):
                    finish = self._finish_from(start, task, pe, kernel)
                    if finish <= follower.start_tick:
                        return start, finish, other
        start = ready if ready > pe.free else pe.free
        return start, self._finish_from(start, task, pe, _kernel_before(pe, len(queue))), None

    def _finish_from(self, start: float, task: TaskState, pe: PE, kernel: int) -> float:
        begins = start + self._setup(task, pe, kernel)
        return begins + task.ticks[pe.index] + self._memory_wait(task, pe, begins)

    def _setup(self, task: TaskState, pe: PE, kernel_before: int) -> float:
        template = task.template
        is_due = self._sees_setup and template.kernel != kernel_before
        return template.setups[pe.index] if is_due else 0.0

    def _memory_wait(self, task: TaskState, pe: PE, begins: float) -> float:
        if not (self._sees_memory and (own := task.template.demands[pe.index])):
            return 0.0
        slowdowns = self._slowdowns
        demands = [own := own / slowdowns[pe.index]]
        for other in self._pes:
            copy = other.running
            if not (copy and copy.finish_tick > begins):
                if not (queue := other.queue) or queue[-1].finish_tick <= begins:
                    continue
                copy = queue[bisect_right(queue, begins, key=_finish)]
                if copy.start_tick > begins:
                    continue
            if other is not pe and (demand := copy.task.template.demands[other.index]):
                demands.append(demand / slowdowns[other.index])
        demands.sort()
        if (share := shares_of_one(tuple(demands))[1][bisect_left(demands, own)]) == own:
            return 0.0
        ticks = task.template.work[pe.index] * slowdowns[pe.index]
        return whole(ticks * (own / share - 1))

    def append(self, pe: PE, copy: Copy) -> None:
        self._catch_up(copy)
        self._place = len(pe.queue)
        super().append(pe, copy)

    def insert(self, pe: PE, copy: Copy, follower: Copy) -> None:
        self._catch_up(copy)
        self._place = place = pe.queue.index(follower, self._about_where(pe, follower))
        kernels = _kernel_before(pe, place), copy.task.template.kernel
        super().insert(pe, copy, follower)
        if len({self._setup(follower.task, pe, kernel) for kernel in kernels}) > 1:
            self.stale = True

    def _catch_up(self, newcomer: Copy) -> None:
        """The replay meets it among its task's copies, though it is in no queue yet."""
        if self.stale:
            newcomer.finish_tick = inf
            self._refresh()

    def remove(self, pe: PE, copy: Copy) -> None:
        self.stale |= pe.queue[-1] is not copy
        super().remove(pe, copy)

    def _plan(self, copy: Copy, free: float, as_if_alone: bool = False) -> float:
        finish, task, pe = super()._plan(copy, free, as_if_alone), copy.task, copy.resource
        setup = self._setup(task, pe, _kernel_before(pe, self._place))
        copy.memory_wait = self._memory_wait(task, pe, copy.start_tick + setup)
        copy.finish_tick = finish + setup + copy.memory_wait
        return copy.finish_tick

    def _queued_setup(self, copy: Copy) -> float:
        """Even for a scheduler that is blind to it, whose time slices must still end on time."""
        pe, template = copy.resource, copy.task.template
        if copy.started or template.kernel == _kernel_before(pe, pe.queue.index(copy)):
            return 0.0
        return template.setups[pe.index]

    def _queued_ticks(self, pe: PE, place: int) -> float:
        """Its wait for memory stays as it was estimated when it was placed."""
        copy = pe.queue[place]
        setup = self._setup(copy.task, pe, _kernel_before(pe, place))
        return copy.task.ticks[pe.index] + setup + copy.memory_wait


def _kernel_before(pe: PE, place: int) -> int:
    return pe.queue[place - 1].task.template.kernel if place else pe.kernel
