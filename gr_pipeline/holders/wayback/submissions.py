"""The addresses that Wayback was asked to capture today. It refuses a second capture of a PDF in one day.

A row cannot be relied on for this: the run that asked may have been killed, or its commit refused. So each
run lists its addresses under `LFS/captures/` at once, and the dataset takes that list to other machines.
"""

import logging
import tempfile
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path

from gr_pipeline.errors import Deferred, Failure
from gr_pipeline.files import write_if_changed
from gr_pipeline.holders.clients import hub_client
from gr_pipeline.run.session import Session
from gr_pipeline.workspace.partial import PartFile

log = logging.getLogger(__name__)

# After these failures the capture may have been made all the same.
_UNKNOWN_OUTCOME = ("timeout", "capture_timeout", "connection_failed", "http_504", "http_52")


class Submissions:
    """Lets each address be submitted once a day, by the day in UTC."""

    def __init__(self, session: Session) -> None:
        self._session, self._lock = session, threading.Lock()
        self._asked: dict[date, set[str]] = {}  # by any run, and what this one is asking now
        self._own: dict[date, list[str]] = defaultdict(list)

    @contextmanager
    def submitting(self, url: str) -> Iterator[None]:
        """Raises `Deferred` for an address that has been submitted today."""
        now = self._session.now()
        today = now.date()
        with self._lock:
            if today not in self._asked:
                self._asked[today] = self._read(today)
            if url in self._asked[today]:
                midnight = datetime.combine(today + timedelta(days=1), time(), UTC)
                raise Deferred("already_captured", "Wayback was asked for it today", wait=midnight - now)
            self._asked[today].add(url)
        try:
            yield
        except Failure as failure:
            if isinstance(failure, Deferred) or failure.code.startswith(_UNKNOWN_OUTCOME):
                self._note(today, url)
            else:
                self._asked[today].remove(url)
            raise
        self._note(today, url)

    def _note(self, day: date, url: str) -> None:
        path = self._session.workspace.root / f"{_start_of_names(day)}{self._session.result.run_id}.urls"
        with self._lock:
            self._own[day].append(f"{url}\n")
            write_if_changed(path, "".join(self._own[day]).encode())

    def _read(self, day: date) -> set[str]:
        root = self._session.workspace.root
        lists = [path.read_bytes() for path in root.glob(f"{_start_of_names(day)}*.urls")]
        try:
            lists += self._in_dataset(day)
        except Failure as failure:  # at worst Wayback refuses a request
            log.info("The dataset does not say what Wayback was asked for today: %s", failure)
        return {url for content in lists for url in content.decode(errors="replace").splitlines()}

    def _in_dataset(self, day: date) -> Iterator[bytes]:
        context, start = self._session.context, _start_of_names(day)
        if not context.has("hub"):
            return
        for path in hub_client(context).folder(start.rpartition("/")[0], "main"):
            if path.startswith(start) and not (context.workspace.root / path).exists():
                with tempfile.TemporaryDirectory() as folder:
                    part = PartFile(Path(folder) / "list", "hub")
                    hub_client(context).fetch(path, part)
                    yield part.path.read_bytes()


def _start_of_names(day: date) -> str:
    return f"LFS/captures/{day:%Y-%m}/{day:%d}-"
