"""Expected start and finish times of everything queued, in ticks.

An append, an insertion that fits a gap, or undoing either updates it in place. Whatever can move
other copies marks it stale, and it is rebuilt when a scheduler next looks.
"""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from heapq import heappop, heappush
from math import inf
from operator import attrgetter

from soc_sim.engines.forecast_lag import MOST_KEPT_EXACT, REBUILT_PER_DECISION
from soc_sim.engines.processes.chip.gaps import Gaps, first_seam
from soc_sim.engines.processes.chip.interconnect import AnyInterconnect
from soc_sim.engines.processes.chip.pe import PE
from soc_sim.engines.processes.chip.power import AnyPower
from soc_sim.engines.processes.state import Copy, TaskState
from soc_sim.model.chip.scenario import ChipScenario
from soc_sim.model.routes import Delays
from soc_sim.scheduling.interface import Slot

_start = attrgetter("start_tick")


class ChipForecast:
    def __init__(
        self,
        scenario: ChipScenario,
        pes: tuple[PE, ...],
        interconnect: AnyInterconnect,
        power: AnyPower,
    ) -> None:
        self.now = self.earliest = 0.0
        self.stale = self._lagging = False
        self._pes = pes
        self._interconnect, self._power = interconnect, power
        self._routes = scenario.machine.routes
        self._shared, self._slices = self._routes.shared, scenario.machine.slice_ticks
        self._speeds_vary = scenario.machine.speeds_vary
        self.looked_at: TaskState | None = None
        """The unassigned task that the next two are for, until anything happens."""
        self.sent = 0.0
        self.delays: Sequence[float] = ()
        """Its inputs reach each PE this long after `sent`, which spares the usual case a sum."""
        self._always_drifts = scenario.has_noise_or_contention
        self._drifts = not scenario.as_planned
        self._decisions_since_refresh = 0
        self._no_delays = [0.0] * len(pes)
        self._seconds_per_tick = scenario.seconds_per_tick

    def begin_decision(self, now: float, earliest: float) -> None:
        self.now, self.earliest, self.looked_at = now, earliest, None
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
        self.looked_at = None

    def note_preempted(self, pe: PE, task: TaskState) -> None:
        self.looked_at, pe.free = None, self.now
        if pe.queue or task.job.is_planned:
            self.stale = True

    def computes_from(self, task: TaskState) -> float:
        for copy in self.executions(task):
            if (pe := copy.resource).running is copy:
                return float(pe.begins)
            switch = pe.switch if task.preemptions else 0.0
            return copy.start_tick + switch + self._queued_setup(copy)
        return inf

    def _queued_setup(self, copy: Copy) -> float:
        return 0.0

    def switch_time(self, resource: PE) -> float:
        return resource.switch

    def time_slice(self, resource: PE) -> float:
        return self._slices[resource.index] or inf

    def share_left(self, task: TaskState) -> float:
        if task.done:
            return 0.0
        if running := [copy.resource for copy in task.copies if copy.started]:
            return float(min(pe.shares_left()[1] for pe in running))
        return task.template.past.expected_share_left if task.template.past else 1.0

    def run_time(self, task: TaskState, resource: PE) -> float:
        return task.ticks[resource.index]

    def costs(
        self,
        task: TaskState,
        resource: PE,
        start: float | None = None,
        after: TaskState | None = None,
    ) -> tuple[float, float]:
        return 0.0, 0.0

    def energy(self, task: TaskState, resource: PE) -> float:
        ticks = self.run_time(task, resource)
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
        if task.preemptions:
            return [self.now] * len(task.parents)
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

    def append(self, pe: PE, copy: Copy) -> None:
        self.looked_at = None
        pe.queue.append(copy)
        if self.stale:
            return
        free = pe.free if pe.free > self.now else self.now
        pe.free = self._plan(copy, free)
        if pe.gaps is not None:
            pe.gaps.note_appended(free, copy)

    def insert(self, pe: PE, copy: Copy, follower: Copy) -> None:
        queue, self.looked_at = pe.queue, None
        if self.stale:
            queue.insert(queue.index(follower), copy)
            return
        place = queue.index(follower, self._about_where(pe, follower))
        free = queue[place - 1].finish_tick if place else self._idle_from(pe)
        queue.insert(place, copy)
        finish = self._plan(copy, free, self._lagging)
        # A follower that ends by the new copy's start could be its ancestor.
        if finish > follower.start_tick or follower.finish_tick <= copy.start_tick:
            self.stale = True
        elif pe.gaps is not None:
            pe.gaps.note_inserted(free, copy, follower)

    def remove(self, pe: PE, copy: Copy) -> None:
        """Takes out a retracted copy. Undoing a placement that delayed nothing is cheap."""
        task, queue, self.looked_at = copy.task, pe.queue, None
        if self.stale or any(task.job.tasks[child].copies for child, _ in task.outputs):
            self.stale = True
            queue.remove(copy)
            return
        place = queue.index(copy, self._about_where(pe, copy))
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
        if task is not self.looked_at:
            self.look_at(task)
        if among or fill_gaps or self._speeds_vary:
            return self._best_of(task, among or task.candidates, fill_gaps)
        # The usual question, which the fastest few PEs settle.
        sent, delays, earliest = self.sent, self.delays, self.earliest
        best_pe, best_start, best_finish = task.candidates[0], inf, inf
        for duration, index in task.template.fastest_first:
            if earliest + duration > best_finish:
                break
            start, pe = sent + delays[index], self._pes[index]
            if start < pe.free:
                start = pe.free
            if start < earliest:
                start = earliest
            finish = start + duration
            if finish <= best_finish and (finish < best_finish or index < best_pe.index):
                best_pe, best_start, best_finish = pe, start, finish
                if start == earliest:
                    break
        # Slot's own constructor would add a fortieth to the cost of a task.
        return tuple.__new__(Slot, (best_pe, best_start, best_finish, None))

    def first_gap(self, resource: PE, ready: float, duration: float) -> float:
        """When work of that length could start without delaying anything queued."""
        if self.stale:
            self._refresh()
        if ready < resource.free and resource.queue:
            return self._first_fit(resource, ready, duration)[0]
        return max(ready, resource.free)

    def _best_of(self, task: TaskState, among: Sequence[PE], fill_gaps: bool) -> Slot:
        sent, delays, earliest, ticks = self.sent, self.delays, self.earliest, task.ticks
        best: tuple[PE, float, float, TaskState | None] = (among[0], inf, inf, None)
        best_finish = inf
        for pe in among:
            start, duration, follower = sent + delays[pe.index], ticks[pe.index], None
            if start < earliest:
                start = earliest
            if start + duration >= best_finish:
                continue
            if start < pe.free:
                if fill_gaps and pe.queue:
                    start, follower = self._first_fit(pe, start, duration)
                else:
                    start = pe.free
            if start + duration < best_finish:
                best_finish = start + duration
                best = pe, start, best_finish, follower
        return tuple.__new__(Slot, best)

    def _plan(self, copy: Copy, free: float, as_if_alone: bool = False) -> float:
        """Times a new copy on a PE that is free from then on. Returns its finish."""
        task, index, ready = copy.task, copy.resource.index, copy.ready
        if as_if_alone:
            # As `best_slot` saw it: its transfers' true shares would spoil the fit.
            self.look_at(task)
            ready = self.sent + self.delays[index]
        elif ready == inf or task.job.is_planned:
            ready = self._interconnect.inputs_at(task, copy.resource, copy.assigned)
        copy.inputs_due = ready = ready if ready > copy.assigned else copy.assigned
        copy.start_tick = start = ready if ready > free else free
        copy.finish_tick = finish = start + task.ticks[index]
        if task.job.is_planned:
            for child, delays in task.outputs:
                for waiter in task.job.tasks[child].copies:
                    delivery = finish + delays[index][waiter.resource.index]
                    if delivery < waiter.start_tick <= waiter.inputs_due and not waiter.started:
                        self.stale = True
        return finish

    def look_at(self, task: TaskState) -> None:
        """Times the task's inputs once, for all the PEs that a scheduler will ask about."""
        if self.stale:
            self._refresh()
        tasks, last, latest = task.job.tasks, 0.0, self._no_delays
        floor = self.earliest if self._shared else 0.0
        for parent, delays in task.inputs:
            copies = tasks[parent].copies
            if len(copies) == 1:
                sent, row = copies[0].finish_tick, delays[copies[0].resource.index]
                if sent < floor:
                    sent = floor
                if sent + delays.longest <= self.earliest:
                    continue  # It is on every PE in time.
            else:
                sent, row = self._first_deliveries(copies, delays, floor)
            if latest is self._no_delays:
                last, latest = sent, row
            else:
                last, latest = 0.0, _later(last, latest, sent, row)
        self.looked_at = None if task.copies else task
        self.sent, self.delays = last, latest

    def _first_deliveries(
        self, copies: Sequence[Copy], delays: Delays, floor: float
    ) -> tuple[float, list[float]]:
        sent = [(max(copy.finish_tick, floor), delays[copy.resource.index]) for copy in copies]
        rows = [[time + delay for delay in row] for time, row in sent]
        return 0.0, list(map(min, *rows)) if rows else [inf] * len(self._pes)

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

    def _about_where(self, pe: PE, copy: Copy) -> int:
        """Its place in the queue, or an earlier one."""
        return bisect_left(pe.queue, copy.start_tick, key=_start)

    def _queued_ticks(self, pe: PE, place: int) -> float:
        return pe.queue[place].task.ticks[pe.index]

    def _idle_from(self, pe: PE) -> float:
        return pe.running.finish_tick if pe.running else self.now

    def _refresh(self) -> None:
        self.stale, self._decisions_since_refresh, self.looked_at = False, 0, None
        _replay_queues(self._pes, self._interconnect, self.now, self._queued_ticks)


def _later(sent: float, row: list[float], other: float, other_row: list[float]) -> list[float]:
    pairs = zip(row, other_row, strict=True)
    return [a + sent if a + sent > b + other else b + other for a, b in pairs]


def _replay_queues(
    pes: Sequence[PE], interconnect: AnyInterconnect, now: float, ticks: Callable[[PE, int], float]
) -> None:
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
        copy.finish_tick = pe.free = start + ticks(pe, place)
        heads[index] += 1
        for number, _ in task.outputs:
            child = task.job.tasks[number]
            if child in untimed_parents:
                if first:
                    untimed_parents[child] -= 1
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
