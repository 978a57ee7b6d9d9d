"""What each run leaves under `LFS/runs/<workflow>/<run id>/`: its log, result and download history."""

import json
import logging
import re
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from datetime import datetime
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout
from pydantic import ValidationError

from gr_pipeline.domain.json_lines import json_line
from gr_pipeline.domain.redaction import one_line, redact
from gr_pipeline.domain.result import Result
from gr_pipeline.storage.atomic import writing_to
from gr_pipeline.storage.documents import write_document
from gr_pipeline.storage.workspace import Workspace

RUN_ID = re.compile(r"[0-9]{8}T[0-9]{6}Z-[0-9a-f]{6}")
_OPEN_LOGS: ContextVar[tuple[logging.Handler, ...]] = ContextVar("open_logs", default=())


class RedactingFormatter(logging.Formatter):
    """Formats log lines without credentials. A message takes one line; a traceback's begin with a bar."""

    converter = staticmethod(time.gmtime)

    def format(self, record: logging.LogRecord) -> str:
        return "\n| ".join(redact(super().format(record)).splitlines())

    def formatMessage(self, record: logging.LogRecord) -> str:  # noqa: N802 (logging's name)
        return one_line(super().formatMessage(record))


class _LogFile(logging.FileHandler):
    def handleError(self, record: logging.LogRecord) -> None:  # noqa: N802 (logging's name)
        """A full disk is reported once, by the next save, and not for every line."""


def new_run_id(at: datetime) -> str:
    return f"{at:%Y%m%dT%H%M%SZ}-{secrets.token_hex(3)}"


class RunFiles:
    """The folder of one run."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.workflow, self.run_id = folder.parent.name, folder.name
        self.log = folder / "run.log"
        self._result = folder / "result.json"
        self._downloads = folder / "downloads.jsonl"
        self._open = folder / ".open"

    @classmethod
    def all(cls, workspace: Workspace) -> list[Self]:
        """The runs on this machine, newest first."""
        runs = [cls(log.parent) for log in workspace.runs.glob("*/*/run.log")]
        return sorted(runs, key=cls._when)[::-1]

    def _when(self) -> tuple[str, float]:
        """A run cannot have begun after its log was written, so a clock that was ahead does not count."""
        written = self.log.stat().st_mtime
        return min(
            self.run_id.partition("-")[0], time.strftime("%Y%m%dT%H%M%SZ", time.gmtime(written))
        ), written

    @contextmanager
    def logging(self) -> Iterator[None]:
        logger = logging.getLogger("gr_pipeline")
        with writing_to(self.log):
            self.folder.mkdir(parents=True, exist_ok=True)
            handler = _LogFile(self.log, encoding="utf-8", errors="replace")
        handler.setFormatter(
            RedactingFormatter("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%dT%H:%M:%SZ")
        )
        level = logger.level
        logger.setLevel(min(logger.getEffectiveLevel(), logging.INFO))
        # Runs that go on side by side share the logger, and each keeps only its own lines.
        handler.addFilter(lambda _: handler in (_OPEN_LOGS.get() or (handler,)))
        logger.addHandler(handler)
        _OPEN_LOGS.set((*(outer := _OPEN_LOGS.get()), handler))
        try:
            yield
        finally:
            _OPEN_LOGS.set(outer)
            logger.removeHandler(handler)
            logger.setLevel(level)
            with suppress(OSError):
                handler.close()

    @contextmanager
    def kept_open(self) -> Iterator[None]:
        """For a run that writes here after it has unlocked the ledger. Meanwhile no sync sends its files."""
        lock = FileLock(self._open, thread_local=False)
        with writing_to(self._open):
            lock.acquire()
        try:
            yield
        finally:
            lock.release()
            self._open.unlink(missing_ok=True)

    def is_open(self) -> bool:
        """A killed run is not, since its lock died with it."""
        if not self._open.exists():
            return False
        try:
            with FileLock(self._open, timeout=0):
                return False
        except Timeout:
            return True

    def add_download(self, **entry: object) -> None:
        with writing_to(self._downloads), self._downloads.open("a", encoding="utf-8") as history:
            history.write(redact(json_line(entry)) + "\n")

    def downloads(self) -> Iterator[dict[str, Any]]:
        for line in self._downloads.read_bytes().splitlines() if self._downloads.exists() else ():
            with suppress(ValueError):  # a kill may have cut the last line
                yield dict(json.loads(line))

    def write_result(self, result: Result) -> None:
        write_document(self._result, result)

    def read_result(self) -> Result | None:
        """None for a run that is still going, or was killed."""
        try:
            return Result.model_validate_json(self._result.read_bytes())
        except (FileNotFoundError, ValidationError):
            return None
