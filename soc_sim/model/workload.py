"""What all workloads share: when jobs arrive, and what happens when the system is full."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from math import inf
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import Field, model_validator

from soc_sim.model.fields import (
    AnyCase,
    Count,
    Invalid,
    Model,
    NonNegative,
    Positive,
    PositiveCount,
)
from soc_sim.model.sources import Arrivals, Source, TracedJob

MAX_JOBS = 100_000_000
_LASTING_GAPS = 16


class Noise(Model):
    cv: NonNegative = Field(le=100, description="A run time's standard deviation over its mean.")


class Warmup(Model):
    jobs: Count = Field(0, description="Leave the first jobs out of the job statistics.")
    time: NonNegative = Field(0, description="Leave out jobs that arrive before this time.")


class Flow(Model):
    """When jobs come and how they are let in, whatever they are."""

    arrivals: Arrivals = Field(default_factory=lambda: Arrivals.model_validate({}))
    jobs: PositiveCount | None = Field(None, le=MAX_JOBS, description="How many jobs arrive.")
    duration: Positive | None = Field(None, description="Jobs arrive before this time.")
    capacity: PositiveCount | None = Field(None, description="Most jobs in the system at once.")
    when_full: Annotated[Literal["wait", "drop", "pause"], AnyCase] = "wait"
    noise: Noise | None = None
    warmup: Warmup | None = None

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        """Without the cached properties, which may not hold for the copy."""
        copy = super().model_copy(update=update, deep=deep)
        for name in vars(copy).keys() - type(self).model_fields.keys():
            del vars(copy)[name]
        return copy

    @property
    def sources(self) -> Sequence[Source]:
        """One for each application."""
        return [Source()]

    def arrivals_of(self, source: Source) -> Arrivals:
        return source.arrivals or self.arrivals

    @property
    def has_loads(self) -> bool:
        return any(arrivals.load for arrivals in self.processes)

    def with_gap(self, app: int | None, gap: float) -> Self:
        """For that application's own arrivals, or else for the workload's."""
        return self.model_copy(update={"arrivals": self.arrivals.with_gap(gap)})

    def checked(self) -> Self:
        """Raises `Invalid`, if a change has broken a rule."""
        return self._ends()  # type: ignore[operator]

    @property
    def draws_by_source(self) -> bool:
        """Whether a job's noise follows from its place in its source, and not from its number."""
        return False

    @cached_property
    def processes(self) -> list[Arrivals]:
        """Those that some application follows."""
        own = [source.arrivals for source in self.sources if source.arrivals]
        return own if len(own) == len(self.sources) else [*own, self.arrivals]

    @property
    def traced_jobs(self) -> list[TracedJob]:
        return [job for arrivals in self.processes for job in arrivals.rows]

    @property
    def is_all_at_once(self) -> bool:
        return self.arrivals.process == "at_once" and not any(s.arrivals for s in self.sources)

    @cached_property
    def arrives_at_random(self) -> bool:
        """Whether the jobs' times or applications are drawn."""
        times = self.job_limit > 1 and any(each.is_random for each in self.processes)
        mixed = sum(1 for source in self.sources if source.weight and not source.arrivals)
        jitter = any(source.jitter for source in self.sources)
        return times or jitter or (mixed > 1 and not self.arrivals.rows)

    @cached_property
    def has_priorities(self) -> bool:
        traced = {job.priority for job in self.traced_jobs} - {None}
        return len({source.priority for source in self.sources} | traced) > 1

    @property
    def admits_by_priority(self) -> bool:
        return bool(self.capacity) and self.when_full == "wait" and self.has_priorities

    @cached_property
    def gates(self) -> list[tuple[int, Source]]:
        """The application and the source of each copy that has a `capacity` of its own."""
        limited = ((app, source) for app, source in enumerate(self.sources) if source.capacity)
        return [(app, source) for app, source in limited for _ in range(source.copies)]

    @property
    def usual_jobs(self) -> int:
        return 1

    @property
    def finite_jobs(self) -> int:
        """From the sources that come to an end."""
        return len(self.arrivals.rows) + sum(source.finite_jobs for source in self.sources)

    @cached_property
    def job_limit(self) -> int:
        """The most jobs that may arrive."""
        finite = 0 if self.arrival_rate else self.finite_jobs
        return self.jobs or finite or (MAX_JOBS if self.duration else self.usual_jobs)

    @property
    def arrival_rate(self) -> float:
        """Jobs per time unit; 0 unless they come as a stream."""
        return sum(self.source_rates)

    @cached_property
    def source_rates(self) -> list[float]:
        """`arrival_rate`, application by application."""
        weights = sum(source.weight for source in self.sources if not source.arrivals)
        return [
            each.copies * each.arrivals.job_rate
            if each.arrivals
            else self.arrivals.job_rate * each.weight / weights
            for each in self.sources
        ]

    @cached_property
    def mean_rates(self) -> list[float]:
        """`source_rates`, each counted for the share of the run in which its jobs come."""
        return [rate * share for rate, share, _ in self._streams()]

    @cached_property
    def final_rates(self) -> list[float]:
        """`source_rates`, less the sources that start too late to bring a lasting load."""
        streams = self._streams()
        return [rate if share == 1 or gaps >= _LASTING_GAPS else 0 for rate, share, gaps in streams]

    def _streams(self) -> list[tuple[float, float, float]]:
        """For each source: its rate, and how long it lasts as a share of the run and in gaps."""
        rates = self.source_rates
        starts = sorted(
            (s.offset, rate) for s, rate in zip(self.sources, rates, strict=True) if rate
        )
        if not starts:
            return [(0, 0, 0)] * len(rates)
        # Times count from the first stream's start, since late ones lose their last digits.
        first, total, jobs = starts[0][0], 0.0, float(self.job_limit)
        span = self.duration - first if self.duration else inf
        for start, rate in () if self.duration else starts:
            if start - first < span:
                total, jobs = total + rate, jobs + rate * (start - first)
                span = jobs / total
        streams: list[tuple[float, float, float]] = []
        for source, rate in zip(self.sources, rates, strict=True):
            gap, lasts = self.arrivals_of(source).usual_gap, span - (source.offset - first)
            # An offset within one gap only shifts the phase.
            share = min(1, (lasts + gap) / span) if rate and lasts > 0 else 0
            streams.append((rate, share, lasts / gap if share else 0))
        return streams

    @property
    def expected_jobs(self) -> float:
        if not self.duration:
            return self.job_limit
        return self.arrival_rate * self.duration + self.finite_jobs or 1

    @cached_property
    def most_at_once(self) -> int:
        """About how many jobs may arrive in one instant."""
        if self.is_all_at_once:
            return self.job_limit
        bursts = sum(s.copies * (self.arrivals_of(s).burst or 1) for s in self.sources)
        return max([bursts, *Counter(job.time for job in self.traced_jobs).values()])

    @property
    def noise_cv(self) -> float:
        return self.noise.cv if self.noise else 0.0

    @property
    def written_times(self) -> list[float]:
        """Every time that it states."""
        times = [self.arrivals.usual_gap, self.duration, self.warmup.time if self.warmup else None]
        times += [arrivals.usual_gap for arrivals in self.processes]
        times += [time for source in self.sources for time in (source.offset, source.jitter)]
        times += [time for job in self.traced_jobs for time in (job.time, job.deadline)]
        return [time for time in times if time]

    @property
    def arrival_span(self) -> float:
        """Roughly when the last job arrives, if the source is never paused."""
        streamed = self.job_limit / self.arrival_rate if self.arrival_rate else 0.0
        last = max([streamed, *(job.time for job in self.traced_jobs)])
        return self.duration or last + max(source.offset for source in self.sources)

    def _first_release(self, source: Source) -> float:
        rows = self.arrivals_of(source).rows
        return source.offset + min((job.time for job in rows), default=0.0)

    @model_validator(mode="after")
    def _ends(self) -> Self:
        if self.jobs and self.duration:
            raise Invalid("give 'jobs' or 'duration', not both", "duration")
        finite = self.finite_jobs
        if finite and self.arrival_rate and not (self.jobs or self.duration):
            raise Invalid("some of the sources never end; give 'jobs' or 'duration'")
        if not self.arrival_rate and 0 < finite < (self.jobs or 0):
            what = "the trace has" if self.traced_jobs else "the sources have"
            raise Invalid(f"{what} only {finite} jobs; remove 'jobs'", "jobs")
        if finite > MAX_JOBS:
            raise Invalid(f"more than {MAX_JOBS:,} jobs would arrive; lower a 'count'")
        if self.warmup and self.warmup.jobs >= self.job_limit:
            raise Invalid("the warm-up covers every job; shorten it", "warmup", "jobs")
        if not self.duration:
            return self
        if self.warmup and self.warmup.time >= self.duration:
            raise Invalid("the warm-up covers the whole duration; shorten it", "warmup", "time")
        if min(map(self._first_release, self.sources)) >= self.duration:
            which = "job in the trace" if self.traced_jobs else "job"
            raise Invalid(f"no {which} arrives before this time; raise it", "duration")
        closed_loop = self.capacity and self.when_full == "pause"
        if self.is_all_at_once and not closed_loop:
            message = "with every job arriving at once, 'duration' would never end the run"
            raise Invalid(f"{message}; give 'jobs', or another arrival process", "duration")
        if not closed_loop and self.duration * self.arrival_rate > MAX_JOBS:
            raise Invalid(f"more than {MAX_JOBS:,} jobs would arrive; shorten it", "duration")
        return self


AnyFlow = TypeVar("AnyFlow", bound=Flow)
