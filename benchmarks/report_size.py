"""The size of the report of a 500-run study: python benchmarks/report_size.py"""

import argparse
import sys
import time
from pathlib import Path

import soc_sim

TARGET_MB = 15
STUDY = {
    "schedulers": ["round_robin", "met", "eft", "etf", "heft"],
    "sweep": {"workload.arrivals.mean_gap": list(range(60, 160, 10))},
    "seeds": 10,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, help="keep the results here, and reuse them")
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    results = soc_sim.run("radio_mix", options.out, overrides=STUDY, workers=options.workers)
    start = time.perf_counter()
    report = results.report()
    seconds, megabytes = time.perf_counter() - start, report.stat().st_size / 1e6
    timelines = report.read_text("utf-8").count('class="packed"')
    print(f"{len(results.summary)} runs, {results.summary['tasks_completed'].sum():,} tasks")
    print(f"report: {megabytes:.1f} MB (target: under {TARGET_MB} MB) in {seconds:.1f} s")
    print(f"timelines in it: {timelines}")
    return 0 if megabytes < TARGET_MB else 1


if __name__ == "__main__":
    sys.exit(main())
