"""An execution starts after its job's admission, its assignment and the arrival of its inputs."""

from collections.abc import Callable, Iterator

import numpy as np

from .chip import ChipArrays, Work
from .numeric import Floats, Ints, before, show, where
from .tables import UNKNOWN, Executions, Jobs, Rows

# Bounds memory: a dense graph has many times more inputs than rows.
_INPUTS_PER_BATCH = 200_000

# When a volume from each sending row reaches each consuming row; infinite if it never does.
Arrival = Callable[[Ints, Ints, Floats], Floats]


def ideal_arrival(rows: Rows, chip: ChipArrays) -> Arrival:
    def arrival(sender: Ints, consumer: Ints, volume: Floats) -> Floats:
        transfer = chip.transfer_time(rows.pe[sender], rows.pe[consumer], volume)
        return rows.finish[sender] + transfer

    return arrival


def check_assignment(rows: Executions, jobs: Jobs) -> Iterator[str]:
    admitted = jobs.admitted[rows.job]
    for row in where(before(rows.assigned, admitted)):
        times = f"at {show(rows.assigned[row])}, before its job's admission"
        yield rows.says(row, f"was assigned {times} at {show(admitted[row])}")
    for row in where(before(rows.start, rows.assigned)):
        yield rows.says(row, f"starts before its assignment at {show(rows.assigned[row])}")


def check_precedence(rows: Rows, work: Work, arrival: Arrival, tick: float) -> Iterator[str]:
    for consumer, edge in inputs(rows, work):
        parent = work.parent[edge]
        delivered = first_delivery(rows, arrival, consumer, parent, work.volume[edge])
        for late in where(before(rows.start[consumer], delivered, tick)):
            source = f"its input from {work.task_names[parent[late]]!r}"
            if np.isinf(delivered[late]):
                complaint = f"never receives {source}"
            else:
                complaint = f"starts before {source} arrives at {show(delivered[late])}"
            yield rows.says(consumer[late], complaint)


def inputs(rows: Rows, work: Work) -> Iterator[tuple[Ints, Ints]]:
    """Batches of (consumer row, edge), a pair for each input of each execution."""
    order = rows.copies.order
    batch_number = np.cumsum(work.input_count[rows.task[order]]) // _INPUTS_PER_BATCH
    for batch in np.split(order, where(np.diff(batch_number) != 0) + 1):
        task = rows.task[batch]
        counts = work.input_count[task]
        shift = work.first_input[task] - (np.cumsum(counts) - counts)
        yield np.repeat(batch, counts), np.repeat(shift, counts) + np.arange(counts.sum())


def senders(rows: Rows, consumer: Ints, parent: Ints) -> Iterator[tuple[Ints, Ints]]:
    """(Positions among the inputs, sending rows), for the parents' first copies, and so on."""
    copies = rows.copies
    group = copies.find(rows.job[consumer], parent)
    pending = where(group != UNKNOWN)
    copy = 0
    while len(pending):
        yield pending, copies.order[copies.first[group[pending]] + copy]
        copy += 1
        pending = pending[copies.count[group[pending]] > copy]


def first_delivery(
    rows: Rows, arrival: Arrival, consumer: Ints, parent: Ints, volume: Floats
) -> Floats:
    """When each input first reaches its consumer's PE; NaN if the parent never ran."""
    delivered = np.full(len(consumer), np.nan)
    for some, sender in senders(rows, consumer, parent):
        delivered[some] = np.fmin(delivered[some], arrival(sender, consumer[some], volume[some]))
    return delivered
