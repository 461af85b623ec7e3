"""The watts of tasks and of the chip, at fixed frequencies."""

from soc_sim.engines.compiled.state import Chip, Live, Record
from soc_sim.support.jit import inlined


@inlined
def switch(chip: Chip, live: Live, run: Record, task: Record, on: bool) -> None:
    """The task starts or finishes. Afterwards, its `watts` are their mean over its run."""
    if run.now > run.watts_since:
        run.peak_watts, run.watts_since = max(run.peak_watts, run.watts), run.now
    pe, alone = live.pes[task.pe], chip.watts[task.template, task.pe]
    change = alone - pe.idle_watts if on else pe.idle_watts - alone
    if not len(live.crowding):
        run.watts += change
        task.watts = alone
        return
    domain, factors = live.pes[pe.domain], live.crowding[task.pe]
    domain.crowded += factors[domain.busy] * (run.now - domain.crowded_since)
    domain.crowded_since = run.now
    run.watts -= factors[domain.busy] * domain.above_idle
    domain.above_idle += change
    domain.busy += 1 if on else -1
    run.watts += factors[domain.busy] * domain.above_idle
    if on:
        task.watts = domain.crowded
    else:
        mean_factor = (domain.crowded - task.watts) / max(run.now - task.start, 1)
        task.watts = pe.idle_watts + (alone - pe.idle_watts) * mean_factor
        domain.crowded *= domain.busy > 0
