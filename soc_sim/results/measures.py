"""What a metric's formula is given: a finished run's totals, in the platform's unit and joules."""

from functools import cached_property
from math import nan

from soc_sim.results.overload import Overload, overload
from soc_sim.results.tally import Tally


class JobMeasures:
    """Of one application's jobs, or of them all."""

    def __init__(self, tally: Tally, app: int | None = None) -> None:
        self.tally = tally
        self.sums = tally.sums(app)
        self.time = tally.scenario.timebase.time
        self._latencies = tally.latencies(app)

    def per_job(self, total: float) -> float:
        return total / (self.sums.measured or nan)

    def mean_time(self, total_ticks: float) -> float:
        return self.per_job(self.time(total_ticks))

    @property
    def mean_latency(self) -> float:
        return self.mean_time(float(self._latencies.sum()))

    def latency_at(self, share: float) -> float:
        """An exact percentile, interpolated linearly."""
        if not len(self._latencies):
            return nan
        below, onward = divmod(share * (len(self._latencies) - 1), 1)
        low, *high = self._latencies[int(below) : int(below) + 2].tolist()
        return self.time(float(low + onward * (high[0] - low) if high else low))

    @property
    def throughput(self) -> float:
        return self.sums.done_in_window / (self.time(self.tally.window.length) or nan)


class RunMeasures(JobMeasures):
    def __init__(self, tally: Tally, seed: int, wall_seconds: float) -> None:
        super().__init__(tally)
        self.scenario = tally.scenario
        self.wall_seconds = wall_seconds
        self.makespan = self.time(tally.makespan)
        self.energy = float(tally.resource_joules.sum()) + tally.power.base_joules(tally.window)
        self.apps = [tally.sums(app) for app in range(len(self.scenario.app_names))]
        self.cost: float = self.scenario.cost(
            self.mean_time(self.sums.jet), self.per_job(self.sums.energy)
        )
        self._seed = seed

    @cached_property
    def overload(self) -> Overload:
        dropped, tally = int(self.sums.dropped), self.tally
        return overload(self.scenario, dropped, tally.counters, tally.trend, tally.final_backlog)

    def bound(self, name: str) -> float:
        return self._bounds.get(name, nan)

    @cached_property
    def _bounds(self) -> dict[str, float]:
        """Under noise a task may beat its profiled time, so no bound holds."""
        if self.scenario.noise_cv or not self.sums.measured:
            return {}
        apps = self.apps
        completed, measured = [int(a.completed) for a in apps], [int(a.measured) for a in apps]
        return self.scenario.lower_bounds(self._seed, completed, measured, int(self.sums.dropped))
