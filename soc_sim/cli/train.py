"""The `train` command."""

import sys
from dataclasses import replace
from pathlib import Path

from soc_sim.api.outputs import draw_curves
from soc_sim.cli.console import INTERRUPTED, progress_bar, warn
from soc_sim.errors import InputError, unknown
from soc_sim.formats.axes import Change
from soc_sim.formats.experiment import Experiment
from soc_sim.formats.overrides import entry_name, parse_assignment, set_path
from soc_sim.formats.tree import Place, PlacedDict
from soc_sim.results.metrics import describe
from soc_sim.results.wording import number
from soc_sim.schedulers.catalogue import BUNDLED
from soc_sim.schedulers.training import CURVE, CurveRow, gained_nothing
from soc_sim.study.plugins.loader import PluginLoader, installed_schedulers, placed_entries
from soc_sim.study.plugins.training import Trainings
from soc_sim.study.study import load_experiment


def train_scheduler(source: str, name: str, out: Path, settings: list[str]) -> int:
    changes = [parse_assignment(text) for text in settings]
    own = [change for change in changes if change[0].startswith("train.")]
    experiment, _ = load_experiment(source, [change for change in changes if change not in own])
    points = list(experiment.points())
    plugin = PluginLoader().load(_entry(experiment, name, own), Place(f"--scheduler {name}"))
    if plugin.train is None:
        raise plugin.place.error(
            f"{name} cannot be trained; name a learner, a torch module, or one with tunables"
        )
    trainings = Trainings(points, lambda index: points[index].scenario())
    training = trainings.training(plugin, 0, across_all=True)
    for scenario in training.scenarios:
        plugin.check_platform(scenario)
    if out.is_dir() or (out.exists() and out.suffix != ".safetensors"):
        raise InputError(f"--out {out} is not a weights file; name one, such as {name}.safetensors")
    for message in replace(plugin, training=training).option_warnings():
        warn(message)

    from filelock import FileLock

    logs = out.with_name(f"{out.stem}.training")
    logs.mkdir(parents=True, exist_ok=True)
    first = training.scenarios[0]
    metric = describe(training.recipe.objective(first))

    def score(value: float) -> str:
        return f"{metric.title} {number(value)} {metric.symbol(first.platform.time_unit)}".rstrip()

    bar = progress_bar()
    task = bar.add_task(name, total=training.recipe.iterations)

    def show(row: CurveRow) -> None:
        bar.update(task, completed=row["iteration"])
        if "validation" in row:
            bar.update(task, description=f"{name}, validation {score(row['validation'])}")

    print(f"Training {name} on {training.trained_on}", file=sys.stderr)
    try:
        with FileLock(logs / ".lock"), bar:
            metadata = training.fit(logs / out.name, logs, show)
            if out.exists():
                out.replace(kept := out.with_name(f"{out.stem}.previous{out.suffix}"))
                print(f"The weights that were in {out} are now in {kept}.", file=sys.stderr)
            (logs / out.name).replace(out)
    except KeyboardInterrupt:
        again = "start again" if training.learner.works_untrained else "resume"
        print(f"Interrupted. Run the same command to {again}.", file=sys.stderr)
        return INTERRUPTED
    draw_curves({"": {name: [logs / CURVE]}}, [name], {name: training}, logs / "curve.png")
    best = metadata.progress
    kept_score = f"validation {score(best['validation'])}, at iteration {best['iteration']}"
    print(f"Wrote {out}: {kept_score}.")
    if "values" in best:
        print(f"Tuned {name}: {{{best['values']}}}")
    if gained_nothing(best, metric.sign):
        problem = f"that is no better than the untrained {score(best['untrained'])}"
        warn(f"{problem}; train for more iterations")
    print(f"The learning curve and logs are in {logs}")
    return 0


def _entry(experiment: Experiment, name: str, changes: list[Change]) -> PlacedDict:
    """The experiment's own entry for the scheduler gives the recipe, if it has one."""
    place = Place(f"--scheduler {name}")
    listed = next(experiment.points()).tree["schedulers"]
    entries = [
        entry if isinstance(entry, PlacedDict) else PlacedDict(here, name=entry)
        for entry, here in placed_entries(listed, place)
    ]
    named = [e for e in entries if name in (entry_name(e), entry_name(e).rpartition(":")[2])] or [
        e for e in entries if e.get("name") == name
    ]
    if len(named) > 1:
        raise place.error(
            f"the experiment has several; name one by its label, such as {entry_name(named[0])!r}"
        )
    entry = named[0].clone() if named else PlacedDict(place, name=name)
    for key in ("weights", "tuned"):
        entry.pop(key, None)
    if "train" not in entry:
        entry.put("train", PlacedDict(place), place)
    learned = [key for key, bundled in BUNDLED.items() if bundled.learned]
    target = str(entry.get("name"))
    if target not in learned and ":" not in target and target not in installed_schedulers():
        raise place.error(unknown("learned scheduler", target, learned))
    for change in changes:
        entry = set_path(entry, *change)
    return entry
