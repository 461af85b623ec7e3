"""The `shared` interconnect: transfers that split a bus or a link with whatever else is on it."""

from math import inf

from soc_sim.engines.processes.clock import Clock, Step
from soc_sim.engines.processes.copying import Linked
from soc_sim.engines.processes.recorder import Recorder
from soc_sim.engines.processes.sharing import Share, SharedRate
from soc_sim.engines.processes.state import Copy, ResourceState, TaskState
from soc_sim.model.chip.machine import Machine
from soc_sim.model.routes import Delays


class Transfer(Linked):
    __slots__ = (
        "consumer",
        "flow_start",
        "link",
        "live",
        "sender",
        "share",
        "start",
        "volume",
        "work",
    )

    def __init__(
        self, sender: Copy, consumer: Copy, start: float, link: int, leg: tuple[float, float, float]
    ) -> None:
        self.sender = sender
        self.consumer = consumer
        self.start = start
        self.link = link
        latency, self.work, self.volume = leg
        self.flow_start = start + latency
        self.share: Share | None = None
        self.live = True


class SharedInterconnect:
    """A running transfer is expected to keep its present share, and a future one to be alone."""

    def __init__(self, machine: Machine, clock: Clock, recorder: Recorder) -> None:
        self._links = [
            SharedRate(clock, Step.DELIVER, number, self._arrive, recorder.busy_links)
            for number in range(len(machine.links))
        ]
        self._awaited: dict[Copy, dict[int, list[Transfer]]] = {}
        """For each parent whose data a copy still lacks, the transfers that race to bring it."""
        self._routes = machine.routes
        self._clock = clock
        self._recorder = recorder

    def connect(self, consumer: Copy) -> None:
        task = consumer.task
        consumer.ready, consumer.transfer, consumer.cause = task.job.admitted_tick, 0.0, None
        if not task.inputs:
            return
        self._awaited[consumer] = {parent: [] for parent, _ in task.inputs}
        for parent, delays in task.inputs:
            source = task.job.tasks[parent]
            local = source.copy_on(consumer.resource)
            for sender in (local,) if local and local.finished else source.copies:
                if sender.finished:
                    self._send(sender, consumer, delays)

    def disconnect(self, consumer: Copy) -> None:
        for transfers in self._awaited.pop(consumer, {}).values():
            for transfer in transfers:
                self._cancel(transfer)

    def send_outputs(self, sender: Copy) -> None:
        tasks = sender.task.job.tasks
        for child, delays in sender.task.outputs:
            for consumer in tasks[child].copies:
                self._send(sender, consumer, delays)

    def settle_inputs(self, consumer: Copy) -> bool:
        return consumer not in self._awaited

    def inputs_at(self, task: TaskState, pe: ResourceState, assigned: float) -> float:
        return max([assigned, *self.deliveries(task, pe, assigned)])

    def deliveries(self, task: TaskState, pe: ResourceState, assigned: float) -> list[float]:
        consumer = task.copy_on(pe)
        awaited = self._awaited.get(consumer, {}) if consumer else None
        times = []
        for parent, delays in task.inputs:
            if awaited is not None and parent not in awaited:
                times.append(self._clock.now)
                continue
            delivery = inf
            for transfer in awaited[parent] if awaited else ():
                delivery = min(delivery, self._expected_delivery(transfer))
            for copy in task.job.tasks[parent].copies:
                if not (awaited and copy.finished):
                    sent = copy.finish_tick if copy.finish_tick > assigned else assigned
                    delivery = min(delivery, sent + delays[copy.resource.index][pe.index])
            times.append(delivery)
        return times

    def _expected_delivery(self, transfer: Transfer) -> float:
        if transfer.share:
            return self._links[transfer.link].expected_finish(transfer.share)
        return transfer.flow_start + transfer.work

    def _send(self, sender: Copy, consumer: Copy, delays: Delays) -> None:
        racing = self._awaited.get(consumer, {}).get(sender.task.index)
        if racing is None:
            return
        if sender.resource is consumer.resource:
            self._deliver(sender, consumer, sender.finish_tick, sender.finish_tick)
            return
        now, kind = (
            self._clock.now,
            self._routes.between.item(sender.resource.index, consumer.resource.index),
        )
        start, link = max(now, consumer.assigned), self._routes.kinds[kind].link
        racing.append(transfer := Transfer(sender, consumer, start, link, delays.shared_leg(kind)))
        if transfer.flow_start > now:
            self._clock.at(transfer.flow_start, Step.FLOW, self._flow, transfer)
        else:
            self._flow(transfer)

    def _flow(self, transfer: Transfer) -> None:
        if transfer.live and transfer.volume:
            transfer.share = self._links[transfer.link].add(transfer.work, transfer)
        else:
            self._arrive(transfer)

    def _arrive(self, transfer: Transfer) -> None:
        if transfer.live:
            self._end(transfer, transfer.volume, cancelled=False)
            self._deliver(transfer.sender, transfer.consumer, transfer.start, self._clock.now)

    def _deliver(self, sender: Copy, consumer: Copy, sent: float, time: float) -> None:
        awaited = self._awaited[consumer]
        for loser in awaited.pop(sender.task.index):
            self._cancel(loser)
        if (time, time - sent) >= (consumer.ready, consumer.transfer):
            consumer.ready, consumer.transfer, consumer.cause = time, time - sent, sender
        if not awaited:
            del self._awaited[consumer]
            sent = consumer.ready - consumer.transfer
            if consumer.cause and consumer.cause.finish_tick < sent:
                # The data waited for the assignment, which may have waited for a slower parent.
                consumer.cause = consumer.task.last_parent_done(sent)
            queue = consumer.resource.queue
            if queue and queue[0] is consumer:
                consumer.resource.reconsider()

    def _cancel(self, transfer: Transfer) -> None:
        if not transfer.live:
            return
        share = transfer.share
        # One that is no longer active arrived in this very instant.
        moved = transfer.volume if share else 0.0
        if share and share.active:
            done = self._links[transfer.link].cancel(share)
            moved *= done / transfer.work if done < transfer.work else 1
        self._end(transfer, moved, cancelled=True)

    def _end(self, transfer: Transfer, moved: float, cancelled: bool) -> None:
        transfer.live = False
        now, sender, consumer = self._clock.now, transfer.sender, transfer.consumer
        if transfer.volume and (not cancelled or now > transfer.start):
            job = sender.task.job
            self._recorder.transfers += (
                *(job.id, job.arrived.app, sender.task.index, consumer.task.index),
                *(sender.resource.index, consumer.resource.index, transfer.link, moved),
                *(transfer.start, min(transfer.flow_start, now), now, cancelled),
            )
