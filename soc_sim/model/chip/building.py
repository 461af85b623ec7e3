"""Builds a chip's scenario: checks that the workload fits the platform, and chooses the tick."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from soc_sim.errors import unknown
from soc_sim.model.chip.affinity import allowed_pes
from soc_sim.model.chip.application import Application
from soc_sim.model.chip.binding import (
    TimesByType,
    bind,
    cost_times,
    deadline_of,
    run_times,
    with_costs,
)
from soc_sim.model.chip.bounds import critical_ticks
from soc_sim.model.chip.drawing import Drawer, drawn_for
from soc_sim.model.chip.job_graphs import alone
from soc_sim.model.chip.machine import Machine
from soc_sim.model.chip.platform import Platform
from soc_sim.model.chip.power import Ondemand
from soc_sim.model.chip.run_time import Drawn, Draws
from soc_sim.model.chip.scenario import ChipScenario
from soc_sim.model.chip.workload import RelativeDeadline, Workload
from soc_sim.model.fields import Invalid, KeyPath
from soc_sim.model.graph import Graph
from soc_sim.model.load import with_gaps_for_loads
from soc_sim.model.sources import Arrivals
from soc_sim.model.ticks import Timebase, choose_timebase

MAX_SLICES = 1_000_000
_NO_SEED = -1


class TimedApps:
    """A workload's applications, with their times on a platform's types of PE.

    Scenarios that differ only in their PE counts, or in how their jobs come, can share them.
    """

    def __init__(self, platform: Platform, workload: Workload, seed: int | None = None) -> None:
        self._apps: dict[str, Application] = {}
        self._times: list[list[TimesByType]] = []
        self._deadlines: list[float | None] = []
        self._written: list[Application] = []
        self._drawers: dict[int, Drawer] = {}
        self._last: ChipScenario | None = None
        for index, entry in enumerate(workload.apps):
            try:
                app, timed, drawer = drawn_for(entry, platform, seed or 0)
            except Invalid as error:
                raise error.under("apps", index) from None
            if drawer:
                self._drawers[index] = drawer
            if app.name in self._apps:
                fix = "give one a 'name', or use 'weight' or 'count'"
                message = f"two applications are named {app.name!r}; {fix}"
                raise Invalid(message, "apps", index)
            self._apps[app.name] = timed.unfolded()
            self._written.append(app)
            deadline = entry.deadline or deadline_of(app, platform)
            self._deadlines.append(None if isinstance(deadline, RelativeDeadline) else deadline)
            try:
                self._times.append(run_times(timed, platform, workload.times, workload.time_scale))
            except Invalid as error:
                raise error.under("apps", index, "app") from None
        # A job's graph cannot be drawn until `for_seed` has given the seed.
        self._seed = (_NO_SEED if self._drawers else 0) if seed is None else seed

    @staticmethod
    def key(platform: Platform, workload: Workload) -> Hashable:
        """Equal for those that can share them, as long as the first workload is held."""
        apps = ((id(e.app), e.name, e.deadline, *e.cost_keys.items()) for e in workload.apps)
        return platform.apart_from_counts, workload.times, workload.time_scale, *apps

    def scenario(self, platform: Platform, workload: Workload) -> ChipScenario:
        """Raises `Invalid`, with a path inside the workload, when the two do not fit."""
        if workload.has_loads:
            workload = with_gaps_for_loads(workload, self._scenario(platform, workload).load_at)
        return self._scenario(platform, workload)

    def _scenario(self, platform: Platform, workload: Workload) -> ChipScenario:
        last = None if workload.has_affinity else self._last
        if last and last.workload is workload:
            return last.with_counts_of(platform)
        present = [name for name, kind in platform.pes.items() if kind.count]
        times = self._times
        if len(present) < len(platform.pes):
            times = [[{k: row[k] for k in present if k in row} for row in rows] for rows in times]
        _check_traces(workload, list(self._apps))
        _check_time_passes(workload, times)
        _check_slices(platform, list(self._apps.values()), times)
        apps = tuple(self._apps.values())
        drawn = [t for rows in times for row in rows for t in row.values() if type(t) is Drawn]
        timebase = _timebase_for(platform, workload, apps, times, drawn, self._deadlines)
        if last and last.timebase.exponent == timebase.exponent:
            self._last = replace(last, workload=workload)
            return self._last.with_counts_of(platform)
        machine, allowed = Machine(platform, timebase), self._allowed_pes(platform, workload)
        parts = zip(apps, times, self._deadlines, allowed, strict=True)
        graphs = with_costs(
            [bind(*each, machine) for each in parts], self._written, platform, machine
        )
        graphs = tuple(_with_deadline(graph, workload, app) for app, graph in enumerate(graphs))
        draws = tuple(Draws(rows, present, timebase) for rows in times if drawn)
        built = ChipScenario(
            platform=platform,
            workload=workload,
            timebase=timebase,
            apps=apps,
            machine=machine,
            graphs=graphs,
            build=_build,
            draws=draws,
            has_affinity=workload.has_affinity,
            drawn_for=self._seed,
            drawers=self._drawers,
        )
        # Binding the chains checks them.
        _ = built.chains
        if not workload.has_affinity:
            self._last = built
        return built

    def _allowed_pes(self, platform: Platform, workload: Workload) -> Iterator[np.ndarray | None]:
        entries = zip(workload.apps, self._written, self._times, strict=True)
        for index, (entry, app, times) in enumerate(entries):
            try:
                yield allowed_pes(entry.affinity, app, times, platform) if entry.affinity else None
            except Invalid as error:
                raise error.under("apps", index, "affinity") from None


def _build(platform: Platform, workload: Workload, seed: int) -> ChipScenario:
    return TimedApps(platform, workload, seed).scenario(platform, workload)


def _with_deadline(graph: Graph, workload: Workload, app: int) -> Graph:
    if not isinstance(workload.apps[app].deadline, RelativeDeadline):
        return graph
    ticks = float(workload.deadline_by_path(app, critical_ticks(alone(graph))))
    return replace(graph, deadline=graph.timebase.time(ticks))


def _check_slices(
    platform: Platform, apps: Sequence[Application], times: Sequence[Sequence[TimesByType]]
) -> None:
    for name, kind in platform.pes.items():
        for index, (app, rows) in enumerate(zip(apps, times, strict=True)):
            if not (kind.preemptive and kind.time_slice):
                break
            for task, row in zip(app.tasks, rows, strict=True):
                if name in row and row[name] > MAX_SLICES * kind.time_slice:
                    problem = f"task {task!r} would take over {MAX_SLICES:,} slices of {name!r}"
                    raise Invalid(f"{problem}; lengthen that type's 'time_slice'", "apps", index)


def _check_time_passes(workload: Workload, times: Sequence[Sequence[TimesByType]]) -> None:
    endless = workload.duration and workload.is_all_at_once
    drawn = [rows for rows, entry in zip(times, workload.apps, strict=True) if entry.weight]
    if endless and not any(min(row.values()) for rows in drawn for row in rows):
        raise Invalid("jobs that take no time never reach a 'duration'; give 'jobs'", "duration")


def _check_traces(workload: Workload, names: Sequence[str]) -> None:
    own = [bool(source.arrivals) for source in workload.sources]
    mixed = [name for name, has_own in zip(names, own, strict=True) if not has_own]
    traces: list[tuple[KeyPath, Arrivals | None, list[str]]] = [((), workload.arrivals, mixed)]
    traces += [(("apps", n), entry.arrivals, [names[n]]) for n, entry in enumerate(workload.apps)]
    for path, arrivals, known in traces:
        for index, job in enumerate(arrivals.rows if arrivals else ()):
            if job.app in known or (job.app is None and len(known) == 1):
                continue
            if job.app is None:
                message = "this row has no 'app', which a trace of several applications needs"
            elif job.app in names:
                message = f"{job.app!r} has another source, so it cannot follow this trace"
            else:
                message = (
                    f"{unknown('application', job.app, known)} (the trace's apps go under 'apps')"
                )
            raise Invalid(message, *path, "arrivals", "file", "rows", index)


def _timebase_for(
    platform: Platform,
    workload: Workload,
    apps: Sequence[Application],
    times: Sequence[Sequence[TimesByType]],
    drawn: Sequence[Drawn],
    deadlines: Sequence[float | None],
) -> Timebase:
    net = platform.interconnect
    bandwidths = set(filter(None, [net.bandwidth, *(link.bandwidth for link in net.links)]))
    volumes = [[v for task in app.tasks.values() for v in task.after.values() if v] for app in apps]
    costs = [cost_times(app, platform) for app in apps]
    others = [
        *workload.written_times,
        *deadlines,
        platform.thermal.step if platform.thermal else None,
        *(
            (kind.ondemand or Ondemand()).period_in(platform.time_unit)
            for kind in platform.pes.values()
            if kind.governor == "ondemand"
        ),
        *(
            time
            for kind in platform.pes.values()
            if kind.preemptive
            for time in (kind.switch_time, kind.time_slice)
        ),
        *(end for time in drawn for end in time.ends),
        *{time for table in costs for time in table.ravel().tolist()},
        net.latency,
        *(link.latency for link in net.links),
    ]
    if net.round_down:
        others.append(1.0)
    elif bandwidths:
        others += [min(each) / max(bandwidths) for each in volumes if each]
    # One job at a time, with each task on its fastest PE and every transfer on the fastest link.
    job = max(
        sum(min(row.values()) for row in rows) + sum(each) / max(bandwidths, default=np.inf)
        for rows, each in zip(times, volumes, strict=True)
    )
    job += max(float(table.max(2, initial=0).sum()) for table in costs)
    return choose_timebase(
        {time for rows in times for row in rows for time in row.values()},
        list(filter(None, others)),
        max(workload.arrival_span, job * workload.expected_jobs),
    )
