"""The figures of one run: in all, for each application and for each resource."""

from collections.abc import Sequence
from math import fsum, nan
from typing import Any

import numpy as np

from soc_sim.engine.recorder import LATENCY_PARTS, AppTotals
from soc_sim.engine.simulation import Simulation
from soc_sim.model.fields import convert_time
from soc_sim.results.overload import overload, paused_share

Row = dict[str, Any]

# A latency this close to its deadline differs from it only by rounding.
DEADLINE_TOLERANCE = 1e-9


def summary_row(simulation: Simulation, resources: Sequence[Row]) -> Row:
    recorder, platform = simulation.recorder, simulation.scenario.platform
    row = _job_figures(simulation, range(len(recorder.apps)))
    counts = {key: row.pop(key) for key in ("jobs_offered", "jobs_completed", "jobs_dropped")}
    energy = fsum(resource["energy"] for resource in resources)
    present = [kind for kind in platform.pes.values() if kind.count]
    areas = [kind.count * kind.area for kind in present if kind.area is not None]
    symptom = overload(recorder, simulation.scenario.workload)
    return {
        **counts,
        "tasks_completed": simulation.board.tasks_done,
        **row,
        "makespan": recorder.makespan,
        "energy": energy,
        "energy_delay_product": energy * convert_time(recorder.makespan, platform.time_unit, "s"),
        "cost": nan,
        "area": fsum(areas) if areas else nan,
        "utilisation": fsum(resource["utilisation"] for resource in resources) / len(resources),
        "duplicates": recorder.duplicates,
        "paused_share": paused_share(recorder),
        "overloaded": bool(symptom),
        "overload": symptom,
        "time_unit": platform.time_unit,
        "decisions": simulation.decisions,
        "decision_seconds": simulation.decision_seconds,
    }


def app_rows(simulation: Simulation) -> list[Row]:
    names = simulation.scenario.app_names
    return [{"app": name, **_job_figures(simulation, [index])} for index, name in enumerate(names)]


def resource_rows(simulation: Simulation) -> list[Row]:
    """From time 0 to the last finish of any copy."""
    platform = simulation.scenario.platform
    horizon = max(pe.last_finish for pe in simulation.pes)
    rows = []
    for pe in simulation.pes:
        power = platform.pes[pe.type].power
        used = power.busy * pe.busy_time + power.idle * (horizon - pe.busy_time) if power else 0.0
        rows.append(
            {
                "resource": pe.name,
                "type": pe.type,
                "busy_time": pe.busy_time,
                "utilisation": pe.busy_time / horizon if horizon else 0.0,
                "energy": used * joules_per_unit(simulation),
            }
        )
    return rows


def joules_per_unit(simulation: Simulation) -> float:
    """Turns watts times time units into joules; not a number when no power is given."""
    platform = simulation.scenario.platform
    powered = any(kind.power for kind in platform.pes.values())
    return convert_time(1.0, platform.time_unit, "s") if powered else nan


def tardiness(latencies: np.ndarray, deadline: float | np.ndarray) -> np.ndarray:
    late = latencies - deadline
    return np.where(late <= deadline * DEADLINE_TOLERANCE, 0.0, late)


def _job_figures(simulation: Simulation, apps: Sequence[int]) -> Row:
    recorder = simulation.recorder
    totals = [recorder.apps[index] for index in apps]
    latencies = np.concatenate([np.frombuffer(app.latencies) for app in totals])
    count = len(latencies) or nan
    mean = float(latencies.sum()) / count
    p50, p95, p99, worst = _percentiles(latencies, (0.5, 0.95, 0.99, 1.0))
    span = recorder.makespan - recorder.measured_from
    deadlines = [simulation.scenario.graphs[index].deadline for index in apps]
    return {
        "jobs_offered": sum(app.offered for app in totals),
        "jobs_completed": sum(app.completed for app in totals),
        "jobs_dropped": sum(app.dropped for app in totals),
        "jobs_measured": len(latencies),
        "mean_jet": fsum(app.jet for app in totals) / count,
        "mean_latency": mean,
        "p50_latency": p50,
        "p95_latency": p95,
        "p99_latency": p99,
        "max_latency": worst,
        **{
            f"mean_{part}": fsum(app.parts[index] for app in totals) / count
            for index, part in enumerate(LATENCY_PARTS)
        },
        "throughput": len(latencies) / span if span > 0 else nan,
        **_deadline_figures(totals, deadlines),
        "mean_job_energy": fsum(app.energy for app in totals) * joules_per_unit(simulation) / count,
    }


def _percentiles(values: np.ndarray, shares: Sequence[float]) -> list[float]:
    if not len(values):
        return [nan] * len(shares)
    return list(np.quantile(values, shares, overwrite_input=True).tolist())


def _deadline_figures(totals: Sequence[AppTotals], deadlines: Sequence[float | None]) -> Row:
    """A dropped job misses its deadline, but has no tardiness."""
    late, finished, dropped, total = 0, 0, 0, 0.0
    for app, deadline in zip(totals, deadlines, strict=True):
        if deadline:
            overruns = tardiness(np.frombuffer(app.latencies), deadline)
            late += int(np.count_nonzero(overruns))
            total += float(overruns.sum())
            finished += len(overruns)
            dropped += app.dropped_after_warmup
    return {
        "miss_rate": (late + dropped) / (finished + dropped or nan),
        "mean_tardiness": total / (finished or nan),
    }
