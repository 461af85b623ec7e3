"""Finds the class, options and files that a scheduler's entry in an experiment names."""

import ast
import os
import traceback
from collections.abc import Container, Mapping
from functools import partial, reduce
from importlib import import_module
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from uuid import uuid4

from soc_sim.errors import InputError, missing_extra, unknown
from soc_sim.formats.files import read_bytes
from soc_sim.formats.tree import Place, PlacedDict, map_leaves
from soc_sim.formats.validation import located
from soc_sim.model.overhead import BlindOverhead, Overhead, blind_spots
from soc_sim.schedulers.catalogue import BOTH, BUNDLED, EXTRAS
from soc_sim.schedulers.search_space import as_options, read_tunables
from soc_sim.schedulers.training import Trainable
from soc_sim.study.plugins.fingerprint import code_digest, digest, library_versions
from soc_sim.study.plugins.options import Attachment, Constructor, on_disk, stamped
from soc_sim.study.plugins.plugin import BUNDLED_PACKAGE, Code, Plugin, UserFiles, as_scheduler
from soc_sim.study.plugins.tuning import TuningRecipe
from soc_sim.study.plugins.user_modules import MAIN_MODULE, from_file, from_folder, imported_names

ENTRY_POINT_GROUP = "soc_sim.schedulers"
_ENTRY_KEYS = ("name", "label", "overhead", "blind_to")


class PluginLoader:
    def __init__(self, user_files: UserFiles | None = None) -> None:
        self.user_files = user_files or UserFiles()
        self._classes: dict[str | type, tuple[Code, str]] = {}
        self._plugins: dict[str, Plugin] = {}

    def load_all(self, entries: Any, place: Place) -> list[Plugin]:
        if not entries:
            raise place.error("name at least one scheduler, such as 'schedulers: [heft]'")
        plugins: dict[str, Plugin] = {}
        for entry, here in placed_entries(entries, place):
            plugin = self.load(entry, here)
            if plugin.label in plugins:
                raise here.error(f"two schedulers are called {plugin.label!r}; give one a 'label'")
            plugins[plugin.label] = plugin
        return list(plugins.values())

    def load(self, entry: Any, place: Place) -> Plugin:
        if not isinstance(entry, PlacedDict):
            entry = PlacedDict(place, name=entry)
        if not isinstance(entry.get("name"), str | type):
            raise place.error(
                "give a scheduler as a name, as file.py:Class, or as {name: ..., option: value}"
                " (in Python, pass the class: each run needs a fresh instance)"
            )
        if not isinstance(entry.get("label", ""), str | int):
            raise entry.places["label"].error("a label must be text")
        key = digest(entry, id(entry["name"]) if isinstance(entry["name"], type) else None)
        if key not in self._plugins:
            self._plugins[key] = self._plugin(entry, place)
        return self._plugins[key]

    def _plugin(self, entry: PlacedDict, place: Place) -> Plugin:
        name = entry["name"]
        if name not in self._classes:
            self._classes[name] = self._find(name, entry.places["name"])
        code, code_hash = self._classes[name]
        options = {key: value for key, value in entry.items() if key not in _ENTRY_KEYS}
        train, wants_training = None, bool(options.keys() & {"train", "preset"})
        files: dict[str, Attachment] = {}
        tuning, tuned_values = dict[str, str](), dict[str, Any]()
        with code.loaded() as scheduler, located(entry, place):
            constructor = Constructor(scheduler)
            is_learner = issubclass(scheduler, Trainable)
            is_tuned = not is_learner and bool(
                constructor.tunables or hasattr(scheduler, "search_space")
            )
            if is_learner:
                train = _take_recipe(entry, options)
            elif is_tuned:
                train = _take_tuning(entry, options, constructor)
                if "weights" in options and "weights" not in constructor.parameters:
                    at = entry.places["weights"]
                    tuned_values, tuning = self._tuned(options.pop("weights"), options, at)
            # Weights that are yet to be found or trained are not missing.
            missing = {"weights": ""} if is_learner and train is not None else {}
            constructor.convert({**tuned_values, **options, **missing})
        hashed, inner = {}, {}
        for key, value in options.items():
            at = entry.places[key]
            if constructor.is_scheduler(key) and value is not None:
                inner[key] = self._inner(value, at)
                hashed[key] = inner[key].digest
            elif constructor.is_file(key):
                hashed[key] = map_leaves(value, str, partial(self._attach, files, at))
            else:
                hashed[key] = map_leaves(value, str, partial(stamped, folder=at.folder))
        default = name.__name__ if isinstance(name, type) else name.rpartition(":")[2]
        label = str(entry.get("label") or default)
        with located(entry, place, "overhead"):
            given = entry.get("overhead")
            overhead = None if given is None else Overhead.model_validate(given)
        if entry.get("blind_to"):
            with located(entry, place):
                overhead = BlindOverhead(**dict(overhead or ()), blind_to=entry["blind_to"])
        serves = BUNDLED[name].serves if name in BUNDLED else BOTH
        if name not in BUNDLED and is_learner and train is not None:
            serves = code.trains_on()
        return Plugin(
            label=label,
            code=code,
            options=tuned_values | options,
            files=files,
            digest=digest(code_hash, sorted((tuned_values | hashed).items()), overhead),
            place=place,
            overhead=overhead,
            serves=serves,
            train=train,
            wants_training=wants_training,
            inner=inner,
            is_tuned=is_tuned,
            tuning=tuning,
        )

    def _tuned(
        self, name: Any, given: Container[str], place: Place
    ) -> tuple[dict[str, Any], dict[str, str]]:
        """The file's values, but for the options that are given, and the columns that say so."""
        if not isinstance(name, str):
            raise place.error("'weights' must name a file that the 'train' command wrote")
        files: dict[str, Attachment] = {}
        self._attach(files, place, name)
        with on_disk(files) as paths:
            values, metadata = read_tunables(Path(paths[name]))
        values = {option: value for option, value in values.items() if option not in given}
        return values, metadata.tuning_columns | {"tuned_values": as_options(values)}

    def _inner(self, entry: Any, place: Place) -> Plugin:
        plugin = self.load(entry, place)
        if plugin.train is not None:
            raise place.error(f"{plugin.label!r} cannot be trained here; give it a weights file")
        if plugin.overhead:
            key = "blind_to" if blind_spots(plugin.overhead) else "overhead"
            raise place.error(f"{key!r} has no effect here; move it to the outer scheduler")
        return plugin

    def _attach(self, files: dict[str, Attachment], place: Place, name: str) -> str:
        path = place.folder / os.path.expanduser(name)
        if name not in self.user_files.files:
            self.user_files.files[name] = read_bytes(path, place)
        files[name] = Attachment(path.absolute(), self.user_files.files[name])
        return files[name].digest

    def _find(self, name: str | type, place: Place) -> tuple[Code, str]:
        code = Code(name) if isinstance(name, type) else self._code(name, place)
        with code.sources.importable():
            scheduler = code.target if isinstance(code.target, type) else _class(code, place)
            decide = getattr(as_scheduler(scheduler), "decide", None)
            if not isinstance(scheduler, type) or not callable(decide):
                raise place.error(
                    f"{name} must be a Rule, or a class with a method decide(events, view)"
                )
            # A class that is already loaded may differ from its file, so it matches no stored run.
            loaded = isinstance(name, type)
            outside = uuid4().hex if loaded else code_digest(scheduler, set(code.sources.modules))
        texts = sorted((module, text) for module, (_, text) in code.sources.modules.items())
        imported = {each for _, text in texts for each in imported_names(ast.parse(text))}
        libraries = library_versions(imported - code.sources.modules.keys())
        return code, digest(str(code.target), texts, outside, libraries)

    def _code(self, name: str, place: Place) -> Code:
        if name in BUNDLED:
            extra = BUNDLED[name].extra
            if extra and not all(map(find_spec, EXTRAS[extra])):
                raise place.error(str(missing_extra(extra, f"the scheduler {name!r}")))
            return Code(BUNDLED_PACKAGE + BUNDLED[name].target)
        where, colon, attribute = (part.strip() for part in name.rpartition(":"))
        if name.endswith(".py"):
            raise place.error(f"name the class too, with no space: {name}:MyScheduler")
        if not colon or not where:
            installed = installed_schedulers()
            if name not in installed:
                raise place.error(unknown("scheduler", name, [*BUNDLED, *installed]))
            return Code(installed[name])
        is_file = where.endswith(".py")
        if where not in self.user_files.code:
            if is_file:
                sources = from_file(place.folder / os.path.expanduser(where), place)
            elif not all(map(str.isidentifier, where.split("."))):
                raise place.error(f"{where!r} is neither a .py file nor a module's name")
            elif not (sources := from_folder(place.folder, where, place)).modules:
                sources = from_folder(Path(), where, place)
            self.user_files.code[where] = sources
        return Code(f"{MAIN_MODULE if is_file else where}:{attribute}", self.user_files.code[where])


def placed_entries(schedulers: Any, place: Place) -> list[tuple[Any, Place]]:
    """An experiment's `schedulers` is a list of them, or one alone."""
    if not isinstance(schedulers, list):
        return [(schedulers, place)]
    places = getattr(schedulers, "places", {})
    return [(entry, places.get(index, place)) for index, entry in enumerate(schedulers)]


def installed_schedulers() -> Mapping[str, str]:
    return {point.name: point.value for point in entry_points(group=ENTRY_POINT_GROUP)}


def _take_recipe(entry: PlacedDict, options: dict[str, Any]) -> PlacedDict | None:
    """Removes `train` and its shorthand `preset` from the options; None, given weights."""
    for key in options:
        if key not in ("weights", "train", "preset"):
            fix = " (a recipe's keys go under 'train')"
            known = ["weights", "train", "preset", "label", "overhead"]
            raise entry.places[key].error(unknown("option", key, known) + fix)
        if key != "weights" and "weights" in options:
            raise entry.places[key].error(f"give 'weights' or {key!r}, not both")
    return None if "weights" in options else _take_train(entry, options)


def _take_tuning(
    entry: PlacedDict, options: dict[str, Any], constructor: Constructor
) -> PlacedDict | None:
    """Removes `train` from the options; None, if no tuning is asked for."""
    unknown_keys = options.keys() - constructor.parameters.keys()
    for key in (unknown_keys - {"preset"}).intersection(TuningRecipe.model_fields):
        raise entry.places[key].error(f"unknown option {key!r} (a recipe's keys go under 'train')")
    if not unknown_keys & {"train", "preset"}:
        return None
    # These name a finished tuning, unless the scheduler has tunables and its own use for the word.
    for key in {"weights", "tuned"} & (unknown_keys if constructor.tunables else options.keys()):
        if options.pop(key) is not None:
            raise entry.places[key].error(f"give {key!r} or 'train', not both")
    if constructor.tunables and constructor.tunables.keys() <= options.keys():
        problem = "every tunable option is given a value, so there is nothing to tune"
        raise entry.place.error(f"{problem}; remove those that 'train' should find")
    return _take_train(entry, options)


def _take_train(entry: PlacedDict, options: dict[str, Any]) -> PlacedDict:
    place = entry.places.get("train", entry.place)
    train = options.pop("train", None)
    train = PlacedDict(place) if train is None else train
    if not isinstance(train, PlacedDict):
        raise place.error("leave 'train' out, or give a mapping such as {} or {iterations: 50}")
    train = train.clone()
    if "preset" in options:
        train.put("preset", options.pop("preset"), entry.places["preset"])
    return train


def _class(code: Code, place: Place) -> Any:
    module_name, _, name = str(code.target).partition(":")
    try:
        module = import_module(module_name)
    except InputError as error:
        raise place.error(str(error)) from None
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if frame.name == "<module>"]
        where = f" at {own[0].filename}:{own[0].lineno}" if own else ""
        cause = f"{type(error).__name__}: {error}"
        raise place.error(f"importing this scheduler failed{where}: {cause}") from None
    try:
        return reduce(getattr, name.split("."), module)
    except AttributeError:
        classes = [
            key for key, value in vars(module).items() if hasattr(as_scheduler(value), "decide")
        ]
        raise place.error(unknown("class", name, classes)) from None
