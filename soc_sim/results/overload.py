"""Says when a system cannot keep up, since JET leaves out waiting, refused and delayed jobs."""

from statistics import fmean

from soc_sim.engine.recorder import Recorder
from soc_sim.model.workload import Flow

PAUSED_SHARE = 0.1
_FEWEST_SAMPLES = 16
_SMALLEST_BACKLOG = 8


def overload(recorder: Recorder, workload: Flow) -> str:
    """The symptom in words, or nothing."""
    dropped = sum(app.dropped for app in recorder.apps)
    offered = sum(app.offered for app in recorder.apps)
    if dropped:
        return f"{dropped} of {offered} jobs were dropped"
    if not recorder.source_end or workload.arrivals.process == "at_once":
        return ""
    if (share := paused_share(recorder)) > PAUSED_SHARE:
        return f"the source was paused {share:.0%} of the time"
    if _keeps_growing(recorder.backlog, offered):
        return f"the backlog keeps growing, to {recorder.backlog[-1]} jobs"
    return ""


def paused_share(recorder: Recorder) -> float:
    return recorder.paused_time / recorder.source_end if recorder.source_end else 0.0


def _keeps_growing(backlog: list[int], offered: int) -> bool:
    """Steady growth makes the quarters' means 1 : 3 : 5 : 7. A stable queue also wanders, but
    only by about the square root of the number of jobs."""
    if len(backlog) < _FEWEST_SAMPLES:
        return False
    size = len(backlog)
    first, second, third, last = (
        fmean(backlog[size * part // 4 : size * (part + 1) // 4]) for part in range(4)
    )
    rising = first < third and 1.3 * second < last and 2 * first < last
    return rising and min(last, backlog[-1]) > max(_SMALLEST_BACKLOG, offered**0.5)
