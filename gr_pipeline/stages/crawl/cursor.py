"""Reading a listing that is paged by cursor. Daily and monthly differ only in how far back they go."""

from collections import Counter
from contextlib import suppress
from datetime import date, timedelta
from typing import Any, cast

from gr_pipeline.errors import HostBlocked, RecordFault, ServiceFailure
from gr_pipeline.ledger.crawl_state import CrawlProgress, DepartmentState, Lifecycle
from gr_pipeline.ledger.listing import CursorPage, Department
from gr_pipeline.ledger.record import GRInfo
from gr_pipeline.ledger.versions import newest_version
from gr_pipeline.ports import CursorListing, CursorSource
from gr_pipeline.stages.crawl.reader import FIRST_VISIT_REACH, ListingReader

_CURSOR_KEEPS = timedelta(days=40)  # from one monthly run to the next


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
            state.walked_at = max(filter(None, (state.walked_at, progress.started_at)), default=None)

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
    """A cursor that the source no longer accepts, or that is of another question, starts the walk again."""
    if progress.cursor is not None and progress.since == since:
        with suppress(RecordFault):
            return listing.page_at(progress.cursor, since)
    progress.cursor, progress.done, progress.last_page = None, 0, 0
    return listing.page_at(None, since)
