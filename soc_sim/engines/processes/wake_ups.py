"""The wake-ups that a scheduler asks for, watched for loops that would never end."""

from collections.abc import Callable
from math import inf

from soc_sim.engines.processes.environment import DelayLine, Environment, Step
from soc_sim.engines.processes.jobs import LiveJobs
from soc_sim.model.scenario import Scenario
from soc_sim.scheduling.interface import WakeUp

# Each limit is far above what a working scheduler needs, and is reached within seconds.
MOST_AT_ONE_INSTANT = 10_000
MOST_WITHOUT_WORK = 1_000_000
# Those that are still to come after the last job. This many take a quarter of an hour or so.
_MOST_ON_AN_IDLE_CHIP = 100_000_000


class WakeUps:
    def __init__(
        self,
        env: Environment,
        live: LiveJobs,
        scenario: Scenario,
        fault: Callable[[str], Exception],
    ) -> None:
        self.rung_at = self.asked_for = -inf
        """The tick of the last wake-up, and the time that was asked for."""
        self._env = env
        self._live = live
        self._timebase = scenario.timebase
        self._idle_end = _idle_end(scenario)
        self._fault = fault
        self._asked: set[float] = set()
        self._line = DelayLine(env, Step.WAKE_UP, self._ring)
        self._progress = (0, 0)
        self._at_this_instant = self._without_work = 0
        self._checked_at = 0.0

    def add(self, time: float) -> None:
        tick = max(self._timebase.ticks(time), self._env.now)
        # A time too large for any tick would never come.
        if time not in self._asked and tick < inf:
            self._asked.add(time)
            self._line.add(tick, time)

    def forget(self) -> None:
        """For a fork, which ends with its jobs."""
        self._asked.clear()
        self._line.held.clear()
        self._idle_end = 0.0

    def ring_after_the_work(self) -> bool:
        """Runs through the instant of the next one, if that can still change the energy."""
        held = self._line.held
        if rings := bool(self._live.all_done and held and held[0][0] < self._idle_end):
            self._env.run_through(held[0][0])
        return rings

    def _ring(self, time: float) -> None:
        now, live = self._env.now, self._live
        self._asked.remove(time)
        live.events.append(WakeUp(time))
        progress = (live.tasks_admitted, live.tasks_done)
        stuck, self._progress = progress == self._progress, progress
        self._at_this_instant = self._at_this_instant + 1 if stuck and now == self.rung_at else 0
        self.rung_at, self.asked_for = max((self.rung_at, self.asked_for), (now, time))
        if self._at_this_instant > MOST_AT_ONE_INSTANT:
            raise self._fault("it loops endlessly at one instant")
        self._without_work = self._without_work + 1 if stuck else 0
        if self._without_work > MOST_WITHOUT_WORK:
            self._check_for_an_end(now)
            self._without_work, self._checked_at = 0, now

    def _check_for_an_end(self, now: float) -> None:
        if not self._live.all_done:
            if not self._env.awaits_anything_before(Step.WAKE_UP):
                raise self._fault("it stalled, waking up again and again")
            return
        gap = (now - self._checked_at) / MOST_WITHOUT_WORK
        if self._idle_end - now > gap * _MOST_ON_AN_IDLE_CHIP:
            raise self._fault(
                "it wakes up too often for the run to reach its 'duration'; "
                "ask for fewer wake-ups, or for none while 'view.jobs' is empty"
            )


def _idle_end(scenario: Scenario) -> float:
    """Until this tick, a scheduler that has no jobs left can still set the chip's watts."""
    sets_watts = scenario.is_governed_by_scheduler and scenario.has_power
    return scenario.duration_ticks if sets_watts else 0.0
