"""The sweep finds the front that comparing every pair does."""

import numpy as np
import pytest

from soc_sim.comparison.designs import undominated


@pytest.mark.parametrize("figures", [1, 2, 3])
@pytest.mark.parametrize("seed", range(5))
def test_the_front_is_that_of_the_definition_with_ties(figures, seed):
    points = np.random.default_rng(seed).integers(0, 8, (300, figures)).astype(float)
    points[:, -1] -= points[:, :-1].sum(1)
    beaten = [((points <= each).all(1) & (points < each).any(1)).any() for each in points]
    assert undominated(points) == [not each for each in beaten]
