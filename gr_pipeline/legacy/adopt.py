"""Recording what archive.org and Wayback hold already. They are asked in bulk, and sent nothing."""

import logging
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Literal

from pydantic import BaseModel

from gr_pipeline.context import Context
from gr_pipeline.errors import Failure, RecordFault, UsageError
from gr_pipeline.files import read_document, write_document
from gr_pipeline.holders.archive_org.holder import HOW_TO_IGNORE, ItemHolder, in_the_way
from gr_pipeline.holders.clients import archive_org_client, wayback_client
from gr_pipeline.ledger import paths, transitions
from gr_pipeline.ledger.config import HOW_TO_PUBLISH
from gr_pipeline.ledger.due import has_attempts_left, lacks_link
from gr_pipeline.ledger.record import GRInfo, Stage
from gr_pipeline.ledger.remote import Capture, Item
from gr_pipeline.ledger.source import plain_path
from gr_pipeline.result import Result
from gr_pipeline.run.session import Session, open_session
from gr_pipeline.run.stage_loop import StageLoop
from gr_pipeline.sources.maharashtra.portal import PORTAL_HOST

log = logging.getLogger(__name__)


def _reopened(record: GRInfo, stages: list[Stage], at: datetime) -> GRInfo:
    """A copy that was not known before is a reason to try again what had been given up."""
    given_up = [
        stage for stage in stages if not (record.result(stage).ok or has_attempts_left(record, stage))
    ]
    if not given_up:
        return record
    return transitions.requeued(record, given_up, at)


def site_of(url: str) -> str:
    """A URL's host as CDX compares it: without `www`, a default port or case."""
    host = url.partition("://")[2].partition("/")[0].lower()
    return host.removeprefix("www.").removesuffix(":80").removesuffix(":443")


def address_of(url: str) -> str:
    """One form for all the spellings of a URL that CDX takes to be the same."""
    return site_of(url) + plain_path(url)


def prefix_of(url: str) -> str:
    """The folder that a scan must cover to find `url`, such as gr.maharashtra.gov.in/Site/Upload/."""
    folders = url.partition("://")[2].split("/")[1:-1]
    return "/".join([site_of(url), *folders[:2], ""])


class ScanState(BaseModel):
    """Where the unfinished scans stand. There is no file while there are none."""

    format: Literal[1] = 1
    resume_keys: dict[str, str] = {}  # by prefix


class CaptureScan:
    """Finds the existing captures of rows that have none, and records them."""

    def __init__(self, session: Session, loop: StageLoop, *, restart: bool) -> None:
        self._session, self._loop, self._result = session, loop, session.result
        self._wayback = wayback_client(session.context)
        self._path = session.workspace.documents / "adopt-scan.json"
        self._state = ScanState() if restart else read_document(self._path, ScanState)
        self._sites = {PORTAL_HOST, site_of(session.context.settings.portal_url)}
        self._keys_at: dict[str, list[str]] = {}  # rows without a capture, by address
        self._prefixes: dict[str, str] = {}  # by their lower case, which CDX ignores
        self._last_chosen: dict[str, Capture] = {}
        session.result.start_counting("captures_scanned", "captures_recorded", "links_due")

    def look_for(self, record: GRInfo) -> None:
        url = record.newest_url
        if not record.wayback.ok and site_of(url) in self._sites:
            self._keys_at.setdefault(address_of(url), []).append(record.unique_code)
            prefix = prefix_of(url)
            self._prefixes.setdefault(prefix.lower(), prefix)

    def run(self) -> None:
        try:
            for folded, prefix in sorted(self._prefixes.items()):
                if not any(folded != other and folded.startswith(other) for other in self._prefixes):
                    self._scan(prefix)
        except Failure as failure:
            advice = "Run adopt again to resume; if it keeps stopping here, add --restart."
            message = f"The scan stopped early ({failure}). {advice}"
            self._result.problem("Wayback", failure.code, message, makes="partial")
        else:
            self._state.resume_keys.clear()
            self._save()

    def _scan(self, prefix: str) -> None:
        resume_keys, folded = self._state.resume_keys, prefix.lower()
        if folded in resume_keys:
            self._result.note(f"The scan of {prefix} resumes where it stopped.")
        while True:
            captures, next_key = self._loop.call(partial(self._wayback.scan, prefix, resume_keys.get(folded)))
            self._take(captures)
            log.info("adopt: %s captures scanned", f"{self._result.counters['captures_scanned']:,}")
            if not next_key:
                resume_keys.pop(folded, None)
                return
            resume_keys[folded] = next_key
            self._save()

    def _take(self, captures: list[Capture]) -> None:
        candidates: dict[str, list[Capture]] = defaultdict(list)
        for capture in captures:
            if capture.is_pdf:
                for key in self._keys_at.get(address_of(capture.original), ()):
                    candidates[key].append(capture)
        earlier, self._last_chosen = self._last_chosen, {}  # one URL's captures may span two pages
        for key, found in candidates.items():
            self._session.checkpoint()
            self._record(self._session.ledger.get(key), found, earlier.get(key))
        self._result.count("captures_scanned", len(captures))
        self._loop.progress.done += len(captures)

    def _record(self, record: GRInfo, found: list[Capture], earlier: Capture | None) -> None:
        """As in the Wayback stage: a capture of our bytes if there is one, else the newest."""
        if earlier is None and record.wayback.ok:
            return
        if earlier:
            found = [*found, earlier]
        best = max(found, key=lambda capture: (capture.digest == record.download.hash, capture.timestamp))
        self._last_chosen[record.unique_code] = best
        now, wayback_url = self._session.now(), self._session.context.settings.wayback_url
        after = _reopened(transitions.captured(record, best.for_ledger(wayback_url), now), ["download"], now)
        self._session.ledger.put(after)
        if earlier is None:
            self._result.count("captures_recorded")
            self._result.count("links_due", lacks_link(after))

    def _save(self) -> None:
        """The ledger first, so that the scan never resumes beyond what the ledger has."""
        self._session.save()
        if self._state.resume_keys:
            self._session.write(write_document, self._path, self._state)
        else:
            self._session.write(self._path.unlink, missing_ok=True)


_MOST_CONFIRMED = 25  # each costs a request
_MOST_REPORTED = 1000
_REMEDY = "`gr-pipeline audit --remote --repair` checks such rows and has their PDFs uploaded again."


class ItemCensus:
    """Records the items that rows do not name, and reports those that are missing."""

    def __init__(self, session: Session, loop: StageLoop) -> None:
        self._session, self._loop, self._result = session, loop, session.result
        self._archive, self._holder = archive_org_client(session.context), ItemHolder(session)
        self._source = session.context.conventions
        self._has_row: dict[str, bool] = {}  # by listed identifier
        self._is_complete = False
        self._unlisted: list[tuple[str, str]] = []  # the key and the identifier
        session.result.start_counting("items_listed", "items_recorded", "items_missing", "items_without_row")

    def list_items(self) -> None:
        """List the collection. If that breaks off, the items listed so far are still used."""
        collection = self._source.item_collection
        listed = ((identifier, False) for identifier in self._archive.identifiers(collection))
        try:
            self._loop.call(lambda: self._has_row.update(listed))
            self._is_complete = True
        except Failure as failure:
            message = f"The listing broke off ({failure}), so no item is reported missing. Run adopt again."
            self._result.problem("archive.org", failure.code, message, makes="partial")
        self._result.count("items_listed", len(self._has_row))

    def compare(self, record: GRInfo) -> None:
        identifier = paths.identifier(record, self._source)
        if identifier in self._has_row:
            self._has_row[identifier] = True
            self._record(record, identifier)
        elif record.archive.ok and self._is_complete and not self._holder.item_may_yet_appear(record):
            self._unlisted.append((record.unique_code, identifier))

    def match_the_rest(self) -> None:
        """Read each item that no row names, and ask the source which document it holds."""
        if not self._source.matches_items:
            return
        for identifier in self._without_row():
            self._session.checkpoint()
            try:
                item = self._loop.call(partial(self._archive.item, identifier))
            except RecordFault as fault:
                self._result.problem(identifier, fault.code, f"The item could not be read ({fault}).")
                continue
            for record in self._rows_of(item):
                self._record(record, identifier)
        self._report_unmatched()

    def _rows_of(self, item: Item | None) -> list[GRInfo]:
        """One for each file of the item's document."""
        document_id = None
        with suppress(LookupError):  # it lacks the field that the source looks at
            document_id = item and self._source.id_of_item(item)
        if not document_id:
            return []
        return self._session.ledger.relatives(self._source.base_key(str(document_id), ""))

    def _record(self, record: GRInfo, identifier: str) -> None:
        """An identifier that the row has stored always wins."""
        if not record.archive.identifier:
            url = paths.item_url(self._session.context.settings.archive_url, identifier)
            # The status stays, since an item may be empty. The archive stage sends what it lacks.
            archive = record.archive.with_changes(identifier=identifier, url=record.archive.url or url)
            record = transitions.changed(record, self._session.now(), archive=archive)
            self._session.ledger.put(_reopened(record, ["download", "archive"], self._session.now()))
            self._has_row[identifier] = True
            self._result.count("items_recorded")

    def _without_row(self) -> list[str]:
        return [identifier for identifier, has_row in self._has_row.items() if not has_row]

    def _report_unmatched(self) -> None:
        unmatched = in_the_way(self._without_row(), self._session.context.config.publish)
        if unmatched:
            self._result.tables["unmatched"] = [{"identifier": it} for it in unmatched[:_MOST_REPORTED]]
            message = (
                f"{len(unmatched):,} items match no row, so uploads wait. Run `gr-pipeline monthly` first, "
                f"or let the source match them; see docs/sources.md. {HOW_TO_IGNORE}"
            )
            self._result.problem("archive.org", "items_to_adopt", message, makes="partial")

    def report(self) -> None:
        """No row changes for a missing item: the search index may only be behind."""
        self._result.count("items_without_row", len(self._without_row()))
        self._has_row.clear()
        for position, (key, identifier) in enumerate(self._unlisted):
            if position == _MOST_CONFIRMED and not self._result.counters["items_missing"]:
                self._result.warn(
                    f"The listing lacks the items of {len(self._unlisted):,} archived rows, but the first "
                    f"{position} of them exist, so none is reported missing. Run adopt again later."
                )
                break
            try:
                verdict = "is not in the listing"
                if position < _MOST_CONFIRMED:
                    verdict = self._ask_for(key)
            except Failure as failure:
                message = f"Items that the listing lacks could not be checked ({failure}). Run adopt again."
                self._result.problem("archive.org", failure.code, message, makes="partial")
                break
            if verdict:
                self._result.count("items_missing")
                if position < _MOST_REPORTED:
                    self._result.problem(key, "item_missing", f"Its item {identifier} {verdict}.")
        missing = self._result.counters["items_missing"]
        if missing:
            self._result.warn(f"The items of {missing:,} archived rows were not found. {_REMEDY}")

    def _ask_for(self, key: str) -> str:
        """What is wrong with an item that the listing lacks, if anything."""
        try:
            item = self._loop.call(partial(self._holder.item, self._session.ledger.get(key)))
        except RecordFault as failure:
            return f"is not in the listing, and could not be read ({failure})"
        return "" if item else "does not exist"


@dataclass(frozen=True)
class Adopt:
    """Records the items and captures that archive.org and Wayback already hold."""

    context: Context

    def run(self, *, time_budget: str = "5h", restart: bool = False, dry_run: bool = False) -> Result:
        """Scan both services.

        Args:
            restart: Begin the Wayback scan again instead of resuming it.
        """
        if not self.context.wants("archive.org"):
            raise UsageError(f"adopt needs the archive's collection on archive.org. {HOW_TO_PUBLISH}")
        captures, items = wayback_client(self.context), archive_org_client(self.context)
        with open_session(self.context, "adopt", dry_run=dry_run, time_budget=time_budget) as session:
            loop = StageLoop(session, "adopt", is_held=lambda: captures.is_held or items.is_held)
            try:
                _adopt(session, ItemCensus(session, loop), CaptureScan(session, loop, restart=restart))
            finally:
                session.refresh_status()
        return session.result


def _adopt(session: Session, census: ItemCensus, scan: CaptureScan) -> None:
    census.list_items()
    for record in session.ledger:
        session.checkpoint()
        census.compare(record)
        scan.look_for(record)
        session.result.count("links_due", lacks_link(record))
    census.match_the_rest()
    census.report()
    scan.run()
    if session.result.counters["links_due"]:
        session.result.note("Weekly runs will add the links that are due to their items.")
