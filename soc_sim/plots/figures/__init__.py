"""The named figures. Each module here is one, under the module's name.

A module has `draw(results: ResultsFolder) -> Figure`, and may add these keyword arguments:
`runs` and `window` if it is drawn against time, `app` if it can show one application, `size` if
it can be resized, and `quick` if it can read less of a trace when nobody has asked for it. `--help`
imports this file, so it loads no library.
"""

from pkgutil import iter_modules

from soc_sim.errors import InputError


class NothingToDraw(InputError):
    """The runs lack what a figure needs, so a study leaves it out of its folder."""


def figure_names() -> list[str]:
    return [module.name for module in iter_modules(__path__)]
