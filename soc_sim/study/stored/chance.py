"""Finds what the seed decides in a stored study, without loading any scheduler's code."""

from collections.abc import Iterator
from typing import Any

from soc_sim.comparison.chance import Chance
from soc_sim.formats.experiment import Point
from soc_sim.formats.no_effect import depends_on_seed
from soc_sim.formats.overrides import entry_name
from soc_sim.schedulers.catalogue import BUNDLED
from soc_sim.study.stored.folder import ResultsFolder


def chance_of_one_seed(results: ResultsFolder) -> Chance | None:
    """Nothing where there are several seeds, since their spread speaks for itself."""
    if results.summary["seed"].nunique() > 1:
        return None
    points = _unlike_points(results)
    labels = dict.fromkeys(label for point in points for label in _seeded(point))
    return Chance(any(depends_on_seed(point.scenario()) for point in points), tuple(labels))


def _unlike_points(results: ResultsFolder) -> list[Point]:
    """Of those that ran. A platform adds no chance, so a large sweep of them needs only one."""
    experiment, manifest = results.experiment, results.manifest
    telling = [
        name
        for name, paths in experiment.varied.items()
        if not all(path.startswith("platform") for path in paths)
    ]
    finished = set(results.summary.loc[results.summary["status"] == "ok", "run"])
    ran = (manifest.points[run.point] for run in manifest.runs if run.run in finished)
    unlike = {tuple(values[name] for name in telling): values for values in ran}
    return list(experiment.points(map(experiment.indices_of, unlike.values())))


def _seeded(point: Point) -> Iterator[str]:
    """A user's own scheduler always may be."""
    listed: Any = point.tree["schedulers"]
    for entry in listed if isinstance(listed, list) else [listed]:
        own = entry if isinstance(entry, dict) else {"name": entry}
        name = entry_name(own["name"])
        if name not in BUNDLED or BUNDLED[name].seeded:
            yield str(own.get("label") or name.rpartition(":")[2])
