"""Decision times from two engines are never shown as if they were alike."""

import pytest

from soc_sim.study.stored.findings import tables_of
from tests.plots.artists import words
from tests.studies import study


@pytest.mark.parametrize("first_engine", ["simpy", "compiled"])
def test_compiled_times_are_marked_among_others(first_engine):
    results, mixed = study(seeds=1), first_engine == "compiled"
    results.summary.loc[0, "engine"] = first_engine
    table = tables_of(results)[0]
    times = {row[0]: row[table.header.index("decision time (s)")] for row in table.rows}
    assert [times[name].endswith("(compiled)") for name in ("met", "eft")] == [mixed, False]
    assert any("two engines" in note for note in table.notes) == mixed
    assert ("compiled engine" in str(words(results.plot_metric("decision_seconds")))) == mixed
