"""The vector environment gives the single one's values, whichever engine steps it."""

import random
import warnings

import gymnasium
import numpy as np
import pytest

from benchmarks.common import radio_mix
from benchmarks.scenarios import random_system, with_costs, with_job_graphs, with_real_time
from soc_sim import InputError, InputWarning, simulate
from soc_sim.gym import AgentScheduler, SchedulingEnv

MODES = [(o, a) for o in ("flat", "graph") for a in ("pe", "task_and_pe", "late")]


def make_vec(platform, workload, count=2, **more):
    return gymnasium.make_vec(
        "soc_sim/Scheduling-v0", count, platform=platform, workload=workload, **more
    )


def assert_alike(ours, theirs, what):
    for name, array in ours.items() if isinstance(ours, dict) else ():
        assert_alike(array, theirs[name], f"{what} {name}")
    if not isinstance(ours, dict):
        assert ours.dtype == theirs.dtype
        np.testing.assert_allclose(ours, theirs, 1e-5, 1e-6, err_msg=what)


def follow(system, observation, action, steps, **more):
    """Against Gymnasium's own vector of single environments. Returns how many episodes ended."""
    settings = {"observation": observation, "action": action, **more}
    envs, singles = (
        make_vec(*system, **settings),
        make_vec(*system, vectorization_mode="sync", **settings),
    )
    rng, ends = np.random.default_rng(0), 0
    assert envs.engine == "compiled"
    assert_alike(envs.reset(seed=3)[0], singles.reset(seed=3)[0], "reset")
    for step in range(steps):
        masks = envs.action_masks()
        assert np.array_equal(masks, singles.call("action_masks")), step
        is_legal = rng.random((2, 1)) < 0.9
        actions = (rng.random(masks.shape) + masks * is_legal).argmax(1)
        (*ours, info), (*theirs, their_info) = envs.step(actions), singles.step(actions)
        for own, other in zip(ours, theirs, strict=True):
            assert_alike(own, other, f"step {step}")
        assert_alike(their_info, info, f"step {step}")
        ends += ours[2].sum()
    return ends


@pytest.mark.parametrize(("observation", "action"), MODES)
def test_the_radio_mix_looks_the_same_through_ends_and_resets(observation, action):
    assert follow(("ds3_soc", radio_mix(2, 40)), observation, action, 150) > 0


def random_case(number, has_extras):
    rng = random.Random(number)
    system = random_system(rng, 6)
    if has_extras and number % 5 < 2:
        system = with_real_time(rng, system, compiled=True)
    elif has_extras:
        system[0]["interconnect"]["model"] = rng.choice(["shared", "ideal"])
    system = with_costs(rng, system, mesh=False) if has_extras and number % 5 else system
    return with_job_graphs(rng, system) if number % 7 < 2 else system


# The engine's larger version would take another minute to compile.
@pytest.mark.parametrize("has_extras", [False, pytest.param(True, marks=pytest.mark.deep)])
@pytest.mark.parametrize("number", range(24))
def test_random_systems_look_the_same(number, has_extras):
    with warnings.catch_warnings(action="ignore"):
        follow(random_case(number, has_extras), *MODES[number % 6], 60, max_tasks=40, max_edges=80)


def test_a_long_episode_outgrows_its_slots_and_its_block_of_graphs():
    apps = [{"generated": {"tasks": 3, "seed": "job"}}]
    workload = {"apps": apps, "jobs": 300, "arrivals": {"process": "poisson", "mean_gap": 9}}
    assert follow(({"random_soc": {}}, workload), "flat", "pe", 905) == 2


def test_a_system_that_is_not_covered_falls_back_and_says_so():
    with pytest.warns(InputWarning, match="does not cover clusters, so these environments run on"):
        envs = make_vec({"random_cloud": {}}, {"random_batches": {}}, observation="graph")
    envs.reset(seed=0)
    assert envs.engine == "simpy"
    assert not envs.step(envs.action_masks().argmax(1))[-1]["masked_action"].any()


def test_bad_use_is_refused():
    envs = make_vec("classic_soc", "classic")
    with pytest.raises(gymnasium.error.ResetNeeded):
        envs.step([0, 0])
    envs.reset()
    for actions in ([0, 3], [0], [-1, 0], [0.5, 1]):
        with pytest.raises(ValueError, match="the actions must be in"):
            envs.step(actions)
    with pytest.raises(InputError, match="raise 'max_tasks'"):
        make_vec("classic_soc", "classic", observation="graph", max_tasks=5).reset()


CHIP = {"pes": {"fast": {"speed": 10}, "slow": {}}}
PAIR = {"tasks": {"a": {"time": 10}, "b": {"time": 20}}}


@pytest.mark.parametrize(("second", "jet"), [("on the slow PE", 20), ("its PE", 3), ("all", 3)])
def test_a_task_takes_an_idle_pe_or_waits(second, jet):
    env = SchedulingEnv(CHIP, PAIR, observation="graph", action="late")
    env.reset()
    assert env.action_masks().tolist() == [True] * 4 + [False] * 2
    env.step(0)
    assert env.action_masks().tolist() == [False, False, True, True, False, True]
    _, reward, over, _, info = env.step({"on the slow PE": 3, "its PE": 2, "all": 5}[second])
    if jet == 3:
        assert (reward, over) == (-1, False)
        *_, info = env.step(2)
    assert info["mean_jet"] == jet


def test_an_agent_that_binds_late_runs_as_a_scheduler():
    class Patient(AgentScheduler):
        observation, action = "graph", "late"

        def act(self, observation, mask):
            later = observation["pairs"][:-1, :, 2] + 1e9 * (1 - observation["mask"][:-1])
            return later.argmin()

    run = simulate(CHIP, PAIR, Patient)
    assert run.tasks[["resource", "assigned"]].to_numpy().tolist() == [["fast.0", 0], ["fast.0", 1]]
    assert simulate("ds3_soc", radio_mix(10), Patient).check() == []


def test_arrivals_that_bring_no_job_are_drawn_again():
    rare = {
        "apps": ["classic"],
        "arrivals": {"process": "poisson", "mean_gap": 300},
        "duration": 100,
    }
    assert follow(("classic_soc", rare), "flat", "pe", 60) > 4


def test_a_numpy_number_serves_as_a_seed():
    envs = make_vec("ds3_soc", radio_mix(2, 40))
    assert np.array_equal(envs.reset(seed=np.int64(3))[0], envs.reset(seed=3)[0])
