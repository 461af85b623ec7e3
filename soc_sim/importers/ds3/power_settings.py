"""The power settings of a DS3 project. Those that it lacks take the values that DS3 ships with."""

from math import lcm
from typing import Any, NamedTuple

from soc_sim.formats.line_reader import read_number
from soc_sim.importers.ds3.ini import Ini


class PowerSettings(NamedTuple):
    """The fields have the INI's names."""

    c1: float = 0.002488
    c2: float = 2660
    igate: float = 0.000519
    t_ambient: float = 42
    util_high_threshold: float = 0.8
    util_low_threshold: float = 0.3
    sampling_rate: int = 10
    sampling_rate_temperature: int = 20
    trip_temperature: tuple[float, ...] = ()
    """Empty while throttling is off."""
    trip_hysteresis: tuple[float, ...] = ()
    assumed: tuple[str, ...] = ("all of them",)
    """The settings that were not given."""

    @property
    def thermal_step(self) -> int:
        """DS3 looks at the temperature only when it also samples the load."""
        return lcm(self.sampling_rate, self.sampling_rate_temperature)


_NUMBERS = ("c1", "c2", "igate", "t_ambient", "util_high_threshold", "util_low_threshold")
_PERIODS = ("sampling_rate", "sampling_rate_temperature")


def read_power_settings(ini: Ini) -> PowerSettings:
    assumed = tuple(key for key in (*_NUMBERS, *_PERIODS) if not ini.text(key, default=""))
    given: dict[str, Any] = {key: ini.number(key) for key in _NUMBERS if key not in assumed}
    given |= {key: ini.count(key) for key in _PERIODS if key not in assumed}
    if ini.flag("enable_throttling"):
        for key in ("trip_temperature", "trip_hysteresis"):
            given[key] = tuple(read_number(item, ini.place(key), key) for item in ini.items(key))
            if not given[key] or not min(given[key]):
                raise ini.place(key).error(f"throttling is on, so give {key} numbers above 0")
    settings = PowerSettings(**given, assumed=assumed)
    if settings.util_low_threshold > settings.util_high_threshold:
        place = ini.place("util_low_threshold", "util_high_threshold")
        raise place.error("util_low_threshold is above util_high_threshold; lower it")
    return settings
