"""A sizing study's answer for people: its designs, the best first, and why that may not hold."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from soc_sim.comparison.designs import (
    MEETS,
    TOO_FEW,
    Design,
    bounds,
    conditions,
    has_strain_caveat,
    is_strained,
    is_undecided,
    merit,
    sizing_metrics,
)
from soc_sim.comparison.runs import UNMEASURED
from soc_sim.comparison.settings import short_names
from soc_sim.comparison.statistics import Chance
from soc_sim.comparison.tables import Table
from soc_sim.formats.experiment import Experiment
from soc_sim.model.sizing import Limit, Sizing
from soc_sim.results.metrics import OverRuns, describe
from soc_sim.results.wording import MORE_JOBS, all_of, number

_MOST_FAILURES_TOLD = 3


def designs_table(
    table: pd.DataFrame,
    checks: pd.DataFrame,
    experiment: Experiment,
    sizing: Sizing,
    unit: str,
    chance: Chance | None,
) -> Table:
    """`checks` has the designs that a search ran again on fresh seeds."""
    names = {**short_names(experiment.swept), "scheduler": "scheduler"}
    wording, fixed = _Wording(names, sizing, unit), conditions(experiment.varied, sizing)
    metrics = [n for n in sizing_metrics(sizing) if n not in names and table[n].notna().any()]
    ranked = _ranked(table.to_dict("records"), fixed, sizing)
    rows = [
        [*(str(design[k]) for k in names), *(number(design[m]) for m in metrics), _marks(design)]
        for design in ranked
    ]
    winners, notes = [design for design in ranked if design["best"]], []
    for design in winners:
        doubt = doubts(design, ranked, fixed, sizing)
        notes += [wording.best(design, doubt), *_end_of_range(design, experiment, wording)]
    if len(winners) < (len(table[fixed].drop_duplicates()) if fixed else 1):
        notes.append(none_meets(ranked, bool(sizing.search), " in the other cases" * bool(winners)))
    notes += what_to_raise(ranked)
    if winners and any(describe(name).over_runs is OverRuns.WORST for name in sizing.constraints):
        notes.append("A worst case is the worst that the runs met, and no proof of a bound.")
    if doubt := one_seed_doubt(chance, checks):
        notes.append(doubt)
    if sizing.search:
        notes += _confirmations(ranked, checks.to_dict("records"), wording)
        notes.append(
            _extent(len({tuple(d[k] for k in experiment.swept) for d in ranked}), experiment)
        )
    if not sizing.allow_overload and any(map(is_strained, ranked)):
        notes.append(
            "A design that is overloaded or pauses its source is kept off the Pareto front."
            " If jobs are meant to come back to back, set 'allow_overload: true' under 'sizing'."
        )
    if table["within_noise"].any():
        notes.append("~ marks a limit inside its figure's 95% interval.")
    titles = [describe(name).label(unit) + _limit(sizing.constraints.get(name)) for name in metrics]
    return Table("Designs", [*names.values(), *titles, "note"], rows, len(names), notes)


def none_meets(designs: Sequence[Design], searched: bool, where: str = "") -> str:
    which = "No design that was tried" if searched else "No design"
    verb = "is shown to meet" if any(map(is_undecided, designs)) else "meets"
    return f"{which} {verb} the constraints{where}."


def what_to_raise(designs: Sequence[Design]) -> list[str]:
    advice = {
        TOO_FEW: f"Where there are {TOO_FEW}, raise {MORE_JOBS}. More 'seeds' help too.",
        UNMEASURED: f"To measure every application, raise {MORE_JOBS},"
        " or lower its 'warmup' or the application's 'offset'.",
    }
    verdicts = {design["verdict"] for design in designs}
    return [text for start, text in advice.items() if any(v.startswith(start) for v in verdicts)]


def one_seed_doubt(chance: Chance | None, checks: pd.DataFrame) -> str:
    """`checks` has the designs that a search ran again on fresh seeds."""
    if not (chance and chance.matters) or (checks["verdict"] == MEETS).any():
        return ""
    verb = "depend" if chance.in_workload else "may depend"
    problem = "one seed cannot show how sure the verdicts are"
    return f"The results {verb} on the seed, and {problem}; set 'seeds' to 10 or more."


def doubts(best: Design, designs: Sequence[Design], fixed: Sequence[str], sizing: Sizing) -> str:
    """To follow a "but". Its rivals are the `designs` that share its values of `fixed`."""
    found = [best["caveat"]] if best["caveat"] else []
    own = merit(best, sizing).objective
    better = [
        rival
        for rival in designs
        if all(rival[name] == best[name] for name in fixed)
        and merit(rival, sizing).objective < own
        and not is_strained(rival)
    ]
    if any(map(is_undecided, better)):
        found.append(f"a better design has {TOO_FEW}")
    elif any(rival["within_noise"] for rival in better):
        found.append("a better design breaks a limit only within noise")
    return "; ".join(found)


@dataclass(frozen=True)
class _Wording:
    names: Mapping[str, str]
    """The short names of the columns that identify a design."""
    sizing: Sizing
    unit: str

    def choice(self, design: Design) -> str:
        return ", ".join(f"{name} {design[key]}" for key, name in self.names.items())

    def best(self, design: Design, doubt: str) -> str:
        objective, figure = self.sizing.objective, ""
        if objective not in self.names:
            figure = f"; {describe(objective).label(self.unit)} {number(design[objective])}"
        but = f" (but {doubt})" if doubt else ""
        return f"Best design: {self.choice(design)}{figure}{but}."

    def both_figures(self, design: Design, again: Design) -> str:
        metrics = dict.fromkeys([self.sizing.objective, *self.sizing.constraints])
        return "".join(
            f"; {describe(name).label(self.unit)} {number(again[name])},"
            f" against {number(design[name])} in the search"
            for name in metrics
            if name in again and name not in (*self.names, "area")
        )


def _ranked(designs: Sequence[Design], fixed: Sequence[str], sizing: Sizing) -> list[Design]:
    """Each condition's best, and then the rest of each condition's, by merit."""
    cases: dict[tuple[object, ...], int] = {}

    def rank(design: Design) -> tuple[object, ...]:
        case = cases.setdefault(tuple(design[name] for name in fixed), len(cases))
        return not design["best"], case, merit(design, sizing)

    return sorted(designs, key=rank)


def _marks(design: Design) -> str:
    text = design["verdict"]
    if design["within_noise"]:
        text += " ~"
    if design["caveat"]:
        joint = "but " if design["verdict"] == MEETS else ""
        if has_strain_caveat(design) and not (joint or is_undecided(design)):
            joint = "and "
        text += f" ({joint}{design['caveat']})"
    if design["pareto"]:
        text += ", Pareto"
    return f"{text}, BEST" if design["best"] else text


def _limit(limit: Limit | None) -> str:
    return f" ({', '.join(bounds(limit))})" if limit else ""


def _end_of_range(best: Design, experiment: Experiment, wording: _Wording) -> list[str]:
    objective = wording.sizing.objective
    ends = experiment.axes[objective].ends if objective in experiment.axes else None
    if not ends or best[objective] != ends[wording.sizing.sign < 0]:
        return []
    value = f"{wording.names[objective]} {best[objective]}"
    return [f"{value} is the end of the swept range, so the true best may lie beyond it."]


def _confirmations(
    designs: Sequence[Design], checks: Sequence[Design], wording: _Wording
) -> list[str]:
    searched = {wording.choice(design): design for design in designs}
    failures = [check for check in checks if check["verdict"] != MEETS]
    passes = [check for check in checks if check["verdict"] == MEETS]
    notes = []
    for check in passes + failures[:_MOST_FAILURES_TOLD]:
        choice = wording.choice(check)
        outcome = "Confirmed" if wording.sizing.constraints else "Run again"
        if check["verdict"] != MEETS:
            outcome = (
                f"{'Not confirmed' if is_undecided(check) else 'Rejected'} ({check['verdict']})"
            )
        figures = wording.both_figures(searched[choice], check)
        notes.append(f"{outcome} on {len(check['seeds'].split())} fresh seeds: {choice}{figures}.")
    if (untold := len(failures) - _MOST_FAILURES_TOLD) > 0:
        notes.append(f"Fresh seeds ruled out {untold} more; see confirmation.csv.")
    return notes


def _extent(tried: int, experiment: Experiment) -> str:
    if tried == experiment.size:
        return (
            f"The search tried {all_of(tried)} points."
            if tried > 1
            else "The search tried the only point."
        )
    share = f"it tried {tried:,} of {experiment.size:,} points"
    return f"The search was not exhaustive: {share}, so a better design may exist."
