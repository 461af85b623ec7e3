"""A user's torch module as a policy: it scores (task, PE) pairs, and the best is assigned."""

import inspect
from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, Literal, NamedTuple

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from soc_sim.errors import InputError
from soc_sim.formats.tree import plain_value
from soc_sim.model.fields import AnyCase, Count, NonNegative, Positive, PositiveCount
from soc_sim.schedulers.learned.agents.decima import decima_returns
from soc_sim.schedulers.learned.agents.policy_scheduler import PolicyScheduler
from soc_sim.schedulers.learned.layers import as_tensors
from soc_sim.schedulers.learned.policy import ActionStream, Decision, Policy
from soc_sim.schedulers.learned.scene import Scene
from soc_sim.schedulers.learned.training.recipe import PolicyRecipe

Arrays = dict[str, np.ndarray]
# In a weights file, beside the arguments of the module, none of which can have this name.
_ACTION = "(action)"


class Graphs(NamedTuple):
    """Several observations, joined into one graph with no edge between them."""

    tasks: Tensor
    """[tasks, TASK_FEATURES]"""
    edge_index: Tensor
    """[2, edges]: the rows in `tasks` of each parent and its child."""
    edge_features: Tensor
    """[edges, 1]: the mean time of the transfer."""
    pes: Tensor
    """[PEs, PE_FEATURES]"""
    run_index: Tensor
    """[2, runs]: the rows of a task and of a PE that can run it, and takes time to."""
    run_times: Tensor
    """[runs, 1]"""
    pair_index: Tensor
    """[2, pairs]: the rows of the task and the PE of each choice that is open now."""
    pairs: Tensor
    """[pairs, PAIR_FEATURES]"""
    task_batch: Tensor
    """[tasks]: the observation that each belongs to."""
    pe_batch: Tensor
    """[PEs]: the same."""
    size: int
    """The number of observations."""


class PairRecipe(PolicyRecipe):
    iterations: Count = Field(100, le=10_000_000)
    validate_every: PositiveCount = 10
    learning_rate: Positive = 3e-3
    entropy: NonNegative = 0.0
    epochs: PositiveCount = Field(2, le=100)
    shared_arrivals: PositiveCount = Field(8, ge=2, le=1024)
    action: Annotated[Literal["task_and_pe", "late"], AnyCase] = "task_and_pe"
    network: dict[str, Any] = Field(default_factory=dict)

    @property
    def group_size(self) -> int:
        return self.shared_arrivals


class PairPolicy(Policy):
    def __init__(self, module: nn.Module, action: str = "task_and_pe") -> None:
        super().__init__()
        # With dropout or batch statistics, an update would see other scores than the episode did.
        self.module, self.action = module.eval(), action

    def act(self, scene: Scene) -> ActionStream:
        while scene.has_choice():
            arrays, shown = scene.graph()
            seen = _sparse(arrays)
            rows, pes = seen["pair_index"].tolist()
            tasks, choice = [shown[row] for row in rows], 0
            if len(tasks) > 1:
                choice = yield Decision(seen, range(len(tasks)), tasks, pes)
            yield from scene.choose(tasks[choice], pes[choice])

    def collate(self, observations: Sequence[Arrays]) -> Graphs:
        def counts(name: str) -> np.ndarray:
            return np.array([seen[name].shape[0] for seen in observations])

        tasks, pes = counts("tasks"), counts("pes")
        firsts = np.stack([tasks.cumsum() - tasks, pes.cumsum() - pes])
        joined = {
            name: np.concatenate([seen[name] for seen in observations], 1 if "index" in name else 0)
            for name in observations[0]
        }
        joined["edge_index"] += firsts[0].repeat(counts("edge_features"))
        joined["run_index"] += firsts.repeat(counts("run_times"), 1)
        joined["pair_index"] += firsts.repeat(counts("pairs"), 1)
        numbers = np.arange(len(observations))
        joined |= {"task_batch": numbers.repeat(tasks), "pe_batch": numbers.repeat(pes)}
        return Graphs(**as_tensors(joined), size=len(observations))

    def forward(self, batch: Graphs) -> tuple[Tensor, None]:
        scores, pairs = self.module(batch), len(batch.pairs)
        name = f"{type(self.module).__name__}.forward"
        if not isinstance(scores, Tensor) or scores.shape not in ((pairs,), (pairs, 1)):
            got = list(scores.shape) if isinstance(scores, Tensor) else type(scores).__name__
            raise InputError(f"{name} must return one score for each pair, [{pairs}], not {got}")
        if not scores.isfinite().all():
            raise InputError(f"{name} returned a score that is not a finite number")
        counts = batch.task_batch[batch.pair_index[0]].bincount(minlength=batch.size)
        layout = torch.arange(int(counts.max())) < counts[:, None]
        return scores.new_zeros(layout.shape).masked_scatter(layout, scores), None


def _sparse(arrays: Arrays) -> Arrays:
    """Without the padding row, and with only the pairs that exist."""
    pairs, runs = arrays["mask"].nonzero(), arrays["run_times"].nonzero()
    return {
        **{name: arrays[name] for name in ("edge_index", "edge_features", "pes")},
        "tasks": arrays["tasks"][:-1],
        "run_index": np.array(runs),
        "run_times": arrays["run_times"][runs][:, None],
        "pair_index": np.array(pairs),
        "pairs": arrays["pairs"][pairs],
    }


class PairScheduler(PolicyScheduler):
    module_class: ClassVar[type[nn.Module]]
    recipe = PairRecipe
    returns = decima_returns

    @classmethod
    def bundled_weights(cls, scenario: Any) -> None:
        return None

    @classmethod
    def shape(cls, recipe: PairRecipe, scenarios: Sequence[Any]) -> dict[str, Any]:
        options: dict[str, Any] = plain_value(recipe.network)
        try:
            inspect.signature(cls.module_class).bind(**options)
        except TypeError as error:
            raise InputError(f"'network' under 'train' must fit {cls.name}(): {error}") from None
        return options | ({_ACTION: "late"} if recipe.action == "late" else {})

    @classmethod
    def new_network(cls, shape: dict[str, Any]) -> PairPolicy:
        options = dict(shape)
        action = options.pop(_ACTION, "task_and_pe")
        module = cls.module_class(**options)
        if not any(weight.requires_grad for weight in module.parameters()):
            raise InputError(f"{cls.name} has no parameters to train")
        return PairPolicy(module, action)

    @classmethod
    def empty_network(cls, shape: dict[str, Any]) -> PairPolicy:
        # It may hold constant tensors, which a weights file does not restore.
        with torch.random.fork_rng(devices=[]):
            return cls.new_network(shape)


def scheduler_of(module: type[nn.Module]) -> type[PairScheduler]:
    name = module.__name__
    return type(name, (PairScheduler,), {"name": name, "module_class": module})
