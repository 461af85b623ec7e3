"""A trained policy behind the scheduler interface."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import ClassVar

from soc_sim.model.chip.scenario import ChipScenario
from soc_sim.schedulers.learned.layers import one_thread
from soc_sim.schedulers.learned.learner import BUNDLED_WEIGHTS, Learner
from soc_sim.schedulers.learned.policy import ScoreRequest, fill_scores, run_policy
from soc_sim.schedulers.learned.training.ppo import PolicyTrainer, Returns
from soc_sim.scheduling.interface import Action, Event, TaskReady, View


class PolicyScheduler(Learner):
    wakes_on = (TaskReady,)
    returns: ClassVar[Returns]
    trainer_class = PolicyTrainer

    @classmethod
    def bundled_weights(cls, scenario: ChipScenario) -> Path | None:
        if not cls.__module__.startswith("soc_sim."):
            # They would hide whatever a user's subclass changes about learning.
            return None
        has_accelerators = any(kind.accelerator for kind in scenario.platform.pes.values())
        setup = "radio" if has_accelerators else "classic"
        return BUNDLED_WEIGHTS / f"{cls.name}-{setup}.safetensors"

    def decide(self, events: Sequence[Event], view: View) -> Iterator[Action]:
        for item in run_policy(self.network, view, steps=[]):
            if isinstance(item, ScoreRequest):
                with one_thread():
                    fill_scores(self.network, [item])
            else:
                yield item
