"""Hands runs to this process, to all cores, or to a Dask cluster."""

import pickle
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import closing
from importlib.util import find_spec
from itertools import chain
from time import perf_counter
from typing import NamedTuple

from soc_sim.errors import missing_extra
from soc_sim.study.child_processes import ChildProcesses
from soc_sim.study.worker import (
    CRASHED,
    FinishedRun,
    PlannedRun,
    RunRequest,
    failed,
    perform,
    perform_together,
)
from soc_sim.support.interrupts import held_interrupts
from soc_sim.support.parallel import in_parallel

# Starting workers takes about a second, so less work than this is quicker without them.
_WORTH_WORKERS_SECONDS = 3.0
# Each worker also loads the compiled engine, and sending it a short run costs half of running it.
_WORTH_COMPILED_WORKERS_SECONDS = 10.0
_SECONDS_PER_TASK = {"simpy": 25e-6, "compiled": 1e-6}
# Short runs are a fifth quicker in groups. A hard kill loses one, which is so kept to about 0.1 s.
_MOST_RUNS_TOGETHER = 32
_MOST_TASKS_TOGETHER = 100_000

Group = list[PlannedRun]
Prepare = Callable[[PlannedRun], RunRequest]


def dispatch(
    runs: Sequence[PlannedRun], prepare: Prepare, workers: int | None, cluster: str | None
) -> Generator[FinishedRun, None, None]:
    """Yields each run as it finishes."""
    if runs and cluster:
        if not find_spec("distributed"):
            raise missing_extra("cluster", "--cluster")
        from soc_sim.study.dask_cluster import on_cluster

        yield from on_cluster(map(prepare, runs), cluster)
        return
    with closing(ChildProcesses()) as children:
        yield from _on_this_machine(runs, prepare, workers, children)


def _on_this_machine(
    runs: Sequence[PlannedRun], prepare: Prepare, workers: int | None, children: ChildProcesses
) -> Iterator[FinishedRun]:
    by_seed = bool(runs) and prepare(runs[0]).scenario.has_job_graphs
    left, undone = deque(_groups(runs, by_seed)), len(runs)
    planned, spent, timed = sum(map(_planned_seconds, runs)), 0.0, 0
    compiles = all(run.engine == "compiled" for run in runs)
    worth = _WORTH_COMPILED_WORKERS_SECONDS if compiles else _WORTH_WORKERS_SECONDS
    loaded = {"simpy"}
    while left:
        expected = spent / timed * undone if timed > 1 or spent > 1 else 0
        gains = workers is None and max(expected, planned) > worth and _cores() > 1
        requests = list(map(prepare, left[0]))
        if (gains and len(left) > 1) or (workers or 1) > 1:
            # Asked for one worker, joblib would use this process.
            workers = max(2, min(workers or _cores(), len(left)))
            if requests[0].time_limit:
                # Each thread only waits for its child process.
                each = map(prepare, chain(*left))
                yield from in_parallel(children.perform, each, workers, "threading")
            else:
                yield from _on_cores(left, prepare, workers)
            return
        began = perf_counter()
        if requests[0].time_limit:
            yield from map(children.perform, requests)
        else:
            yield from perform_together(requests)
        group = left.popleft()
        # The first compiled run loads its engine, so its time says nothing of the others'.
        if group[0].engine in loaded:
            spent, timed = spent + perf_counter() - began, timed + len(group)
        loaded.add(group[0].engine)
        planned, undone = planned - sum(map(_planned_seconds, group)), undone - len(group)


def _groups(runs: Sequence[PlannedRun], by_seed: bool = False) -> list[Group]:
    """A run on SimPy goes alone: its scheduler may take any time, or crash the process.

    `by_seed` keeps a seed's runs together, since drawing its graphs costs more than running them.
    """
    groups: list[Group] = []
    tasks = 0.0
    for run in runs:
        tasks += run.tasks
        fits = groups and len(groups[-1]) < _MOST_RUNS_TOGETHER and tasks <= _MOST_TASKS_TOGETHER
        if by_seed and groups and run.tasks <= _MOST_TASKS_TOGETHER:
            fits = (run.point, run.seed) == (groups[-1][0].point, groups[-1][0].seed)
        if fits and run.engine == groups[-1][0].engine == "compiled":
            groups[-1].append(run)
        else:
            groups.append([run])
            tasks = run.tasks
    return groups


def _planned_seconds(run: PlannedRun) -> float:
    return run.tasks * _SECONDS_PER_TASK[run.engine]


def _cores() -> int:
    from joblib import cpu_count

    return int(cpu_count())


def _on_cores(groups: Sequence[Group], prepare: Prepare, workers: int) -> Iterator[FinishedRun]:
    left = {group[0].id: group for group in groups}
    while left:
        try:
            requests = (_packed(list(map(prepare, group))) for group in list(left.values()))
            for first, finished in in_parallel(_perform_group, requests, workers):
                del left[first]
                with held_interrupts():
                    yield from finished
        except BrokenExecutor:
            # Some run killed its process. It is among the first; alone, it can only fail itself.
            for run in chain(*map(left.pop, list(left)[: 2 * workers])):
                try:
                    yield from in_parallel(perform, [prepare(run)], workers)
                except BrokenExecutor:
                    yield failed(run, CRASHED)


class _Packed(NamedTuple):
    """joblib's pickler, which a scheduler's class may need, is six times as slow as Python's."""

    runs: Group
    rest: bytes


def _packed(requests: Sequence[RunRequest]) -> _Packed:
    rest = [(each.scenario, each.trace, each.time_limit) for each in requests]
    return _Packed([each.run for each in requests], pickle.dumps(rest, pickle.HIGHEST_PROTOCOL))


def _perform_group(group: _Packed) -> tuple[str, list[FinishedRun]]:
    """With the id of the first."""
    parts = zip(group.runs, pickle.loads(group.rest), strict=True)
    return group.runs[0].id, list(perform_together(RunRequest(run, *rest) for run, rest in parts))
