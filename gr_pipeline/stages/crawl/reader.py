"""What the two ways of reading a listing share. A crawl uses the one that its source's client offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, datetime, timedelta

from gr_pipeline.errors import Failure, Interrupted
from gr_pipeline.ledger.crawl_state import CrawlProgress, Lifecycle
from gr_pipeline.ledger.listing import Department
from gr_pipeline.ports import KeepPage, Listing
from gr_pipeline.run.session import Session
from gr_pipeline.run.stage_loop import StageLoop
from gr_pipeline.stages.crawl.intake import Intake

FIRST_VISIT_REACH = timedelta(days=7)
TICK = timedelta(seconds=1)  # the ledger's timestamps are whole seconds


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
