"""What a listed row does to the ledger: a new record, a new address or date for a known one, or nothing."""

from collections.abc import Callable
from dataclasses import replace

from gr_pipeline.domain import transitions
from gr_pipeline.domain.changes import has_worked, was_a_link
from gr_pipeline.domain.errors import RecordFault
from gr_pipeline.domain.listing import ListedGR, ListingPage, doubtful_dates, plain_path
from gr_pipeline.domain.record import GRInfo, RunType
from gr_pipeline.domain.result import Result
from gr_pipeline.pipeline.change_detector import ChangeDetector
from gr_pipeline.runtime.session import Session

LONGEST_TITLE = 10_000  # characters


def with_short_title(listed: ListedGR) -> ListedGR:
    """A title that filled the row would leave no room for the GR's copies."""
    return (
        replace(listed, title=listed.title[:LONGEST_TITLE]) if len(listed.title) > LONGEST_TITLE else listed
    )


def _with_listed_licence(record: GRInfo, listed: ListedGR) -> GRInfo:
    if listed.licence == record.licence:
        return record
    return record.with_changes(licence=listed.licence)


class Intake:
    """Records listed rows in the ledger. Call it while holding the ledger's lock."""

    def __init__(self, session: Session, run_type: RunType, result: Result) -> None:
        self.detector = ChangeDetector(session)
        self.new: set[str] = set()
        self._doubtful: set[ListedGR] = set()
        self._session, self._run_type, self._result = session, run_type, result
        # A source need not say which addresses it fetches from.
        self._allows: Callable[[str], bool] = getattr(session.context.source, "allows", lambda _url: True)
        result.start_counting("pages", "new")

    def is_misaddressed(self, record: GRInfo) -> bool:
        """Whether its newest link names a host that is never asked, and has never given its file."""
        url = record.newest_url
        return was_a_link(url) and not has_worked(record) and not self._allows(url)

    def report_odd_rows(self, page: ListingPage) -> set[ListedGR]:
        """Call it before taking a page's rows. Return those whose dates must decide nothing."""
        doubts = doubtful_dates(page.rows, self._session.context.today())
        self._doubtful.update(map(with_short_title, doubts))
        for row in page.rows:
            cells = {"title": row.title, "code": row.code, "link": row.url}
            faults = [f"has no {name}" for name, text in cells.items() if not text.strip()]
            if faults := [doubts[row], *faults] if row in doubts else faults:
                name = row.code.strip() or row.url.rpartition("/")[2]
                self._result.warn(f"The portal's row for {name[:60]!r} {' and '.join(faults)}.")
        return set(doubts)

    def take(self, rows: list[ListedGR], department_code: str) -> list[GRInfo]:
        """Each row's record as it stood before, or the new one."""
        records = []
        for listed in rows:
            if len(listed.title) > LONGEST_TITLE:
                self._result.warn(
                    f"The title of {listed.code[:60]!r} is cut to {LONGEST_TITLE:,} characters."
                )
            try:
                records.append(self._take(with_short_title(listed), department_code))
            except RecordFault as fault:
                self._result.problem(listed.code[:60], fault.code, str(fault))
        return records

    def _take(self, listed: ListedGR, department_code: str) -> GRInfo:
        ledger, now = self._session.ledger, self._session.now()
        today, rules = self._session.context.today(), self._session.context.conventions
        relatives = ledger.relatives(rules.base_key(listed.code, listed.url))
        known_or_new_key = rules.identify(listed, relatives)
        if isinstance(known_or_new_key, str):
            key, source = known_or_new_key, self._session.context.config.named_source
            if not listed.url and (relatives or not listed.code.strip()):
                raise RecordFault("no_link", "without its link, the row cannot be told from other GRs")
            record = transitions.discovered(key, listed, department_code, self._run_type, today, now, source)
            record = _with_listed_licence(record, listed)
            ledger.put(record)
            self.new.add(key)
            self._result.count("new")
            return record
        record = known = known_or_new_key
        if listed.url and not record.has_url(listed.url):
            if known.source_url and known.unique_code in self.new:  # one run has found both: no change
                record = transitions.listed_twice(record, listed.url, today)
            else:
                record = transitions.reuploaded(record, listed.url, today)
                self.detector.reuploaded(known, listed.url)
        elif self._corrects_host(listed.url, known):
            record = self._readdressed(record, listed.url)
        if listed.file_type and listed.file_type != record.file_type and record is not known:
            record = transitions.retyped(record, listed.file_type)
        if plain_path(listed.url) == plain_path(known.newest_url):
            self.detector.size_listed(known, listed.size_kb)
        self.detector.listed(known, listed.url)
        if record.gr_date is None and listed.gr_date and listed not in self._doubtful:
            record = transitions.dated(record, listed.gr_date, now)
            self._result.count("dated")
        record = _with_listed_licence(record, listed)
        if self._run_type == "monthly":
            record = transitions.seen_again(record, today)
        if record is not known:
            ledger.put(record)
        return known

    def _corrects_host(self, url: str, record: GRInfo) -> bool:
        is_on_another_host = url != record.newest_url and plain_path(url) == plain_path(record.newest_url)
        return is_on_another_host and self.is_misaddressed(record) and self._allows(url)

    def _readdressed(self, record: GRInfo, url: str) -> GRInfo:
        """The file is the same, so this is no event. The failures at the wrong address stop counting."""
        self._result.count("readdressed")
        record = transitions.address_retracted(record, record.newest_url)
        record = transitions.reuploaded(record, url, self._session.context.today())
        if record.download.ok:
            return record
        return transitions.requeued(record, ["download"], self._session.now())
