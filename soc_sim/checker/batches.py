"""A cloud, its batches and their executions as arrays, and what must hold to read them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from .numeric import Flags, Floats, Ints, seconds_in, show, where
from .tables import UNKNOWN, Executions, Jobs, Names, floats

BATCH_COLUMNS = ("ready", "queue", "data", "cycles")


class CloudArrays:
    """Rates are per time unit of the tables."""

    def __init__(self, platform: Mapping[str, Any], tick: float) -> None:
        self.tick = tick
        clusters, queues = platform["clusters"], platform["queues"]
        self.seconds = seconds_in(platform["time_unit"])
        self.cluster_index = {name: index for index, name in enumerate(clusters)}
        self.queue_names: list[str] = list(queues)

        def of_clusters(key: str) -> Floats:
            return np.array([spec[key] for spec in clusters.values()], dtype=float)

        self.speed = of_clusters("speed") * self.seconds
        self.compute_watts = of_clusters("compute_power")
        self.transfer_watts = of_clusters("transfer_power")
        by_queue_and_cluster = [
            [given[name] if isinstance(given, Mapping) else given for name in clusters]
            for given in (queue["bandwidth"] for queue in queues.values())
        ]
        self.bandwidth: Floats = np.array(by_queue_and_cluster, dtype=float) * self.seconds


class Batches:
    """The tasks that the completed jobs should have run, numbered in one sequence."""

    def __init__(
        self, batches: Sequence[Mapping[str, Any]], jobs: Jobs, cloud: CloudArrays
    ) -> None:
        batch_of_job = pd.RangeIndex(len(batches)).get_indexer(jobs.ids)
        self.is_offered: Flags = batch_of_job != UNKNOWN
        self.number: dict[tuple[int, str], int] = {}
        queues: list[int] = []
        data: list[float] = []
        cycles: list[float] = []
        for job in where(jobs.completed & self.is_offered).tolist():
            batch = batches[batch_of_job[job]]
            seen = [0] * len(cloud.queue_names)
            for queue in batch["queues"]:
                self.number[job, f"{cloud.queue_names[queue]}.{seen[queue]}"] = len(queues)
                seen[queue] += 1
                queues.append(queue)
            data.extend(batch["data"])
            cycles.extend(batch["cycles"])
        self.job: Ints = np.array([job for job, _ in self.number], dtype=np.intp)
        self.names = [name for _, name in self.number]
        self.queue: Ints = np.array(queues, dtype=np.intp)
        self.data: Floats = np.array(data, dtype=float)
        self.cycles: Floats = np.array(cycles, dtype=float)


class BatchRows(Executions):
    """The executions on clusters. `task` is a number from Batches."""

    resource_kind = "cluster"

    def __init__(
        self, table: pd.DataFrame, jobs: Jobs, batches: Batches, cloud: CloudArrays
    ) -> None:
        super().__init__(table, jobs, cloud.cluster_index)
        keys = ((job, self.task_name[row]) for row, job in enumerate(self.job.tolist()))
        self.task = np.array([batches.number.get(key, UNKNOWN) for key in keys], dtype=np.intp)
        self.queue_name = Names(table["queue"])
        self.queue = self.queue_name.look_up({name: n for n, name in enumerate(cloud.queue_names)})
        self.link: Ints = self.queue * len(cloud.cluster_index) + self.pe
        self.ready = floats(table["ready"])
        self.data = floats(table["data"])
        self.cycles = floats(table["cycles"])


def check_batch_table(rows: BatchRows, jobs: Jobs, batches: Batches) -> Iterator[str]:
    for job in where(~batches.is_offered):
        yield f"Job {jobs.ids[job]} is not one of the workload's batches."
    for row in where(~np.isfinite(rows.ready)):
        yield rows.says(row, f"has {show(rows.ready[row])} as its ready time")

    known = where(rows.task != UNKNOWN)
    task = rows.task[known]
    for row in known[rows.queue[known] != batches.queue[task]]:
        yield rows.says(row, f"names the wrong queue, {rows.queue_name[row]!r}")
    for name, listed, own in (
        ("data", rows.data[known], batches.data[task]),
        ("cycles", rows.cycles[known], batches.cycles[task]),
    ):
        for wrong in where(listed != own):
            amounts = f"{show(listed[wrong])} as its {name} instead of {show(own[wrong])}"
            yield rows.says(known[wrong], f"has {amounts}")
