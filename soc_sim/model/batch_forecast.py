"""Under fluid sharing: how the live batches and a new one would end, if no more came."""

from typing import NamedTuple

import numpy as np

from soc_sim.support.jit import inlined, kernel

_LIVE = -1
_ROW = np.dtype(
    [
        ("task", np.int64),
        ("job", np.int64),
        ("queue", np.int64),
        ("upload", np.float64),
        ("compute", np.float64),
        ("finish", np.float64),
    ]
)
_ENTRY = np.dtype([("key", np.float64), ("row", np.int64)])


class BatchForecast(NamedTuple):
    """`time_added` writes to its arrays."""

    rows: np.ndarray
    """Each live task, and each new task once for each cluster: by cluster, queue and upload."""
    first_rows: np.ndarray
    """Of each cluster."""
    watts: np.ndarray
    """[cluster]: of an upload, then of computing."""
    finishes: np.ndarray
    """Of each job, as last timed. The new batch is job 0."""
    heaps: np.ndarray
    """Room for the tasks of one cluster: those that upload, then those that compute."""
    without: tuple[float, float]
    """The live batches' seconds and joules, were the new one never to come."""
    slack: np.ndarray
    """How long before the end of its batch each live task would then finish."""


def new_forecast(
    queues: np.ndarray,
    upload: np.ndarray,
    compute: np.ndarray,
    watts: np.ndarray,
    live: tuple[np.ndarray, ...],
) -> BatchForecast:
    """From the arrays of a `Batch`, and its `LiveTasks`."""
    live_jobs, live_queues, live_clusters, upload_left, compute_left = live
    tasks, clusters = np.indices(upload.shape).reshape(2, -1)
    rows = np.zeros(len(live_jobs) + len(tasks), _ROW)
    old, new = np.split(rows, [len(live_jobs)])
    old["task"], new["task"] = _LIVE, tasks
    old["job"] = jobs = 1 + np.unique(live_jobs, return_inverse=True)[1]
    old["queue"], new["queue"] = live_queues, queues[tasks]
    old["upload"], new["upload"] = upload_left, upload.ravel()
    old["compute"], new["compute"] = compute_left, compute.ravel()
    clusters = np.concatenate([live_clusters, clusters])
    order = np.lexsort((rows["upload"], rows["queue"], clusters))
    forecast = BatchForecast(
        rows=rows[order],
        first_rows=clusters[order].searchsorted(np.arange(len(watts) + 1)),
        watts=watts,
        finishes=np.zeros(1 + jobs.max(initial=0)),
        heaps=np.zeros((2, len(live_jobs) + len(queues)), _ENTRY),
        without=(0.0, 0.0),
        slack=np.zeros(0),
    )
    nowhere = np.full(len(queues), -1)
    without = time_added(forecast, nowhere)
    rows[order] = forecast.rows
    return forecast._replace(without=without, slack=forecast.finishes[jobs] - old["finish"])


@kernel
def time_added(forecast: BatchForecast, chosen: np.ndarray) -> tuple[float, float]:
    """The seconds and joules that the new batch adds, summed over all batches."""
    forecast.finishes[:] = 0
    joules = 0.0
    for cluster in range(len(forecast.watts)):
        tasks, uploading = _upload(forecast, chosen, cluster)
        computing = _compute(forecast, tasks)
        joules += forecast.watts[cluster, 0] * uploading + forecast.watts[cluster, 1] * computing
    return forecast.finishes.sum() - forecast.without[0], joules - forecast.without[1]


@inlined
def _upload(forecast: BatchForecast, chosen: np.ndarray, cluster: int) -> tuple[int, float]:
    """Heaps up the cluster's tasks by the end of their uploads. Returns how many, and the sum."""
    rows, uploads = forecast.rows, forecast.heaps[0]
    tasks, total = 0, 0.0
    first, last = forecast.first_rows[cluster], forecast.first_rows[cluster + 1]
    while first < last:
        end, sharers = first, 0
        while end < last and rows[end].queue == rows[first].queue:
            sharers += _is_there(rows[end].task, chosen, cluster)
            end += 1
        # An upload shares with each shorter one until that ends, and with the others throughout.
        shorter = 0.0
        for row in range(first, end):
            if _is_there(rows[row].task, chosen, cluster):
                uploaded = shorter + rows[row].upload * sharers
                _push(uploads, tasks, uploaded, row)
                tasks, total = tasks + 1, total + uploaded
                shorter, sharers = shorter + rows[row].upload, sharers - 1
        first = end
    return tasks, total


@inlined
def _is_there(task: int, chosen: np.ndarray, cluster: int) -> bool:
    return bool(task == _LIVE or chosen[task] == cluster)


@inlined
def _compute(forecast: BatchForecast, uploading: int) -> float:
    """Sets the finishes of the heaped tasks, and returns the sum of the times that they compute.

    All advance at one speed, so a single count of the work done by each serves them all.
    """
    rows, uploads, goals = forecast.rows, forecast.heaps[0], forecast.heaps[1]
    now = done = total = 0.0
    computing = 0
    while uploading or computing:
        finish = now + (goals[0].key - done) * computing if computing else np.inf
        joins = uploading > 0 and uploads[0].key < finish
        then = uploads[0].key if joins else finish
        total += (then - now) * computing
        done += (then - now) / computing if computing else 0.0
        now = then
        if joins:
            row = _pop(uploads, uploading)
            _push(goals, computing, done + rows[row].compute, row)
            uploading, computing = uploading - 1, computing + 1
        else:
            ended = rows[_pop(goals, computing)]
            ended.finish = now
            forecast.finishes[ended.job] = max(forecast.finishes[ended.job], now)
            computing -= 1
    return total


@inlined
def _push(heap: np.ndarray, size: int, key: float, row: int) -> None:
    place = size
    while place and heap[(place - 1) // 2].key > key:
        heap[place] = heap[(place - 1) // 2]
        place = (place - 1) // 2
    heap[place].key, heap[place].row = key, row


@inlined
def _pop(heap: np.ndarray, size: int) -> int:
    row: int = heap[0].row
    place, last = 0, size - 1
    while 2 * place + 1 < last:
        child = 2 * place + 1
        if child + 1 < last and heap[child + 1].key < heap[child].key:
            child += 1
        if heap[child].key >= heap[last].key:
            break
        heap[place] = heap[child]
        place = child
    heap[place] = heap[last]
    return row
