"""The Python API."""

import shutil
import tempfile
import warnings
import weakref
from collections.abc import Mapping
from contextlib import ExitStack
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from soc_sim.api.outputs import run_study
from soc_sim.api.results import Results, Run
from soc_sim.engines.choice import choose_engine
from soc_sim.errors import InputError, InputWarning, unknown
from soc_sim.formats.experiment import Point
from soc_sim.formats.idle_settings import IdleSettings
from soc_sim.formats.input_warnings import input_warnings
from soc_sim.formats.references import References
from soc_sim.formats.tree import Place, from_python
from soc_sim.importers.networkx_graphs import from_networkx, to_networkx
from soc_sim.model.chip.generated import APPLICATION_KEYS
from soc_sim.model.fields import SEED_LIMIT
from soc_sim.model.scenario import Scenario
from soc_sim.schedulers.catalogue import BUNDLED
from soc_sim.scheduling.interface import Scheduler
from soc_sim.study.plugins.loader import PluginLoader
from soc_sim.study.plugins.plugin import Plugin
from soc_sim.study.plugins.training import Trainings, trained
from soc_sim.study.runner import RunOptions, Watcher
from soc_sim.study.stored.folder import RunTables
from soc_sim.study.study import FileOrMapping, load_study
from soc_sim.study.worker import measure

__all__ = [
    "FileOrMapping",
    "Results",
    "Run",
    "bundled_scheduler",
    "from_networkx",
    "load_results",
    "run",
    "scenario_of",
    "simulate",
    "to_networkx",
]

_ARGUMENTS = Place("arguments")


def run(
    experiment: FileOrMapping,
    out: str | PathLike[str] | None = None,
    *,
    overrides: Mapping[str, Any] | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    overwrite: bool = False,
    fresh: bool = False,
) -> Results:
    """Runs an experiment: a file, a bundled name or a mapping. See `python -m soc_sim run`.

    Without `out`, the results last as long as the returned object. `overrides` maps dotted paths
    to values. A failed run gives a warning, and a row whose `status` is `failed`.
    """
    place = Place("overrides")
    changes = [(path, value, place) for path, value in from_python(overrides or {}, place).items()]
    study = load_study(experiment, changes)
    _warn(study.warnings, InputWarning)
    options = RunOptions(
        workers=workers, cluster=cluster, overwrite=overwrite, fresh=fresh, figures=out is not None
    )
    with ExitStack() as on_failure:
        folder = Path(tempfile.mkdtemp(prefix="soc_sim-") if out is None else out)
        if out is None:
            on_failure.callback(shutil.rmtree, folder, ignore_errors=True)
        results = run_study(study, folder, options, watcher := _Warner())
        weakref.finalize(results, on_failure.pop_all().close)
    _warn(watcher.input_warnings, InputWarning)
    failures = results.summary[results.summary["status"] == "failed"]
    if len(failures):
        first = failures.iloc[0]
        _warn([f"{len(failures)} runs failed; the first is {first['run']}: {first['error']}"])
    return results


def load_results(folder: str | PathLike[str]) -> Results:
    """Reads a results folder."""
    return Results(Path(folder))


def simulate(
    platform: FileOrMapping,
    workload: FileOrMapping,
    scheduler: str | Mapping[str, Any] | type | Scheduler,
    seed: int = 0,
    *,
    trace: bool = True,
    objective: Mapping[str, float] | None = None,
    engine: Literal["auto", "simpy", "compiled"] = "auto",
) -> Run:
    """One run, in this process. A scheduler's exception is not caught.

    The arguments take what the same keys take in an experiment. `workload` may also be a single
    application, for one job, and `scheduler` a class or a new instance.
    """
    if isinstance(seed, bool) or not hasattr(seed, "__index__") or not 0 <= seed < SEED_LIMIT:
        raise InputError(f"the seed must be a whole number from 0 to 2**64 - 1, not {seed!r}")
    point, for_any_seed = _system(platform, workload, objective)
    scenario = for_any_seed.for_seed(int(seed))
    with ExitStack() as stack:
        if isinstance(scheduler, str | Mapping | type) or not hasattr(scheduler, "decide"):
            plugin = _plugin_for(scheduler, point, scenario)
            idle = IdleSettings()
            idle.add_preemption(scenario, _ARGUMENTS, scenario.preempts and plugin.may_preempt)
            _warn([*plugin.warnings(scenario), *idle.messages], InputWarning)
            label, overhead, tuning = plugin.label, plugin.overhead, plugin.tuning
            instance = stack.enter_context(plugin.factory())()
        else:
            label, overhead, tuning, instance = type(scheduler).__name__, None, {}, scheduler
        chosen, note = choose_engine(engine, scenario, instance, label, scenario.expected_tasks)
        _warn([note] if note else [], InputWarning)
        outcome = measure(
            scenario,
            instance,
            int(seed),
            trace=trace,
            label=label,
            overhead=overhead,
            engine=chosen,
        )
    tables: dict[str, Any] = {**outcome.details, **outcome.tables}

    def table(name: str) -> pd.DataFrame | None:
        return pd.DataFrame(tables[name], copy=False) if name in tables else None

    summary = {"scheduler": label, "seed": seed, "status": "ok", **outcome.summary, **tuning}
    return Run(RunTables(label, summary, scenario, table))


def bundled_scheduler(name: str, **options: Any) -> Scheduler:
    """A new instance, such as one to run a fork under."""
    if name not in BUNDLED:
        raise InputError(unknown("scheduler", name, BUNDLED))
    plugin = PluginLoader().load(from_python({"name": name, **options}, _ARGUMENTS), _ARGUMENTS)
    with plugin.factory() as new:
        return new()


def scenario_of(
    platform: FileOrMapping, workload: FileOrMapping, objective: object = None
) -> Scenario:
    return _system(platform, workload, objective)[1]


def _system(
    platform: FileOrMapping, workload: FileOrMapping, objective: object
) -> tuple[Point, Scenario]:
    if not isinstance(workload, Mapping) or workload.keys() & APPLICATION_KEYS:
        workload = {"apps": [workload]}
    given = from_python(
        {"platform": platform, "workload": workload, "objective": objective}, _ARGUMENTS
    )
    references = References()
    point = Point({}, references.inline("", given, _ARGUMENTS), references=references)
    scenario, tree = point.scenario(), point.tree
    idle = IdleSettings()
    idle.add_settings(scenario, tree)
    found = [*references.warnings, *input_warnings(scenario, tree, {}), *idle.messages]
    _warn(found, InputWarning)
    return point, scenario


def _plugin_for(scheduler: object, point: Point, scenario: Scenario) -> Plugin:
    plugin = PluginLoader().load(from_python(scheduler, _ARGUMENTS), _ARGUMENTS)
    plugin.check_platform(scenario)
    power = IdleSettings()
    power.add_scheduler(scenario, _ARGUMENTS, plugin.may_set_frequency)
    _warn(power.messages, InputWarning)
    plugin = Trainings([point], lambda _: scenario).settle(plugin, 0)
    plugin.check(scenario)
    return trained([plugin], 1, Watcher().training)[0] if plugin.training else plugin


class _Warner(Watcher):
    def __init__(self) -> None:
        # These wait until the folder is complete, since a caller may turn them into errors.
        self.input_warnings: list[str] = []

    def warn(self, message: str) -> None:
        self.input_warnings.append(message)

    def tell(self, message: str) -> None:
        _warn([message])


def _warn(messages: list[str], category: type[Warning] = UserWarning) -> None:
    for message in messages:
        warnings.warn(message, category, stacklevel=3)
