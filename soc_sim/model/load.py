"""Turns a `load` into the gap between arrivals that offers it."""

from collections.abc import Callable, Sequence

from soc_sim.model.fields import Invalid, KeyPath
from soc_sim.model.workload import AnyFlow

_DIGITS = 6


LoadAt = Callable[[Sequence[float]], float]
"""From each application's jobs per time unit."""


def with_gaps_for_loads(workload: AnyFlow, load_at: LoadAt) -> AnyFlow:
    """An application's own load counts its jobs alone, and the workload's counts them all."""
    for app, source in enumerate(workload.sources):
        if source.arrivals and source.arrivals.load and source.copies:
            rates = enumerate(workload.with_gap(app, 1.0).source_rates)
            at_gap_one = load_at([rate if each == app else 0 for each, rate in rates])
            gap = _gap(at_gap_one / source.arrivals.load, ("apps", app, "arrivals", "load"))
            workload = workload.with_gap(app, gap)
    wanted = workload.arrivals.load
    if wanted and not all(source.arrivals for source in workload.sources):
        gap = _shared_gap(workload, load_at, wanted)
        workload = workload.with_gap(None, _gap(gap, ("arrivals", "load")))
    return workload.checked()


def _shared_gap(workload: AnyFlow, load_at: LoadAt, wanted: float) -> float:
    rates = zip(workload.with_gap(None, 1.0).source_rates, workload.sources, strict=True)
    alone = load_at([0 if source.arrivals else rate for rate, source in rates]) / wanted
    if not (alone and any(source.arrivals for source in workload.sources)):
        return alone
    from scipy.optimize import brentq

    def excess(share: float) -> float:
        return load_at(workload.with_gap(None, alone / share).mean_rates) - wanted

    if (over := excess(1e-9)) >= 0:
        problem = f"the apps with sources of their own already offer {wanted + over:.3g}"
        raise Invalid(f"{problem}; ask for a higher load, or give a gap", "arrivals", "load")
    return alone / float(brentq(excess, 1e-9, 2, rtol=1e-5))


def _gap(gap: float, path: KeyPath) -> float:
    if not gap > 0:
        raise Invalid("these jobs take no time, so no gap gives them a load; give a gap", *path)
    return float(f"{gap:.{_DIGITS}g}")
