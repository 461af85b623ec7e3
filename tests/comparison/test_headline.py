"""The sentence that leads a comparison, on figures small enough to check by hand."""

import numpy as np
import pandas as pd

from soc_sim.comparison.headline import headline, headline_of_points
from soc_sim.comparison.statistics import Chance, Pool

BASE = [100, 200, 300]
GOOD = [80, 181, 279]
CLOSE = [90, 170, 286]


def runs(metric="mean_jet", **figures):
    return pd.DataFrame(
        {"scheduler": name, "seed": seed, "status": "failed" if np.isnan(v) else "ok", metric: v}
        for name, values in figures.items()
        for seed, v in enumerate(values)
    )


def sweep(*points):
    table = pd.concat(points, keys=range(len(points)), names=["gap", None])
    return table.reset_index("gap").reset_index(drop=True)


def said(summary, metric="mean_jet", pool=None):
    return headline(summary, ["gap"] if "gap" in summary else [], metric, "base", pool)


def test_it_gives_the_margin_over_the_runner_up_and_the_baseline():
    assert said(runs(base=BASE, close=CLOSE, good=GOOD)) == (
        "good has the lowest mean JET: 1.1% below close (within noise)"
        " and 10.0% below the baseline base (beyond noise).",
        "good",
    )


def test_more_throughput_is_better():
    assert said(runs("throughput", good=GOOD, base=BASE), "throughput") == (
        "base has the highest throughput: 11.1% above good (beyond noise).",
        "base",
    )


def test_an_erratic_third_may_still_be_the_best():
    sentence = said(runs(base=BASE, good=GOOD, wild=[20, 200, 500])).sentence
    assert sentence.endswith("(beyond noise); its lead over wild is within noise.")


def test_without_a_sample_nothing_is_beyond_noise():
    assert said(runs(base=[10], good=[9])).sentence.endswith(
        "10.0% below the baseline base; one seed cannot tell a lead from noise."
    )
    assert said(runs(base=[10, 10], good=[9, 9])).sentence.endswith(
        "base; every seed gave the same result."
    )


def test_a_tie_has_no_winner():
    assert "good, twin tie for the lowest" in said(runs(base=BASE, good=GOOD, twin=GOOD)).sentence
    assert said(runs(base=BASE, twin=BASE)).sentence == "base, twin have the same mean JET."


def test_failing_on_the_hard_seed_wins_nothing():
    sentence, best = said(runs(base=BASE, good=GOOD, frail=[100, 200, np.nan]))
    assert best == "good"
    assert sentence.endswith("not ranked where runs are missing: frail.")
    assert "missing: the baseline base" in said(runs(base=[np.nan] * 3, a=GOOD, b=CLOSE)).sentence
    assert said(runs(base=[np.nan] * 3, good=GOOD)).best is None


def test_overload_and_dropped_jobs_are_said():
    summary = runs(base=BASE, good=GOOD)
    is_good = summary.scheduler == "good"
    assert "good is overloaded" in said(summary.assign(overloaded=is_good)).sentence
    assert "good dropped more jobs" in said(summary.assign(jobs_dropped=5 * is_good)).sentence
    assert said(summary.assign(jobs_dropped=5 * ~is_good, overloaded=~is_good)) == said(summary)


def test_times_on_two_engines_are_not_ranked():
    summary = runs("decision_seconds", base=BASE, good=GOOD)
    assert said(summary.assign(engine="simpy"), "decision_seconds").best == "good"
    assert said(summary.assign(engine=summary.scheduler), "decision_seconds").best is None


def test_a_sweep_counts_the_points_that_each_wins():
    clear, close = runs(base=BASE, good=GOOD), runs(base=CLOSE, good=GOOD)
    assert said(sweep(clear, close)).sentence == (
        "good has the lowest mean JET at both sweep points (beyond noise at 1):"
        " 1.1% to 10.0% below the baseline base."
    )
    lost, tied = runs(base=GOOD, good=CLOSE), runs(base=BASE, good=BASE)
    assert said(sweep(tied, lost, clear, clear)) == (
        "good has the lowest mean JET at 2 of 4 sweep points (beyond noise at 2),"
        " base at 1 (beyond noise at none); first place is tied at 1.",
        "good",
    )


def test_a_pooled_path_is_averaged_over():
    summary = sweep(runs(base=BASE, good=GOOD), runs(base=BASE, good=BASE))
    assert said(summary, pool=Pool(("gap",))).sentence == (
        "good has the lowest mean JET: 5.0% below the baseline base (beyond noise)."
    )


def test_schedulers_that_never_meet_are_not_compared():
    assert said(sweep(runs(base=BASE), runs(good=GOOD))) == ("", None)


def cases(**figures):
    """Each has its scheduler, and its energy and latency on each seed."""
    return pd.concat(
        [
            runs("energy", **{scheduler: energy}).assign(case=name, mean_latency=latency)
            for name, (scheduler, energy, latency) in figures.items()
        ],
        ignore_index=True,
    ).assign(time_unit="us")


def test_cases_of_one_scheduler_are_set_against_each_other_with_the_price_of_the_best():
    summary = cases(fast=("etf", BASE, GOOD), slow=("etf", GOOD, BASE), own=("dvfs", CLOSE, CLOSE))
    assert headline_of_points(summary, ["case"], ["energy", "mean_latency"]) == (
        "Of the 3 cases, slow has the lowest energy: 1.1% below own (under dvfs) (within noise)."
        " But the mean latency is 200 µs for slow, against 180 µs for fast (beyond noise)."
    )


def test_a_point_that_is_best_at_everything_has_no_price():
    summary = cases(a=("etf", BASE, BASE), b=("etf", GOOD, GOOD)).rename(columns={"case": "x.cap"})
    assert headline_of_points(summary, ["x.cap"], ["energy", "mean_latency"]) == (
        "Of the 2 sweep points, cap=b has the lowest energy: 10.0% below cap=a (beyond noise)."
    )
    assert headline_of_points(summary[summary["x.cap"] == "a"], ["x.cap"], ["energy"]) == ""


def test_a_random_scheduler_casts_doubt_on_its_cases():
    summary = cases(a=("etf", [2], [2]), b=("random", [1], [1]))
    sentence = headline_of_points(summary, ["case"], ["energy"], chance=Chance(False, ("random",)))
    assert sentence.endswith("but b (under random) may do otherwise on another seed.")
