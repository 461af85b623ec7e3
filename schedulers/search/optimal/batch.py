"""A batch's least cost on clusters, by branch and bound."""

import numpy as np

from soc_sim.model.batch import Batch
from soc_sim.model.batch_timer import BatchProblem, batch_cost, count_in, first_sharers
from soc_sim.model.cloud.bounds import batch_bound
from soc_sim.schedulers.search.anneal.batch import best_assignment, default_moves
from soc_sim.support.jit import compiled

_TASK_VISITS_PER_SECOND = 3e8


def solve_batch(
    batch: Batch, limit: float, rng: np.random.Generator
) -> tuple[list[int], float, float]:
    """Returns each task's cluster, the cost, and a cost that nothing can beat."""
    tasks = len(batch.data)
    best = best_assignment(batch, default_moves(batch), rng)
    # With the largest tasks first, a partial cost soon comes near the whole.
    order = (batch.upload + batch.compute).min(1).argsort(kind="stable")[::-1]
    by_task = ("queues", "upload", "compute", "upload_energy", "compute_energy")
    problem = batch.problem._replace(
        **{name: getattr(batch.problem, name)[order] for name in by_task}
    )
    ordered, known = best[order], float(batch.cost(best))
    nodes = int(min(limit * _TASK_VISITS_PER_SECOND / tasks, 2**62))
    complete = _branch(problem, ordered, known, nodes)
    best[order] = ordered
    cost = float(batch.cost(best))
    return best.tolist(), cost, cost if complete else batch_bound(batch, fixed=True)


@compiled
def _branch(batch: BatchProblem, best: np.ndarray, least: float, nodes: int) -> bool:
    """Improves `best` in place. Adding a task never lowers a cost, so partial costs can prune."""
    tasks, clusters = batch.upload.shape
    cost_to_come = np.zeros(tasks + 1)
    for task in range(tasks - 1, -1, -1):
        cheapest = (batch.upload_energy[task] + batch.compute_energy[task]).min()
        cost_to_come[task] = cost_to_come[task + 1] + batch.energy_weight * cheapest
    sharers, chosen = first_sharers(batch), np.full(tasks, -1)
    depth = 0
    while depth >= 0 and nodes > 0:
        if chosen[depth] >= 0:
            count_in(batch, sharers, depth, chosen[depth], -1)
        chosen[depth] += 1
        if chosen[depth] == clusters:
            chosen[depth] = -1
            depth -= 1
            continue
        nodes -= 1
        count_in(batch, sharers, depth, chosen[depth], 1)
        cost = batch_cost(batch, sharers, chosen, depth + 1) + cost_to_come[depth + 1]
        if cost < least and depth < tasks - 1:
            depth += 1
        elif cost < least:
            least = cost
            best[:] = chosen
    return depth < 0
