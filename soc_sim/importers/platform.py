"""What the user says about the platform, and the platform for a format that has none."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import inf
from typing import Any

from soc_sim.errors import InputError, unknown
from soc_sim.formats.tree import Place
from soc_sim.importers.lines import read_whole
from soc_sim.importers.project import Project
from soc_sim.model.chip.platform import MAX_PES
from soc_sim.model.fields import LARGEST_NUMBER

GIGABIT_IN_BYTES = 125e6
_USUAL_PES = 4
_PES = Place("--pes")


@dataclass(frozen=True)
class PlatformOptions:
    pes: str | None = None
    speed: float | None = None
    bandwidth: float | None = None

    def __post_init__(self) -> None:
        for name, value in (("speed", self.speed), ("bandwidth", self.bandwidth)):
            if value is not None and not 1 / LARGEST_NUMBER <= value <= LARGEST_NUMBER:
                raise InputError(f"--{name} must be a finite number above 0, not {value:g}")

    def refuse(self, reason: str, *names: str) -> None:
        for name in names:
            if getattr(self, name) is not None:
                fix = "drop it, and edit platform.yaml after the import"
                raise InputError(f"--{name} does not apply, since {reason}; {fix}")

    @property
    def pe_count(self) -> int | None:
        """The value of `--pes`, when that is one number."""
        if self.pes is None or not self.pes.strip().isdecimal():
            return None
        return _within_limit(read_whole(self.pes.strip(), _PES, "the count"))

    def pe_counts(self, types: Sequence[str]) -> dict[str, int]:
        """How many of each type `--pes` picks. One number is for every type; the default is 1."""
        if self.pes is None or self.pe_count:
            return dict.fromkeys(types, self.pe_count or 1)
        picked: dict[str, int] = {}
        for pick in self.pes.split(","):
            name, equals, count = (part.strip() for part in pick.partition("="))
            matches = [kind for kind in types if kind == name] or [
                kind for kind in types if kind.casefold() == name.casefold()
            ]
            if not matches:
                raise _PES.error(f"{unknown('PE type', name, types)} (write TYPE=COUNT,...)")
            if matches[0] in picked:
                raise _PES.error(f"{name!r} is given twice; write {name}=COUNT once")
            picked[matches[0]] = read_whole(count, _PES, "the count") if equals else 1
        _within_limit(sum(picked.values()))
        return {kind: picked.get(kind, 0) for kind in types}


def _within_limit(total: int) -> int:
    if not 1 <= total <= MAX_PES:
        raise _PES.error(f"a platform has 1 to {MAX_PES:,} PEs, not {total:,}")
    return total


def make_up_platform(
    project: Project,
    options: PlatformOptions,
    time_unit: str | None,
    *,
    speed: float = 1,
    bandwidth: float | None = None,
    types: Sequence[str] = (),
) -> None:
    """Identical PEs, unless the times name `types`. The options override the other arguments."""
    if types or not (options.pes is None or options.pe_count):
        counts = options.pe_counts(types or ["cpu"])
    else:
        counts = {"cpu": options.pe_count or _USUAL_PES}
    speed, bandwidth = options.speed or speed, options.bandwidth or bandwidth
    extra = {} if speed == 1 else {"speed": speed}
    pes = {kind: {"count": count, **extra} for kind, count in counts.items()}
    project.platform = platform_mapping(time_unit, pes, {"bandwidth": bandwidth})
    project.made_up(
        "the platform (see --pes, --speed and --bandwidth)",
        *(f"{count} {kind}" for kind, count in counts.items() if count),
        f"speed {speed:g}",
        f"bandwidth {bandwidth:g} per {time_unit or 'time unit'}"
        if bandwidth
        else "free transfers",
    )
    if time_unit is None:
        note_no_unit(project)


def note_no_unit(project: Project) -> None:
    project.made_up("the unit: the times have none, so results call it us")


def interconnect_of(bandwidths: Mapping[tuple[str, str], float], **settings: Any) -> dict[str, Any]:
    """The commonest bandwidth is the default, and other pairs get links.

    A link can only set a limit, so one unlimited pair makes that the default.
    """
    uses = Counter(bandwidths.values())
    usual = inf if inf in uses or not uses else uses.most_common(1)[0][0]
    links = [
        {"between": list(ends), "bandwidth": bandwidth}
        for ends, bandwidth in bandwidths.items()
        if bandwidth != usual
    ]
    return {"bandwidth": None if usual == inf else usual, **settings, "links": links}


def platform_mapping(
    time_unit: str | None, pes: dict[str, Any], interconnect: dict[str, Any]
) -> dict[str, Any]:
    """Without the keys that have no value."""
    interconnect = {key: value for key, value in interconnect.items() if value}
    entries = {"time_unit": time_unit, "pes": pes, "interconnect": interconnect}
    return {key: value for key, value in entries.items() if value}
