"""Bad input exits 2 with the file, the line and the fix, before anything runs."""

import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

FILES = {
    "app.yaml": """\
name: app
kernels:
  ifft: {big: 118, fft: 16}
tasks:
  first: {time: 10}
  second: {kernel: ifft, after: {first: 20}}
  third: {time: {big: 3}, after: [second]}
""",
    "soc.yaml": """\
pes:
  big: {count: 2}
  fft: {accelerator: true}
interconnect:
  bandwidth: 10
  links:
    - {between: [big, fft], bandwidth: 5}
""",
    "exp.yaml": """\
platform: soc.yaml
workload:
  apps: [app.yaml]
  arrivals: {process: poisson, mean_gap: 100}
  jobs: 3
schedulers:
  - eft
  - {name: heft, replan: true}
seeds: 1
""",
}


def write(file=None, old="", new=""):
    for name, text in FILES.items():
        assert name != file or old in text
        Path(name).write_text(text.replace(old, new, 1) if name == file else text)


def sweep(text):
    return "exp.yaml", "seeds: 1", f"sweep:\n  {text}"


@pytest.mark.parametrize(
    ("file", "old", "new", "line", "words"),
    [
        ("app.yaml", "time: 10", "time: 1, after: [third]", 6, "first -> second -> third -> first"),
        ("app.yaml", "first: 20", "frist: 20", 6, "unknown parent 'frist'; did you mean 'first'"),
        ("app.yaml", "after: [", "afer: [", 7, "unknown key 'afer'; did you mean 'after'"),
        ("app.yaml", "tasks", "Tasks", 4, "did you mean 'tasks'"),
        ("app.yaml", "third", "first", 7, "'first' is repeated, first on line 5"),
        ("app.yaml", "{big: 3}", "{gpu: 3}", 7, "no PE can run task 'third'"),
        ("app.yaml", "kernel: ifft", "kernel: iff", 6, "did you mean 'ifft'"),
        ("app.yaml", "time: 10", "time: -1", 5, "at least 0"),
        ("app.yaml", "time: 10", "time: nan", 5, "finite"),
        ("app.yaml", "time: 10", "time: .nan", 5, "expected a number"),
        ("app.yaml", "time: 10", "time: 10 ms", 5, "without a unit"),
        ("app.yaml", "time: 10", "time: 1,5", 5, "decimal point"),
        ("app.yaml", "time: 10", "time:10", 5, "space after the colon"),
        ("app.yaml", "time: 10", "time: 1, kernel: ifft", 5, "exactly one of"),
        ("app.yaml", "time: 10", "time: !!python/name:os.system 1", 5, "tag"),
        ("app.yaml", "  second", "\tsecond", 6, "not valid YAML"),
        ("app.yaml", "name: app", "version: 2\ncolour: red", 1, "version 2 is newer"),
        ("app.yaml", "name: app", "name: " + "[" * 50 + "]" * 50, 1, "levels deep"),
        ("soc.yaml", "bandwidth: 10", "bandwidth: 0", 5, "above 0"),
        ("soc.yaml", "bandwidth: 5", "bandwidth: 0", 7, "above 0"),
        ("soc.yaml", "[big, fft]", "[big, ftt]", 7, "did you mean 'fft'"),
        ("soc.yaml", "count: 2", "count: 1e9", 1, "1 to 1,024 PEs"),
        ("soc.yaml", "count: 2", "count: 1.5", 2, "whole number"),
        ("exp.yaml", "app.yaml", "ap.yaml", 3, "no file ap.yaml; did you mean 'app.yaml'"),
        ("exp.yaml", "soc.yaml", "ds3soc", 1, "did you mean 'ds3_soc'"),
        ("exp.yaml", "- eft", "- efft", 7, "unknown scheduler 'efft'; did you mean"),
        ("exp.yaml", "- eft", "- heft", 8, "give one a 'label'"),
        ("exp.yaml", "- eft", "- mine.py:Mine", 7, "no file mine.py"),
        ("exp.yaml", "- eft", "- no_such.module:Mine", 7, "No module named 'no_such'"),
        ("exp.yaml", "replan", "replann", 8, "unknown option 'replann'; did you mean 'replan'"),
        ("exp.yaml", "true", "maybe", 8, "true or false"),
        ("exp.yaml", "mean_gap", "gap", 4, "goes with 'process: periodic'"),
        ("exp.yaml", "poisson", "poison", 4, "did you mean 'poisson'"),
        ("exp.yaml", "jobs: 3", "jobs: 3\n  duration: 5", 6, "not both"),
        ("exp.yaml", "platform: soc.yaml", "name: x", 1, "'platform' is missing"),
        ("exp.yaml", "seeds: 1", "seeds: [1, 1]", 9, "repeated seed"),
        ("exp.yaml", "seeds: 1", "seeds: 90000", 9, "limit of 100,000"),
        ("exp.yaml", "seeds: 1", "baseline: hef", 9, "did you mean 'heft'"),
        (*sweep("platform.pes.ftt.count: [1]"), 10, "did you mean 'fft'"),
        (*sweep("workload.job: [1]"), 10, "did you mean 'jobs'"),
        (*sweep("workload.jobs: [1, -1]"), 10, "at least 1"),
        (*sweep("workload.jobs: [1, 1.0]"), 10, "twice"),
        (*sweep("seeds: [1]"), 10, "cannot sweep"),
        (
            *sweep(
                f"workload.jobs: {list(range(1, 200))}\n  workload.capacity: {list(range(1, 99))}"
            ),
            9,
            "limit of 10,000",
        ),
    ],
    ids=lambda value: str(value)[:24],
)
def test_the_message_names_the_place_and_the_fix(cli, file, old, new, line, words):
    write(file, old, new)
    printed = cli("run", "exp.yaml")
    assert printed.status == 2
    assert printed.err.startswith(f"error: {file}:{line}: ")
    assert words in printed.err
    assert not Path("results").exists()


def test_an_alias_bomb_is_refused(cli):
    levels = [f"k{n}: &k{n} [{', '.join([f'*k{n - 1}'] * 10)}]" for n in range(1, 12)]
    Path("bomb.yaml").write_text("\n".join(["k0: &k0 [x]", *levels]))
    assert re.match(r"error: bomb.yaml:\d+: aliases expand", cli("check", "bomb.yaml").err)


def test_an_oversized_file_is_refused(cli):
    with Path("big.yaml").open("wb") as file:
        file.truncate(65_000_000)
    assert "over the limit of 64 MB" in cli("check", "big.yaml").err


def test_a_bad_setting_is_named(cli):
    write()
    printed = cli("run", "exp.yaml", "--set", "workload.jobs=many")
    assert printed.status == 2
    assert printed.err.startswith("error: --set workload.jobs=many: ")


@pytest.mark.parametrize(
    ("file", "old", "new", "warning"),
    [
        ("app.yaml", "fft: 16", "ftt: 16", "app.yaml:3: .*'ftt'.*did you mean 'fft'"),
        ("soc.yaml", "true", "true, kernels: {iftt: 1}", "soc.yaml:3: .*did you mean 'ifft'"),
        ("soc.yaml", "2", "2, power: {busy: 1}", "soc.yaml:3: energy leaves out fft"),
        ("app.yaml", "{big: 3}", "{big: 3, bigg: 1}", "app.yaml:7: .*did you mean 'big'"),
        ("exp.yaml", "jobs: 3", "", "exp.yaml:2: only one job"),
    ],
)
def test_a_likely_slip_gets_a_warning(cli, file, old, new, warning):
    write(file, old, new)
    printed = cli("check", "exp.yaml")
    assert printed.status == 0
    assert re.match(f"warning: {warning}", printed.err)


JUNK = ["", "[]", "{}", "~", "-1", "1e999", "[", ":", "\n", "*a", "&a ", "\0", "é", "[[1]]", "."]


@pytest.mark.parametrize("examples", [60, pytest.param(300, marks=pytest.mark.deep)])
def test_no_mutation_gives_a_traceback(cli, examples):
    @settings(max_examples=examples)
    @given(st.sampled_from(list(FILES)), st.data())
    def check(file, data):
        write()
        pieces = re.split(r"(\W)", FILES[file])
        for _ in range(data.draw(st.integers(1, 2))):
            pieces[data.draw(st.integers(0, len(pieces) - 1))] = data.draw(st.sampled_from(JUNK))
        Path(file).write_text("".join(pieces))
        for checked in {"exp.yaml", file}:
            assert cli("check", checked).status in (0, 2)

    check()
