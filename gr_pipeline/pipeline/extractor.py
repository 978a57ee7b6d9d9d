"""Reads the PDFs that a run has at hand, and stores their facts and texts. It changes no PDF and no row."""

import logging
import threading
import time
from collections import defaultdict
from pathlib import Path
from typing import Literal, Self

from gr_pipeline.domain.errors import Interrupted
from gr_pipeline.domain.facts import Facts
from gr_pipeline.domain.record import GRInfo
from gr_pipeline.domain.result import Result
from gr_pipeline.runtime.session import Session
from gr_pipeline.storage.facts import FactsStore
from gr_pipeline.storage.pdf_files import fingerprint
from gr_pipeline.text import EXTRACTOR_VERSION, Extraction, PdfWorker
from gr_pipeline.text.store import TextRow
from gr_pipeline.text.writer import TextWriter

log = logging.getLogger(__name__)

Outcome = Literal["read", "unreadable", "known", "skipped"]
SAVE_EVERY = 1800.0  # each save makes a text file, so only a long run saves before its end


class Extractor:
    """Hand it each PDF with `read`, from any thread. Leaving its `with` block saves.

    Whatever goes wrong becomes a warning in `result`, and never an exception, so that it cannot fail a run.
    """

    def __init__(self, session: Session, result: Result | None = None, *, again: bool = False) -> None:
        self._session, self._result, self._again = session, result or session.result, again
        self._store, self._worker = FactsStore(session.workspace.facts), PdfWorker()
        self._reading, self._lock = threading.Lock(), threading.RLock()  # for the worker, and for the rest
        self._known: dict[str, dict[str, set[str]]] = {}  # checksums, by year and code
        self._writer = TextWriter(session.workspace, session.now(), session.result.run_id)
        self._saved_at = time.monotonic()
        self._is_closed = False
        self.has_failed = False  # it could not read or write its own files, and has stopped

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """End a reading that is under way, and save."""
        with self._lock:
            self._is_closed = True
        self._worker.close()
        self.save()

    def is_due(self, record: GRInfo, sha256: str | None) -> bool:
        """Whether this extractor has yet to read these bytes or, without a checksum, any PDF of the GR."""
        with self._lock:
            try:
                known = self._known_in(record.partition).get(record.unique_code, ())
            except Exception as error:
                self._fail(error)
                return False
            return not self.has_failed and (sha256 not in known if sha256 else not known)

    def read(self, record: GRInfo, path: Path, sha256: str | None = None) -> Outcome:
        """Read one PDF, unless it is known. The file may be removed once this returns.

        With `sha256`, a file that has other bytes is skipped. Threads take turns, at most a minute each.
        """
        try:
            return "skipped" if self._session.dry_run else self._read(record, path, sha256)
        except Interrupted:
            return "skipped"
        except Exception as error:
            log.info("Reading %s failed", record.key, exc_info=error)
            self._result.warn(f"The PDF of {record.key} was not read ({type(error).__name__}: {error}).")
            return "skipped"

    def save(self) -> None:
        """Write the texts, then the facts that name their file."""
        with self._lock:
            self._saved_at = time.monotonic()
            try:
                self._writer.save()
            except Exception as error:
                self._fail(error)

    def _read(self, record: GRInfo, path: Path, expected: str | None) -> Outcome:
        with self._reading:
            sha256 = fingerprint(path).sha256
            if expected not in (None, sha256):
                self._result.warn(
                    f"The PDF of {record.key} was not read, as it is not the recorded one. "
                    "Run `gr-pipeline audit --repair`."
                )
                return "skipped"
            if not self.is_due(record, sha256):
                return "skipped" if self.has_failed else "known"
            self._check_open()
            extraction = self._worker.read(path)
            if self._is_closed:  # it may have started the worker again
                self._worker.close()
            if (extraction.error or "").startswith("unavailable"):
                self._result.warn(
                    f"Some PDFs were not read ({extraction.error}). `gr-pipeline extract` tries again."
                )
                return "skipped"
            self._keep(record, sha256, extraction)
        return "unreadable" if extraction.error else "read"

    def _keep(self, record: GRInfo, sha256: str, extraction: Extraction) -> None:
        assert record.conventions.read_facts
        stated = record.conventions.read_facts(extraction.texts, record.gr_date)
        facts = Facts(
            unique_code=record.unique_code, sha256=sha256, **extraction.row_fields(), **stated.row_fields()
        )
        with self._lock:
            self._check_open()  # a worker that was ended by the run is no fault of the PDF
            text = (
                None
                if facts.error
                else TextRow(**facts.model_dump(exclude={"english"}), text=extraction.texts)
            )
            self._writer.add(record.partition, facts, text)
            self._known_in(record.partition)[record.unique_code].add(sha256)
            if time.monotonic() - self._saved_at > SAVE_EVERY:
                self.save()
        if stated.names_only_other_codes(record.base_key):
            self._result.warn(
                f"The PDF of {record.key} names another GR's code and not its own. "
                "Open it: the portal may have listed the wrong file."
            )

    def _check_open(self) -> None:
        if self._is_closed or self._session.context.stop.cancelled:
            raise Interrupted

    def _known_in(self, year: str) -> dict[str, set[str]]:
        if year not in self._known:
            known = self._known[year] = defaultdict(set)
            for row in self._store.in_year(year):
                if row.extractor >= EXTRACTOR_VERSION and not self._again:
                    known[row.unique_code].add(row.sha256)
        return self._known[year]

    def _fail(self, error: Exception) -> None:
        self.has_failed = True
        self._result.warn(f"Reading PDFs has stopped, which does not affect their preservation. {error}")
