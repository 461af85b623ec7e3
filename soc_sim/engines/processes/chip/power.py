"""The chip's watts, and the levels of its clocks."""

from collections.abc import Callable, Sequence
from math import inf, nan

from soc_sim.engines.processes.chip.cap import Arbiter, Cap, HoldLog, LevelCuts
from soc_sim.engines.processes.chip.domain import DomainState, Running
from soc_sim.engines.processes.chip.governor import OndemandGovernor
from soc_sim.engines.processes.chip.heat import SwingWatch, heat_model
from soc_sim.engines.processes.environment import Environment, Life, Process, Step
from soc_sim.engines.processes.jobs import LiveJobs
from soc_sim.engines.processes.recorder import Recorder
from soc_sim.engines.processes.state import TaskState
from soc_sim.errors import InputError
from soc_sim.model.chip.domain import RUNAWAY, RUNAWAY_FIX
from soc_sim.model.chip.power import HOTTEST
from soc_sim.model.chip.scenario import ChipScenario

# Each time that the temperature has moved this far, it is recorded and leakage is set again.
_KELVIN_WITH_LEAKAGE = 0.1
_KELVIN_WITHOUT = 1.0
# One of several nodes may peak between two records, so new highs are watched more closely.
_KELVIN_AT_A_PEAK = 0.01


class FixedPower:
    """A chip whose PEs keep their speed, and draw what their own task does."""

    budget, temperature = inf, nan

    def __init__(self, scenario: ChipScenario, recorder: Recorder) -> None:
        self._scenario, self._recorder = scenario, recorder
        self._idle_watts = scenario.machine.idle_watts
        self._above_idle = self._since = 0.0
        self.slowdowns = [1.0] * len(self._idle_watts)
        self.arbiter = None

    @property
    def watts(self) -> float:
        return self._scenario.idle_power + self._above_idle

    def level_of(self, pe: Running) -> int:
        return self._scenario.machine.domain_of[pe.index].nominal

    def watts_of(self, task: TaskState, pe: Running) -> float:
        """If it ran now, with the other PEs idle."""
        return task.template.watts[pe.index]

    def need_of(self, task: TaskState, pe: Running) -> float:
        return max(task.template.watts[pe.index] - self._idle_watts[pe.index], 0)

    def switch_on(self, pe: Running, watts: float, now: float) -> None:
        # Only what lasts from one instant to the next counts towards the peak.
        if self._above_idle > self._recorder.peak_watts and now > self._since:
            self._recorder.peak_watts = self._above_idle
        self._above_idle += watts - self._idle_watts[pe.index]
        self._since = now

    def switch_off(self, pe: Running, watts: float, now: float) -> None:
        if self._above_idle > self._recorder.peak_watts and now > self._since:
            self._recorder.peak_watts = self._above_idle
        self._above_idle -= watts - self._idle_watts[pe.index]
        self._since = now

    def run_down(self) -> None:
        """Idle watts are worked out from the record."""


class ManagedPower:
    """Sets each clock domain's level: the lowest that its governor, the heat and the cap allow."""

    def __init__(
        self, scenario: ChipScenario, env: Environment, live: LiveJobs, recorder: Recorder
    ) -> None:
        machine, thermal = scenario.machine, scenario.platform.thermal
        self.slowdowns = [1.0] * len(machine.names)
        self.domains = [
            DomainState(number, spec, self.slowdowns, recorder)
            for number, spec in enumerate(machine.domains)
        ]
        self._domain_of = [domain for domain in self.domains for _ in domain.spec.pes]
        self._idle_watts = machine.idle_watts
        self.watts = 0.0
        self.on_new_level: Callable[[], None] | None = None
        self._base_watts = scenario.base_watts
        self._scenario, self._env, self._live, self._recorder = scenario, env, live, recorder
        self._domain_watts = [0.0] * len(self.domains) + [self._base_watts]
        self._slowed: set[int] = set()
        """The domains that are below their governor's level."""
        self._since, self._is_holding = 0.0, False
        self._cap = cap = Cap(machine.cap, self._base_watts)
        self._cuts = LevelCuts(cap, self.domains) if cap.watts < inf else None
        self.arbiter: Arbiter | None = None
        if scenario.may_hold_starts:
            holds = HoldLog(live, recorder)
            self.arbiter = Arbiter(cap, self._domain_of, env, holds, self._note_holding)
        self._heat = heat_model(scenario, thermal) if thermal else None
        self._hysteresis = thermal.hysteresis if thermal else 0.0
        self._leaking = [domain for domain in self.domains if domain.spec.leaks]
        self._tripping = [domain for domain in self.domains if domain.spec.trips]
        self._sensing = [d for d in self.domains if d.spec.leaks or d.spec.trips]
        self._resolution = _KELVIN_WITH_LEAKAGE if self._leaking else _KELVIN_WITHOUT
        self._watches_peak = bool(thermal and thermal.step and not self._leaking)
        self._peak = -inf
        self._felt, self._marks, self._next_look = -inf, (-inf, inf), inf
        self._governors = {
            domain: OndemandGovernor(
                domain, scenario.sample_ticks(domain.spec), env, self._settle_one
            )
            for domain in self.domains
            if domain.spec.is_governed and domain.spec.governor == "ondemand"
        }
        if self._heat:
            self._sensor = Process(env, self._sense)
            self._swings = SwingWatch(scenario, env, live)
            self._feel()
        self._reckon(self.domains)

    def _sense(self) -> Life:
        env, live = self._env, self._live
        while True:
            yield self._sensor.until(max(self._next_look, env.now), Step.HEAT)
            self._next_look = inf
            # An idle chip may trip and release for ever, which must not hide a stalled scheduler.
            goes_on = (self.arbiter and self.arbiter.asking) or live.events or live.all_done
            if goes_on or env.awaits_anything_before(Step.GOVERN):
                self._feel()
                self._reckon(self._sensing)

    @property
    def temperature(self) -> float:
        return self._heat.temperature(self._env.now) if self._heat else nan

    def level_of(self, pe: Running) -> int:
        return self._domain_of[pe.index].level

    def watts_of(self, task: TaskState, pe: Running) -> float:
        return self._domain_of[pe.index].lone_task_watts(self.above_idle(task, pe))

    def above_idle(self, task: TaskState, pe: Running) -> float:
        return task.template.watts[pe.index] - self._idle_watts[pe.index]

    @property
    def budget(self) -> float:
        if not self.arbiter:
            return inf
        idle = (d.spec.background_watts(d.spec.floor, 0, d.leakage_factor) for d in self.domains)
        return self._cap.watts - self._base_watts - sum(idle)

    def need_of(self, task: TaskState, pe: Running) -> float:
        return self._domain_of[pe.index].lone_task_need(self.above_idle(task, pe))

    def switch_on(self, pe: Running, watts: float, now: float) -> None:
        domain = self._domain_of[pe.index]
        domain.running[pe] = watts - self._idle_watts[pe.index]
        if governor := self._governors.get(domain):
            governor.note_start(pe.index)
        self._reckon((domain,), pe)

    def switch_off(self, pe: Running, watts: float, now: float) -> None:
        domain = self._domain_of[pe.index]
        del domain.running[pe]
        if governor := self._governors.get(domain):
            governor.note_finish(pe.index)
        self._reckon((domain,))

    def ask_for(self, pe: Running, level: int) -> bool:
        """As the governor of its domain. Returns whether that is another level than before."""
        domain = self._domain_of[pe.index]
        if is_new := level != domain.wanted:
            domain.wanted = level
            self._settle_one(domain)
        return is_new

    def run_down(self) -> None:
        """With the work done, the idle chip lives on until the measured window's end."""
        env, end = self._env, self._scenario.duration_ticks
        if end > env.now:
            self._watch_heat()
            env.run_through(end)
        self._record()
        for domain in self.domains:
            domain.record(env.now)

    def _note_holding(self, is_holding: bool) -> None:
        self._record()
        self._is_holding = is_holding
        if is_holding and self._next_look == inf and not any(d.running for d in self.domains):
            raise self._cap_error()

    def _settle_one(self, domain: DomainState) -> None:
        self._settle((domain,))

    def _reckon(self, changed: Sequence[DomainState], newcomer: Running | None = None) -> None:
        """After a change in what runs, or in the leakage."""
        if self.arbiter:
            self.arbiter.note_change(changed)
        self._settle(changed, newcomer)

    def _settle(self, changed: Sequence[DomainState], newcomer: Running | None = None) -> None:
        self._record()
        now, cuts = self._env.now, self._cuts
        levels = cuts.levels(changed) if cuts else {domain: domain.allowed for domain in changed}
        if cuts and not cuts.suffice:
            raise self._cap_error()
        for domain, level in levels.items():
            if level != domain.level and self.on_new_level:
                self.on_new_level()
            domain.run_at(level, now, newcomer if newcomer in domain.running else None)
            self._domain_watts[domain.number] = domain.watts
            (self._slowed.add if level < domain.wanted else self._slowed.discard)(domain.number)
        self.watts = sum(self._domain_watts)
        if self._heat:
            self._heat.draw(now, self._domain_watts.copy())
            self._watch_heat()

    def _watch_heat(self) -> None:
        tick = self._heat.may_leave(*self._marks) if self._heat else inf
        if tick < self._next_look:
            self._next_look = tick
            self._sensor.reschedule(max(tick, self._env.now))

    def _feel(self) -> None:
        celsius = self.temperature
        if self._leaking and celsius > HOTTEST:
            raise InputError(f"at time {self._when}, {RUNAWAY}; {RUNAWAY_FIX}")
        self._swings.note(celsius)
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
        now = self._env.now
        if now > self._since:
            throttled = self._is_holding or bool(self._slowed)
            self._recorder.add_chip_span(self._since, now, self.watts, self.temperature, throttled)
            self._since = now

    @property
    def _when(self) -> str:
        scenario = self._scenario
        return f"{scenario.timebase.time(self._env.now):.6g} {scenario.platform.time_unit}"

    def _cap_error(self) -> InputError:
        problem = f"at time {self._when}, the cap of {self._cap.watts:g} W cannot be kept"
        if not (self._heat and self._leaking):
            cause = "a domain's 'active' watts rise as fewer of its PEs are busy"
            return InputError(f"{problem}, since {cause}; put them in order, or raise the cap")
        return InputError(
            f"{problem}: at {self.temperature:.1f} °C the chip leaks too much, even at its lowest "
            "levels; raise the cap, or cool the chip better"
        )


AnyPower = FixedPower | ManagedPower
