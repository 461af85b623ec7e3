"""A workload for PEs: a mix of applications."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Annotated, Any, Literal, Self, cast

import numpy as np
from pydantic import Discriminator, Field, Tag, model_validator

from soc_sim.model.chains import MAX_CHAINS, Chain
from soc_sim.model.chip.affinity import Affinity
from soc_sim.model.chip.application import Application
from soc_sim.model.chip.generated import (
    FAMILIES,
    SEED_DESCRIPTION,
    GeneratedApplication,
    GraphSeed,
    Heterogeneity,
)
from soc_sim.model.chip.run_time import WhichTimes
from soc_sim.model.fields import (
    AnyCase,
    Count,
    Invalid,
    Model,
    Name,
    NonNegative,
    Positive,
    PositiveCount,
)
from soc_sim.model.sources import Arrivals, Priority, Source
from soc_sim.model.ticks import whole_array
from soc_sim.model.workload import Flow

MAX_SOURCES = 10_000
_MOST_GAPS_OF_JITTER = 1_000

AnyApplication = Annotated[
    Annotated[Application, Tag("<written>")] | Annotated[GeneratedApplication, Tag("<generated>")],
    Discriminator(
        lambda app: (
            "<generated>"
            if isinstance(app, GeneratedApplication)
            or (isinstance(app, Mapping) and app.keys() & FAMILIES)
            else "<written>"
        )
    ),
]


COST_KEYS = ("ccr", "heterogeneity", "bandwidth", "seed")


class RelativeDeadline(Model):
    critical_path: Positive = Field(le=1e6, description="So many times the job's critical path.")


Deadline = Annotated[
    Annotated[Positive, Tag("<number>")] | Annotated[RelativeDeadline, Tag("<mapping>")],
    Discriminator(lambda d: "<mapping>" if isinstance(d, Mapping | Model) else "<number>"),
]


class AppEntry(Model):
    app: AnyApplication
    name: Name | None = Field(None, description="In place of the application's own.")
    weight: NonNegative = Field(1, description="Its share of the workload's arrivals.")
    period: Positive | None = Field(None, description="Short for periodic arrivals of its own.")
    arrivals: Arrivals | None = Field(None, description="Its own, in place of the workload's.")
    count: Count = Field(1, le=MAX_SOURCES, description="How many such sources there are.")
    offset: NonNegative = Field(0, description="When its own arrivals begin.")
    jitter: NonNegative = Field(0, description="Each release is up to this much later.")
    deadline: Deadline | None = Field(None, description="In place of the application's own.")
    priority: Priority = Field(0, description="Higher is more urgent.")
    affinity: Affinity | None = Field(
        None, description="The PEs or types that its tasks may use, or such a list for each task."
    )
    capacity: PositiveCount | None = Field(None, description="Most of its own jobs in at once.")
    when_full: Annotated[Literal["wait", "drop", "replace"], AnyCase] = "wait"
    ccr: NonNegative | None = Field(None, description="Scales the volumes to this ratio.")
    heterogeneity: Heterogeneity | None = Field(None, description="Redraws the run times.")
    bandwidth: Positive | None = Field(None, description="At which 'ccr' holds.")
    seed: GraphSeed | None = Field(None, description=SEED_DESCRIPTION)

    @property
    def cost_keys(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in COST_KEYS if getattr(self, key) is not None}

    @property
    def generated(self) -> GeneratedApplication | None:
        """With the entry's keys as its own."""
        return None if isinstance(self.app, Application) else self.app.with_keys(self.cost_keys)

    @property
    def graph_seed(self) -> int | str:
        if self.seed is None and not isinstance(self.app, Application):
            return self.app.family.seed
        return self.seed or 0

    @model_validator(mode="after")
    def _has_each_key_once(self) -> Self:
        if not isinstance(self.app, Application):
            for key in sorted(self.cost_keys.keys() & self.app.family.model_fields_set):
                raise Invalid(f"the generated application has its own {key!r}; remove one", key)
        elif self.bandwidth and self.ccr is None:
            raise Invalid("this is the bandwidth at which a 'ccr' holds; give one", "bandwidth")
        elif self.cost_keys.keys() == {"seed"}:
            fix = "give it a 'heterogeneity' or a 'ccr'"
            raise Invalid(f"a written application has nothing to draw; {fix}", "seed")
        return self

    @property
    def source(self) -> Source:
        own = self.arrivals
        if self.period:
            own = Arrivals.model_validate({"process": "periodic", "gap": self.period})
        timing = self.offset, self.jitter, self.priority
        return Source(own, self.weight, self.count, *timing, self.capacity, self.when_full)

    @model_validator(mode="after")
    def _is_one_source(self) -> Self:
        if self.period and self.arrivals:
            raise Invalid("give 'period' or 'arrivals', not both", "period")
        own = self.source.arrivals
        if not own:
            for key, usual in {"count": 1, "offset": 0, "jitter": 0}.items():
                if getattr(self, key) != usual:
                    fix = "give the app a 'period' or 'arrivals'"
                    raise Invalid(f"{key!r} needs a source of its own; {fix}", key)
        elif own.process == "periodic" and not own.usual_gap:
            raise Invalid("periodic arrivals need a 'gap' or a 'rate'", "arrivals")
        elif own.usual_gap and self.jitter > _MOST_GAPS_OF_JITTER * own.usual_gap:
            raise Invalid(f"the jitter is over {_MOST_GAPS_OF_JITTER:,} gaps; lower it", "jitter")
        return self


class Workload(Flow):
    apps: tuple[AppEntry, ...] = Field(min_length=1)
    chains: dict[Name, Chain] = Field({}, max_length=MAX_CHAINS)
    times: WhichTimes = Field("drawn", description="What bounded and measured run times take.")
    time_scale: Positive = Field(1, description="Multiplies every run time.")

    @cached_property
    def sources(self) -> Sequence[Source]:
        return [entry.source for entry in self.apps]

    @cached_property
    def has_affinity(self) -> bool:
        return any(entry.affinity for entry in self.apps)

    @cached_property
    def redraws_graphs(self) -> bool:
        return any(entry.graph_seed == "run" for entry in self.apps)

    def deadline_by_path(self, app: int, critical_ticks: Any) -> Any:
        """In ticks, if it goes by the critical path. `time_scale` moves no deadline."""
        if not isinstance(deadline := self.apps[app].deadline, RelativeDeadline):
            return None
        return np.maximum(whole_array(critical_ticks * deadline.critical_path / self.time_scale), 1)

    def with_gap(self, app: int | None, gap: float) -> Self:
        if app is None:
            return super().with_gap(app, gap)
        entries, own = list(self.apps), cast(Arrivals, self.apps[app].arrivals)
        entries[app] = entries[app].model_copy(update={"arrivals": own.with_gap(gap)})
        return self.model_copy(update={"apps": tuple(entries)})

    def checked(self) -> Self:
        for index, entry in enumerate(self.apps):
            try:
                entry._is_one_source()  # type: ignore[operator]
            except Invalid as error:
                raise error.under("apps", index) from None
        return super().checked()

    @cached_property
    def draws_by_source(self) -> bool:
        # Files that could be written for the first release keep the draws that they had there.
        plain = all(
            s.copies == 1 and not (s.offset or s.jitter or s.priority) for s in self.sources
        )
        named = any(entry.name or entry.arrivals for entry in self.apps)
        return named or not plain or self.arrivals.process != "periodic"

    @model_validator(mode="after")
    def _pauses_only_as_a_whole(self) -> Self:
        for index, entry in enumerate(self.apps):
            if entry.capacity and self.capacity and self.when_full == "pause":
                problem = "a source cannot have its own 'capacity' while the workload pauses"
                fix = "let the workload 'wait' or 'drop'"
                raise Invalid(f"{problem}; {fix}", "apps", index, "capacity")
        return self

    @model_validator(mode="after")
    def _has_a_mix(self) -> Self:
        process = self.arrivals.process
        drawn = [index for index, source in enumerate(self.sources) if not source.arrivals]
        for index, source in enumerate(self.sources):
            if source.weight != 1 and (source.arrivals or process == "trace"):
                cause = "its own source" if source.arrivals else "the trace"
                message = f"'weight' has no effect, since {cause} says when this app arrives"
                raise Invalid(f"{message}; remove it", "apps", index, "weight")
        if not 1 <= sum(source.copies for source in self.sources) <= MAX_SOURCES + len(self.apps):
            raise Invalid(f"a workload has 1 to {MAX_SOURCES:,} sources; change a 'count'", "apps")
        if drawn and not any(self.sources[index].weight for index in drawn):
            raise Invalid("every weight is 0; give one application a weight", "apps")
        if drawn and process == "at_once" and not self.is_all_at_once:
            message = "nothing says when this app arrives, while others have their own sources"
            fix = "give it a 'period' or 'arrivals', or give the workload 'arrivals'"
            raise Invalid(f"{message}; {fix}", "apps", drawn[0])
        if drawn and process == "periodic" and not self.arrivals.usual_gap:
            raise Invalid("periodic arrivals need a 'gap', or a 'period' on every app", "arrivals")
        if not drawn and process == "trace":
            raise Invalid("every app has its own source, so none follows this trace", "arrivals")
        return self
