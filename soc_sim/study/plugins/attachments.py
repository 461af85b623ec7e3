"""Files that a scheduler's options name. They are hashed, stored and sent with each run."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from soc_sim.study.plugins.fingerprint import digest_bytes


class Attachment(NamedTuple):
    path: Path
    content: bytes

    @property
    def digest(self) -> str:
        return digest_bytes(self.content)


def each_text(value: Any, change: Callable[[str], Any]) -> Any:
    """The value with every piece of text in it changed, however deep in lists and mappings."""
    if isinstance(value, dict):
        return {key: each_text(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [each_text(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


@contextmanager
def on_disk(files: Mapping[str, Attachment]) -> Iterator[dict[str, str]]:
    """A path for each file: its own, if it is there unchanged, or else that of a copy."""
    with ExitStack() as stack:
        paths = {}
        for name, (path, content) in files.items():
            if not path.is_file() or path.read_bytes() != content:
                path = Path(stack.enter_context(TemporaryDirectory()), path.name)
                path.write_bytes(content)
            paths[name] = str(path)
        yield paths


def stamped(text: str, folder: Path) -> list[object]:
    """Text that happens to name a file may be read by the scheduler, so a change must count."""
    paths = [path for path in (folder / text, Path(text)) if os.path.isfile(path)]
    return [text, *((path.stat().st_size, path.stat().st_mtime_ns) for path in paths)]
