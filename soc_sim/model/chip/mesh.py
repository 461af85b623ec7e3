"""A mesh: PEs on a grid of tiles, with a link each way between neighbours."""

from collections.abc import Sequence
from itertools import count, pairwise
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field

from soc_sim.model.fields import Count, Invalid, Model, Name, PositiveCount, Shared

MAX_TILES = 4096

Tile = tuple[int, int]


def _is_a_pair(tile: Any) -> Any:
    if not isinstance(tile, list | tuple) or len(tile) != 2:
        raise Invalid("write a tile as [row, column], counting from 0")
    return tile


class Mesh(Model):
    columns: PositiveCount = Field(le=MAX_TILES)
    at: dict[Name, Annotated[tuple[Count, Count], BeforeValidator(_is_a_pair)]] = Field(
        {}, description="PE: [row, column], from 0. The others fill the free tiles row by row."
    )

    def tiles(self, pes: Sequence[str]) -> list[Tile]:
        for name, (_, column) in self.at.items():
            if column >= self.columns:
                problem = f"the columns are 0 to {self.columns - 1}"
                raise Invalid(f"{problem}; write [row, column], counting from 0", "at", name)
        taken = {self.at[name] for name in pes if name in self.at}
        free = (tile for n in count() if (tile := divmod(n, self.columns)) not in taken)
        tiles = [self.at.get(name) or next(free) for name in pes]
        if (max(tiles)[0] + 1) * self.columns > MAX_TILES:
            raise Invalid(f"a mesh has at most {MAX_TILES:,} tiles; place the PEs closer together")
        return tiles


class Grid(Shared):
    """Its links are numbered from 0, in the order of `link_names`."""

    def __init__(self, mesh: Mesh, pes: Sequence[str]) -> None:
        self.tiles = tiles = mesh.tiles(pes)
        self.rows, self.columns = (max(each) + 1 for each in zip(*tiles, strict=True))
        places = np.array(tiles)
        self.hops = abs(places[:, None] - places).sum(2)
        """[source, target]."""
        self.links = [
            ((row, column), (row + down, column + right))
            for row in range(self.rows)
            for column in range(self.columns)
            for down, right in ((0, 1), (0, -1), (1, 0), (-1, 0))
            if 0 <= row + down < self.rows and 0 <= column + right < self.columns
        ]
        self._numbers = {link: number for number, link in enumerate(self.links)}
        # A tile goes by its first PE.
        names = dict(reversed(list(zip(tiles, pes, strict=True))))
        ends = (
            [names.get(tile) or f"({tile[0]} {tile[1]})" for tile in link] for link in self.links
        )
        self.link_names = [f"{source}=>{target}" for source, target in ends]
        self._paths: dict[tuple[int, int], list[int]] = {}

    def path(self, source: int, target: int) -> list[int]:
        """The links from one PE to another: along its row, and then along the other's column."""
        if (source, target) not in self._paths:
            (row, column), (last_row, last_column) = self.tiles[source], self.tiles[target]
            way = [(row, each) for each in range(column, last_column, _step(column, last_column))]
            way += [(each, last_column) for each in range(row, last_row, _step(row, last_row))]
            hops = pairwise([*way, (last_row, last_column)])
            self._paths[source, target] = [self._numbers[hop] for hop in hops]
        return self._paths[source, target]

    def on_links(self, sources: np.ndarray, targets: np.ndarray, volumes: np.ndarray) -> np.ndarray:
        """What those transfers put on each link."""
        pairs, place = np.unique(sources * len(self.tiles) + targets, return_inverse=True)
        paths = [self.path(*divmod(pair, len(self.tiles))) for pair in pairs.tolist()]
        links = np.array([link for path in paths for link in path], int)
        amounts = np.bincount(place, volumes, len(pairs)).repeat(list(map(len, paths)))
        return np.bincount(links, amounts, len(self.links))


def _step(start: int, end: int) -> int:
    return 1 if start <= end else -1
