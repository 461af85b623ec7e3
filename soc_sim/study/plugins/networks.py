"""A user's torch module may stand where a scheduler's class does."""

import sys
from typing import Any


def as_scheduler(target: Any) -> Any:
    """The scheduler that runs and trains it, if it is such a module; otherwise itself."""
    torch = sys.modules.get("torch")
    is_module = torch and isinstance(target, type) and issubclass(target, torch.nn.Module)
    if not is_module or hasattr(target, "decide"):
        return target
    from soc_sim.schedulers.learned.agents.pair_policy import scheduler_of

    return scheduler_of(target)
