"""What each decision of an episode earned, under each learner's reward."""

import math
from collections.abc import Sequence

import numpy as np

from soc_sim.schedulers.learned.rollout import Episode, finish_of

JOB_BONUS = 50.0
TIME_PENALTY = 0.5
# A decision answers for later jobs with a weight that fades over this share of a mean JET.
_FADE = 0.5


def aligned_rewards(times: np.ndarray, ends: np.ndarray, completions: np.ndarray) -> np.ndarray:
    """Reward dynamic alignment: the tasks completed in (decision time, end] of each action."""
    counts = completions.searchsorted(ends, "right") - completions.searchsorted(times, "right")
    return np.asarray(counts, float)


def next_decisions(times: np.ndarray, end: float) -> np.ndarray:
    """For each action, the next instant with a decision."""
    return np.asarray(np.append(times, end)[times.searchsorted(times, "right")])


def completion_rewards(episode: Episode, rda: bool) -> np.ndarray:
    """The MASA paper's equations 15 and 19."""
    times = episode.times()
    if rda:
        ends = np.array([finish_of(step.task) for step in episode.steps])
    else:
        ends = next_decisions(times, math.inf)
    return aligned_rewards(times, ends, episode.completions())


def job_time_rewards(episode: Episode, mean_jet: float) -> np.ndarray:
    """Between one decision and the next: one for each finished job, less the job-time spent.

    Job-time alone is constant while the system is full, however badly it is scheduled.
    """
    admitted, finished = episode.admissions(), episode.finishes()
    edges = np.append(episode.times(), finished[np.isfinite(finished)].max())
    edges = np.maximum.accumulate(edges)[:, None]
    spent = (np.clip(edges, admitted, finished) - admitted).sum(1)
    return np.asarray(np.diff((finished <= edges).sum(1) - spent / mean_jet))


def discounted(rewards: np.ndarray, discount: float, after: float) -> np.ndarray:
    returns = np.empty(len(rewards))
    for index in reversed(range(len(rewards))):
        returns[index] = after = rewards[index] + discount * after
    return returns


def jet_returns(episode: Episode, usual: np.ndarray | float, mean_jet: float) -> np.ndarray:
    """How much sooner than `usual` the jobs that each decision could affect finished.

    Those are the jobs that were live then, and, less and less, those admitted later.
    """
    jets = episode.jets()
    times = episode.times()[:, None]
    admitted, finished = episode.admissions()[: len(jets)], episode.finishes()[: len(jets)]
    weights = np.exp(np.minimum(times - admitted, 0) / (_FADE * mean_jet)) * (finished > times)
    return np.asarray(weights @ (usual - jets) / mean_jet)


def usual_jets(episodes: Sequence[Episode]) -> list[np.ndarray]:
    """For each job of each episode, that job's mean JET over episodes with the same arrivals."""
    jets = [episode.jets() for episode in episodes]
    table = np.full((len(jets), max(map(len, jets))), np.nan)
    for row, values in zip(table, jets, strict=True):
        row[: len(values)] = values
    means = np.nanmean(table, axis=0)
    return [means[: len(values)] for values in jets]


def clock_returns(
    times: np.ndarray, finishes: np.ndarray, discount: float, unit: float
) -> np.ndarray:
    """SoCRATES's reward stream from each decision on, discounted by the clock, in closed form."""
    ahead = (finishes - times[:, None]) / unit
    bonuses = np.where(ahead > 0, discount ** np.maximum(ahead, 0), 0).sum(1)
    return np.asarray(JOB_BONUS * bonuses - TIME_PENALTY / (1 - discount))
