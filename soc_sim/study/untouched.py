"""Finds the schedulers that a swept option does not touch, which need to run only once."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from soc_sim.formats.experiment import Experiment, Point
from soc_sim.study.plugins.fingerprint import digest
from soc_sim.study.plugins.plugin import Plugin


def untouched_by(
    experiment: Experiment, points: Sequence[Point], plugins: Iterable[tuple[int, Plugin]]
) -> dict[str, tuple[str, ...]]:
    """By label, the swept paths that only change other schedulers. `plugins` have their points."""
    options = [
        name
        for name, paths in experiment.varied.items()
        if all(path.startswith("schedulers.") for path in paths)
        and any(point.values[name] != points[0].values[name] for point in points)
    ]
    # Sizing judges every point, and may visit only some.
    if not options or experiment.settings.sizing:
        return {}
    versions: dict[str, dict[int, str]] = defaultdict(dict)
    for point, plugin in plugins:
        versions[plugin.label][point] = digest([plugin.digest, plugin.train])

    def ignores(own: dict[int, str], option: str) -> bool:
        others = [tuple(v for path, v in p.values.items() if path != option) for p in points]
        return len({(rest, own.get(n)) for n, rest in enumerate(others)}) == len(set(others))

    return {
        label: tuple(option for option in options if ignores(own, option))
        for label, own in versions.items()
    }
