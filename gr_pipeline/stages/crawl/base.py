"""What the daily and the monthly crawl share: the dropdown, departments side by side, and snapshots."""

import time
from abc import abstractmethod
from datetime import date, timedelta
from functools import cached_property, partial
from itertools import islice
from typing import ClassVar

from gr_pipeline.errors import Failure, Interrupted, StopStage
from gr_pipeline.holders.stage import StageCommand
from gr_pipeline.ledger.crawl_state import Coverage, CrawlProgress, DepartmentState, Lifecycle
from gr_pipeline.ledger.listing import Department
from gr_pipeline.ports import CursorSource
from gr_pipeline.run.stage_loop import Step
from gr_pipeline.stages.crawl.intake import Intake
from gr_pipeline.stages.crawl.reader import TICK, CursorReader, PagedReader
from gr_pipeline.workspace.run_files import Snapshots, pack_snapshots

_NEWEST_ROWS = 100  # by key, which is not quite the order of their dates


class Crawl(StageCommand):
    """Reads the listings of the chosen departments into the ledger."""

    name = "crawl"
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
