"""Stored runs are reused unless code that could change them has changed."""

import grimp
import pytest

from soc_sim.study.plugins import fingerprint


@pytest.mark.parametrize(
    ("file", "counts"),
    [
        ("engines/processes/chip/pe.py", True),
        ("results/metrics.py", True),
        ("schedulers/plots/rule.py", True),
        # It says which class an imitation learns from.
        ("schedulers/catalogue.py", True),
        ("schedulers/heuristics/late_bind/bundled/radio.safetensors", True),
        # A scheduler may call `bundled_scheduler` or `to_networkx`.
        ("api/__init__.py", True),
        ("importers/graphs.py", True),
        ("study/folder_format.py", True),
        ("checker/chip.py", False),
        ("cli/starter/my_scheduler.py", False),
        ("comparison/tables.py", False),
        ("plots/charts/curves.py", False),
        ("study/stored/findings.py", False),
    ],
)
def test_only_presentation_is_left_out(tmp_path, monkeypatch, file, counts):
    monkeypatch.setattr(fingerprint, "ROOT", tmp_path)
    uncached = fingerprint.simulator_digest.__wrapped__
    path = tmp_path / file
    path.parent.mkdir(parents=True)
    path.write_text("changed = False")
    before = uncached()
    path.write_text("changed = True")
    assert (uncached() != before) == counts


def test_nothing_that_a_run_or_a_training_imports_is_left_out():
    graph = grimp.build_graph("soc_sim", exclude_type_checking_imports=True, cache_dir=None)
    used = {"soc_sim.study.worker", "soc_sim.study.child_processes"}
    for package in ("study.plugins", "schedulers", "engines", "formats", "scheduling"):
        used |= graph.find_descendants(f"soc_sim.{package}")
    used = used.union(*map(graph.find_upstream_modules, used))
    assert {"soc_sim.results.metrics", "soc_sim.schedulers.catalogue"} <= used
    for folder in fingerprint._PRESENTATION:
        package = f"soc_sim.{folder.strip('/').replace('/', '.')}"
        assert not used & {package, *graph.find_descendants(package)}
