import sys

import pytest

from soc_sim.errors import InputError
from soc_sim.plots import drawing, figures
from soc_sim.plots.figures import latency_distribution
from tests.plots.artists import words
from tests.studies import Broken, study


def test_a_study_leaves_the_figures_that_it_has_data_for(tmp_path, with_figures):
    study(tmp_path, metrics=["p95_latency", "miss_rate"], trace=False, seeds=1)
    names = {path.name for path in (tmp_path / "figures").iterdir()}
    overviews = {"pe_utilisation.png", "latency_breakdown.png", "decision_time.png"}
    assert names == {"p95_latency.png", *overviews}
    assert not (tmp_path / "timeline.png").exists()


def test_a_studys_own_figures_read_only_the_start_of_long_traces(plain, monkeypatch):
    monkeypatch.setattr(latency_distribution, "_QUICK_JOBS", 60)
    monkeypatch.setattr(drawing, "_QUICK_TASKS", 20)
    usual = dict(drawing.usual_figures(plain))
    assert "first 20 tasks" in words(usual["timeline.png"])
    assert "first seeds and jobs only" in words(usual["figures/latency_distribution.png"])
    assert "only" not in words(plain.plot_metric("latency_distribution"))


def test_plot_draws_a_metric(cli, swept, tmp_path):
    done = cli("plot", swept.folder, "--metric", "makespan", "--x", "capacity", "-o", "m.svg")
    assert done.status == 0
    assert "makespan (µs)" in (tmp_path / "m.svg").read_text("utf-8")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--metric mean_jett", "did you mean 'mean_jet'"),
        ("--metric latency_distributon", "did you mean 'latency_distribution'"),
        ("--metric miss_rate", "no run has a value for miss_rate"),
        ("--metric mean_jet --x mean_gp", "did you mean 'mean_gap'"),
        ("--metric pe_utilisation --x mean_gap", "takes no x"),
        ("--metric power", "draws no power"),
        ("--metric power --job 0", "--job cannot go with --metric power"),
        ("--metric pareto_front", "needs mopso"),
        ("--x mean_gap", "add --metric"),
        ("--size 2 9", "make it wider"),
        ("--size 9 1.5", "make it taller, or draw fewer runs"),
        ("--size nan 3", "in inches"),
        ("--metric mean_jet --app lnog", "did you mean 'long'"),
        ("--metric mean_jet --size 1 9", "make it wider"),
        ("--metric mean_jet --size 800 600", "in inches"),
        ("--metric mean_jet --job 0", "--job cannot go with --metric"),
        ("--metric mean_jet --run eft --window 0 1", "--run and --window cannot go with"),
        ("--metric mean_jet -o x.txt", "end it in .png"),
    ],
)
def test_plot_refuses(cli, swept, options, message):
    refused = cli("plot", swept.folder, *options.split())
    assert refused.status == 2
    assert message in refused.err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--size 4 3 -o t.json", "--size is ignored"),
        ("--app long -o t.json", "--app is ignored"),
        ("--app long -o t.svg", "--app is ignored"),
        ("--metric makespan --app long -o t.svg", "not measured for each application"),
        ("--metric pe_utilisation --app long -o t.svg", "pe_utilisation takes none"),
    ],
)
def test_plot_warns_of_a_flag_that_can_do_nothing(cli, plain, tmp_path, options, message):
    done = cli("plot", plain.folder, *options.split())
    assert done.status == 0
    assert done.err.startswith("warning: ")
    assert message in done.err
    assert (tmp_path / options.split()[-1]).exists()


def test_what_cannot_be_drawn_is_explained(plain, untraced):
    with pytest.raises(InputError, match="sweeps nothing"):
        plain.plot_metric("mean_jet", x="mean_gap")
    with pytest.raises(InputError, match="trace: true"):
        untraced.plot_metric("latency_distribution")
    with pytest.raises(InputError, match="has finished"):
        study(schedulers=[Broken]).plot_metric("mean_jet")


def test_one_new_file_is_a_new_figure(untraced, tmp_path, monkeypatch):
    (tmp_path / "run_count.py").write_text(
        "from matplotlib.figure import Figure\n"
        "def draw(results):\n"
        "    return Figure().suptitle(f'{len(results.summary)} runs').figure\n"
    )
    monkeypatch.setattr(figures, "__path__", [str(tmp_path)])
    try:
        assert words(untraced.plot_metric("run_count")) == "2 runs"
        assert "figures/run_count.png" in dict(drawing.usual_figures(untraced))
    finally:
        sys.modules.pop("soc_sim.plots.figures.run_count", None)


def test_help_lists_every_figure(cli):
    text = cli("plot", "--help").out
    assert [name for name in figures.figure_names() if name not in text] == []
    assert "latency_breakdown" in text
