"""The size that a user asks of a figure."""

from soc_sim.errors import InputError

_LARGEST = 50

Size = tuple[float, float]
"""A whole figure's width and height, in inches."""


def check_size(size: Size) -> None:
    if not all(0 < side <= _LARGEST for side in size):
        raise InputError(f"a figure's size is in inches, above 0 and up to {_LARGEST}")


def require_room(room: float, least: float, fix: str) -> None:
    if room < least:
        raise InputError(f"that size leaves no room for the figure's panels; make it {fix}")
