"""Writing a file whole or not at all, the small JSON documents, and the one writer's lock."""

import codecs
import os
import secrets
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TypeVar

from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError

from gr_pipeline.errors import WorkspaceError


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


_FIRST_LINE = b"version https://git-lfs.github.com/spec/"


def is_lfs_pointer(start: bytes) -> bool:
    return start.removeprefix(codecs.BOM_UTF8).startswith(_FIRST_LINE)


def refuse_lfs_pointer(path: Path, start: bytes) -> None:
    """A pointer is not damage: its content is safe elsewhere, and repairing it would replace that."""
    if is_lfs_pointer(start):
        raise WorkspaceError(
            f"{path} is a Git LFS pointer, and its content has not been fetched. "
            "Run `git lfs install` and `git lfs pull`. In a workflow, give the checkout `lfs: true`."
        )


Model = TypeVar("Model", bound=BaseModel)


def read_document(path: Path, model: type[Model]) -> Model:
    """The stored value, or the model's defaults where there is no file yet."""
    if not path.exists():
        return model()
    text = path.read_bytes()
    refuse_lfs_pointer(path, text)
    try:
        return model.model_validate_json(text.removeprefix(codecs.BOM_UTF8))
    except ValidationError as error:
        fault = error.errors()[0]
        where = ".".join(map(str, fault["loc"])) or "the file"
        raise WorkspaceError(
            f"{path} is damaged, or from a newer release ({where}: {fault['msg']}). Restore it from git, "
            "upgrade, or delete it and run `gr-pipeline monthly` to its end. "
            "The ledger does not depend on it."
        ) from None


def write_document(path: Path, value: BaseModel) -> None:
    write_if_changed(path, value.model_dump_json(indent=1).encode() + b"\n")


class WriterLock:
    """The lock that allows one writer at a time. It dies with its process."""

    def __init__(self, folder: Path, after_a_kill: Callable[[], None] = lambda: None) -> None:
        self._after_a_kill = after_a_kill
        self._path, self._note = folder / "writer.lock", folder / "writer.txt"

    @contextmanager
    def held_by(self, holder: str) -> Iterator[None]:
        lock, note = FileLock(self._path), self._note
        with writing_to(note):
            note.parent.mkdir(parents=True, exist_ok=True)
            try:
                lock.acquire(timeout=0)
            except Timeout:
                raise WorkspaceError(
                    f"The ledger is locked by {self._read_note() or 'another run'}. "
                    "Wait for it to end, or stop it, and run again."
                ) from None
        try:
            with writing_to(note):
                if note.exists():  # only a writer that was killed leaves its note behind
                    self._after_a_kill()
                note.write_text(f"{holder} (process {os.getpid()} on {socket.gethostname()})")
            yield
        finally:
            note.unlink(missing_ok=True)
            lock.release()

    def holder(self) -> str | None:
        """Who is writing now, read without taking the lock, which could refuse a run that is starting."""
        holder = self._read_note()
        try:
            os.kill(int(holder.rpartition("(process ")[2].split()[0]), 0)
        except PermissionError:
            pass  # it is alive, and another user's
        except (OSError, ValueError, IndexError):
            return None
        return holder

    def _read_note(self) -> str:
        try:
            return self._note.read_text(errors="replace")
        except OSError:
            return ""
