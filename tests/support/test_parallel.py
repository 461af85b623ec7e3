import subprocess
import sys

GROWING_WORKERS = """
import os, sys, time
from soc_sim.support.parallel import in_parallel

def grow(number):
    # joblib notes a worker's size after its first task, and looks again a second later.
    if hasattr(sys, "kept") and not sys.kept:
        sys.kept = b"x" * 320_000_000
        time.sleep(1.1)
    else:
        sys.kept = b""
        time.sleep(0.3)
    return number, os.getpid()

numbers, workers = zip(*in_parallel(grow, range(7), 2))
print(sorted(numbers), len(set(workers)) > 2)
"""


def test_a_worker_that_has_grown_is_replaced_quietly_and_loses_nothing():
    done = subprocess.run(
        [sys.executable, "-c", GROWING_WORKERS], capture_output=True, text=True, check=True
    )
    assert (done.stdout, done.stderr) == ("[0, 1, 2, 3, 4, 5, 6] True\n", "")
