"""Stored runs are reused unless code that could change them has changed."""

import ast

import pytest

from soc_sim.study.plugins import fingerprint
from soc_sim.study.plugins.user_modules import imported_names


@pytest.mark.parametrize(
    ("file", "counts"),
    [
        ("engines/processes/chip/pe.py", True),
        ("schedulers/plots/rule.py", True),
        ("plots/charts/curves.py", False),
        ("api/results.py", False),
        ("comparison/tables.py", False),
        ("study/stored/findings.py", False),
        ("cli/starter/my_scheduler.py", False),
    ],
)
def test_only_code_that_simulates_counts(tmp_path, monkeypatch, file, counts):
    monkeypatch.setattr(fingerprint, "ROOT", tmp_path)
    uncached = fingerprint.simulator_digest.__wrapped__
    before = uncached()
    (tmp_path / file).parent.mkdir(parents=True)
    (tmp_path / file).write_text("changed = True")
    assert (uncached() != before) == counts


@pytest.mark.parametrize(
    ("old", "new", "counts"),
    [
        ('"worst latency"', '"longest latency"', False),
        ('"waiting for a PE"', '"queueing"', False),
        ("latency_at(0.95)", "latency_at(0.9)", True),
        ('Metric("p50_latency"', 'Metric("median"', True),
    ],
)
def test_a_metrics_formula_counts_and_its_title_does_not(tmp_path, monkeypatch, old, new, counts):
    source = (fingerprint.ROOT / "results/metrics.py").read_text()
    assert old in source
    monkeypatch.setattr(fingerprint, "ROOT", tmp_path)
    (tmp_path / "results").mkdir()
    digests = set()
    for text in (source, source.replace(old, new)):
        (tmp_path / "results/metrics.py").write_text(text)
        digests.add(fingerprint.simulator_digest.__wrapped__())
    assert (len(digests) == 2) == counts


def test_code_that_simulates_imports_none_that_is_left_out():
    left_out = tuple(
        "soc_sim." + name.removesuffix(".py").strip("/").replace("/", ".")
        for name in fingerprint._PRESENTATION
        # It only names classes, and a run's key holds the name of its own.
        if name != "schedulers/catalogue.py"
    )
    root = fingerprint.ROOT
    files = [root / "study/worker.py"]
    for folder in ("engine", "model", "results", "schedulers"):
        files += (root / folder).rglob("*.py")
    for path in files:
        if not path.relative_to(root).as_posix().startswith(fingerprint._PRESENTATION):
            imported = imported_names(ast.parse(path.read_text()))
            assert not [name for name in imported if name.startswith(left_out)], path
