"""The engine's flat records, as the columns of tasks.csv and jobs.csv."""

from array import array
from collections.abc import Sequence

import numpy as np

from soc_sim.engine.recorder import JOB_FIELDS, LATENCY_PARTS, TASK_FIELDS
from soc_sim.engine.simulation import Simulation
from soc_sim.model.workload import Warmup
from soc_sim.results.metrics import joules_per_unit, tardiness

Columns = dict[str, np.ndarray]


def trace_tables(simulation: Simulation) -> dict[str, Columns]:
    return {"tasks": _tasks(simulation), "jobs": _jobs(simulation)}


def _tasks(simulation: Simulation) -> Columns:
    scenario = simulation.scenario
    table = _by_job(simulation.recorder.task_rows, TASK_FIELDS)
    apps = table["app"].astype(int)
    first_task = np.cumsum([0, *(len(graph.task_names) for graph in scenario.graphs)])
    names = [name for graph in scenario.graphs for name in graph.task_names]
    table["task"] = _named(table["task"] + first_task[apps], names)
    table["app"] = _named(apps, scenario.app_names)
    table["resource"] = _named(table["resource"], scenario.machine.names)
    for flag in ("duplicate", "critical"):
        table[flag] = table[flag].astype(bool)
    return table


def _jobs(simulation: Simulation) -> Columns:
    table = _by_job(simulation.recorder.job_rows, JOB_FIELDS)
    latency = table["finish"] - table["arrival"]
    allowed = np.array([graph.deadline or np.nan for graph in simulation.scenario.graphs])
    warmup = simulation.scenario.workload.warmup or Warmup()
    return {
        "job": table["job"],
        "app": _named(table["app"], simulation.scenario.app_names),
        **{name: table[name] for name in ("arrival", "admitted", "finish")},
        "status": _named(np.isnan(latency), ["completed", "dropped"]),
        "jet": table["finish"] - table["admitted"],
        "latency": latency,
        **{part: table[part] for part in LATENCY_PARTS},
        "deadline": table["deadline"],
        "tardiness": tardiness(latency, allowed[table["app"].astype(int)]),
        "energy": table["energy"] * joules_per_unit(simulation),
        "warmup": (table["job"] < warmup.jobs) | (table["arrival"] < warmup.time),
    }


def _by_job(rows: "array[float]", fields: Sequence[str]) -> Columns:
    matrix = np.frombuffer(rows).reshape(-1, len(fields))
    order = matrix[:, 0].argsort(kind="stable")
    table = {name: matrix[order, index] for index, name in enumerate(fields)}
    table["job"] = table["job"].astype(np.int64)
    return table


def _named(numbers: np.ndarray, names: Sequence[str]) -> np.ndarray:
    return np.array(names, dtype=object).take(numbers.astype(int))
