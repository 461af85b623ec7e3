"""The size of the report of a 500-run study."""

import soc_sim
from benchmarks.common import Scorecard, timed

STUDY = {
    "schedulers": ["round_robin", "met", "eft", "etf", "heft"],
    "sweep": {"workload.arrivals.mean_gap": list(range(60, 160, 10))},
    "seeds": 10,
}

if __name__ == "__main__":
    card = Scorecard()
    results = soc_sim.run("radio_mix", overrides=STUDY)
    report = results.folder / "report.html"
    seconds = timed(lambda: results.report(report))
    timelines = report.read_text("utf-8").count('class="packed"')
    what = (
        f"MB in the report of {len(results.summary)} runs ({timelines} timelines, {seconds:.1f} s)"
    )
    card.at_most(what, report.stat().st_size / 1e6, 15)
    card.finish()
