"""What mhdnnl learns on a cloud whose batches overlap, beside a user's search on the same cost."""

import os
import re
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml
from scipy.stats import sem, t

import soc_sim
from benchmarks.common import Scorecard

CASE = Path(__file__).with_suffix(".yaml")
GUIDE = Path(__file__).parents[1] / "docs/guides/clusters.md"
# The networks' inputs were chosen on the file's own seeds.
SEEDS = list(range(10_000, 10_040))

if __name__ == "__main__":
    card, experiment = Scorecard(), yaml.safe_load(CASE.read_text())
    experiment["schedulers"] += [
        {"name": "descent.py:Descent", "label": "descent"},
        {"name": "descent.py:Descent", "label": "descent, exact", "exact": True},
        {"name": "mhdnnl", "label": "trained apart"}
        | {"train": {"iterations": 100, "on": {"workload.arrivals.mean_gap": 1000}}},
    ]
    overrides = {"schedulers": experiment["schedulers"], "seeds": SEEDS}
    with TemporaryDirectory() as os.environ["SOC_SIM_CACHE"], chdir(os.environ["SOC_SIM_CACHE"]):
        (search,) = re.findall(r"```python\n(# descent.py\n.*?)```", GUIDE.read_text(), re.DOTALL)
        Path("descent.py").write_text(search)
        summary = soc_sim.run(CASE, overrides=overrides, workers=1).summary
    for gap, runs in summary.groupby("workload.arrivals.mean_gap"):
        costs = runs.pivot(index="seed", columns="scheduler", values="cost")
        rule, quantile = costs["max_min"], t.ppf(0.975, len(SEEDS) - 1)
        print(f"mean gap {gap}: the cost, and its change from max_min's")
        for name, cost in costs.items():
            change = 100 * (cost - rule) / rule.mean()
            margin = quantile * sem(change)
            print(f"  {name:16} {cost.mean():6.2f} {change.mean():+6.1f}% ± {margin:.1f}")
        for rival in ("max_min", "untrained"):
            change = 100 * (costs["mhdnnl"] - costs[rival]) / costs[rival].mean()
            worst = change.mean() + quantile * sem(change)
            card.at_most(f"mhdnnl's change from {rival} in %, plus the margin", worst, -5)
    card.finish()
