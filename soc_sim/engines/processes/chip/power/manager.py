"""Sets every clock domain's level: the lowest of what its governor, the heat and the cap allow."""

from collections.abc import Callable, Sequence
from math import inf, nan

from soc_sim.engines.processes.chip.power.domain import DomainState, Running
from soc_sim.engines.processes.chip.power.heat import heat_model
from soc_sim.engines.processes.chip.power.ondemand import Ondemand
from soc_sim.engines.processes.clock import Clock, Step
from soc_sim.engines.processes.jobs import LiveJobs
from soc_sim.engines.processes.recorder import Recorder
from soc_sim.errors import InputError
from soc_sim.model.chip.limits import RUNAWAY, RUNAWAY_FIX
from soc_sim.model.chip.power.keys import HOTTEST
from soc_sim.model.chip.scenario import ChipScenario

# Each time that the temperature has moved this far, it is recorded and leakage is set again.
_KELVIN_WITH_LEAKAGE = 0.1
_KELVIN_WITHOUT = 1.0
# One of several nodes may peak between two records, so new highs are watched more closely.
_KELVIN_AT_A_PEAK = 0.01


class PowerManager:
    def __init__(
        self, scenario: ChipScenario, clock: Clock, live: LiveJobs, recorder: Recorder
    ) -> None:
        machine, thermal = scenario.machine, scenario.platform.thermal
        self.slowdowns = [1.0] * len(machine.names)
        self.domains = [
            DomainState(number, spec, self.slowdowns, recorder)
            for number, spec in enumerate(machine.domains)
        ]
        self.watts = 0.0
        self.on_new_level: Callable[[], None] | None = None
        self._base_watts = scenario.base_watts
        self._scenario, self._clock, self._live, self._recorder = scenario, clock, live, recorder
        self._cap = machine.cap
        self._held: dict[Running, None] = {}
        """The PEs whose next task waits for room under the cap."""
        self._since, self._throttled = 0.0, False
        self._heat = heat_model(scenario, thermal) if thermal else None
        self._hysteresis = thermal.hysteresis if thermal else 0.0
        self._leaking = [domain for domain in self.domains if domain.spec.leaks]
        self._tripping = [domain for domain in self.domains if domain.spec.trips]
        self._sensing = [d for d in self.domains if d.spec.leaks or d.spec.trips]
        self._resolution = _KELVIN_WITH_LEAKAGE if self._leaking else _KELVIN_WITHOUT
        self._watches_peak = bool(thermal and thermal.step and not self._leaking)
        self._peak = -inf
        self._felt, self._marks, self._next_look = -inf, (-inf, inf), inf
        self.governors = {
            domain: Ondemand(domain, scenario.sample_ticks(domain.spec), clock, self.update)
            for domain in self.domains
            if domain.spec.is_governed and domain.spec.governor == "ondemand"
        }
        if self._heat:
            self._feel()
        self._settle(self.domains)

    @property
    def temperature(self) -> float:
        return self._heat.temperature(self._clock.now) if self._heat else nan

    def update(self, domain: DomainState, newcomer: Running | None = None) -> None:
        """Call it whenever the domain's running tasks or its wanted level have changed."""
        self._settle((domain,), newcomer)

    def may_start(self, pe: Running, domain: DomainState, above_idle: float) -> bool:
        if self._cap == inf:
            return True
        domain.running[pe] = above_idle
        least = self._base_watts + sum(each.watts_at(0) for each in self.domains)
        del domain.running[pe]
        if least > self._cap:
            self._held[pe] = None
            self._watch_heat()
        return least <= self._cap

    def retry_held(self) -> None:
        held, self._held = self._held, {}
        for pe in held:
            pe.reconsider()

    def run_down(self, end: float) -> None:
        """With the work done, the idle chip lives on until the measured window's end."""
        clock = self._clock
        if end > clock.now:
            clock.at(end, Step.WAKE_UP, lambda _: None)
            self._watch_heat()
            while clock.now < end and clock.move_on():
                clock.settle()
        self._record()
        for domain in self.domains:
            domain.record(clock.now)

    def _settle(self, changed: Sequence[DomainState], newcomer: Running | None = None) -> None:
        self._record()
        now = self._clock.now
        if self._cap < inf:
            levels = self._under_the_cap()
            changed = [d for d in self.domains if d in changed or levels[d] != d.level]
        for domain in changed:
            level = levels[domain] if self._cap < inf else domain.allowed
            if level != domain.level and self.on_new_level:
                self.on_new_level()
            domain.run_at(level, now, newcomer if newcomer in domain.running else None)
        watts = [domain.watts for domain in self.domains]
        watts.append(self._base_watts)
        self.watts = sum(watts)
        if self._tripping or self._cap < inf:
            self._throttled = any(domain.level < domain.wanted for domain in self.domains)
        if self._heat:
            self._heat.draw(now, watts)
            self._watch_heat()

    def _under_the_cap(self) -> dict[DomainState, int]:
        """Steps down whichever domain saves the most by it, until the chip is under the cap."""
        levels = {domain: domain.allowed for domain in self.domains}
        watts = {domain: domain.watts_at(level) for domain, level in levels.items()}
        while self._base_watts + sum(watts.values()) > self._cap:
            lower = {d: d.watts_at(level - 1) for d, level in levels.items() if level}
            if not lower:
                raise self._cap_error()
            domain = max(lower, key=lambda each: watts[each] - lower[each])
            levels[domain] -= 1
            watts[domain] = lower[domain]
        return levels

    def _watch_heat(self) -> None:
        tick = self._heat.may_leave(*self._marks) if self._heat else inf
        if tick < self._next_look:
            self._next_look = tick
            self._clock.at(max(tick, self._clock.now), Step.POWER + 1, self._look, tick)
        elif self._held and self._next_look == inf and not any(d.running for d in self.domains):
            raise self._cap_error()

    def _look(self, tick: float) -> None:
        if tick != self._next_look:
            return
        self._next_look = inf
        # An idle chip may trip and release for ever, which must not hide a stalled scheduler.
        if self._held or self._live.events or not self._clock.awaits_only(Step.POWER):
            self._feel()
            self.retry_held()
            self._settle(self._sensing)

    def _feel(self) -> None:
        celsius = self.temperature
        if self._leaking and celsius > HOTTEST:
            raise InputError(f"at time {self._when}, {RUNAWAY}; {RUNAWAY_FIX}")
        if abs(celsius - self._felt) > self._resolution / 2:
            self._felt = celsius
            for domain in self._leaking:
                domain.leakage_factor = domain.spec.leakage_factor(celsius)
        low, high = self._felt - self._resolution, self._felt + self._resolution
        if self._watches_peak:
            self._peak = max(self._peak, celsius)
            high = min(high, self._peak + _KELVIN_AT_A_PEAK)
        for domain in self._tripping:
            release, trip = domain.feel(celsius, self._hysteresis)
            low, high = max(low, release), min(high, trip)
        self._marks = low, high

    def _record(self) -> None:
        now = self._clock.now
        if now > self._since:
            self._recorder.add_chip_span(
                self._since, now, self.watts, self.temperature, self._throttled
            )
            self._since = now

    @property
    def _when(self) -> str:
        scenario = self._scenario
        return f"{scenario.timebase.time(self._clock.now):.6g} {scenario.platform.time_unit}"

    def _cap_error(self) -> InputError:
        return InputError(
            f"at time {self._when}, the cap of {self._cap:g} W cannot be kept: at "
            f"{self.temperature:.1f} °C the chip leaks too much, even at its lowest levels; "
            "raise the cap, or cool the chip better"
        )
