from itertools import combinations

import pytest

from soc_sim.plots import drawing
from tests.plots.artists import drawn, spans, words
from tests.studies import cloud_study

pytestmark = pytest.mark.filterwarnings("error")


def rows(tasks, *columns):
    return sorted(tasks[["resource", *columns]].itertuples(index=False, name=None))


def test_uploads_and_computing_lie_apart_in_sub_lanes_of_their_cluster(fluid):
    figure, tasks = fluid.plot_timeline(), fluid.run("eft").tasks
    (axes,) = figure.axes
    for gid, ends in (("uploads", ("start", "ready")), ("tasks", ("ready", "finish"))):
        assert sorted(span[1:] for span in spans(axes, gid)) == sorted(
            row[1:] for row in rows(tasks, *ends)
        )
    uploads, computing = (drawn(axes, gid)[0] for gid in ("uploads", "tasks"))
    assert (uploads.get_facecolor() >= computing.get_facecolor()).all()
    boxes = [path.get_extents() for bars in (uploads, computing) for path in bars.get_paths()]
    assert not any(a.fully_overlaps(b) for a, b in combinations(boxes, 2))
    tops = tasks.assign(top=[box.y0 for box in boxes[: len(tasks)]]).groupby("resource")["top"]
    assert tops.max()["c1"] < tops.min()["c2"]
    assert {"upload (pale)", "computing (dark)"} <= {t.get_text() for t in figure.legends[1].texts}


def test_a_batchs_chain_is_its_last_task_after_any_wait():
    results = cloud_study(schedulers=[{"name": "eft", "overhead": {"decision": 1}}])
    (axes,) = results.plot_timeline(job=1).axes
    run = results.run("eft")
    last = run.tasks.query("job == 1").nlargest(1, "finish").iloc[0]
    assert [span[1:] for span in spans(axes, "critical")] == [(last["start"], last["finish"])]
    waits = [span[1:] for span in spans(axes, "wait for cluster")]
    assert waits == [(run.jobs["admitted"][1], last["start"])]
    assert f"{last['ready'] - last['start']:.4g} upload" in axes.get_title("right")


def test_a_window_may_miss_the_chain_and_every_task(fluid):
    assert "no tasks in this window" in words(fluid.plot_timeline(job=0, window=(1e6, 2e6)))


def test_thousands_of_concurrent_tasks_are_sampled_and_keep_the_chain():
    results = cloud_study(tasks_per_queue=1000, count=1, schedulers=["round_robin"])
    figure = results.plot_timeline(job=0)
    assert len(spans(figure.axes[0], "tasks")) <= 302
    assert len(spans(figure.axes[0], "critical")) == 1
    assert figure.get_figheight() < 8
    assert "Shows 1 in 10 concurrent tasks" in words(figure)


def test_a_long_run_opens_on_its_first_batches():
    results = cloud_study(count=40)
    _, end = results.plot_timeline().axes[0].get_xlim()
    assert 2 <= (results.run("eft").jobs["finish"] <= end).sum() <= 12


def test_no_figure_speaks_of_pes(fluid):
    usual = dict(drawing.usual_figures(fluid), waits=fluid.plot_metric("mean_resource_wait"))
    assert [name for name, figure in usual.items() if "PE" in words(figure)] == []
    assert "waiting for a cluster" in words(usual["figures/latency_breakdown.png"])
