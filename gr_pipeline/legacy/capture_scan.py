"""A resumable scan of all that Wayback holds of the source, and recording in a row what it holds already."""

import logging
from collections import defaultdict
from datetime import datetime
from functools import partial
from typing import Literal

from pydantic import BaseModel, Field

from gr_pipeline.errors import Failure
from gr_pipeline.files import read_document, write_document
from gr_pipeline.ledger import transitions
from gr_pipeline.ledger.due import has_attempts_left, lacks_link
from gr_pipeline.ledger.listing import plain_path
from gr_pipeline.ledger.record import GRInfo, Stage, Wayback
from gr_pipeline.ledger.remote import Capture
from gr_pipeline.run.session import Session
from gr_pipeline.run.stage_loop import StageLoop
from gr_pipeline.sources.maharashtra.portal import PORTAL_HOST


def with_item(record: GRInfo, identifier: str, url: str, at: datetime) -> GRInfo:
    """The status stays, since an item may be empty. The archive stage reads it, and sends what it lacks."""
    archive = record.archive.with_changes(identifier=identifier, url=record.archive.url or url)
    return _reopened(transitions.changed(record, at, archive=archive), ["download", "archive"], at)


def with_capture(record: GRInfo, capture: Wayback, at: datetime) -> GRInfo:
    return _reopened(transitions.captured(record, capture, at), ["download"], at)


def _reopened(record: GRInfo, stages: list[Stage], at: datetime) -> GRInfo:
    """A copy that was not known before is a reason to try again what had been given up."""
    given_up = [
        stage for stage in stages if not (record.result(stage).ok or has_attempts_left(record, stage))
    ]
    return transitions.requeued(record, given_up, at) if given_up else record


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


log = logging.getLogger(__name__)


class ScanState(BaseModel):
    """Where the unfinished scans stand. There is no file while there are none."""

    format: Literal[1] = 1
    resume_keys: dict[str, str] = Field(default_factory=dict)  # by prefix


class CaptureScan:
    """Finds the existing captures of rows that have none, and records them."""

    def __init__(self, session: Session, loop: StageLoop, *, restart: bool) -> None:
        self._session, self._loop, self._result = session, loop, session.result
        self._wayback = session.context.captures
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
            for key in self._keys_at.get(address_of(capture.original), ()) if capture.is_pdf else ():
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
        best = max(
            [*found, earlier] if earlier else found,
            key=lambda capture: (capture.digest == record.download.hash, capture.timestamp),
        )
        self._last_chosen[record.unique_code] = best
        after = with_capture(
            record, best.for_ledger(self._session.context.settings.wayback_url), self._session.now()
        )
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
