"""A shared transfer takes the right link, waits out its latency, then flows at an equal share."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from .chip import ChipArrays, Work
from .numeric import Flags, Ints, before, differ, service, show, where
from .tables import UNKNOWN, Finder, Jobs, Names, floats, task_numbers

TRANSFER_COLUMNS = (
    *("job", "app", "parent", "task", "source", "target", "link"),
    *("volume", "start", "flow_start", "finish", "cancelled"),
)


class Transfers:
    """`job` is a position in the jobs table; `parent`, `task` and `edge` are numbers from Work."""

    def __init__(self, table: pd.DataFrame, jobs: Jobs, work: Work, chip: ChipArrays) -> None:
        self.job_id = table["job"].to_numpy()
        self.job: Ints = jobs.ids.get_indexer(self.job_id)
        self.app = Names(table["app"]).look_up(work.app_index)
        self.parent_name, self.task_name = Names(table["parent"]), Names(table["task"])
        self.parent = task_numbers(self.app, self.parent_name, work)
        self.task = task_numbers(self.app, self.task_name, work)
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


def check_transfers(transfers: Transfers, work: Work, chip: ChipArrays) -> Iterator[str]:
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

    flows = where(needed)
    bandwidth = chip.link_bandwidth[link[flows]]
    received, error = service(link[flows], flow_start[flows], transfers.finish[flows], tick)
    for flow in where(np.abs(received - volume[flows] / bandwidth) > error):
        moved, listed = show(received[flow] * bandwidth[flow]), show(volume[flows[flow]])
        yield says(flows[flow], f"moves {moved} at an equal share of its link, not {listed}")
