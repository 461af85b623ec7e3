"""What is wrong with an experiment as a whole, or probably not meant, before anything runs."""

import math
from collections.abc import Hashable, Mapping, Sequence

from soc_sim.comparison.designs import conditions
from soc_sim.errors import InputError, some, unknown
from soc_sim.formats.axes import Setting
from soc_sim.formats.experiment import Experiment, Point
from soc_sim.formats.idle_settings import IdleSettings
from soc_sim.formats.input_warnings import Bandwidths, input_warnings
from soc_sim.formats.tree import locate
from soc_sim.model.chip.scenario import ChipScenario
from soc_sim.model.scenario import Scenario
from soc_sim.results.metrics import METRICS, app_and_metric, naming_problem
from soc_sim.schedulers.catalogue import BUNDLED
from soc_sim.study.plugins.plugin import Plugin

_PATHS = ("platform.", "workload.", "objective.", "schedulers.")
_NEED_A_DEADLINE = ("miss_rate", "worst_miss_rate", "mean_tardiness")


class InputChecks:
    """Is shown each sweep point in turn, since some faults lie only in the whole."""

    def __init__(self, experiment: Experiment) -> None:
        self._experiment = experiment
        self._places = experiment.tree.places
        self._warnings = dict.fromkeys(experiment.warnings)
        self._idle = IdleSettings()
        self._bandwidths: Bandwidths = {}
        self._fewest_pes: dict[Hashable, int] = {}
        self._has_deadline: dict[str, bool] = {}
        self._chains: dict[str, None] = {}
        self._time_units: set[str] = set()
        self._seeds_matter = self._priorities_differ = self._priorities_matter = False

    def warn(self, *messages: str) -> None:
        self._warnings.update(dict.fromkeys(messages))

    def add_point(self, point: Point, scenario: Scenario, plugins: Sequence[Plugin]) -> None:
        self._time_units.add(scenario.platform.time_unit)
        if self._may_show_more(scenario):
            self.warn(*input_warnings(scenario, point.tree, self._bandwidths))
            self._idle.add_settings(scenario, point.tree)
        sets_frequency = any(plugin.may_set_frequency for plugin in plugins)
        self._idle.add_scheduler(scenario, self._places["schedulers"], sets_frequency)
        preempts = scenario.preempts and any(plugin.may_preempt for plugin in plugins)
        self._idle.add_preemption(scenario, self._places["schedulers"], preempts)
        if not self._seeds_matter:
            self._seeds_matter = scenario.depends_on_seed or any(p.may_use_seed for p in plugins)
        if scenario.workload.has_priorities:
            self._priorities_differ = True
            if scenario.workload.admits_by_priority or any(p.may_heed_priority for p in plugins):
                self._priorities_matter = True
        self._chains |= dict.fromkeys(chain.name for chain in scenario.chains)
        due = scenario.apps_with_deadlines
        for app in scenario.app_names:
            self._has_deadline[app] = self._has_deadline.get(app) or app in due

    def _may_show_more(self, scenario: Scenario) -> bool:
        """More PEs of the same types earn no new warning, unless the chip had only one."""
        if not isinstance(scenario, ChipScenario) or scenario.workload.has_affinity:
            return True
        pes = len(scenario.resource_names)
        kind = scenario.platform.apart_from_counts, scenario.workload_digest, pes == 1
        if pes >= self._fewest_pes.get(kind, math.inf):
            return False
        self._fewest_pes[kind] = pes
        return True

    def add_scheduler(self, point: Point, scenario: Scenario, plugin: Plugin) -> None:
        """Once its weights, or its training, are settled."""
        if plugin.training and self._experiment.search:
            problem = f"a search cannot train {plugin.label!r}; give it 'weights'"
            raise point.tree.places["schedulers"].error(problem)
        plugin.check(scenario)
        self.warn(*plugin.option_warnings(), *plugin.unseen_costs(scenario))
        self._idle.add_governors(plugin.idle_governors(scenario))

    def warnings(self, same_inputs: Mapping[str, list[Setting]]) -> list[str]:
        experiment, places = self._experiment, self._places
        found = [*self._warnings, *self._idle.messages]
        for path, values in same_inputs.items():
            if values:
                problem = "changes nothing: the runs get the same inputs"
                found.append(f"{experiment.sweeping(path, values)} {problem}")
        if len(experiment.settings.seed_list) > 1 and not self._seeds_matter:
            problem = "nothing in this study is random, so every seed gives the same results"
            found.append(f"{places['seeds']}: {problem}; use one, or add 'workload.noise'")
        if self._priorities_differ and not self._priorities_matter:
            able = some(name for name, entry in BUNDLED.items() if entry.heeds_priority)
            problem = "the jobs' priorities differ, but none of these schedulers heeds them"
            found.append(f"{places['schedulers']}: {problem}; these do: {able}")
        return found

    def check_time_units(self) -> None:
        if len(self._time_units) > 1:
            raise self._places["sweep"].error("the swept platforms must share one 'time_unit'")

    def check_metrics(self, own: Sequence[str], area: float) -> None:
        """That those which the experiment names can have a value. `own` are the schedulers'."""
        experiment, has_deadline, known = self._experiment, self._has_deadline, [*METRICS, *own]
        for name in experiment.settings.metrics or ():
            if name not in known and (
                problem := naming_problem(name, known, has_deadline, self._chains)
            ):
                raise self._places["metrics"].error(problem)
        if not (sizing := experiment.settings.sizing):
            return
        paths = {name: ["constraints", name] for name in sizing.constraints}
        objective = ["maximise" if sizing.maximise else "minimise"]
        if sizing.objective not in experiment.axes:
            paths[sizing.objective] = objective
        elif not experiment.axes[sizing.objective].ends:
            problem = f"sweep {sizing.objective!r} over numbers only, to {objective[0]} it"
            raise self._sizing_error(objective, problem)
        for name, path in paths.items():
            is_path = name.startswith(_PATHS) and name.split(".")[0] not in has_deadline
            if path is objective and is_path:
                raise self._sizing_error(path, unknown("swept path", name, experiment.swept))
            problem = naming_problem(name, known, has_deadline, self._chains)
            if problem := problem or _sizing_problem(name, has_deadline, area):
                raise self._sizing_error(path, problem)

    def check_budget(self) -> None:
        """Each condition has a search of its own, with an equal share of the budget."""
        experiment, sizing = self._experiment, self._experiment.settings.sizing
        if not sizing or not sizing.search:
            return
        fixed = conditions(experiment.varied, sizing)
        cases = math.prod(len(experiment.axes[name]) for name in fixed)
        if cases > sizing.search.budget:
            raise self._sizing_error(
                ["search", "budget"],
                f"each of the {cases:,} settings of {some(fixed)} needs a search of its own; raise"
                " the budget, sweep fewer of them, or name the path in 'maximise' or 'minimise'",
            )

    def _sizing_error(self, path: Sequence[str], problem: str) -> InputError:
        tree = self._experiment.tree
        return locate(tree, ["sizing", *path], tree.place).error(problem)


def _sizing_problem(name: str, has_deadline: Mapping[str, bool], area: float) -> str:
    app, metric = app_and_metric(name)
    if metric == "area" and math.isnan(area):
        return "sizing by area needs an 'area' on the platform's PE types"
    due = has_deadline.get(app) if app else any(has_deadline.values())
    if metric in _NEED_A_DEADLINE and not due:
        return f"this constraint needs a 'deadline' on {repr(app) if app else 'some application'}"
    return ""
