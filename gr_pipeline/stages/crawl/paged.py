"""Reading a listing that has page numbers and a total, as the GR portal's has."""

import math
from datetime import date, datetime, timedelta
from functools import cached_property
from itertools import count, groupby

from gr_pipeline.ledger.crawl_state import (
    CLOCK_SKEW,
    CrawlProgress,
    DepartmentState,
    Gap,
    Lifecycle,
    front_list_reach,
    report_gaps,
)
from gr_pipeline.ledger.listing import Department, ListedGR, ListingPage, doubtful_dates
from gr_pipeline.ledger.record import GRInfo
from gr_pipeline.ports import Listing
from gr_pipeline.stages.crawl.reader import FIRST_VISIT_REACH, TICK, ListingReader

MOST_CATCH_UP_PAGES = 30
OVERLAP_PAGES = 2
_LOOKS_FOR_CORRECTIONS = timedelta(days=45)  # after a GR was found; by then a monthly crawl has seen it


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
            is_first_visit = oldest_wanted and page.number > 1 and len(found) >= growth
            with self._ledger.lock:
                doubtful = self._intake.report_odd_rows(page)
                too_old = [row for row in page.rows if row not in doubtful and _is_before(row, oldest_wanted)]
                rows = [row for row in page.rows if not (is_first_visit and row in too_old)]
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
        for number in range(1, max(1, min(self._pages(growth), progress.last_page)) + 1):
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
    """Then its total is the newer one, and its own rules say what is settled."""
    daily, monthly = state.daily.started_at, state.monthly.started_at
    return daily is not None and monthly is not None and daily > monthly


def _is_before(row: ListedGR, day: date | None) -> bool:
    return day is not None and row.gr_date is not None and row.gr_date < day
