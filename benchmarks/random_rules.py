"""Random rules, which between them read every fact and use every kind of compiled code."""

import linecache
import random
from functools import cache
from typing import Any

FIXED_OF_TASK = "index rank ahead path least_time mean_time choices pe_count"
OF_TASK = (
    "now age admitted priority job_id work_left earliest_finish random last_pe running share_left"
)
WHEN_BINDING_LATE = "job_path ready_tasks busy_pes"
FIXED_OF_PE = "index place ahead path"
OF_PE = "start finish time transfer energy free inputs_at setup memory_wait given"
FORMS = [
    *["{}", "-{}", "self.a * {}", "{} / 3"] * 2,
    "math.sqrt(abs({}))",
    "math.log(1 + abs({}), 2) ** 3",
    "min({}, self.b, 7) + max(0, task.rank - 1)",
    "math.floor({}) % 3",
    "self.steps[int({}) % 3]",
    "({} if task.deadline < math.inf else 0.5)",
    "min(task.deadline - task.now, {})",
    "self.halved({})",
    "(self.mode == 'on') * {}",
    "sum(step * {} for step in self.steps)",
    "task.children * {}",
]
SOURCE = """
import math
from soc_sim import Rule

def halved(value, times=2):
    parts = [0.0] * 2
    for turn in range(times):
        parts[turn % 2] += value / 2
    return parts[0]

class Drawn(Rule):
    in_ticks = {in_ticks}
    a, b, steps, mode = 1.0, 2.0, (1, 0.5, 3), "on"

    def halved(self, value):
        return halved(value) + self.b

    def tables(self, graph, pe_types):
        return {{"children": [len(each) for each in graph.children]}}

    def order(self, task):
        return {order}

    def score(self, task, pe):
        return {score}
"""


def _answer(rng: random.Random, facts: list[str], forms: list[str]) -> str:
    def total() -> str:
        terms = [rng.choice(forms).format(rng.choice(facts)) for _ in range(rng.randint(1, 3))]
        return " + ".join(terms)

    return ", ".join(total() for _ in range(rng.choice([1, 1, 1, 2, 3]) if forms is FORMS else 1))


@cache
def _drawn_class(number: int) -> tuple[Any, list[str]]:
    """With the settings of `when` that its facts allow."""
    rng, late = random.Random(f"rule {number}"), number % 4 == 0
    fixed = [f"task.{name}" for name in FIXED_OF_TASK.split()]
    of_task = fixed + [f"task.{name}" for name in f"{OF_TASK} {WHEN_BINDING_LATE * late}".split()]
    fixed_of_pe = [f"pe.{name}" for name in FIXED_OF_PE.split()]
    of_pe = fixed_of_pe + [f"pe.{name}" for name in OF_PE.split()] * 3
    # The first of each pair is a formula that the engines turn into a table.
    orders = [_answer(rng, fixed, FORMS[:4]), *[_answer(rng, of_task, FORMS)] * 3]
    bias = _answer(rng, fixed + fixed_of_pe, FORMS[:4])
    scores = [f"pe.finish + {bias}", *[_answer(rng, of_task + of_pe, FORMS)] * 3]
    source = SOURCE.format(
        order=rng.choice(orders), score=rng.choice(scores), in_ticks=rng.random() < 0.2
    )
    file, scope = f"rule{number}.py", {"__name__": f"rule{number}"}
    linecache.cache[file] = (len(source), None, source.splitlines(keepends=True), file)
    exec(compile(source, file, "exec"), scope)
    return scope["Drawn"], ["pe_free"] if late else ["ready", "admitted", "pe_free", "pe_free"]


def random_rule(number: int, rng: random.Random) -> tuple[Any, dict[str, Any]]:
    """The class with that number, and random options, which need no new compiling."""
    rule, whens = _drawn_class(number)
    is_late = len(whens) == 1
    return rule, {
        "when": rng.choice(whens),
        "fill_gaps": rng.random() < 0.5,
        "reorder": rng.random() < 0.3,
        "a": rng.choice([0.0, 1.0, rng.gauss(0, 2)]),
        "overdue": rng.choice([1.0, 0.3]),
        "eager": not is_late and rng.random() < 0.5,
        "preempt": rng.random() < 0.9,
        "mode": rng.choice(["on", "off"]),
    }
