"""A scheduler with its code and options, in a form that any worker can build."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial, reduce
from importlib import import_module
from itertools import chain
from typing import TYPE_CHECKING, Any, cast

from soc_sim.errors import InputError, some
from soc_sim.formats.tree import Place, PlacedDict, map_leaves
from soc_sim.model.chip.scenario import ChipScenario
from soc_sim.model.overhead import Overhead, blind_spots
from soc_sim.model.scenario import Scenario
from soc_sim.results.metrics import own_metrics_of
from soc_sim.schedulers.catalogue import BOTH, BUNDLED, Entry
from soc_sim.schedulers.reporting import Reporting
from soc_sim.scheduling.interface import Scheduler
from soc_sim.scheduling.rules.rule import Rule, reading_of, rule_on
from soc_sim.study.plugins.options import Attachment, Constructor, on_disk
from soc_sim.study.plugins.user_modules import NO_MODULES, UserModules
from soc_sim.support.moved import homes_of

if TYPE_CHECKING:
    # It loads pandas, which a worker can do without.
    from soc_sim.schedulers.training import Training

BUNDLED_PACKAGE = "soc_sim.schedulers."


@dataclass(frozen=True)
class Code:
    """Where a scheduler's class is."""

    target: str | type
    """`module:Class`, or the class itself when a Python caller passed it."""
    sources: UserModules = NO_MODULES

    @property
    def is_bundled(self) -> bool:
        return str(self.target).startswith(BUNDLED_PACKAGE)

    @contextmanager
    def loaded(self) -> Iterator[Any]:
        with self.sources.importable():
            yield as_scheduler(self._as_written())

    def trains_on(self) -> tuple[str, ...]:
        """For a learner. A subclass of a bundled one trains where that does."""
        with self.loaded() as learner:
            if learner is not self._as_written():
                return ("PEs",)
        bases = {f"{base.__module__}:{base.__name__}" for base in learner.__mro__}
        kin = (entry for entry in BUNDLED.values() if BUNDLED_PACKAGE + entry.target in bases)
        return next((entry.serves for entry in kin), BOTH)

    def _as_written(self) -> Any:
        if isinstance(self.target, type):
            return self.target
        module, _, name = self.target.partition(":")
        return reduce(getattr, name.split("."), import_module(module))


def as_scheduler(target: Any) -> Any:
    """The scheduler that runs and trains it, if it is such a module; otherwise itself."""
    torch = sys.modules.get("torch")
    is_module = torch and isinstance(target, type) and issubclass(target, torch.nn.Module)
    if not is_module or hasattr(target, "decide"):
        return target
    from soc_sim.schedulers.learned.agents.pair_policy import scheduler_of

    return scheduler_of(target)


@dataclass(frozen=True)
class Plugin:
    label: str
    code: Code
    options: dict[str, Any]
    """As written: they are converted where the class is loaded, since it may define their types."""
    files: dict[str, Attachment]
    """By the text that names them in the options."""
    digest: str
    place: Place
    overhead: Overhead | None
    serves: tuple[str, ...]
    train: PlacedDict | None = None
    """What it takes to train, for a learned scheduler that was given no weights."""
    wants_training: bool = False
    """Whether training was asked for, in place of bundled weights."""
    training: "Training | None" = None
    training_seed: int | None = None
    """Which of several trainings it stands for, under `train: {seeds: ...}`."""
    inner: dict[str, "Plugin"] = field(default_factory=dict)
    """The schedulers that its options name, by option."""
    is_tuned: bool = False
    """Whether `train` is for the tuner, and not for a learner of its own."""
    tuning: dict[str, str] = field(default_factory=dict)
    """The columns that say where its tuned values are from, and what they are."""

    @property
    def training_suffix(self) -> str:
        return "" if self.training_seed is None else f"-training{self.training_seed}"

    @cached_property
    def own_metrics(self) -> tuple[str, ...]:
        with self.code.loaded() as scheduler:
            try:
                return own_metrics_of(scheduler)
            except InputError as error:
                raise self.place.error(str(error)) from None

    @cached_property
    def _entry(self) -> Entry | None:
        """Nothing for a user's own scheduler, which may do all that the catalogue tells apart."""
        module, _, name = str(self.code.target).partition(":")
        targets = [f"{home}:{name}" for home in homes_of(module)]
        entries = (e for e in BUNDLED.values() if BUNDLED_PACKAGE + e.target in targets)
        return next(entries, None)

    @property
    def may_use_seed(self) -> bool:
        return not self._entry or self._entry.seeded

    @property
    def may_set_frequency(self) -> bool:
        return not self._entry or self._entry.governs

    @property
    def may_heed_priority(self) -> bool:
        return not self._entry or self._entry.heeds_priority

    @property
    def may_preempt(self) -> bool:
        if self.rule and (self._entry or not reading_of(self.rule).overridden):
            return reading_of(self.rule).preempts
        return not self._entry or self._entry.preempts

    def rule_on(self, scenario: Scenario) -> Rule | None:
        if self._entry and self._entry.preempts and scenario.preempts:
            return cast(Rule, rule_on(self._sample, True))
        return self.rule

    def check(self, scenario: Scenario) -> None:
        """Lets a bundled scheduler refuse its options or the scenario before anything runs."""
        for plugin in self.inner.values():
            plugin.check_platform(scenario)
            plugin.check(scenario)
        if not self.code.is_bundled or self.training:
            return
        try:
            if self.rule and (misread := reading_of(self.rule).unknown_here):
                raise InputError(f"{self.label!r} cannot run with these options: {misread}")
            if isinstance(self._sample, Reporting):
                self._sample.check_fit(scenario)
        except InputError as error:
            raise self.place.error(str(error)) from None

    def warnings(self, scenario: Scenario) -> list[str]:
        """All of them, for a run that is no part of a sweep."""
        found = [*self.option_warnings(), *self.unseen_costs(scenario)]
        return [*found, *chain(*self.idle_governors(scenario).values())]

    def option_warnings(self) -> list[str]:
        """Of a bundled scheduler's files, of settings with nothing to do, and of its training."""
        found = [text for plugin in self.inner.values() for text in plugin.option_warnings()]
        if self.code.is_bundled and self.files and isinstance(self._sample, Reporting):
            found += self._sample.warnings
        if self.train is not None and self.training:
            found += [
                f"{self.train.places[key]}: {key!r} does nothing, since {reason}"
                for key, reason in self.training.recipe.idle_keys.items()
                if key in self.train
            ]
            if reason := self.training.learner.slow_training(self.training):
                found.append(f"{self.place}: {self.label!r} {reason}")
        if self.rule:
            found += [f"{self.place}: {self.label!r}: {t}" for t in reading_of(self.rule).warnings]
        return found

    def idle_governors(self, scenario: Scenario) -> dict[str, list[str]]:
        """For it and those inside it, by label: any warning that it slows or stops nothing."""
        found = {self.label: self._idle_governor(scenario)}
        found[f"{self.label}.blind_to"] = self._idle_blindness(scenario)
        for key, plugin in self.inner.items():
            inside = plugin.idle_governors(scenario).items()
            found |= {f"{self.label}.{key}.{label}": texts for label, texts in inside}
        return found

    def unseen_costs(self, scenario: Scenario) -> list[str]:
        meant = blind_spots(self.overhead)
        has = {
            "set-up": scenario.has_setup and "setup" not in meant,
            "waits for memory": scenario.has_traffic and "memory" not in meant,
        }
        found = [text for plugin in self.inner.values() for text in plugin.unseen_costs(scenario)]
        if self._entry and not self._entry.heeds_costs and any(has.values()):
            problem = f"{self.label!r} plans without {' and '.join(filter(has.get, has))}"
            fix = "though its tasks pay them; eft, heft and late_bind see them"
            found.append(f"{self.place}: {problem}, {fix}")
        return found

    def _idle_blindness(self, scenario: Scenario) -> list[str]:
        has, blind_to = (
            {"setup": scenario.has_setup, "memory": scenario.has_traffic},
            blind_spots(self.overhead),
        )
        if blind_to and not any(map(has.get, blind_to)):
            return [f"{self.place}: 'blind_to' has no effect, since no task has such a cost"]
        return []

    def _idle_governor(self, scenario: Scenario) -> list[str]:
        if self._entry and self._entry.preempts and not self.training and _may_rank(scenario):
            reason = cast(Reporting, self._sample).idle_preemption(scenario)
            return [f"{self.place}: {self.label!r} {reason}"] if reason else []
        if not (self._entry and self._entry.governs):
            return []
        start = f"{self.place}: {self.label!r} will slow nothing"
        if not scenario.is_governed_by_scheduler:
            return [f"{start}; give a PE type several 'levels' and 'governor: scheduler'"]
        if not any(scenario.deadlines):
            return [f"{start} while a job runs; give the applications a 'deadline'"]
        return []

    def check_platform(self, scenario: Scenario) -> None:
        if (kind := scenario.kind) in self.serves:
            return
        if kind == "clusters" and not self._entry:
            fix = "use mhdnnl, or train it in the Gymnasium environment with observation='graph'"
            raise self.place.error(f"{self.label!r} trains only on PEs; on clusters, {fix}")
        able = some((name for name, entry in BUNDLED.items() if kind in entry.serves), 30)
        raise self.place.error(f"{self.label!r} cannot schedule on {kind}; these can: {able}")

    @cached_property
    def rule(self) -> Rule | None:
        """An instance, if it is a rule. One that cannot be made is left to fail in its runs."""
        with self.code.loaded() as scheduler:
            if not issubclass(scheduler, Rule):
                return None
        try:
            rule = cast(Rule, self._sample)
            reading_of(rule)
        except InputError as error:
            raise self.place.error(str(error)) from None
        except Exception:
            return None
        return rule

    @cached_property
    def _sample(self) -> Scheduler:
        with self.factory() as new_scheduler:
            return new_scheduler()

    def for_worker(self) -> "Plugin":
        return replace(self, train=None, training=None)

    @contextmanager
    def factory(self) -> Iterator[Callable[..., Scheduler]]:
        """Makes schedulers, whose modules and files last until the block ends."""
        with self.code.loaded() as scheduler, on_disk(self.files) as paths, ExitStack() as stack:
            constructor = (_bundled_constructor if self.code.is_bundled else Constructor)(scheduler)
            options = {
                name: map_leaves(value, str, paths.__getitem__)
                if constructor.is_file(name)
                else value
                for name, value in self.options.items()
            }
            options |= {name: stack.enter_context(p.factory()) for name, p in self.inner.items()}
            yield partial(constructor.new, **constructor.convert(options))


def _may_rank(scenario: Scenario) -> bool:
    """With slices, pre-emption has a use even among equals."""
    if not (isinstance(scenario, ChipScenario) and scenario.preempts):
        return False
    return len(scenario.app_names) > 1 and not any(scenario.machine.slice_ticks)


@cache
def _bundled_constructor(scheduler: type) -> Constructor:
    """Reading its annotations takes a tenth as long as a short compiled run."""
    return Constructor(scheduler)


@dataclass
class UserFiles:
    """The users' files that an experiment refers to, keyed as the experiment spells them."""

    code: dict[str, UserModules] = field(default_factory=dict)
    files: dict[str, bytes] = field(default_factory=dict)
