"""Sends runs to the workers of a Dask cluster."""

from collections.abc import Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import suppress
from itertools import islice
from uuid import uuid4

from distributed import Client, Future, KilledWorker, Worker, WorkerPlugin, get_worker, wait

from soc_sim.errors import InputError, some
from soc_sim.study.child_processes import ChildProcesses
from soc_sim.study.worker import CRASHED, FinishedRun, PlannedRun, RunRequest, failed

_CONNECT_SECONDS = 15
_POLL_SECONDS = 1
_RESUME = "finished runs are kept, so give the same command again to carry on"
# Enough to keep a thread busy, without holding every run's inputs at once.
_RUNS_PER_THREAD = 4


def on_cluster(requests: Iterable[RunRequest], address: str) -> Iterator[FinishedRun]:
    try:
        client = Client(address, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError, TypeError) as error:
        fix = "start one with `dask scheduler`, and pass the address that it prints"
        raise InputError(f"cannot reach a Dask scheduler at {address} ({error}); {fix}") from None
    try:
        with client:
            yield from _on_workers(client, iter(requests), address)
    except (OSError, CancelledError) as error:
        raise InputError(f"lost the Dask scheduler at {address}; {_RESUME}") from error


def _on_workers(
    client: Client, requests: Iterator[RunRequest], address: str
) -> Iterator[FinishedRun]:
    _threads(client, address)
    _check_workers(client)
    plugin_name = f"soc_sim-{uuid4().hex}"
    client.register_plugin(_KeepsChildren(), plugin_name)
    unfinished: dict[Future[FinishedRun], PlannedRun] = {}
    try:
        while True:
            # Workers may join or leave while the study runs.
            room = _RUNS_PER_THREAD * _threads(client, address) - len(unfinished)
            for request in islice(requests, max(room, 0)):
                _require_connection(client)
                unfinished[client.submit(_perform, request, plugin_name, pure=False)] = request.run
            if not unfinished:
                return
            with suppress(TimeoutError):
                wait(list(unfinished), _POLL_SECONDS, return_when="FIRST_COMPLETED")
            for future in [future for future in unfinished if future.done()]:
                yield _result(future, unfinished.pop(future))
    finally:
        if client.status == "running":
            client.unregister_worker_plugin(plugin_name)


def _threads(client: Client, address: str) -> int:
    _require_connection(client)
    try:
        client.wait_for_workers(1, timeout=_CONNECT_SECONDS)
    except TimeoutError:
        fix = f"start some with `dask worker {address}`; {_RESUME}"
        raise InputError(f"the cluster at {address} has no workers; {fix}") from None
    return max(1, sum(client.nthreads().values()))


def _require_connection(client: Client) -> None:
    if client.status != "running":
        raise ConnectionError(f"the client is {client.status}")


def _result(future: "Future[FinishedRun]", run: PlannedRun) -> FinishedRun:
    try:
        return future.result()
    except KilledWorker:
        return failed(run, CRASHED)


def _check_workers(client: Client) -> None:
    """Results are stored under this soc_sim's hash, so the workers must have the very same."""

    def their_digest() -> str:
        try:
            from soc_sim.study.plugins.fingerprint import simulator_digest
        except ImportError:
            return ""
        return simulator_digest()

    ours = their_digest()
    if others := [name for name, theirs in client.run(their_digest).items() if theirs != ours]:
        fix = "install the same versions of soc_sim and numpy there, and restart them"
        raise InputError(f"the Dask workers {some(others)} differ from this machine; {fix}")


class _KeepsChildren(WorkerPlugin):
    """A worker's child processes last as long as the study. A run that crashes ends only one."""

    def setup(self, worker: Worker) -> None:
        self.children = ChildProcesses()

    def teardown(self, worker: Worker) -> None:
        self.children.close()


def _perform(request: RunRequest, plugin_name: str) -> FinishedRun:
    plugin = get_worker().plugins[plugin_name]
    assert isinstance(plugin, _KeepsChildren)
    return plugin.children.perform(request)
