"""Python's cycle collector, tuned for work that keeps very many small objects alive."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_ALLOCATIONS_BETWEEN_COLLECTIONS = 20_000


@contextmanager
def fewer_collections() -> Iterator[None]:
    """At the default rate, scanning a large graph again and again takes most of a run's time.

    The collector must stay on, since a finished job and its tasks refer to each other.
    """
    usual = gc.get_threshold()
    if 0 < usual[0] < _ALLOCATIONS_BETWEEN_COLLECTIONS:
        gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS, *usual[1:])
    try:
        yield
    finally:
        gc.set_threshold(*usual)
