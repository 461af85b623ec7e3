"""The `check` command."""

from contextlib import suppress
from pathlib import Path

from soc_sim.api.results import Results
from soc_sim.cli.console import warn
from soc_sim.errors import InputError, counted, some, unknown
from soc_sim.formats.documents import kind_of, load_application, load_platform
from soc_sim.formats.files import KINDS, bundled
from soc_sim.formats.samples import with_samples_read
from soc_sim.formats.yaml_reader import read_yaml
from soc_sim.importers.dot import write_dot
from soc_sim.importers.project import lost_as_a_graph
from soc_sim.model.chip.application import Application
from soc_sim.model.chip.scenario import ChipScenario
from soc_sim.study.folder_format import MANIFEST, DamagedError
from soc_sim.study.study import Study, load_study

_MOST_SHOWN = 10


def check_target(target: str, output: Path | None) -> int:
    path = _path_of(target)
    path = path.parent if path.name == MANIFEST else path
    tree = None if path.is_dir() else with_samples_read(read_yaml(path))
    kind = None if tree is None else kind_of(tree)
    if output and kind != "application":
        raise InputError(f"-o draws an application's DAG, and {target} is not an application")
    if tree is None:
        return _check_folder(path)
    if kind == "experiment":
        _describe_study(load_study(path))
    elif kind == "platform":
        print(f"{path} is a valid platform.\n{load_platform(tree).outline()}")
    else:
        app = load_application(tree)
        print(f"{path} is a valid application.\n{_application(app)}")
        if output and output.suffix.lower() in (".dot", ".gv"):
            for loss in lost_as_a_graph(app):
                warn(f"{output} {loss}")
            write_dot(app, output)
        elif output:
            from soc_sim.plots.dag import draw_dag
            from soc_sim.plots.style import save

            save(draw_dag(app), output)
        if output:
            print(f"Wrote {output}")
    return 0


def _path_of(target: str) -> Path:
    path = Path(target)
    if path.exists() or path.suffix or len(path.parts) > 1:
        return path
    known = {name: file for kind in KINDS for name, file in bundled(kind).items()}
    if target not in known:
        raise InputError(unknown("file or bundled name", target, known))
    return known[target]


def _check_folder(folder: Path) -> int:
    try:
        results = Results(folder)
    except DamagedError as damage:
        print(damage)
        # Which rules an edited schedule breaks shows where it was edited.
        with suppress(InputError, KeyError, ValueError):
            _check_results(Results(folder, verify=False))
        print(f"The results in {folder} are damaged.")
        return 1
    return _check_results(results)


def _check_results(results: Results) -> int:
    checked = faulty = 0
    for name, status in zip(results.summary["run"], results.summary["status"], strict=True):
        if status != "ok":
            print(f"{name}: {status}, so it has no schedule")
            continue
        run = results.run(name)
        faults = run.check()
        checked += 1
        if faults:
            faulty += 1
        for fault in faults[:_MOST_SHOWN]:
            print(f"{name}: {fault}")
        if len(faults) > _MOST_SHOWN:
            print(f"{name}: ... and more")
    verdict = f"{faulty} break the rules" if faulty else "all are legal"
    what = f"{counted(checked, 'schedule')} of {results.name!r}"
    print(f"Checked {what}: {verdict if checked else 'none ran'}.")
    return 1 if faulty or not checked else 0


def _describe_study(study: Study) -> None:
    for message in study.warnings:
        warn(message)
    scenario = study.first_scenario
    workload = scenario.workload
    length = f"until {workload.duration:g}" if workload.duration else f"{workload.job_limit} in all"
    runs = counted(len(study.runs), "run")
    if study.experiment.search:
        runs = f"a search of {study.experiment.most_points:,} of {study.experiment.size:,} points"
    print(f"{study.experiment.tree.place.source} is a valid experiment: {runs}.")
    print(f"schedulers: {', '.join(study.labels)}\nseeds: {some(study.settings.seed_list)}")
    for path, axis in study.experiment.axes.items():
        print(f"{path}: {axis.outline()}")
    processes = " and ".join(dict.fromkeys(each.process for each in workload.processes))
    print(f"jobs: {processes} arrivals, {length}")
    for each in (each for each in workload.processes if each.load):
        print(f"a load of {each.load:g} takes a gap of {each.usual_gap:g}")
    print(scenario.platform.outline())
    if isinstance(scenario, ChipScenario):
        for index, app in enumerate(scenario.apps[:_MOST_SHOWN]):
            if drawer := scenario.drawers.get(index):
                print(f"{app.name}: drawn for each job, with about {drawer.mean_size:.0f} tasks")
            else:
                print(_application(app))


def _application(app: Application) -> str:
    edges = sum(len(task.after) for task in app.tasks.values())
    tables = [app.times_of(task) for task in app.tasks.values()]
    types = dict.fromkeys(kind for times in tables if isinstance(times, dict) for kind in times)
    on = some(types) or "any general-purpose PE"
    size = f"{counted(len(app.tasks), 'task')}, {counted(edges, 'edge')}"
    return f"{app.name}: {size}, with times for {on}"
