"""Under a shared interconnect, every finished copy sends at once, and the first to deliver wins."""

from collections.abc import Iterator

import numpy as np

from .chip import ChipArrays, Work
from .numeric import Flags, Floats, Ints, before, differ, show, where
from .precedence import first_delivery, inputs, senders
from .tables import UNKNOWN, Finder, Rows
from .transfers import Transfers


class SharedDeliveries:
    """Matches transfers to the copies that ran.

    A transfer is *current* if it serves its consumer's final assignment. The others are left over
    from retracted copies and deliver nothing.
    """

    def __init__(self, transfers: Transfers, rows: Rows, chip: ChipArrays) -> None:
        self.transfers, self.rows, self._chip = transfers, rows, chip
        self.tick = chip.tick
        self.sender = rows.find(transfers.job, transfers.parent, transfers.source)
        self.consumer = rows.find(transfers.job, transfers.task, transfers.target)
        # By transfer; NaN for a copy that never ran, since UNKNOWN picks the last entry.
        self.sender_finish: Floats = np.append(rows.finish, np.nan)[self.sender]
        self.assigned: Floats = np.append(rows.assigned, np.nan)[self.consumer]
        both_ran = (self.sender != UNKNOWN) & (self.consumer != UNKNOWN)
        # A copy can be assigned, retracted and assigned again in one instant.
        withdrawn = transfers.cancelled & ~before(self.assigned, transfers.finish)
        self.current = where(both_ran & ~withdrawn & ~before(transfers.start, self.assigned))
        self._finder = Finder(self._key(self.sender[self.current], self.consumer[self.current]))
        self._found = np.append(self.current, UNKNOWN)
        self._delivers = np.append(np.where(transfers.cancelled, np.inf, transfers.finish), np.inf)

    def _key(self, sender: Ints, consumer: Ints) -> Ints:
        return sender * len(self.rows.job) + consumer

    def between(self, sender: Ints, consumer: Ints) -> Ints:
        """The current transfer between each pair of rows, or UNKNOWN."""
        return self._found[self._finder.find(self._key(sender, consumer))]

    def departure(self, sender: Ints, consumer: Ints) -> Floats:
        return np.maximum(self.rows.finish[sender], self.rows.assigned[consumer])

    def needs_row(self, sender: Ints, consumer: Ints, volume: Floats) -> Flags:
        return self._latency_and_load(sender, consumer, volume)[1] > 0

    def arrival(self, sender: Ints, consumer: Ints, volume: Floats) -> Floats:
        """Never before the consumer's assignment, when even an input on its own PE first counts."""
        latency, load = self._latency_and_load(sender, consumer, volume)
        recorded = self._delivers[self.between(sender, consumer)]
        return np.where(load > 0, recorded, self.departure(sender, consumer) + latency)

    def _latency_and_load(
        self, sender: Ints, consumer: Ints, volume: Floats
    ) -> tuple[Floats, Floats]:
        return self._chip.latency_and_load(self.rows.pe[sender], self.rows.pe[consumer], volume)


def check_starts(deliveries: SharedDeliveries) -> Iterator[str]:
    transfers, current = deliveries.transfers, deliveries.current
    for row in where(deliveries.sender == UNKNOWN):
        yield transfers.says(row, "comes from a PE on which its parent never ran")
    sender_finish, assigned = deliveries.sender_finish, deliveries.assigned
    for row in where(before(transfers.start, sender_finish)):
        yield transfers.says(row, f"starts before its sender ends at {show(sender_finish[row])}")
    for row in where(before(transfers.start, assigned) & before(assigned, transfers.finish)):
        yield transfers.says(row, f"starts before the assignment at {show(assigned[row])}")

    pairs = deliveries.sender[current], deliveries.consumer[current]
    due = deliveries.departure(*pairs)
    for late in where(before(due, transfers.start[current])):
        yield transfers.says(current[late], f"should start at {show(due[late])}")
    for row in current[deliveries.between(*pairs) != current]:
        yield transfers.says(row, "repeats another between the same copies")


def check_ends(deliveries: SharedDeliveries, work: Work) -> Iterator[str]:
    transfers, current = deliveries.transfers, deliveries.current
    consumer, parent = deliveries.consumer[current], transfers.parent[current]
    volume = work.volume[transfers.edge[current]]
    delivered = first_delivery(deliveries.rows, deliveries.arrival, consumer, parent, volume)
    for wrong in where(
        np.isfinite(delivered) & differ(transfers.finish[current], delivered, deliveries.tick)
    ):
        complaint = f"should end when the input is first delivered, at {show(delivered[wrong])}"
        yield transfers.says(current[wrong], complaint)


def check_every_copy_sends(deliveries: SharedDeliveries, work: Work) -> Iterator[str]:
    rows = deliveries.rows
    for consumers, edge in inputs(rows, work):
        parent, volume = work.parent[edge], work.volume[edge]
        delivered = first_delivery(rows, deliveries.arrival, consumers, parent, volume)
        for some, sender in senders(rows, consumers, parent):
            consumer, due = consumers[some], deliveries.departure(sender, consumers[some])
            lacking = np.isfinite(delivered[some]) & before(due, delivered[some], deliveries.tick)
            silent = deliveries.between(sender, consumer) == UNKNOWN
            for pair in where(
                lacking & silent & deliveries.needs_row(sender, consumer, volume[some])
            ):
                yield rows.says(
                    sender[pair],
                    f"sends nothing to {rows.task_name[consumer[pair]]!r} on "
                    f"{rows.pe_name[consumer[pair]]}, which lacks its output at {show(due[pair])}",
                )
