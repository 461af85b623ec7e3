"""`train: {seeds: 5}`: one entry that stands for several trainings."""

from dataclasses import replace

from pydantic import Field

from soc_sim.formats.validation import located
from soc_sim.model.fields import Count, Model, PositiveCount
from soc_sim.study.plugins.plugin import Plugin

MOST_TRAININGS = 100


class _Seeds(Model):
    seeds: PositiveCount = Field(le=MOST_TRAININGS)
    seed: Count = 0
    """The first."""


def one_for_each_training(plugin: Plugin) -> list[Plugin]:
    if not plugin.train or "seeds" not in plugin.train:
        return [plugin]
    with located(plugin.train, plugin.train.place):
        given = _Seeds.model_validate(
            {k: v for k, v in plugin.train.items() if k in ("seed", "seeds")}
        )
    plugins = []
    for seed in range(given.seed, given.seed + given.seeds):
        train = plugin.train.clone()
        del train["seeds"]
        train.put("seed", seed, train.places["seeds"])
        plugins.append(
            replace(plugin, train=train, training_seed=seed if given.seeds > 1 else None)
        )
    return plugins
