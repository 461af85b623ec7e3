"""A cause-effect chain: data that passes from one source's jobs to another's, blocking none."""

from collections.abc import Container, Mapping, Sequence
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import Field, model_validator

from soc_sim.errors import unknown
from soc_sim.model.fields import AnyCase, Invalid, Model, Name
from soc_sim.model.ticks import Timebase
from soc_sim.model.workload import Flow

MAX_CHAINS = 1_000
MAX_STEPS = 100
WHOLE_JOB = -1


class Chain(Model):
    path: tuple[Name, ...] = Field(
        min_length=1, max_length=MAX_STEPS, description="Each step is APP or APP.TASK."
    )
    communication: Annotated[Literal["implicit", "let"], AnyCase] = Field(
        "implicit", description="Read at the start or the release; write at the end or deadline."
    )

    @model_validator(mode="before")
    @classmethod
    def _a_list_is_its_path(cls, data: Any) -> Any:
        return {"path": data} if isinstance(data, list | tuple) else data


class ChainStep(NamedTuple):
    name: str
    app: int
    task: int
    """Or `WHOLE_JOB`."""
    period: float
    """Under `let` it stands in for a deadline. In ticks, rounded down to precede the next read."""


class BoundChain(NamedTuple):
    name: str
    steps: tuple[ChainStep, ...]
    is_let: bool


class ChainBinder(NamedTuple):
    workload: Flow
    tasks_of: Mapping[str, Sequence[str]]
    """By application, in the workload's order."""
    apps_with_deadlines: Container[str]
    timebase: Timebase

    def bind(self, name: str, chain: Chain) -> BoundChain:
        steps, is_let = [], chain.communication == "let"
        for index, step in enumerate(chain.path):
            try:
                steps.append(self._step(step, is_let))
            except Invalid as error:
                raise error.under("chains", name, "path", index) from None
        return BoundChain(name, tuple(steps), is_let)

    def _step(self, step: str, is_let: bool) -> ChainStep:
        name, task = _app_and_task(step, self.tasks_of)
        app = list(self.tasks_of).index(name)
        source = self.workload.sources[app]
        if source.copies > 1:
            problem = f"{name!r} has {source.copies} sources, and a chain follows one"
            raise Invalid(f"{problem}; give that one an entry and a 'name' of its own")
        own = self.workload.arrivals_of(source)
        period = own.usual_gap if own.process == "periodic" else 0.0
        if is_let and not period and name not in self.apps_with_deadlines:
            raise Invalid(f"under 'let', {name!r} writes at its deadline; give it one or a period")
        return ChainStep(step, app, task, self.timebase.period_ticks(period) // 1)


def _app_and_task(step: str, tasks_of: Mapping[str, Sequence[str]]) -> tuple[str, int]:
    """Both names may hold dots themselves."""
    if step in tasks_of:
        return step, WHOLE_JOB
    apps = [step[:end] for end, mark in enumerate(step) if mark == "." and step[:end] in tasks_of]
    for app in reversed(apps):
        if (task := step[len(app) + 1 :]) in tasks_of[app]:
            return app, tasks_of[app].index(task)
    if apps:
        raise Invalid(unknown(f"task of {apps[0]!r}:", task, tasks_of[apps[0]]))
    raise Invalid(unknown("application", step, tasks_of))
