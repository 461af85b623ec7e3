"""A DS3 job file: numbered tasks with their parents, then the volumes."""

from collections import Counter
from pathlib import Path

from soc_sim.importers.ds3.forks import has_figure, leave_out_lines, leave_out_words
from soc_sim.importers.ds3.soc import Soc
from soc_sim.importers.lines import NUMBER, Line, miscounted, put_once
from soc_sim.importers.project import Project, TaskGraph

_KEYWORDS = ("job_name", "add_new_tasks", "comm_vol")
_ABOUT_THE_LAST_TASK = ("head", "tail", "earliest_start")


def read_job(lines: list[Line], soc: Soc, project: Project) -> None:
    app = TaskGraph(Path(lines[0].place.source).stem, lines[0].place, time_unit="us")
    numbered: list[Line] = []
    volumes = []
    promised = None
    for line in lines:
        keyword = line.keyword()
        if keyword == "job_name":
            app.name = line.word(1, "the job's name")
            _read_job_words(app, line, 2, project)
        elif keyword == "add_new_tasks":
            promised = (promised or 0) + line.whole(1, "the task count")
            _read_job_words(app, line, 2, project)
        elif keyword == "comm_vol":
            leave_out_words(line, 4, project)
            volumes.append(line)
        elif keyword == "deadline" and len(line.words) == 2 and not soc.can_run(line):
            _read_job_words(app, line, 0, project)
        elif line.keyword(1) in _ABOUT_THE_LAST_TASK:
            details = (word.casefold() for word in line.words[1:] if not NUMBER.fullmatch(word))
            project.left_out("the tasks' marks", *details)
        elif promised is not None and has_figure(line, 1):
            numbered.append(line)
        else:
            leave_out_lines([line], _KEYWORDS, project)
    tasks = _tasks(numbered, promised or 0, soc, project)
    if len(tasks) != promised:
        raise miscounted(lines[-1].place, "add_new_tasks", f"{promised or 'no'} tasks", len(tasks))
    project.add(app)
    uses = Counter(line.words[0] for line in tasks.values())
    names = {}
    for number, line in tasks.items():
        kernel = line.words[0]
        names[number] = kernel if uses[kernel] == 1 else f"{kernel}#{number}"
        app.add_task(names[number], line.place, soc.times_of(line), kernel)
    for number, line in tasks.items():
        for index in range(2, len(line.words)):
            if not has_figure(line, index):
                project.left_out("the tasks' marks", line.keyword(index))
                break
            app.set_edge(_task_at(line, index, names), names[number], line.place)
    _set_volumes(app, volumes, names, project)


def _tasks(lines: list[Line], promised: int, soc: Soc, project: Project) -> dict[int, Line]:
    """A fork's line may look like a task's. Among too many, it is one that the SoC cannot run."""
    if len(lines) > promised:
        leave_out_lines((line for line in lines if not soc.can_run(line)), _KEYWORDS, project)
        lines = list(filter(soc.can_run, lines))
    tasks: dict[int, Line] = {}
    for line in lines:
        put_once(tasks, line.whole(1, "the task's id"), line, line.place, "the task's id")
    return tasks


def _read_job_words(app: TaskGraph, line: Line, start: int, project: Project) -> None:
    for index in range(start, len(line.words)):
        if line.keyword(index) == "deadline":
            app.settings["deadline"] = line.number(index + 1, "the deadline") or None
        elif line.keyword(index - 1) != "deadline":
            project.left_out(f"further words after {line.keyword()}", line.words[index])


def _task_at(line: Line, index: int, names: dict[int, str]) -> str:
    number = line.whole(index, "a task's id")
    if number not in names:
        raise line.place.error(f"no task has the id {number}; mend it, or add the task")
    return names[number]


def _set_volumes(
    app: TaskGraph, lines: list[Line], names: dict[int, str], project: Project
) -> None:
    given = set()
    for line in lines:
        volume = line.number(3, "the volume")
        numbers = line.whole(1, "the parent's id"), line.whole(2, "the child's id")
        parent, child = (names.get(number, "") for number in numbers)
        if app.volume(parent, child) is None:
            project.left_out("comm_vol lines for pairs that are not parent and child", line.place)
            continue
        if (parent, child) in given:
            project.changed("the last of a repeated comm_vol holds, as in DS3", line.place)
        app.set_edge(parent, child, app.tasks.places[child], volume)
        given.add((parent, child))
    if missing := app.edge_count - len(given):
        project.read("edges with no comm_vol, which carry no data", f"{missing} in {app.name}")
