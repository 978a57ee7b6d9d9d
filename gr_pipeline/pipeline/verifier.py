"""Verifying copies: the reply to an upload is a claim, and the checksum in a later request is proof."""

import time
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial

from gr_pipeline.domain import corrections, paths, remote_checks, transitions
from gr_pipeline.domain.due import sent_at, unfetched_urls
from gr_pipeline.domain.errors import Failure, Interrupted
from gr_pipeline.domain.item import Item
from gr_pipeline.domain.record import GRInfo, Wayback
from gr_pipeline.domain.remote_checks import Verdict
from gr_pipeline.domain.result import Problem, Result
from gr_pipeline.domain.transfer import PATHS_PER_REQUEST, HubFile
from gr_pipeline.domain.versions import Holder, Version, version_with, versions_of, wanted_versions
from gr_pipeline.pipeline.capture_index import CaptureIndex, captured_url
from gr_pipeline.pipeline.copy_witnesses import CopyWitnesses
from gr_pipeline.pipeline.pdf_fetcher import peek
from gr_pipeline.ports import Dataset
from gr_pipeline.runtime.session import Session
from gr_pipeline.runtime.stage_loop import StageLoop, Step
from gr_pipeline.storage import pdf_files
from gr_pipeline.storage.workspace import Workspace

TIME_TO_APPEAR = timedelta(days=2)  # a copy that is absent for longer is sent again
_AT_ONCE = 3
_LOST = ("missing", "mismatch")
Found = Item | Wayback | str | None  # by a check: the item, another capture, or the path in the dataset


class Verifier:
    """Records the day for each copy that is proven, and withdraws the claim to each that is not there.

    A check that fails changes no row and fails no run: it is counted, and a later run repeats it.
    """

    def __init__(self, session: Session, result: Result) -> None:
        self.answered = 0
        self.stopped_by: Problem | None = None  # a service that was down
        self.missing: list[str] = []  # rows with a copy that has to be sent again
        self._session, self._context, self._ledger, self._result = (
            session,
            session.context,
            session.ledger,
            result,
        )

    def verify(self, holder: Holder, keys: list[str], share: float = 1) -> None:
        """Check these rows' copies with one holder, within a share of the time that is left."""
        if not keys:
            return
        loop = StageLoop(self._session, f"verify {holder}", quiet=True)
        if deadline := self._context.stop.deadline:
            loop.until = time.monotonic() + (deadline - time.monotonic()) * share
        if holder == "hub":
            self._on_hub(loop, keys)
        else:
            if holder == "wayback":
                urls = (captured_url(it) for row in self._ledger.records(keys) for it in versions_of(row))
                self._index = CaptureIndex(self._context, urls)
            loop.work_through(
                Step(keys, self._in_wayback if holder == "wayback" else self._in_item, at_once=_AT_ONCE)
            )
        checked = loop.finish(cheaply=True)
        if loop.stopped:
            self.stopped_by = checked.errors[-1]
        if unchecked := checked.counters["failed"] + checked.counters["left"]:
            self._result.count("unchecked", unchecked)
        if checked.errors:
            self._result.warn(
                f"{unchecked:,} copies could not be checked with {holder} ({checked.errors[0].message})."
            )

    def note_item(self, key: str, item: Item) -> None:
        """Record what an item that was read for another purpose proves."""
        for version in versions_of(self._ledger.get(key)):
            if version.is_in_item and "archive.org" not in version.verified and item.holding(version.pdf):
                self._record(version, "archive.org", "verified")

    def _on_hub(self, loop: StageLoop, keys: list[str]) -> None:
        for start in range(0, len(keys), PATHS_PER_REQUEST):
            records = self._ledger.records(keys[start : start + PATHS_PER_REQUEST])
            versions = [it for record in records for it in versions_of(record) if it.sha256]
            try:
                held = loop.call(partial(look_up_on_hub, self._context.dataset, versions))
            except Interrupted:
                return
            except Failure as failure:
                self._result.warn(f"The dataset could not be checked for missing PDFs ({failure}).")
                self._result.count("unchecked", len(keys) - start)
                self.stopped_by = Problem(subject="", kind=failure.code, message=f"Stopped early. {failure}")
                return
            for version in versions:
                self._session.save_when_due()
                path = path_on_hub(version, held)
                self._record(version, "hub", "verified" if path else "missing", path)

    def _in_item(self, key: str) -> str:
        record = self._ledger.get(key)
        item = read_item(self._session, record)
        for version in versions_of(record):
            if version.sha256 and version.is_in_item:
                verdict = item_verdict(self._session.workspace, version, item) if item else "missing"
                # An imported file may be from anywhere, so only an audit settles which of the two is right.
                if not (verdict == "mismatch" and corrections.is_outranked_by_item(record, version.sha256)):
                    self._record(version, "archive.org", verdict, item)
        return "checked"

    def _in_wayback(self, key: str) -> str:
        for version in checkable_captures(self._ledger.get(key)):
            if version.sha256:
                verdict, other = check_capture(self._session, self._index, version)
                self._record(version, "wayback", verdict, other)
        return "checked"

    def _record(self, version: Version, holder: Holder, verdict: Verdict, found: Found = None) -> None:
        key, is_fault = version.record.unique_code, verdict in _LOST
        self.answered += 1
        if is_fault and may_yet_appear(version, holder, self._session.now()):
            verdict, is_fault = "pending", False
        if verdict == "verified" or is_fault:
            self._session.change(key, lambda row, at: with_verdict(row, version, holder, verdict, found, at))
        if is_fault:
            self.missing.append(key)
        if is_fault and holder in version.claimed:
            self._result.count("missing")
            cause = "has other bytes" if verdict == "mismatch" else "is missing"
            self._result.warn(
                f"{key}: its copy on {holder} {cause}, and no longer counts. It is queued again."
            )
        elif not is_fault:
            self._result.count("confirmed_on_hub" if holder == "hub" else verdict)


def read_item(session: Session, record: GRInfo) -> Item | None:
    """The row's item. A loss is believed if other items show, and then a second look agrees."""
    read = partial(session.context.items.item, paths.identifier(record, session.context.conventions))
    item, now = read(), session.now()
    if item is None:
        was_adopted = bool(record.archive.identifier) and not record.archive.retracted_at
        seems_lost = (record.archive.ok or was_adopted) and not item_may_yet_appear(record, now)
    else:
        due = (
            it for it in versions_of(record) if it.is_in_item and not may_yet_appear(it, "archive.org", now)
        )
        seems_lost = any(remote_checks.in_item(version, item) in _LOST for version in due)
    if not seems_lost:
        return item
    session.shared(CopyWitnesses).prove_that_it_shows_copies("archive.org", record.unique_code)
    return read()


def check_capture(session: Session, index: CaptureIndex, version: Version) -> tuple[Verdict, Wayback | None]:
    """As `index.check`. A loss is believed if other captures show, and then a second look agrees."""
    verdict, other = index.check(version)
    if verdict not in _LOST or may_yet_appear(version, "wayback", session.now()):
        return verdict, other
    session.shared(CopyWitnesses).prove_that_it_shows_copies("wayback", version.record.unique_code)
    return index.compare(version.capture, version), None


def checkable_captures(record: GRInfo) -> list[Version]:
    """While a later address is not yet fetched, nobody knows which bytes the row's capture should have."""
    in_doubt = bool(unfetched_urls(record))
    return [it for it in versions_of(record) if it.capture.ok and not (in_doubt and it.owns_row_capture)]


def look_up_on_hub(dataset: Dataset, versions: list[Version]) -> dict[str, HubFile]:
    """The files at these versions' paths. The Hub lists no SHA-256 for a small one, so that is fetched."""
    sizes = {path: it.pdf.size if it.sha256 else None for it in versions for path in it.hub_candidates}
    held = dataset.look_up(list(sizes))
    for path, file in held.items():
        if file.sha256 is None and file.size == sizes[path]:
            held[path] = replace(file, sha256=peek(dataset.fetch, path, whole=False).sha256)
    return held


def path_on_hub(version: Version, held: Mapping[str, HubFile]) -> str | None:
    return next(
        (it for it in version.hub_candidates if it in held and held[it].sha256 == version.sha256), None
    )


def may_yet_appear(version: Version, holder: Holder, now: datetime) -> bool:
    """Whether a copy that has never been seen was sent so lately that its absence proves nothing.

    The Hub shows a commit at once, and a row claims no copy there before it has been seen.
    """
    sent = sent_at(version, holder)
    was_refused = holder == "archive.org" and version.record.archive.fault == "record"  # so nothing was sent
    if holder == "hub" or holder in version.verified or was_refused:
        return False
    return sent is not None and abs(now - sent) < TIME_TO_APPEAR


def item_may_yet_appear(record: GRInfo, now: datetime) -> bool:
    return record.archive.ok and all(may_yet_appear(it, "archive.org", now) for it in wanted_versions(record))


def item_verdict(workspace: Workspace, version: Version, item: Item) -> Verdict:
    verdict = remote_checks.in_item(version, item)
    if verdict != "verified" and version.sha256 and pdf_files.is_here(workspace, version.home_path):
        local = pdf_files.fingerprint(workspace.file(version.home_path))  # some files list only an MD5
        if local.sha256 == version.sha256:
            return remote_checks.in_item(version, item, local)
    return verdict


def with_verdict(
    row: GRInfo,
    checked: Version,
    holder: Holder,
    verdict: Verdict,
    found: Found,
    at: datetime,
) -> GRInfo:
    """The row after a check. A capture that another stage has made meanwhile is left alone."""
    version, sha256 = version_with(row, checked.sha256), checked.sha256 or ""
    if version is None or (holder == "wayback" and version.capture.url != checked.capture.url):
        return row
    if verdict == "verified":
        row = transitions.version_captured(version, found, at) if isinstance(found, Wayback) else row
        if isinstance(found, str) and found != version.hub_path:
            row = transitions.version_changed(row, sha256, at, hub_path=found)
        return corrections.verified(row, sha256, holder, at)
    if holder == "hub":
        return corrections.gone_from_hub(row, sha256, at)
    if holder == "wayback":
        return corrections.gone_from_wayback(version, at, has_other_bytes=verdict == "mismatch")
    return corrections.gone_from_item(row, found if isinstance(found, Item) else None, {sha256}, at)
