"""Chooses the points to try, with Optuna's tree-structured Parzen estimator (TPE)."""

import math
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import islice
from random import Random
from typing import Any

from soc_sim.comparison.designs import Merit
from soc_sim.formats.axes import Axis
from soc_sim.formats.experiment import Indices

# Fixed, so that the points tried do not depend on the number of workers.
ROUND = 10
# TPE finds the right region, but seldom the small trade of one PE for another that ends the
# descent. So after the first rounds, some points of each are the best one's nearest neighbours.
_ROUNDS_OF_TPE_ALONE = 10
_NEIGHBOURS_IN_A_ROUND = 4
_MOST_LOOKED_AT = 500
_ROUNDING = 1e-9

Judge = Callable[[Sequence[Indices]], Sequence[Merit]]


def explore(
    axes: Sequence[Axis],
    fixed: Mapping[int, int],
    budget: int,
    seed: int,
    judge: Judge,
    known_objective: Callable[[Indices], float] = lambda _: -math.inf,
) -> dict[Indices, Merit]:
    """Tries `budget` distinct points, or all. `fixed` holds some axes, by number, at an index.

    Where the objective is known without a run, as an area is, no budget goes to a point that could
    not beat the best so far.
    """
    import optuna
    from optuna.distributions import BaseDistribution, CategoricalDistribution, IntDistribution

    free = {number: axis for number, axis in enumerate(axes) if number not in fixed}
    space: dict[str, BaseDistribution] = {
        str(number): IntDistribution(0, len(axis) - 1)
        if axis.is_ordered
        else CategoricalDistribution(range(len(axis)))
        for number, axis in free.items()
    }
    budget = min(budget, math.prod(map(len, free.values())))
    tried: dict[Indices, Merit] = {}
    taken: set[Indices] = set()
    random = Random(seed)

    to_beat, known = math.inf, cache(known_objective)

    def is_promising(point: Indices) -> bool:
        return point not in taken and not known(point) > to_beat + _ROUNDING * abs(to_beat)

    def ask_near(start: Indices) -> tuple[Indices, Any]:
        nearby = islice(_outwards_from(start, free, random), _MOST_LOOKED_AT)
        point = next(filter(is_promising, nearby), None) or next(
            each for each in _outwards_from(start, free, random) if each not in taken
        )
        taken.add(point)
        optimiser.enqueue_trial({str(number): point[number] for number in free})
        return point, optimiser.ask(space)

    def ask(place_in_round: int) -> tuple[Indices, Any]:
        if len(tried) >= _ROUNDS_OF_TPE_ALONE * ROUND and place_in_round < _NEIGHBOURS_IN_A_ROUND:
            return ask_near(min(tried, key=tried.__getitem__))
        trial = optimiser.ask(space)
        point = tuple(fixed[n] if n in fixed else trial.params[str(n)] for n in range(len(axes)))
        if not is_promising(point):
            optimiser.tell(trial, state=optuna.trial.TrialState.FAIL)
            return ask_near(point)
        taken.add(point)
        return point, trial

    with _quiet_optuna():
        sampler = optuna.samplers.TPESampler(seed=random.getrandbits(32), multivariate=True)
        optimiser = optuna.create_study(sampler=sampler)
        while len(tried) < budget:
            trials = dict(map(ask, range(min(ROUND, budget - len(tried)))))
            for (point, trial), merit in zip(trials.items(), judge(list(trials)), strict=True):
                trial.set_constraint("shortfall", merit.shortfall)
                optimiser.tell(trial, merit.objective)
                tried[point] = merit
                to_beat = to_beat if merit.shortfall else min(to_beat, merit.objective)
    return tried


def _outwards_from(start: Indices, free: Mapping[int, Axis], random: Random) -> Iterator[Indices]:
    """TPE keeps asking for its favourites. Their neighbours are the next best thing to learn."""
    queue, seen = deque([start]), {start}
    while queue:
        point = queue.popleft()
        neighbours = [
            (*point[:number], index, *point[number + 1 :])
            for number, axis in free.items()
            for index in _beside(point[number], axis)
        ]
        random.shuffle(neighbours)
        for neighbour in neighbours:
            if neighbour not in seen:
                seen.add(neighbour)
                queue.append(neighbour)
                yield neighbour


def _beside(index: int, axis: Axis) -> range:
    if axis.is_ordered:
        return range(max(0, index - 1), min(len(axis), index + 2))
    return range(len(axis))


@contextmanager
def _quiet_optuna() -> Iterator[None]:
    from optuna import logging

    before = logging.get_verbosity()
    logging.set_verbosity(logging.ERROR)
    try:
        yield
    finally:
        logging.set_verbosity(before)
