"""The PEs of a platform and the time that data takes between them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .numeric import Floats, Ints

# Keeps a whole number that division left just short from losing a time unit.
_ROUND_DOWN_GUARD = 1e-9


class Hardware:
    def __init__(self, platform: Mapping[str, Any]) -> None:
        self.pe_index: dict[str, int] = {}
        pes_named: dict[str, list[int]] = {}
        types: list[int] = []
        for type_index, (kind, spec) in enumerate(platform["pes"].items()):
            pes_named[kind] = []
            for number in range(spec["count"]):
                pe = self.pe_index[f"{kind}.{number}"] = len(types)
                pes_named[kind].append(pe)
                pes_named[f"{kind}.{number}"] = [pe]
                types.append(type_index)
        self.type_of_pe: Ints = np.array(types, dtype=np.intp)
        self._wire(platform["interconnect"], pes_named)

    def _wire(self, interconnect: Mapping[str, Any], pes_named: Mapping[str, list[int]]) -> None:
        shape = (len(self.pe_index), len(self.pe_index))
        bandwidth, latency = interconnect["bandwidth"] or np.inf, interconnect["latency"]
        self._bandwidth = np.full(shape, bandwidth, dtype=float)
        self._latency = np.full(shape, latency, dtype=float)
        self._round_down = interconnect["round_down"]
        for link in interconnect["links"]:
            ends = link["between"]
            for source, target in [ends, ends[::-1]] if ends else [(link["from"], link["to"])]:
                pairs = np.ix_(pes_named[source], pes_named[target])
                self._bandwidth[pairs] = link["bandwidth"] or bandwidth
                self._latency[pairs] = latency if link["latency"] is None else link["latency"]

    def transfer_time(self, source: Ints, target: Ints, volume: Floats) -> Floats:
        time = self._latency[source, target] + volume / self._bandwidth[source, target]
        if self._round_down:
            time = np.floor(time + _ROUND_DOWN_GUARD)
        return np.where(source == target, 0.0, time)
