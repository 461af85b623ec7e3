"""Which copy of soc_sim this process runs."""

from pathlib import Path
from time import time

VERSION = "0.3.0"
ROOT = Path(__file__).parents[1]
LINKED = ("experiments", "schedulers", "workloads")
"""In a checkout, these are links to the folders beside `ROOT`, or files if Git made no links."""
# A file that changed after this may differ from the code that this process has loaded.
IMPORTED_AT = time()
