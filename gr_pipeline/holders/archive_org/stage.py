"""The archive stage: PDFs to their archive.org items, then metadata-only items, then Wayback links."""

import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace

from gr_pipeline.errors import Failure, RecordFault, ServiceFailure, StopStage
from gr_pipeline.holders.archive_org.holder import ItemHolder
from gr_pipeline.holders.clients import archive_org_client
from gr_pipeline.holders.fetcher import PdfFetcher
from gr_pipeline.holders.stage import BorrowedPdfs, StageCommand
from gr_pipeline.ledger.due import lacks_link, unsent_versions
from gr_pipeline.ledger.versions import Version, first_version
from gr_pipeline.net.pacing import Breaker
from gr_pipeline.net.stop_signal import HEARTBEAT
from gr_pipeline.run.session import has_company
from gr_pipeline.workspace import pdf_files

MOST_PLACEHOLDERS = 25  # items are permanent, and many empty ones look like spam
MOST_LINKS = 2000
_REFUSED_LINKS_IN_A_ROW = 3
_SECONDS_BETWEEN_PASSES = 600  # of backfill; each reads every unfinished row
_NEUTRAL = ("already_held", "recovered", "lost")


class UploadToArchive(StageCommand):
    """Gives each GR an archive.org item that holds its PDFs and names its capture."""

    name = "archive"
    holder = "archive.org"
    job = "archive"

    def _client(self) -> object:
        return archive_org_client(self._context)

    def _work(self) -> None:
        self._loop.result.start_counting("uploaded", "already_held", "linked")
        self._refused_links = Breaker(_REFUSED_LINKS_IN_A_ROW)
        self._queued: dict[str, set[str]] = defaultdict(set)  # a record is tried once a run, by kind of work
        self._holder, self._fetcher = ItemHolder(self._session), PdfFetcher(self._session)
        self._verify_earlier_copies(self._holder)
        self._send_what_is_due()

    def _send_what_is_due(self) -> None:
        loop, due = self._loop, self._due
        uploads, placeholders, links = self._queues("archive", due.upload, due.placeholder, due.link)
        uploads = self._not_yet_queued("upload", uploads)
        all_tried = loop.work_through(self._step("archive", uploads, self._upload, neutral_outcomes=_NEUTRAL))
        most = 0
        if all_tried:
            most = max(0, MOST_PLACEHOLDERS - len(self._queued["placeholder"]))
        placeholders = self._not_yet_queued("placeholder", placeholders)
        create = self._create_without_document
        loop.work_through(self._step("archive", placeholders, create, most=most, neutral_outcomes=_NEUTRAL))
        # A link follows an upload only if that worked.
        sent = (row for row in self._ledger.records(uploads) if lacks_link(row) and not unsent_versions(row))
        links = [
            *(row.unique_code for row in sent),
            *(key for key in links if key not in self._queued["upload"]),
        ]
        most = max(0, MOST_LINKS - len(self._queued["link"]))
        loop.work_through(self._step("archive", self._not_yet_queued("link", links), self._link, most=most))

    def _not_yet_queued(self, kind: str, keys: list[str]) -> list[str]:
        new = [key for key in keys if key not in self._queued[kind]]
        self._queued[kind].update(new)
        return new

    def _upload(self, key: str) -> str:
        """A version that cannot be fetched does not keep the GR's other versions back."""
        failures = self._fetch_unsent(key)
        here = [version for version in unsent_versions(self._ledger.get(key)) if self._is_here(version)]
        has_uploaded = bool(here) and self._holder.send(here)
        if failures:
            raise failures[0]
        if has_uploaded:
            return "uploaded"
        return "already_held" if self._ledger.get(key).item_has_document else "lost"

    def _fetch_unsent(self, key: str) -> list[Failure]:
        failures: list[Failure] = []
        if not all(map(self._is_here, unsent_versions(self._ledger.get(key)))):
            self._holder.note_what_it_holds(self._ledger.get(key))
        for version in unsent_versions(self._ledger.get(key)):
            try:
                self._fetcher.recover(version)
            except (RecordFault, ServiceFailure) as failure:
                failures.append(failure)
        return failures

    def _is_here(self, version: Version) -> bool:
        if not version.sha256:
            return False
        return pdf_files.has_bytes(self._session.workspace.file(version.home_path), version.sha256)

    def _create_without_document(self, key: str) -> str:
        """The item is permanent, so every place is asked for the PDF once more."""
        with suppress(RecordFault):
            self._fetcher.ensure_local(first_version(self._ledger.get(key)))
            return "recovered"
        is_new = self._holder.create_without_document(self._ledger.get(key))
        return "without_document" if is_new else "already_held"

    def _link(self, key: str) -> str:
        record = self._ledger.get(key)
        item = self._holder.item_to_link(record)
        try:
            self._holder.link(record, item)
        except (RecordFault, ServiceFailure) as refusal:
            if self._refused_links.failed():
                detail = f"archive.org has refused {_REFUSED_LINKS_IN_A_ROW} changes in a row ({refusal})."
                self._loop.stop(StopStage("links_refused", detail))
            raise
        self._refused_links.reset()
        return "linked"


class CompleteItems(UploadToArchive):
    """Backfill's archive stage. Until the stages beside it end, it sends what they recover and capture."""

    def _work(self) -> None:
        self._borrowed = BorrowedPdfs(self._session)
        super()._work()

    def _send_what_is_due(self) -> None:
        while True:
            is_last = not has_company()
            self._due = replace(self._due, now=self._session.now())
            super()._send_what_is_due()
            self._borrowed.give_back_all()  # the stage beside it may have sent them since
            next_pass = time.monotonic() + _SECONDS_BETWEEN_PASSES
            while has_company() and self._loop.is_open and time.monotonic() < next_pass:
                time.sleep(HEARTBEAT)
            if is_last or not self._loop.is_open:
                return

    def _upload(self, key: str) -> str:
        try:
            with self._borrowed.fetching(key):
                return super()._upload(key)
        finally:
            self._borrowed.give_back(key)

    def _create_without_document(self, key: str) -> str:
        with self._borrowed.fetching(key):
            return super()._create_without_document(key)
