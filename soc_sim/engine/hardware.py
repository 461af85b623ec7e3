"""What the simulation loop needs of the hardware, be it PEs or clusters."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from soc_sim.engine.state import Blueprint, Copy, Station
from soc_sim.interface import View


class Horizon:
    """The present, as the scheduler's view knows it."""

    def __init__(self) -> None:
        self.now = 0.0
        self.earliest = 0.0
        """When the next placement would take effect: later than now, if deciding takes time."""


class Hardware(ABC):
    resources: Sequence[Station]
    horizon: Horizon
    view: View
    can_duplicate = True
    uncertain = False
    """Whether things can turn out otherwise than forecast."""

    @abstractmethod
    def blueprint(self, job: int, app: int) -> Blueprint: ...

    @abstractmethod
    def place(self, copy: Copy, follower: Copy | None) -> None: ...

    @abstractmethod
    def withdraw(self, copy: Copy) -> None: ...

    def note_drift(self) -> None:  # noqa: B027
        """Called before each decision when `uncertain`."""
