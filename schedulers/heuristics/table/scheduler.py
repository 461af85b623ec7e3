"""The `table` scheduler, after the table-based scheduler of DS3 (Arda et al. 2020)."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from soc_sim.errors import InputError
from soc_sim.model.chip.scenario import ChipScenario
from soc_sim.schedulers.heuristics.table.file import Placement, TableFile
from soc_sim.schedulers.heuristics.table.rehearsal import rehearse
from soc_sim.schedulers.planning import NewScheduler, admitted_jobs
from soc_sim.schedulers.reporting import Reporting
from soc_sim.scheduling.interface import (
    Action,
    Assign,
    Duplicate,
    Event,
    JobAdmitted,
    View,
    is_unassigned,
)


class TableReplay(Reporting):
    """A job is queued whole, behind all earlier jobs. None of them can come to wait for it, so
    tables that work alone cannot deadlock together."""

    wakes_on = (JobAdmitted,)

    def __init__(self, file: Path | None = None, from_: NewScheduler | None = None) -> None:
        if (file is None) == (from_ is None):
            raise InputError("give table either a CSV 'file', or a scheduler as 'from: heft'")
        warnings: list[str] = []
        self._file = TableFile(file, warnings.append) if file else None
        self.warnings = warnings
        self._new_planner = from_
        self._tables: dict[str, list[Placement]] = {}

    def check_fit(self, scenario: ChipScenario) -> None:
        if self._file:
            self.prepare(scenario)

    def prepare(self, scenario: ChipScenario) -> None:
        if self._file:
            self._file.check_apps(scenario.app_names)
        for app, graph in enumerate(scenario.graphs):
            if not scenario.workload.sources[app].copies:
                continue
            if self._file:
                self._tables[graph.name] = self._file.placements(graph, scenario.resource_names)
            elif self._new_planner:
                self._tables[graph.name] = rehearse(self._new_planner(), scenario, app)

    def decide(self, events: Sequence[Event], view: View) -> Iterator[Action]:
        if not self._tables:
            raise InputError("table cannot take over a run that has begun; use another scheduler")
        for job in admitted_jobs(events):
            for index, pe in self._tables[job.app]:
                task = job.tasks[index]
                kind = Assign if is_unassigned(task) else Duplicate
                yield kind(task, view.resources[pe])
