"""`learned_bind`: `late_bind`'s mechanism, with weights that a small network sets for each task.

A unit of the network has a gate, which reads ratios such as the share of PEs that are busy, and a
weight for each of several times. So its answers are times, and suit any unit and any size of task.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from math import inf
from pathlib import Path
from typing import Any

import numpy as np

from soc_sim.model.graph import Graph
from soc_sim.results.metrics import UNTRAINED
from soc_sim.schedulers.reporting import Reporting, without_priorities
from soc_sim.schedulers.search_space import Stage
from soc_sim.schedulers.weights import WeightsMetadata, damaged, read_arrays, write_arrays
from soc_sim.scheduling.ranks import graph_order
from soc_sim.scheduling.rules.facts import FIXED_OF_PE, FIXED_OF_TASK, once_for_each_graph
from soc_sim.scheduling.rules.rule import Rule

BUNDLED = Path(__file__).parent / "bundled" / "learned_bind.safetensors"
SHAPES = {
    "order_base": (7,),
    "order_gates": (4, 8),
    "order_units": (4, 7),
    "score_base": (16,),
    "score_gates": (6, 12),
    "score_units": (6, 16),
    "spare_time": (1,),
}
_PRICING_ROUNDS = 30


class LearnedBind(Rule, Reporting):
    when = "pe_free"
    in_ticks = True

    def __init__(self, weights: Path | None = None) -> None:
        arrays, metadata = read_arrays(weights or BUNDLED, "learned_bind")
        if {name: array.shape for name, array in arrays.items()} != SHAPES:
            raise damaged(weights or BUNDLED, "they are not learned_bind's")
        self.vector = np.concatenate([arrays[name].ravel() for name in SHAPES]).astype(float)
        if not np.isfinite(self.vector).all():
            raise damaged(weights or BUNDLED, "some are not finite numbers")
        self._trained_on = metadata.trained_on

    def order(self, task: Any) -> tuple[int, float]:
        work, path, unit = task.work_left, task.job_path, task.unit
        slack, age = path - task.path, task.now - task.admitted
        rank, below, least = task.rank, task.below, task.least_time
        busy = task.busy_pes / task.pe_count
        crowd = task.ready_tasks / (task.ready_tasks + task.pe_count)
        wide = work / (work + path * task.pe_count + 1)
        loose, done = slack / (slack + unit), 1 - work / (task.whole_work + 1)
        chatty, varied = task.chatty, task.varied

        w1, w2, w3, w4, w5, w6, w7 = self._order_base
        key = w1 * work + w2 * slack + w3 * path + w4 * age + w5 * rank + w6 * below + w7 * least
        for (g0, g1, g2, g3, g4, g5, g6, g7), weights in zip(self._order_gates, self._order_units):  # noqa: B905
            gate = g0 + g1 * busy + g2 * crowd + g3 * wide + g4 * loose + g5 * done
            gate += g6 * chatty + g7 * varied
            if gate > 0:
                w1, w2, w3, w4, w5, w6, w7 = weights
                times = w1 * work + w2 * slack + w3 * path + w4 * age + w5 * rank
                key += gate * (times + w6 * below + w7 * least)
        # Only a higher priority pre-empts.
        return -2 * task.priority - task.running, key

    def score(self, task: Any, pe: Any) -> float:
        work, path, unit = task.work_left, task.job_path, task.unit
        slack = max(path - task.path, 0.0)
        busy = task.busy_pes / task.pe_count
        crowd = task.ready_tasks / (task.ready_tasks + task.pe_count)
        wide = work / (work + path * task.pe_count + 1)
        loose, done = slack / (slack + unit), 1 - work / (task.whole_work + 1)
        chatty, varied, size, forks = task.chatty, task.varied, task.bulk, task.forks

        time, ahead, finish = pe.time, pe.path, pe.finish - task.now
        late, idling = max(finish + ahead - path, 0.0), pe.start - pe.free
        waiting = pe.start - pe.inputs_at
        load = pe.given / (max(task.now, pe.given) + 10 * unit)
        stuck = waiting / (waiting + unit)

        ratios = busy, crowd, wide, loose, done, chatty, varied, size, forks, load, stuck
        times = (
            time,
            ahead,
            late,
            idling,
            waiting,
            pe.inputs_at - task.now,
            time * pe.price,
            time * pe.wanted,
            task.least_time if pe.free > task.now else 0.0,
            pe.parted,
            pe.off_plan,
            pe.onward,
            idling * pe.price,
            min(waiting, unit),
            time * load,
            idling * load,
        )
        # Compiled, a loop over the units would take twice as long.
        score = finish + _weighted(self._score_base, times)
        score += _unit(self._score_gates[0], ratios, self._score_units[0], times)
        score += _unit(self._score_gates[1], ratios, self._score_units[1], times)
        score += _unit(self._score_gates[2], ratios, self._score_units[2], times)
        score += _unit(self._score_gates[3], ratios, self._score_units[3], times)
        score += _unit(self._score_gates[4], ratios, self._score_units[4], times)
        score += _unit(self._score_gates[5], ratios, self._score_units[5], times)
        return score

    def tables(self, graph: Graph, pe_types: Sequence[str]) -> Mapping[str, np.ndarray]:
        return _tables(graph)

    @property
    def vector(self) -> np.ndarray:
        """All the weights, in the order of `SHAPES`."""
        return self._vector

    @vector.setter
    def vector(self, vector: np.ndarray) -> None:
        # Python does sums several times as fast on its own numbers as on NumPy's.
        self._vector, parts = vector, {name: part.tolist() for name, part in _split(vector).items()}
        self._order_base, self._score_base = parts["order_base"], parts["score_base"]
        self._order_gates, self._order_units = parts["order_gates"], parts["order_units"]
        self._score_gates, self._score_units = parts["score_gates"], parts["score_units"]
        (self.leeway,) = parts["spare_time"]

    @classmethod
    def search_space(cls, scenarios: Sequence[Any], given: Collection[str]) -> "NetworkSpace":
        bundled = cls()
        return NetworkSpace(bundled.vector, bundled._trained_on)

    def idle_preemption(self, scenario: Any) -> str:
        return without_priorities(scenario) if self.preempt else ""

    def run_summary(self, as_planned: bool) -> dict[str, Any]:
        return {"trained_on": self._trained_on}


def _weighted(w: Sequence[float], x: Sequence[float]) -> float:
    total = w[0] * x[0] + w[1] * x[1] + w[2] * x[2] + w[3] * x[3] + w[4] * x[4] + w[5] * x[5]
    total += w[6] * x[6] + w[7] * x[7] + w[8] * x[8] + w[9] * x[9] + w[10] * x[10]
    return total + (w[11] * x[11] + w[12] * x[12] + w[13] * x[13] + w[14] * x[14] + w[15] * x[15])


def _unit(g: Sequence[float], r: Sequence[float], w: Sequence[float], x: Sequence[float]) -> float:
    """The weighted times, scaled by a gate that reads the ratios."""
    gate = g[0] + g[1] * r[0] + g[2] * r[1] + g[3] * r[2] + g[4] * r[3] + g[5] * r[4]
    gate = gate + g[6] * r[5] + g[7] * r[6] + g[8] * r[7] + g[9] * r[8]
    gate += g[10] * r[9] + g[11] * r[10]
    return gate * _weighted(w, x) if gate > 0 else 0.0


class NetworkSpace:
    """For the tuner, which starts from the bundled weights."""

    bounds = None
    usual_iterations, usual_population = 150, 24

    def __init__(self, start: np.ndarray, trained_on: str) -> None:
        self.start, self._trained_on = start, trained_on

    def stages(self, iterations: int) -> list[Stage]:
        return [Stage(len(self.start), 0.1, iterations, independent=True)]

    def scheduler(self, point: np.ndarray, new_scheduler: Callable[..., Any]) -> Any:
        scheduler = new_scheduler()
        scheduler.vector = point
        return scheduler

    def in_words(self, point: np.ndarray) -> str:
        return f"{len(point)} weights"

    def write(self, point: np.ndarray, path: Path, metadata: WeightsMetadata) -> None:
        further = "" if metadata.trained_on == UNTRAINED else f", then {metadata.trained_on}"
        metadata.scheduler, metadata.trained_on = "learned_bind", self._trained_on + further
        write_arrays(path, _split(point), metadata)


def _split(vector: np.ndarray) -> dict[str, np.ndarray]:
    ends = np.cumsum([np.prod(shape) for shape in SHAPES.values()])
    parts = zip(SHAPES.items(), np.split(vector, ends[:-1]), strict=True)
    return {name: part.reshape(shape) for (name, shape), part in parts}


@once_for_each_graph
def _tables(graph: Graph) -> Mapping[str, np.ndarray]:
    """What follows from a job's graph alone. Times are in ticks, and the rest are ratios."""
    ticks, (parent, child, volume) = graph.tick_table, graph.wiring
    able, least, each = ticks < inf, ticks.min(1), np.ones(len(ticks))
    unit, delays = float(least.mean()) or 1.0, graph.routes.mean_delay(volume)
    through = ticks + FIXED_OF_PE["path"](graph)
    price, wanted = _prices(ticks)
    likes = _shares(through + ticks * price, (least + unit)[:, None] / 4)

    # How long a task's outputs will travel, if each child goes where it likes.
    parted = np.zeros(ticks.shape)
    np.add.at(parted, parent, delays[:, None] * (1 - likes[child]))
    # The same for the inputs of its children's other parents, should those children come here.
    others, own = np.zeros(ticks.shape), delays[:, None] * (1 - likes[parent])
    np.add.at(others, child, own)
    onward = np.zeros(ticks.shape)
    np.maximum.at(onward, parent, np.minimum(others[child] - own, delays[:, None]))

    children = np.bincount(parent, minlength=len(ticks))
    below = np.array(graph.paths_to_exit(least.tolist()).without_task)
    work_below = _work_below(graph, least.tolist())
    mean, delay = FIXED_OF_TASK["mean_time"](graph), float(delays.mean()) if len(delays) else 0.0
    return {
        "unit": unit * each,
        "whole_work": least.sum() * each,
        "below": np.maximum(work_below, below),
        "chatty": delay / (delay + unit) * each,
        "varied": 1 - (least + 1) / (mean + 1),
        "bulk": least / (least + unit),
        "forks": children / (children + 2),
        "price": price * able,
        "wanted": wanted * able,
        "parted": parted,
        "onward": onward,
        "off_plan": (least + unit)[:, None] * _off_plan(graph, through, price),
    }


def _shares(costs: np.ndarray, scale: Any) -> np.ndarray:
    """By task: most for the PEs that cost least. Plain arithmetic is the same on any machine."""
    closeness = 1 / (1 + (costs - costs.min(1, keepdims=True)) / scale)
    closeness *= closeness
    closeness *= closeness
    return np.asarray(closeness / closeness.sum(1, keepdims=True))


def _prices(ticks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each PE: the price of its time at which such jobs would load the PEs evenly, and its
    load if time were free. Both have a mean of 1."""
    times, price, loads = np.where(ticks < inf, ticks, 0), np.ones(ticks.shape[1]), []
    for _ in range(_PRICING_ROUNDS):
        costs = ticks * price
        load = (_shares(costs, costs.min(1, keepdims=True) / 2 + 1) * times).sum(0) + 1
        loads.append(load / load.mean())
        price = price * np.sqrt(np.sqrt((1 + 3 * loads[-1]) / 4))
        price /= price.mean()
    return price, loads[0]


def _work_below(graph: Graph, least: list[float]) -> np.ndarray:
    """The work that waits for each task. A child's is split among its parents."""
    below = [0.0] * len(least)
    for task in reversed(graph.order):
        for parent, _ in graph.parents[task]:
            below[parent] += (below[task] + least[task]) / len(graph.parents[task])
    return np.array(below)


def _off_plan(graph: Graph, through: np.ndarray, price: np.ndarray) -> np.ndarray:
    """[task, PE]: 0 where a plan for the job alone puts it, or on an equal PE, and 1 elsewhere."""
    ticks, routes, ranks = graph.tick_table, graph.routes, FIXED_OF_TASK["rank"](graph)
    costs = through + ticks * price / 2
    free, pes, ends = np.zeros(len(price)), [0] * len(ticks), [0.0] * len(ticks)
    for task in graph_order(graph, ranks.tolist()):
        start = free
        for parent, volume in graph.parents[task]:
            start = np.maximum(start, np.add(ends[parent], routes.delays(volume)[pes[parent]]))
        pes[task] = pe = int((start + costs[task]).argmin())
        free[pe] = ends[task] = start[pe] + ticks[task, pe]
    _, kind = np.unique(ticks, axis=1, return_inverse=True)
    return np.asarray(kind.ravel() != kind.ravel()[pes][:, None], float)
