"""Reading the local PDFs and storing their facts and texts, as a run's last stage and as `extract`."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import Literal, Self

from gr_pipeline.context import Context
from gr_pipeline.errors import Interrupted, UsageError, WorkspaceError
from gr_pipeline.holders.stage import StageCommand
from gr_pipeline.ledger.facts import Facts
from gr_pipeline.ledger.paths import PDF_FOLDER
from gr_pipeline.ledger.record import GRInfo
from gr_pipeline.ledger.selection import EVERYTHING, Selection
from gr_pipeline.reading.reader import check_limit
from gr_pipeline.result import Result
from gr_pipeline.run.session import Session, open_session
from gr_pipeline.run.stage_loop import StageLoop, Step
from gr_pipeline.text import Extraction, Method, PageText
from gr_pipeline.text.dataset import fetch_text_file
from gr_pipeline.text.due import DueReadings, EarlierReading
from gr_pipeline.text.store import Page, TextRow, TextStore, TextWriter
from gr_pipeline.text.worker import Workers
from gr_pipeline.workspace.matching import name_order, named_paths
from gr_pipeline.workspace.pdf_files import fingerprint, pdfs_under

log = logging.getLogger(__name__)

Outcome = Literal["read", "unreadable", "known", "skipped"]
SAVE_EVERY = 1800.0  # each save makes a text file, so only a long run saves before its end
_MOST_SECONDS_IN_A_JOB = 600.0  # the jobs that preserve wait for this one


@dataclass(eq=False)
class _Reading:
    record: GRInfo
    path: Path
    sha256: str
    extraction: Extraction
    is_stored: bool = False


class Extractor:
    """Hand it each PDF with `read`, from any thread, then call `finish`. Leaving its `with` block saves.

    Whatever goes wrong becomes a warning in `result`, and never an exception. Only a text file that was
    lost fails the run.
    """

    def __init__(self, session: Session, result: Result | None = None, *, again: bool = False) -> None:
        self._session, self._result = session, result or session.result
        self.due, self.workers = DueReadings(session.context, self._result, again=again), Workers()
        self._writer = TextWriter(session.workspace, session.now(), session.result.run_id)
        self._lock, self._saved_at = threading.RLock(), time.monotonic()
        self._unfinished: list[_Reading] = []  # those with pages that await OCR
        self._pages_left = 0
        self.has_failed = False  # it could not read or write its own files, and has stopped

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """End the readings that are under way, and save."""
        self.workers.close()
        with self._lock:
            self._put_aside()
            self.save()
            if self._pages_left:
                self._report_pages_left()

    def is_due(self, record: GRInfo, sha256: str | None) -> bool:
        try:
            return not self.has_failed and self.due.is_due(record, sha256)
        except Interrupted:
            return False
        except Exception as error:
            self._fail(error)
            return False

    def read(self, record: GRInfo, path: Path, sha256: str | None = None) -> Outcome:
        """Read one PDF if it is due, with OCR only for its first page. Keep the file until `finish`.

        With `sha256`, a file that has other bytes is skipped.
        """
        with self._warning_of_trouble(record):
            if not self._session.dry_run:
                return self._read(record, path, sha256)
        return "skipped"

    def finish(self, is_over: Callable[[], bool]) -> None:
        """Read the later pages that need OCR until `is_over`: every second page, then every third."""
        with self._lock:
            readings = list(self._unfinished)
        pages = [(number, it) for it in readings for number in it.extraction.ocr_due if number > 1]
        pages.sort(key=lambda page: page[0])
        if pages and self.due.has_ocr:
            self.workers.each(
                pages, lambda page: self._read_by_ocr(*page), lambda: self.has_failed or is_over()
            )
        with self._lock:
            self._put_aside()

    def save(self) -> None:
        """Write the texts, then the facts that name their file."""
        with self._lock:
            self._saved_at = time.monotonic()
            for reading in self._unfinished:
                self._store(reading)
            try:
                self._writer.save()
            except Exception as error:
                self._fail(error)

    def _read(self, record: GRInfo, path: Path, expected: str | None) -> Outcome:
        sha256 = fingerprint(path).sha256
        if expected not in (None, sha256):
            self._result.warn(
                f"The PDF of {record.key} was not read, as it is not the recorded one. "
                "Run `gr-pipeline audit --repair`."
            )
            return "skipped"
        if not self.is_due(record, sha256):
            return "skipped" if self.has_failed else "known"
        with self.workers.borrowed() as worker:
            extraction = worker.read(path)
        if (extraction.error or "").startswith("unavailable"):
            self._result.warn(f"Some PDFs were not read ({extraction.error}). A later run tries again.")
            return "skipped"
        reading = _Reading(record, path, sha256, extraction)
        earlier = self.due.earlier(record, sha256)
        if earlier and extraction.ocr_due:
            self._go_on_from(earlier, reading)
        self._keep(reading)
        if 1 in reading.extraction.ocr_due and self.due.has_ocr:
            self._read_by_ocr(1, reading)
        return "unreadable" if extraction.error else "read"

    def _go_on_from(self, earlier: EarlierReading, reading: _Reading) -> None:
        """Take over what OCR gave before. An older extractor's page only stands in, and stays due."""
        stored = self._stored_pages(earlier)
        if len(stored) != len(reading.extraction.pages):
            return
        for number in reading.extraction.ocr_due:
            page = PageText(Method(stored[number - 1].read), stored[number - 1].text)
            if earlier.is_current and number not in earlier.ocr_due:
                reading.extraction = reading.extraction.with_page(number, page)
            elif page.method is Method.OCR:
                reading.extraction = reading.extraction.with_page(number, replace(page, needs_ocr=True))
        reading.is_stored = earlier.is_current

    def _stored_pages(self, earlier: EarlierReading) -> tuple[Page, ...]:
        store = TextStore(self._session.workspace)
        if not (earlier.place and (earlier.used_ocr or earlier.is_current)):
            return ()
        if not store.has(earlier.place.file):
            fetch_text_file(self._session.context, earlier.place.file)
        with suppress(WorkspaceError):  # a damaged file is no reason not to read the PDF
            text = store.at([earlier.place])
            if text:
                return text.pages
        return ()

    def _read_by_ocr(self, number: int, reading: _Reading) -> None:
        with self._warning_of_trouble(reading.record):
            with self.workers.borrowed() as worker:
                page = worker.read_by_ocr(reading.path, reading.extraction, number)
            with self._lock:
                self.workers.check_open()
                if not page.needs_ocr:
                    self._result.count("ocr_pages")
                    reading.extraction, reading.is_stored = reading.extraction.with_page(number, page), False
                    self._save_when_due()

    def _keep(self, reading: _Reading) -> None:
        with self._lock:
            self.workers.check_open()
            self._session.context.stop.check_signal()
            self.due.settle(reading.record, reading.sha256)
            if reading.extraction.ocr_due:
                self._unfinished.append(reading)
            else:
                self._store(reading)
            self._save_when_due()

    def _put_aside(self) -> None:
        """Store the unfinished. Their facts name the pages that need OCR, which makes them due again."""
        readings, self._unfinished = self._unfinished, []
        for reading in readings:
            self._pages_left += len(reading.extraction.ocr_due)
            self._store(reading)

    def _store(self, reading: _Reading) -> None:
        record, extraction = reading.record, reading.extraction
        if reading.is_stored or self.has_failed:
            return
        reading.is_stored = True
        with self._warning_of_trouble(record):
            assert record.conventions.read_facts
            stated = record.conventions.read_facts(extraction.texts, record.gr_date)
            fields = {"unique_code": record.unique_code, "sha256": reading.sha256} | extraction.row_fields()
            text = TextRow.model_validate(fields | {"text": extraction.texts})
            try:
                facts = Facts.model_validate(fields | stated.row_fields())
                self._writer.add(record.partition, facts, None if facts.error else text)
            except WorkspaceError as error:
                self._fail(error)
            is_exact = all(page.method is not Method.OCR for page in extraction.pages)  # OCR misreads codes
            if is_exact and stated.names_only_other_codes(record.base_key):
                self._result.warn(
                    f"The PDF of {record.key} names another GR's code and not its own. "
                    "Open it: the portal may have listed the wrong file."
                )

    def _save_when_due(self) -> None:
        if time.monotonic() - self._saved_at > SAVE_EVERY:
            self.save()

    def _report_pages_left(self) -> None:
        self._result.count("ocr_left", self._pages_left)
        if self.due.has_ocr:
            self._result.note(f"Pages that wait for OCR in a later run: {self._pages_left:,}.")
        else:
            self._result.warn(
                f"Tesseract with Marathi is not installed, so pages wait for OCR: {self._pages_left:,}. "
                "Install it with `make tesseract`, and a later run reads them."
            )
        self._pages_left = 0

    @contextmanager
    def _warning_of_trouble(self, record: GRInfo) -> Iterator[None]:
        try:
            yield
        except Interrupted:
            pass
        except Exception as error:
            log.info("Reading %s failed", record.key, exc_info=error)
            self._result.warn(f"The PDF of {record.key} was not read ({type(error).__name__}: {error}).")

    def _fail(self, error: Exception) -> None:
        self.has_failed = True
        self._result.warn(f"Reading PDFs has stopped, which does not affect their preservation. {error}")


@dataclass(frozen=True, order=True, slots=True)
class _DuePdf:
    day: date
    key: str
    path: str
    sha256: str | None


class ExtractFacts(StageCommand):
    """Reads the PDFs at hand, in the time that the preserving stages have left."""

    name = "extract"

    @classmethod
    def is_wanted(cls, context: Context) -> bool:
        return context.conventions.read_facts is not None

    def run(self) -> Result:
        if self._context.settings.no_extract:
            return Result(command=self.name, notes=["Skipped, since GR_NO_EXTRACT is set."])
        return super().run()

    def _work(self) -> None:
        try:
            extract_local_pdfs(self._session, self._loop, self._options.selection)
        except OSError as error:
            self._loop.result.warn(f"The local PDFs were not read ({error}). Check the folder's permissions.")

    def _own_seconds(self, left: float) -> float:
        if self._session.result.command.startswith("job-"):
            return min(left, _MOST_SECONDS_IN_A_JOB)
        return left

    def _note_health(self) -> None:
        """The archive's health is that of its preservation."""


def extract_local_pdfs(
    session: Session, loop: StageLoop, selection: Selection, *, again: bool = False
) -> bool:
    """Read the chosen GRs' PDFs, newest first, then their later pages that need OCR.

    Returns False if the facts or texts could not be read or written.
    """
    loop.result.start_counting("read", "unreadable", "skipped")
    with Extractor(session, loop.result, again=again) as extractor:

        def read(pdf: _DuePdf) -> str:
            if extractor.has_failed:
                raise Interrupted
            return extractor.read(session.ledger.get(pdf.key), session.workspace.file(pdf.path), pdf.sha256)

        due = sorted(_due(session, selection, extractor), reverse=True)
        loop.work_through(Step(due, read, name=lambda pdf: pdf.key, at_once=extractor.workers.count))
        with suppress(Interrupted):
            loop.call(lambda: extractor.finish(lambda: not loop.is_open))
    return not extractor.has_failed


def _due(session: Session, selection: Selection, extractor: Extractor) -> Iterator[_DuePdf]:
    """It starts from the files, since a machine usually has few of the ledger's PDFs."""
    folder = session.workspace.root / PDF_FOLDER
    if not folder.is_dir():
        return
    for name in pdfs_under(folder):
        if session.context.stop.is_set:
            return
        path = f"{PDF_FOLDER}/{name}"
        base_key = name_order(path, session.context.conventions)[0]
        for record in filter(selection.takes, session.ledger.relatives(base_key)):
            version = named_paths(record).get(path)
            if version and extractor.is_due(record, version.sha256):
                yield _DuePdf(record.gr_date or date.min, record.unique_code, path, version.sha256)


@dataclass(frozen=True)
class Extract:
    """Reads each local PDF that is due, and changes no PDF and no row. Safe to interrupt and run again."""

    context: Context

    def run(
        self,
        selection: Selection = EVERYTHING,
        *,
        again: bool = False,
        limit: int | None = None,
        time_budget: str = "5h",
        dry_run: bool = False,
    ) -> Result:
        """Read the chosen PDFs.

        Args:
            again: Also read the PDFs that have been read before.
            limit: At most this many PDFs, the newest.
        """
        check_limit(limit)
        selection = selection.read_by(self.context.conventions)
        if not ExtractFacts.is_wanted(self.context):
            raise UsageError(
                f"No text is read from the files of {self.context.config.source}. Search goes by titles."
            )
        with open_session(self.context, "extract", dry_run=dry_run, time_budget=time_budget) as session:
            loop = StageLoop(session, "extract", limit=limit, result=session.result)
            result = session.result
            result.start_counting("due", "left")
            if not extract_local_pdfs(session, loop, selection, again=again):
                message = "The facts could not be read or saved. Mend what the warning names, and run again."
                result.problem("", "facts_unavailable", message, makes="failed")
            elif self.context.stop.out_of_time and not result.counters["left"]:
                result.note("The time budget has ended. Run again to go on.")
            elif not result.counters["due"]:
                result.note("No local PDF is waiting to be read. `plan` and `download` fetch more.")
            elif result.counters["skipped"]:
                result.worsen("partial")
            loop.finish()
        return session.result
