"""Several trainings give one row, whose interval covers both sources of chance."""

import numpy as np
import pandas as pd
import pytest

import soc_sim
from soc_sim.comparison.statistics import compare
from soc_sim.comparison.tables import comparison_table, figures_table, with_trainings
from soc_sim.plots.charts.curves import curves_of
from soc_sim.plots.charts.study_runs import StudyRuns
from soc_sim.plots.drawing import usual_figures
from tests.builders import poisson


@pytest.mark.parametrize(("by_training", "by_seed"), [(3, 0.1), (0.1, 3), (1, 1)])
@pytest.mark.parametrize("baseline", ["fixed", "learned"])
def test_the_intervals_cover_the_truth(by_training, by_seed, baseline):
    rng, trials, trainings, seeds = np.random.default_rng(0), 400, 4, 6
    index = pd.MultiIndex.from_product(
        map(range, (trials, trainings, seeds)), names=["trial", "training_seed", "seed"]
    )
    luck = rng.normal(0, by_seed, (trials, 1, seeds))
    values = 10 + luck + rng.normal(0, by_training, (trials, trainings, 1))
    learned = index.to_frame(index=False).assign(scheduler="learned", mean_jet=values.ravel())
    fixed = learned[learned.training_seed == 0].assign(
        scheduler="fixed", training_seed=np.nan, mean_jet=10 + luck.ravel()
    )
    rows = compare(pd.concat([fixed, learned], ignore_index=True), ["trial"], baseline)
    own, other = rows[rows.scheduler == "learned"], rows[rows.scheduler != baseline]
    assert set(own["runs"]) == {trainings * seeds}
    assert 0.92 < ((own["mean"] - 10).abs() <= own.ci95).mean() <= 1
    assert 0.92 < (other.difference.abs() <= other.difference_ci95).mean() < 0.98


def test_each_training_runs_on_every_seed(tmp_path):
    train = {"iterations": 3, "jobs": 50, "population": 6, "seeds": 3, "validate_every": 1}
    experiment = {
        "platform": "classic_soc",
        "workload": {"apps": ["classic"], "arrivals": poisson(40), "jobs": 30, "capacity": 3},
        "schedulers": ["heft", {"name": "late_bind", "train": train}],
        "seeds": 2,
    }
    results = soc_sim.run(experiment, tmp_path / "out", workers=1)
    runs = results.summary[results.summary.scheduler == "late_bind"]
    assert list(runs.training_seed) == [0, 0, 1, 1, 2, 2]
    assert runs.mean_jet.nunique() > 2
    rows = results.compare().query("scheduler == 'late_bind' and metric == 'mean_jet'")
    assert list(rows["mean"]) == pytest.approx([runs.mean_jet.mean()])
    assert results.pairwise("mean_jet")[["better", "equal", "worse"]].sum(axis=1).tolist() == [2, 2]
    assert len(list((tmp_path / "out" / "training").iterdir())) == 3
    assert "figures/mean_jet.png" in dict(usual_figures(results))
    assert soc_sim.load_results(tmp_path / "out").run(runs.run.iloc[-1]).check() == []


@pytest.mark.parametrize("baseline", ["good", "tuned"])
def test_more_trainings_neither_rank_first_nor_make_the_others_lack_runs(baseline):
    rows = [("good", np.nan, seed, 10.0 + seed) for seed in range(3)]
    rows += [("frail", np.nan, seed, value) for seed, value in enumerate([1, 2, np.nan])]
    rows += [("tuned", n, seed, 20.0 + seed + n) for n in range(2) for seed in range(3)]
    runs = pd.DataFrame(rows, columns=["scheduler", "training_seed", "seed", "makespan"])
    runs = runs.assign(status="ok", time_unit="us", overloaded=False)
    comparison = with_trainings(compare(runs, [], baseline), runs)
    for table in (
        comparison_table(comparison, runs, [], ["makespan"]),
        figures_table("", comparison, [], ["makespan"], "us"),
    ):
        marked = [(row[0], row[1].partition("(")[2]) for row in table.rows]
        assert marked == [("good", ""), ("tuned", ""), ("frail", "n=2)")]
    assert curves_of(StudyRuns(runs, []), "makespan", None, 9).categories == [
        "good",
        "tuned",
        "frail",
    ]


class Knob(soc_sim.Rule):
    liking: float = soc_sim.tunable(0.3, -1, 1)

    def score(self, task, pe):
        return self.liking * pe.index


def test_a_tuning_is_made_on_the_changed_system_and_tested_on_the_written_one():
    """Only where the first PE is the slow one does it pay to avoid it."""
    train = {"iterations": 8, "population": 6, "seeds": 2, "validate_every": 2, "jobs": 20}
    on = {"platform.pes.first.speed": 0.01, "workload.arrivals.mean_gap": 7}
    experiment = {
        "platform": {"pes": {"first": {"speed": 2}, "second": {}}},
        "workload": {"apps": [{"tasks": {"t": {"time": 4}}}], "arrivals": poisson(900), "jobs": 9},
        "schedulers": [{"name": Knob, "train": train | {"on": on}}],
    }
    summary = soc_sim.run(experiment, workers=1).summary
    assert summary["training_seed"].tolist() == [0, 1]
    assert summary["mean_compute"].tolist() == [4, 4]
    assert summary["trained_on"].str.contains("gap 7").all()


@pytest.mark.parametrize(
    ("on", "message"),
    [
        ({"seeds": 3}, "a path starts with"),
        ([1], "write 'on' as"),
        ({"workload.job": 3}, "did you mean 'jobs'"),
    ],
)
def test_a_bad_change_for_training_is_refused(on, message):
    with pytest.raises(soc_sim.InputError, match=message):
        soc_sim.simulate("classic_soc", "classic", {"name": Knob, "train": {"on": on}})
