"""A PE runs one task at a time."""

from collections.abc import Iterator

import numpy as np

from .numeric import before, where
from .tables import Rows


def check_occupancy(rows: Rows) -> Iterator[str]:
    order = np.lexsort((rows.finish, rows.start, rows.pe))
    for on_pe in np.split(order, where(np.diff(rows.pe[order]) != 0) + 1):
        finish = rows.finish[on_pe]
        # A long task can cover several later ones, so compare with the last to finish so far.
        is_latest = finish == np.maximum.accumulate(finish)
        latest = np.maximum.accumulate(np.where(is_latest, np.arange(len(on_pe)), 0))
        earlier, later = on_pe[latest[:-1]], on_pe[1:]
        starts_inside = before(rows.start[later], rows.finish[earlier])
        for pair in where(starts_inside & before(rows.start[earlier], rows.finish[later])):
            yield rows.says(later[pair], f"overlaps {rows.label(earlier[pair])}")
