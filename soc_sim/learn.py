"""What the author of a network needs. Any torch module that maps `Graphs` to a score for each of
its pairs can be named as a scheduler, and trained."""

from soc_sim.schedulers.learned.agents.pair_policy import Graphs
from soc_sim.schedulers.learned.layers import mean_by, mlp, sum_by
from soc_sim.schedulers.learned.observation import PAIR_FEATURES, PE_FEATURES, TASK_FEATURES

__all__ = ["PAIR_FEATURES", "PE_FEATURES", "TASK_FEATURES", "Graphs", "mean_by", "mlp", "sum_by"]
