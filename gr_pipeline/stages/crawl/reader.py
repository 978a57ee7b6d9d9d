"""The two ways of reading a listing: by page number and by cursor. The source's client decides which."""

import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import date, datetime, timedelta
from functools import cached_property
from itertools import count, groupby
from typing import Any, cast

from gr_pipeline.errors import Failure, HostBlocked, Interrupted, RecordFault, ServiceFailure
from gr_pipeline.ledger.crawl_state import (
    CLOCK_SKEW,
    CrawlProgress,
    DepartmentState,
    Gap,
    Lifecycle,
    front_list_reach,
    report_gaps,
)
from gr_pipeline.ledger.record import GRInfo
from gr_pipeline.ledger.source import CursorPage, Department, ListedGR, ListingPage, doubtful_dates
from gr_pipeline.ledger.versions import newest_version
from gr_pipeline.ports import CursorListing, CursorSource, KeepPage, Listing
from gr_pipeline.run.session import Session
from gr_pipeline.run.stage_loop import StageLoop
from gr_pipeline.stages.crawl.intake import Intake

FIRST_VISIT_REACH = timedelta(days=7)
TICK = timedelta(seconds=1)  # the ledger's timestamps are whole seconds
MOST_CATCH_UP_PAGES = 30
OVERLAP_PAGES = 2
_LOOKS_FOR_CORRECTIONS = timedelta(days=45)  # after a GR was found; by then a monthly crawl has seen it
_CURSOR_KEEPS = timedelta(days=40)  # from one monthly run to the next


class ListingReader(ABC):
    """Reads a source's listings into the ledger, and keeps each department's progress."""

    def __init__(self, session: Session, loop: StageLoop, intake: Intake, keep: KeepPage) -> None:
        self._session, self._context, self._options = session, session.context, session.options
        self._ledger, self._state = session.ledger, session.state
        self._loop, self._result = loop, loop.result
        self._intake, self._keep = intake, keep

    @abstractmethod
    def departments(self) -> list[Department]:
        """Those that the source offers. Call it first."""

    @abstractmethod
    def read_new(self, department: Department) -> None:
        """Read what the department has gained since its last crawl."""

    @abstractmethod
    def read_whole(self, department: Department, progress: CrawlProgress) -> None:
        """Read its whole listing, from where `progress` stands."""

    def read_front_list(self, chosen: list[Department]) -> None:  # noqa: B027 (most sources have none)
        """Read the latest documents of all departments, in place of their own listings."""

    def is_under_way(self) -> bool:
        """Whether a monthly crawl that began long ago has lately got further, and so is to be continued."""
        return False

    @contextmanager
    def _tracked(self, department: Department, progress: CrawlProgress) -> Iterator[Listing]:
        """The department's listing, with `progress` kept true however the reading ends."""
        state = self._state.department(department.code)
        state.name = department.name
        known_total = state.total_records
        if known_total is None:  # rows in the ledger also prove that it had GRs
            known_total = int(department.code in self._ledger.oldest_row_of)
        listing = self._context.source.listing(department, self._keep, known_total)
        self._context.tracker.show(department.code, progress, to_the_end=progress is state.monthly)
        status, error = Lifecycle.CANCELLED, ""
        try:
            yield listing
            status = Lifecycle.COMPLETED
        except Interrupted:
            raise
        except Failure as failure:
            status, error = Lifecycle.ERROR, str(failure)
            raise
        except Exception:
            status, error = Lifecycle.ERROR, "see the log"
            raise
        finally:
            with self._ledger.lock:
                progress.failed += listing.failed_tries
                progress.end(status, self._session.now(), error)

    def _cover(self, department: Department, oldest: date, began: datetime | None = None) -> None:
        """Note that the listing has been read back to `oldest`."""
        day = self._context.conventions.date_of(began or self._session.now())
        with self._ledger.lock:
            gap = self._state.coverage[department.code].read_back_to(oldest, day)
            if gap:
                self._result.warn(
                    f"{department.name}: {gap.first} to {gap.last} is left to the monthly crawl."
                )


class PagedReader(ListingReader):
    """Daily reads until a known GR, then on until the growth of Total Records is explained."""

    def departments(self) -> list[Department]:
        self._front = self._context.source.listing(None, self._keep, 0)
        self._dropdown = self._loop.call(lambda: self._front.page(1)).departments
        offered = {department.code for department in self._dropdown}
        for code, state in self._state.departments.items():
            if offered and code not in offered and state.total_records:
                self._result.warn(
                    f"{state.name} ({code}) has left the portal's dropdown, and is not crawled."
                )
        return self._dropdown

    def read_new(self, department: Department) -> None:
        state = self._state.department(department.code)
        state.daily = CrawlProgress(status=Lifecycle.RUNNING, started_at=self._session.now())
        with self._tracked(department, state.daily) as listing:
            total = self._read_new_rows(department, state, listing)
            if total < (state.total_records or 0):
                self._result.warn(
                    f"{department.name}: Total Records fell from {state.total_records:,} to {total:,}. "
                    "GRs may have been withdrawn; the next monthly crawl will tell which."
                )
            self._settle(state, total)

    def read_whole(self, department: Department, progress: CrawlProgress) -> None:
        state = self._state.department(department.code)
        with self._tracked(department, progress) as listing:
            page = self._resume(department, progress, listing)
            if progress.first_total is None:
                progress.first_total = page.total_records
            progress.status, totals = Lifecycle.RUNNING, {progress.total, page.total_records} - {None}
            while (next_number := self._read_page(department, progress, page)) is not None:
                page = listing.page(next_number)
                totals.add(page.total_records)
            if len(totals) > 1:
                self._result.warn(
                    f"{department.name}: Total Records moved during the crawl, to {progress.total}."
                )
            if not _daily_has_run_since(state):
                self._settle(state, progress.first_total)

    def read_front_list(self, chosen: list[Department]) -> None:
        dates = self._loop.call(self._take_front_list)
        today, coverage = self._context.today(), self._state.coverage
        reach = front_list_reach(dates, today)
        with self._ledger.lock:
            new_gaps = [coverage[department.code].read_back_to(reach, today) for department in chosen]
            if any(new_gaps) and self._result.status == "ok":  # as a fallback, the cause is reported
                report_gaps(coverage, self._result, self._context.conventions.worded, makes="partial")

    def _settle(self, state: DepartmentState, total_records: int) -> None:
        with self._ledger.lock:
            state.total_records, state.settled_at = total_records, self._session.now() + TICK

    @cached_property
    def _oldest_misaddressed(self) -> dict[str, date]:
        """By department, how far back to read in order to see whether wrong links have been corrected."""
        oldest: dict[str, date] = {}
        found_after = self._context.today() - _LOOKS_FOR_CORRECTIONS
        for record in filter(self._intake.is_misaddressed, self._ledger.shortlist("daily")):
            if record.gr_date and record.first_seen_crawl_date > found_after:
                oldest[record.department] = min(record.gr_date, oldest.get(record.department, date.max))
        return oldest

    def _read_new_rows(self, department: Department, state: DepartmentState, listing: Listing) -> int:
        """Page until nothing new can be expected, and return Total Records."""
        last_crawl_end = state.settled_at or self._state.first_run_at or self._session.now()
        page = listing.page(1)
        total = page.total_records
        growth = 0
        if self._options.catch_up and state.total_records is not None:
            growth = total - state.total_records
        oldest_wanted = self._oldest_wanted(department, page, last_crawl_end)
        with self._ledger.lock:
            oldest_wrong_link = self._oldest_misaddressed.get(department.code, date.max)
        found: set[str] = set()
        dates: list[date] = []  # of the rows that were taken, newest first
        new_rows = skipped = 0
        met_known, extra_pages = False, 0
        while True:
            skips_old_rows = oldest_wanted and page.number > 1 and len(found) >= growth  # on a first visit
            with self._ledger.lock:
                doubtful = self._intake.report_odd_rows(page)
                too_old = [row for row in page.rows if row not in doubtful and _is_before(row, oldest_wanted)]
                rows = [row for row in page.rows if not (skips_old_rows and row in too_old)]
                for row in rows:
                    for record in self._intake.take([row], department.code):
                        if self._was_found_since(last_crawl_end, record):
                            found.add(record.unique_code)
                            new_rows += 1  # Total Records counts a row that is listed twice
                        elif row not in doubtful:  # a date in the future keeps a known row on top
                            met_known = True
                dates += [row.gr_date for row in rows if row.gr_date and row not in doubtful]
                skipped += len(page.rows) - len(rows)
                self._result.count("pages")
                state.daily.done += len(rows)
                state.daily.last_page, state.daily.total = page.number, page.total_records
            may_stop = met_known or len(too_old) > 1  # one old date at the foot of a page may be a slip
            corrections_may_follow = bool(dates) and dates[-1] >= oldest_wrong_link
            if page.is_last or (may_stop and len(found) >= growth and not corrections_may_follow):
                break
            extra_pages += may_stop
            if extra_pages > MOST_CATCH_UP_PAGES:
                if new_rows < growth:
                    self._result.warn(
                        f"{department.name}: Total Records grew by {growth:,}, but {new_rows:,} new GRs were "
                        f"found in {page.number} pages. The monthly crawl will bring the rest."
                    )
                    self._leave_back_dated(department, last_crawl_end)
                break
            page = listing.page(page.number + 1)
        if page.is_last and not skipped:
            self._cover(department, date.min)
        elif oldest_wanted:
            self._cover(department, min([oldest_wanted, *dates[:-1]]))  # the last date may be a slip
        else:  # a known code joins this crawl to the last one
            self._cover(department, min([self._state.coverage[department.code].covered_on, *dates]))
        return total

    def _leave_back_dated(self, department: Department, last_crawl_end: datetime) -> None:
        today = self._context.today()
        first = min(today, self._context.conventions.date_of(last_crawl_end))
        with self._ledger.lock:
            self._state.coverage[department.code].gaps.append(Gap(first=first, last=today, back_dated=True))

    def _was_found_since(self, moment: datetime, record: GRInfo) -> bool:
        """Whether this run found it, or a cut run or the front list did. Such a code stops no crawl."""
        is_later = moment <= record.created_at_utc <= self._session.now() + CLOCK_SKEW
        return is_later or record.unique_code in self._intake.new

    def _oldest_wanted(
        self, department: Department, first: ListingPage, last_crawl_end: datetime
    ) -> date | None:
        """How far back to read a department that has no known code to stop at."""
        if self._ledger.oldest_row_of.get(department.code, last_crawl_end) < last_crawl_end:
            return None
        today = self._context.today()
        doubtful = doubtful_dates(first.rows, today)
        newest = max(
            (row.gr_date for row in first.rows if row.gr_date and row not in doubtful), default=today
        )
        return max(newest, date.min + FIRST_VISIT_REACH) - FIRST_VISIT_REACH

    def _take_front_list(self) -> set[date]:
        """The list that every visitor gets: all departments, for about a week. Return its dates."""
        dates: set[date] = set()
        for number in count(1):
            page = self._front.page(number)
            with self._ledger.lock:
                doubtful = self._intake.report_odd_rows(page)
                dates.update(row.gr_date for row in page.rows if row.gr_date and row not in doubtful)
                for code, rows in groupby(page.rows, key=self._department_of):
                    if self._options.selection.takes_department(code):
                        self._intake.take(list(rows), code)
                self._result.count("front_list_pages")
                self._loop.progress.done += page.is_last
            if page.is_last:
                break
        return dates

    def _department_of(self, row: ListedGR) -> str:
        department = self._context.conventions.department_of(row.department_name, self._dropdown)
        if department:
            return department.code
        code = self._context.conventions.unknown_department
        self._result.warn(f"{row.department_name!r} is no department of the dropdown; filed as {code}.")
        return code

    def _resume(self, department: Department, progress: CrawlProgress, listing: Listing) -> ListingPage:
        """Read what has been added at the top, and return the page from which to go on."""
        if not progress.last_page:
            return listing.page(1)
        growth = listing.page(1).total_records - (progress.total or 0)
        pages_added = min(self._pages(growth), progress.last_page)
        for number in range(1, max(1, pages_added) + 1):
            page = listing.page(number)
            with self._ledger.lock:
                progress.first_total = (progress.first_total or 0) + self._take(department, page)
        return listing.page(max(1, progress.last_page + 1 - OVERLAP_PAGES))

    def _read_page(self, department: Department, progress: CrawlProgress, page: ListingPage) -> int | None:
        """Record a page, and return the number of the next one to read."""
        with self._ledger.lock:
            self._take(department, page)
            # When rows vanish, unread ones move up to pages that have been read.
            pages_back = 0
            if page.number > 1:
                pages_back = self._pages((progress.total or 0) - page.total_records)
            number = page.number + 1
            if pages_back:
                number = max(1, page.number - pages_back)
            progress.last_page, progress.total = max(1, number - 1), page.total_records
            progress.done = min(page.total_records, progress.last_page * self._context.source.rows_per_page)
        if page.is_last and not pages_back:
            return None
        return number

    def _take(self, department: Department, page: ListingPage) -> int:
        """Return how many records are new."""
        before = len(self._intake.new)
        self._intake.detector.page_read(department.code, page)
        self._intake.report_odd_rows(page)
        self._intake.take(page.rows, department.code)
        self._result.count("pages")
        return len(self._intake.new) - before

    def _pages(self, rows: int) -> int:
        return max(0, math.ceil(rows / self._context.source.rows_per_page))


def _daily_has_run_since(state: DepartmentState) -> bool:
    """Whether a daily crawl began after the monthly one. Its total is then the newer one."""
    daily, monthly = state.daily.started_at, state.monthly.started_at
    return daily is not None and monthly is not None and daily > monthly


def _is_before(row: ListedGR, day: date | None) -> bool:
    return day is not None and row.gr_date is not None and row.gr_date < day


class CursorReader(ListingReader):
    """A walk goes from the newest document back to a day. Its cursor moves once a page is recorded."""

    @property
    def _client(self) -> CursorSource:
        return cast(CursorSource, self._context.source)

    def departments(self) -> list[Department]:
        self._client.start_crawl(dry_run=self._session.dry_run)
        return self._client.departments

    def read_new(self, department: Department) -> None:
        state = self._state.department(department.code)
        if state.daily.cursor is not None:  # a cut walk is finished first, or it would leave a gap
            state.daily.status = Lifecycle.RESUMING
            self._read_back_to(state.daily.since, department, state)
        state.daily = CrawlProgress(status=Lifecycle.RUNNING, started_at=self._session.now())
        self._read_back_to(self._since(state), department, state)

    def read_whole(self, department: Department, progress: CrawlProgress) -> None:
        state = self._state.department(department.code)
        with self._tracked(department, progress) as listing:
            if not progress.last_page:  # this walk meets them again, if they are still listed
                state.unread = {}
            self._walk(department, cast(CursorListing, listing), progress, self._context.config.since)
            had, state.total_records = state.total_records, progress.done
            if had and not (progress.done or state.unread):
                progress.last_page = 0
                raise ServiceFailure(
                    "listing_empty",
                    f"it is empty, although it had {had:,} documents. "
                    "If the next run agrees, that is believed",
                )
            starts = [start for start in (state.walked_at, progress.started_at) if start]
            state.walked_at = max(starts, default=None)

    def is_under_way(self) -> bool:
        """A quota can stretch a walk over more than a month, and it must still come to its end."""
        now = self._session.now()
        walks = (state.monthly for state in self._state.departments.values())
        return any(walk.advanced_at and now - walk.advanced_at < _CURSOR_KEEPS for walk in walks)

    def _since(self, state: DepartmentState) -> date | None:
        """Documents arrive late, so each walk reads again the last days of the one before."""
        first, overlap = self._context.config.since, self._client.overlap
        date_of = self._context.conventions.date_of
        if overlap is None:
            return first
        if state.walked_at:
            return max(date_of(state.walked_at) - overlap, first or date.min)
        began = date_of(self._state.first_run_at or self._session.now())
        return max(began - max(overlap, FIRST_VISIT_REACH), first or date.min)

    def _read_back_to(self, since: date | None, department: Department, state: DepartmentState) -> None:
        with self._tracked(department, state.daily) as listing:
            earlier = dict(state.unread)
            self._walk(department, cast(CursorListing, listing), state.daily, since)
            self._read_again(department, cast(CursorListing, listing), earlier)
            state.walked_at = state.daily.started_at
            if since is None or since == self._context.config.since:
                since = date.min  # all that is wanted
            self._cover(department, since, state.daily.started_at)

    def _walk(
        self, department: Department, listing: CursorListing, progress: CrawlProgress, since: date | None
    ) -> None:
        furthest = progress.last_page
        page, met = _resumed(listing, progress, since), Counter[int]()
        progress.status, progress.since = Lifecycle.RUNNING, since
        while True:
            self._take(department, page)
            with self._ledger.lock:
                self._result.count("pages")
                progress.done += len(page.rows)
                progress.last_page += 1
                progress.cursor = page.cursor
                if progress.last_page > furthest:
                    progress.advanced_at = self._session.now()
            if page.cursor is None:
                return
            # A listing that shifts may show a page twice, and a cursor may differ although its page does not.
            mark = hash(tuple(row.code for row in page.rows) or repr(page.cursor))
            met[mark] += 1
            if met[mark] > 2:
                progress.cursor, progress.last_page = None, 0
                raise ServiceFailure("listing_loops", "the listing leads back to a page that has been read")
            page = listing.page_at(page.cursor, since)

    def _read_again(self, department: Department, listing: CursorListing, earlier: dict[str, Any]) -> None:
        """Try the entries that earlier crawls could not read, unless this one has failed at them too."""
        state = self._state.department(department.code)
        due = {name: entry for name, entry in earlier.items() if state.unread.get(name) is entry}
        page = listing.read_again(due)
        self._take(department, page)
        with self._ledger.lock:
            for name in due.keys() - page.unread.keys():
                del state.unread[name]

    def _take(self, department: Department, page: CursorPage) -> None:
        with self._ledger.lock:
            records = self._intake.take(page.rows, department.code)
            self._state.department(department.code).unread.update(page.unread)
            for warning in page.warnings:
                self._result.warn(warning)
        if self._intake.run_type == "monthly" and self._client.replaces_files:
            for record in records:
                self._ask_if_replaced(record)

    def _ask_if_replaced(self, record: GRInfo) -> None:
        """Monthly only crawls, so the next weekly run fetches the file and compares its bytes."""
        version = newest_version(record)
        if version is None:
            return
        try:
            may_differ = self._client.may_differ(record.newest_url, version.pdf)
        except HostBlocked as block:
            self._loop.pass_over(block)
            return
        except (RecordFault, ServiceFailure) as failure:
            message = f"Its file could not be checked ({failure}). The next monthly crawl asks again."
            self._result.problem(record.unique_code, failure.code, message)
            return
        with self._ledger.lock:
            self._result.count("files_checked")
            if may_differ:
                self._session.watchlist.resized[record.unique_code] = 0
                self._result.count("files_to_compare")


def _resumed(listing: CursorListing, progress: CrawlProgress, since: date | None) -> CursorPage:
    """A cursor that the source no longer accepts, or that was for another `since`, starts the walk again."""
    if progress.cursor is not None and progress.since == since:
        with suppress(RecordFault):
            return listing.page_at(progress.cursor, since)
    progress.cursor, progress.done, progress.last_page = None, 0, 0
    return listing.page_at(None, since)
