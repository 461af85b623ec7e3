"""The `run` command."""

import sys
from itertools import islice
from pathlib import Path

from soc_sim.api.outputs import run_study
from soc_sim.api.results import Results
from soc_sim.cli.console import INTERRUPTED, announce, progress_bar, say, say_hanging, show, warn
from soc_sim.comparison.pairwise import pairwise_table
from soc_sim.formats.overrides import parse_assignment
from soc_sim.study.folder_format import RUNS, TRACEBACK
from soc_sim.study.runner import RunOptions, Watcher
from soc_sim.study.stored.findings import each_table, headline_of, leading_pairwise
from soc_sim.study.stored.folder import sizing_of
from soc_sim.study.study import load_study, safe_name
from soc_sim.support.garbage import fewer_collections, skip_last_collection

_MOST_ROWS = 120
_MOST_DESIGNS = 20
_MOST_NOTES = 8
_MOST_IN_A_MATRIX = 4
_RESUME = "Finished runs are kept; run the same command to resume."


class ProgressBar(Watcher):
    def __init__(self) -> None:
        self.bar = progress_bar()
        self._task = self.bar.add_task("", total=None)
        self._trained = False
        self._begun = False

    def tell(self, message: str) -> None:
        print(message, file=sys.stderr)

    def warn(self, message: str) -> None:
        warn(message)

    def training(self, done: int, total: int) -> None:
        if not self._trained:
            self.tell("Training first; the weights will be cached.")
        self._trained = True
        self.bar.update(self._task, description="training", completed=done, total=total)

    def searching(self, done: int, total: int) -> None:
        self.bar.update(self._task, description="searching", completed=done, total=total)

    def searched(self, reused: int) -> None:
        if reused:
            self.tell(f"The search reused {reused} stored runs, which are unchanged.")
        self._begun = True

    def progress(self, done: int, total: int) -> None:
        if done and not self._begun:
            self.tell(f"Reusing {done} of {total} runs, which are unchanged.")
        self._begun = True
        self.bar.update(self._task, description="runs", completed=done, total=total)


@fewer_collections()
def run_experiment(source: str, out: Path | None, settings: list[str], options: RunOptions) -> int:
    study = load_study(source, [parse_assignment(text) for text in settings])
    if not study.user_files.code:
        skip_last_collection()
    for message in study.warnings:
        warn(message)
    folder = out or Path("results", safe_name(study.settings.name))
    watcher = ProgressBar()
    try:
        with watcher.bar:
            results = run_study(study, folder, options, watcher)
    except KeyboardInterrupt:
        watcher.tell(f"Interrupted. {_RESUME}")
        return INTERRUPTED
    except OSError as error:
        watcher.tell(f"error: cannot write to {folder}: {error.strerror or error}. {_RESUME}")
        return 1
    tables = each_table(results, results.compare())
    if not sizing_of(results):
        announce(headline_of(results).sentence)
    show(next(tables), _most_rows(results))
    if not sizing_of(results):
        _tell_overloads(results)
    if results.pool or study.first_scenario.redraws_graphs:
        _tell_pairwise(results)
    elif not results.swept and (details := next(tables, None)):
        show(details)
    _tell_tuned_values(results)
    print(f"\nTables and figures are in {folder}")
    return 1 if _tell_failures(results) else 0


def _most_rows(results: Results) -> int:
    """The best designs come first, and should not scroll away."""
    if not sizing_of(results) or not (results.summary["status"] == "ok").any():
        return _MOST_ROWS
    return min(_MOST_ROWS, _MOST_DESIGNS + int(results.designs["best"].sum()))


def _tell_pairwise(results: Results) -> None:
    if (counts := leading_pairwise(results)) is None:
        return
    if counts["scheduler"].nunique() <= _MOST_IN_A_MATRIX:
        show(pairwise_table(counts, by=()), _MOST_ROWS)
    else:
        print(f"\nHow often each scheduler beats each other is in {results.folder / 'pairwise.md'}")


def _tell_tuned_values(results: Results) -> None:
    summary = results.summary
    if "tuned_values" not in summary:
        return
    tuned = summary[summary["tuned_values"].fillna("") != ""]
    tunings = tuned.groupby(["scheduler", "tuned_values"], sort=False)
    for (label, values), runs in islice(tunings, _MOST_NOTES):
        common = [path for path in results.swept if runs[path].nunique() == 1]
        where = "".join(f", {path} {runs[path].iloc[0]}" for path in common)
        say_hanging(f"Tuned {label}{where}: {{{values}}}")
    if tunings.ngroups > _MOST_NOTES:
        print("... and more: see the column 'tuned_values' of summary.csv")


def _tell_overloads(results: Results) -> None:
    summary = results.summary
    if "overload" not in summary:
        return
    runs = summary[summary["overload"] != ""]
    certain_first = runs.sort_values("overloaded", ascending=False, kind="stable")
    runs = certain_first.drop_duplicates([*results.swept, "scheduler"])
    for run, symptom in zip(runs["run"][:_MOST_NOTES], runs["overload"], strict=False):
        say(f"{run}: {symptom}", indent="  ")
    if len(runs) > _MOST_NOTES:
        print("  ... and more: see the column 'overload' of summary.csv")


def _tell_failures(results: Results) -> int:
    failures = results.summary[results.summary["status"] == "failed"]
    if len(failures):
        print(f"error: {len(failures)} of {len(results.summary)} runs failed", file=sys.stderr)
        for run in failures.drop_duplicates("scheduler").head(_MOST_NOTES).to_dict("records"):
            details = results.folder / RUNS / run["run"] / TRACEBACK
            print(f"  {run['run']}: {run['error']}\n    traceback: {details}", file=sys.stderr)
    return len(failures)
