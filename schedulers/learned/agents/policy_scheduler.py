"""A trained policy behind the scheduler interface."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar, cast

from soc_sim.model.chip.scenario import ChipScenario
from soc_sim.schedulers.learned.layers import one_thread
from soc_sim.schedulers.learned.learner import BUNDLED_WEIGHTS, Learner
from soc_sim.schedulers.learned.policy import ScoreRequest, fill_scores, run_policy
from soc_sim.schedulers.learned.scene import ViewScene
from soc_sim.schedulers.learned.training.episodes import why_on_simpy
from soc_sim.schedulers.learned.training.ppo import PolicyTrainer, Returns
from soc_sim.schedulers.training import Training
from soc_sim.scheduling.interface import Action, Event, TaskFinished, TaskReady, View


class PolicyScheduler(Learner):
    wakes_on: tuple[type, ...] = (TaskReady,)
    returns: ClassVar[Returns]
    trainer_class = PolicyTrainer

    def __init__(self, weights: Path) -> None:
        super().__init__(weights)
        if self.network.action == "late":
            self.wakes_on = (TaskReady, TaskFinished)

    @classmethod
    def slow_training(cls, training: Training) -> str:
        network, scenarios = getattr(cls, "network_class", None), cast(Any, training.scenarios)
        reasons = (why_on_simpy(getattr(network, "action", ""), each) for each in scenarios)
        lacking = cast(Any, training.recipe).repays_compiling and next(filter(None, reasons), "")
        return f"trains on SimPy, since the compiled engine lacks {lacking}" if lacking else ""

    @classmethod
    def bundled_weights(cls, scenario: ChipScenario) -> Path | None:
        if not cls.__module__.startswith("soc_sim."):
            # They would hide whatever a user's subclass changes about learning.
            return None
        has_accelerators = any(kind.accelerator for kind in scenario.platform.pes.values())
        setup = "radio" if has_accelerators else "classic"
        return BUNDLED_WEIGHTS / f"{cls.name}-{setup}.safetensors"

    def decide(self, events: Sequence[Event], view: View) -> Iterator[Action]:
        for item in run_policy(self.network, ViewScene(view, self.network.action), steps=[]):
            if isinstance(item, ScoreRequest):
                with one_thread():
                    fill_scores(self.network, [item])
            else:
                yield item
