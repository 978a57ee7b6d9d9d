"""What a listed row does to the ledger: a new record, a new address or date for a known one, or nothing."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import ClassVar

from gr_pipeline.errors import RecordFault
from gr_pipeline.ledger import transitions
from gr_pipeline.ledger.changes import has_worked, was_a_link
from gr_pipeline.ledger.record import GRInfo, RunType
from gr_pipeline.ledger.source import ListedGR, ListingPage, doubtful_dates
from gr_pipeline.result import Result
from gr_pipeline.run.session import Session
from gr_pipeline.stages.changes import ChangeDetector

LONGEST_TITLE = 10_000  # characters
_IDENTIFIER = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}")  # of an archive.org item


def _with_short_title(listed: ListedGR) -> ListedGR:
    """A title that filled the row would leave no room for the GR's copies."""
    return replace(listed, title=listed.title[:LONGEST_TITLE])


def _with_licence_and_item(record: GRInfo, listed: ListedGR) -> GRInfo:
    """An identifier that the row has stored always wins."""
    if listed.licence != record.licence:
        record = record.with_changes(licence=listed.licence)
    if listed.item and not record.archive.identifier:
        record = record.with_changes(archive=record.archive.with_changes(identifier=listed.item))
    return record


def _with_fresh_link(record: GRInfo, url: str) -> GRInfo:
    """The address is known, and its token may have expired. That matters until it has given its file."""
    address_of = record.conventions.address_of
    if url in record.urls or address_of(url) != address_of(record.newest_url):
        return record
    if not record.revisions:
        return record if record.download.ok else record.with_changes(source_url=url)
    *earlier, last = record.revisions
    if last.alongside or last.url == record.download.url or (last.download and last.download.ok):
        return record
    revisions = (*earlier, last.with_changes(url=url))
    return record.with_changes(revisions=revisions, retracted_urls=(*record.retracted_urls, last.url))


def _with_listed_type(record: GRInfo, listed: ListedGR, *, has_moved: bool) -> GRInfo:
    """A link that never worked, and that the source has dropped, leaves a row without a file."""
    if listed.file_type and listed.file_type != record.file_type and (has_moved or record.has_no_file):
        return transitions.retyped(record, listed.file_type)
    is_dropped = record.file_type and not listed.url and listed.licence is None
    if is_dropped and record.download.status == "failed" and not record.download.lost_sha256:
        return transitions.retyped(record, None)
    return record


class Intake:
    """Records listed rows in the ledger. Call it while holding the ledger's lock."""

    run_type: ClassVar[RunType] = "daily"

    def __init__(self, session: Session, result: Result) -> None:
        self.detector = ChangeDetector(session)
        self.new: set[str] = set()
        self._doubtful: set[ListedGR] = set()
        self._session, self._result = session, result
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
        self._doubtful.update(map(_with_short_title, doubts))
        for row in page.rows:
            cells = {"title": row.title, "code": row.code, "link": row.url}
            faults = [f"has no {name}" for name, text in cells.items() if not text.strip()]
            if row in doubts:
                faults.insert(0, doubts[row])
            if faults:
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
                records.append(
                    self._take(_with_short_title(listed), listed.department_code or department_code)
                )
            except RecordFault as fault:
                self._result.problem(listed.code[:60], fault.code, str(fault))
        return records

    def _take(self, listed: ListedGR, department_code: str) -> GRInfo:
        ledger, now = self._session.ledger, self._session.now()
        today, rules = self._session.context.today(), self._session.context.conventions
        if listed.item and not _IDENTIFIER.fullmatch(listed.item):
            raise RecordFault(
                "bad_item",
                f"{listed.item[:120]!r} is no identifier of archive.org. Correct the source's `item`",
            )
        listed = replace(listed, gr_date=listed.gr_date or listed.other_date)
        relatives = ledger.relatives(rules.base_key(listed.code, listed.url))
        known_or_new_key = rules.identify(listed, relatives)
        if isinstance(known_or_new_key, str):
            key, source = known_or_new_key, self._session.context.config.named_source
            if not listed.url and (relatives or not listed.code.strip()):
                raise RecordFault(
                    "no_link",
                    "without its link, the row cannot be told from other GRs. "
                    "A later crawl takes it once it has one",
                )
            record = transitions.discovered(key, listed, department_code, self.run_type, today, now, source)
            record = _with_licence_and_item(record, listed)
            ledger.put(record)
            self.new.add(key)
            self._result.handled("new", key)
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
        elif listed.url and record.source:
            record = _with_fresh_link(record, listed.url)
        record = _with_listed_type(record, listed, has_moved=record is not known)
        if rules.address_of(listed.url) == rules.address_of(known.newest_url):
            self.detector.size_listed(known, listed.size_kb)
        self.detector.listed(known, listed.url)
        if record.gr_date is None and listed.gr_date and listed not in self._doubtful:
            record = transitions.dated(record, listed.gr_date, now)
            self._result.count("dated")
        record = _with_licence_and_item(record, listed)
        if self.run_type == "monthly":
            record = transitions.seen_again(record, today)
        if record is not known:
            ledger.put(record)
        return known

    def _corrects_host(self, url: str, record: GRInfo) -> bool:
        address_of = record.conventions.address_of
        is_on_another_host = url != record.newest_url and address_of(url) == address_of(record.newest_url)
        return is_on_another_host and self.is_misaddressed(record) and self._allows(url)

    def _readdressed(self, record: GRInfo, url: str) -> GRInfo:
        """The file is the same, so this is no event. The failures at the wrong address stop counting."""
        self._result.count("readdressed")
        record = transitions.address_retracted(record, record.newest_url)
        record = transitions.reuploaded(record, url, self._session.context.today())
        if record.download.ok:
            return record
        return transitions.requeued(record, ["download"], self._session.now())
