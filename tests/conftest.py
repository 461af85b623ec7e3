import gc
import os
import signal
import subprocess
import sys
from dataclasses import dataclass

import pytest
from hypothesis import HealthCheck, settings

from soc_sim.api import outputs
from soc_sim.cli.main import main

# Every core has a test to run, so a library's own threads would only spin.
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.register_profile("deep", settings.get_profile("seeded"), max_examples=1000)
settings.load_profile("seeded")

COMPILES = [
    "simulate('classic_soc', 'classic', 'eft', engine='compiled')",
    "simulate('classic_soc', 'classic', 'priority', engine='compiled')",
    "simulate('classic_soc', 'classic', {'name': 'anneal', 'moves': 1}); import soc_sim.gym.vector"
    " as v; v.vector_env(1, platform='classic_soc', workload='classic').reset()",
]


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_setupnodes():
    """Fills numba's cache before the workers start, or each of them would compile everything."""
    commands = [[sys.executable, "-c", f"from soc_sim import simulate; {c}"] for c in COMPILES]
    for process in list(map(subprocess.Popen, commands)):
        process.wait()


@dataclass
class Printed:
    status: int
    out: str
    err: str


@pytest.fixture(autouse=True)
def own_training_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("SOC_SIM_CACHE", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Runs a command in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def invoke(*arguments):
        monkeypatch.setattr(sys, "argv", ["soc-sim", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return Printed(stop.value.code, *capsys.readouterr())

    return invoke


@pytest.fixture(scope="session", autouse=True)
def _interruptible():
    """A shell starts its background jobs with Ctrl-C ignored, and their children inherit that."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session", autouse=True)
def write_figures():
    """A study's usual figures take ten times as long as a small study, so tests go without."""
    with pytest.MonkeyPatch.context() as patch:
        real = outputs.write_figures
        patch.setattr(outputs, "write_figures", lambda results, store: None)
        yield real


@pytest.fixture
def with_figures(write_figures, monkeypatch):
    """For a test that looks at those figures, or shows that its odd study can be drawn."""
    monkeypatch.setattr(outputs, "write_figures", write_figures)


@pytest.fixture(scope="module", autouse=True)
def _quick_garbage_collection():
    """Figures and runs are full of cycles, and each collection would walk every loaded library."""
    gc.freeze()
    gc.set_threshold(2_000, 50, 10)
