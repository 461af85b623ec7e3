"""DS3's model of power and heat, as the keys of a platform."""

from math import exp
from statistics import fmean
from typing import Any

import yaml

from soc_sim.formats.bundled import bundled
from soc_sim.importers.ds3.frequency import throttle
from soc_sim.importers.ds3.power_settings import PowerSettings
from soc_sim.importers.ds3.resources import SocResource
from soc_sim.importers.project import Project

_KELVIN = 273
# The leakage constants are for four big cores, and a little core is a quarter of a big one.
_BIG_SHARE, _LITTLE_SHARE = 1 / 4, 1 / 16
# DS3 has its base power and its thermal model in its source. Our copy is in this platform.
_ODROID = "ds3_dvfs"
_ODROID_TYPES = (("BIG", "a15"), ("LTL", "a7"))


def add_power(pes: dict[str, SocResource], settings: PowerSettings, project: Project) -> None:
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
        if caps := throttle(pe, settings.trip_temperature, project):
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
