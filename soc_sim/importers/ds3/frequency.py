"""A DS3 resource's operating points, DVFS mode and trips, as the keys of a PE type."""

import re
from typing import Any

from soc_sim.importers.ds3.power_settings import PowerSettings
from soc_sim.importers.ds3.resources import SocResource
from soc_sim.importers.project import Project
from soc_sim.model.chip.power.keys import Ondemand

_NO_CAP = "-1"


def frequency_keys(pe: SocResource, settings: PowerSettings, project: Project) -> dict[str, Any]:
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
    # Kept under any governor, for a later sweep of it.
    if len(pe.millivolts) > 1 and [*ondemand.values()] != [
        usual.period_in("us"),
        usual.up,
        usual.down,
    ]:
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


def throttle(pe: SocResource, trips: tuple[float, ...], project: Project) -> dict[float, float]:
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
