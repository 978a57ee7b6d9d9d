"""The monthly crawl: every page of every department, resumed where an earlier run stopped."""

import math
from collections.abc import Iterator
from datetime import date, timedelta

from gr_pipeline.domain.changes import differences, known_values, listed_values
from gr_pipeline.domain.errors import Interrupted, RecordFault, ServiceFailure
from gr_pipeline.domain.lifecycle import CrawlProgress, DepartmentState, Lifecycle
from gr_pipeline.domain.listing import Department, ListedGR, ListingPage
from gr_pipeline.domain.record import GRInfo
from gr_pipeline.domain.versions import newest_version
from gr_pipeline.pipeline.crawl.base import Crawl
from gr_pipeline.pipeline.crawl.intake import with_short_title
from gr_pipeline.pipeline.crawl.walk import walk
from gr_pipeline.ports import CursorListing, CursorSource, Listing

OVERLAP_PAGES = 2
# Older progress is last month's: one department that always fails must not freeze the others.
_PROGRESS_KEEPS = timedelta(days=20)
_CURSOR_KEEPS = timedelta(days=40)  # from one monthly run to the next


class MonthlyCrawl(Crawl):
    """Reads every listing whole, to find what the daily crawl missed and what has changed."""

    run_type = "monthly"

    def _crawl(self, chosen: list[Department]) -> None:
        self._matched: dict[str, bool] = {}  # by the key of each record seen: did a row agree with it?
        unfinished = [department for department in chosen if not self._is_complete(department)]
        asked_again = self._options.departments and not unfinished
        if self._options.restart or asked_again:
            for department in (unfinished := chosen):
                self._state.department(department.code).monthly = CrawlProgress()
        self._read_before = self._earliest_start()
        self._intake.detector.crawl_started(self._state.monthly_round, anew=self._read_before is None)
        self._side_by_side(unfinished)
        if not (self._is_round_complete() or self._options.departments):
            left = sum(not self._is_complete(department) for department in chosen)
            self._result.note(
                f"{left} of {len(chosen)} departments are unfinished. Run monthly again to resume."
            )

    def _conclude(self) -> None:
        if self._is_round_complete():
            self._close_round()
        else:
            super()._conclude()

    def _is_round_complete(self) -> bool:
        return bool(self._dropdown) and all(map(self._is_complete, self._dropdown))

    def _is_current(self, progress: CrawlProgress) -> bool:
        started = progress.started_at
        # A quota can stretch a walk over more than a month, and it must still come to its end.
        is_recent = started is not None and (
            self._due.now - started < _PROGRESS_KEEPS or self._walk_is_under_way()
        )
        return is_recent and progress.round == self._state.monthly_round and progress.last_page > 0

    def _walk_is_under_way(self) -> bool:
        """Whether any walk has lately got further."""
        walks = (state.monthly for state in self._state.departments.values() if self._walked)
        now = self._due.now
        return any(it.advanced_at and now - it.advanced_at < _CURSOR_KEEPS for it in walks)

    def _is_complete(self, department: Department) -> bool:
        progress = self._state.department(department.code).monthly
        return progress.status is Lifecycle.COMPLETED and self._is_current(progress)

    def _earliest_start(self) -> date | None:
        """The day on which earlier runs began this crawl; None if it begins now."""
        earlier = (state.monthly for state in self._state.departments.values())
        starts = [progress.started_at for progress in earlier if self._is_current(progress)]
        return min((self._context.conventions.date_of(start) for start in starts if start), default=None)

    def _read_department(self, department: Department) -> str:
        state = self._state.department(department.code)
        with self._ledger.lock:
            if not self._is_current(state.monthly):
                state.monthly = CrawlProgress(round=self._state.monthly_round, started_at=self._session.now())
            progress = state.monthly
            progress.status = Lifecycle.RESUMING if progress.last_page else Lifecycle.RUNNING
            progress.ended_at, progress.error = None, ""
        with self._tracked(department, progress) as listing:
            if isinstance(listing, CursorListing):
                self._walk(department, state, listing)
                self._note_read_whole(department, progress)
                return "completed"
            page = self._resume(department, progress, listing) if progress.last_page else listing.page(1)
            if progress.first_total is None:
                progress.first_total = page.total_records
            progress.status, totals = Lifecycle.RUNNING, {progress.total, page.total_records} - {None}
            while number := self._read_page(department, progress, page):
                page = listing.page(number)
                totals.add(page.total_records)
            if len(totals) > 1:
                self._result.warn(
                    f"{department.name}: Total Records moved during the crawl, to {progress.total}."
                )
            if not _daily_has_run_since(state):
                self._settle(state, progress.first_total)
            self._note_read_whole(department, progress)
        return "completed"

    def _note_read_whole(self, department: Department, progress: CrawlProgress) -> None:
        began_on = self._context.conventions.date_of(progress.started_at or self._session.now())
        with self._ledger.lock:
            self._state.coverage[department.code].read_whole(began_on)

    def _walk(self, department: Department, state: DepartmentState, listing: CursorListing) -> None:
        def take(rows: list[ListedGR]) -> None:
            with self._ledger.lock:
                records = self._take_rows(department, rows)
            if self._walked and self._walked.replaces_files:
                for record in records:
                    self._ask_if_replaced(self._walked, record)

        progress = state.monthly
        walk(self._session, listing, progress, self._context.config.since, take, self._result)
        had, state.total_records = state.total_records, progress.done
        if had and not progress.done:
            progress.last_page = 0
            detail = (
                f"it is empty, although it had {had:,} documents. If the next run agrees, that is believed"
            )
            raise ServiceFailure("listing_empty", detail)
        state.walked_at = max(filter(None, (state.walked_at, progress.started_at)), default=None)

    def _ask_if_replaced(self, source: CursorSource, record: GRInfo) -> None:
        """Monthly only crawls, so the next weekly run fetches the file and compares its bytes."""
        if not (version := newest_version(record)):
            return
        try:
            may_differ = source.may_differ(record.newest_url, version.pdf)
        except (RecordFault, ServiceFailure) as failure:
            self._result.problem(
                record.unique_code, failure.code, f"Its file could not be checked ({failure})."
            )
            return
        with self._ledger.lock:
            self._result.count("files_checked")
            if may_differ:
                self._session.watchlist.resized[record.unique_code] = 0
                self._result.count("files_to_compare")

    def _resume(self, department: Department, progress: CrawlProgress, listing: Listing) -> ListingPage:
        """Read what has been added at the top, and return the page from which to go on."""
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
            back = self._pages((progress.total or 0) - page.total_records) if page.number > 1 else 0
            number = max(1, page.number - back) if back else page.number + 1
            progress.last_page, progress.total = max(1, number - 1), page.total_records
            progress.done = min(page.total_records, progress.last_page * self._context.source.rows_per_page)
        return None if page.is_last and not back else number

    def _take(self, department: Department, page: ListingPage) -> int:
        """Return how many records are new."""
        before = len(self._intake.new)
        self._intake.detector.page_read(department.code, page)
        self._intake.report_odd_rows(page)
        self._take_rows(department, page.rows)
        self._result.count("pages")
        return len(self._intake.new) - before

    def _take_rows(self, department: Department, rows: list[ListedGR]) -> list[GRInfo]:
        records, limit = [], self._options.limit
        for listed in rows:
            if limit is not None and len(self._intake.new) >= limit:
                raise Interrupted
            for record in self._intake.take([listed], department.code):
                self._compare(record, listed, department.code)
                records.append(record)
        return records

    def _compare(self, record: GRInfo, listed: ListedGR, department_code: str) -> None:
        """A record may be listed several times, and is edited only if none of its rows agrees with it."""
        key, differing = record.unique_code, self._session.watchlist.differing
        known = known_values(record, self._session.changes.history(key))
        values = listed_values(with_short_title(listed).title, listed.gr_date, department_code)
        different = differences(known, values, record.conventions.unknown_department)
        if key not in self._matched:
            self._matched[key] = self._was_seen_earlier(record) and key not in differing
        if not different:
            self._matched[key] = True
            differing.pop(key, None)
        elif not self._matched[key]:
            differing.setdefault(key, different)

    def _close_round(self) -> None:
        state = self._state
        crawled = {
            self._context.conventions.unknown_department,
            *(department.code for department in self._dropdown),
        }
        self._intake.detector.crawl_completed(state.monthly_round, self._unseen(), crawled, self._result)
        state.monthly_round += 1
        state.monthly_completed_on = self._context.today()

    def _unseen(self) -> Iterator[GRInfo]:
        unseen = (key for key in self._ledger.keys() if key not in self._matched)  # noqa: SIM118 (no dict)
        since = self._context.config.since  # what is older was not asked for
        in_view = (
            it for it in self._ledger.records(unseen) if not since or since <= (it.gr_date or date.min)
        )
        return (record for record in in_view if not self._was_seen_earlier(record))

    def _was_seen_earlier(self, record: GRInfo) -> bool:
        if self._read_before is None or record.last_seen_crawl_date < self._read_before:
            return False
        # A day in the future is from a wrong clock, and this crawl would have corrected it.
        return not record.first_seen_crawl_date <= self._context.today() < record.last_seen_crawl_date

    def _pages(self, rows: int) -> int:
        return max(0, math.ceil(rows / self._context.source.rows_per_page))


def _daily_has_run_since(state: DepartmentState) -> bool:
    """Then its total is the newer one, and its own rules say what is settled."""
    daily, monthly = state.daily.started_at, state.monthly.started_at
    return daily is not None and monthly is not None and daily > monthly
