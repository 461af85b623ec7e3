"""A DS3 SoC as a platform."""

from collections import Counter
from collections.abc import Container
from itertools import combinations_with_replacement
from typing import Any

from soc_sim.errors import nearest
from soc_sim.formats.line_reader import Line
from soc_sim.formats.validation import located
from soc_sim.importers.ds3.frequency import frequency_keys
from soc_sim.importers.ds3.power import add_power
from soc_sim.importers.ds3.power_settings import PowerSettings
from soc_sim.importers.ds3.resources import CommBands, SocResource, read_resources
from soc_sim.importers.platform import platform_mapping
from soc_sim.importers.project import Project
from soc_sim.model.chip.pe_type import PEType
from soc_sim.model.chip.platform import MAX_PES

_UNLISTED_BANDWIDTH = 1


class Soc:
    def __init__(
        self, lines: list[Line], kernels: Container[str], settings: PowerSettings, project: Project
    ) -> None:
        self._source = lines[0].place.source
        self._project = project
        resources, bandwidths = read_resources(lines, kernels, project)
        self._pes = self._named_pes(resources)
        if not 1 <= len(self._pes) <= MAX_PES:
            raise lines[-1].place.error(f"an SoC needs 1 to {MAX_PES:,} resources that run tasks")
        pes = {
            name: {
                "count": pe.cores,
                **({"accelerator": True} if pe.is_accelerator else {}),
                **frequency_keys(pe, settings, project),
            }
            for name, pe in self._pes.items()
        }
        project.platform = platform_mapping("us", pes, self._interconnect(bandwidths))
        project.read("the PEs", *(f"{pe.cores} {name}" for name, pe in self._pes.items()))
        add_power(self._pes, settings, project)
        for name, pe in self._pes.items():
            with located(None, pe.place):
                PEType.model_validate(pes[name])

    def can_run(self, task: Line) -> bool:
        return any(task.words[0] in pe.times for pe in self._pes.values())

    def times_of(self, task: Line) -> dict[str, float]:
        kernel = task.words[0]
        times = {name: pe.times[kernel] for name, pe in self._pes.items() if kernel in pe.times}
        if not times:
            match = nearest(kernel, (name for pe in self._pes.values() for name in pe.times))
            fix = f"did you mean {match!r}?" if match else "add a row for it there"
            raise task.place.error(f"no resource in {self._source} can run {kernel!r}; {fix}")
        self._take_watts(kernel)
        return times

    def _take_watts(self, kernel: str) -> None:
        """The platform lists the watts of only those kernels that a job uses."""
        for name, pe in self._pes.items():
            power = self._project.platform["pes"][name].get("power", {})
            if "kernels" in power and kernel in pe.task_watts:
                power["kernels"][kernel] = pe.task_watts[kernel]

    def _named_pes(self, resources: list[SocResource]) -> dict[str, SocResource]:
        uses = Counter(resource.name for resource in resources)
        pes = {}
        for resource in resources:
            if not resource.is_pe:
                self._project.left_out("memories and caches", resource.name)
                continue
            if not resource.cores:
                resource.cores = 1
                self._project.changed("a capacity of 0 is one core, as in DS3", resource.name)
            suffix = "" if uses[resource.name] == 1 else f"#{resource.number}"
            pes[resource.name + suffix] = resource
        return pes

    def _interconnect(self, bandwidths: CommBands) -> dict[str, Any]:
        pairs: dict[tuple[str, str], float] = {}
        for (one, first), (other, second) in combinations_with_replacement(self._pes.items(), 2):
            if one == other and first.cores == 1:
                continue
            ends = frozenset((first.number, second.number))
            pairs[one, other], place = bandwidths.get(ends, (_UNLISTED_BANDWIDTH, first.place))
            if not pairs[one, other]:
                raise place.error(f"no data could pass between {one} and {other}; raise the 0")
            if ends not in bandwidths:
                self._project.read("no comm_band, so bandwidth 1 as in DS3", f"{one}-{other}")
        usual = Counter(pairs.values()).most_common(1)[0][0] if pairs else None
        links = [
            {"between": list(ends), "bandwidth": bandwidth}
            for ends, bandwidth in pairs.items()
            if bandwidth != usual
        ]
        return {"bandwidth": usual, "round_down": True, "links": links}
