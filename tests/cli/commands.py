"""The command line, for tests that need it in a process of its own."""

import sys

_MAIN = """\
from soc_sim.api import outputs
from soc_sim.cli.main import main

outputs.write_figures = lambda results, store: None
main()
"""
WITHOUT_FIGURES = (sys.executable, "-c", _MAIN)
