"""WfFormat, the JSON workflows of WfCommons: seconds and bytes."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from soc_sim.errors import unknown
from soc_sim.importers.json_entries import Entry, parse_json
from soc_sim.importers.platform import PlatformOptions
from soc_sim.importers.project import Project, TaskGraph
from soc_sim.importers.workflows.tasks import (
    SEVERAL_CORES,
    WorkflowTask,
    add_platform,
    connect,
)

# Since 1.4, and before. The old schemas name kilobytes, but the published files hold bytes.
_RUN_TIME = ("runtimeInSeconds", "runtime")
_SIZE = ("sizeInBytes", "size")


class _Listing(NamedTuple):
    task: WorkflowTask
    entry: Entry
    execution: Entry


def read_wfformat(paths: Sequence[Path], options: PlatformOptions) -> Project:
    project = Project()
    for path in paths:
        document = parse_json(path)
        if not document.has("workflow"):
            raise document.place.error(
                "this has neither WfFormat's key 'workflow' nor SAGA's 'task_graph'; add one"
            )
        workflow = document.part("workflow")
        joined = workflow.has("specification")
        listings = list(_joined(workflow, project) if joined else _flat(workflow))
        app = project.add(TaskGraph(path.stem, document.place, time_unit="s"))
        for task, _, execution in listings:
            app.add_task(task.name, task.place, task.seconds)
            if any(execution.get(key, object, 1) != 1 for key in ("coreCount", "cores")):
                project.changed(SEVERAL_CORES, task.name)
        _add_edges(app, listings, project)
    add_platform(project, options)
    return project


def _joined(workflow: Entry, project: Project) -> Iterator[_Listing]:
    """1.5 keeps the tasks, their files and their run times in three lists."""
    specification = workflow.part("specification")
    files = specification.by_id("files", [])
    executions = workflow.part("execution").by_id("tasks")
    specified = specification.by_id("tasks")
    if unspecified := [name for name in executions if name not in specified]:
        project.left_out("tasks that ran but are not in specification.tasks", *unspecified)
    for name, entry in specified.items():
        if name not in executions:
            raise entry.place.error(f"{name!r} has no run time; add it to execution.tasks")
        outputs = entry.names("outputFiles")
        for file in outputs:
            if file not in files:
                raise entry.place.error(f"{file!r} has no size; add it to specification.files")
        sizes = {file: files[file].number(*_SIZE) for file in outputs}
        seconds, inputs = executions[name].number(*_RUN_TIME), entry.names("inputFiles")
        task = WorkflowTask(name, entry.place, seconds, dict.fromkeys(inputs), sizes)
        yield _Listing(task, entry, executions[name])


def _flat(workflow: Entry) -> Iterator[_Listing]:
    """Up to 1.4 a task holds its own files, and goes by its name unless names repeat."""
    entries = list(workflow.parts("jobs" if workflow.has("jobs") else "tasks"))
    distinct = len({entry.get("name", str) for entry in entries}) == len(entries)
    for entry in entries:
        key = "name" if distinct or "id" not in entry.fields else "id"
        task = WorkflowTask(entry.label(key), entry.place, entry.number(*_RUN_TIME), {}, {})
        for file in entry.parts("files", []):
            name, link = file.get("path", str, "") + file.get("name", str), file.get("link", str)
            if link.casefold() == "output":
                task.outputs[name] = file.number(*_SIZE)
            elif link.casefold() == "input":
                task.inputs[name] = file.number(*_SIZE) if any(map(file.has, _SIZE)) else None
            else:
                raise file.place.error(unknown("link", link, ["input", "output"]))
        yield _Listing(task, entry, entry)


def _add_edges(app: TaskGraph, listings: list[_Listing], project: Project) -> None:
    known = {str(entry.fields.get("id", task.name)): task for task, entry, _ in listings}
    known |= {task.name: task for task, *_ in listings}
    for task, entry, _ in listings:
        edges = [(parent, task.name) for parent in entry.names("parents")]
        edges += [(task.name, child) for child in entry.names("children")]
        for parent, child in edges:
            for end in (parent, child):
                if end not in known:
                    raise task.place.error(unknown("task", end, app.tasks))
            connect(app, known[parent], known[child], project)
    if app.edge_count and not any(task.outputs for task in known.values()):
        project.made_up("volumes of 0, since no task lists an output file in", app.name)
