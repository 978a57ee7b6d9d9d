"""One writer at a time. The system releases the lock when its process dies, however it dies."""

import os
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from gr_pipeline.domain.errors import WorkspaceError
from gr_pipeline.storage.atomic import writing_to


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
