"""The values on an `add_new_resource` line, which are keyed or, in older files, positional."""

from soc_sim.errors import nearest
from soc_sim.formats.line_reader import Line
from soc_sim.importers.ds3.forks import MISSPELT, has_figure
from soc_sim.importers.project import Project

_KEYS = (
    "resource_type",
    "resource_name",
    "resource_id",
    "capacity",
    "num_supported_functionalities",
    "dvfs_mode",
)
_OPTIONAL = "dvfs_mode"
_POSITIONAL_ID = 3


def resource_values(line: Line, project: Project) -> Line:
    """The type, name, id, capacity, number of rows and mode, in that order."""
    if has_figure(line, _POSITIONAL_ID):
        values, others = line.words[1 : len(_KEYS) + 1], line.words[len(_KEYS) + 1 :]
    else:
        spots = _key_spots(line)
        values = [line.word(spots[key] + 1, f"the {key}") for key in _KEYS if key in spots]
        taken = {0, *spots.values(), *(spot + 1 for spot in spots.values())}
        others = [word for index, word in enumerate(line.words) if index not in taken]
    if others:
        project.left_out("further words on add_new_resource", " ".join(others))
    return line._replace(words=values)


def _key_spots(line: Line) -> dict[str, int]:
    """DS3 goes by position, so real files misspell the keys, while its forks insert their own."""
    spots: dict[str, int] = {}
    free = dict(enumerate(word.casefold() for word in line.words))

    def take(key: str, index: int) -> None:
        spots[key] = index
        del free[index]
        free.pop(index + 1, None)

    del free[0]
    for index, word in list(free.items()):
        if index in free and word in _KEYS:
            if word in spots:
                raise line.place.error(f"{word} is given twice; remove one")
            take(word, index)
    for key in _KEYS:
        if key not in spots and (match := nearest(key, free.values(), MISSPELT)):
            take(key, next(index for index, word in free.items() if word == match))
    usual = {key: 1 + 2 * order for order, key in enumerate(_KEYS)}
    in_usual_order = spots.items() <= usual.items()
    for key in [key for key in _KEYS if key not in spots]:
        if in_usual_order and usual[key] in free:
            take(key, usual[key])
        elif key != _OPTIONAL:
            raise line.place.error(f"cannot tell which value is the {key}; write {key} before it")
    return spots
