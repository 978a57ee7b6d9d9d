"""The daily crawl: each department until a known GR, then on until its growth is explained."""

from datetime import date, datetime, timedelta
from itertools import count, groupby
from typing import cast

from gr_pipeline.domain.coverage import Gap, front_list_reach, report_gaps
from gr_pipeline.domain.errors import Failure, Interrupted
from gr_pipeline.domain.lifecycle import CLOCK_SKEW, CrawlProgress, DepartmentState, Lifecycle
from gr_pipeline.domain.listing import Department, ListedGR, ListingPage, doubtful_dates
from gr_pipeline.domain.record import GRInfo
from gr_pipeline.pipeline.crawl.base import Crawl
from gr_pipeline.pipeline.crawl.walk import walk
from gr_pipeline.ports import CursorListing, Listing

MOST_CATCH_UP_PAGES = 30
FIRST_VISIT_REACH = timedelta(days=7)
_LOOKS_FOR_CORRECTIONS = timedelta(days=45)  # after a GR was found; by then a monthly crawl has seen it


class DailyCrawl(Crawl):
    """Finds the GRs that are new since the last crawl."""

    run_type = "daily"

    def _crawl(self, chosen: list[Department]) -> None:
        front_list_only = self._context.settings.front_list_only
        if not front_list_only:
            self._misaddressed = self._oldest_misaddressed()
            self._side_by_side(chosen)
        if (front_list_only or self._result.status == "partial") and not self._walked:
            try:
                self._cover_by_front_list(chosen, self._loop.call(self._read_front_list))
            except Failure as failure:
                self._result.problem("front list", failure.code, str(failure), makes="partial")
            except Interrupted:
                self._result.note("The run ended before the front list was read to its end.")

    def _oldest_misaddressed(self) -> dict[str, date]:
        """By department, how far back to read in order to see whether wrong links have been corrected."""
        oldest: dict[str, date] = {}
        found_after = self._context.today() - _LOOKS_FOR_CORRECTIONS
        for record in filter(self._intake.is_misaddressed, self._ledger.shortlist("daily")):
            if record.gr_date and record.first_seen_crawl_date > found_after:
                oldest[record.department] = min(record.gr_date, oldest.get(record.department, date.max))
        return oldest

    def _read_department(self, department: Department) -> str:
        state = self._state.department(department.code)
        if self._walked:
            if state.daily.cursor is not None:  # a cut walk is finished first, or it would leave a gap
                self._walk(department, state, state.daily.since)
            state.daily = CrawlProgress(started_at=self._session.now())
            self._walk(department, state, self._since(state, self._walked.overlap))
            return "completed"
        state.daily = CrawlProgress(status=Lifecycle.RUNNING, started_at=self._session.now())
        with self._tracked(department, state.daily) as listing:
            total = self._read_new_rows(department, state, listing)
            if total < (state.total_records or 0):
                self._result.warn(
                    f"{department.name}: Total Records fell from {state.total_records:,} to {total:,}. "
                    "GRs may have been withdrawn; the next monthly crawl will tell which."
                )
            self._settle(state, total)
        return "completed"

    def _since(self, state: DepartmentState, overlap: timedelta | None) -> date | None:
        """Documents arrive late, so each walk reads again the last days of the one before."""
        first, date_of = self._context.config.since, self._context.conventions.date_of
        if overlap is None:
            return first
        if state.walked_at:
            return max(date_of(state.walked_at) - overlap, first or date.min)
        began = date_of(self._state.first_run_at or self._session.now())
        return max(began - max(overlap, FIRST_VISIT_REACH), first or date.min)

    def _walk(self, department: Department, state: DepartmentState, since: date | None) -> None:
        def take(rows: list[ListedGR]) -> None:
            with self._ledger.lock:
                self._intake.take(rows, department.code)

        state.daily.status = Lifecycle.RESUMING if state.daily.last_page else Lifecycle.RUNNING
        with self._tracked(department, state.daily) as listing:
            walk(self._session, cast(CursorListing, listing), state.daily, since, take, self._result)
            state.walked_at = state.daily.started_at
            if since is None or since == self._context.config.since:
                since = date.min  # all that is wanted
            self._cover(department, since, state.daily.started_at)

    def _cover(self, department: Department, oldest: date, began: datetime | None = None) -> None:
        day = self._context.conventions.date_of(began or self._session.now())
        with self._ledger.lock:
            if gap := self._state.coverage[department.code].read_back_to(oldest, day):
                self._result.warn(
                    f"{department.name}: {gap.first} to {gap.last} is left to the monthly crawl."
                )

    def _cover_by_front_list(self, chosen: list[Department], dates: set[date]) -> None:
        today, coverage = self._context.today(), self._state.coverage
        reach = front_list_reach(dates, today)
        with self._ledger.lock:
            new_gaps = [coverage[department.code].read_back_to(reach, today) for department in chosen]
            if any(new_gaps) and self._result.status == "ok":  # as a fallback, the cause is reported
                report_gaps(coverage, self._result, self._context.conventions.worded, makes="partial")

    def _read_new_rows(self, department: Department, state: DepartmentState, listing: Listing) -> int:
        """Page until nothing new can be expected, and return Total Records."""
        last_crawl_end = state.settled_at or self._state.first_run_at or self._session.now()
        page = listing.page(1)
        total = page.total_records
        compares = self._options.catch_up and state.total_records is not None
        growth = total - (state.total_records or 0) if compares else 0
        oldest_wanted = self._oldest_wanted(department, page, last_crawl_end)
        oldest_wrong_link = self._misaddressed.get(department.code, date.max)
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

    def _read_front_list(self) -> set[date]:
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
        if department := self._context.conventions.department_of(row.department_name, self._dropdown):
            return department.code
        code = self._context.conventions.unknown_department
        self._result.warn(f"{row.department_name!r} is no department of the dropdown; filed as {code}.")
        return code


def _is_before(row: ListedGR, day: date | None) -> bool:
    return day is not None and row.gr_date is not None and row.gr_date < day
