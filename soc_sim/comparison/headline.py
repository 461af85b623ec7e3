"""The sentence that leads a comparison: who is best, by how much, and whether that is noise."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from soc_sim.comparison.runs import mixes_engines, of_apps, rows_of, time_unit
from soc_sim.comparison.settings import short_names
from soc_sim.comparison.statistics import ROUNDING, WALL_CLOCK, Chance, Pool, compare_one, intervals
from soc_sim.errors import some
from soc_sim.results.metrics import app_and_metric, describe, metrics_in
from soc_sim.results.wording import all_of, number

_LEADER = ""
"""No scheduler's label, so it can stand for whichever leads at each sweep point."""
_MOST_WINNERS = 3


class Headline(NamedTuple):
    sentence: str
    """Empty where no sweep point has two schedulers."""
    best: str | None
    """The one that leads at the most sweep points, and of equals the first; or none, unranked."""


def headline(
    summary: pd.DataFrame,
    swept: Sequence[str],
    metric: str,
    baseline: str,
    pool: Pool | None = None,
    chance: Chance | None = None,
) -> Headline:
    """`summary` has a row for each run, and `swept` includes the pooled paths."""
    pool, title = pool or Pool(), _title(metric)
    by = pool.others(swept)
    runs = summary.assign(point=summary.groupby(by, sort=False, dropna=False).ngroup() if by else 0)
    if runs.groupby("point")["scheduler"].nunique().max() < 2:
        return Headline("", None)
    if metric not in metrics_in(summary):
        return Headline(f"No run has a value for {title}, so no scheduler is best.", None)
    if metric.endswith(WALL_CLOCK) and mixes_engines(summary):
        return Headline(f"The {title} comes from two engines, so no scheduler is best.", None)

    ranked, unranked = on_the_same_jobs(runs, metric, pool)
    if ranked.empty:
        return Headline(f"No two schedulers have {title} for all runs, so none is best.", None)
    leaders, rivals = standings(ranked, metric, pool)
    outright = leaders[~rivals.groupby("point")["tied"].any()]
    best = str((outright if len(outright) else leaders).value_counts(sort=False).idxmax())
    if runs["point"].nunique() == 1:
        claim = _at_one_point(best, rivals, metric, baseline)
    else:
        claim = _over_a_sweep(leaders, rivals, metric, baseline, runs["point"].nunique())
    caveats = _caveats(ranked, leaders)
    if rivals["within_noise"].isna().all():
        caveats.insert(0, _why_no_intervals(ranked, metric, chance or Chance()))
    if rivals["too_short"].any():
        short = rivals.loc[rivals["too_short"], "point"].nunique()
        where = f" at {short:,} of the points" if len(leaders) > 1 else ""
        caveats.append(f"some runs are too short to trust the {title}{where}")
    if unranked:
        names = [_called(name, baseline) for name in unranked]
        caveats.append(f"not ranked where runs are missing: {some(names)}")
    return Headline("; ".join([claim, *caveats]) + ".", best)


def headline_of_points(
    summary: pd.DataFrame,
    swept: Sequence[str],
    metrics: Sequence[str],
    pool: Pool | None = None,
    chance: Chance | None = None,
) -> str:
    """Where each sweep point has one scheduler: the best point, and what it pays for that."""
    pool, chance = pool or Pool(), chance or Chance()
    if not (by := pool.others(swept)):
        return ""
    names = _point_names(summary, by)
    seeded = names[summary["scheduler"].isin(chance.schedulers)].unique()
    chance = Chance(chance.in_workload, tuple(seeded))
    runs = summary.drop(columns=by).assign(scheduler=names)
    sentence, best = headline(runs, pool.paths, metrics[0], "", pool, chance)
    if best is None:
        return ""
    known = metrics_in(runs)
    others = [name for name in metrics[1:] if name in known and not name.endswith(WALL_CLOCK)]
    prices = (_price(runs.assign(point=0), best, name, pool) for name in others)
    among = f"Of the {names.nunique():,} {'cases' if by == ['case'] else 'sweep points'}"
    return f"{among}, {sentence} {next(filter(None, prices), '')}".rstrip()


def _point_names(summary: pd.DataFrame, by: Sequence[str]) -> pd.Series:
    """A point whose scheduler is not the usual one says so, since that may be why it differs."""
    keys = ["" if path == "case" else f"{name}=" for path, name in short_names(by).items()]
    usual = summary["scheduler"].value_counts(sort=False).idxmax()
    names = []
    for *values, scheduler in rows_of(summary, [*by, "scheduler"]):
        name = " ".join(f"{key}{value}" for key, value in zip(keys, values, strict=True))
        names.append(name if scheduler == usual else f"{name} (under {scheduler})")
    return pd.Series(names, summary.index)


def _price(runs: pd.DataFrame, best: str, metric: str, pool: Pool) -> str:
    """A sentence, if `best` trails on this metric."""
    ranked, _ = on_the_same_jobs(runs, metric, pool)
    if ranked.empty:
        return ""
    leaders, rivals = standings(ranked, metric, pool)
    own = rivals[(rivals["scheduler"] == best) & ~rivals["tied"]]
    if own.empty:
        return ""
    unit = describe(metric).symbol(time_unit(runs))
    ours, theirs = (f"{number(own[n].iloc[0])} {unit}".rstrip() for n in ("mean", "baseline_mean"))
    against = f"{theirs} for {leaders.iloc[0]}{_noise(own.iloc[0])}"
    return f"But the {_title(metric)} is {ours} for {best}, against {against}."


def on_the_same_jobs(runs: pd.DataFrame, metric: str, pool: Pool) -> tuple[pd.DataFrame, list[str]]:
    """A scheduler that failed on a hard seed has a flattering mean, so it is set aside there."""
    known = runs[(runs["status"] == "ok") & runs[metric].notna()]
    contest = known.groupby([*pool.paths, "seed"], dropna=False).ngroup()
    held = contest.groupby(known["point"]).transform("nunique")
    entrant = [known["point"], known["scheduler"]]
    whole = known[contest.groupby(entrant).transform("nunique") == held]
    once = whole.drop_duplicates(["point", "scheduler", *pool.paths, "seed"])
    counts, contests = once["scheduler"].value_counts(), held.groupby(known["point"]).max().sum()
    unranked = [name for name in runs["scheduler"].unique() if counts.get(name, 0) < contests]
    return whole[whole.groupby("point")["scheduler"].transform("nunique") > 1], unranked


def standings(runs: pd.DataFrame, metric: str, pool: Pool) -> tuple[pd.Series, pd.DataFrame]:
    """Each point's leader; and, best first, every other's paired difference from it."""
    sign = describe(metric).sign
    scores = intervals(runs, ["point", "scheduler"], metric).reset_index()
    scores["score"] = sign * scores["mean"]
    first = scores.sort_values(["point", "score"], kind="stable").drop_duplicates("point")
    leaders = first.set_index("point")["scheduler"]
    labels = runs["scheduler"].mask(runs["scheduler"] == runs["point"].map(leaders), _LEADER)
    rivals = compare_one(runs.assign(scheduler=labels), ["point"], metric, _LEADER, pool)
    rivals["too_short"] = rivals.groupby("point")["too_short"].transform("any")
    rivals = rivals[rivals["scheduler"] != _LEADER]
    lead, size = sign * rivals["difference"], rivals["mean"].abs()
    rivals = rivals.assign(
        lead=lead,
        share=(lead / size).where(rivals[["mean", "baseline_mean"]].min(axis=1) >= 0),
        tied=lead.abs() <= ROUNDING * size,
        clear=rivals["within_noise"].eq(False).fillna(False).astype(bool),
    )
    return leaders, rivals.sort_values(["point", "lead"], kind="stable")


def _at_one_point(best: str, rivals: pd.DataFrame, metric: str, baseline: str) -> str:
    superlative, side = _wording(metric)
    tied, behind = list(rivals.loc[rivals["tied"], "scheduler"]), rivals[~rivals["tied"]]
    if behind.empty:
        return f"{some([best, *tied])} have the same {_title(metric)}"
    claim = f"{some([best, *tied])} tie for" if tied else f"{best} has"
    is_named = (behind["scheduler"] == baseline) | (np.arange(len(behind)) == 0)
    margins = [
        f"{_margin(rival)} {side} {_called(rival.scheduler, baseline)}{_noise(rival)}"
        for rival in behind[is_named].itertuples()
    ]
    claim += f" {superlative}: {' and '.join(margins)}"
    doubtful = behind[~is_named & behind["within_noise"].fillna(False).astype(bool)]
    if len(doubtful) and behind["clear"].iloc[0]:
        claim += f"; its lead over {some(list(doubtful['scheduler']))} is within noise"
    return claim


def _over_a_sweep(
    leaders: pd.Series, rivals: pd.DataFrame, metric: str, baseline: str, points: int
) -> str:
    superlative, side = _wording(metric)
    at_point = rivals.groupby("point")
    alone, clear = ~at_point["tied"].any(), at_point["clear"].all()
    sampled = rivals["within_noise"].notna().any()
    wins = leaders[alone].value_counts(sort=False).sort_values(ascending=False, kind="stable")
    if wins.empty:
        return f"Schedulers tie for {superlative} at {_count(len(leaders), points)} sweep points"

    def noise(name: object) -> str:
        return f" (beyond noise at {clear[leaders == name].sum() or 'none'})" if sampled else ""

    (best, most), *others = wins.items()
    claim = f"{best} has {superlative} at {_count(most, points)} sweep points{noise(best)}"
    if not others:
        won = rivals[rivals["point"].map(alone)]
        behind = {"the runner-up": won.drop_duplicates("point")}
        if len(base := won[won["scheduler"] == baseline]) == most:
            behind = {} if base.index.equals(behind["the runner-up"].index) else behind
            behind[f"the baseline {baseline}"] = base
        claim += ": " + " and ".join(f"{_span(own)} {side} {name}" for name, own in behind.items())
    for name, count in others[: _MOST_WINNERS - 1]:
        claim += f", {name} at {count:,}{noise(name)}"
    if rest := wins.iloc[_MOST_WINNERS:].sum():
        claim += f", others at {rest:,}"
    if ties := (~alone).sum():
        claim += f"; first place is tied at {ties:,}"
    return claim


def _caveats(runs: pd.DataFrame, leaders: pd.Series) -> list[str]:
    """What makes a leader look better than it is."""
    figures = runs.reindex(columns=["overloaded", "jobs_dropped"])
    figures = figures.assign(overloaded=figures["overloaded"].eq(True)).astype(float)
    totals = figures.groupby([runs["point"], runs["scheduler"]]).sum()
    own = totals.loc[list(leaders.items())].droplevel("scheduler")
    fewest = totals["jobs_dropped"].groupby("point").min()
    flaws = {
        "is overloaded{}, so its figures hide a backlog or lost jobs": own["overloaded"] > 0,
        "dropped more jobs than another{}, which flatters it": own["jobs_dropped"] > fewest,
    }
    who = leaders.iloc[0] if leaders.nunique() == 1 else "the leader"
    return [
        f"{who} {flaw.format(f' at {at.sum():,} of the points' if len(at) > 1 else '')}"
        for flaw, at in flaws.items()
        if at.any()
    ]


def _why_no_intervals(runs: pd.DataFrame, metric: str, chance: Chance) -> str:
    if runs["seed"].nunique() > 1:
        return "every seed gave the same result"
    if chance.in_workload or metric.endswith(WALL_CLOCK):
        return "one seed cannot tell a lead from noise"
    if seeded := [name for name in runs["scheduler"].unique() if name in chance.schedulers]:
        return f"the workload is not random, but {some(seeded)} may do otherwise on another seed"
    return "nothing here is random, so one seed is enough"


def _called(label: object, baseline: str) -> str:
    return f"the baseline {label}" if label == baseline else str(label)


def _title(metric: str) -> str:
    """A column's `front: p99 latency` would break a sentence."""
    app, own = app_and_metric(metric)
    return f"{describe(own).title} for {app}" if of_apps([metric]) else describe(metric).title


def _wording(metric: str) -> tuple[str, str]:
    extreme, side = ("lowest", "below") if describe(metric).sign > 0 else ("highest", "above")
    return f"the {extreme} {_title(metric)}", side


def _margin(rival: Any) -> str:
    return _percent(rival.share) if np.isfinite(rival.share) else number(rival.lead)


def _span(rivals: pd.DataFrame) -> str:
    column, text = ("share", _percent) if np.isfinite(rivals["share"]).all() else ("lead", number)
    return " to ".join(dict.fromkeys(map(text, rivals[column].agg(["min", "max"]))))


def _percent(share: float) -> str:
    return f"{share:.1%}" if share >= 0.0005 else "under 0.1%"


def _noise(rival: Any) -> str:
    if pd.isna(rival.within_noise):
        return ""
    return " (within noise)" if rival.within_noise else " (beyond noise)"


def _count(count: int, total: int) -> str:
    return all_of(total) if count == total else f"{count:,} of {total:,}"
