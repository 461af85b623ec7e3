import math
from dataclasses import replace
from io import BytesIO

import matplotlib
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_hex, to_rgb

from soc_sim.errors import InputError
from soc_sim.plots.style import colours, ink_on, literal, markers, new_figure, save
from soc_sim.plots.timeline.figure import timeline
from soc_sim.plots.timeline.opening import opening
from soc_sim.plots.timeline.schedule import Schedule
from tests.plots.artists import drawn, lane_at, spans

pytestmark = pytest.mark.filterwarnings("error")

PES = {"cpu0": "cpu", "fft0": "fft", "cpu1": "cpu"}
PARTS = ["admission_wait", "resource_wait", "transfer", "compute"]
TASK_COLUMNS = ["job", "task", "resource", "start", "finish", "duplicate", "ready", "critical"]
JOB_COLUMNS = ["job", "app", "arrival", "admitted", "finish", "status", "latency", "deadline"]


def task(job, name, resource, start, finish, *, duplicate=False, ready=None, critical=False):
    return job, name, resource, start, finish, duplicate, ready or start, critical


def job(number, arrival, finish, app="radar", deadline=math.nan, parts=(0, 0, 0, 0)):
    status = "dropped" if math.isnan(finish) else "completed"
    admitted = arrival + parts[0]
    return number, app, arrival, admitted, finish, status, finish - arrival, deadline, *parts


def schedule(tasks, jobs, resources=PES, title="heft"):
    jobs = pd.DataFrame(jobs, columns=JOB_COLUMNS + PARTS)
    tasks = pd.DataFrame(tasks, columns=TASK_COLUMNS)
    tasks["app"] = tasks["job"].map(jobs.set_index("job")["app"])
    return Schedule(title, "us", resources, tasks, jobs)


def stream(count, apps=("radar",)):
    return schedule(
        [task(i, "work", "cpu0", 10 * i, 10 * i + 5) for i in range(count)],
        [job(i, 10 * i, 10 * i + 5, apps[i % len(apps)]) for i in range(count)],
    )


@pytest.fixture
def run():
    return schedule(
        [
            task(0, "load", "cpu0", 0, 30),
            task(0, "far_too_long_to_fit", "cpu0", 30, 32),
            task(0, "end", "cpu0", 32, 32),
            task(1, "filter", "cpu0", 32, 50, ready=15, critical=True),
            task(1, "filter", "fft0", 15, 40, duplicate=True),
            task(1, "fft", "fft0", 70, 100, ready=58, critical=True),
        ],
        [
            job(0, 0, 32, deadline=32),
            job(1, 10, 100, deadline=90, parts=(5, 29, 8, 48)),
            job(2, 20, math.nan),
        ],
    )


def marks(axes, gid):
    return [x for item in drawn(axes, gid) for x, _ in item.get_offsets()]


def bar_colours(axes):
    return [to_hex(colour) for colour in drawn(axes, "tasks")[0].get_facecolor()]


def colour_legend(figure):
    return [text.get_text() for text in figure.legends[0].get_texts()]


def rendered(figure):
    FigureCanvasAgg(figure).draw()
    return figure


def test_tasks_lie_on_their_lanes_at_their_times(run):
    (axes,) = timeline([run]).axes
    assert spans(axes, "tasks") == [
        ("cpu0", 0, 30),
        ("cpu0", 30, 32),
        ("cpu0", 32, 50),
        ("fft0", 70, 100),
    ]
    assert spans(axes, "zero-time tasks") == [("cpu0", 32, 32)]
    assert spans(axes, "duplicates") == [("fft0", 15, 40)]
    assert drawn(axes, "duplicates")[0].get_hatch()
    assert not drawn(axes, "tasks")[0].get_hatch()
    assert axes.get_xlabel() == "Time (µs)"


def test_lanes_are_grouped_by_type_and_include_idle_pes(run):
    (axes,) = timeline([run]).axes
    assert [label.get_text() for label in axes.get_yticklabels()] == ["cpu0", "cpu1", "fft0"]
    assert [label.get_text() for label in drawn(axes, "type")] == ["cpu", "fft"]


def test_names_are_written_only_where_they_fit(run):
    (axes,) = timeline([run]).axes
    names = sorted(text.get_text() for text in drawn(axes, "task name"))
    assert names == ["fft", "filter", "filter", "load"]


def test_rendered_names_stay_inside_their_bars():
    tasks = [task(0, "Wide_name", f"pe{i}", 0, 3 + i / 3) for i in range(16)]
    run = schedule(tasks, [job(0, 0, 9)], {f"pe{i}": "cpu" for i in range(16)})
    (axes,) = rendered(timeline([run], window=(0, 100))).axes
    names = drawn(axes, "task name")
    assert 0 < len(names) < 16
    for name in names:
        assert name.get_window_extent().x0 >= axes.bbox.x0


def test_arrivals_drops_and_deadlines_are_marked_apart(run):
    (axes,) = timeline([run]).axes
    assert marks(axes, "arrival") == [0, 10]
    assert marks(axes, "dropped job") == [20]
    assert marks(axes, "deadline met") == [32]
    assert marks(axes, "deadline missed") == [90]


@pytest.mark.parametrize(
    ("deadline", "gid", "end"), [(12, "deadline met", 12), (900, "later deadline", 10)]
)
def test_a_deadline_after_the_run_is_still_shown(deadline, gid, end):
    run = schedule([task(0, "a", "cpu0", 0, 10)], [job(0, 0, 10, deadline=deadline)])
    (axes,) = timeline([run]).axes
    assert marks(axes, gid) == [end]
    assert axes.get_xlim() == (0, end)


def test_panels_share_time_and_colours_but_not_platforms(run):
    other = schedule([task(1, "a", "gpu", 10, 120)], [job(1, 10, 120)], {"gpu": "gpu"}, "etf")
    upper, lower = timeline([run, other]).axes
    assert [upper.get_title("left"), lower.get_title("left")] == ["heft", "etf"]
    assert upper.get_position().y0 > lower.get_position().y1
    assert upper.get_shared_x_axes().joined(upper, lower)
    assert upper.get_xlim() == (0, 120)
    assert bar_colours(lower) == bar_colours(upper)[-1:]


def test_colours_stand_for_jobs_of_one_application_or_else_for_applications():
    assert colour_legend(timeline([stream(2)])) == ["job 0", "job 1"]
    assert colour_legend(timeline([stream(2)], colour_by="app")) == ["radar"]
    mixed = stream(4, ("radar", "wifi"))
    assert colour_legend(timeline([mixed])) == ["radar", "wifi"]
    assert len(set(bar_colours(timeline([mixed]).axes[0]))) == 4
    assert len(colour_legend(timeline([mixed], colour_by="job"))) == 4


def test_a_long_run_opens_on_its_first_jobs_and_says_so():
    assert opening([stream(20)]).window == (0, 195)
    assert drawn(timeline([stream(20)]).axes[0], "extent")[0].get_text() == "The whole run"
    assert opening([stream(1000)]).window == (0, 595)
    (note,) = drawn(timeline([stream(1000)]).axes[0], "extent")
    assert note.get_text() == "0 to 595 µs of a run that ends at 9,995 µs"


def test_a_window_cuts_the_bars(run):
    (axes,) = timeline([run], window=(40, 80)).axes
    assert axes.get_xlim() == (40, 80)
    assert spans(axes, "tasks") == [("cpu0", 40, 50), ("fft0", 70, 80)]


@pytest.mark.parametrize("focus", [None, 1])
def test_an_empty_window_says_so(run, focus):
    (axes,) = rendered(timeline([run], window=(500, 600), job=focus)).axes
    assert "no tasks in this window" in [text.get_text() for text in axes.texts]


@pytest.mark.parametrize("jobs", [[], [job(0, 5, math.nan)]])
def test_a_run_with_no_tasks(jobs):
    (axes,) = rendered(timeline([schedule([], jobs)])).axes
    assert marks(axes, "dropped job") == [5] * len(jobs)


@pytest.mark.parametrize("focus", [None, 0])
def test_a_run_in_which_all_times_are_zero(focus):
    run = schedule([task(0, "a", "cpu0", 0, 0, critical=True)], [job(0, 0, 0)], {"cpu0": "cpu"})
    (axes,) = rendered(timeline([run], job=focus)).axes
    assert axes.get_xlim() == (0, 1)
    assert spans(axes, "zero-time tasks") == [("cpu0", 0, 0)]


@pytest.mark.parametrize("window", [(5, 1), (3, 3), (0, math.inf), (math.nan, 1), (1,), ("a", 2)])
def test_a_bad_window_is_refused(run, window):
    with pytest.raises(InputError, match="window"):
        timeline([run], window=window)


def test_other_bad_arguments_are_refused(run):
    with pytest.raises(InputError, match="no schedules"):
        timeline([])
    with pytest.raises(InputError, match="did you mean 'app'"):
        timeline([run], colour_by="apps")
    with pytest.raises(InputError, match=r"time units \(us, ms\)"):
        timeline([run, replace(run, time_unit="ms")])


def test_a_huge_run_is_one_rasterised_collection_with_sampled_lane_names():
    pes = {f"pe{i}": f"type{i}" for i in range(1024)}
    tasks = [task(0, "a", f"pe{i % 1024}", i // 1024, i // 1024 + 1) for i in range(6000)]
    figure = timeline([schedule(tasks, [job(0, 0, 6)], pes)])
    (bars,) = drawn(figure.axes[0], "tasks")
    assert len(bars.get_paths()) == 6000
    assert bars.get_rasterized()
    assert len(figure.axes[0].get_yticks()) < 100
    assert figure.get_figheight() < 13


def test_one_job_is_traced_from_arrival_to_finish(run):
    (axes,) = timeline([run], job=1).axes
    assert axes.get_xlim() == (10, 100)
    assert spans(axes, "critical") == [("cpu0", 32, 50), ("fft0", 70, 100)]
    assert spans(axes, "wait for admission") == [("cpu0", 10, 15)]
    assert spans(axes, "wait for PE") == [("cpu0", 15, 32), ("fft0", 58, 70)]
    (transfer,) = drawn(axes, "transfer")[0].get_segments()
    assert [(x, lane_at(axes, y)) for x, y in transfer] == [(50, "cpu0"), (58, "fft0")]
    assert axes.get_title("right") == (
        "job 1: latency 90 µs = 5 admission wait + 29 PE wait + 8 transfer + 48 compute"
    )


def test_other_jobs_are_mid_grey_and_numbered(run):
    (axes,) = timeline([run], job=1).axes
    assert [ink_on(colour) for colour in bar_colours(axes)[2:]] == ["white", "white"]
    red, green, blue = to_rgb(bar_colours(axes)[0])
    assert 0.5 < red == green == blue < 0.75
    assert {text.get_text() for text in drawn(axes, "job number")} == {"0"}


def with_transfers(run):
    columns = ["job", "link", "start", "flow_start", "finish", "cancelled"]
    rows = [
        (0, "bus", 0, 0, 20, False),
        (1, "bus", 10, 12, 30, False),
        (1, "bus", 20, 20, 25, False),
        (1, "dma", 50, 50, 55, True),
    ]
    transfers = pd.DataFrame(rows, columns=columns).assign(app="radar")
    return replace(run, links=["bus", "dma", "idle"], transfers=transfers)


def test_links_get_lanes_below_the_pes_with_concurrent_transfers_stacked(run):
    (axes,) = timeline([with_transfers(run)]).axes
    assert [label.get_text() for label in axes.get_yticklabels()][3:] == ["bus", "dma", "idle"]
    assert spans(axes, "transfers") == [("bus", 0, 20), ("bus", 12, 30), ("bus", 20, 25)]
    assert spans(axes, "link latency") == [("bus", 10, 12)]
    assert spans(axes, "cancelled transfers") == [("dma", 50, 55)]
    (sent,) = drawn(axes, "transfers")
    first, second, third = (path.get_extents() for path in sent.get_paths())
    assert first.y0 == third.y0 < first.y1 < second.y0
    assert list(map(to_hex, sent.get_facecolor()[:2])) == bar_colours(axes)[1:3]


def test_links_keep_their_lanes_in_a_window_without_transfers(run):
    (axes,) = rendered(timeline([with_transfers(run)], window=(70, 90), job=1)).axes
    assert (len(axes.get_yticks()), spans(axes, "transfers")) == (6, [])


@pytest.mark.parametrize(("number", "problem"), [(2, "job 2 was dropped"), (7, "no job 7")])
def test_a_job_that_cannot_be_traced_is_refused(run, number, problem):
    with pytest.raises(InputError, match=f"{problem}; the completed jobs are 0 to 1"):
        timeline([run], job=number)


def test_a_job_dropped_in_one_panel_is_said_to_be(run):
    dropping, keeping = timeline([run, stream(3)], job=2).axes
    assert dropping.get_title("right") == "job 2 was dropped"
    assert "latency 5 µs" in keeping.get_title("right")


def named(name):
    tasks = [task(0, name, name, 0, 10)]
    return schedule(tasks, [job(0, 0, 10, name)], {name: name + "s"}, name)


@pytest.mark.parametrize("name", ["a_$b$", r"$\x$", "_x", "<b>x</b>", "FFT ①", "调度"])
def test_names_stay_literal(name, tmp_path):
    save(timeline([named(name)], colour_by="app"), tmp_path / "t.svg")
    svg = (tmp_path / "t.svg").read_text(encoding="utf-8").replace("\u200b", "")
    escaped = name.replace("<", "&lt;").replace(">", "&gt;")
    assert svg.count(f">{escaped}</text>") == 4  # title, lane, bar and legend


def test_long_names_stay_on_the_page():
    figure = rendered(timeline([named("W" * 300)], colour_by="app", job=0))
    ink = figure.get_tightbbox()
    assert 0 <= ink.x0 < ink.x1 <= figure.get_figwidth()
    assert figure.axes[0].get_position().width > 0.6


def test_literal_text_is_one_short_line_that_legends_show():
    assert literal("a\nb") == "a b"
    assert literal("abcdefghijklmnop", 10) == "abcdef…nop"
    axes = new_figure(2, 2).add_subplot()
    axes.plot([], [], label=literal("_x"))
    assert len(axes.legend().get_texts()) == 1


def test_colours_and_markers_follow_the_given_order():
    names = [f"s{i}" for i in range(40)]
    assert len(set(colours(names[:18]).values())) == 18
    assert colours(["b", "a", "b"]) == {"b": colours(names)["s0"], "a": colours(names)["s1"]}
    assert len({(colours(names)[name], markers(names)[name]) for name in names}) == 40


@pytest.mark.parametrize(
    ("name", "magic"), [("t.PNG", b"\x89PNG"), ("t.svg", b"<?xml"), ("t.Pdf", b"%PDF")]
)
def test_saving_is_repeatable_and_leaves_settings_alone(run, tmp_path, name, magic):
    before = dict.copy(matplotlib.rcParams)
    for folder in ("a/b", "c"):
        save(timeline([run]), tmp_path / folder / name)
    data = (tmp_path / "a/b" / name).read_bytes()
    assert data.startswith(magic)
    assert data == (tmp_path / "c" / name).read_bytes()
    assert not any(word in data for word in (b"CreationDate", b"dc:date", b"/Type3"))
    assert dict.copy(matplotlib.rcParams) == before


def test_saving_refuses_other_suffixes_and_unwritable_places(tmp_path):
    with pytest.raises(InputError, match=r"\.png, \.svg or \.pdf"):
        save(new_figure(1, 1), tmp_path / "t.jpg")
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="cannot write"):
        save(new_figure(1, 1), tmp_path / "file" / "t.png")


def test_a_notebook_can_show_any_script_without_warnings():
    image = BytesIO()
    timeline([named("调度")]).savefig(image, format="png", bbox_inches="tight")
    assert image.getvalue().startswith(b"\x89PNG")
