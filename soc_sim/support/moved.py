"""Modules under the names that earlier releases gave them, which users' files still hold."""

from collections.abc import Sequence
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import MappingProxyType, ModuleType

# Below `soc_sim.schedulers`: each old name, and the modules that now hold what it held.
_SCHEDULERS = {
    **{name: [f"heuristics.{name}"] for name in ("ranks", "ready_rules", "heft", "cpop")},
    **{name: [f"heuristics.{name}"] for name in ("peft", "edf", "deft")},
    "etf": ["heuristics.ready_rules"],
    "late_bind": [],
    "late_bind.parameters": ["heuristics.late_bind.parameters"],
    "late_bind.scheduler": ["heuristics.late_bind.scheduler"],
    "table": [],
    "table.scheduler": ["heuristics.table.scheduler"],
    "anneal": [],
    "anneal.scheduler": ["search.anneal.scheduler"],
    **{name: [f"search.{name}.scheduler"] for name in ("mopso", "optimal")},
    **{f"learned.{n}": [f"learned.agents.{n}"] for n in ("masa", "decima", "socrates", "scarl")},
}
_MOVED = MappingProxyType(
    {
        f"soc_sim.schedulers.{old}": [f"soc_sim.schedulers.{home}" for home in homes]
        for old, homes in _SCHEDULERS.items()
    }
    | {"soc_sim.interface": ["soc_sim.scheduling.interface"]}
)


class MovedModules(MetaPathFinder, Loader):
    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        return ModuleSpec(fullname, self, is_package=True) if fullname in _MOVED else None

    def exec_module(self, module: ModuleType) -> None:
        for home in _MOVED[module.__name__]:
            contents = vars(import_module(home)).items()
            vars(module).update(item for item in contents if not item[0].startswith("__"))
