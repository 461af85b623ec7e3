"""An execution starts after its job's admission, its assignment and the arrival of its inputs."""

from collections.abc import Iterator

import numpy as np

from .hardware import Hardware
from .numeric import Floats, Ints, before, show, where
from .tables import UNKNOWN, Jobs, Rows
from .work import Work

# Bounds memory: a dense graph has many times more inputs than rows.
_INPUTS_PER_BATCH = 200_000


def check_precedence(rows: Rows, jobs: Jobs, work: Work, hardware: Hardware) -> Iterator[str]:
    admitted = jobs.admitted[rows.job]
    for row in where(before(rows.assigned, admitted)):
        times = f"at {show(rows.assigned[row])}, before its job's admission"
        yield rows.says(row, f"was assigned {times} at {show(admitted[row])}")
    for row in where(before(rows.start, rows.assigned)):
        yield rows.says(row, f"starts before its assignment at {show(rows.assigned[row])}")

    for consumer, edge in _inputs(rows, work):
        parent = work.parent[edge]
        delivered = _first_delivery(rows, hardware, consumer, parent, work.volume[edge])
        for late in where(before(rows.start[consumer], delivered)):
            source = f"its input from {work.task_names[parent[late]]!r}"
            complaint = f"starts before {source} arrives at {show(delivered[late])}"
            yield rows.says(consumer[late], complaint)


def _inputs(rows: Rows, work: Work) -> Iterator[tuple[Ints, Ints]]:
    """Batches of (consumer row, edge), a pair for each input of each execution."""
    order = rows.copies.order
    batch_number = np.cumsum(work.input_count[rows.task[order]]) // _INPUTS_PER_BATCH
    for batch in np.split(order, where(np.diff(batch_number) != 0) + 1):
        task = rows.task[batch]
        counts = work.input_count[task]
        shift = work.first_input[task] - (np.cumsum(counts) - counts)
        yield np.repeat(batch, counts), np.repeat(shift, counts) + np.arange(counts.sum())


def _first_delivery(
    rows: Rows, hardware: Hardware, consumer: Ints, parent: Ints, volume: Floats
) -> Floats:
    """When each input first reaches its consumer's PE; NaN if the parent never ran."""
    copies = rows.copies
    group = copies.find(rows.job[consumer], parent)
    delivered = np.full(len(consumer), np.nan)
    pending = where(group != UNKNOWN)
    copy = 0
    while len(pending):
        sender = copies.order[copies.first[group[pending]] + copy]
        target = rows.pe[consumer[pending]]
        transfer = hardware.transfer_time(rows.pe[sender], target, volume[pending])
        delivered[pending] = np.fmin(delivered[pending], rows.finish[sender] + transfer)
        copy += 1
        pending = pending[copies.count[group[pending]] > copy]
    return delivered
