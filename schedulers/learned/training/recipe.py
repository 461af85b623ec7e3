"""The keys of `train:` for the schedulers that learn by policy gradient."""

from importlib.util import find_spec
from typing import Annotated, Any, ClassVar, Self

from pydantic import Field, model_validator

from soc_sim.errors import missing_extra, unknown
from soc_sim.model.fields import AnyCase, Invalid, NonNegative, Positive, PositiveCount
from soc_sim.schedulers.catalogue import BUNDLED, EXTRAS
from soc_sim.schedulers.training import Recipe

_EPISODES_WORTH_COMPILING = 500


class PolicyRecipe(Recipe):
    starts_full: ClassVar[bool] = False
    """Whether a training episode starts with as many jobs as the system admits."""

    agents: PositiveCount = Field(1, le=64)
    asynchronous: bool = False
    episodes: PositiveCount = Field(64, le=1024)
    episode_time: Positive | None = None
    early_termination: bool = True
    # Episodes of one length keep the batched forward passes full.
    random_lengths: bool = False
    learning_rate: Positive = 1e-3
    critic_learning_rate: Positive | None = None
    decay: bool = True
    entropy: NonNegative = 0.01
    epochs: PositiveCount = Field(1, le=100)
    minibatches: PositiveCount = Field(4, le=1024)
    gradient_norm: Positive = 1.0
    normalise: bool = True
    validation_episodes: PositiveCount = Field(64, le=1024)
    imitate: Annotated[str, AnyCase] | None = None
    imitation: NonNegative = Field(0.3, le=1)
    expert: dict[str, Any] = Field(default_factory=dict)
    """The options of the scheduler that is imitated."""

    @model_validator(mode="after")
    def _has_an_expert(self) -> Self:
        usual = type(self).model_fields
        experts = [name for name, entry in BUNDLED.items() if "PEs" in entry.serves]
        if self.imitate is None:
            if self.expert or self.imitation not in (0, usual["imitation"].default):
                key = "expert" if self.expert else "imitation"
                raise Invalid("say whom to imitate too, such as 'imitate: anneal'", key)
        elif self.imitate not in experts:
            raise Invalid(unknown("scheduler to imitate", self.imitate, experts), "imitate")
        elif (extra := BUNDLED[self.imitate].extra) and not all(map(find_spec, EXTRAS[extra])):
            raise Invalid(str(missing_extra(extra, f"imitating {self.imitate!r}")), "imitate")
        elif not self.imitation and self.imitate != usual["imitate"].default:
            raise Invalid("'imitation' is 0; give it a share of the iterations", "imitate")
        return self

    def imitates_at(self, iteration: int) -> bool:
        if not self.imitate or not self.imitation:
            return False
        return iteration < max(1, int(self.imitation * self.iterations))

    @property
    def repays_compiling(self) -> bool:
        return self.iterations * self.agents * self.episodes >= _EPISODES_WORTH_COMPILING

    @property
    def group_size(self) -> int:
        """How many episodes of an iteration share their arrivals."""
        return 1
