"""The environment in each mode: Gymnasium's rules, the expert, and agents as schedulers."""

import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from soc_sim import InputWarning, simulate
from soc_sim.gym import AgentScheduler, SchedulingEnv
from soc_sim.schedulers.learned.layers import one_thread
from tests.builders import poisson

SOC = {"random_soc": {"pes": 3}}
DRAWN = {"random_dag": {"tasks": 12, "seed": "run"}}
STREAM = {"apps": ["classic"], "arrivals": {"process": "poisson", "mean_gap": 30}, "jobs": 12}
CLOUD = {"random_cloud": {"clusters": 3, "queues": 2}}, {"random_batches": {"count": 2}}
GRAPH = {"observation": "graph", "action": "task_and_pe"}
MODES = [{"observation": o, "action": a} for o in ("flat", "graph") for a in ("pe", "task_and_pe")]


def play(env, choose, seed=0):
    observation, _ = env.reset(seed=seed)
    rewards, over = [], False
    while not over:
        observation, reward, over, _, info = env.step(choose(observation))
        assert not info["masked_action"]
        rewards.append(reward)
    return info["mean_jet"], rewards


def test_the_environment_passes_check_env():
    workload = {"apps": ["wifi_tx"], "arrivals": poisson(60), "jobs": 3}
    workload |= {"capacity": 3, "when_full": "pause"}
    check_env(SchedulingEnv("ds3_soc", workload), skip_render_check=True)


def test_an_agent_earns_minus_its_jet_and_sees_the_same_as_a_scheduler():
    workload, seen = {"apps": ["range_detection"], "jobs": 3, "capacity": 2}, []

    class Last(AgentScheduler):
        def act(self, observation, mask):
            seen.append(observation)
            return np.flatnonzero(mask)[-1]

    env, agent, earned, done = SchedulingEnv("ds3_soc", workload), Last(), 0, False
    observation, _ = env.reset(seed=0)
    while not done:
        observation, reward, done, _, info = env.step(agent.act(observation, env.action_masks()))
        earned += reward
    jet = simulate("ds3_soc", workload, Last).summary["mean_jet"]
    assert (earned, info["mean_jet"]) == pytest.approx((-3 * jet, jet))
    assert np.array_equal(seen[:21], seen[21:])
    env.reset()
    assert env.step(15)[4]["masked_action"]


@pytest.mark.parametrize(
    ("system", "mode"),
    [*(((SOC, DRAWN), mode) for mode in MODES), (("classic_soc", STREAM), GRAPH), (CLOUD, GRAPH)],
)
def test_gymnasiums_checker_passes(system, mode):
    platform, workload = system
    env = gymnasium.make(
        "soc_sim/Scheduling-v0", platform=platform, workload=workload, render_mode="ansi", **mode
    ).unwrapped
    check_env(env)
    jet, rewards = play(env, lambda _: env.expert("eft"))
    assert -sum(rewards) / jet == pytest.approx(round(-sum(rewards) / jet))


def test_the_graph_is_the_applications():
    observation, _ = SchedulingEnv("classic_soc", "classic", **GRAPH).reset()
    edges = observation["edge_index"]
    assert (edges.shape, set(edges[1, edges[0] == 0])) == ((2, 15), {1, 2, 3, 4, 5})
    assert observation["run_times"][0] * 40 / 3 == pytest.approx([14, 16, 9])
    assert observation["mask"].sum(1).tolist() == [3] + [0] * 10


@pytest.mark.parametrize(("name", "makespan"), [("heft", 80), ("cpop", 86)])
def test_the_expert_gives_the_published_schedule(name, makespan):
    env = SchedulingEnv("classic_soc", "classic", **GRAPH)
    assert play(env, lambda _: env.expert(name))[0] == makespan


def test_following_anneal_gives_its_makespan():
    ratios = []
    for seed in range(4):
        app = {"random_dag": {"tasks": 20, "seed": seed}}
        env = SchedulingEnv(SOC, app, **GRAPH)
        own = simulate(SOC, app, {"name": "anneal", "duplicate": False}).summary["makespan"]
        ratios.append(play(env, lambda _, env=env: env.expert("anneal"))[0] / own)
    assert ratios == pytest.approx([1] * 4, abs=0.03)


def test_each_reset_draws_a_graph():
    env = SchedulingEnv(SOC, DRAWN, **GRAPH)
    first, second = (env.reset(seed=seed)[0]["run_times"] for seed in (1, None))
    assert not np.array_equal(first, second)
    assert np.array_equal(first, env.reset(seed=1)[0]["run_times"])


def one_for_each_job(transition):
    return len(transition.finished)


def test_a_pickled_environment_carries_on_with_the_users_reward():
    env = SchedulingEnv("classic_soc", STREAM, reward=one_for_each_job, **GRAPH)
    assert sum(play(env, lambda _: env.action_masks().argmax())[1]) == 12
    env.reset()
    for _ in range(25):
        env.step(env.action_masks().argmax())
    twin = pickle.loads(pickle.dumps(env))
    ours, theirs = (each.step(each.action_masks().argmax())[0] for each in (env, twin))
    assert all(np.array_equal(ours[name], theirs[name]) for name in ours)


def earliest_finish(observation):
    finish = observation["pairs"][..., 1] + observation["pairs"][..., 0]
    return np.where(observation["mask"], finish, np.inf).argmin()


def test_an_agent_runs_as_a_scheduler_just_as_in_the_environment():
    class Agent(AgentScheduler):
        observation, action = "graph", "task_and_pe"

        def act(self, observation, mask):
            return earliest_finish(observation)

    workload = {**STREAM, "arrivals": {"process": "periodic", "gap": 30}}
    run = simulate("classic_soc", workload, Agent())
    assert run.check() == []
    jet, _ = play(SchedulingEnv("classic_soc", workload, **GRAPH), earliest_finish)
    assert jet == pytest.approx(run.summary["mean_jet"])


@one_thread()
def test_maskable_ppo_learns_to_pick_task_and_pe():
    from sb3_contrib import MaskablePPO

    times = [{"p": 1, "q": 9}, {"p": 9, "q": 1}, {"p": 2, "q": 9}]
    app = {"tasks": {f"t{number}": {"time": time} for number, time in enumerate(times)}}
    env = SchedulingEnv({"pes": {"p": {}, "q": {}}}, app, **GRAPH)
    model = MaskablePPO("MultiInputPolicy", env, n_steps=128, learning_rate=3e-3, seed=0)

    def mean_jet():
        def act(observation):
            return model.predict(observation, action_masks=env.action_masks())[0]

        return np.mean([play(env, act)[0] for _ in range(20)])

    before = mean_jet()
    model.learn(768)
    assert mean_jet() < 4 < 8 < before


@pytest.mark.parametrize("seed", ["run", "job"])
def test_the_default_room_holds_the_largest_drawn_graph(seed):
    apps = [{"generated": {"tasks": {"from": 3, "to": 40}, "seed": seed}}]
    env = SchedulingEnv(
        {"random_soc": {}}, {"apps": apps}, observation="graph", action="task_and_pe"
    )
    shown = [env.reset(seed=number)[0]["mask"].any(1).sum() for number in range(40)]
    assert env.max_tasks == 40
    assert len(set(shown)) > 3


PERIODIC = {
    "apps": [{"app": "wifi_tx", "period": 100}, {"app": "range_detection", "period": 70}],
    "duration": 600,
}


def test_an_expert_that_would_fill_gaps_in_queues_warns_and_plans_without_them():
    env = SchedulingEnv("ds3_soc", PERIODIC, action="task_and_pe")
    with pytest.warns(InputWarning, match="heft would move or overtake"):
        jet, _ = play(env, lambda _: env.expert("heft"))
    assert jet == pytest.approx(simulate("ds3_soc", PERIODIC, "heft").summary["mean_jet"], 0.02)
