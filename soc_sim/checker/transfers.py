"""An execution starts after its inputs arrive, over an ideal interconnect or a shared one."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from .chip import BUS, ChipArrays, ChipRows, Work, task_numbers
from .mesh import Ways, mesh_service
from .tables import (
    UNKNOWN,
    Finder,
    Flags,
    Floats,
    Ints,
    Jobs,
    Names,
    before,
    check_columns,
    differ,
    figure,
    floats,
    ranges,
    service,
    show,
    where,
)

# A hop's volume is a sum of many, some of them in part.
_VOLUME_TOLERANCE = 1e-9
# Bounds memory: a dense graph has many times more inputs than rows.
_INPUTS_PER_BATCH = 200_000

TRANSFER_COLUMNS = (
    *("job", "app", "parent", "task", "source", "target", "link"),
    *("volume", "start", "flow_start", "finish", "cancelled"),
)
# When a volume from each sending row reaches each consuming row; infinite if it never does.
Arrival = Callable[[Ints, Ints, Floats], Floats]


def check_ideal_inputs(rows: ChipRows, work: Work, chip: ChipArrays) -> Iterator[str]:
    def arrival(sender: Ints, consumer: Ints, volume: Floats) -> Floats:
        transfer = chip.transfer_time(rows.pe[sender], rows.input_pe[consumer], volume)
        return rows.finish[sender] + transfer

    return _check_precedence(rows, work, arrival, chip.tick)


def _check_precedence(rows: ChipRows, work: Work, arrival: Arrival, tick: float) -> Iterator[str]:
    for consumer, edge in _inputs(rows, work):
        parent = work.parent[edge]
        delivered = _first_delivery(rows, arrival, consumer, parent, work.volume[edge])
        for late in where(before(rows.start[consumer], delivered, tick)):
            source = f"its input from {work.task_names[parent[late]]!r}"
            if np.isinf(delivered[late]):
                complaint = f"never receives {source}"
            else:
                complaint = f"starts before {source} arrives at {show(delivered[late])}"
            yield rows.says(consumer[late], complaint)


def _inputs(rows: ChipRows, work: Work) -> Iterator[tuple[Ints, Ints]]:
    """Batches of (consumer row, edge), a pair for each input of each execution."""
    order = rows.copies.order
    batch_number = np.cumsum(work.input_count[rows.task[order]]) // _INPUTS_PER_BATCH
    for batch in np.split(order, where(np.diff(batch_number) != 0) + 1):
        task = rows.task[batch]
        consumer, edge = ranges(work.first_input[task], work.input_count[task])
        yield batch[consumer], edge


def _senders(rows: ChipRows, consumer: Ints, parent: Ints) -> Iterator[tuple[Ints, Ints]]:
    """(Positions among the inputs, sending rows), for the parents' first copies, and so on."""
    copies = rows.copies
    group = copies.find(rows.job[consumer], parent)
    pending = where(group != UNKNOWN)
    copy = 0
    while len(pending):
        yield pending, copies.order[copies.first[group[pending]] + copy]
        copy += 1
        pending = pending[copies.count[group[pending]] > copy]


def _first_delivery(
    rows: ChipRows, arrival: Arrival, consumer: Ints, parent: Ints, volume: Floats
) -> Floats:
    """When each input first reaches its consumer's PE; NaN if the parent never ran."""
    delivered = np.full(len(consumer), np.nan)
    for some, sender in _senders(rows, consumer, parent):
        delivered[some] = np.fmin(delivered[some], arrival(sender, consumer[some], volume[some]))
    return delivered


class Transfers:
    """`job` is a position in the jobs table; `parent`, `task` and `edge` are numbers from Work."""

    def __init__(self, table: pd.DataFrame, jobs: Jobs, work: Work, chip: ChipArrays) -> None:
        self.job_id = table["job"].to_numpy()
        self.job: Ints = jobs.ids.get_indexer(self.job_id)
        self.app = Names(table["app"]).look_up(work.app_index)
        self.parent_name, self.task_name = Names(table["parent"]), Names(table["task"])
        graph = work.graphs_of(self.job_id, self.app)
        self.parent = task_numbers(graph, self.parent_name, work)
        self.task = task_numbers(graph, self.task_name, work)
        count = len(work.task_names)
        edge = Finder(work.child * count + work.parent).find(self.task * count + self.parent)
        self.edge: Ints = np.where(self.parent == UNKNOWN, UNKNOWN, edge)
        self.source_name, self.target_name = Names(table["source"]), Names(table["target"])
        self.source = self.source_name.look_up(chip.pe_index)
        self.target = self.target_name.look_up(chip.pe_index)
        self.link_name = Names(table["link"])
        self.volume = floats(table["volume"])
        self.start = floats(table["start"])
        self.flow_start = floats(table["flow_start"])
        self.finish = floats(table["finish"])
        self.cancelled: Flags = table["cancelled"].to_numpy(dtype=bool)

    def says(self, row: int, complaint: str) -> str:
        return (
            f"The transfer of job {self.job_id[row]} from {self.parent_name[row]!r} on "
            f"{self.source_name[row]} to {self.task_name[row]!r} on {self.target_name[row]}, "
            f"from {show(self.start[row])} to {show(self.finish[row])}, {complaint}."
        )


def check_transfer_table(transfers: Transfers, jobs: Jobs) -> Iterator[str]:
    listed = transfers.job != UNKNOWN
    for row in where(~listed | jobs.dropped[transfers.job]):
        yield transfers.says(row, "belongs to no completed job")
    right_app = transfers.app == jobs.app[transfers.job]
    for row in where(listed & ~right_app):
        yield transfers.says(row, "names an application that is not its job's")
    for row in where(right_app & (transfers.edge == UNKNOWN)):
        yield transfers.says(row, "follows no edge of its application")
    for row in where((transfers.source == UNKNOWN) | (transfers.target == UNKNOWN)):
        yield transfers.says(row, "names a PE that the platform does not have")
    for name, values in (
        ("volume", transfers.volume),
        ("start", transfers.start),
        ("flow_start", transfers.flow_start),
        ("finish", transfers.finish),
    ):
        for row in where(~np.isfinite(values) | (values < 0)):
            yield transfers.says(row, f"has {show(values[row])} as its {name}")


def check_shared_inputs(
    transfers: Transfers, rows: ChipRows, work: Work, chip: ChipArrays
) -> Iterator[str]:
    """Every finished copy sends at once, and the first to deliver wins."""
    deliveries = SharedDeliveries(transfers, rows, chip)
    yield from _check_precedence(rows, work, deliveries.arrival, chip.tick)
    yield from _check_transfers(transfers, work, chip)
    yield from _check_starts(deliveries)
    yield from _check_ends(deliveries, work)
    yield from _check_every_copy_sends(deliveries, work)


def _check_transfers(transfers: Transfers, work: Work, chip: ChipArrays) -> Iterator[str]:
    """Each takes the right link, waits out its latency, then flows at its fair share."""
    says, cancelled = transfers.says, transfers.cancelled
    ends = transfers.source, transfers.target
    latency, load = chip.latency_and_load(*ends, work.volume[transfers.edge])
    needed = load > 0
    for row in where(~needed):
        yield says(row, "is listed, though it has nothing to carry over a limited link")

    link = chip.link[ends]
    named = transfers.link_name.look_up({name: n for n, name in enumerate(chip.link_names)})
    for row in where(needed & (named != link)):
        right = chip.link_names[link[row]]
        yield says(row, f"uses the link {transfers.link_name[row]!r} instead of {right!r}")

    volume, tick = transfers.volume, chip.tick
    error = tick * chip.link_bandwidth[link] if chip.round_down else 0.0
    wrong = np.where(cancelled, before(load, volume, error), differ(load, volume, error))
    for row in where(needed & wrong):
        yield says(row, f"carries {show(volume[row])} instead of {show(load[row])}")

    # One that is cancelled during its latency never flows, and records its end instead.
    due = transfers.start + latency
    due = np.where(cancelled, np.minimum(due, transfers.finish), due)
    flow_start = transfers.flow_start
    for row in where(needed & differ(flow_start, due, tick)):
        yield says(row, f"starts to flow at {show(flow_start[row])} instead of {show(due[row])}")
    for row in where(before(transfers.finish, np.maximum(transfers.start, flow_start))):
        yield says(row, "finishes before it starts to flow")

    on_mesh = needed & (link == BUS) & bool(chip.mesh)
    received, error = np.zeros((2, len(link)))
    flows, finish = where(needed & ~on_mesh), transfers.finish
    received[flows], error[flows] = service(link[flows], flow_start[flows], finish[flows], tick)
    if chip.mesh and len(flows := where(on_mesh)):
        ways = Ways(chip.mesh, transfers.source[flows], transfers.target[flows])
        received[flows], error[flows] = mesh_service(ways, flow_start[flows], finish[flows], tick)
    bandwidth = chip.link_bandwidth[link]
    for row in where(needed & (np.abs(received - volume / bandwidth) > error)):
        share = "its fair share of the mesh" if on_mesh[row] else "an equal share of its link"
        moved = show(received[row] * bandwidth[row])
        yield says(row, f"moves {moved} at {share}, not {show(volume[row])}")


def check_hops(
    transfers: Transfers, links: pd.DataFrame | None, chip: ChipArrays, summary: Mapping[str, Any]
) -> Iterator[str]:
    """Each hop of a mesh lists what the transfers whose way it is on carried after the warm-up."""
    opens, bandwidth = figure(summary, "window_start"), chip.link_bandwidth[BUS]
    if not chip.mesh or links is None or np.isnan(opens) or np.isinf(bandwidth):
        return
    if problems := list(check_columns("links", links, ("link", "volume", "busy_time"))):
        yield from problems
        return
    flows = where(chip.link[transfers.source, transfers.target] == BUS)
    begin, end = transfers.flow_start[flows], transfers.finish[flows]
    counts = np.divide(end - opens, end - begin, out=1.0 * (begin >= opens), where=end > begin)
    ways = Ways(chip.mesh, transfers.source[flows], transfers.target[flows])
    by_way = np.bincount(ways.of, transfers.volume[flows] * counts.clip(0, 1))
    way, hop = ways.links(np.arange(len(by_way)))
    carried = dict(zip(ways.hops, np.bincount(hop, by_way[way]).tolist(), strict=True))

    names = links["link"].astype(str).tolist()
    for name in sorted(carried.keys() - set(names)):
        yield f"The links table lacks {name!r}, a hop that transfers take."
    due = np.array([carried.get(name, 0.0) for name in names])
    is_hop = ~np.isin(names, chip.link_names)
    for column, per_volume in ("volume", 1.0), ("busy_time", 1 / bandwidth):
        listed, right = floats(links[column]), due * per_volume
        for row in where(
            is_hop & ~(np.abs(listed - right) <= _VOLUME_TOLERANCE * right.max(initial=0))
        ):
            found = f"{show(listed[row])} as its {column} instead of {show(right[row])}"
            yield f"The hop {names[row]!r} has {found}."


class SharedDeliveries:
    """Matches transfers to the copies that ran.

    A transfer is *current* if it serves its consumer's final assignment. The others are left over
    from retracted copies and deliver nothing.
    """

    def __init__(self, transfers: Transfers, rows: ChipRows, chip: ChipArrays) -> None:
        self.transfers, self.rows, self.chip = transfers, rows, chip
        self.tick = chip.tick
        self.sender = rows.find(transfers.job, transfers.parent, transfers.source, rows.pe)
        self.consumer = rows.find(transfers.job, transfers.task, transfers.target, rows.input_pe)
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
        source, target = self.rows.pe[sender], self.rows.input_pe[consumer]
        return self.chip.latency_and_load(source, target, volume)


def _check_starts(deliveries: SharedDeliveries) -> Iterator[str]:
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


def _check_ends(deliveries: SharedDeliveries, work: Work) -> Iterator[str]:
    transfers, current = deliveries.transfers, deliveries.current
    consumer, parent = deliveries.consumer[current], transfers.parent[current]
    volume = work.volume[transfers.edge[current]]
    delivered = _first_delivery(deliveries.rows, deliveries.arrival, consumer, parent, volume)
    for wrong in where(
        np.isfinite(delivered) & differ(transfers.finish[current], delivered, deliveries.tick)
    ):
        complaint = f"should end when the input is first delivered, at {show(delivered[wrong])}"
        yield transfers.says(current[wrong], complaint)


def _check_every_copy_sends(deliveries: SharedDeliveries, work: Work) -> Iterator[str]:
    rows = deliveries.rows
    for consumers, edge in _inputs(rows, work):
        parent, volume = work.parent[edge], work.volume[edge]
        delivered = _first_delivery(rows, deliveries.arrival, consumers, parent, volume)
        for some, sender in _senders(rows, consumers, parent):
            consumer, due = consumers[some], deliveries.departure(sender, consumers[some])
            lacking = np.isfinite(delivered[some]) & before(due, delivered[some], deliveries.tick)
            silent = deliveries.between(sender, consumer) == UNKNOWN
            for pair in where(
                lacking & silent & deliveries.needs_row(sender, consumer, volume[some])
            ):
                target = deliveries.chip.pe_names[rows.input_pe[consumer[pair]]]
                yield rows.says(
                    sender[pair],
                    f"sends nothing to {rows.task_name[consumer[pair]]!r} on "
                    f"{target}, which lacks its output at {show(due[pair])}",
                )
