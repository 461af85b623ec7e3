import pytest

import soc_sim
from soc_sim.study.stored import findings


@pytest.mark.parametrize(("most_rows", "shown"), [(4, True), (3, False)])
def test_tables_by_application_give_way_to_their_csv_when_too_long(monkeypatch, most_rows, shown):
    monkeypatch.setattr(findings, "_MOST_ROWS_BY_APP", most_rows)
    workload = {"apps": ["wifi_tx", "range_detection"], "jobs": 6}
    experiment = {"platform": "ds3_soc", "workload": workload, "schedulers": ["eft", "heft"]}
    tables = {table.title: table for table in findings.tables_of(soc_sim.run(experiment))}
    assert ("Each application" in tables) is shown
    assert ("comparison_by_app.csv" in " ".join(tables["Tails and load"].notes)) is not shown
