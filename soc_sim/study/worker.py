"""One run, from its inputs to the bytes of its files. It needs no disk, so it can run anywhere."""

import traceback
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

from soc_sim.model.scenario import Scenario
from soc_sim.results.csv_tables import columns_csv
from soc_sim.study.outcome import measure
from soc_sim.study.plugins.late_imports import watching_imports
from soc_sim.study.stored.integrity import RunData, checksums, sealed
from soc_sim.study.stored.manifest import RUN_DATA, TRACEBACK
from soc_sim.study.study import PlannedRun

CRASHED = "its process crashed, or was killed for lack of memory"


@dataclass(frozen=True)
class RunRequest:
    run: PlannedRun
    scenario: Scenario
    trace: bool
    time_limit: float | None


@dataclass(frozen=True)
class FinishedRun:
    id: str
    data: RunData
    files: dict[str, bytes]


def perform(request: RunRequest, limit: AbstractContextManager[None] | None = None) -> FinishedRun:
    """`limit` covers building and running the scheduler, but not importing it."""
    run = request.run
    watch: AbstractContextManager[Any] = (
        nullcontext({}) if run.plugin.code.is_bundled else watching_imports()
    )
    try:
        with watch as imports, run.plugin.factory() as new_scheduler, limit or nullcontext():
            outcome = measure(
                request.scenario,
                new_scheduler(),
                run.seed,
                trace=request.trace,
                label=run.plugin.label,
                overhead=run.plugin.overhead,
                engine=run.engine,
            )
    except (Exception, SystemExit) as error:
        return failed(run, f"{type(error).__name__}: {error}")
    files = {f"{name}.csv": columns_csv(table) for name, table in outcome.tables.items()}
    summary = {"status": "ok", **outcome.summary}
    return _finished(run, files, imports=imports, summary=summary, **outcome.details)


def failed(run: PlannedRun, reason: str, where: str | None = None) -> FinishedRun:
    """`where` is a traceback; by default, that of the exception being handled."""
    where = where or traceback.format_exc()
    files = {TRACEBACK: f"{where}\n{reason}\n".encode(errors="backslashreplace")}
    summary = {"status": "failed", "error": " ".join(reason.split())}
    return _finished(run, files, summary=summary)


def _finished(run: PlannedRun, files: dict[str, bytes], **entries: Any) -> FinishedRun:
    data = {"key": run.key, "files": checksums(files), **entries}
    return FinishedRun(run.id, data, {**files, RUN_DATA: sealed(data)})
