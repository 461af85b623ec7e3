"""Sizing names the best design that meets the constraints."""

from pathlib import Path

import numpy as np
import pytest
import yaml

import soc_sim
from soc_sim import InputError
from soc_sim.comparison.designs import undominated
from soc_sim.plots.drawing import usual_figures
from tests.plots.artists import words

# Four jobs at once, each 10 on an accelerator: n of them finish the last job at 10 * ceil(4 / n).
EXPERIMENT = {
    "platform": {
        "time_unit": "s",
        "pes": {
            "cpu": {"area": 5, "power": {"busy": 0}},
            "acc": {"accelerator": True, "area": 2, "power": {"busy": 1, "idle": 1}},
        },
    },
    "workload": {"apps": [{"tasks": {"t": {"time": {"acc": 10}}}}], "jobs": 4},
    "schedulers": ["eft"],
    "sweep": {"platform.pes.acc.count": [0, 1, 2, 3, 4]},
    "sizing": {"minimise": "area", "constraints": {"max_latency": 20}},
}


def test_the_smallest_design_that_meets_the_limit_is_named(cli):
    Path("e.yaml").write_text(yaml.safe_dump(EXPERIMENT))
    printed = cli("run", "e.yaml", "--out", "out")
    assert printed.status == 0
    assert "Best design: acc.count 2, scheduler eft; area 9." in printed.out
    assert "infeasible" in printed.err
    results = soc_sim.load_results("out")
    designs = results.designs
    assert list(designs.verdict) == ["infeasible", "breaks max_latency", "meets", "meets", "meets"]
    assert list(designs.energy[1:]) == [40, 40, 60, 40]
    assert list(designs.pareto) == [False, True, True, False, True]
    assert "figures/designs.png" in dict(usual_figures(results))
    assert cli("check", "out").status == cli("report", "out").status == 0


def test_each_load_has_its_own_best_and_an_impossible_one_has_none(cli):
    sweep = {**EXPERIMENT["sweep"], "workload.jobs": [2, 6, 9]}
    designs = soc_sim.run(
        {**EXPERIMENT, "sweep": {**sweep, "platform.pes.acc.count": [1, 2, 3, 4]}}
    ).designs
    best = designs[designs.best].set_index("workload.jobs")["platform.pes.acc.count"]
    assert best.to_dict() == {2: 1, 6: 3}


def test_areas_that_differ_only_by_rounding_tie_and_the_quicker_design_wins():
    def chip(count, area):
        return {"platform.pes": {"acc": {"accelerator": True, "count": count, "area": area}}}

    assert 3 * 0.1 > 0.3
    sweep = {"case": {"one": chip(1, 0.3), "three": chip(3, 0.1)}}
    sizing = {"minimise": "area", "constraints": {"max_latency": 100}}
    designs = soc_sim.run({**EXPERIMENT, "sweep": sweep, "sizing": sizing}).designs
    assert list(designs.best) == list(designs.pareto) == [False, True]


def test_dropping_jobs_does_not_meet_a_latency_limit():
    workload = {**EXPERIMENT["workload"], "capacity": 1, "when_full": "drop"}
    sweep = {"platform.pes.acc.count": [1]}
    assert list(
        soc_sim.run({**EXPERIMENT, "workload": workload, "sweep": sweep}).designs.verdict
    ) == ["overloaded"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"sweep": {"platform.pes.acc.count": [0]}}, "no PE can run"),
        ({"sizing": {"constraints": {"p99_latncy": 1}}}, "did you mean 'p99_latency'"),
        ({"sizing": {"constraints": {"miss_rate": 0}}}, "needs a 'deadline'"),
    ],
)
def test_a_question_with_no_answer_is_refused(change, message):
    with pytest.raises(InputError, match=message):
        soc_sim.run({**EXPERIMENT, **change})


def test_cases_of_the_platform_are_rival_designs(cli):
    cases = {f"{n} of them": {"platform.pes.acc.count": n} for n in (0, 2, 4)}
    with pytest.warns(soc_sim.InputWarning, match="infeasible"):
        designs = soc_sim.run({**EXPERIMENT, "sweep": {"case": cases}}).designs
    assert list(designs.best) == [False, True, False]


def test_a_design_that_keeps_up_only_by_pausing_is_neither_best_nor_on_the_front():
    arrivals = {"process": "periodic", "gap": 9.5}
    workload = {**EXPERIMENT["workload"], "arrivals": arrivals, "jobs": 30, "when_full": "pause"}
    count, capacity = "platform.pes.acc.count", "workload.capacity"
    experiment = {**EXPERIMENT, "workload": workload, "sweep": {count: [2], capacity: [1, 2]}}
    designs = soc_sim.run(experiment).designs
    assert list(designs.verdict) == ["overloaded", "meets"]
    assert list(designs.pareto) == list(designs.best) == [False, True]


def test_even_a_rare_pause_fails_a_design():
    workload = {**EXPERIMENT["workload"], "jobs": 30, "when_full": "pause", "capacity": 1}
    workload["arrivals"] = {"process": "poisson", "mean_gap": 60}
    experiment = {**EXPERIMENT, "workload": workload, "sweep": {"platform.pes.acc.count": [2]}}
    assert list(soc_sim.run(experiment).designs.verdict) == ["pauses its source"]


def test_a_metric_can_be_maximised():
    sizing = {"maximise": "max_latency", "constraints": {"max_latency": 20}}
    sweep = {"platform.pes.acc.count": {"from": 1, "to": 4}}
    designs = soc_sim.run({**EXPERIMENT, "sweep": sweep, "sizing": sizing}).designs
    assert list(designs.best) == [False, True, False, False]


@pytest.mark.parametrize(("most", "best", "at_the_end"), [(5, 2, False), (2, 2, True)])
def test_a_swept_objective_is_a_choice_and_the_end_of_its_range_is_named(most, best, at_the_end):
    sizing = {"maximise": "workload.jobs", "constraints": {"max_latency": 20}}
    sweep = {"workload.jobs": {"from": 1, "to": most}}
    results = soc_sim.run({**EXPERIMENT, "sweep": sweep, "sizing": sizing})
    assert list(results.designs[results.designs.best]["workload.jobs"]) == [best]
    notes = (results.folder / "comparison.md").read_text()
    assert ("is the end of the swept range" in notes) == at_the_end


def test_the_figure_says_why_a_design_below_the_limit_fails():
    sizing = {"constraints": {"max_latency": 30, "energy": 50}}
    sweep = {"platform.pes.acc.count": [1, 2, 3, 4]}
    results = soc_sim.run({**EXPERIMENT, "sweep": sweep, "sizing": sizing}, workers=1)
    assert "Crosses below the limit: breaks energy (1 design)." in words(
        results.plot_metric("designs")
    )


@pytest.mark.parametrize("figures", [1, 2, 3])
@pytest.mark.parametrize("seed", range(5))
def test_the_front_is_that_of_the_definition_with_ties(figures, seed):
    points = np.random.default_rng(seed).integers(0, 8, (300, figures)).astype(float)
    points[:, -1] -= points[:, :-1].sum(1)
    beaten = [((points <= each).all(1) & (points < each).any(1)).any() for each in points]
    assert undominated(points) == [not each for each in beaten]
