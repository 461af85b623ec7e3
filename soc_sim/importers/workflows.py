"""Scientific workflows, whose tasks pass files to each other: Pegasus DAX and WfCommons' WfFormat.

Run times are in seconds, and an edge's volume is the bytes of the files that it carries.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from soc_sim.errors import unknown
from soc_sim.formats.tree import Place
from soc_sim.importers.json_entries import Entry, parse_json
from soc_sim.importers.lines import NUMBER, read_number
from soc_sim.importers.platform import GIGABIT_IN_BYTES, PlatformOptions, make_up_platform
from soc_sim.importers.project import Project, TaskGraph
from soc_sim.importers.xml_elements import Element, parse_xml

_SEVERAL_CORES = "tasks that ran on several cores take one PE"
_JOBS = ("job", "dag", "dax")
_LINKS = ("input", "output", "inout", "none", "checkpoint")
_CORES = ("cores", "numcores", "numprocs", "num_cores", "num_procs")

# Since 1.4, and before. The old schemas name kilobytes, but the published files hold bytes.
_RUN_TIME = ("runtimeInSeconds", "runtime")
_SIZE = ("sizeInBytes", "size")


class WorkflowTask(NamedTuple):
    name: str
    place: Place
    seconds: float
    inputs: dict[str, float | None]
    """Each file's size in bytes, where the reader states one."""
    outputs: dict[str, float]


Edges = Iterator[tuple[WorkflowTask, WorkflowTask]]


def _connect(app: TaskGraph, parent: WorkflowTask, child: WorkflowTask, project: Project) -> None:
    """The edge carries the files that the parent writes and the child reads."""
    if app.volume(parent.name, child.name) is not None:
        return
    # The smaller side is searched, which keeps a wide fork or join linear.
    few = parent.outputs if len(parent.outputs) < len(child.inputs) else child.inputs
    shared = sorted(file for file in few if file in parent.outputs and file in child.inputs)
    for file in shared:
        if child.inputs[file] not in (None, parent.outputs[file]):
            project.read("the writer's size, where a reader gives another, for", file)
    app.set_edge(parent.name, child.name, child.place, sum(parent.outputs[file] for file in shared))


def _add_platform(project: Project, options: PlatformOptions) -> None:
    project.read("run times in seconds, and volumes in bytes")
    project.left_out("machines, commands, memory, and files that do not pass from parent to child")
    make_up_platform(project, options, "s", bandwidth=GIGABIT_IN_BYTES)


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
            _connect(app, parent, child, project)
        _note_others(root, (*_JOBS, "child"), project)
    _add_platform(project, options)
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
        project.changed(_SEVERAL_CORES, name)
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
                project.changed(_SEVERAL_CORES, task.name)
        _add_edges(app, listings, project)
    _add_platform(project, options)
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
            _connect(app, known[parent], known[child], project)
    if app.edge_count and not any(task.outputs for task in known.values()):
        project.made_up("volumes of 0, since no task lists an output file in", app.name)
