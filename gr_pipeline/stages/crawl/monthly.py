"""The monthly crawl: every page of every department, resumed where an earlier run stopped."""

from collections.abc import Iterator
from datetime import date, timedelta

from gr_pipeline.errors import Interrupted
from gr_pipeline.ledger.changes import differences, known_values, listed_values
from gr_pipeline.ledger.crawl_state import CrawlProgress, Lifecycle
from gr_pipeline.ledger.listing import Department, ListedGR
from gr_pipeline.ledger.record import GRInfo
from gr_pipeline.result import Result
from gr_pipeline.run.session import Session
from gr_pipeline.stages.crawl.base import Crawl
from gr_pipeline.stages.crawl.intake import Intake

# Older progress is last month's: one department that always fails must not freeze the others.
_PROGRESS_KEEPS = timedelta(days=20)


class _ComparingIntake(Intake):
    """Also compares each row with its record, and knows which records the crawl has seen."""

    run_type = "monthly"

    def __init__(self, session: Session, result: Result) -> None:
        super().__init__(session, result)
        self.read_before: date | None = None  # the day on which earlier runs began this crawl
        self.matched: dict[str, bool] = {}  # by the key of each record seen: did a row agree with it?

    def was_seen_earlier(self, record: GRInfo) -> bool:
        if self.read_before is None or record.last_seen_crawl_date < self.read_before:
            return False
        today = self._session.context.today()
        # A day in the future is from a wrong clock, and this crawl would have corrected it.
        return not record.first_seen_crawl_date <= today < record.last_seen_crawl_date

    def _take(self, listed: ListedGR, department_code: str) -> GRInfo:
        limit = self._session.options.limit
        if limit is not None and len(self.new) >= limit:
            raise Interrupted
        record = super()._take(listed, department_code)
        self._compare(record, listed, department_code)
        return record

    def _compare(self, record: GRInfo, listed: ListedGR, department_code: str) -> None:
        """A record may be listed several times, and is edited only if none of its rows agrees with it."""
        key, differing = record.unique_code, self._session.watchlist.differing
        known = known_values(record, self._session.changes.history(key))
        values = listed_values(listed.title, listed.gr_date, department_code)
        different = differences(known, values, record.conventions.unknown_department)
        if key not in self.matched:
            self.matched[key] = self.was_seen_earlier(record) and key not in differing
        if not different:
            self.matched[key] = True
            differing.pop(key, None)
        elif not self.matched[key]:
            differing.setdefault(key, different)


class MonthlyCrawl(Crawl):
    """Reads every listing whole, to find what the daily crawl missed and what has changed."""

    _intake: _ComparingIntake
    _intake_class = _ComparingIntake

    def _progress(self, department: Department) -> CrawlProgress:
        return self._state.department(department.code).monthly

    def _crawl(self, chosen: list[Department]) -> None:
        unfinished = [department for department in chosen if not self._is_complete(department)]
        asked_again = self._options.departments and not unfinished
        if self._options.restart or asked_again:
            unfinished = chosen
            for department in chosen:
                self._state.department(department.code).monthly = CrawlProgress()
        self._intake.read_before = self._earliest_start()
        self._intake.detector.crawl_started(self._state.monthly_round, anew=self._intake.read_before is None)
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
        if not (progress.started_at and progress.last_page and progress.round == self._state.monthly_round):
            return False
        return self._due.now - progress.started_at < _PROGRESS_KEEPS or self._reader.is_under_way()

    def _is_complete(self, department: Department) -> bool:
        progress = self._progress(department)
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
        self._reader.read_whole(department, progress)
        began_on = self._context.conventions.date_of(progress.started_at or self._session.now())
        with self._ledger.lock:
            self._state.coverage[department.code].read_whole(began_on)
        return "completed"

    def _close_round(self) -> None:
        state = self._state
        self._intake.detector.crawl_completed(
            state.monthly_round, self._unseen(), self._crawled(), self._result
        )
        state.monthly_round += 1
        state.monthly_completed_on = self._context.today()

    def _crawled(self) -> set[str]:
        """The departments of which every document has been seen, so that an absence means something."""
        source, offered = self._context.conventions, [department.code for department in self._dropdown]
        whole = {code for code in offered if not self._state.department(code).unread}
        if source.has_departments and whole.issuperset(offered):
            whole.update(self._ledger.oldest_row_of)
        return {source.unknown_department, *whole}

    def _unseen(self) -> Iterator[GRInfo]:
        unseen = (key for key in self._ledger.keys() if key not in self._intake.matched)  # noqa: SIM118 (no dict)
        since = self._context.config.since  # what is older was not asked for
        in_view = (
            it for it in self._ledger.records(unseen) if not since or since <= (it.gr_date or date.min)
        )
        return (record for record in in_view if not self._intake.was_seen_earlier(record))
