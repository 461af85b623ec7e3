"""A project as YAML files: validated by the models that will read them, and written all or none."""

import os
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import yaml

from soc_sim.errors import InputError, some
from soc_sim.formats.experiment import ExperimentSettings
from soc_sim.formats.files import MAX_FILE_BYTES
from soc_sim.formats.tree import Place, map_leaves
from soc_sim.formats.validation import located
from soc_sim.importers.project import Project, application_mapping
from soc_sim.model.chip.application import Application
from soc_sim.model.chip.binding import run_times
from soc_sim.model.chip.platform import Platform
from soc_sim.model.chip.workload import Workload

EXPERIMENT = "experiment.yaml"
_PLATFORM = "platform.yaml"
_DUMPER = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
_ONE_LINE = 10**9
_EXACT_INTEGERS = 2**53


def yaml_files(project: Project, name: str, source: Place) -> dict[str, bytes]:
    """Each file's content, by its name. `source` is blamed for a fault that has no line."""
    apps = _validated(project, source)
    files = {}
    for graph, app in zip(project.apps, apps, strict=True):
        files[f"{app.name}.yaml"] = content = _dump(application_mapping(app))
        if len(content) > MAX_FILE_BYTES:
            limit = f"the limit of {MAX_FILE_BYTES // 10**6} MB"
            raise graph.place.error(f"as YAML this graph is over {limit}; split it")
    experiment = {"name": name, "platform": _PLATFORM, **_with_apps(project, list(files))}
    with located(None, source):
        ExperimentSettings.model_validate(experiment)
    notes = "".join(f"# {note}\n" for note in project.notes()).encode()
    return {**files, _PLATFORM: _dump(project.platform), EXPERIMENT: notes + _dump(experiment)}


def _validated(project: Project, source: Place) -> list[Application]:
    apps = [graph.validated() for graph in project.apps]
    with located(None, source):
        platform = Platform.model_validate(project.platform)
        mix = project.mix or [{} for _ in apps]
        entries = [{"app": app, **share} for app, share in zip(apps, mix, strict=True)]
        Workload.model_validate({**project.experiment["workload"], "apps": entries})
    for graph, app in zip(project.apps, apps, strict=True):
        with located(graph.tree(), graph.place):
            run_times(app, platform)
    return apps


def _with_apps(project: Project, files: list[str]) -> dict[str, Any]:
    experiment = dict(project.experiment)
    entries: list[Any] = files[:1]
    if project.mix:
        entries = [{"app": file, **share} for file, share in zip(files, project.mix, strict=True)]
    elif len(files) > 1:
        experiment["sweep"] = {"workload.apps": files}
    return {**experiment, "workload": {"apps": entries, **experiment["workload"]}}


def _dump(document: dict[str, Any]) -> bytes:
    """A line for each task, kernel, PE type and link, and a blank line around each section."""
    text = ""
    after_section = False
    for key, value in document.items():
        # A copy shares nothing, so the dumper writes no anchors.
        copy = map_leaves(value, float, _without_point)
        node = yaml.representer.SafeRepresenter(sort_keys=False).represent_data({key: copy})
        _lay_out(node)
        is_section = isinstance(value, dict)
        text += "\n" if text and (is_section or after_section) else ""
        text += yaml.serialize(node, Dumper=_DUMPER, width=_ONE_LINE, allow_unicode=True)
        after_section = is_section
    return text.encode()


def _lay_out(node: yaml.Node, depth: int = 0) -> None:
    if isinstance(node, yaml.MappingNode):
        node.flow_style = depth > 1
        children = [child for _, child in node.value]
    elif isinstance(node, yaml.SequenceNode):
        children = node.value
        node.flow_style = all(isinstance(child, yaml.ScalarNode) for child in children)
    else:
        return
    for child in () if node.flow_style else children:
        _lay_out(child, depth + 1)


def _without_point(value: float) -> float:
    return int(value) if value.is_integer() and value < _EXACT_INTEGERS else value


def write_new_files(folder: Path, files: Mapping[str, bytes]) -> None:
    """Never over another file."""
    try:
        _refuse_clashes(folder, files)
        with ExitStack() as undo:
            for step in reversed([folder, *folder.parents]):
                if not step.is_dir():
                    step.mkdir()
                    undo.callback(step.rmdir)
            for name, content in files.items():
                with (folder / name).open("xb") as file:
                    undo.callback((folder / name).unlink)
                    file.write(content)
            undo.pop_all()
    except OSError as error:
        raise InputError(f"cannot write in {folder}: {error.strerror or error}") from None


def _refuse_clashes(folder: Path, files: Mapping[str, bytes]) -> None:
    if folder.is_file():
        raise InputError(f"{folder} is a file; give --out a folder")
    wanted = {name.casefold() for name in files}
    present = sorted(os.listdir(folder)) if folder.is_dir() else []
    if taken := [name for name in present if name.casefold() in wanted]:
        raise InputError(f"{folder} already has {some(taken)}; remove them or choose another --out")
