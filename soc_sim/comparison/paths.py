"""What swept paths are called in tables and figures."""

from collections.abc import Sequence


def short_names(paths: Sequence[str]) -> dict[str, str]:
    """The shortest telling end of each swept path: `mean_gap`, but `fft.count`."""
    names = {}
    for path in paths:
        steps = path.split(".")
        length = 2 if steps[-1] in ("count", "weight", "period", "speed", "cv", "seed") else 1
        while length < len(steps) and any(
            other != path and other.split(".")[-length:] == steps[-length:] for other in paths
        ):
            length += 1
        names[path] = ".".join(steps[-length:])
    return names
