"""Trains the network of docs/guides/learning.md, and tries it on graphs that it never saw."""

import os
import re
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

import numpy as np
import yaml
from scipy.stats import sem

import soc_sim
from benchmarks.common import Scorecard
from soc_sim.cli.train import train_scheduler

GUIDE = Path(__file__).parents[1] / "docs/guides/learning.md"
# The PEs, the tasks and the number of graphs. The first case is the one that is trained on.
CASES = ((4, 20, 500), (8, 20, 200), (4, 100, 50))
# The guide's own experiment uses the first 200 seeds, and the network was designed on those.
FIRST_SEED = 10_000
NETWORKS = {"untrained": ["train.iterations=0"], "trained": []}


def makespans(pes: int, tasks: int, graphs: int) -> dict[str, np.ndarray]:
    networks = [
        {"name": "my_gnn.py:Gnn", "label": name, "weights": f"{name}.safetensors"}
        for name in NETWORKS
    ]
    experiment = yaml.safe_load(Path("gnn.yaml").read_text())
    experiment["platform"]["random_soc"]["pes"] = pes
    experiment["workload"]["apps"][0]["random_dag"]["tasks"] = tasks
    seeds = list(range(FIRST_SEED, FIRST_SEED + graphs))
    experiment |= {"schedulers": ["heft", "peft", *networks], "seeds": seeds, "trace": False}
    table = soc_sim.run(experiment, workers=1).summary.pivot(
        index="seed", columns="scheduler", values="makespan"
    )
    return {name: table[name].to_numpy() for name in ("heft", "peft", *NETWORKS)}


def binding_late(card: Scorecard) -> None:
    began = process_time()
    train_scheduler("gnn_late.yaml", "Gnn", Path("late.safetensors"), [])
    card.at_most("seconds of one core to train it to bind late", process_time() - began, 300)
    train_scheduler("gnn_late.yaml", "Gnn", Path("raw.safetensors"), NETWORKS["untrained"])
    networks = [
        {"name": "my_gnn.py:Gnn", "label": label, "weights": f"{file}.safetensors"}
        for label, file in (("untrained", "raw"), ("trained", "late"))
    ]
    entries = {"schedulers": ["heft", "late_bind", *networks]}
    rows = soc_sim.run("gnn_late.yaml", overrides=entries, workers=1).compare()
    for row in rows.query("metric == 'mean_jet' and scheduler != 'heft'").itertuples():
        change, margin = (
            100 * x / row.baseline_mean for x in (row.difference, row.difference_ci95)
        )
        print(f"  {row.scheduler:10} {change:+.1f}% ± {margin:.1f}", flush=True)
        if row.scheduler == "trained":
            card.at_most(
                "its change from heft on the radio mix in %, plus the margin", change + margin, 0
            )


if __name__ == "__main__":
    card = Scorecard()
    with TemporaryDirectory() as os.environ["SOC_SIM_CACHE"], chdir(os.environ["SOC_SIM_CACHE"]):
        for text, name in re.findall(r"```\w+\n(# (\S+)\n.*?)```", GUIDE.read_text(), re.DOTALL):
            Path(name).write_text(text)
        binding_late(card)
        began = process_time()
        for name, settings in NETWORKS.items():
            train_scheduler("gnn.yaml", "Gnn", Path(f"{name}.safetensors"), settings)
        card.at_most("seconds of one core to train", process_time() - began, 300)
        for case in CASES:
            found = makespans(*case)
            heft = found.pop("heft")
            print(f"{case[0]} PEs, {case[1]} tasks, {case[2]} graphs: heft {heft.mean():.1f}")
            for name, spans in found.items():
                change = 100 * (spans - heft) / heft.mean()
                mean, margin = change.mean(), 1.96 * sem(change)
                wins = f"better on {(spans < heft).sum()}, worse on {(spans > heft).sum()}"
                print(f"  {name:10} {mean:+.1f}% ± {margin:.1f}; {wins}", flush=True)
                if name == "trained" and case is CASES[0]:
                    card.at_most("its change from heft in %, plus the margin", mean + margin, 0)
    card.finish()
