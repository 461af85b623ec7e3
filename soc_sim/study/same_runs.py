"""Finds the swept values that gave the same runs, since a flat line can pass for a finding."""

import json
from collections.abc import Hashable, Iterator, Mapping

from soc_sim.comparison.statistics import WALL_CLOCK
from soc_sim.formats.axes import Setting
from soc_sim.study.folder_format import RunData
from soc_sim.study.study import Study


def same_runs_warnings(
    study: Study, run_data: Mapping[str, RunData], warned_of: Mapping[str, list[Setting]]
) -> Iterator[str]:
    """`warned_of` has the values of each path that a warning named before anything ran."""
    experiment = study.experiment
    if not experiment.swept:
        return
    feasible = [run for run in study.runs if run.point not in study.infeasible]
    figures = [_figures(run_data[run.id]) for run in feasible]
    for path in experiment.swept:
        by_point: list[list[Hashable]] = [[] for _ in study.points]
        for run, own in zip(feasible, figures, strict=True):
            if path not in study.untouched.get(run.plugin.label, ()):
                by_point[run.point].append((run.plugin.label, run.seed, own))
        values = experiment.alike_values(path, study.points, [tuple(r) or None for r in by_point])
        if values and values != warned_of[path]:
            yield f"{experiment.sweeping(path, values)} gave the same runs, figure for figure"


def _figures(data: RunData) -> Hashable:
    """Equal for runs that stored the same figures. A failed run is like no other."""
    if data["summary"]["status"] != "ok":
        return object()
    summary = {key: value for key, value in data["summary"].items() if not key.endswith(WALL_CLOCK)}
    # A link's bandwidth is a setting, which its row only repeats.
    links = [link | {"bandwidth": None} for link in data["links"]]
    return hash(json.dumps([summary, data["apps"], data["resources"], links]))
