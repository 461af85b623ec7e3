"""Expected start and finish times of everything queued, in ticks.

An append, an insertion that fits a gap, or undoing either updates it in place. Whatever can move
other copies marks it stale, and it is rebuilt when a scheduler next looks.
"""

from bisect import bisect_left
from collections.abc import Sequence
from heapq import heappop, heappush
from math import inf
from operator import attrgetter

from soc_sim.engines.processes.chip.gaps import Gaps, first_seam
from soc_sim.engines.processes.chip.interconnect import Interconnect
from soc_sim.engines.processes.chip.pe import PE
from soc_sim.engines.processes.chip.power import Power
from soc_sim.engines.processes.state import Copy, TaskState
from soc_sim.model.chip.scenario import ChipScenario
from soc_sim.model.forecast_lag import MOST_KEPT_EXACT, REBUILT_PER_DECISION
from soc_sim.model.routes import Delays
from soc_sim.scheduling.interface import Slot

_start = attrgetter("start_tick")


class ChipForecast:
    def __init__(
        self, scenario: ChipScenario, pes: tuple[PE, ...], interconnect: Interconnect, power: Power
    ) -> None:
        self.now = self.earliest = 0.0
        self.stale = self._lagging = False
        self._pes = pes
        self._interconnect, self._power = interconnect, power
        self._routes = scenario.machine.routes
        self._always_drifts = scenario.has_noise_or_contention
        self._drifts = not scenario.as_planned
        self._decisions_since_refresh = 0
        self._seconds_per_tick = scenario.timebase.tick * scenario.seconds_per_unit

    def begin_decision(self, now: float, earliest: float) -> None:
        self.now, self.earliest = now, earliest
        if self._drifts:
            self._decisions_since_refresh += 1
            affordable = max(MOST_KEPT_EXACT, self._decisions_since_refresh * REBUILT_PER_DECISION)
            self._lagging = sum([len(pe.queue) for pe in self._pes]) > affordable
            self.stale |= not self._lagging
            self._drifts = self._always_drifts or self._lagging

    def note_drift(self) -> None:
        self._drifts = True

    def note_new_speeds(self) -> None:
        self.stale |= not self._lagging

    def run_time(self, task: TaskState, resource: PE) -> float:
        return task.ticks[resource.index]

    def energy(self, task: TaskState, resource: PE) -> float:
        ticks = task.ticks[resource.index]
        if ticks == inf:
            return inf
        return ticks * self._seconds_per_tick * self._power.watts_of(task, resource)

    def transfer_time(self, volume: float, source: PE, target: PE) -> float:
        return self._routes.delays(volume)[source.index][target.index]

    def mean_transfer_time(self, volume: float) -> float:
        return self._routes.mean_delay(volume)

    def free_at(self, resource: PE) -> float:
        if self.stale:
            self._refresh()
        return resource.free if resource.free > self.now else self.now

    def inputs_at(self, task: TaskState, resource: PE) -> float:
        if self.stale:
            self._refresh()
        return self._interconnect.inputs_at(task, resource, self.earliest)

    def deliveries(self, task: TaskState, resource: PE) -> Sequence[float]:
        if self.stale:
            self._refresh()
        return self._interconnect.deliveries(task, resource, self.earliest)

    def finish_time(self, task: TaskState, resource: PE) -> float:
        if self.stale:
            self._refresh()
        ready = self._interconnect.inputs_at(task, resource, self.earliest)
        return (ready if ready > resource.free else resource.free) + task.ticks[resource.index]

    def running(self, resource: PE) -> Sequence[Copy]:
        if self.stale:
            self._refresh()
        return (resource.running,) if resource.running else ()

    def queue(self, resource: PE) -> Sequence[Copy]:
        if self.stale:
            self._refresh()
        return tuple(resource.queue)

    def executions(self, task: TaskState) -> Sequence[Copy]:
        if self.stale:
            self._refresh()
        return task.copies

    def enqueue(self, pe: PE, copy: Copy, follower: Copy | None) -> None:
        """Puts the copy in its PE's queue, at the end or ahead of `follower`."""
        task, queue = copy.task, pe.queue
        if self.stale:
            queue.insert(queue.index(follower) if follower else len(queue), copy)
            return
        if follower:
            place = queue.index(follower, bisect_left(queue, follower.start_tick, key=_start))
            free = queue[place - 1].finish_tick if place else self._idle_from(pe)
            queue.insert(place, copy)
        else:
            free = pe.free if pe.free > self.now else self.now
            queue.append(copy)
        if follower and self._lagging:
            # As `best_slot` saw it: its transfers' true shares would spoil the fit.
            deliveries = [sent + delays[pe.index] for sent, delays in self._senders(task)]
            copy.inputs_due = ready = max([copy.assigned, *deliveries])
        elif copy.ready < inf and not task.job.has_duplicates:
            copy.inputs_due = ready = copy.ready if copy.ready > copy.assigned else copy.assigned
        else:
            copy.inputs_due = ready = self._interconnect.inputs_at(task, pe, copy.assigned)
        copy.start_tick = start = ready if ready > free else free
        copy.finish_tick = finish = start + task.ticks[pe.index]
        if not follower:
            pe.free = finish
            if pe.gaps is not None:
                pe.gaps.note_appended(free, copy)
        elif finish > follower.start_tick or follower.finish_tick <= start:
            # A follower that ends by the new copy's start could be its ancestor.
            self.stale = True
        elif pe.gaps is not None:
            pe.gaps.note_inserted(free, copy, follower)
        tasks = task.job.tasks
        for child, to_child in task.outputs:
            for consumer in tasks[child].copies:
                delivery = finish + to_child[pe.index][consumer.resource.index]
                if delivery < consumer.start_tick <= consumer.inputs_due and not consumer.started:
                    self.stale = True

    def dequeue(self, pe: PE, copy: Copy) -> None:
        """Takes out a retracted copy. Undoing a placement that delayed nothing is cheap."""
        queue, task = pe.queue, copy.task
        if self.stale or any(task.job.tasks[child].copies for child, _ in task.outputs):
            self.stale = True
            queue.remove(copy)
            return
        place = queue.index(copy, bisect_left(queue, copy.start_tick, key=_start))
        del queue[place]
        free = queue[place - 1].finish_tick if place else self._idle_from(pe)
        follower = queue[place] if place < len(queue) else None
        if not follower:
            pe.free = free
        elif follower.start_tick > follower.inputs_due:
            self.stale = True
        if pe.gaps is not None and not self.stale:
            pe.gaps.note_removed(free, copy, follower)

    def best_slot(
        self, task: TaskState, among: Sequence[PE] | None = None, fill_gaps: bool = False
    ) -> Slot:
        if self.stale:
            self._refresh()
        among = among or task.candidates
        earliest, ticks, senders = self.earliest, task.ticks, self._senders(task)
        best_pe, best_start, best_finish, best_follower = among[0], inf, inf, None
        for pe in among:
            index = pe.index
            start = pe.free
            if start < earliest or (fill_gaps and pe.queue):
                start = earliest
            # Most PEs lose even if their inputs are there at once.
            if start + ticks[index] >= best_finish:
                continue
            for sent, delays in senders:
                if sent + delays[index] > start:
                    start = sent + delays[index]
            follower = None
            if fill_gaps and start < pe.free and start + ticks[index] < best_finish:
                start, follower = self._first_fit(pe, start, ticks[index])
            if start + ticks[index] < best_finish:
                best_pe, best_start, best_finish = pe, start, start + ticks[index]
                best_follower = follower
        # Slot's own constructor would add a fortieth to the cost of a task.
        return tuple.__new__(Slot, (best_pe, best_start, best_finish, best_follower))

    def first_gap(self, resource: PE, ready: float, duration: float) -> float:
        """When work of that length could start without delaying anything queued."""
        if self.stale:
            self._refresh()
        if ready < resource.free and resource.queue:
            return self._first_fit(resource, ready, duration)[0]
        return max(ready, resource.free)

    def _senders(self, task: TaskState) -> list[tuple[float, Sequence[float]]]:
        """For each parent: when its data can set out, and how long it then takes to each PE."""
        tasks, senders = task.job.tasks, []
        floor = self.earliest if self._routes.shared else 0.0
        for parent, delays in task.inputs:
            copies = tasks[parent].copies
            if len(copies) == 1:
                finish = copies[0].finish_tick
                senders.append(
                    (finish if finish > floor else floor, delays[copies[0].resource.index])
                )
            else:
                senders.append((0.0, self._first_deliveries(copies, delays, floor)))
        return senders

    def _first_deliveries(
        self, copies: Sequence[Copy], delays: Delays, floor: float
    ) -> list[float]:
        sent = [(max(copy.finish_tick, floor), delays[copy.resource.index]) for copy in copies]
        rows = [[time + delay for delay in row] for time, row in sent]
        return list(map(min, *rows)) if rows else [inf] * len(self._pes)

    def _first_fit(self, pe: PE, ready: float, duration: float) -> tuple[float, TaskState | None]:
        """The start, and the queued task to go before."""
        idle_from = self._idle_from(pe)
        if ready < idle_from:
            ready = idle_from
        if ready + duration == ready:
            return first_seam(pe.queue, ready)
        if ready + duration <= pe.queue[0].start_tick:
            return ready, pe.queue[0].task
        if pe.gaps is None:
            pe.gaps = Gaps(idle_from, pe.queue)
        fit = pe.gaps.first_fit(ready, duration) if pe.gaps else None
        return fit or (ready if ready > pe.free else pe.free, None)

    def _idle_from(self, pe: PE) -> float:
        return pe.running.finish_tick if pe.running else self.now

    def _refresh(self) -> None:
        self.stale, self._decisions_since_refresh = False, 0
        _replay_queues(self._pes, self._interconnect, self.now)


def _replay_queues(pes: Sequence[PE], interconnect: Interconnect, now: float) -> None:
    """Plays the queues forward in time order, since any copy of a parent may deliver first."""
    busy = [pe for pe in pes if pe.queue]
    untimed_parents = _reset(pes, busy, now)
    if not busy:
        return
    heads = [0] * len(pes)
    starts: list[tuple[float, int, int]] = []

    def offer(pe: PE) -> None:
        place = heads[pe.index]
        if place < len(pe.queue) and not untimed_parents[(copy := pe.queue[place]).task]:
            copy.inputs_due = interconnect.inputs_at(copy.task, pe, max(copy.assigned, now))
            heappush(starts, (max(copy.inputs_due, pe.free), pe.index, place))

    for pe in busy:
        offer(pe)
    while starts:
        start, index, place = heappop(starts)
        if place != heads[index]:
            continue
        pe = pes[index]
        copy = pe.queue[place]
        task = copy.task
        first = len(task.copies) == 1 or all(other.finish_tick == inf for other in task.copies)
        copy.start_tick = start
        copy.finish_tick = pe.free = start + task.ticks[index]
        heads[index] += 1
        for number, _ in task.outputs:
            child = task.job.tasks[number]
            if child in untimed_parents:
                untimed_parents[child] -= first
                for consumer in child.copies:
                    other = pes[consumer.resource.index]
                    head = heads[other.index]
                    waiting = head < len(other.queue) and other.queue[head] is consumer
                    if waiting and other is not pe:
                        offer(other)
        offer(pe)
    for pe in busy:
        if heads[pe.index] < len(pe.queue):
            pe.free = inf


def _reset(pes: Sequence[PE], busy: Sequence[PE], now: float) -> dict[TaskState, int]:
    """Forgets the queued copies' times. Counts each queued task's parents with no time."""
    for pe in pes:
        pe.gaps = None
        pe.free = now
        if pe.running:
            pe.free = pe.running.finish_tick = max(pe.running.finish_tick, now)
    untimed_parents = {}
    for pe in busy:
        for copy in pe.queue:
            copy.inputs_due = copy.start_tick = copy.finish_tick = inf
            task = copy.task
            untimed = len(task.inputs) if task.parents_left else 0
            for parent, _ in task.inputs if untimed else ():
                for source in task.job.tasks[parent].copies:
                    if source.started:
                        untimed -= 1
                        break
            untimed_parents[task] = untimed
    return untimed_parents
