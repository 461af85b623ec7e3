"""The comparison laid out for people: as text cells for any medium, as Markdown and as LaTeX."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain, compress
from typing import Any

import numpy as np
import pandas as pd

from soc_sim.comparison.latex import latex_text
from soc_sim.comparison.over_runs import RunSample
from soc_sim.comparison.runs import (
    UNMEASURED,
    mixes_engines,
    rows_of,
    time_unit,
    too_short,
    trainings,
    unmeasured_apps,
)
from soc_sim.comparison.settings import short_names
from soc_sim.comparison.statistics import ROUNDING, WALL_CLOCK, Pool, method
from soc_sim.errors import counted, some
from soc_sim.results.metrics import (
    LATENCY_PART_METRICS,
    POWER_WAIT,
    SAMPLE,
    TRAINING_SEED,
    UNTRAINED,
    OverRuns,
    describe,
)
from soc_sim.results.overload import TOO_SHORT
from soc_sim.results.wording import MORE_JOBS, all_of, number

WITHIN_NOISE = "~"
UNSETTLED = "?"
COMPILED = "(compiled)"
_SHRUNK_IF_TOO_WIDE = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"
_LONGER = f"raise {MORE_JOBS}, or add a 'warmup'"


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]
    labels: int
    """How many of the first columns name the row, rather than hold figures."""
    notes: list[str]
    bold: frozenset[tuple[int, int]] = frozenset()
    """The row and column of each such cell."""
    label: str = ""
    """A table that a paper refers to has one, and is set tightly enough to fit its page."""


def key_text(value: object) -> str:
    """A row that holds for every value of a swept path has none."""
    return "any" if pd.isna(value) else str(value)


def comparison_table(
    comparison: pd.DataFrame,
    summary: pd.DataFrame,
    swept: Sequence[str],
    metrics: Sequence[str],
    pool: Pool | None = None,
) -> Table:
    """The first metric leads, with its difference from the baseline, and sorts the schedulers."""
    keys = [*swept, "scheduler"]
    figures = _by_row(comparison, keys, metrics)
    paired = any(_difference(each) for key, each in figures.items() if key[-1] == metrics[0])
    header = [*short_names(swept).values(), "scheduler"]
    header += [describe(metric).label(time_unit(summary)) for metric in metrics]
    if paired:
        header.insert(len(keys) + 1, f"vs {comparison['baseline'].iloc[0]}")
    rows = []
    compiled = set()
    if mixes_engines(summary):
        compiled = set(rows_of(summary[summary["engine"] == "compiled"], keys))
    remarks: dict[tuple[Any, ...], list[list[str]]] = {}
    for key, words in zip(rows_of(summary, keys), _remarks(summary), strict=True):
        remarks.setdefault(key, []).append(words)
    samples: dict[tuple[Any, ...], list[Any]] = {}
    for *row, sample in rows_of(summary, [*keys, SAMPLE]) if SAMPLE in summary else ():
        samples.setdefault(tuple(row), []).append(sample)
    comparable = not (metrics[0].endswith(WALL_CLOCK) and mixes_engines(summary))
    for key in _best_first(list(remarks), figures, metrics[0]) if comparable else remarks:
        runs = remarks[key]
        cells = [_mean(figures.get((*key, metric)), len(runs)) for metric in metrics]
        if key in compiled:
            cells = [
                f"{cell} {COMPILED}" if metric.endswith(WALL_CLOCK) else cell
                for metric, cell in zip(metrics, cells, strict=True)
            ]
        if paired:
            cells.insert(1, _difference(figures.get((*key, metrics[0]))))
        rows.append([*map(key_text, key), *cells, _remark(runs, samples.get(key, []))])
    if pool:
        notes = _pooled_notes(comparison, summary, pool, paired, metrics)
    else:
        notes = _interval_notes(comparison, summary["seed"].nunique(), paired, metrics)
        if TRAINING_SEED in summary:
            notes = [note for note in notes if "no intervals" not in note]
            notes.append("Where there are several trainings, the intervals cover their spread too.")
    notes += _unsettled_notes(figures)
    notes += estimate_notes(summary, metrics)
    if "overloaded" in summary and summary["overloaded"].eq(True).any():
        notes.append("Overloaded: the system cannot keep up, and JET alone hides that.")
    if too_short(summary).any():
        notes.append(f"{TOO_SHORT.capitalize()}: the backlog grew, and more jobs would show why.")
    notes += pause_notes(summary)
    if mixes_engines(summary) and any(metric.endswith(WALL_CLOCK) for metric in metrics):
        notes.append("Times in seconds come from two engines; 'engine: simpy' makes them alike.")
    if "trained_on" in summary:
        notes += _training_notes(summary[summary["trained_on"] != ""])
    if "training_warning" in summary:
        warned = summary[summary["training_warning"] != ""].groupby("scheduler", sort=False)
        notes += [
            f"{label}: in {counted(len(runs), 'run')}, {runs['training_warning'].iloc[0]}."
            for label, runs in warned
        ]
    if "verdict" in summary:
        notes += _verdicts(summary[summary["verdict"] != ""])
    if not any(row[-1] for row in rows):
        return Table("Comparison", header, [row[:-1] for row in rows], len(keys), notes)
    return Table("Comparison", [*header, "note"], rows, len(keys), notes)


def figures_table(
    title: str, comparison: pd.DataFrame, by: Sequence[str], metrics: Sequence[str], unit: str
) -> Table:
    keys = [*by, "scheduler"]
    figures = _by_row(comparison, keys, metrics)
    header = [*short_names(by).values(), "scheduler"]
    on_clusters = bool((comparison["metric"] == "cost").any())
    header += [describe(metric, on_clusters).label(unit) for metric in metrics]
    most = np.max(_runs_of_a_training(comparison))
    rows = []
    for key in _best_first(_sorted_like(comparison, keys), figures, metrics[0]):
        own = [figures.get((*key, metric), {}) for metric in metrics]
        rows.append([*map(key_text, key), *(_mean(f, most * f.get("trainings", 1)) for f in own)])
    return Table(title, header, rows, len(keys), _unsettled_notes(figures))


def breakdown_table(comparison: pd.DataFrame, by: Sequence[str], unit: str) -> Table:
    title = "Where the latency goes, along each job's deciding chain"
    metrics = ["mean_latency", *LATENCY_PART_METRICS]
    if not comparison["mean"][comparison["metric"] == POWER_WAIT.name].any():
        return figures_table(title, comparison, by, metrics, unit)
    table = figures_table(title, comparison, by, [*metrics, POWER_WAIT.name], unit)
    table.notes.append("Waiting for power is the part of waiting for a PE in which it stood idle.")
    return table


def with_trainings(comparison: pd.DataFrame, summary: pd.DataFrame) -> pd.DataFrame:
    """So that a scheduler's several trainings do not make it seem that the others lack runs."""
    if TRAINING_SEED not in summary or comparison.empty:
        return comparison
    return comparison.assign(trainings=comparison["scheduler"].map(trainings(summary)))


def _runs_of_a_training(figures: Any) -> Any:
    """Of one figure, or of a table of them."""
    return figures.get("runs", figures.get("seeds", 0)) / figures.get("trainings", 1)


def _sorted_like(frame: pd.DataFrame, keys: Sequence[str]) -> list[tuple[Any, ...]]:
    """The distinct rows of `keys`, grouped from the left, values in order of appearance."""
    rows = list(dict.fromkeys(rows_of(frame, keys)))
    ranks = [{value: rank for rank, value in enumerate(frame[key].unique())} for key in keys]
    return sorted(rows, key=lambda row: [rank[v] for rank, v in zip(ranks, row, strict=True)])


def _best_first(
    keys: list[tuple[Any, ...]], figures: dict[tuple[Any, ...], dict[str, Any]], metric: str
) -> list[tuple[Any, ...]]:
    """Within each sweep point. A mean that lacks some runs may flatter, so it comes after."""
    points = {point: rank for rank, point in enumerate(dict.fromkeys(key[:-1] for key in keys))}
    sign = describe(metric).sign

    def place(key: tuple[Any, ...]) -> tuple[int, float, float]:
        figure = figures.get((*key, metric), {})
        runs = _runs_of_a_training(figure)
        return points[key[:-1]], -runs, sign * figure["mean"] if runs else 0

    return sorted(keys, key=place)


def pause_notes(summary: pd.DataFrame) -> list[str]:
    if (
        "miss_rate" not in summary
        or not summary["paused_share"][summary["miss_rate"].notna()].any()
    ):
        return []
    return ["Pauses moved the deadlines, which hides misses; 'when_full: wait' keeps them fixed."]


def _by_row(
    comparison: pd.DataFrame, keys: Sequence[str], metrics: Sequence[str]
) -> dict[tuple[Any, ...], dict[str, Any]]:
    shown = comparison[comparison["metric"].isin(metrics)]
    figures = [name for name in shown if name not in keys]
    records = (dict(zip(figures, row, strict=True)) for row in rows_of(shown, figures))
    return dict(zip(rows_of(shown, [*keys, "metric"]), records, strict=True))


def _mean(figure: dict[str, Any] | None, runs: int) -> str:
    if not figure:
        return "-"
    text = number(figure["mean"], figure["ci95"])
    if figure["metric"] == "bound_gap" and figure["seeds"]:
        text = percent(figure["mean"], figure["ci95"])
    counted = figure.get("runs", figure["seeds"])
    text += f" {UNSETTLED}" * figure["too_short"]
    return f"{text} (n={counted})" if 0 < counted < runs else text


def _unsettled_notes(figures: dict[tuple[Any, ...], dict[str, Any]]) -> list[str]:
    if not any(figure["too_short"] for figure in figures.values()):
        return []
    return [f"{UNSETTLED} marks a figure for which the runs are too short; {_LONGER}."]


def estimate_notes(runs: pd.DataFrame, metrics: Sequence[str]) -> list[str]:
    if not any(describe(name).over_runs is OverRuns.PERCENTILE for name in metrics):
        return []
    if runs["seed"].nunique() < 2 or not any(run.all_jobs.estimated for run in runs[SAMPLE]):
        return []
    cause = "an earlier release stored these runs without their latencies"
    return [f"Percentiles are estimates, since {cause}; run them again for exact ones."]


def percent(share: float, ci95: float) -> str:
    return f"{share:+.1%}" + ("" if math.isnan(ci95) else f" ± {ci95:.1%}")


def _difference(figure: dict[str, Any] | None) -> str:
    if not figure or math.isnan(figure["difference"]):
        return ""
    difference, ci95, base = (figure[k] for k in ("difference", "difference_ci95", "baseline_mean"))
    if not any(abs(each) > ROUNDING * abs(base) for each in (difference, ci95)):
        return "same"
    text = percent(difference / base, ci95 / base) if base else number(difference, ci95, "+")
    return f"{text} {WITHIN_NOISE}" if figure["within_noise"] is True else text


def _interval_notes(
    comparison: pd.DataFrame, seeds: int, paired: bool, metrics: Sequence[str]
) -> list[str]:
    if seeds == 1:
        return ["One seed, so no intervals."]
    timed = comparison["metric"].astype(str).str.endswith(WALL_CLOCK)
    is_worst = comparison["over_runs"] == OverRuns.WORST
    sampled = comparison.loc[~timed & ~is_worst & (comparison["seeds"] > 1), "ci95"].notna()
    if len(sampled) and not sampled.any():
        every = all_of(seeds).capitalize()
        return [f"{every} seeds gave the same results, so those have no intervals."]
    notes = [method(metrics, f"{seeds} seeds")]
    if not sampled.all():
        notes.append("A row that is the same on every seed has no intervals.")
    if paired:
        notes.append(f"Differences are paired by seed; {WITHIN_NOISE} marks one within noise.")
    return notes


def _pooled_notes(
    comparison: pd.DataFrame,
    summary: pd.DataFrame,
    pool: Pool,
    paired: bool,
    metrics: Sequence[str],
) -> list[str]:
    timed = comparison["metric"].astype(str).str.endswith(WALL_CLOCK)
    has_intervals = bool(comparison.loc[~timed, "ci95"].notna().any())
    notes = [pool.note(summary, metrics, has_intervals)]
    if paired and has_intervals:
        notes.append(f"Differences are paired run by run; {WITHIN_NOISE} marks one within noise.")
    return notes


def _training_notes(runs: pd.DataFrame) -> list[str]:
    labels: dict[str, list[str]] = {}
    for label, setups in runs.groupby("scheduler", sort=False)["trained_on"].unique().items():
        labels.setdefault(_training(list(setups)), []).append(label)
    return [f"{', '.join(names)}: {training}." for training, names in labels.items()]


def _training(setups: Sequence[str]) -> str:
    if len(setups) > 1:
        untrained = ", and some runs kept the untrained weights" if UNTRAINED in setups else ""
        return f"trained on several set-ups{untrained}; see trained_on in summary.csv"
    if setups[0] == UNTRAINED:
        return (
            "the weights are the untrained ones; training found nothing better or had no iterations"
        )
    return f"trained on {setups[0]}"


def _verdicts(runs: pd.DataFrame) -> list[str]:
    """The weakest claim of each exact scheduler's runs."""
    notes = []
    for label, own in runs.groupby("scheduler", sort=False):
        claims = ["proved", "optimality_gap"]
        weakest = own.sort_values(claims, ascending=[True, False], na_position="first").iloc[0]
        scope = "" if own["verdict"].nunique() == 1 else " (its weakest run; see summary.csv)"
        notes.append(f"{label}: {weakest['verdict']}{scope}.")
    return notes


def _remarks(summary: pd.DataFrame) -> list[list[str]]:
    """For each run, what a reader should know of it."""
    figures = summary.reindex(columns=["jobs_measured", "overloaded"])
    flags = {
        **{word: summary["status"].eq(word) for word in summary["status"].unique() if word != "ok"},
        "no job after the warm-up": figures["jobs_measured"].eq(0),
        "overloaded": figures["overloaded"].eq(True),
        TOO_SHORT: too_short(summary),
    }
    return [list(compress(flags, run)) for run in zip(*flags.values(), strict=True)]


def _remark(runs: Sequence[Sequence[str]], samples: Sequence[RunSample]) -> str:
    words = [
        word if count == len(runs) else f"{word} in {count} of {len(runs)}"
        for word, count in Counter(chain(*runs)).items()
    ]
    if any(run.all_jobs.measured for run in samples) and (apps := unmeasured_apps(samples)):
        words.append(f"{UNMEASURED} {some(apps)}")
    return ", ".join(words)


def markdown(tables: Sequence[Table]) -> str:
    lines, escaped = [], cache(_markdown_text)
    for table in tables:
        rule = ["---"] * table.labels + ["---:"] * (len(table.header) - table.labels)
        cells = [list(map(escaped, row)) for row in (table.header, *table.rows)]
        for row, column in table.bold:
            cells[row + 1][column] = f"**{cells[row + 1][column]}**"
        lines += [f"## {_markdown_text(table.title)}", ""]
        lines += [f"| {' | '.join(row)} |" for row in (cells[0], rule, *cells[1:])]
        lines += ["", _markdown_text(" ".join(table.notes)), ""] if table.notes else [""]
    return "\n".join(lines)


def latex(tables: Sequence[Table]) -> str:
    packages = "booktabs,graphicx" if any(table.label for table in tables) else "booktabs"
    lines, escaped = [rf"% Needs \usepackage{{{packages}}}."], cache(latex_text)
    for table in tables:
        body = _tight_rows(table) if table.label else (map(escaped, row) for row in table.rows)
        header, *rows = (" & ".join(row) + r" \\" for row in (map(escaped, table.header), *body))
        caption = latex_text(" ".join([f"{table.title}.", *table.notes]))
        columns = "l" * table.labels + "r" * (len(table.header) - table.labels)
        lines += [r"\begin{table*}", r"\centering\footnotesize", rf"\caption{{{caption}}}"]
        tabular = [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", header, r"\midrule", *rows]
        tabular += [r"\bottomrule", r"\end{tabular}"]
        if table.label:
            lines += [rf"\label{{{table.label}}}", r"\smallskip\setlength{\tabcolsep}{3pt}"]
            tabular = [_SHRUNK_IF_TOO_WIDE, *tabular[:-1], tabular[-1] + "}"]
        lines += [*tabular, r"\end{table*}", ""]
    return "\n".join(lines)


def _tight_rows(table: Table) -> Iterator[list[str]]:
    """A little space sets apart each group of rows that share their first name."""
    is_grouped = table.labels > 1 and not all(row[0] for row in table.rows)
    for place, row in enumerate(table.rows):
        cells = [
            _tight_figure(cell, (place, column) in table.bold)
            if column >= table.labels
            else latex_text(cell)
            for column, cell in enumerate(row)
        ]
        if is_grouped and place and row[0]:
            cells[0] = f"\\addlinespace\n{cells[0]}"
        yield cells


def _tight_figure(cell: str, is_bold: bool) -> str:
    """From `2.31 ± 0.05 † ?`, where all but the first number may be absent."""
    figure, *marks = cell.replace(" ± ", "±").split(" ")
    value, _, interval = map(latex_text, figure.partition("±"))
    text = re.sub(r"^([+-])(?=\d)", r"$\1$", value)
    text = rf"{{\bfseries\boldmath {text}}}" if is_bold else text
    text += rf"{{\scriptsize$\pm${interval}}}" if interval else ""
    return text + (rf"\textsuperscript{{{latex_text(''.join(marks))}}}" if marks else "")


def _markdown_text(text: str) -> str:
    text = " ".join(text.split()).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    # An underscore between two letters or digits starts no emphasis.
    return re.sub(r"[\\`*\[\]|$~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)
