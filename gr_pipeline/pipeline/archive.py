"""The archive stage: PDFs to their archive.org items, then metadata-only items, then Wayback links."""

import tempfile
from collections import defaultdict
from datetime import timedelta
from functools import cached_property
from pathlib import Path

from gr_pipeline.domain import paths, transitions
from gr_pipeline.domain.breaker import Breaker
from gr_pipeline.domain.corrections import gone_from_item
from gr_pipeline.domain.due import lacks_link, unsent_versions
from gr_pipeline.domain.errors import Deferred, RecordFault, ServiceFailure, StopStage
from gr_pipeline.domain.item import Item, RemoteFile
from gr_pipeline.domain.record import GRInfo, ItemFile
from gr_pipeline.domain.versions import Version
from gr_pipeline.pipeline.pdf_fetcher import BYTES_LOST, PdfFetcher
from gr_pipeline.pipeline.stage import StageCommand
from gr_pipeline.pipeline.verifier import Verifier, item_may_yet_appear, read_item
from gr_pipeline.runtime.stage_loop import Step
from gr_pipeline.storage.pdf_files import fingerprint

MOST_PLACEHOLDERS = 25  # items are permanent, and many empty ones look like spam
MOST_LINKS = 2000
_REFUSED_LINKS_IN_A_ROW = 3
_SHORT_WAIT = timedelta(0)  # the next run looks again


class UploadToArchive(StageCommand):
    """Gives each GR an archive.org item that holds its PDFs and names its capture."""

    name = "archive"
    service = "items"

    @cached_property
    def _fetcher(self) -> PdfFetcher:
        return PdfFetcher(self._session)

    def _work(self) -> None:
        self._loop.result.start_counting("uploaded")
        self._refused_links = Breaker(_REFUSED_LINKS_IN_A_ROW)
        self._queued: dict[str, set[str]] = defaultdict(set)  # a record is tried once a run, by kind of work
        self._verify_earlier_copies("archive.org")
        self._send_what_is_due()

    def _send_what_is_due(self) -> None:
        loop, due, failed = self._loop, self._due, self._failed("archive")
        uploads, placeholders, links = self._queues("archive", due.upload, due.placeholder, due.link)
        uploads = self._not_yet_queued("upload", uploads)
        all_tried = loop.work_through(self._step(uploads, self._upload, failed))
        most = max(0, MOST_PLACEHOLDERS - len(self._queued["placeholder"])) if all_tried else 0
        placeholders = self._not_yet_queued("placeholder", placeholders)
        loop.work_through(Step(placeholders, self._create_without_document, failed, most=most))
        # A link follows an upload only if that worked.
        sent = (row for row in self._ledger.records(uploads) if lacks_link(row) and not unsent_versions(row))
        links = [
            *(row.unique_code for row in sent),
            *(key for key in links if key not in self._queued["upload"]),
        ]
        most = max(0, MOST_LINKS - len(self._queued["link"]))
        loop.work_through(Step(self._not_yet_queued("link", links), self._link, failed, most=most))

    def _not_yet_queued(self, kind: str, keys: list[str]) -> list[str]:
        new = [key for key in keys if key not in self._queued[kind]]
        self._queued[kind].update(new)
        return new

    def _upload(self, key: str) -> str:
        item = self._item(self._ledger.get(key))
        outcome = "already_held"
        while unsent := unsent_versions(record := self._ledger.get(key)):
            version, creates = unsent[0], item is None and outcome != "uploaded"
            files = _found_in(item, record)
            if all(file.sha256 != version.sha256 for file in files):
                _wait_for_ingest(item, record.ending)
                if (path := self._local_copy(version)) is None:
                    continue  # the row has gained a hash or lost one, so look at it again
                held = item.holding(fingerprint(path)) if item else None  # some files list only an MD5
                name = held.name if held else _free_name(version, item)
                if not held:
                    self._context.items.upload(
                        self._identifier(record), name, path, self._context.conventions.item_metadata(record)
                    )
                    outcome = "uploaded"
                files.append(ItemFile(name=name, sha256=version.sha256 or ""))
            self._record_item(record, item, files, created=creates)
        if item:
            Verifier(self._session, self._loop.result).note_item(key, item)
        return outcome

    def _local_copy(self, version: Version) -> Path | None:
        """The file with the version's recorded bytes, or None if the row's hashes had to change."""
        key, lost = version.record.unique_code, version.sha256
        try:
            found = self._fetcher.ensure_local(version)
        except RecordFault as fault:
            if fault.code != BYTES_LOST:
                raise
            self._replace_lost(version, fault)
            if lost:
                self._loop.result.problem(key, BYTES_LOST, f"{fault.detail}; the row keeps it in lost_sha256")
            return None
        return self._session.workspace.file(found.path) if lost else None

    def _replace_lost(self, version: Version, fault: RecordFault) -> None:
        record, key = version.record, version.record.unique_code
        if not version.is_first:
            self._session.change(
                key, lambda row, at: transitions.revision_lost(row, version.sha256 or "", fault, at)
            )
            return
        try:
            pdf = self._fetcher.fetch_current(record, record.newest_url)
        except RecordFault:
            raise fault from None
        self._session.change(key, lambda row, at: transitions.downloaded(row, pdf, at))

    def _create_without_document(self, key: str) -> str:
        record = self._ledger.get(key)
        item = self._item(record)
        if item is None:
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder) / (record.key + (".row.json" if record.ending == "json" else ".json"))
                path.write_bytes(record.to_line() + b"\n")
                self._context.items.upload(
                    self._identifier(record), path.name, path, self._context.conventions.item_metadata(record)
                )
        self._record_item(record, item, [], created=item is None)
        return "already_held" if item else "without_document"

    def _link(self, key: str) -> str:
        record = self._ledger.get(key)
        item = self._item(record)
        if item is None:
            raise RecordFault("item_missing", "the item does not exist; run `audit --remote --repair`")
        if record.archive.has_document is None and not (item.pending or item.has_a_pdf):
            # The predecessors took "the item exists" for "the PDF is uploaded".
            self._session.change(key, lambda row, at: gone_from_item(row, item, {row.download.sha256}, at))
            raise RecordFault("archive_missing", "the item has no PDF; the next weekly run uploads it")
        if item.wayback_url != record.wayback.url:
            try:
                self._context.items.set_wayback_url(item, record.wayback.url)
            except (RecordFault, ServiceFailure) as refusal:
                if self._refused_links.failed():
                    detail = (
                        f"archive.org has refused {_REFUSED_LINKS_IN_A_ROW} changes in a row ({refusal})."
                    )
                    self._loop.stop(StopStage("links_refused", detail))
                raise
            self._refused_links.reset()
        self._session.change(key, transitions.linked)
        Verifier(self._session, self._loop.result).note_item(key, item)
        return "linked"

    def _identifier(self, record: GRInfo) -> str:
        return paths.identifier(record, self._context.conventions)

    def _item(self, record: GRInfo) -> Item | None:
        item = read_item(self._session, record)
        if item is None and item_may_yet_appear(record, self._session.now()):
            raise Deferred("item_pending", "the last upload is not visible yet", wait=_SHORT_WAIT)
        return item

    def _record_item(
        self, record: GRInfo, item: Item | None, files: list[ItemFile], *, created: bool
    ) -> None:
        """Metadata that is sent with an upload counts only if that upload creates the item."""
        sent = (
            str(self._context.conventions.item_metadata(record).get("wayback_url", ""))
            if created
            else record.archive.wayback_url
        )
        link, identifier = item.wayback_url if item else sent or "", self._identifier(record)
        url = paths.item_url(self._context.settings.archive_url, identifier)
        self._session.change(
            record.unique_code,
            lambda row, at: transitions.archived(
                row, identifier=identifier, url=url, files=files, wayback_url=link, at=at
            ),
        )


def _wait_for_ingest(item: Item | None, ending: str) -> None:
    """A file that archive.org is still taking in may be ours, and must be neither repeated nor replaced."""
    if item and item.stuck:
        raise RecordFault("item_stuck", "a task of the item is stuck; write to info@archive.org")
    if item and (item.pending or any(_is_unhashed(file, ending) for file in item.files)):
        raise Deferred("item_pending", "archive.org is still working on the item", wait=_SHORT_WAIT)


def _is_unhashed(file: RemoteFile, ending: str) -> bool:
    """The item's list of its own files never has a hash."""
    return file.name.lower().endswith(f".{ending}") and not (file.md5 or file.name.endswith("_files.xml"))


def _found_in(item: Item | None, record: GRInfo) -> list[ItemFile]:
    held = ((item.holding(version), version.sha256) for version in record.versions) if item else ()
    return [ItemFile(name=file.name, sha256=sha256) for file, sha256 in held if file and sha256]


def _free_name(version: Version, item: Item | None) -> str:
    """Other bytes are never replaced: ours go beside them."""
    taken = {file.name for file in version.record.archive.files} | {
        file.name for file in (item.files if item else ())
    }
    main = paths.document_name(version.record, version.pdf.path)
    for name in (main, paths.beside(main, version.sha256 or ""))[not version.is_first :]:
        if name not in taken:
            return name
    raise RecordFault("name_taken", f"the item has other bytes as {name}; look at it by hand")
