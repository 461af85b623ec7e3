"""Teachers, which show a policy how a bundled scheduler chooses before it learns from rewards."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
from scipy.special import softmax

from soc_sim.model.chip.scenario import ChipScenario
from soc_sim.schedulers.catalogue import BUNDLED
from soc_sim.schedulers.learned.expert import EXPERT_OPTIONS, Expert
from soc_sim.schedulers.learned.policy import Decision, Policy, Teacher
from soc_sim.scheduling.interface import Scheduler, View

# A PE that takes twice as long is 2⁸ times less likely.
_SHARPNESS = 8


class PlanTeacher:
    """It leads, since each departure from its plan would cost a new one."""

    leads = True

    def __init__(self, new_scheduler: Callable[[], Scheduler]) -> None:
        self._expert = Expert(new_scheduler)

    def shares(self, view: View, decision: Decision, scores: np.ndarray) -> np.ndarray:
        """Any task that is next on its PE leads to the same schedule, so the policy's own
        preference among those stands."""
        plan, tasks = self._expert.plan(view), decision.tasks
        offered = set(tasks)
        heads = {pe: task for task, pe in reversed(plan.items())}
        due = offered & set(heads.values()) or {next(task for task in plan if task in offered)}
        pes = decision.pes or [plan[task] for task in tasks]
        right = [task in due and plan[task] == pe for task, pe in zip(tasks, pes, strict=True)]
        return softmax(np.where(right, scores, -np.inf))


class EarlyFinishTeacher:
    """`eft` for a policy that picks only PEs, so that PEs which nearly tie are nearly as likely.
    The policy plays, and so is also taught how to go on after its own mistakes."""

    leads = False

    def __init__(self, policy: Policy) -> None:
        self._features = policy.features

    def shares(self, view: View, decision: Decision, scores: np.ndarray) -> np.ndarray:
        task = decision.tasks[0]
        scale = self._features(task.job.graph, view).typical_time or 1.0
        finishes = np.array([view.finish_time(task, view.resources[pe]) for pe in decision.pes])
        return softmax(-_SHARPNESS * np.log1p((finishes - view.now) / scale))


def new_teacher(
    name: str, options: Mapping[str, Any], policy: Policy, scenario: ChipScenario
) -> Teacher:
    if name == "eft" and not policy.picks_tasks:
        return EarlyFinishTeacher(policy)
    scheduler = BUNDLED[name].load()
    if BUNDLED[name].extra != "learn":
        return PlanTeacher(partial(scheduler, **{**EXPERT_OPTIONS.get(name, {}), **options}))
    learned = scheduler(scheduler.bundled_weights(scenario))
    learned.check_fit(scenario)
    return PlanTeacher(lambda: learned)
