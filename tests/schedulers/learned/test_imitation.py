"""`train: {imitate: ...}`."""

import numpy as np
import pytest

from soc_sim import InputError, simulate
from soc_sim.api import scenario_of
from soc_sim.engines.processes.simulation import Simulation
from soc_sim.schedulers.learned.agents.socrates import SocratesNetwork
from soc_sim.schedulers.learned.policy import Decision
from soc_sim.schedulers.learned.training.ppo import new_teacher

PLATFORM = {"pes": {"a": {}, "b": {}, "c": {}}}
BRIEF = {"iterations": 1, "episodes": 2, "validation_episodes": 1}


def teacher_and_view(name, tasks):
    scenario = scenario_of(PLATFORM, {"tasks": tasks})
    simulation = Simulation(scenario)
    simulation.advance()
    policy = SocratesNetwork(["a", "b", "c"], {"app": list(tasks)}, job_slots=1)
    return new_teacher(name, {}, policy, scenario), simulation.view


def test_eft_teaches_shares_that_fall_with_the_finish():
    teacher, view = teacher_and_view("eft", {"t": {"time": {"a": 1, "b": 1, "c": 3}}})
    decision = Decision(None, range(3), [view.ready[0]] * 3, range(3))
    shares = teacher.shares(view, decision, np.zeros(3))
    assert shares == pytest.approx(np.array([256, 256, 1]) / 513)


def test_a_plan_accepts_each_task_that_is_next_on_its_pe():
    times = {"x": {"a": 5, "b": 50}, "y": {"a": 1, "b": 9}, "z": {"a": 20, "b": 2}}
    teacher, view = teacher_and_view("heft", {name: {"time": t} for name, t in times.items()})
    tasks = [task for task in view.ready for _ in "ab"]
    shares = teacher.shares(view, Decision(None, range(6), tasks, [0, 1] * 3), np.zeros(6))
    assert shares.tolist() == [0.5, 0, 0, 0, 0, 0.5]
    without_pes = teacher.shares(view, Decision(None, range(3), view.ready), np.log([3, 9, 1]))
    assert without_pes == pytest.approx([0.75, 0, 0.25])


@pytest.mark.parametrize(
    ("learner", "expert"),
    [("masa", "deft"), ("decima", "masa"), ("scarl", "eft"), ("socrates", "peft")],
)
def test_every_bundled_policy_can_imitate(learner, expert):
    run = simulate(
        "classic_soc", "classic", {"name": learner, "train": {**BRIEF, "imitate": expert}}
    )
    assert run.summary["trained_on"].startswith("classic")
    assert run.check() == []


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"imitate": "aneal"}, "anneal"),
        ({"imitate": "mhdnnl"}, "unknown scheduler to imitate"),
        ({"imitate": "heft", "expert": {"moves": 9}}, "unknown option 'moves'"),
        ({"imitation": 0.5}, "say whom to imitate"),
        ({"imitate": "heft", "imitation": 0}, "give it a share"),
    ],
)
def test_imitation_that_could_not_happen_is_refused(keys, message):
    with pytest.raises(InputError, match=message):
        simulate("classic_soc", "classic", {"name": "masa", "train": {**BRIEF, **keys}})
