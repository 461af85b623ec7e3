"""How many steps a second the vector environment takes, and that a plain loop learns through it."""

import re
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from benchmarks.common import Scorecard, best_in_turns, radio_mix, timed
from soc_sim.gym import SchedulingEnv

GUIDE = Path(__file__).parents[1] / "docs/guides/learning.md"
SYSTEM = {"platform": "ds3_soc", "workload": radio_mix(100)}


def seconds_per_step(env: Any, steps: int) -> float:
    """With random legal actions, and with the resets that fall due."""
    rng, count = np.random.default_rng(0), getattr(env, "num_envs", 0)

    def play() -> None:
        for _ in range(steps):
            masks = env.action_masks()
            over = env.step((rng.random(masks.shape, np.float32) + masks).argmax(-1))[2]
            if not count and over:
                env.reset()

    env.reset(seed=0)
    return timed(play) / steps / (count or 1)


if __name__ == "__main__":
    card = Scorecard()
    for observation, steps, target, held in (("flat", 4_000, 25, 19), ("graph", 400, 10, None)):
        single = SchedulingEnv(**SYSTEM, observation=observation)
        many = gymnasium.make_vec("soc_sim/Scheduling-v0", 256, **SYSTEM, observation=observation)
        one, each = best_in_turns(
            partial(seconds_per_step, single, 4_000),
            partial(seconds_per_step, many.unwrapped, steps),
        )
        rates = f"{1 / each:,.0f} against {1 / one:,.0f} a second"
        card.at_least(f"steps, {observation}: {rates}", one / each, target, held)
    (loop,) = re.findall(r"```python\n(# ppo.py\n.*?)```", GUIDE.read_text(), re.DOTALL)
    exec(loop, scope := {"__name__": "guide"})
    jets = scope["train"](150)
    first, last = np.mean(jets[:256]), np.mean(jets[-256:])
    card.at_most(f"the guide's loop: a mean JET of {last:.0f} over {first:.0f}", last / first, 0.5)
    card.finish()
