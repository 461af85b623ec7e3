"""Hands runs to this process, to all cores, or to a Dask cluster."""

from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import closing
from importlib.util import find_spec
from time import perf_counter

from soc_sim.errors import missing_extra
from soc_sim.study.child_processes import ChildProcesses
from soc_sim.study.worker import CRASHED, FinishedRun, PlannedRun, RunRequest, failed, perform
from soc_sim.support.parallel import in_parallel

# Starting workers takes about a second, so less work than this is quicker without them.
_WORTH_WORKERS_SECONDS = 3.0
# Each worker also loads the compiled engine, and sending it a short run costs half of running it.
_WORTH_COMPILED_WORKERS_SECONDS = 10.0
_SECONDS_PER_TASK = {"simpy": 25e-6, "compiled": 1e-6}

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
    left = deque(runs)
    planned, spent, timed = sum(map(_planned_seconds, runs)), 0.0, 0
    compiles = all(run.engine == "compiled" for run in runs)
    worth = _WORTH_COMPILED_WORKERS_SECONDS if compiles else _WORTH_WORKERS_SECONDS
    loaded = {"simpy"}
    while left:
        expected = spent / timed * len(left) if timed > 1 or spent > 1 else 0
        gains = workers is None and max(expected, planned) > worth and _cores() > 1
        request = prepare(left[0])
        if (gains and len(left) > 1) or (workers or 1) > 1:
            # Asked for one worker, joblib would use this process.
            workers = max(2, min(workers or _cores(), len(left)))
            if request.time_limit:
                # Each thread only waits for its child process.
                yield from in_parallel(children.perform, map(prepare, left), workers, "threading")
            else:
                yield from _on_cores(left, prepare, workers)
            return
        began = perf_counter()
        finished = children.perform(request) if request.time_limit else perform(request)
        run = left.popleft()
        # The first compiled run loads its engine, so its time says nothing of the others'.
        if run.engine in loaded:
            spent, timed = spent + perf_counter() - began, timed + 1
        loaded.add(run.engine)
        planned -= _planned_seconds(run)
        yield finished


def _planned_seconds(run: PlannedRun) -> float:
    return run.tasks * _SECONDS_PER_TASK[run.engine]


def _cores() -> int:
    from joblib import cpu_count

    return int(cpu_count())


def _on_cores(runs: Sequence[PlannedRun], prepare: Prepare, workers: int) -> Iterator[FinishedRun]:
    left = {run.id: run for run in runs}
    while left:
        try:
            for finished in in_parallel(perform, map(prepare, list(left.values())), workers):
                del left[finished.id]
                yield finished
        except BrokenExecutor:
            # Some run killed its process. It is among the first; alone, it can only fail itself.
            for run in list(left.values())[: 2 * workers]:
                del left[run.id]
                try:
                    yield from in_parallel(perform, [prepare(run)], workers)
                except BrokenExecutor:
                    yield failed(run, CRASHED)
