"""Reading a listing that is paged by cursor. Daily and monthly differ only in how far back they go."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from datetime import date

from gr_pipeline.domain.errors import RecordFault, ServiceFailure
from gr_pipeline.domain.lifecycle import CrawlProgress, Lifecycle
from gr_pipeline.domain.listing import CursorPage, ListedGR
from gr_pipeline.domain.result import Result
from gr_pipeline.ports import CursorListing
from gr_pipeline.runtime.session import Session


def walk(
    session: Session,
    listing: CursorListing,
    progress: CrawlProgress,
    since: date | None,
    take: Callable[[list[ListedGR]], None],
    result: Result,
) -> None:
    """Give `take` each page from `progress.cursor` on. The cursor moves only once a page is recorded."""
    furthest = progress.last_page
    page, met = _resumed(listing, progress, since), Counter[int]()
    progress.status, progress.since = Lifecycle.RUNNING, since
    while True:
        take(page.rows)
        with session.ledger.lock:
            for warning in page.warnings:
                result.warn(warning)
            result.count("pages")
            progress.done += len(page.rows)
            progress.last_page += 1
            progress.cursor = page.cursor
            if progress.last_page > furthest:
                progress.advanced_at = session.now()
        if page.cursor is None:
            return
        # A listing that shifts may show one page twice, and a cursor may differ although its page does not.
        met[mark := hash(tuple(row.code for row in page.rows) or repr(page.cursor))] += 1
        if met[mark] > 2:
            progress.cursor, progress.last_page = None, 0
            raise ServiceFailure("listing_loops", "the listing leads back to a page that has been read")
        page = listing.page_at(page.cursor, since)


def _resumed(listing: CursorListing, progress: CrawlProgress, since: date | None) -> CursorPage:
    """A cursor that the source no longer accepts, or that is of another question, starts the walk again."""
    if progress.cursor is not None and progress.since == since:
        with suppress(RecordFault):
            return listing.page_at(progress.cursor, since)
    progress.cursor, progress.done, progress.last_page = None, 0, 0
    return listing.page_at(None, since)
