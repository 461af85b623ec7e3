"""The `list` command."""

from collections.abc import Mapping

from soc_sim.formats.bundled import KINDS, bundled
from soc_sim.formats.yaml_reader import read_yaml
from soc_sim.schedulers.catalogue import BUNDLED
from soc_sim.study.plugins.loader import installed_schedulers


def show_bundled() -> None:
    own = {name: entry.summary for name, entry in BUNDLED.items()}
    _section("Schedulers", {**own, **installed_schedulers()})
    for kind in KINDS:
        files = bundled(kind)
        folder = next(iter(files.values())).parent
        descriptions = {
            name: read_yaml(path).get("description", "") for name, path in files.items()
        }
        _section(f"{kind.capitalize()}s, in {folder}", descriptions)


def _section(title: str, entries: Mapping[str, str]) -> None:
    width = max(map(len, entries))
    print(title, *(f"  {name:{width}}  {text}" for name, text in entries.items()), "", sep="\n")
