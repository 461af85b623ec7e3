"""What the workflow formats share: run times in seconds, and files as the volumes of edges."""

from typing import NamedTuple

from soc_sim.formats.tree import Place
from soc_sim.importers.platform import GIGABIT_IN_BYTES, PlatformOptions, make_up_platform
from soc_sim.importers.project import Project, TaskGraph

SEVERAL_CORES = "tasks that ran on several cores take one PE"


class WorkflowTask(NamedTuple):
    name: str
    place: Place
    seconds: float
    inputs: dict[str, float | None]
    """Each file's size in bytes, where the reader states one."""
    outputs: dict[str, float]


def connect(app: TaskGraph, parent: WorkflowTask, child: WorkflowTask, project: Project) -> None:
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


def add_platform(project: Project, options: PlatformOptions) -> None:
    project.read("run times in seconds, and volumes in bytes")
    project.left_out("machines, commands, memory, and files that do not pass from parent to child")
    make_up_platform(project, options, "s", bandwidth=GIGABIT_IN_BYTES)
