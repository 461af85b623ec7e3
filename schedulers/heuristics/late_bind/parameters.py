"""What `late_bind` can be tuned by, and the tables that follow from that."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from soc_sim.engines.compiled.late_binding import Policy, Weights
from soc_sim.engines.compiled.state import Chip, chip_arrays
from soc_sim.model.graph import Graph
from soc_sim.schedulers.heuristics.ranks import optimistic_ticks
from soc_sim.schedulers.weights import WeightsMetadata, damaged, read_arrays, write_arrays

# Round numbers that did well on the radio mix, the classic DAG and random DAGs, on training seeds.
UNTUNED = Weights(*[0.0] * len(Weights._fields))._replace(
    work=1.0,
    slack=2.5,
    path=-0.5,
    lateness=1.5,
    leeway=1.0,
    time=1.0,
    idling=2.0,
    waiting=1.25,
    overdue=1.0,
)
_FEWEST_OPEN_JOBS = 64


class Parameters(NamedTuple):
    weights: Weights = UNTUNED
    types: Sequence[str] = ()
    tasks: Sequence[tuple[str, str]] = ()
    """(Application, task) names. Others get no priority and no bias."""
    table: np.ndarray = np.zeros((0, 1))
    """A row for each of `tasks`: its priority, then its bias on each of `types`. The unit is the
    mean least time of its application's tasks."""

    def write(self, path: Path, metadata: WeightsMetadata) -> None:
        metadata.shape = {"weights": Weights._fields, "types": self.types, "tasks": self.tasks}
        write_arrays(path, {"weights": np.array(self.weights), "table": self.table}, metadata)


def read_parameters(path: Path) -> tuple[Parameters, WeightsMetadata]:
    arrays, metadata = read_arrays(path, "late_bind")
    try:
        names, types, tasks = (metadata.shape[key] for key in ("weights", "types", "tasks"))
        weights = UNTUNED._replace(**dict(zip(names, arrays["weights"].tolist(), strict=True)))
        table = arrays["table"].astype(float).reshape(len(tasks), 1 + len(types))
        parameters = Parameters(weights, types, [(app, task) for app, task in tasks], table)
    except (KeyError, TypeError, ValueError):
        raise damaged(path, "they are not late_bind's parameters") from None
    if not np.isfinite([*weights, table.sum()]).all():
        raise damaged(path, "some are not finite numbers")
    return parameters, metadata


class Lookahead:
    """All that does not depend on the parameters, for some graphs on some PEs."""

    def __init__(self, graphs: Sequence[Graph], types: Sequence[str]) -> None:
        self.tasks = [(graph.name, task) for graph in graphs for task in graph.task_names]
        self.types = types
        self.chip = chip = chip_arrays(graphs, [])
        self.ahead = ahead = np.concatenate(
            [optimistic_ticks(graph, true_transfers=True) for graph in graphs]
        )
        self._unit = np.concatenate(
            [np.full(len(g.task_names), g.tick_table.min(1).mean()) for g in graphs]
        )
        self._energy = np.nan_to_num(chip.times, posinf=0) * chip.watts / (chip.watts.mean() or 1)
        self._policy = Policy(
            weights=UNTUNED,
            ahead=ahead,
            ranks=(chip.times + ahead).min(1),
            least=chip.times.min(1),
            open_jobs=max(_FEWEST_OPEN_JOBS, 2 * len(types)),
            may_hold=not graphs[0].routes.shared,
        )

    def arrays(self, parameters: Parameters) -> tuple[Chip, Policy]:
        # What is not named picks the last row or column, which is all zeros.
        table = np.pad(parameters.table, (0, 1))[_places(self.tasks, parameters.tasks)]
        table *= self._unit[:, None]
        templates = self.chip.templates.copy()
        templates["priority"] = table[:, 0]
        biases = table[:, 1:].take(_places(self.types, parameters.types), axis=1)
        biases += parameters.weights.energy * self._energy
        chip = self.chip._replace(templates=templates, biases=biases)
        return chip, self._policy._replace(weights=parameters.weights)


def _places(names: Sequence[object], known: Sequence[object]) -> list[int]:
    place = {name: number for number, name in enumerate(known)}
    return [place.get(name, -1) for name in names]
