"""A platform: types of processing element (PE) and the interconnect between them."""

from collections.abc import Iterator
from functools import cached_property
from hashlib import sha256
from math import fsum, nan
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from soc_sim.errors import counted, unknown
from soc_sim.model.chip.costs import Memory
from soc_sim.model.chip.domain import check_cap, check_kernel_watts, check_runaway, domains_of
from soc_sim.model.chip.mesh import Mesh
from soc_sim.model.chip.pe_type import PEType
from soc_sim.model.chip.power import ChipPower, Thermal
from soc_sim.model.fields import (
    AnyCase,
    CannotRun,
    Invalid,
    Model,
    Name,
    NonNegative,
    Positive,
    TimeUnit,
    Version,
)

MAX_PES = 1024


class Link(Model):
    between: tuple[Name, Name] | None = Field(None, description="Two PE types or PEs.")
    source: Name | None = Field(None, alias="from")
    to: Name | None = None
    bandwidth: Positive | None = Field(None, description="Default: the interconnect's.")
    latency: NonNegative | None = Field(None, description="Default: the interconnect's.")

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        ends = [end for end in (self.source, self.to) if end is not None]
        if len(ends) != (0 if self.between else 2):
            raise Invalid("give a link either 'between: [a, b]' or both 'from' and 'to'")
        if self.bandwidth is None and self.latency is None:
            raise Invalid("give the link a 'bandwidth' or a 'latency'")
        return self

    @property
    def name(self) -> str:
        return "<->".join(self.between) if self.between else f"{self.source}->{self.to}"

    def directions(self) -> Iterator[tuple[str, str]]:
        if self.between:
            yield self.between
            yield self.between[1], self.between[0]
        elif self.source and self.to:
            yield self.source, self.to


class Interconnect(Model):
    model: Annotated[Literal["ideal", "shared"], AnyCase] = Field(
        "ideal", description="Under shared, transfers split the bandwidth of a bus or a link."
    )
    bandwidth: Positive | None = Field(
        None, description="Volume per time unit for every pair not listed. Default: unlimited."
    )
    latency: NonNegative = 0
    round_down: bool = Field(False, description="Round transfers down to whole time units.")
    links: tuple[Link, ...] = ()
    mesh: Mesh | None = Field(None, description="In place of the bus. `latency` is for each hop.")


class Platform(Model):
    version: Version = 1
    name: Name = "platform"
    description: str = ""
    time_unit: TimeUnit = "us"
    pes: dict[Name, PEType] = Field(min_length=1)
    interconnect: Interconnect = Field(default_factory=lambda: Interconnect.model_validate({}))
    memory: Memory | None = None
    power: ChipPower | None = None
    thermal: Thermal | None = None

    @field_validator("pes", mode="before", json_schema_input_type=dict[Name, PEType | None])
    @classmethod
    def _bare_types_take_defaults(cls, pes: Any) -> Any:
        if isinstance(pes, dict):
            return {name: {} if spec is None else spec for name, spec in pes.items()}
        return pes

    @model_validator(mode="after")
    def _is_buildable(self) -> Self:
        total = sum(spec.count for spec in self.pes.values())
        if not 1 <= total <= MAX_PES:
            kind = Invalid if total else CannotRun
            raise kind(f"a platform has 1 to {MAX_PES:,} PEs, not {total:,}", "pes")
        names = self.pe_types()
        for clash in names.keys() & self.pes.keys():
            raise Invalid(f"{clash!r} names both a type and a PE; rename the type", "pes", clash)
        ends = {**self.pes, **names}
        listed: set[str] = set()
        for index, link in enumerate(self.interconnect.links):
            if link.name in listed:
                raise Invalid(
                    "this link is listed twice; remove one", "interconnect", "links", index
                )
            listed.add(link.name)
            if self.interconnect.mesh and not link.bandwidth:
                problem = "beside a mesh, a link is a wire of its own; give it a 'bandwidth'"
                raise Invalid(problem, "interconnect", "links", index)
            for end in next(link.directions()):
                if end not in ends:
                    message = unknown("PE or PE type", end, ends)
                    raise Invalid(message, "interconnect", "links", index)
        return self

    @model_validator(mode="after")
    def _fits_its_mesh(self) -> Self:
        if not (mesh := self.interconnect.mesh):
            return self
        try:
            for name in mesh.at:
                # A sweep of the counts may leave a placed PE out.
                kind, _, number = name.rpartition(".")
                if kind in self.pes and number.isdecimal():
                    continue
                if name in self.pes:
                    fix = f"place each of its PEs, as in '{name}.0'"
                    raise Invalid(f"{name!r} is a type of PE; {fix}", "at", name)
                raise Invalid(unknown("PE", name, self.pe_types()), "at", name)
            mesh.tiles(list(self.pe_types()))
        except Invalid as error:
            raise error.under("interconnect", "mesh") from None
        return self

    @model_validator(mode="after")
    def _no_watts_are_negative(self) -> Self:
        doubtful = {
            name: kind for name, kind in self.pes.items() if kind.power and kind.power.below_idle
        }
        for domain in domains_of(doubtful):
            check_kernel_watts(domain)
        return self

    @model_validator(mode="after")
    def _keeps_its_limits(self) -> Self:
        if not (self.power or self.thermal):
            return self
        domains, power = domains_of(self.pes), self.power or ChipPower()
        check_cap(domains, power, self.thermal)
        if self.thermal:
            for kind in self.thermal.heating or ():
                if kind not in self.pes:
                    raise Invalid(unknown("PE type", kind, self.pes), "thermal", "heating", kind)
            check_runaway(domains, power, self.thermal)
        return self

    @property
    def memory_bandwidth(self) -> float | None:
        return self.memory.bandwidth if self.memory else None

    @property
    def area(self) -> float:
        areas = [kind.count * kind.area for kind in self.pes.values() if kind.area is not None]
        return fsum(areas) if areas else nan

    def outline(self) -> str:
        types = ", ".join(f"{kind.count} {name}" for name, kind in self.pes.items())
        size, model = counted(len(self.pe_types()), "PE"), self.interconnect.model
        kind = "mesh" if self.interconnect.mesh else "interconnect"
        return f"{self.name}: {size} ({types}), {model} {kind}, in {self.time_unit}"

    @cached_property
    def apart_from_counts(self) -> str:
        """A hash, which is the same if only the numbers of PEs of the types present differ."""
        present = bytes(bool(kind.count) for kind in self.pes.values())
        rest = self.model_dump_json(exclude={"description": True, "pes": {"__all__": {"count"}}})
        return sha256(present + rest.encode()).hexdigest()

    def pe_types(self) -> dict[str, str]:
        """The type of each PE, by the PE's name, in platform order."""
        return {
            f"{kind}.{number}": kind
            for kind, spec in self.pes.items()
            for number in range(spec.count)
        }
