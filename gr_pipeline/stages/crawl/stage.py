"""The crawl stage. Daily reads what each department has gained, and monthly every page."""

import time
from abc import abstractmethod
from collections.abc import Iterator
from datetime import date, timedelta
from functools import cached_property, partial
from itertools import islice
from typing import ClassVar

from gr_pipeline.errors import Failure, Interrupted, StopStage
from gr_pipeline.holders.stage import StageCommand
from gr_pipeline.ledger.changes import differences, known_values, listed_values
from gr_pipeline.ledger.crawl_state import Coverage, CrawlProgress, DepartmentState, Lifecycle
from gr_pipeline.ledger.record import GRInfo
from gr_pipeline.ledger.source import Department, ListedGR
from gr_pipeline.ports import CursorSource
from gr_pipeline.result import Result
from gr_pipeline.run.session import Session
from gr_pipeline.run.stage_loop import Step
from gr_pipeline.stages.crawl.intake import Intake
from gr_pipeline.stages.crawl.reader import TICK, CursorReader, PagedReader
from gr_pipeline.workspace.run_files import Snapshots, pack_snapshots

_NEWEST_ROWS = 100  # by key, which is not quite the order of their dates
# Older progress is last month's: one department that always fails must not freeze the others.
_PROGRESS_KEEPS = timedelta(days=20)


class Crawl(StageCommand):
    """Reads the listings of the chosen departments into the ledger."""

    name = "crawl"
    share_of_time = 1 / 2
    _intake_class: ClassVar[type[Intake]] = Intake

    @abstractmethod
    def _progress(self, department: Department) -> CrawlProgress: ...

    @abstractmethod
    def _read_department(self, department: Department) -> str: ...

    @abstractmethod
    def _crawl(self, chosen: list[Department]) -> None: ...

    def _limit(self) -> None:
        return None  # --limit counts records, and this stage's items are departments

    def _work(self) -> None:
        session, loop = self._session, self._loop
        self._state, self._result = session.state, loop.result
        self._intake = self._intake_class(session, loop.result)
        folder = f"{self._mode}/{self._context.today()}/{session.result.run_id}"
        keep = partial(session.write, Snapshots(session.workspace, folder).add)
        reader_class = CursorReader if isinstance(self._context.source, CursorSource) else PagedReader
        self._reader = reader_class(session, loop, self._intake, keep)
        self._mark_the_start()
        self._correct_coverage()
        try:
            self._dropdown = self._reader.departments()
        except Failure as failure:
            message = f"The portal's first page cannot be read ({failure}). The next run tries again."
            loop.stop(StopStage("portal_unreadable", message))
            self._note_try([code for code, days in self._state.coverage.items() if days.tried_on])
        except Interrupted:
            self._result.note("The run ended before the portal was read.")
        else:
            self._start_coverage()
            self._crawl(self._chosen())
            with self._ledger.lock:
                self._conclude()
        if not self._context.stop.cancelled:  # after a signal, the next run packs them
            session.save()
            session.write(pack_snapshots, session.workspace, self._context.stop.check_signal)

    def _conclude(self) -> None:
        """Log the events that the crawl has shown."""
        half_read = {
            code
            for code, state in self._state.departments.items()
            if state.monthly.round == self._state.monthly_round
            and state.monthly.status is not Lifecycle.COMPLETED
        }
        self._intake.detector.settle(self._result, half_read)

    def _mark_the_start(self) -> None:
        """Make sure that this run's rows can be told from those that a finished crawl left."""
        state, session = self._state, self._session
        if state.first_run_at is None:
            state.first_run_at = session.now()
            if len(self._ledger):
                state.first_run_at += TICK
            session.save()
        latest = max(
            [state.first_run_at, *(d.settled_at for d in state.departments.values() if d.settled_at)]
        )
        give_up_at = time.monotonic() + TICK.total_seconds()  # a clock that was given may stand still
        while timedelta() < latest - session.now() <= TICK and time.monotonic() < give_up_at:
            time.sleep(0.02)

    @cached_property
    def _newest_date(self) -> date:
        """How far the ledger went before this crawl. An empty one begins today, and so has no gap."""
        today = self._context.today()
        dates = (it.gr_date for it in self._ledger.newest_first() if it.gr_date and it.gr_date <= today)
        return max(islice(dates, _NEWEST_ROWS), default=today)

    def _correct_coverage(self) -> None:
        today = self._context.today()
        for days in self._state.coverage.values():
            if days.is_ahead_of(today):
                days.discard_future_dates(today, self._newest_date)

    def _start_coverage(self) -> None:
        coverage, offered = self._state.coverage, [department.code for department in self._dropdown]
        for code in offered:
            if code not in coverage:
                coverage[code] = Coverage(covered_on=max(self._newest_date, self._last_finished(code)))
        for code in coverage.keys() - offered:
            coverage[code].tried_on = None  # it has no days to cover
        self._note_try(offered)

    def _last_finished(self, code: str) -> date:
        state = self._state.departments.get(code, DepartmentState())
        finished = state.walked_at or state.settled_at
        if finished is None:
            return date.min
        return self._context.conventions.date_of(finished)

    def _note_try(self, codes: list[str]) -> None:
        if self._intake.run_type == "daily":
            for code in filter(self._options.selection.takes_department, codes):
                self._state.coverage[code].tried_on = self._context.today()

    def _chosen(self) -> list[Department]:
        selection, offered = self._options.selection, {department.code for department in self._dropdown}
        not_offered = set(selection.departments) - offered
        if not_offered and self._context.conventions.has_departments:  # they may be in any listing
            return self._dropdown
        for code in sorted(not_offered):
            message = "The portal's dropdown does not offer this department."
            self._result.problem(code, "not_offered", message, makes="partial")
        if not offered:
            self._result.problem("", "no_departments", "The portal's dropdown is empty.", makes="partial")
        for department in self._dropdown:
            if department.is_new:
                self._result.warn(f"{department.name} is a new department; its code is {department.code}.")
        return [department for department in self._dropdown if selection.takes_department(department.code)]

    def _side_by_side(self, departments: list[Department]) -> None:
        def turn(department: Department) -> tuple[bool, int]:
            # Those that failed last time cannot block the rest, and the longest does not run on alone.
            state = self._state.department(department.code)
            return self._progress(department).status is Lifecycle.ERROR, -(state.total_records or 0)

        self._result.start_counting("completed")
        step = Step(
            sorted(departments, key=turn),
            self._read_department,
            lambda *_: self._result.worsen("partial"),
            name=lambda department: department.code,
            at_once=self._context.source.connections,
        )
        self._loop.work_through(step, reads_only=True)
        with self._ledger.lock:
            rows = []
            for department in departments:
                progress = self._progress(department)
                if progress.status.is_active:  # its thread is still waiting for a reply
                    progress.end(Lifecycle.CANCELLED, self._session.now())
                rows.append(
                    {
                        "department": department.code,
                        "status": progress.status.value,
                        "rows": progress.done,
                        "last_page": progress.last_page,
                        "total_records": progress.total,
                        "error": progress.error,
                    }
                )
        self._result.tables["departments"] = rows


class DailyCrawl(Crawl):
    """Finds the GRs that are new since the last crawl."""

    def _progress(self, department: Department) -> CrawlProgress:
        return self._state.department(department.code).daily

    def _crawl(self, chosen: list[Department]) -> None:
        front_list_only = self._context.settings.front_list_only
        if not front_list_only:
            self._side_by_side(chosen)
        if front_list_only or self._result.status == "partial":
            try:
                self._reader.read_front_list(chosen)
            except Failure as failure:
                message = f"{str(failure).rstrip('.')}. The next daily run reads it again."
                self._result.problem("front list", failure.code, message, makes="partial")
            except Interrupted:
                self._result.note("The run ended before the front list was read to its end.")

    def _read_department(self, department: Department) -> str:
        self._reader.read_new(department)
        return "completed"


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
