"""What metrics and swept paths are called in tables and figures."""

from collections.abc import Sequence
from types import MappingProxyType
from typing import NamedTuple


class Metric(NamedTuple):
    title: str
    unit: str = ""
    """`{time}` stands for the platform's time unit."""

    def label(self, time_unit: str) -> str:
        unit = self.unit.format(time="µs" if time_unit == "us" else time_unit)
        return f"{self.title} ({unit})" if unit else self.title


METRICS = MappingProxyType(
    {
        "mean_jet": Metric("mean JET", "{time}"),
        "mean_latency": Metric("mean latency", "{time}"),
        "p50_latency": Metric("p50 latency", "{time}"),
        "p95_latency": Metric("p95 latency", "{time}"),
        "p99_latency": Metric("p99 latency", "{time}"),
        "max_latency": Metric("worst latency", "{time}"),
        "mean_admission_wait": Metric("waiting for admission", "{time}"),
        "mean_resource_wait": Metric("waiting for a PE", "{time}"),
        "mean_transfer": Metric("transfers", "{time}"),
        "mean_compute": Metric("computing", "{time}"),
        "makespan": Metric("makespan", "{time}"),
        "throughput": Metric("throughput", "jobs/{time}"),
        "jobs_completed": Metric("jobs completed"),
        "jobs_dropped": Metric("jobs dropped"),
        "paused_share": Metric("share of time paused"),
        "miss_rate": Metric("deadline miss rate"),
        "mean_tardiness": Metric("mean tardiness", "{time}"),
        "energy": Metric("energy", "J"),
        "mean_job_energy": Metric("energy of a job", "J"),
        "energy_delay_product": Metric("energy-delay product", "J s"),
        "cost": Metric("cost"),
        "bound_gap": Metric("gap to bound"),
        "area": Metric("area"),
        "utilisation": Metric("utilisation"),
        "link_utilisation": Metric("busiest link"),
        "cost_evaluations": Metric("cost evaluations"),
        "duplicates": Metric("duplicates"),
        "decision_seconds": Metric("decision time", "s"),
        "wall_seconds": Metric("wall time", "s"),
    }
)

LATENCY_PART_METRICS = (
    "mean_admission_wait",
    "mean_resource_wait",
    "mean_transfer",
    "mean_compute",
)


_ON_CLUSTERS = {"mean_resource_wait": "waiting for a cluster", "mean_transfer": "uploads"}


def describe(metric: str, on_clusters: bool = False) -> Metric:
    usual = METRICS.get(metric, Metric(metric))
    return (
        usual._replace(title=_ON_CLUSTERS[metric])
        if on_clusters and metric in _ON_CLUSTERS
        else usual
    )


def short_names(paths: Sequence[str]) -> dict[str, str]:
    """The shortest telling end of each swept path: `mean_gap`, but `fft.count`."""
    names = {}
    for path in paths:
        steps = path.split(".")
        length = 2 if steps[-1] in ("count", "weight", "period", "speed", "cv", "seed") else 1
        while length < len(steps) and any(
            other != path and other.split(".")[-length:] == steps[-length:] for other in paths
        ):
            length += 1
        names[path] = ".".join(steps[-length:])
    return names
