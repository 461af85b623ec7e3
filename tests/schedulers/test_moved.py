"""The module names of earlier releases still lead to the same schedulers."""

import json
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name

import pytest

import soc_sim
from soc_sim.formats.tree import Place
from soc_sim.schedulers.catalogue import BUNDLED
from soc_sim.study.plugins.loader import PluginLoader
from tests.builders import ROOT

STARTER = ROOT / "soc_sim/cli/starter/my_scheduler.py"
FIRST_RELEASE = {
    "random": "ready_rules:Random",
    "round_robin": "ready_rules:RoundRobin",
    "met": "ready_rules:MinimumExecutionTime",
    "eft": "ready_rules:EarliestFinishTime",
    "etf": "etf:EarliestTaskFirst",
    "heft": "heft:Heft",
    "heft_rt": "ready_rules:RuntimeHeft",
    "cpop": "cpop:Cpop",
    "peft": "peft:Peft",
    "edf": "edf:EarliestDeadlineFirst",
    "deft": "deft:Deft",
    "masa": "learned.masa:Masa",
    "decima": "learned.decima:Decima",
    "socrates": "learned.socrates:Socrates",
    "scarl": "learned.scarl:Scarl",
    "mhdnnl": "learned.mhdnnl:Mhdnnl",
    "mopso": "mopso:Mopso",
    "anneal": "anneal.scheduler:Anneal",
    "optimal": "optimal:Optimal",
}
# With the makespan that each gave on the classic DAG.
SECOND_RELEASE = {
    "random": ("heuristics.ready_rules:Random", 114),
    "round_robin": ("heuristics.ready_rules:RoundRobin", 131),
    "met": ("heuristics.ready_rules:MinimumExecutionTime", 89),
    "eft": ("heuristics.ready_rules:EarliestFinishTime", 80),
    "etf": ("heuristics.ready_rules:EarliestTaskFirst", 80),
    "max_min": ("heuristics.independent:MaxMin", 102),
    "sufferage": ("heuristics.independent:Sufferage", 78),
    "olb": ("heuristics.independent:OpportunisticLoadBalancing", 106),
    "heft": ("heuristics.heft:Heft", 80),
    "heft_rt": ("heuristics.ready_rules:RuntimeHeft", 76),
    "cpop": ("heuristics.cpop:Cpop", 86),
    "peft": ("heuristics.peft:Peft", 85),
    "lookahead_heft": ("heuristics.lookahead:LookaheadHeft", 76),
    "dls": ("heuristics.dls:Dls", 91),
    "edf": ("heuristics.edf:EarliestDeadlineFirst", 80),
    "priority": ("heuristics.priority:FixedPriority", 84),
    "table": ("table.scheduler:TableReplay", 85),
    "deft": ("heuristics.deft:Deft", 73),
    "late_bind": ("late_bind.scheduler:LateBind", 73),
    "slack_dvfs": ("heuristics.slack_dvfs:SlackDvfs", 80),
    "ready_deft": ("heuristics.deft:ReadyDeft", 78),
    "masa": ("learned.agents.masa:Masa", 75),
    "decima": ("learned.agents.decima:Decima", 76),
    "socrates": ("learned.agents.socrates:Socrates", 76),
    "scarl": ("learned.agents.scarl:Scarl", 84),
    "mopso": ("search.mopso.scheduler:Mopso", 82),
    "anneal": ("search.anneal.scheduler:Anneal", 69),
    "rollout": ("search.rollout:Rollout", 73),
    "optimal": ("search.optimal.scheduler:Optimal", 73),
}
TARGETS = [
    *FIRST_RELEASE.items(),
    *((name, target) for name, (target, _) in SECOND_RELEASE.items()),
    ("mhdnnl", "learned.mhdnnl.scheduler:Mhdnnl"),
]
HELPERS = {
    "ranks": "PerGraph first_least mean_times upward_ranks priority_order graph_order "
    "upward_rank_order task_order",
    "heuristics.ranks": "PerGraph first_least mean_times upward_ranks priority_order graph_order "
    "upward_rank_order task_order mean_ticks upward_ticks downward_ticks optimistic_ticks",
    "planning": "admitted_jobs retract_unstarted unassigned_tasks requeue NewScheduler "
    "joined_midway complete_greedily edge_list under_load",
    "heuristics.deft": "deft_actions deft_choice",
    "heuristics.list_scheduler": "ListScheduler",
    "late_bind.parameters": "UNTUNED Parameters read_parameters Lookahead",
    "learned.agents.graph_policy": "GraphRecipe GraphObservation GraphBatch GraphPolicy",
    "learned.agents.pair_policy": "Graphs PairRecipe PairPolicy PairScheduler scheduler_of",
    "learned.agents.policy_scheduler": "PolicyScheduler",
    "deft": "deft_actions deft_choice",
}


@pytest.mark.parametrize(("name", "target"), TARGETS)
def test_an_old_target_is_the_bundled_class(name, target):
    old, new = (resolve_name(f"soc_sim.schedulers.{t}") for t in (target, BUNDLED[name].target))
    assert old is new


@pytest.mark.parametrize(("module", "names"), HELPERS.items())
def test_the_helpers_are_where_they_were(module, names):
    assert set(names.split()) <= set(dir(import_module(f"soc_sim.schedulers.{module}")))


def test_a_released_manifest_that_imports_and_names_them_gives_its_figures():
    manifest = Path(__file__).with_name("old_names_manifest.json")
    # The time limit takes the runs to a process that has imported nothing yet.
    summary = soc_sim.run(manifest, overrides={"time_limit": 600}, workers=1).summary
    assert list(summary.makespan) == [80, 73, 80, 80, 69]


def test_an_experiment_that_names_the_second_releases_modules_gives_its_figures(tmp_path):
    options = {
        "table": {"from": "soc_sim.schedulers.heuristics.peft:Peft"},
        "mopso": {"iterations": 5},
    }
    schedulers = [
        {"label": name, "name": f"soc_sim.schedulers.{target}", **options.get(name, {})}
        for name, (target, _) in SECOND_RELEASE.items()
    ]
    experiment = {"platform": "classic_soc", "workload": {"apps": ["classic"]}, "trace": False}
    (tmp_path / "old.yaml").write_text(json.dumps({**experiment, "schedulers": schedulers}))
    code = "import soc_sim; print(soc_sim.run('old.yaml', workers=1).summary.makespan.tolist())"
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path)
    assert json.loads(printed) == [makespan for _, makespan in SECOND_RELEASE.values()]


def test_an_old_name_imports_nothing_heavy():
    heavy = "{'torch', 'numba', 'ortools'}"
    code = f"import sys, soc_sim.schedulers.heft; sys.exit(bool({heavy} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_an_old_name_is_known_to_be_bundled():
    place = Place("arguments")
    old = PluginLoader().load("soc_sim.schedulers.heuristics.peft:Peft", place)
    assert not old.may_set_frequency
    assert PluginLoader().load(f"{STARTER}:Greedy", place).may_set_frequency
