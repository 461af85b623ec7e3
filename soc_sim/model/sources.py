"""When jobs arrive: the arrival processes, and the sources that follow them."""

from typing import Annotated, Literal, NamedTuple, Self

from pydantic import BeforeValidator, Field, model_validator

from soc_sim.model.fields import (
    LARGEST_NUMBER,
    AnyCase,
    Invalid,
    Model,
    Name,
    NonNegative,
    Positive,
    PositiveCount,
    whole_number,
)

MAX_BURST = 100_000

Priority = Annotated[int, Field(ge=-(10**9), le=10**9), BeforeValidator(whole_number)]

_PROCESSES_OF_KEY = {
    "mean_gap": ("poisson", "bursty"),
    "gap": ("periodic",),
    "rate": ("poisson", "periodic", "bursty"),
    "load": ("poisson", "periodic", "bursty"),
    "burst": ("bursty",),
    "file": ("trace",),
}


class TracedJob(NamedTuple):
    """What it leaves out comes from its application's entry."""

    time: NonNegative
    app: Name | None = None
    deadline: Positive | None = None
    priority: Priority | None = None


class ArrivalTrace(Model):
    """The content of a CSV file of arrivals."""

    name: str = ""
    rows: tuple[TracedJob, ...] = Field(description="[time, app, deadline, priority]", min_length=1)


class Arrivals(Model):
    process: Annotated[Literal["poisson", "periodic", "bursty", "at_once", "trace"], AnyCase] = (
        "at_once"
    )
    mean_gap: Positive | None = Field(None, description="The mean time between jobs, or bursts.")
    gap: Positive | None = Field(None, description="periodic: the time between jobs.")
    rate: Positive | None = Field(None, description="Jobs per time unit, in place of a gap.")
    load: Positive | None = Field(None, description="The offered load, in place of a gap.")
    burst: PositiveCount | None = Field(None, le=MAX_BURST, description="bursty: jobs at once.")
    file: ArrivalTrace | None = Field(
        None, description="trace: a CSV with the columns time and app."
    )

    @property
    def rows(self) -> tuple[TracedJob, ...]:
        return self.file.rows if self.file else ()

    @property
    def usual_gap(self) -> float:
        """Between jobs or bursts; 0 unless they come as a stream."""
        gap = (self.burst or 1) / self.rate if self.rate else self.mean_gap or self.gap
        # Until a load's gap is worked out, one that breaks no limit stands in for it.
        return gap or (LARGEST_NUMBER if self.load else 0.0)

    def with_gap(self, gap: float) -> "Arrivals":
        """It keeps its `load`, since the next seed's graphs may need another gap."""
        key = "gap" if self.process == "periodic" else "mean_gap"
        return _WorkedOut.model_construct(self.model_fields_set, **{**dict(self), key: gap})

    @property
    def job_rate(self) -> float:
        return (self.burst or 1) / self.usual_gap if self.usual_gap else 0.0

    @property
    def is_random(self) -> bool:
        return self.process in ("poisson", "bursty")

    @model_validator(mode="after")
    def _keys_fit_the_process(self) -> Self:
        for key, processes in _PROCESSES_OF_KEY.items():
            if self.process not in processes and getattr(self, key) is not None:
                message = f"{key!r} goes with 'process: {processes[0]}', not {self.process}"
                raise Invalid(f"{message}; change the process or remove the key", key)
        if self.rate and (self.mean_gap or self.gap):
            raise Invalid("give a 'rate' or a gap, not both", "rate")
        if self.load and (self.rate or self.mean_gap or self.gap) and type(self) is Arrivals:
            raise Invalid("a 'load' stands in place of a gap or a 'rate'; remove one", "load")
        if self.is_random and not self.usual_gap:
            raise Invalid(f"{self.process} arrivals need a 'mean_gap', a 'rate' or a 'load'")
        if self.process == "bursty" and not self.burst:
            raise Invalid("bursty arrivals need a 'burst': how many jobs come at once")
        if self.process == "trace" and self.file is None:
            raise Invalid("trace arrivals need a 'file' with the columns time and app")
        return self


class _WorkedOut(Arrivals):
    """With a load, and the gap that gives it."""


class Source(NamedTuple):
    """Where one application's jobs come from."""

    arrivals: Arrivals | None = None
    """Its own. Without any, it takes its `weight` of the workload's."""
    weight: float = 1
    copies: int = 1
    offset: float = 0
    jitter: float = 0
    priority: int = 0
    capacity: int | None = None
    """Of each copy."""
    when_full: str = "wait"

    @property
    def finite_jobs(self) -> int:
        """How many it has of its own, if they come to an end."""
        own = self.arrivals
        return self.copies * (len(own.rows) or 1) if own and not own.usual_gap else 0
