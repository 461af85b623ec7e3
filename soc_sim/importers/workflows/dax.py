"""Pegasus DAX, the XML of Montage, CyberShake and other workflows: seconds and bytes."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from soc_sim.errors import unknown
from soc_sim.formats.line_reader import NUMBER, read_number
from soc_sim.importers.platform import PlatformOptions
from soc_sim.importers.project import Project, TaskGraph
from soc_sim.importers.workflows.tasks import (
    SEVERAL_CORES,
    WorkflowTask,
    add_platform,
    connect,
)
from soc_sim.importers.workflows.xml_elements import Element, parse_xml

_JOBS = ("job", "dag", "dax")
_LINKS = ("input", "output", "inout", "none", "checkpoint")
_CORES = ("cores", "numcores", "numprocs", "num_cores", "num_procs")

Edges = Iterator[tuple[WorkflowTask, WorkflowTask]]


def read_dax(paths: Sequence[Path], options: PlatformOptions) -> Project:
    project = Project()
    for path in paths:
        root = parse_xml(path)
        if root.tag != "adag":
            raise root.place.error(f"this is not DAX, which starts with <adag>, but <{root.tag}>")
        app = project.add(TaskGraph(path.stem, root.place, time_unit="s"))
        jobs = root.all(*_JOBS)
        any_timed = any(_setting(job, "runtime") for job in jobs)
        tasks = {}
        for job in jobs:
            task = _task(job, any_timed, project)
            app.add_task(task.name, task.place, task.seconds)
            tasks[task.name] = task
        edges = _listed(root, tasks, project) if root.all("child") else _implied(tasks, project)
        for parent, child in edges:
            connect(app, parent, child, project)
        _note_others(root, (*_JOBS, "child"), project)
    add_platform(project, options)
    return project


def _task(job: Element, any_timed: bool, project: Project) -> WorkflowTask:
    name = job.attribute("id")
    seconds = _amount(job, "runtime", name, project)
    if seconds is None and any_timed:
        seconds = 0
        project.made_up("a time of 0 for jobs with no runtime", name)
    elif seconds is None:
        seconds = 1
        project.made_up("a time of 1 for each task, since no job has a runtime")
    if job.tag != "job":
        project.changed("a workflow within the workflow is one task", name)
    if any(_setting(job, key) not in ("", "1") for key in _CORES):
        project.changed(SEVERAL_CORES, name)
    task = WorkflowTask(name, job.place, seconds, {}, {})
    for use in job.all("uses"):
        _add_file(task, use, project)
    _note_others(job, ("uses", "profile", "metadata"), project)
    return task


def _add_file(task: WorkflowTask, use: Element, project: Project) -> None:
    file, link = use.attribute("file", "name"), use.attributes.get("link", "none").casefold()
    if link not in _LINKS:
        raise use.place.error(unknown("link", link, _LINKS))
    size = _amount(use, "size", file, project)
    if link in ("input", "inout"):
        task.inputs[file] = size
    if link in ("output", "inout"):
        if size is None:
            project.made_up("a size of 0 for output files that have none", file)
        if task.outputs.setdefault(file, size or 0) != (size or 0):
            project.read("the first size of an output that a job lists twice", file)
    if link in ("none", "checkpoint"):
        project.left_out("files that are neither input nor output", file)


def _setting(element: Element, key: str) -> str:
    """An attribute, which DAX 3 may write as a profile or as metadata. Empty if it is not given."""
    if value := element.attributes.get(key):
        return value
    for child in element.all("profile", "metadata"):
        if child.attributes.get("key", "").casefold() == key:
            return "".join(child.texts).strip()
    return ""


def _amount(element: Element, key: str, owner: str, project: Project) -> float | None:
    text = _setting(element, key)
    if NUMBER.fullmatch(text) and float(text) < 0:
        # The workflow generator draws from distributions whose tails go below 0.
        project.changed(f"a negative {key} becomes 0, for", owner)
        return 0
    return read_number(text, element.place, f"the {key} of {owner!r}") if text else None


def _listed(root: Element, tasks: dict[str, WorkflowTask], project: Project) -> Edges:
    def task_of(element: Element) -> WorkflowTask:
        if (name := element.attribute("ref")) not in tasks:
            raise element.place.error(unknown("job", name, tasks))
        return tasks[name]

    for child in root.all("child"):
        _note_others(child, ("parent",), project)
        for parent in child.all("parent"):
            yield task_of(parent), task_of(child)


def _implied(tasks: dict[str, WorkflowTask], project: Project) -> Edges:
    """A workflow may leave its edges for Pegasus to work out from the files."""
    writers = defaultdict(list)
    for task in tasks.values():
        for file in task.outputs:
            writers[file].append(task)
    for task in tasks.values():
        for file in task.inputs:
            if len(writers[file]) > 1:
                raise task.place.error(
                    f"several jobs write {file!r}, so {task.name!r} could wait for any of them; "
                    "list the edges in <child> elements"
                )
            if writers[file] and writers[file][0] is not task:
                project.made_up(
                    "edges from each file's writer to its readers, since none is listed"
                )
                yield writers[file][0], task


def _note_others(element: Element, used: Sequence[str], project: Project) -> None:
    if others := [f"<{child.tag}>" for child in element.children if child.tag not in used]:
        project.left_out("elements", *others)
