"""Jobs as applications and their entries, with notes on what does not carry over or looks wrong."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from math import inf
from typing import Any

from soc_sim.importers.amalthea.hardware import Hardware
from soc_sim.importers.amalthea.jobs import Job, Piece
from soc_sim.importers.amalthea.processes import (
    DEADLINE_MONOTONIC,
    EDF,
    RATE_MONOTONIC,
    Process,
)
from soc_sim.importers.amalthea.quantities import Deviation
from soc_sim.importers.project import Names, Project, TaskGraph
from soc_sim.model.ticks import as_written


def add_applications(project: Project, hardware: Hardware, jobs: Sequence[Job]) -> None:
    """Also gives each job its name."""
    priorities = _priorities(project, jobs)
    for job in jobs:
        app = project.add(TaskGraph(job.root.name, job.root.element.place, time_unit="ms"))
        job.name, names = app.name, _task_names(job)
        for piece, name in names.items():
            place = piece.process.element.place
            app.add_task(name, place, {kind: _written(time) for kind, time in piece.times.items()})
            for parent in piece.after:
                app.set_edge(names[parent], name, place)
        entry = job.release.entry() | {
            "deadline": _deadline(job),
            "priority": priorities[job],
            "affinity": _affinity(names),
        }
        if job.root.limit:
            entry |= {"capacity": job.root.limit, "when_full": "drop"}
        project.mix.append({key: value for key, value in entry.items() if value})
    _note_times(project, jobs)
    for job in jobs:
        _note_what_a_job_loses(project, hardware, job)
    _note_deadlines(project, jobs)
    _note_loads(project, hardware, jobs)


def uses_edf(jobs: Sequence[Job]) -> bool:
    return any(job.root.scheduler.algorithm == EDF for job in jobs)


def _written(time: Deviation) -> Any:
    return (
        time.low
        if time.low == time.high
        else {"min": time.low, "mean": time.mean, "max": time.high}
    )


def _task_names(job: Job) -> dict[Piece, str]:
    names, totals = Names(), Counter(piece.process for piece in job.pieces)
    so_far, named = Counter[Process](), {}
    for piece in job.pieces:
        so_far[process := piece.process] += 1
        suffix = f"_{so_far[process]}" if totals[process] > 1 else ""
        named[piece] = names.take(process.name + suffix)
    return named


def _entries(piece: Piece) -> list[str]:
    return [entry for entries in piece.affinity.values() for entry in entries]


def _affinity(names: dict[Piece, str]) -> Any:
    bound = {
        name: _entries(piece)
        for piece, name in names.items()
        if piece.process.cores or piece.affinity.keys() != piece.times.keys()
    }
    return next(iter(bound.values())) if bound and len(names) == 1 else bound


def _deadline(job: Job) -> float | None:
    needs_one = job.root.scheduler.algorithm in (EDF, DEADLINE_MONOTONIC)
    return job.root.deadline or (as_written(job.release.gap) if needs_one else None)


def _priorities(project: Project, jobs: Sequence[Job]) -> dict[Job, int]:
    priorities, spans = {}, {}
    for job in jobs:
        algorithm = job.root.scheduler.algorithm
        priorities[job] = 0 if algorithm == EDF else job.root.priority or 0
        if algorithm in (RATE_MONOTONIC, DEADLINE_MONOTONIC):
            spans[job] = (job.release.gap if algorithm == RATE_MONOTONIC else _deadline(job)) or inf
            project.read(f"priorities from the rule of {algorithm}, for", job.root.name)
    ranks = {span: rank for rank, span in enumerate(sorted({*spans.values()}, reverse=True), 1)}
    priorities |= {job: ranks[span] for job, span in spans.items()}
    tasks = [priority for job, priority in priorities.items() if not job.root.is_isr]
    if isrs := [job for job in jobs if job.root.is_isr]:
        lift = max(tasks, default=0) + 1 - min(priorities[job] for job in isrs)
        priorities |= {job: priorities[job] + lift for job in isrs}
        project.read("ISRs, at priorities above every task's", *(job.root.name for job in isrs))
    fixed = [job for job in jobs if job.root.scheduler.algorithm != EDF and not job.root.is_isr]
    if fixed and uses_edf(jobs):
        project.changed("edf runs all cores: it goes by priority, and among equals by deadline")
    elif len(fixed) > 1 and len(set(tasks)) == 1:
        project.warn(
            "all tasks have the same priority, so the earliest job goes first, however urgent "
            "another is; set each 'priority' in experiment.yaml (the highest goes first)"
        )
    if len(set(tasks)) > 1:
        project.read("the highest priority as the most urgent")
        for job in fixed:
            if job.root.priority is None and job not in spans:
                project.made_up("a priority of 0, for", job.root.name)
    return priorities


def _note_times(project: Project, jobs: Sequence[Job]) -> None:
    times = (time for job in jobs for piece in job.pieces for time in piece.times.values())
    if any(time.low < time.high for time in times):
        project.changed(
            "a task's bounds are the sums of its runnables', and it draws one time between them, "
            "so its runnables are fast or slow together; for the worst case, run with "
            "--set workload.times=worst"
        )
    for job in jobs:
        if not any(time.high for piece in job.pieces for time in piece.times.values()):
            project.warn("these have no Ticks, and take no time", job.name)
    for process, count in Counter(job.root for job in jobs).items():
        if count > 1:
            what = "a task has an application, with its own limit, for each of its releases"
            project.count_changed(what, process, f"{process.name} ({count})")


def _note_what_a_job_loses(project: Project, hardware: Hardware, job: Job) -> None:
    root, *children = job.processes
    for child in children:
        what = "triggered tasks as parts of the triggering job, under its priority and deadline"
        project.read(what, child.name)
        if child.priority not in (None, root.priority):
            what = "the priorities of tasks that are part of another's job"
            project.count_left_out(what, child, child.name)
        if child.deadline or child.limit:
            what = "the deadlines and activation limits of tasks that are part of another's job"
            project.count_left_out(what, child, child.name)
    for piece in job.pieces:
        process, scheduler = piece.process, piece.process.scheduler
        preemptive = {hardware.types[name].preemptive for name in piece.affinity}
        if not process.cores:
            project.made_up("any core that can run it, for a task with no allocation", process.name)
        if scheduler.algorithm and not scheduler.is_known:
            how = "with" if True in preemptive else "without"
            what = f"unknown scheduling algorithms become fixed priorities {how} pre-emption"
            project.count_changed(what, scheduler.name, f"{scheduler.name} ({scheduler.algorithm})")
        if not process.is_preemptable and True in preemptive:
            what = "cooperative and non-preemptive tasks that share a core with pre-emptive ones "
            project.count_changed(what + "can be pre-empted, and block none", process, process.name)
        elif process.preemption == "cooperative":
            what = "a cooperative task yields only at a SchedulePoint, not after each runnable"
            project.count_changed(what, process, process.name)
        if process.is_isr and False in preemptive:
            what = "on a core without pre-emption, an ISR waits for the running task"
            project.count_changed(what, process, process.name)


def _note_deadlines(project: Project, jobs: Sequence[Job]) -> None:
    for job in jobs:
        deadline, gap = _deadline(job), job.release.gap
        if not deadline:
            project.read("no deadline, so no miss is counted, for", job.name)
            continue
        if not job.root.deadline:
            project.made_up("a deadline of one period, which the scheduler needs, for", job.name)
        if deadline < as_written(worst := max(piece.worst_finish for piece in job.pieces)):
            what = "the deadline is below the worst run time, even with nothing else running"
            project.warn(what, f"{job.name} ({deadline:g} < {worst:.6g} ms)")
        if deadline > as_written(gap) > 0:
            what = "the deadline is longer than the period"
            project.warn(what, f"{job.name} ({deadline:g} > {gap:g} ms)")


def _note_loads(project: Project, hardware: Hardware, jobs: Collection[Job]) -> None:
    loads: dict[tuple[str, ...], float] = defaultdict(float)
    schedulers: dict[str, set[str]] = defaultdict(set)
    for job in jobs:
        for piece in job.pieces:
            mean = min(piece.times[name].mean for name in piece.affinity)
            loads[tuple(_entries(piece))] += mean / (job.release.gap or inf)
            if piece.process.scheduler.name and not piece.process.is_isr:
                for entry in _entries(piece):
                    schedulers[entry].add(piece.process.scheduler.name)
    for entries, load in loads.items():
        if as_written(share := load / hardware.size_of(entries)) > 1:
            what = "at mean run times there is more work than time, so latencies grow without end"
            project.warn(f"{what} or jobs are dropped", f"{' + '.join(entries)} ({share:.0%})")
    for entry, names in schedulers.items():
        if len(names) > 1:
            project.changed("tasks of several schedulers compete by priority alone, on", entry)
