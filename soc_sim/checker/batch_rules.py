"""Each task of a batch runs once, and uploads and computes at its share of the rate."""

from collections.abc import Iterator

import numpy as np

from .batches import Batches, BatchRows, CloudArrays
from .completion import check_job_finish
from .durations import least_factor
from .numeric import Flags, Floats, Ints, before, differ, service, show, slack, where
from .tables import Jobs


def check_batch_completion(rows: BatchRows, jobs: Jobs, batches: Batches) -> Iterator[str]:
    runs = np.bincount(rows.task, minlength=len(batches.names))
    for task in where(runs != 1):
        outcome = f"ran {runs[task]} times" if runs[task] else "never ran"
        job_id = jobs.ids[batches.job[task]]
        yield f"Job {job_id} is completed, but its task {batches.names[task]!r} {outcome}."
    for row in where(rows.duplicate):
        yield rows.says(row, "is marked as a duplicate, which clusters do not have")

    last_done = np.full(len(jobs.ids), np.nan)
    np.fmax.at(last_done, rows.job, rows.finish)
    last_done[batches.job[runs == 0]] = np.nan
    yield from check_job_finish(jobs, last_done)


def check_phase_order(rows: BatchRows) -> Iterator[str]:
    for row in where(before(rows.ready, rows.start) | before(rows.finish, rows.ready)):
        yield rows.says(row, f"ends its upload outside that span, at {show(rows.ready[row])}")


def check_fixed(rows: BatchRows, cloud: CloudArrays, cv: float) -> Iterator[str]:
    yield from _check_batch_starts(rows)
    on_link, on_cluster = _sharers(rows.job, rows.link), _sharers(rows.job, rows.pe)
    link_share = cloud.bandwidth[rows.queue, rows.pe] / on_link
    cluster_share = cloud.speed[rows.pe] / on_cluster

    upload = rows.data / link_share
    for row in where(differ(rows.ready, rows.start + upload, on_link.astype(float) * cloud.tick)):
        lasts = show(rows.ready[row] - rows.start[row])
        yield rows.says(row, f"uploads for {lasts} instead of {show(upload[row])}")
    lasted, due = rows.finish - rows.ready, rows.cycles / cluster_share
    for row in where(_is_off(lasted, due, slack(rows.finish) + cloud.tick * on_cluster, cv)):
        yield rows.says(row, f"computes for {show(lasted[row])} instead of {show(due[row])}")


def check_fluid(rows: BatchRows, cloud: CloudArrays, cv: float) -> Iterator[str]:
    for row in where(before(rows.assigned, rows.start)):
        yield rows.says(row, f"does not start at its assignment at {show(rows.assigned[row])}")

    bandwidth, speed = cloud.bandwidth[rows.queue, rows.pe], cloud.speed[rows.pe]
    received, error = service(rows.link, rows.start, rows.ready, cloud.tick)
    for row in where(_is_off(received, rows.data / bandwidth, error, 0)):
        amounts = f"{show(received[row] * bandwidth[row])} bytes instead of {show(rows.data[row])}"
        yield rows.says(row, f"uploads {amounts} at an equal share of its link")
    received, error = service(rows.pe, rows.ready, rows.finish, cloud.tick)
    for row in where(_is_off(received, rows.cycles / speed, error, cv)):
        amounts = f"{show(received[row] * speed[row])} cycles instead of {show(rows.cycles[row])}"
        yield rows.says(row, f"computes {amounts} at an equal share of its cluster")


def _is_off(actual: Floats, due: Floats, error: Floats, cv: float) -> Flags:
    """The drawn noise is not known, so it leaves only a lower bound, and that none stays none."""
    if not cv:
        return np.abs(actual - due) > error
    return np.where(due > 0, actual + error < due * least_factor(cv), np.abs(actual) > error)


def _sharers(job: Ints, channel: Ints) -> Ints:
    """For each row, how many tasks of its batch are on its channel."""
    keys = job * (channel.max(initial=0) + 1) + channel
    _, group, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    return sizes[group]


def _check_batch_starts(rows: BatchRows) -> Iterator[str]:
    _, a_row, batch = np.unique(rows.job, return_index=True, return_inverse=True)
    start, finish = rows.start[a_row], rows.finish[a_row]
    np.minimum.at(start, batch, rows.start)
    np.maximum.at(finish, batch, rows.finish)
    # With each task held to its own assignment, a common start also follows the last of them.
    for row in where(before(start[batch], rows.start)):
        yield rows.says(row, f"does not start with its batch, at {show(start[batch[row]])}")

    job_id = rows.job_id[a_row]
    order = np.lexsort((finish, start))
    latest = order[0] if len(order) else 0
    for later in order[1:]:
        if before(start[later], finish[latest]) and before(start[latest], finish[later]):
            yield (
                f"Job {job_id[later]} starts at {show(start[later])}, while job {job_id[latest]} "
                f"runs until {show(finish[latest])}; under 'sharing: fixed' batches do not overlap."
            )
        if finish[later] > finish[latest]:
            latest = later
