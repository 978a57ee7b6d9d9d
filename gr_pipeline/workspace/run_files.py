"""What runs leave behind: each one's log, result and pages, and a line in the history."""

import itertools
import json
import logging
import re
import secrets
import shutil
import tarfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from datetime import date, datetime
from functools import partial
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout
from pydantic import AwareDatetime, BaseModel, ConfigDict, ValidationError

from gr_pipeline.errors import WorkspaceError, redact, scrub, without_paths
from gr_pipeline.files import atomic_file, read_document, write_document, write_if_changed, writing_to
from gr_pipeline.ledger.crawl_state import DAYS_UNCOVERED, CrawlState
from gr_pipeline.ledger.reader import read_models
from gr_pipeline.result import Problem, Result
from gr_pipeline.values import json_line, one_line
from gr_pipeline.workspace.folders import Workspace

RUN_ID = re.compile(r"[0-9]{8}T[0-9]{6}Z-[0-9a-f]{6}")
_OPEN_LOGS: ContextVar[tuple[logging.Handler, ...]] = ContextVar("open_logs", default=())
_MOST_KINDS = 5  # of errors in a line of the history
_LONGEST_TEXT = 200


class RedactingFormatter(logging.Formatter):
    """Formats log lines without credentials. A message takes one line; a traceback's begin with a bar."""

    converter = staticmethod(time.gmtime)

    def format(self, record: logging.LogRecord) -> str:
        return "\n| ".join(redact(super().format(record)).splitlines())

    def formatMessage(self, record: logging.LogRecord) -> str:  # noqa: N802 (logging's name)
        return one_line(redact(super().formatMessage(record)))


class _LogFile(logging.FileHandler):
    def __init__(self, path: Path, root: Path) -> None:
        super().__init__(path, encoding="utf-8", errors="replace")
        self._root = root

    def format(self, record: logging.LogRecord) -> str:
        return without_paths(super().format(record), self._root)

    def handleError(self, record: logging.LogRecord) -> None:  # noqa: N802 (logging's name)
        """A full disk is reported once, by the next save, and not for every line."""


def new_run_id(at: datetime) -> str:
    return f"{at:%Y%m%dT%H%M%SZ}-{secrets.token_hex(3)}"


class RunFiles:
    """The folder of one run. It goes to the dataset, so its files name no folder of this machine."""

    def __init__(self, folder: Path) -> None:
        self.folder, self._root = folder, folder.parents[3]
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
        written_at = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime(written))
        return min(self.run_id.partition("-")[0], written_at), written

    @contextmanager
    def logging(self) -> Iterator[None]:
        logger = logging.getLogger("gr_pipeline")
        with writing_to(self.log):
            self.folder.mkdir(parents=True, exist_ok=True)
            handler = _LogFile(self.log, self._root)
        handler.setFormatter(
            RedactingFormatter("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%dT%H:%M:%SZ")
        )
        level = logger.level
        logger.setLevel(min(logger.getEffectiveLevel(), logging.INFO))
        # Runs that go on side by side share the logger, and each keeps only its own lines.
        handler.addFilter(lambda _: handler in (_OPEN_LOGS.get() or (handler,)))
        logger.addHandler(handler)
        outer = _OPEN_LOGS.get()
        _OPEN_LOGS.set((*outer, handler))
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
        """A kill may have cut the last line, which is passed over."""
        return read_models(self._downloads, json.loads, lambda _number, _cause: None)

    def write_result(self, result: Result) -> None:
        public = partial(without_paths, root=self._root)
        errors = [
            error.model_copy(update={"subject": public(error.subject), "message": public(error.message)})
            for error in result.errors
        ]
        texts = {"warnings": list(map(public, result.warnings)), "notes": list(map(public, result.notes))}
        write_document(self._result, result.model_copy(update={"errors": errors, **texts}))

    def read_result(self) -> Result | None:
        """None for a run that is still going, or was killed."""
        try:
            return Result.model_validate_json(self._result.read_bytes())
        except (FileNotFoundError, ValidationError):
            return None


class PastRun(BaseModel):
    """A line of the history, which git keeps: how a run ended, and how the archive stood after it."""

    model_config = ConfigDict(extra="allow")

    run_id: str
    command: str
    status: str
    ended_at: AwareDatetime
    errors: int = 0
    warnings: int = 0
    error_kinds: list[str] = []
    verified: list[int] = []  # how many GRs had 0, 1, 2 and 3 verified copies; empty if it did not count
    mode: str | None = None
    first_errors: list[Problem] = []  # the first of each kind

    @classmethod
    def of(
        cls, result: Result, mode: str | None, ended_at: datetime, verified: list[int], root: Path
    ) -> Self:
        first_of_kind: dict[str, Problem] = {}
        for error in result.errors:
            first_of_kind.setdefault(error.kind, error)
        return cls(
            run_id=result.run_id or "",
            command=result.command,
            mode=mode,
            status=result.status,
            ended_at=ended_at,
            errors=len(result.errors),
            warnings=len(result.warnings),
            error_kinds=sorted(first_of_kind)[:_MOST_KINDS],
            first_errors=[_for_git(error, root) for error in list(first_of_kind.values())[:_MOST_KINDS]],
            verified=verified,
        )


def _for_git(error: Problem, root: Path) -> Problem:
    """Short, and without this machine's paths or a service's secrets."""
    texts = {"subject": error.subject, "message": error.message}
    return error.model_copy(
        update={name: scrub(without_paths(text, root))[:_LONGEST_TEXT] for name, text in texts.items()}
    )


def read_history(path: Path, damaged: Callable[[int], object] = lambda _number: None) -> list[PastRun]:
    """Oldest first. Nothing depends on the history, so a damaged line is only told to `damaged`."""
    try:
        runs = list(read_models(path, PastRun.model_validate_json, lambda number, _: damaged(number)))
    except WorkspaceError:  # it is not plain text
        damaged(1)
        return []
    return sorted(runs, key=lambda run: run.ended_at)


def add_to_history(path: Path, run: PastRun) -> None:
    earlier = path.read_bytes().splitlines() if path.exists() else []
    write_if_changed(path, b"\n".join([*earlier, run.model_dump_json().encode(), b""]))


class Restored(BaseModel):
    """When the ledger was restored from the dataset, which does not hold the crawl state."""

    restored_on: date | None = None


def unknown_gaps(workspace: Workspace) -> str:
    """The alarm for a restored archive that no complete crawl has checked yet. Otherwise empty."""
    restored_on = read_document(workspace.restored, Restored).restored_on
    if restored_on is None:
        return ""
    completed_on = read_document(workspace.crawl_state, CrawlState).monthly_completed_on
    if completed_on and completed_on >= restored_on:
        return ""
    return workspace.conventions.worded(
        f"The archive was restored on {restored_on}, and the dataset does not say which days no crawl had "
        "covered. GRs may be missing. Run `gr-pipeline monthly` to its end (GR_FRONT_LIST_ONLY must be "
        f"unset), or accept that with `gr-pipeline requeue --error {DAYS_UNCOVERED}`."
    )


class Snapshots:
    """Keeps each page that one crawl receives."""

    def __init__(self, workspace: Workspace, job: str) -> None:
        """`job` is `<workflow>/<date>/<run id>`."""
        self._folder = workspace.pages / job
        self._numbers = itertools.count(1)

    def add(self, label: str, page: bytes) -> None:
        ending = "json" if page.startswith((b"{", b"[")) else "html"
        path = self._folder / f"{next(self._numbers):06}-{label}.{ending}"
        with writing_to(path):
            self._folder.mkdir(parents=True, exist_ok=True)
            path.write_bytes(page)


def pack_snapshots(workspace: Workspace, checkpoint: Callable[[], None] = lambda: None) -> list[Path]:
    """Archive every job's loose pages, a killed job's too. Call it only while holding the lock."""
    archives = []
    for folder in sorted(workspace.pages.glob("*/????-??-??/*/")):
        archive = workspace.html / folder.relative_to(workspace.pages) / "pages.tar.xz"
        if not archive.exists():  # if it does, a kill came while the loose pages were being removed
            # Preset 0 is four times as fast as the default, for an archive that is barely larger.
            with atomic_file(archive) as file, tarfile.open(fileobj=file, mode="w:xz", preset=0) as tar:
                for page in sorted(folder.iterdir()):
                    checkpoint()
                    entry = tarfile.TarInfo(page.name)  # without the owner's account name
                    entry.size, entry.mtime = page.stat().st_size, int(page.stat().st_mtime)
                    with page.open("rb") as content:
                        tar.addfile(entry, content)
            archives.append(archive)
        shutil.rmtree(folder, ignore_errors=True)
        if not any(folder.parent.iterdir()):
            folder.parent.rmdir()
    return archives
