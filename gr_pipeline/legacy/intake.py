"""What `baseline-ledger` and `append-ledger` share: each input row is taken, or skipped with a reason."""

from collections import Counter
from collections.abc import Callable
from datetime import date

from gr_pipeline.domain import transitions
from gr_pipeline.domain.errors import RecordFault
from gr_pipeline.domain.record import GRInfo, RunType
from gr_pipeline.legacy.files import LegacyFile
from gr_pipeline.legacy.rows import LegacyRow, Unusable
from gr_pipeline.runtime.session import Session
from gr_pipeline.sources.maharashtra.departments import UNKNOWN_CODE, short_code
from gr_pipeline.sources.maharashtra.keys import base_key, identify

SKIPPED = ("skipped_invalid_code", "skipped_unreadable", "skipped_made_up_link", "skipped_no_listing")
_WHY = {
    "skipped_made_up_link": "have a link that the old crawler made up while the portal showed none",
    "skipped_no_listing": "name a PDF that no file describes, so its title, date and department are unknown",
}
_MOST_LISTED = 100


class LegacyIntake:
    """Matches the rows of legacy files with the ledger's."""

    def __init__(self, session: Session, run_type: RunType) -> None:
        self._session, self._run_type, self._result = session, run_type, session.result
        self._place = ""

    def read(self, file: LegacyFile, take: Callable[[LegacyFile, LegacyRow], str]) -> None:
        """`take` returns the counter to raise, or raises `Unusable`."""
        outcomes: Counter[str] = Counter()
        for number, row in file.rows():
            self._session.checkpoint()
            self._place = f"{file.path}, row {number}"
            try:
                outcome = self._skip(row) if isinstance(row, Unusable) else take(file, row)
            except Unusable as fault:
                outcome = self._skip(fault)
            except RecordFault as fault:
                outcome = self._skip(Unusable("unreadable", fault.detail))
            self._result.count("scanned")
            self._result.count(outcome)
            outcomes[outcome] += 1
        if outcomes and set(outcomes) <= {"skipped_invalid_code", "skipped_unreadable"}:
            self._result.warn(
                f"No row of {file.path} could be used. Is it a file of mahgetGR or mahgetAllGR?"
            )

    def match(self, row: LegacyRow) -> GRInfo | str:
        """The row's record, or else the key for its new one."""
        base = base_key(row.code, row.url)
        relatives = self._session.ledger.relatives(base)
        if known := next((record for record in relatives if row.url and record.has_url(row.url)), None):
            return known
        if row.has_made_up_link and not ((upload := row.upload or row.claimed_upload) and upload.ok):
            raise Unusable("made_up_link")
        if relatives and (not row.url or row.has_made_up_link):  # only a real link shows another document
            return relatives[0]
        if row.listed is None:
            raise Unusable("no_listing")
        return identify(row.listed, relatives)

    def new_record(self, key: str, file: LegacyFile, row: LegacyRow) -> GRInfo:
        assert row.listed  # `match` gives a key only for a row that describes its GR
        name = row.listed.department_name
        department = short_code("", name)
        if department == UNKNOWN_CODE:
            self._warn("unknown_department", f"no department is called {name!r:.80}; filed as {UNKNOWN_CODE}")
        if row.listed.gr_date is None:
            cause = f"{row.date_text!r:.40} is not a date such as 31-01-2024"
            self._warn("unknown_date", f"{cause}, so {key} goes to unknown.jsonl")
        day, now = self.day_of(file, row), self._session.now()
        return transitions.discovered(key, row.listed, department, self._run_type, day, now)

    def day_of(self, file: LegacyFile, row: LegacyRow) -> date:
        """When the row was crawled. The folder comes first: the oldest logs hold only file times."""
        today = self._session.context.today()
        return min(file.crawl_day or row.seen_on or today, today)

    def finish(self) -> None:
        for counter, why in _WHY.items():
            if count := self._result.counters.get(counter):
                advice = "`monthly` adds the GRs that the portal lists"
                self._result.warn(f"{count:,} rows were skipped because they {why}; {advice}.")

    def _skip(self, fault: Unusable) -> str:
        counter = f"skipped_{fault.reason}"
        if counter not in _WHY and self._result.counters.get(counter, 0) < _MOST_LISTED:
            self._result.problem(self._place, fault.reason, f"Skipped: {fault}.")
        return counter

    def _warn(self, counter: str, text: str) -> None:
        self._result.count(counter)
        if self._result.counters[counter] <= _MOST_LISTED:
            self._result.warn(f"{self._place}: {text}.")
