"""The learners learn, their rewards are the stated ones, and known defects stay out."""

import math
from collections import Counter
from concurrent.futures import Future
from contextlib import closing

import numpy as np
import pytest
import torch

from soc_sim import InputWarning, simulate
from soc_sim.api import scenario_of
from soc_sim.model.fields import SEED_LIMIT
from soc_sim.schedulers.catalogue import BUNDLED
from soc_sim.schedulers.learned.agents.decima import Decima
from soc_sim.schedulers.learned.agents.masa import Masa, completion_rewards
from soc_sim.schedulers.learned.agents.scarl import Scarl
from soc_sim.schedulers.learned.agents.socrates import (
    Socrates,
    clock_returns,
)
from soc_sim.schedulers.learned.policy import Transition
from soc_sim.schedulers.learned.training import ppo
from soc_sim.schedulers.learned.training.episodes import Episode, EpisodeConfig, roll_out
from soc_sim.schedulers.learned.training.ppo import RolloutBuffer, losses
from tests.builders import cpus, poisson

LEARNERS = [Masa, Decima, Socrates, Scarl]
LINKED_PES = {"pes": {"a": {}, "b": {}}, "interconnect": {"bandwidth": 1}}
CLASSIC = "classic_soc", {"apps": ["classic"], "arrivals": poisson(40), "jobs": 9, "capacity": 3}


def order_problem(lead_time):
    """Starting with `lead` frees `tail` to run beside `filler`; the other way takes 8 longer."""
    tasks = {"filler": {"time": {"a": 8}}, "lead": {"time": {"a": lead_time}}}
    return {"tasks": {**tasks, "tail": {"time": {"b": 20}, "after": "lead"}}}, lead_time + 20


def mapping_problem():
    """The quick PE for `first` is a trap: its data then takes 30 to reach `second`."""
    tasks = {
        "first": {"time": {"a": 1, "b": 4}},
        "second": {"time": {"b": 2}, "after": {"first": 30}},
    }
    return {"tasks": tasks}, 6


VARIANTS = [
    ("masa", order_problem(9), {"rda": False}),
    ("masa", order_problem(9), {"shared_arrivals": 1}),
    ("masa", order_problem(9), {"asynchronous": True, "agents": 2}),
    ("socrates", mapping_problem(), {"preset": "plain"}),
]


class InThisProcess:
    """In place of the agents' processes, each of which would import torch."""

    def __init__(self, agents): ...

    def submit(self, function, *arguments):
        future = Future()
        future.set_result(function(*arguments))
        return future

    def shutdown(self, kill_workers): ...


def trainer_of(learner, system=CLASSIC, **recipe):
    recipe = learner.recipe.model_validate({"episodes": 4, "validation_episodes": 2, **recipe})
    return learner.trainer(recipe, [scenario_of(*system)])


@pytest.mark.parametrize(
    ("name", "problem", "more"),
    [
        ("masa", order_problem(9), {}),
        ("decima", order_problem(9), {}),
        ("socrates", mapping_problem(), {}),
        ("scarl", mapping_problem(), {}),
        *(
            pytest.param(name, problem, more, marks=pytest.mark.deep)
            for name, problem, more in VARIANTS
        ),
    ],
)
def test_each_learner_finds_the_known_best_policy_from_a_wrong_start(name, problem, more):
    app, best = problem

    def makespan(seed, iterations):
        recipe = {"seed": seed, "iterations": iterations, "episodes": 16, "validation_episodes": 1}
        return simulate(LINKED_PES, app, {"name": name, "train": recipe | more}).summary["makespan"]

    unlucky = next(seed for seed in range(20) if makespan(seed, 0) > best)
    assert makespan(unlucky, 15) == best


@pytest.mark.parametrize(("name", "problem", "more"), VARIANTS)
def test_each_variant_leans_towards_the_best_policy(name, problem, more, monkeypatch):
    monkeypatch.setattr(ppo, "ProcessPoolExecutor", InThisProcess)
    app, best = problem

    def share_of_best(trainer):
        configs = trainer.curriculum.validation() * 50
        episodes = roll_out(trainer.network, configs, np.random.default_rng(0))
        return np.mean([episode.jets() == best for episode in episodes])

    # The share swings from iteration to iteration, and a training keeps its best weights.
    gains = []
    for seed in range(3):
        trainer = trainer_of(
            BUNDLED[name].load(), (LINKED_PES, app), episodes=16, seed=seed, **more
        )
        before = share_of_best(trainer)
        with closing(trainer):
            shares = []
            for iteration in range(3):
                trainer.step(iteration)
                shares.append(share_of_best(trainer))
        gains.append(max(shares) - before)
    assert min(gains) > 0.2


def test_one_asynchronous_agent_learns_what_a_synchronous_one_does():
    scenarios = [scenario_of("classic_soc", {"apps": ["classic"]})]
    recipe = Masa.recipe(episodes=8, epochs=3, decay=False, learning_rate=1e-3)
    here, there = (Masa.trainer(recipe, scenarios) for _ in range(2))
    with closing(there):
        for seed in range(2):
            buffer = here.collect(np.random.default_rng(seed).spawn(1)[0], 0, recipe.episodes)
            for _ in buffer.gradients(0):
                here.optimiser.step()
            there._take_a_push(np.random.default_rng(seed), 0)
    assert here.has_updated_weights
    torch.testing.assert_close(there.network.state_dict(), here.network.state_dict())


@pytest.mark.parametrize(
    ("key", "settings"),
    [("discount", {"discount": 0.9}), ("shared_arrivals", {"rda": False, "shared_arrivals": 2})],
)
def test_a_key_that_the_reward_does_not_use_gets_a_warning(key, settings):
    recipe = {"iterations": 0, "validation_episodes": 1, **settings}
    with pytest.warns(InputWarning, match=f"'{key}' does nothing"):
        simulate("classic_soc", "classic", {"name": "masa", "train": recipe})


def test_rda_credits_each_action_with_the_completions_during_its_own_task():
    # At 0, long (0-10) and short (0-4) are placed. At 4, x (4-6) and y (6-12) are.
    steps = [
        Transition(time, None, [], 0, task) for time, task in zip([0, 0, 4, 4], "lsxy", strict=True)
    ]
    episode = Episode(None, steps, task_finishes={"s": 4, "x": 6, "l": 10, "y": 12})
    assert list(completion_rewards(episode, rda=True)) == [3, 1, 1, 3]
    assert list(completion_rewards(episode, rda=False)) == [1, 1, 3, 3]


def test_rda_in_a_real_episode():
    system = cpus(2), {"tasks": {"long": {"time": 10}, "short": {"time": 4}}}
    policy, config = (
        trainer_of(Masa, system).network,
        EpisodeConfig(scenario_of(*system), 0, math.inf),
    )
    episodes = roll_out(policy, [config] * 20, np.random.default_rng(0))
    for rda, expected in (
        (True, {("long", 2), ("short", 1)}),
        (False, {("long", 2), ("short", 2)}),
    ):
        assert {(e.steps[0].task.name, *completion_rewards(e, rda)) for e in episodes} == expected


def test_socrates_return_in_closed_form_equals_the_sum_over_ticks():
    ticks = sum(0.98**tick * (-0.5 + 50 * (tick + 3 in (10, 40))) for tick in range(3000))
    closed = clock_returns(np.array([3.0]), np.array([2.0, 10, 40, math.inf]), 0.98, 1)
    assert closed == pytest.approx([ticks])


def test_socrates_judges_an_episode_against_the_others_on_its_arrivals():
    def episode(seed, finish):
        return Episode(
            EpisodeConfig(None, seed, 1), [Transition(0, None, [], 0, None)], {"job": finish}
        )

    recipe = Socrates.recipe(discount=0.5, discount_unit=1)
    returns = Socrates.returns([episode(0, 1), episode(0, 2), episode(1, 3)], recipe, None)
    assert np.concatenate(returns) == pytest.approx([1 / 2 - 1 / 4, 1 / 4 - 1 / 2, 1 / 8])


def test_a_brief_imitation_teaches_socrates_to_use_the_accelerators():
    recipe = {"iterations": 12, "imitation": 1, "episodes": 4, "minibatches": 4}
    recipe["validation_episodes"] = 1
    met, learned = (
        simulate("ds3_soc", "wifi_rx", scheduler).summary["makespan"]
        for scheduler in ("met", {"name": "socrates", "train": recipe})
    )
    assert learned < 1.5 * met


def test_episodes_grow_and_use_seeds_that_no_run_can_have():
    curriculum = trainer_of(Masa, preset="paper").curriculum
    rng = np.random.default_rng(0)
    early, late = (curriculum.draw(rng, progress, 2000) for progress in (0, 0.5))
    assert np.mean([s.horizon for s in early]) == pytest.approx(1000, rel=0.1)
    assert np.std([s.horizon for s in late]) == pytest.approx(10_000, rel=0.1)
    training, validation = ({s.seed for s in each} for each in (early, curriculum.validation()))
    assert min(training | validation) >= SEED_LIMIT
    assert not training & validation
    fixed = trainer_of(Masa, preset="paper", early_termination=False, random_lengths=False)
    assert fixed.curriculum.draw(rng, 0, 1)[0].horizon == 10_000


@pytest.mark.parametrize(
    ("learner", "count", "sizes"), [(Masa, 17, [9, 8]), (Decima, 32, [16, 16]), (Scarl, 2, [1, 1])]
)
def test_the_episodes_of_a_group_share_their_arrivals(learner, count, sizes):
    configs = trainer_of(learner).curriculum.draw(np.random.default_rng(0), 1, count)
    assert list(Counter(config.seed for config in configs).values()) == sizes


@pytest.mark.parametrize("learner", LEARNERS)
def test_an_episode_without_sampling_is_the_schedulers_own_run(learner):
    scenario = scenario_of(*CLASSIC)
    policy = learner(learner.bundled_weights(scenario)).network
    (episode,) = roll_out(policy, [EpisodeConfig(scenario, 0, math.inf)], None)
    summary = simulate(*CLASSIC, learner.name).summary
    assert episode.jets().mean() == pytest.approx(summary["mean_jet"])
    assert len(episode.task_finishes) == 9 * 10


def test_socrates_trains_from_a_full_queue():
    trainer = trainer_of(Socrates)
    (config,) = trainer.curriculum.draw(rng := np.random.default_rng(0), 1, 1)
    assert list(roll_out(trainer.network, [config], rng)[0].admissions()[:3]) == [0, 0, 0]


@pytest.mark.parametrize("learner", [Masa, Decima, Scarl])
def test_the_sampled_order_reaches_the_mapper(learner):
    system = cpus(), {"tasks": {name: {"time": 1} for name in "abc"}}
    config = EpisodeConfig(scenario_of(*system), 0, math.inf)
    orders = set()
    for episode in roll_out(
        trainer_of(learner, system).network, [config] * 60, np.random.default_rng(0)
    ):
        ran = list(episode.task_finishes)
        assert [step.task for step in episode.steps] == ran[:2]
        orders.add(tuple(task.name for task in ran))
    assert len(orders) == 6


@pytest.mark.parametrize("learner", LEARNERS)
def test_a_batch_scores_each_observation_as_it_would_alone(learner):
    system = "ds3_soc", {"apps": ["wifi_tx", "range_detection"], "jobs": 4, "capacity": 3}
    policy = trainer_of(learner, system).network
    (episode,) = roll_out(
        policy, [EpisodeConfig(scenario_of(*system), 1, math.inf)], np.random.default_rng(0)
    )
    together, _ = policy(policy.collate([step.observation for step in episode.steps]))
    for step, row in zip(episode.steps, together, strict=True):
        alone = policy(policy.collate([step.observation]))[0][0]
        assert torch.allclose(alone[list(step.options)], row[list(step.options)], atol=1e-5)


def buffer_of(trainer):
    return trainer.collect(np.random.default_rng(0), 1, 4)


@pytest.mark.parametrize("learner", LEARNERS)
def test_the_update_reinforces_the_actions_that_were_taken(learner):
    trainer, rng = trainer_of(learner, minibatches=1), np.random.default_rng(0)
    played = roll_out(trainer.network, trainer.curriculum.draw(rng, 1, 4), rng)
    buffer = RolloutBuffer(trainer.network, played, learner.returns, trainer.recipe, rng)
    (batch,) = buffer.minibatches
    taken = [step.choice for e in played for step in e.steps if step.time < e.config.horizon]
    assert sorted(batch.choices[:, 0].tolist()) == sorted(taken)
    batch.advantages = torch.ones_like(batch.advantages)
    actor, *_, before = losses(trainer.network, batch)
    actor.backward()
    torch.optim.SGD(trainer.network.parameters(), 1e-2).step()
    assert losses(trainer.network, batch)[3] > before


@pytest.mark.parametrize("learner", [Masa, Socrates])
def test_the_advantage_is_detached(learner):
    trainer = trainer_of(learner)
    actor, critic, *_ = losses(trainer.network, buffer_of(trainer).minibatches[0])
    weights = list(trainer.network.critic.parameters())
    assert set(torch.autograd.grad(actor, weights, retain_graph=True, allow_unused=True)) == {None}
    assert any(part.any() for part in torch.autograd.grad(critic, weights))


@pytest.mark.parametrize("learner", LEARNERS)
def test_every_gradient_is_clipped(learner):
    trainer = trainer_of(learner, gradient_norm=1e-4, minibatches=3, epochs=1)
    norms = [
        torch.cat(
            [w.grad.flatten() for w in trainer.network.parameters() if w.grad is not None]
        ).norm()
        for _ in buffer_of(trainer).gradients(1)
    ]
    assert norms == pytest.approx([1e-4] * 3, rel=0.01)
