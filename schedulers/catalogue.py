"""The bundled schedulers by name. Each is imported only when an experiment uses it."""

from importlib import import_module
from types import MappingProxyType
from typing import Any, NamedTuple

# The modules that each optional part of the install brings.
EXTRAS = MappingProxyType({"learn": ("torch", "tensorboard"), "exact": ("ortools",)})
BOTH = ("PEs", "clusters")


class Entry(NamedTuple):
    target: str
    summary: str
    extra: str | None = None
    serves: tuple[str, ...] = ("PEs",)
    seeded: bool = False
    """Whether the run's seed can change its choices."""
    governs: bool = False
    """Whether it sets frequencies by the jobs' deadlines."""
    heeds_priority: bool = False
    preempts: bool = False
    heeds_costs: bool = True
    """Whether the times by which it plans, if it has any, include set-up and waits for memory."""

    def load(self) -> Any:
        module, _, name = self.target.partition(":")
        return getattr(import_module(f"{__package__}.{module}"), name)

    @property
    def learned(self) -> bool:
        return self.extra == "learn" or "_bind" in self.target


BUNDLED = MappingProxyType(
    {
        "random": Entry(
            "heuristics.ready_rules:Random",
            "any resource that can run the task",
            serves=BOTH,
            seeded=True,
        ),
        "round_robin": Entry(
            "heuristics.ready_rules:RoundRobin", "the resources in turn", serves=BOTH
        ),
        "met": Entry(
            "heuristics.ready_rules:MinimumExecutionTime", "minimum execution time", serves=BOTH
        ),
        "eft": Entry(
            "heuristics.ready_rules:EarliestFinishTime",
            "earliest finish, tasks in order",
            serves=BOTH,
        ),
        "etf": Entry(
            "heuristics.ready_rules:EarliestTaskFirst",
            "the (task, resource) pair that finishes first",
            serves=BOTH,
        ),
        "max_min": Entry(
            "heuristics.all_pairs:MaxMin", "the task whose earliest finish is latest", serves=BOTH
        ),
        "sufferage": Entry(
            "heuristics.all_pairs:Sufferage", "the task that would lose most elsewhere", serves=BOTH
        ),
        "olb": Entry(
            "heuristics.ready_rules:OpportunisticLoadBalancing",
            "the resource that is free first",
            serves=BOTH,
        ),
        "heft": Entry("heuristics.heft:Heft", "plans each job by upward rank, filling gaps"),
        "heft_rt": Entry(
            "heuristics.ready_rules:RuntimeHeft", "run-time HEFT over the ready tasks"
        ),
        "cpop": Entry("heuristics.heft:Cpop", "HEFT, with the critical path on one PE"),
        "peft": Entry("heuristics.heft:Peft", "HEFT, looking ahead with an optimistic cost table"),
        "lookahead_heft": Entry(
            "heuristics.lookahead:LookaheadHeft", "HEFT, trying each task's children too"
        ),
        "dls": Entry(
            "heuristics.all_pairs:Dls", "plans the (task, PE) pair with the highest level"
        ),
        "edf": Entry(
            "heuristics.edf:EarliestDeadlineFirst",
            "the jobs that are due first go first",
            heeds_priority=True,
            preempts=True,
        ),
        "priority": Entry(
            "heuristics.priority:FixedPriority",
            "the most urgent ready tasks go first",
            heeds_priority=True,
            preempts=True,
        ),
        "table": Entry("heuristics.table:TableReplay", "replays a fixed mapping and order"),
        "deft": Entry("heuristics.deft:Deft", "HEFT's order, duplicating parents"),
        "late_bind": Entry(
            "heuristics.late_bind.scheduler:LateBind",
            "gives a task to a PE only when it is free, looking ahead",
            heeds_priority=True,
            preempts=True,
        ),
        "learned_bind": Entry(
            "learned.learned_bind:LearnedBind",
            "late_bind, with a small network that was trained on many chips",
            heeds_priority=True,
            preempts=True,
        ),
        "slack_dvfs": Entry(
            "heuristics.slack_dvfs:SlackDvfs",
            "slows the clocks as far as the deadlines allow",
            governs=True,
        ),
        "ready_deft": Entry("heuristics.deft:ReadyDeft", "MASA's mapper on ready tasks, unlearned"),
        "masa": Entry(
            "learned.agents.masa:Masa", "learned order, with attention, over DEFT", extra="learn"
        ),
        "decima": Entry(
            "learned.agents.decima:Decima", "learned order over earliest finish", extra="learn"
        ),
        "socrates": Entry(
            "learned.agents.socrates:Socrates",
            "a flat network picks each PE",
            extra="learn",
            heeds_costs=False,
        ),
        "scarl": Entry(
            "learned.agents.scarl:Scarl",
            "attention picks each task and its PE",
            extra="learn",
            heeds_costs=False,
        ),
        "mhdnnl": Entry(
            "learned.mhdnnl:Mhdnnl",
            "the best of eight networks' plans for a batch",
            extra="learn",
            serves=("clusters",),
        ),
        "mopso": Entry(
            "search.mopso:Mopso",
            "a particle swarm on latency and energy",
            serves=BOTH,
            seeded=True,
            heeds_costs=False,
        ),
        "anneal": Entry(
            "search.anneal.scheduler:Anneal",
            "re-plans by simulated annealing",
            serves=BOTH,
            seeded=True,
            heeds_costs=False,
        ),
        "rollout": Entry("search.rollout:Rollout", "tries each PE on a fork, under a base rule"),
        "optimal": Entry(
            "search.optimal:Optimal",
            "exact search, with a proof or a gap",
            extra="exact",
            serves=BOTH,
            seeded=True,
            heeds_costs=False,
        ),
    }
)
