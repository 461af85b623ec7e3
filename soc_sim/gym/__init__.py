"""A Gymnasium environment over the engine, and a way to run its agents as schedulers."""

from soc_sim.errors import missing_extra

try:
    import gymnasium
except ImportError:
    raise missing_extra("learn", "soc_sim.gym") from None

from soc_sim.gym.agent import AgentScheduler
from soc_sim.gym.environment import SchedulingEnv, Transition

__all__ = ["AgentScheduler", "SchedulingEnv", "Transition"]

gymnasium.register(
    "soc_sim/Scheduling-v0",
    "soc_sim.gym:SchedulingEnv",
    vector_entry_point="soc_sim.gym.vector:vector_env",
)
