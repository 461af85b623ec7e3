"""Rules: what they see, the schedules that they give, and how they fail, on both engines."""

import math
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import soc_sim
from benchmarks.common import radio_mix
from benchmarks.scenarios import contended_system, random_system
from soc_sim import InputError, InputWarning, Rule, SchedulerError, simulate
from tests.builders import cpus, one_task, placements

ENGINES = ["simpy", "compiled"]
on_both = pytest.mark.parametrize("engine", ENGINES)
quietly = pytest.mark.filterwarnings("ignore::soc_sim.errors.InputWarning")
HERE = Path(__file__).name


def line_of(text):
    lines = Path(__file__).read_text().splitlines()
    return f"{HERE}:{next(n for n, line in enumerate(lines, 1) if text in line)}"


def plus(*terms):
    return sum(terms)


def added(first, second):
    return first + second


class Eft(Rule):
    when = "ready"


class Heft(Rule):
    when, fill_gaps = "admitted", True
    order = lambda self, task: -task.rank  # noqa: E731


class Peft(Heft):
    def order(self, task):
        return -task.ahead

    def score(self, task, pe):
        return pe.finish + pe.ahead


class CalledPeft(Peft):
    """The helper keeps the engines from turning it into tables."""

    def order(self, task):
        return added(super().order(task), 0)

    def score(self, task, pe):
        return added(pe.start + pe.ahead, pe.time)


class CalledEtf(Rule):
    reorder = True

    def order(self, task):
        return added(task.earliest_finish, 0)


@quietly
@on_both
@pytest.mark.parametrize(
    ("rule", "bundled"),
    [(Eft, "eft"), (Heft, "heft"), (Peft, "peft"), (CalledPeft, "peft"), (CalledEtf, "etf")],
)
def test_short_rules_give_the_bundled_schedules(rule, bundled, engine):
    systems = [random_system(random.Random(seed), 8) for seed in range(12)]
    for seed, system in enumerate([*systems, ("ds3_soc", radio_mix(15, 40))]):
        ours, theirs = (simulate(*system, each, seed, engine=engine) for each in (rule, bundled))
        assert ours.tasks.equals(theirs.tasks)


@on_both
def test_the_rule_for_heft_gives_the_published_schedule(engine):
    assert simulate("classic_soc", "classic", Heft, engine=engine).summary["makespan"] == 80


PAIR = {
    "pes": {"p": {"power": {"busy": 2}}, "q": {"power": {"busy": 5}}},
    "interconnect": {"bandwidth": 2},
    "time_unit": "s",
}
CHAIN = {
    "tasks": {
        "a": {"time": {"p": 3}},
        "b": {"time": {"p": 10, "q": 2}, "after": {"a": 8}},
        "c": {"time": {"p": 1, "q": 7}, "after": {"b": 4}},
    }
}


class Witness(Rule):
    """Fails unless what it sees of the task b is what was worked out by hand."""

    def score(self, task, pe):
        on_q = pe.index
        as_expected = (
            (task.now, task.age, task.admitted, task.deadline) == (4, 3, 1, 31)
            and (task.priority, task.job_id, task.last_pe, task.choices) == (2, 0, 0, 2)
            and (task.rank, task.least_time, task.mean_time, task.work_left) == (12, 2, 6, 3)
            and (task.ahead, task.path, task.earliest_finish) == (2, 5, 10)
            and (pe.start, pe.finish, pe.time) == ((8, 10, 2) if on_q else (4, 14, 10))
            and (pe.transfer, pe.energy, pe.ahead) == ((4, 10, 3) if on_q else (0, 20, 1))
            and (pe.free, pe.inputs_at, pe.path) == ((4, 8, 3) if on_q else (4, 4, 1))
            and pe.given == (0 if on_q else 3)
        )
        if task.index == 1 and not as_expected:
            raise ValueError(task, pe)
        return pe.finish


@quietly
@on_both
def test_the_facts_are_those_worked_out_by_hand(engine):
    app = {"app": CHAIN, "period": 50, "offset": 1, "deadline": 30, "priority": 2}
    run = simulate(PAIR, {"apps": [app], "jobs": 1}, Witness, engine=engine)
    assert placements(run)["b", "q.0"] == (8, 10)


class ByDeadline(Rule):
    def order(self, task):
        return task.deadline


@quietly
@on_both
@pytest.mark.parametrize(("when", "finish"), [("ready", 9), ("pe_free", 5)])
def test_only_late_binding_lets_an_urgent_job_overtake(when, finish, engine):
    slow = {"name": "slow", "tasks": {"a": {"time": 4}, "b": {"time": 4}}}
    urgent = {"app": one_task(1, "urgent"), "period": 99, "offset": 1, "deadline": 5}
    workload = {"apps": [{"app": slow, "period": 99}, urgent], "jobs": 2}
    run = simulate(cpus(), workload, {"name": ByDeadline, "when": when}, engine=engine)
    assert run.jobs.set_index("app").finish["urgent"] == finish


class Sums(Rule):
    def score(self, task, pe):
        return added(pe.time, pe.ahead)


@on_both
def test_sums_that_are_equal_as_written_tie(engine):
    tasks = {
        "a": {"time": {"p": 0.1, "q": 0.3}},
        "b": {"time": {"p": 0.2, "q": 0}, "after": {"a": 9}},
    }
    assert 0.1 + 0.2 > 0.3
    assert ("a", "p.0") in placements(simulate(PAIR, {"tasks": tasks}, Sums, engine=engine))


@quietly
@pytest.mark.parametrize("when", ["ready", "admitted", "pe_free"])
def test_a_rule_passes_the_checker_where_only_simpy_runs(when):
    for seed in range(10):
        system = contended_system(random.Random(seed), 6)
        assert simulate(*system, {"name": CalledPeft, "when": when}, seed).check() == []


def test_a_rule_runs_on_clusters_and_on_a_fork():
    cloud = {"random_cloud": {}}, {"random_batches": {}}
    assert simulate(*cloud, CalledEtf).tasks.equals(simulate(*cloud, "etf").tasks)
    with pytest.raises(InputError, match="cannot act on 'pe_free' here"):
        simulate(*cloud, {"name": Eft, "when": "pe_free"})

    class Forks(Eft):
        def decide(self, events, view):
            if not view.now:
                self.finish = view.fork().run(CalledPeft())[0]
            return super().decide(events, view)

    simulate("classic_soc", "classic", forks := Forks())
    assert forks.finish == 85


class Faulty(Rule):
    fault = 0
    table = (1.0, 2.0)

    def order(self, task):
        return 0 * task.deadline if self.fault == 0 else 1.0

    def score(self, task, pe):
        if self.fault == 1:
            return 1 / pe.start
        if self.fault == 2:
            return max(0.0, math.sqrt(-pe.time))
        if self.fault == 3:
            return self.table[pe.index + 2]
        if self.fault == 4:
            raise KeyError(f"no place for {pe.time}")
        if self.fault == 5:
            return math.floor(task.deadline)
        return min(1.0, math.exp(1e6 * pe.time))


@pytest.mark.parametrize(
    ("fault", "line", "words"),
    [
        (0, None, "Faulty.order gave NaN for task 't' of job 0 (app) at time 0"),
        (1, "1 / pe.start", "Faulty.score failed for task 't' of job 0 (app) at time 0: ZeroDiv"),
        (2, "math.sqrt(-", "ValueError"),
        (3, "pe.index + 2", "IndexError"),
        (4, "raise KeyError", "KeyError: 'no place for 2.0'"),
        (5, "math.floor(task", "OverflowError"),
        (6, "math.exp(1e6", "OverflowError"),
    ],
)
def test_a_fault_fails_the_run_in_the_same_words_on_both_engines(fault, line, words):
    messages = set()
    for engine in ENGINES:
        with pytest.raises(SchedulerError) as caught:
            simulate(cpus(), one_task(2), Faulty(fault=fault), engine=engine)
        messages.add(str(caught.value))
    (message,) = messages
    assert words in message
    assert message.startswith(line_of(line) if line else HERE)


class Listed(Rule):
    first, second, avoided, none, grid = [1], [2, 0], [0], [], [[0, 1], [2, 3]]

    def score(self, task, pe):
        weights = self.first + self.second
        rows = np.ones((2, 3)).sum(axis=1)
        shunned = bool(self.avoided) and pe.index in self.avoided and pe.index not in self.none
        return shunned, weights[pe.index] * self.grid[1][0] + len(self.second * 2) + rows[0]


@on_both
def test_lists_behave_as_in_python(engine):
    assert list(simulate(cpus(3), one_task(1), Listed, engine=engine).tasks.resource) == ["cpu.2"]


def test_python_repeats_a_compiled_answer():
    class AddsTruths(Rule):
        limits = np.array([0.0, 1.0])

        def score(self, task, pe):
            return float((pe.time > self.limits[0]) + (pe.time > self.limits[1]))

    with pytest.raises(SchedulerError, match="another answer when compiled"):
        simulate(cpus(), one_task(2), AddsTruths, engine="compiled")


def test_a_whole_number_never_wraps_around_in_silence():
    class Hashes(Rule):
        def score(self, task, pe):
            return (pe.index + 2654435761) * 2654435761 * 2654435761 % 7

    with pytest.raises(SchedulerError, match=r"only when compiled.*engine: simpy"):
        simulate(cpus(2), one_task(1), Hashes, engine="compiled")


class Counts(Rule):
    placed = 0

    def score(self, task, pe):
        self.placed += 1
        return pe.finish


class Tallies(Rule):
    loads = [0.0]  # noqa: RUF012

    def score(self, task, pe):
        loads = self.loads
        loads[0] = pe.time
        return pe.finish


class ReadsText(Rule):
    def score(self, task, pe):
        return pe.finish + (pe.type == "gpu")


class Draws(Rule):
    def score(self, task, pe):
        return pe.finish + 0 * np.random.default_rng(0).random()


class HandsOver(Rule):
    def score(self, task, pe):
        return getattr(pe, "fin" + "ish")


class MayBeUnset(Rule):
    def score(self, task, pe):
        if pe.time > 0:
            chosen = pe.finish
        return chosen * 1


class Untyped(Rule):
    def score(self, task, pe):
        return pe.finish + 0 * len(np.array_str(np.zeros(1)))


class WholeList(Rule):
    def score(self, task, pe):
        parts = [0, 0]
        parts[0] = pe.finish / 100
        return parts[0]


class InPlace(Rule):
    def score(self, task, pe):
        alias = times = np.zeros(1)
        alias += pe.finish
        return times[0]


class HasProperty(Rule):
    zero = property(lambda self: 0)

    def score(self, task, pe):
        return pe.finish + self.zero


class TablesSetSelf(Rule):
    share = 0.0

    def tables(self, graph, pe_types):
        self.share = 1.0
        return {}

    def score(self, task, pe):
        return self.share * pe.finish


class Starred(Rule):
    def score(self, task, pe):
        return plus(pe.start, pe.time)


@pytest.mark.parametrize(
    ("rule", "line"),
    [
        (Counts, "self.placed += 1"),
        (Tallies, "loads[0] = pe"),
        (ReadsText, "pe.type =="),
        (Draws, "default_rng"),
        (HandsOver, "getattr(pe"),
        (MayBeUnset, "return chosen"),
        (Untyped, "np.array_str"),
        (Starred, "def plus"),
        (WholeList, "parts[0] = pe"),
        (InPlace, "alias += pe"),
        (HasProperty, "+ self.zero"),
        (TablesSetSelf, "def tables(self, graph, pe_types):"),
    ],
)
def test_what_cannot_be_compiled_runs_on_simpy_with_a_note(rule, line, monkeypatch):
    monkeypatch.setattr("soc_sim.engines.choice._WORTH_COMPILING_TASKS", 1)
    experiment = {"platform": "classic_soc", "workload": {"apps": ["classic"]}}
    with pytest.warns(InputWarning, match=f"{line_of(line)}: .* runs on SimPy"):
        summary = soc_sim.run({**experiment, "schedulers": [rule, "eft"]}, workers=1).summary
    assert list(summary.engine) == ["simpy", "compiled"]
    assert list(summary.makespan) == [80, 80]
    with pytest.raises(InputError, match=f"cannot run '{rule.__name__}': {line_of(line)}: "):
        simulate("classic_soc", "classic", rule, engine="compiled")


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        ("pe.finnish", "unknown fact 'finnish'; did you mean 'finish'"),
        ("pe.rank", "'rank' is a fact of the task"),
        ("task.job_path", "only to a rule that acts on 'pe_free'"),
        ("None", "gave None .* it must give a number"),
        ("pe.name", "gave 'cpu.0'"),
    ],
)
@quietly
def test_a_slip_is_explained(answer, words, tmp_path):
    source = f"from soc_sim import Rule\nclass R(Rule):\n def score(_, task, pe): return {answer}"
    (tmp_path / "r.py").write_text(source)
    with pytest.raises(SchedulerError, match=f"r.py:3: R.score .*{words}"):
        simulate(cpus(2), one_task(1), f"{tmp_path}/r.py:R")
    with pytest.raises(InputError, match=r"r\.py:3: "):
        simulate(cpus(2), one_task(1), f"{tmp_path}/r.py:R", engine="compiled")


def test_code_whose_file_has_changed_is_never_compiled_from_that_file(tmp_path):
    source = "from soc_sim import Rule\nclass R(Rule):\n def score(_, task, pe): return {}pe.index"
    scope = {}
    exec(compile(source.format("-"), str(tmp_path / "r.py"), "exec"), scope)
    (tmp_path / "r.py").write_text(source.format("+"))
    with pytest.raises(InputError, match="has changed since"):
        simulate(cpus(2), one_task(1), scope["R"], engine="compiled")
    assert ("t", "cpu.1") in placements(simulate(cpus(2), one_task(1), scope["R"]))


class Prefers(Rule):
    kind = "p"

    def tables(self, graph, pe_types):
        return {"shunned": [[each != self.kind for each in pe_types]] * len(graph.task_names)}

    def score(self, task, pe):
        return pe.shunned, pe.finish


class Forgets(Prefers):
    def __init__(self):
        self.kind = "p"


@on_both
@pytest.mark.parametrize("kind", "pq")
def test_attributes_are_options_and_tables_give_facts(kind, engine):
    run = simulate(PAIR, one_task(1), {"name": Prefers, "kind": kind}, engine=engine)
    assert list(run.tasks.resource) == [f"{kind}.0"]


def test_a_bundled_rule_takes_the_options_of_any_rule():
    run = simulate("classic_soc", "classic", {"name": "heft_rt", "when": "Admitted"})
    assert run.tasks.assigned.max() == 0


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ({"name": Eft, "when": "pe_free", "fill_gaps": True}, "'fill_gaps' does nothing"),
        ({"name": Eft, "overdue": 2}, "'overdue' does nothing"),
        ({"name": Heft, "reorder": True}, "'reorder' does nothing"),
        ({"name": ByDeadline, "when": "admitted"}, "its order does nothing"),
        ({"name": type("R", (Rule,), {"fillgaps": True})}, "did you mean 'fill_gaps'"),
    ],
)
def test_a_setting_that_does_nothing_gets_a_warning(entry, words):
    with pytest.warns(InputWarning, match=words):
        simulate(cpus(), one_task(1), entry)


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ({"name": Eft, "when": "redy"}, "did you mean 'ready'"),
        ({"name": type("R", (Rule,), {"when": "free"})}, "did you mean 'pe_free'"),
        ({"name": Prefers, "kinds": "q"}, "did you mean 'kind'"),
        ({"name": Faulty, "fault": "many"}, "number"),
        ({"name": Forgets, "kind": "q"}, "overwrites the option 'kind'"),
    ],
)
def test_a_wrong_option_is_explained(entry, words):
    with pytest.raises(InputError, match=words):
        simulate(cpus(), one_task(1), entry)


ENDLESS = """from soc_sim import Rule

class Endless(Rule):
    def score(self, task, pe):
        turns = 0.0
        while pe.time > 0:
            turns += 1
        return turns
"""


@on_both
def test_an_endless_loop_obeys_the_time_limit(engine, tmp_path):
    (tmp_path / "endless.py").write_text(ENDLESS)
    experiment = {"platform": cpus(), "workload": {"apps": [one_task(1)]}, "engine": engine}
    experiment |= {"schedulers": [f"{tmp_path}/endless.py:Endless", "met"], "time_limit": 0.5}
    with pytest.warns(UserWarning, match="stopped at the time limit"):
        assert list(soc_sim.run(experiment, workers=1).summary.status) == ["failed", "ok"]


def test_a_compiled_endless_loop_obeys_ctrl_c(tmp_path):
    (tmp_path / "endless.py").write_text(ENDLESS)
    run = "soc_sim.simulate('classic_soc', {'tasks': {'t': {'time': %d}}}, 'endless.py:Endless'"
    run += ", engine='compiled')"
    code = f"import soc_sim; {run % 0}; print(flush=True); {run % 1}"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code], cwd=tmp_path, **pipes) as process:
        try:
            process.stdout.readline()
            time.sleep(0.5)
            process.send_signal(signal.SIGINT)
            assert b"KeyboardInterrupt" in process.communicate(timeout=30)[1]
        finally:
            process.kill()


LIKING = 0.0


def liked(index):
    return LIKING * index


class WithHelper(Rule):
    def score(self, task, pe):
        return liked(pe.index)


@on_both
def test_a_helpers_constants_are_read_again_for_each_run(engine, monkeypatch):
    for liking, pe in ((1.0, "p.0"), (-1.0, "q.0")):
        monkeypatch.setitem(globals(), "LIKING", liking)
        run = simulate(PAIR, {"tasks": {"a": {"time": 1}}}, WithHelper, engine=engine)
        assert run.tasks.resource.tolist() == [pe]
