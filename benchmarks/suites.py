"""What a comparison over a suite of random graphs spends outside scheduling and simulation."""

from benchmarks.common import Scorecard
from benchmarks.studies import study_seconds

GRAPH = "workload.apps.0.random_dag"
SUITE = {
    "platform": {"random_soc": {"pes": 8}},
    "workload": {"apps": [{"random_dag": {"tasks": 50, "seed": "run"}}]},
    "schedulers": ["heft", "peft", "cpop", "eft", "etf"],
    "seeds": 250,
    "metrics": ["slr", "speedup", "efficiency"],
    "sweep": {f"{GRAPH}.ccr": [0.1, 1, 5, 10]},
    "pool": [f"{GRAPH}.ccr"],
    "trace": False,
}

if __name__ == "__main__":
    card = Scorecard()
    total, inside = study_seconds(SUITE, workers=1)
    what = f"share outside the simulations, for 1,000 graphs ({total:.0f} s)"
    card.at_most(what, 1 - inside / total, 0.5, held=0.6)
    card.finish()
