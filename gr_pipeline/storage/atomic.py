"""The one way a file is written: whole and on disk under its name, or not there at all."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from gr_pipeline.domain.errors import WorkspaceError


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    """Name the file and the remedy when the disk refuses a write."""
    try:
        yield
    except OSError as error:
        raise WorkspaceError(
            f"Could not write {path}: {error.strerror or error}. "
            "Free some disk space or correct the permissions, then run again; what was saved is intact."
        ) from error


@contextmanager
def atomic_file(path: Path) -> Iterator[BinaryIO]:
    temporary = path.with_name(f".{path.name}.{secrets.token_hex(4)}.tmp")
    with writing_to(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with temporary.open("wb") as file:
                yield file
            put_in_place(temporary, path)
        finally:
            temporary.unlink(missing_ok=True)


def write_if_changed(path: Path, content: bytes) -> bool:
    if path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content:
        return False
    with atomic_file(path) as file:
        file.write(content)
    return True


def put_in_place(finished: Path, path: Path) -> None:
    """Give a finished file its name, so that neither a crash nor a power cut leaves half of it."""
    with writing_to(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        _flush(finished)
        finished.replace(path)
        _flush(path.parent)


def remove_leftovers(*places: Path) -> None:
    """Delete a killed writer's temporary files: all within a folder, or those of one file."""
    for place in places:
        found = place.rglob(".*.tmp") if place.is_dir() else place.parent.glob(f".{place.name}.*.tmp")
        for leftover in found:
            leftover.unlink(missing_ok=True)


def stamp(path: Path | str) -> tuple[int, int] | None:
    """A file's size and time, which tell whether it has changed."""
    try:
        status = os.stat(path)  # noqa: PTH116 (speed)
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
