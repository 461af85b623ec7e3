"""A file is written whole or not at all."""

import pytest

from soc_sim import InputError
from soc_sim.support.files import export


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path):
    def pieces():
        yield "half"
        raise KeyboardInterrupt

    export(path := tmp_path / "report.html", ["old"])
    with pytest.raises(KeyboardInterrupt):
        export(path, pieces())
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "old"


def test_a_file_never_replaces_a_folder(tmp_path):
    (tmp_path / "taken/mine").mkdir(parents=True)
    with pytest.raises(InputError, match="cannot write"):
        export(tmp_path / "taken", ["text"])
    assert (tmp_path / "taken/mine").is_dir()
