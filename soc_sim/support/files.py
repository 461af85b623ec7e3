"""Writing a file or a folder whole or not at all, and telling whether a file has changed."""

import hashlib
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from soc_sim.errors import InputError


@contextmanager
def staged(target: Path, scratch: Path | None = None) -> Iterator[Path]:
    """A path to fill, which then takes the target's place in one step.

    It lies beside the target, or in `scratch`, which must be on the same file system.
    """
    target.parent.mkdir(parents=True, exist_ok=True)
    folder = (scratch or target.parent) / f".partial-{uuid4().hex[:12]}"
    folder.mkdir(parents=True)
    staging = folder / target.name
    try:
        yield staging
        if staging.is_dir():
            shutil.rmtree(target, ignore_errors=True)
        staging.replace(target)
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def write_atomically(path: Path, content: bytes) -> None:
    with staged(path) as staging:
        staging.write_bytes(content)


def export(path: Path, text: Iterable[str]) -> None:
    """For a path that the user has named, so that a failure is bad input."""
    try:
        with (
            staged(path) as staging,
            staging.open("w", encoding="utf-8", errors="replace", newline="") as file,
        ):
            file.writelines(text)
    except OSError as error:
        raise InputError(f"cannot write {str(path)!r}: {error.strerror or error}") from error


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def file_checksum(path: Path) -> str | None:
    """Nothing, where there is no such file."""
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
