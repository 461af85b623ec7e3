"""What a timeline shows unless it is told: a few runs, at a time when something happens."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from soc_sim.comparison.designs import conditions
from soc_sim.comparison.runs import is_on_clusters
from soc_sim.comparison.statistics import intervals
from soc_sim.plots.timeline.schedule import Schedule, Window, missed, run_span, widened
from soc_sim.results.metrics import describe
from soc_sim.study.stored.folder import ResultsFolder, finished_runs, shown_metrics, sizing_of

_MOST_RUNS = 3
_TROUBLES = ["throttled_share", "miss_rate"]
# In typical tasks: the widest window in which bars are still visible.
_WIDEST = 500
_FEW_TASKS = 100


class TellingRun(NamedTuple):
    run: str
    place: str
    """Why it was chosen, where others were not."""
    has_trouble: bool

    def titled(self, schedule: Schedule) -> Schedule:
        return replace(schedule, title=": ".join(filter(None, [schedule.title, self.place])))


class Opening(NamedTuple):
    window: Window
    reason: str = ""
    is_at_trouble: bool = False


def telling_runs(results: ResultsFolder) -> list[TellingRun]:
    """Of some runs that faced the same jobs: the best, the baseline and a poor one."""
    finished, keys = finished_runs(results), [*results.swept, "scheduler"]
    rivals = _rivals(results, finished)
    places = dict.fromkeys(range(len(rivals)), "")
    if len(rivals) > _MOST_RUNS:
        measured = (name for name in shown_metrics(results) if name in rivals)
        metric = next(measured, "cost" if is_on_clusters(finished) else "mean_jet")
        # By all the seeds, so that the ranks are the table's.
        seeds = finished.merge(rivals[keys])
        figures = intervals(seeds, keys, metric)["mean"].rename("figure").reset_index()
        values = describe(metric).sign * rivals[keys].merge(figures, how="left")["figure"]
        ranked = list(values.sort_values(kind="stable").index)
        baseline = int((rivals["scheduler"] == results.manifest.baseline).argmax())
        # One that cannot keep up shows little but its backlog.
        others = [row for row in ranked[1:] if row != baseline]
        overloaded = rivals["overloaded"].eq(True)
        poor = [row for row in others if not overloaded[row]] or others
        chosen = {ranked[0], baseline, poor[-1]}
        if len(chosen) < _MOST_RUNS:
            chosen.add(others[len(others) // 2 - 1])
        title = describe(metric, is_on_clusters(finished)).title
        ranks = values.rank(method="min", na_option="bottom").astype(int)
        places = {
            row: f"rank {ranks[row]} of {len(rivals)} by {title}" for row in ranked if row in chosen
        }
        if rivals["scheduler"].nunique() > 1:
            places[baseline] += ", the baseline"
        places |= {row: f"{places[row]}, overloaded" for row in places if overloaded[row]}
    troubled = _has_trouble(rivals)
    return [TellingRun(rivals["run"][row], place, troubled[row]) for row, place in places.items()]


def _rivals(results: ResultsFolder, runs: pd.DataFrame) -> pd.DataFrame:
    """The schedulers at one sweep point or, where each point has but one, the platforms."""
    alike = list(results.swept)
    if alike and sizing_of(results) and results.designs["best"].any():
        runs = runs.merge(results.designs.loc[results.designs["best"], alike].head(1))
    elif alike and runs.groupby(alike, dropna=False)["scheduler"].nunique().max() == 1:
        alike = conditions(results.experiment.varied)
    groups = runs.groupby([*alike, "seed", "time_unit"], sort=False, dropna=False).ngroup()
    first = min(groups[_has_trouble(runs)], default=0)
    rivals = runs[groups == first].drop_duplicates([*results.swept, "scheduler"])
    return rivals.drop_duplicates("run").reset_index(drop=True)


def _has_trouble(runs: pd.DataFrame) -> pd.Series:
    return (runs.reindex(columns=_TROUBLES) > 0).any(axis=1)


def opening(schedules: Sequence[Schedule]) -> Opening:
    """The whole of a small run. Of another, as long a stretch as leaves the bars visible."""
    start, end = run_span(schedules)
    jobs = pd.concat([schedule.jobs for schedule in schedules])
    durations = np.concatenate(
        [(schedule.bars["finish"] - schedule.bars["start"]).to_numpy() for schedule in schedules]
    )
    if (durations > 0).any() and max(len(s.bars) for s in schedules) > _FEW_TASKS:
        typical = float(np.median(durations[durations > 0]))
        width = typical * schedules[0].kind.tasks_across
        if end - start > 1.25 * width:
            first = widened(start, _end_of_first_jobs(jobs, start, typical, width))
            width = max(width, first[1] - start)
            return (
                _at_throttling(schedules, start, width)
                or _at_a_miss(schedules, start, width, _WIDEST * typical)
                or _where_they_differ(schedules, width)
                or Opening(first)
            )
    near_deadlines = jobs["deadline"][jobs["deadline"] <= end + (end - start) / 2]
    return Opening(widened(start, max([end, *near_deadlines])), is_at_trouble=True)


def _end_of_first_jobs(jobs: pd.DataFrame, start: float, typical: float, width: float) -> float:
    limit = start + width
    finishes = jobs[jobs["finish"] > start].groupby("job")["finish"]
    if finishes.ngroups == 0:
        return limit
    # The median, so that one poor scheduler does not squeeze the other panels.
    first_job_done = min(finishes.median().iloc[0], start + _WIDEST * typical)
    all_done = finishes.max().cummax()
    end = max([first_job_done, *all_done[all_done <= limit]])
    still_busy = ((jobs["arrival"] < limit) & (jobs["finish"] > limit)).any()
    return float(limit if still_busy and end - start < (limit - start) / 2 else end)


def _at_throttling(schedules: Sequence[Schedule], start: float, width: float) -> Opening | None:
    """The latest onset, by which the other runs that throttle have begun to."""
    powers = (schedule.chip.power for schedule in schedules if schedule.chip)
    held = (power["start"][power["throttled"].astype(bool)] for power in powers)
    if not (onsets := [float(starts.min()) for starts in held if len(starts)]):
        return None
    left = max(start, max(onsets) - width / 4)
    return Opening(widened(left, left + width), "where throttling begins", True)


def _at_a_miss(
    schedules: Sequence[Schedule], start: float, width: float, widest: float
) -> Opening | None:
    """The first, after any warm-up, of the first run that has one."""
    for jobs in (schedule.jobs for schedule in schedules):
        if len(late := jobs[missed(jobs) & ~_is_warmup(jobs)]):
            job = late.iloc[0]
            end = np.fmax(job["finish"], job["deadline"])
            width = min(max(width, 1.2 * (end - job["arrival"])), max(width, widest))
            # A life that is too long to show is cut so as to keep the deadline in view.
            middle = (job["arrival"] + end) / 2 if end - job["arrival"] < width else job["deadline"]
            left = max(start, middle - width / 2)
            return Opening(widened(left, left + width), f"where job {job['job']} misses", True)
    return None


def _where_they_differ(schedules: Sequence[Schedule], width: float) -> Opening | None:
    """Where the jobs that the first run gets through fare most differently in the others."""
    jobs, *others = (schedule.jobs.set_index("job") for schedule in schedules)
    jobs = jobs[jobs["finish"].notna() & ~_is_warmup(jobs)].sort_values("arrival")
    latency, arrivals = jobs["latency"], jobs["arrival"].to_numpy(float)
    # Each job has a limit, or the worst run alone would decide.
    gaps = [(each["latency"].reindex(jobs.index) - latency).abs().fillna(0) for each in others]
    gain = sum((gap.clip(upper=latency / 2) for gap in gaps), 0 * latency).where(latency < width, 0)
    sums = np.append(0, gain.cumsum())
    scores = sums[arrivals.searchsorted(arrivals + 0.6 * width, "right")] - sums[:-1]
    scores[arrivals + width > min(schedule.complete_until for schedule in schedules)] = 0
    if not scores.any():
        return None
    # Stretches that differ only by rounding tie, and the first of them wins.
    left = max(0, arrivals[(scores >= 0.999 * scores.max()).argmax()] - width / 40)
    return Opening(widened(left, left + width), "where they differ most")


def _is_warmup(jobs: pd.DataFrame) -> pd.Series:
    return jobs.reindex(columns=["warmup"])["warmup"].eq(True)
