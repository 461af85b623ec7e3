"""Every task of a completed job runs, as one original and any duplicates, and ends the job."""

from collections.abc import Iterator

import numpy as np

from .chip import Work
from .numeric import Floats, differ, show, where
from .tables import Jobs, Rows


def check_completion(rows: Rows, jobs: Jobs, work: Work) -> Iterator[str]:
    copies = rows.copies
    app_sizes = np.array([len(tasks) for tasks in work.tasks_of_app])
    all_ran = np.bincount(copies.job, minlength=len(jobs.ids)) == app_sizes[jobs.app]
    for job in where(jobs.completed & ~all_ran):
        ran = set(copies.task[copies.job == job].tolist())
        for name, task in work.tasks_of_app[jobs.app[job]].items():
            if task not in ran:
                yield f"Job {jobs.ids[job]} is completed, but its task {name!r} never ran."

    yield from _check_copies(rows)

    last_done = np.full(len(jobs.ids), -np.inf)
    np.maximum.at(last_done, copies.job, copies.reduce(np.minimum, rows.finish))
    yield from check_job_finish(jobs, np.where(all_ran, last_done, np.nan))


def check_job_finish(jobs: Jobs, last_done: Floats) -> Iterator[str]:
    """`last_done` is NaN for a job with a task that never ran."""
    for job in where(differ(jobs.finish, last_done)):
        yield (
            f"Job {jobs.ids[job]} finishes at {show(jobs.finish[job])}, "
            f"but its last task is done at {show(last_done[job])}."
        )


def _check_copies(rows: Rows) -> Iterator[str]:
    copies = rows.copies
    originals = copies.reduce(np.add, (~rows.duplicate).astype(float))
    for group in where(originals != 1):
        members = copies.rows_of(group)
        pes = ", ".join(rows.pe_name[row] for row in members)
        yield (
            f"The runs of {rows.task_label(members[0])} on {pes} include "
            f"{originals[group]:.0f} not marked as duplicates; there must be exactly one."
        )

    repeats = np.diff(rows.pe[copies.order], prepend=-1) == 0
    repeats[copies.first] = False
    for position in where(repeats):
        yield rows.says(copies.order[position], "is a second copy on the same PE")
