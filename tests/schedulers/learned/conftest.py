import pytest

from soc_sim.schedulers.learned.layers import one_thread


@pytest.fixture(autouse=True)
def _one_thread():
    """As in training. On a busy machine, torch's idle threads cost more than the work does."""
    with one_thread():
        yield
