import re
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import soc_sim
from soc_sim.study.study import load_study
from tests.importers.importing import (
    FILE_SETS,
    STG,
    TGFF,
    VOLUMES,
    documents_in,
    edited,
    imported,
    replacing,
    save,
)


@pytest.mark.parametrize("name", ["ds3 job", "ds3 ini", "tgff", "wfformat 1.5", "dot", "times"])
def test_the_experiment_runs_every_application_legally(tmp_path, name):
    apps = imported(tmp_path, FILE_SETS[name]).keys() - {"platform", "experiment"}
    results = soc_sim.run(tmp_path / "out/experiment.yaml", workers=1)
    assert set(results.apps["app"]) == apps
    assert [fault for run in results.summary["run"] for fault in results.run(run).check()] == []


def test_several_files_run_one_by_one(cli):
    files = save(Path(), {"classic.txt": STG, "b.txt": STG.replace("2 6", "2 1")})
    printed = cli("import", *files, "--format", "STG", "--pes", 1, "--out", "new/folder")
    assert (printed.status, printed.err) == (0, "")
    assert "classic: 3 tasks, 2 edges" in printed.out
    assert "Made up: the platform" in printed.out
    assert max(map(len, printed.out.splitlines())) <= 100
    summary = soc_sim.run("new/folder/experiment.yaml", workers=1).summary
    assert list(summary["makespan"]) == [15, 15, 10, 10]


@pytest.mark.parametrize("name", FILE_SETS)
def test_the_way_a_file_is_saved_does_not_matter(tmp_path, name):
    def untidy(text):
        return "\ufeff\r\n" + text.replace(" ", " \t ").replace("\n", "  \r\n\r\n ")

    expected = imported(tmp_path / "plain", FILE_SETS[name])
    assert imported(tmp_path, edited(name, untidy)) == expected


@pytest.mark.parametrize("name", FILE_SETS)
@pytest.mark.parametrize("padding", ["\0", "\r\n\x1a\r\n", "\x1a" + "\0" * 127])
def test_padding_at_the_end_is_no_content(tmp_path, name, padding):
    expected = imported(tmp_path / "plain", FILE_SETS[name])
    assert imported(tmp_path, edited(name, lambda text: text.rstrip() + padding)) == expected


@pytest.mark.parametrize(
    "name", ["../../up", "/abs", "..", "Experiment", "platform", "nul", "a\\b"]
)
def test_names_stay_inside_the_folder_and_apart(tmp_path, name):
    jobs = {
        f"{index}.txt": FILE_SETS["ds3 job"]["job.txt"].replace("beacon", spelling)
        for index, spelling in enumerate([name, name.upper()])
    }
    imported(tmp_path / "a/b", {**jobs, "soc.txt": FILE_SETS["ds3 job"]["soc.txt"]})
    written = list(tmp_path.rglob("*.yaml"))
    assert {path.parent for path in written} == {tmp_path / "a/b/out"}
    assert len({path.name.casefold() for path in written}) == 4
    assert load_study(tmp_path / "a/b/out/experiment.yaml").warnings == []


def test_nothing_is_overwritten(cli):
    files = save(Path(), {"g.stg": STG, "out/Platform.yaml": "mine"})
    printed = cli("import", *files, "--out", "out")
    assert (printed.status, "already has Platform.yaml" in printed.err) == (2, True)
    assert documents_in("out") == {"Platform": "mine"}


def test_a_failed_write_leaves_nothing(cli, monkeypatch):
    files, real_open = save(Path(), {"g.stg": STG}), Path.open

    def full_disk(path, *arguments, **options):
        if path.name == "experiment.yaml":
            raise OSError(28, "No space left on device")
        return real_open(path, *arguments, **options)

    monkeypatch.setattr(Path, "open", full_disk)
    assert "No space left" in cli("import", *files, "--out", "new/out").err
    assert not Path("new").exists()


FAULTS = [
    (replacing("ds3 job", "pack 3 1 2\n", ""), r"job.txt:13: .*promises 4 tasks"),
    (replacing("ds3 job", "pack 3 1 2", "pack 3 1 8"), r"job.txt:9: no task has the id 8"),
    (replacing("ds3 job", "pack 3", "packs 3"), r"job.txt:9: .*did you mean 'pack'"),
    (replacing("ds3 soc", "ifft 8\n", ""), r"soc.txt:10: fft promises 1 tasks"),
    (replacing("ds3 soc", "ifft 8", "ifft 8,5"), r"soc.txt:13: .*decimal point"),
    (replacing("ds3 soc", "fft id 1", "fft id 0"), r"soc.txt:10: the resource's id 0 .* twice"),
    (replacing("ds3 soc", "1 0 10", "1 0 0"), r"soc.txt:18: no data could pass"),
    (replacing("ds3 ini", "0.75,0.25", "0,75,0,25"), r"c.ini:4: .*4 numbers for 2"),
    (replacing("ds3 ini", "50-51-1", "50-50-1"), r"c.ini:24: scale_values"),
    (replacing("ds3 ini", "soc.txt", "soc2.txt"), r"c.ini:2: there is no file"),
    ({"job.txt": FILE_SETS["ds3 job"]["job.txt"]}, "0 SoC files"),
    (edited("tgff", lambda text: text[: text.index("1 0 1 3e-5")]), r"g.tgff:26: .*not closed"),
    (replacing("tgff", "src to work", "src to wrok"), r"g.tgff:10: .*did you mean 'work'"),
    (replacing("tgff", "work TYPE 1 host", "work TYPE 7 host"), r"g.tgff:9: .*type 7"),
    (replacing("tgff", "task_time", "cost"), r"g.tgff:20: .*no column of run times"),
    (replacing("tgff", "@MEMORY 64 1", "@RUN_TIME {\n0 4 6\n}"), r"g.tgff:39: .*no processors"),
    (
        replacing("tgff", "@MEMORY 64 1", "@RUN_TIME {\n# type p1 P1\n0 4 6\n}"),
        r"g.tgff:39: p1 is defined twice",
    ),
    (edited("wfformat 1.5", lambda text: text[:200]), r"g.json:\d+: not valid JSON"),
    (replacing("wfformat 1.4", "2.5", "NaN"), r"g.json:25: .*runtimeInSeconds: .*finite number"),
    (replacing("wfformat 1.4", '"input"', '"inptu"'), r"g.json:13: .*did you mean 'input'"),
    (
        replacing("wfformat 1.5", '"id": "log"', '"id": "x"'),
        r"g.json:34: the id 'x' .* twice",
    ),
    (replacing("saga", '"cost": 40', '"cost": true'), r"g.json:2: .*expected a number, not True"),
    (
        edited("saga", lambda text: text.replace('"c"', r'"{\"}}"').replace("12", "-1")),
        r"g.json:5: .*size: .*at least 0",
    ),
    (replacing("wfformat 1.4", "runtimeIn", "timeIn"), r"g.json:5: .*no 'runtimeInSeconds'"),
    (replacing("wfformat 1.5", "sizeInBytes", "bytes"), r"g.json:30: .*no 'sizeInBytes'"),
    ({"g.json": "{}"}, "neither WfFormat's key 'workflow' nor SAGA's"),
    (edited("dax", lambda text: text[: text.index("<child")]), r"g.xml:13: .*cut short"),
    (replacing("dax", 'ref="A"', 'ref="C"'), r"g.xml:13: unknown job 'C'"),
    (replacing("dax", 'id="B"', 'id="A"'), r"g.xml:8: two tasks are named 'A'"),
    (replacing("dax", '"output"', '"ouput"'), r"g.xml:4: .*did you mean 'output'"),
    (replacing("dax", "UTF-8", "Morse"), r"g.xml:1: save this as UTF-8"),
    ({"g.xml": "<a>" * 999}, "g.xml:1: elements may nest 40 deep"),
    (edited("dax", lambda text: text.replace("</adag>", "\0")), r"g.xml:14: .*cut short"),
    (edited("dax", lambda text: text + "\0<adag/>"), r"g.xml:15: not valid XML"),
    ({"g.xml": "\0"}, "g.xml:1: not valid XML"),
    ({"g.xml": "<svg/>"}, "g.xml:1: this is not DAX"),
    (replacing("saga", '"speed": 7', '"speed": 0'), r"between mid and slow; .*--bandwidth"),
    (replacing("saga", '"speed": 7', '"sped": 7'), r"g.json:12: the key 'speed' is missing"),
    (replacing("saga", '"target": "c"', '"target": "b"'), r"a -> b is given two sizes"),
    (replacing("saga", '"speed": 4', '"speed": 0'), r"g.json:7: nodes.0.speed: .*above 0"),
    ({"g.json": "[" * 100_000}, "nested too deeply"),
    (edited("stg", lambda text: text[: text.index("2 6 1")]), r"g.stg:3: .*promises 3 tasks"),
    (replacing("stg", "2 1 2", "2 1"), r"g.stg:5: task 3 promises 2 parents, but 1"),
    (replacing("dot", "b -> end", "b -> root"), r"g.dot:\d+: .*cycle: a -> b -> root -> a"),
    (replacing("dot", "1e9", "1,5"), r"g.dot:4: .*decimal point"),
    (replacing("dot", "b -> end;", "b -> ;"), r"g.dot:9: not valid DOT"),
    (replacing("dot", "end;\n}", "end;"), r"g.dot:10: the \{ on line 2 is never closed"),
    ({"g.dot": "graph { a -- b }"}, "no directions"),
    ({"g.dot": "digraph " + "{" * 999 + "a" + "}" * 999}, "g.dot:1: subgraphs may nest 40 deep"),
    (replacing("times", "1200", '"1,200"'), r"g_1.csv:3: cannot tell whether"),
    (replacing("times", "inf,2", 'inf,"2'), r"g_1.csv:3: a quote .* never closed"),
    (replacing("times", "load", '"load'), r"g_1.csv:1: a quote .* never closed"),
    (replacing("times", "1.5", "1,5"), r"g_1.csv:2: this row has 4 cells"),
    (replacing("times", "save,inf,2\n", ""), r"g_1.csv:1 is 2 by 2"),
    ({"g.csv": "1,2,3\n4,5,6\n7,8,9\n"}, "add a header row"),
    ({"g.csv": VOLUMES}, "give a matrix of times"),
    (replacing("bandwidths", "0,4", "0,0"), r"g_3.csv:2: there is no bandwidth"),
    (replacing("ds3 job", "comm_vol", "comm_vl"), r"job.txt:11: .*did you mean 'comm_vol'"),
    (replacing("ds3 job", "0 1 25", "0 1 25 000"), r"job.txt:11: '000' is one word too many"),
    (replacing("ds3 soc", "comm_band 1", "com_band 1"), r"soc.txt:18: .*mean 'comm_band'"),
    (replacing("ds3 soc", "ifft 8", "ifft 8\npack 2"), r"soc.txt:10: .*1 tasks, but 2 rows"),
    (replacing("ds3 soc", "ifft 8", "ifft 8 ms"), r"soc.txt:13: 'ms' is one word too many"),
    (replacing("ds3 soc", "id 0", "bank 3 id 0"), r"soc.txt:1: cannot tell which value is"),
    (replacing("ds3 soc", "ifft 8", "ifft;8"), r"soc.txt:13: .*no semicolons"),
    (replacing("ds3 ini", "C1 = 0", "max_jobs = 9"), r"c.ini:15: another section sets max_jobs"),
    (
        replacing("ds3 ini", "performance\nscale = 70", "validation\nscale = 70,5"),
        r"c.ini:21: scale .*decimal point",
    ),
    (replacing("tgff", "1 500", "1 500\n1 600"), r"g.tgff:5: the arc type 1 is given twice"),
    ({"g.tgff": TGFF, "h.tgff": TGFF.replace("1E-9", "2E-9")}, "different tables"),
    (replacing("wfformat 1.5", "2.5", "2,5"), r"g.json:44: .*decimal point"),
    (edited("wfformat 1.5", lambda text: f"My flow\n{text}"), r"g.json:1: .*at 'My flow'"),
    (edited("stg", lambda text: f"My graph\n{text}"), r"g.stg:1: .*a title needs #"),
    ({"g.dot": "// to do\n"}, "g.dot:1: the file is empty"),
    (edited("times", lambda text: f"Times, in us, May\n{text}"), r"g_1.csv:2: .*remove a title"),
    ({"g.csv": "t,p,q\na,1,2\nb,3,4\nTotal,4,6\n"}, r"g.csv:4: the last row, 'Total'"),
    ({"g.csv": "t,p,q,Avg\na,1,3,2\nb,3,5,4\n"}, r"g.csv:1: the last column, 'Avg'"),
    (
        replacing("volumes", VOLUMES, ",save,fft,lod\nsave,,,\nfft,8,,\nlod,,20,\n"),
        r"g_2.csv:1: .*another order.*rename lod",
    ),
    ({"g.stg": STG, "g.dot": ""}, "different formats"),
    ({"g.xyz": STG}, "give --format"),
]


@pytest.mark.parametrize(("files", "message"), FAULTS, ids=[message for _, message in FAULTS])
def test_faults_are_named(cli, files, message):
    printed = cli("import", *save(Path(), files), "--out", "out")
    assert printed.status == 2
    assert re.search(message, printed.err)
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("name", "option", "message"),
    [
        ("stg", "--pes=0", "1 to 1,024"),
        ("stg", "--speed=nan", "above 0"),
        ("stg", "--format=tgf", "did you mean 'tgff'"),
        ("stg", "--time-attribute=cost", "is for DOT files"),
        ("dot", "--time-attribute=sise", "did you mean 'size'"),
        ("saga", "--bandwidth=2", "links every pair"),
        ("tgff", "--pes=proc1=2", "no PE can run task 'src'"),
        ("tgff", "--pes=proc7", "unknown PE type"),
        ("tgff", "--speed=2", "does not apply"),
        ("ds3 ini", "--bandwidth=2", "does not apply"),
        ("amalthea", "--pes=2", "its own hardware"),
    ],
)
def test_wrong_options_are_refused(cli, name, option, message):
    printed = cli("import", *save(Path(), FILE_SETS[name]), option, "--out", "out")
    assert (printed.status, message in printed.err) == (2, True)


ODD_WORDS = ["", "0", "-1", "1e999", "1e-320", "nan", "9" * 30, "x", "\n", "\0", "é", "<<", "null"]


@st.composite
def mutations(draw, text):
    pieces = re.findall(r"[\w.]+|\W", text)
    positions = st.integers(0, len(pieces) - 1)
    for _ in range(draw(st.integers(1, 3))):
        pieces[draw(positions)] = draw(st.sampled_from([*ODD_WORDS, *'{}[]",;#=', *pieces]))
    lines = "".join(pieces).splitlines(keepends=True)
    if draw(st.booleans()):
        index = draw(st.integers(0, len(lines) - 1))
        lines[index] *= draw(st.sampled_from([0, 2]))
    return "".join(lines)


@pytest.mark.parametrize("name", FILE_SETS)
@pytest.mark.parametrize("examples", [20, pytest.param(120, marks=pytest.mark.deep)])
def test_a_damaged_file_imports_whole_or_not_at_all(name, examples):
    whole = next(iter(FILE_SETS[name].values()))

    @settings(max_examples=examples)
    @given(mutations(whole) | st.integers(0, len(whole)).map(lambda end: whole[:end]))
    def check(damaged):
        with TemporaryDirectory() as folder:
            try:
                imported(Path(folder), edited(name, lambda _: damaged))
            except soc_sim.InputError:
                assert not Path(folder, "out").exists()
            else:
                warnings = load_study(Path(folder, "out/experiment.yaml")).warnings
                # Amalthea has periods, so a vast number there earns this one.
                assert [w for w in warnings if name != "amalthea" or "so late" not in w] == []

    check()


def test_many_files_are_summed_up(cli):
    for number in range(25):
        edges = "a -> b; b -> c" if number else "a -> b"
        Path(f"g{number}.dot").write_text(f"digraph g{number} {{ node [weight=1]; {edges} }}")
    printed = cli("import", *(f"g{number}.dot" for number in range(25)), "--out", "out")
    assert "25 applications of 2 to 3 tasks and 1 to 2 edges: g0, g1, g2 and 22 more" in printed.out
    assert f"Wrote {len(list(Path('out').rglob('*.yaml')))} files in out" in printed.out
    assert "g24" not in printed.out
