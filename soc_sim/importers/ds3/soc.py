"""A DS3 SoC as a platform: its PEs, links, frequencies, power and heat."""

import re
from collections import Counter
from collections.abc import Container
from itertools import combinations_with_replacement
from math import exp
from statistics import fmean
from typing import Any

import yaml

from soc_sim.errors import nearest
from soc_sim.formats.files import bundled
from soc_sim.formats.validation import located
from soc_sim.importers.ds3.config import PowerSettings
from soc_sim.importers.ds3.resources import CommBands, SocResource, read_resources
from soc_sim.importers.lines import Line
from soc_sim.importers.platform import interconnect_of, platform_mapping
from soc_sim.importers.project import Project
from soc_sim.model.chip.pe_type import PEType
from soc_sim.model.chip.platform import MAX_PES
from soc_sim.model.chip.power import Ondemand

_UNLISTED_BANDWIDTH = 1
_NO_CAP = "-1"
_KELVIN = 273
# The leakage constants are for four big cores, and a little core is a quarter of a big one.
_BIG_SHARE, _LITTLE_SHARE = 1 / 4, 1 / 16
# DS3 has its base power and its thermal model in its source. Our copy is in this platform.
_ODROID = "ds3_dvfs"
_ODROID_TYPES = (("BIG", "a15"), ("LTL", "a7"))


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
                **_frequency_keys(pe, settings, project),
            }
            for name, pe in self._pes.items()
        }
        project.platform = platform_mapping("us", pes, self._interconnect(bandwidths))
        project.read("the PEs", *(f"{pe.cores} {name}" for name, pe in self._pes.items()))
        _add_power(self._pes, settings, project)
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
        return interconnect_of(pairs, round_down=True)


def _frequency_keys(pe: SocResource, settings: PowerSettings, project: Project) -> dict[str, Any]:
    keys: dict[str, Any] = {}
    if (governor := _governor(pe, project)) != "performance":
        keys["governor"] = governor
        project.read("the governors", f"{pe.name} {pe.mode}")
    ondemand = {
        "period": settings.sampling_rate,
        "up": settings.util_high_threshold,
        "down": settings.util_low_threshold,
    }
    usual = Ondemand()
    is_usual = ondemand == {"period": usual.period_in("us"), "up": usual.up, "down": usual.down}
    # Kept under any governor, for a later sweep of it.
    if len(pe.millivolts) > 1 and not is_usual:
        keys["ondemand"] = ondemand
    if pe.millivolts:
        points = sorted(pe.millivolts.items())
        keys["levels"] = [{"mhz": mhz, "volts": mv / 1000} for mhz, mv in points]
    return keys


def _governor(pe: SocResource, project: Project) -> str | float:
    constant = re.fullmatch(r"constant-([0-9]+)", pe.mode)
    if pe.mode in ("performance", "none", ""):
        return "performance"
    if not pe.millivolts or not (constant or pe.mode in ("powersave", "ondemand")):
        project.changed(f"{pe.mode!r} becomes the top frequency, for", pe.name)
        return "performance"
    return pe.operating_point(float(constant[1]), pe.place) if constant else pe.mode


def _throttle(pe: SocResource, trips: tuple[float, ...], project: Project) -> dict[float, float]:
    line = pe.trip_freq
    if not (trips and line) or pe.mode == "none":
        return {}
    if len(line.words) - 1 != len(trips):
        raise line.place.error(f"give a frequency, or -1, for each of the {len(trips)} trips")
    caps = {}
    for index, trip in enumerate(trips, 1):
        if line.words[index] != _NO_CAP:
            caps[trip] = pe.operating_point(line.number(index, "the frequency"), line.place)
        elif caps:
            project.changed("a trip_freq of -1 keeps the cap of the trip before, for", pe.name)
    return caps


def _add_power(pes: dict[str, SocResource], settings: PowerSettings, project: Project) -> None:
    """To the project's platform, whose types have their levels already."""
    lacking = [name for name, pe in pes.items() if not (pe.profiles or pe.task_watts)]
    if lacking:
        project.left_out("all power figures, since there are none for", *lacking)
    else:
        for name, pe in pes.items():
            _add_watts(project.platform["pes"][name], pe, settings, project)
    if not lacking and any(pe.profiles for pe in pes.values()):
        _add_base_and_heat(pes, settings, project)
    else:
        project.left_out("base power, leakage, heat and throttling, which need power_profile lines")


def _add_watts(
    keys: dict[str, Any], pe: SocResource, settings: PowerSettings, project: Project
) -> None:
    if not pe.profiles:
        keys["power"] = {"busy": _rounded(fmean(pe.task_watts.values())), "kernels": {}}
        project.read("each task's watts from its row's last column, for", pe.name)
        return
    if pe.task_watts:
        project.left_out("the rows' last column, since power_profile holds, as in DS3", pe.name)
    if not any(map(any, pe.profiles.values())):
        keys["power"] = {"busy": 0}
        return
    if not pe.millivolts:
        project.left_out("leakage, which needs opp lines, for", pe.name)
    elif pe.kind != "ACC":
        keys["power"] = _leakage(pe, settings)
        if pe.is_accelerator:
            project.read("accelerators that leak like big cores, as in DS3", pe.name)
    levels = keys.setdefault("levels", [{"mhz": max(pe.profiles)}])
    for level in levels:
        if watts := pe.profiles.get(level["mhz"]):
            level["active"] = _for_every_core(watts, pe, project)
    if "active" not in levels[-1]:
        _extrapolate_top(levels, pe, project)
    keys["per_clock"] = min(len(level["active"]) for level in levels if "active" in level)


def _leakage(pe: SocResource, settings: PowerSettings) -> dict[str, Any]:
    share = _LITTLE_SHARE if pe.kind == "LTL" else _BIG_SHARE
    volts, kelvin = pe.millivolts[max(pe.millivolts)] / 1000, settings.t_ambient + _KELVIN
    watts = share * volts * settings.c1 * kelvin**2 * exp(-settings.c2 / kelvin)
    return {
        "idle": _rounded(share * volts * settings.igate),
        "leakage": {
            "watts": _rounded(watts),
            "at": settings.t_ambient,
            "activation": settings.c2,
            "included": True,
        },
    }


def _for_every_core(watts: list[float], pe: SocResource, project: Project) -> list[float]:
    more = range(len(watts) + 1, pe.cores + 1)
    if more:
        project.made_up("watts in proportion for the cores that power_profile omits, for", pe.name)
    return watts + [_rounded(watts[-1] / len(watts) * busy) for busy in more]


def _extrapolate_top(levels: list[dict[str, Any]], pe: SocResource, project: Project) -> None:
    top, known = levels[-1], [level for level in levels if "active" in level][-1]
    scale = top["mhz"] / known["mhz"] * (top["volts"] / known["volts"]) ** 2
    top["active"] = [_rounded(watts * scale) for watts in known["active"]]
    project.made_up("the top frequency's watts, scaled up from a power_profile, for", pe.name)


def _add_base_and_heat(
    pes: dict[str, SocResource], settings: PowerSettings, project: Project
) -> None:
    odroid = yaml.safe_load(bundled("platform")[_ODROID].read_bytes())
    heating = {kind: odroid["thermal"]["heating"][name] for kind, name in _ODROID_TYPES}
    thermal = odroid["thermal"] | {
        "ambient": settings.t_ambient,
        "step": settings.thermal_step,
        "heating": {name: heating[pe.kind] for name, pe in pes.items() if pe.kind in heating},
    }
    for name, pe in pes.items():
        if caps := _throttle(pe, settings.trip_temperature, project):
            project.platform["pes"][name]["throttle"] = caps
            thermal["hysteresis"] = settings.trip_hysteresis[0]
            project.read("throttling, for", name)
    if len(set(settings.trip_hysteresis)) > 1:
        project.changed("the first trip_hysteresis holds for every trip")
    project.platform |= {"power": odroid["power"], "thermal": thermal}
    project.read("the base power and thermal model that DS3 gives every SoC, an Odroid-XU3's")
    project.changed("the base power heats once, not again in idle clusters, so energy is lower")
    if settings.assumed:
        project.made_up("power settings, as DS3 ships them", *settings.assumed)


def _rounded(watts: float) -> float:
    return float(f"{watts:.6g}")
