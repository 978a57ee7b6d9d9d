"""Which PDFs are due to be read, as the stored facts tell."""

import threading
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

from gr_pipeline.context import Context
from gr_pipeline.ledger.facts import FactsStore, TextPlace
from gr_pipeline.ledger.record import GRInfo
from gr_pipeline.result import Result
from gr_pipeline.text.dataset import lost_files
from gr_pipeline.text.ocr import ocr_languages
from gr_pipeline.text.results import EXTRACTOR_VERSION, Method


@dataclass(frozen=True, slots=True)
class EarlierReading:
    """What the facts say of a PDF that has been read."""

    is_current: bool  # this extractor read it
    ocr_due: tuple[int, ...] = ()
    place: TextPlace | None = None
    used_ocr: bool = False


class DueReadings:
    """A PDF is due if it is unread, an older extractor read it, its text is lost, or a page awaits OCR.

    Any thread may ask.
    """

    def __init__(self, context: Context, result: Result, *, again: bool = False) -> None:
        self._context, self._result, self._again = context, result, again
        self._years: dict[str, dict[str, dict[str, EarlierReading]]] = {}  # by year, code and checksum
        self._files: dict[str, set[str | None]] = defaultdict(set)  # those that each year names
        self._lost: dict[str, set[str]] = {}
        self._lock = threading.Lock()

    @cached_property
    def has_ocr(self) -> bool:
        return bool(ocr_languages())

    def is_due(self, record: GRInfo, sha256: str | None) -> bool:
        """Without a checksum, any PDF of the GR that has been read counts."""
        readings = self._year(record.partition).get(record.unique_code, {})
        earlier = (reading for checksum, reading in readings.items() if sha256 in (None, checksum))
        return not any(self._is_finished(record, reading) for reading in earlier)

    def earlier(self, record: GRInfo, sha256: str | None) -> EarlierReading | None:
        """The reading to go on from, unless its text is lost."""
        reading = self._year(record.partition).get(record.unique_code, {}).get(sha256 or "")
        if reading and self._is_lost(record, reading):
            return None
        return reading

    def settle(self, record: GRInfo, sha256: str) -> None:
        """Mark the PDF as not due for the rest of this run."""
        self._year(record.partition)[record.unique_code][sha256] = EarlierReading(is_current=True)

    def _is_finished(self, record: GRInfo, reading: EarlierReading) -> bool:
        if not reading.is_current or (reading.ocr_due and self.has_ocr):
            return False
        return not self._is_lost(record, reading)

    def _is_lost(self, record: GRInfo, reading: EarlierReading) -> bool:
        year = record.partition
        with self._lock:
            if reading.place and year not in self._lost:
                self._lost[year] = lost_files(self._context, self._files[year], self._result)
                self._report(self._lost[year])
        return reading.place is not None and reading.place.file in self._lost[year]

    def _report(self, lost: set[str]) -> None:
        if not lost:
            return
        files = f"Text files that the facts name are gone ({len(lost):,}, such as {min(lost)})."
        remedy = "Their PDFs are due to be read again. `gr-pipeline import-texts` restores imported texts."
        if self._context.has("hub"):
            self._result.problem("", "text_lost", f"{files} {remedy}", makes="failed")
        else:
            self._result.warn(f"{files} If a dataset has them, set GR_HF_REPO. {remedy}")

    def _year(self, year: str) -> dict[str, dict[str, EarlierReading]]:
        if year not in self._years:  # without the lock, which is held while the dataset is asked
            with self._lock:
                if year not in self._years:
                    self._years[year] = self._load(year)
        return self._years[year]

    def _load(self, year: str) -> dict[str, dict[str, EarlierReading]]:
        readings: dict[str, dict[str, EarlierReading]] = defaultdict(dict)
        for row in FactsStore(self._context.workspace.facts).in_year(year):
            self._files[year].add(row.text_file)
            if not row.origin:
                is_current = row.extractor >= EXTRACTOR_VERSION and not self._again
                place = next(iter(row.text_places), None)
                reading = EarlierReading(is_current, row.ocr_due, place, Method.OCR in row.read)
                readings[row.unique_code][row.sha256] = reading
        return readings
