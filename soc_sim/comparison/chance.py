"""What another seed could change in a study, and so what one seed leaves in doubt."""

from typing import NamedTuple


class Chance(NamedTuple):
    in_workload: bool = True
    schedulers: tuple[str, ...] = ()
    """The labels of those that may draw random numbers themselves."""

    @property
    def matters(self) -> bool:
        return self.in_workload or bool(self.schedulers)
