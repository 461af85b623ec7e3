"""`late_bind`: a rule that acts when a PE is free, and weighs fifteen considerations."""

from collections.abc import Collection, Mapping, Sequence
from math import inf
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np

from soc_sim.errors import InputError
from soc_sim.model.fields import AnyCase
from soc_sim.model.graph import Graph
from soc_sim.schedulers.heuristics.late_bind.parameters import (
    UNTUNED,
    Lookahead,
    Parameters,
    ParameterSpace,
    Weights,
    read_parameters,
)
from soc_sim.schedulers.reporting import Reporting, without_priorities
from soc_sim.scheduling.rules.rule import Rule

_BUNDLED = Path(__file__).parent / "bundled"


class LateBind(Rule, Reporting):
    """Its weights are attributes, which `Weights` explains."""

    when = "pe_free"
    in_ticks = True

    work, slack, path, age, laxity = UNTUNED[:5]
    ahead, lateness, leeway, time, crowded_time, loaded_time = UNTUNED[5:11]
    idling, waiting, overdue, energy = UNTUNED[11:]

    def __init__(
        self,
        weights: Path | None = None,
        tuned: Annotated[Literal["classic", "radio"], AnyCase] | None = None,
    ) -> None:
        if weights and tuned:
            raise InputError("give late_bind 'weights' or 'tuned', not both")
        self._given = vars(self).keys() & UNTUNED._fields
        self._parameters, self._trained_on = Parameters(), ""
        if path := weights or (tuned and _BUNDLED / f"{tuned}.safetensors"):
            self.parameters, metadata = read_parameters(path)
            self._trained_on = metadata.trained_on

    def order(self, task: Any) -> tuple[int, float]:
        key = (
            self.work * task.work_left
            + self.slack * (task.job_path - task.path)
            + self.path * task.job_path
            - self.age * (task.now - task.admitted)
            - task.bonus
        )
        if task.deadline < inf:
            key += self.laxity * (task.deadline - task.now - task.job_path)
        # Only a higher priority pre-empts.
        return -2 * task.priority - task.running, key

    def score(self, task: Any, pe: Any) -> float:
        crowding = self.crowded_time * task.ready_tasks + self.loaded_time * task.busy_pes
        finish = pe.finish - task.now
        return (
            finish
            + self.ahead * pe.path
            + self.lateness * max(finish + pe.path - task.job_path, 0.0)
            + (self.time + crowding / task.pe_count) * pe.time
            + self.idling * (pe.start - pe.free)
            + self.waiting * (pe.start - pe.inputs_at)
            + pe.bias
        )

    def tables(self, graph: Graph, pe_types: Sequence[str]) -> Mapping[str, np.ndarray]:
        if not (self.energy or self._parameters.tasks):
            return {
                "bonus": np.zeros(len(graph.tick_table)),
                "bias": np.zeros(graph.tick_table.shape),
            }
        lookahead = Lookahead(graph, pe_types)
        bonuses, biases = lookahead.tuned_ticks(self._parameters)
        return {"bonus": bonuses, "bias": biases + self.energy * lookahead.energy}

    @property
    def parameters(self) -> Parameters:
        weights = Weights(*(getattr(self, name) for name in Weights._fields))
        return self._parameters._replace(weights=weights)

    @parameters.setter
    def parameters(self, parameters: Parameters) -> None:
        """A weight that was given as an option stays."""
        self._parameters = parameters
        weights = parameters.weights._asdict().items()
        vars(self).update((name, value) for name, value in weights if name not in self._given)

    @classmethod
    def search_space(cls, scenarios: Sequence[Any], given: Collection[str]) -> ParameterSpace:
        return ParameterSpace(scenarios, given)

    def idle_preemption(self, scenario: Any) -> str:
        return without_priorities(scenario) if self.preempt else ""

    def run_summary(self, as_planned: bool) -> dict[str, Any]:
        return {"trained_on": self._trained_on} if self._trained_on else {}
