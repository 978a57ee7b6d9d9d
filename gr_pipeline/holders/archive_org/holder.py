"""archive.org as a holder: each GR has an item, with a file for each version and its capture's link."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import ClassVar
from urllib.parse import unquote

from gr_pipeline.errors import Busy, Deferred, RecordFault, ServiceFailure, StopStage
from gr_pipeline.holders.base import (
    UPLOADED_AGAIN,
    Explanation,
    Finding,
    Holder,
    Offer,
    Received,
    Verdict,
    free_name,
    is_served,
    kept_beside,
)
from gr_pipeline.holders.clients import archive_org_client
from gr_pipeline.ledger import paths, transitions
from gr_pipeline.ledger.config import Publishing
from gr_pipeline.ledger.due import unsent_versions
from gr_pipeline.ledger.record import GRInfo, ItemFile
from gr_pipeline.ledger.remote import Item, Origin, Receiver, RemoteFile
from gr_pipeline.ledger.versions import (
    Version,
    first_version,
    is_outranked_by_item,
    versions_of,
    wanted_versions,
    with_unreadable_item,
    without_item,
)
from gr_pipeline.workspace import pdf_files

_ASK = "No upload can mend that; write to info@archive.org."
HOW_TO_IGNORE = "If they hold none of this archive's documents, list them in `ignore_items` in archive.toml."
ITEM_MISSING = "item_missing"
_UNREADABLE = ("item_dark", "item_deleted")
_UNTIL_THE_NEXT_RUN = timedelta(0)


def in_the_way(identifiers: Iterable[str], publish: Publishing) -> list[str]:
    """Of items that no row names, those that may be this archive's documents under other names."""
    ours = (it for it in identifiers if it.startswith(publish.item_prefix))
    return sorted(it for it in ours if not any(fnmatchcase(it, other) for other in publish.ignore_items))


class ItemHolder(Holder):
    """The archive's items on archive.org."""

    name = "archive.org"
    label = "archive"
    explanations: ClassVar = {
        "archive_missing": Explanation("is not on archive.org", queued=UPLOADED_AGAIN),
        "archive_mismatch": Explanation("has other bytes on archive.org", queued=UPLOADED_AGAIN),
        "item_missing": Explanation("does not exist on archive.org", queued=UPLOADED_AGAIN),
        "item_stuck": Explanation("waits for a task that is stuck on archive.org", _ASK),
        "item_dark": Explanation("has been withdrawn by archive.org", _ASK),
        "item_deleted": Explanation("has been deleted from archive.org", _ASK),
    }
    _may_create_items = False  # until the collection is known to have none that awaits `adopt`

    def is_known_to_have(self, version: Version) -> bool:
        return version.is_in_item or (version.is_first and _was_adopted(version.record))

    def to_check(self, record: GRInfo) -> list[Version]:
        """An item without a document is a claim too, and the first version stands for it."""
        if not record.archive.ok:
            return []
        return [it for it in wanted_versions(record) if it.is_in_item] or [first_version(record)]

    def may_yet_appear(self, version: Version) -> bool:
        was_refused = version.record.archive.fault == "record"  # so the last try sent nothing
        return not was_refused and super().may_yet_appear(version)

    def item_may_yet_appear(self, record: GRInfo) -> bool:
        return record.archive.ok and all(map(self.may_yet_appear, wanted_versions(record)))

    def item(self, record: GRInfo) -> Item | None:
        """The row's item, or None if it is believed not to exist."""
        read = partial(self._read, record)
        if self._context.was_given("archive.org") and not record.archive.identifier:
            return read()  # a client of the user's own need not know the collection
        return self.witnessed(read, lambda item: [] if item else [first_version(record)])

    def offers(self, version: Version, *, search: bool) -> Iterator[Offer]:
        record, is_known = version.record, self.is_known_to_have(version)
        if not (search or is_known):
            return
        if version.sha256:
            yield Offer(self._address(record, version.item_file_name), version.url)
            return
        item = self.item(record) if is_known else self._read(record)
        file = item and self._first_document(version, item)
        if file:
            yield Offer(self._address(record, file.name), record.source_url, partial(_is_listed_as, file))
        elif is_known:
            self._check_that_it_lacks(record, version.item_file_name)

    def fetch(self, address: str, receiver: Receiver) -> Origin:
        return archive_org_client(self._context).fetch(address, receiver)

    def note_what_it_holds(self, record: GRInfo) -> None:
        """Record the versions that the item has already, so that nobody fetches them for an upload."""
        item = self._read(record)
        if item and any(item.holding(version.pdf) for version in unsent_versions(record)):
            self._record_item(record, item, [])

    def create_without_document(self, record: GRInfo) -> bool:
        """Make an item that has only the row. Returns False if the item exists already."""
        item = self._item_to_change(record)
        if item is None:
            ending = "row.json" if record.ending == "json" else "json"  # never the document's own name
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder) / f"{record.key}.{ending}"
                path.write_bytes(record.to_line() + b"\n")
                self._upload(record, path.name, path)
        self._record_item(record, item, [])
        return item is None

    def item_to_link(self, record: GRInfo) -> Item:
        item = self._item_to_change(record)
        if item is None:
            raise RecordFault(ITEM_MISSING, "the item does not exist; run `audit --remote --repair`")
        if record.archive.is_inherited and not (item.pending or item.pdfs):
            # The predecessors took "the item exists" for "the PDF is uploaded".
            for finding in self.find([first_version(record)]):
                self.record(finding)
            raise RecordFault("archive_missing", "the item has no PDF; the next weekly run uploads it")
        return item

    def link(self, record: GRInfo, item: Item) -> None:
        """Make the item name the row's capture. A change shows at once, so it is read back."""
        if item.wayback_url != record.wayback.url:
            archive_org_client(self._context).set_wayback_url(item, record.wayback.url)
            changed = self._read(record)
            if changed is None or changed.wayback_url != record.wayback.url:
                raise ServiceFailure("link_not_shown", "archive.org took the link, and does not show it")
        self._session.change(record.unique_code, transitions.linked)
        self._record_proofs(record.unique_code, item)

    def _send(self, versions: Sequence[Version]) -> bool:
        """They are versions of one GR, and are on this machine."""
        key = versions[0].record.unique_code
        item, has_uploaded = self._item_to_change(versions[0].record), False
        _wait_for_ingest(item, versions[0].record.ending)
        for version in versions:
            record, path = self._session.ledger.get(key), self._session.workspace.file(version.home_path)
            held = item and item.holding(pdf_files.fingerprint(path))
            if held:
                name = held.name
            else:
                name = self._name_for(version, record, item)
                self._upload(record, name, path)
            files = [ItemFile(name=name, sha256=version.sha256 or "")]
            self._record_item(record, item, files, is_first_upload=not has_uploaded)
            has_uploaded |= not held
        return has_uploaded

    def _name_for(self, version: Version, record: GRInfo, item: Item | None) -> str:
        main = paths.document_name(record, version.pdf.path)
        ours = {file.name for file in record.archive.files}
        listed = {file.name for file in item.files} if item else set()
        if not version.is_first:
            ours.add(main)  # it is kept for the first version
        name = free_name(main, version.sha256 or "", (ours | listed).__contains__)
        if item or record.archive.identifier:
            self._check_that_it_lacks(record, name)
        if main in listed - ours:
            self._session.result.warn(f"{record.unique_code}: {kept_beside(self.name, main, name)}")
        return name

    def _look(self, versions: Sequence[Version]) -> list[Finding]:
        """They are versions of one GR."""
        record = versions[0].record
        whole = partial(Finding, first_version(record), place=self._identifier(record))
        try:
            item = self._read(record)
        except RecordFault as fault:
            return [whole("blocked", fault=fault.code)]
        except Busy as busy:
            if busy.code != "item_being_created":
                raise
            return [whole("pending")]
        if item is None and self.item_may_yet_appear(record):
            return [whole("pending")]
        if item is None:
            return [whole("missing", fault=ITEM_MISSING)]
        return [self._look_in(item, version) for version in versions if self.is_known_to_have(version)]

    def _look_in(self, item: Item, version: Version) -> Finding:
        held, local = item.holding(version.pdf), None
        if not held:
            local = self._local_prints(version)
            held = item.holding(local or version.pdf)
        if held:
            return Finding(version, "verified", held.name, item=item)
        name, verdict = version.item_file_name, self._verdict(item, version, local)
        finding = Finding(version, verdict, f"{item.identifier}/{name}", item=item)
        if finding.is_loss and item.stuck:
            return replace(finding, verdict="blocked", fault="item_stuck")
        if verdict == "mismatch" and is_outranked_by_item(version.record, version.sha256):
            return replace(finding, verdict="blocked", fault="imported_mismatch")
        return finding

    def _verdict(self, item: Item, version: Version, local: paths.Fingerprint | None) -> Verdict:
        """For a version whose checksum the item does not list."""
        if version.sha256 is None and self._first_document(version, item):
            return "unverified"
        if item.pending and not item.stuck:
            return "pending"
        file = item.file(version.item_file_name)
        if file is None:
            return "missing"
        is_comparable = (file.sha1 and (local or paths.recorded_sha1(version.pdf))) or (file.md5 and local)
        return "mismatch" if is_comparable else "unverified"

    def _local_prints(self, version: Version) -> paths.Fingerprint | None:
        """Some files list only an MD5, which the ledger lacks."""
        workspace = self._session.workspace
        if not (version.sha256 and pdf_files.is_here(workspace, version.home_path)):
            return None
        prints = pdf_files.fingerprint(workspace.file(version.home_path))
        return prints if prints.sha256 == version.sha256 else None

    def _corrected(self, version: Version, finding: Finding, at: datetime) -> GRInfo:
        if finding.fault == ITEM_MISSING:
            return without_item(version.record, at)
        if finding.fault in _UNREADABLE:
            return with_unreadable_item(version.record, at)
        record = super()._corrected(version, finding, at)
        named = record.archive.wayback_url
        is_unchanged = named == finding.version.record.archive.wayback_url  # since the item was read
        if finding.item and named and is_unchanged and finding.item.wayback_url != named:
            archive = record.archive.with_changes(wayback_url=finding.item.wayback_url)
            return transitions.changed(record, at, archive=archive)
        return record

    def _shows_landmark(self) -> bool:
        collection = archive_org_client(self._context).item(self._context.conventions.item_collection)
        return collection is not None and bool(collection.metadata)

    def _check_by_name(self, missing: list[Finding]) -> None:
        for finding in missing:
            self._check_that_it_lacks(finding.version.record, finding.version.item_file_name)

    def _check_that_it_lacks(self, record: GRInfo, name: str) -> None:
        if is_served(self.fetch, self._address(record, name)):
            raise ServiceFailure("short_listing", f"archive.org serves {name}, and does not list it")

    def _first_document(self, version: Version, item: Item) -> RemoteFile | None:
        """The file under the GR's name, or else a PDF that is none of its known versions."""
        known = {file.name for file in version.record.archive.files}
        others = item.pdfs
        if version.record.source:  # whose item may also hold the document's further files
            rows = self._session.ledger.relatives(version.record.base_key)
            if len(rows) > 1 or len(others) > 1:
                others = [file for file in others if unquote(version.url).endswith(f"/{file.name}")]
        candidates = [item.file(version.item_file_name), *others]
        return next((file for file in candidates if file and file.name not in known), None)

    def _item_to_change(self, record: GRInfo) -> Item | None:
        item = self.item(record)
        if item is None and self.item_may_yet_appear(record):
            raise Deferred("item_pending", "the last upload is not visible yet", wait=_UNTIL_THE_NEXT_RUN)
        return item

    def _read(self, record: GRInfo) -> Item | None:
        return archive_org_client(self._context).item(self._identifier(record))

    def _upload(self, record: GRInfo, name: str, path: Path) -> None:
        if not (record.archive.identifier or self._may_create_items):
            self._check_all_are_adopted()
            self._may_create_items = True
        metadata = self._context.conventions.item_metadata(record)
        archive_org_client(self._context).upload(self._identifier(record), name, path, metadata)

    def _check_all_are_adopted(self) -> None:
        """Raise if an item has the archive's prefix and no row names it, since an upload might repeat it."""
        context, source = self._context, self._context.conventions
        if not source.matches_items:
            return
        is_real = not context.was_given(self.name)  # a client of the user's own need not know the collection
        query = source.item_collection
        if is_real:  # a shared collection has millions of items
            query += f" AND identifier:{source.item_prefix}*"
        self._refuse_unnamed(query)
        if is_real and not self._shows_landmark():
            detail = "archive.org does not show the collection either, so its empty search proves nothing"
            raise ServiceFailure("all_copies_missing", detail)
        self._refuse_unnamed(query)  # an outage may have ended in between

    def _refuse_unnamed(self, query: str) -> None:
        unnamed = set(archive_org_client(self._context).identifiers(query))
        if unnamed:
            with self._session.ledger.lock:
                unnamed.difference_update(map(self._identifier, self._session.ledger))
        items = in_the_way(unnamed, self._context.config.publish)
        if items:
            raise StopStage(
                "items_to_adopt",
                f"no row names {len(items):,} of the collection's items, such as {items[0]}, so uploads "
                f"wait. Run `gr-pipeline monthly`, then `gr-pipeline adopt`. {HOW_TO_IGNORE}",
            )

    def _record_item(
        self, record: GRInfo, item: Item | None, files: list[ItemFile], *, is_first_upload: bool = True
    ) -> None:
        """Metadata that is sent with an upload counts only if that upload creates the item."""
        if item:
            link, files = item.wayback_url, [*_held_in(item, record), *files]
        elif is_first_upload:
            link = str(self._context.conventions.item_metadata(record).get("wayback_url", ""))
        else:
            link = record.archive.wayback_url or ""
        identifier = self._identifier(record)
        url = paths.item_url(self._context.settings.archive_url, identifier)
        self._session.change(
            record.unique_code,
            lambda row, at: transitions.archived(
                row, identifier=identifier, url=url, files=files, wayback_url=link, at=at
            ),
        )
        if item:
            self._record_proofs(record.unique_code, item)

    def _record_proofs(self, key: str, item: Item) -> None:
        """Record what an item that was read for another purpose proves."""
        for version in versions_of(self._session.ledger.get(key)):
            held = item.holding(version.pdf)
            if held and version.is_in_item and not version.copy(self.name).verified_on:
                self.record(Finding(version, "verified", held.name))

    def _identifier(self, record: GRInfo) -> str:
        return paths.identifier(record, self._context.conventions)

    def _address(self, record: GRInfo, name: str) -> str:
        return paths.item_file_url(self._context.settings.archive_url, self._identifier(record), name)


def _was_adopted(record: GRInfo) -> bool:
    """Whether a listing of the collection has shown an item that no run has read yet."""
    archive = record.archive
    return bool(archive.identifier) and not (archive.ok or archive.retracted_at)


def _is_listed_as(file: RemoteFile, received: Received) -> bool:
    if file.sha1:
        return file.sha1 == received.prints.sha1
    return file.md5 == received.prints.md5


def _held_in(item: Item, record: GRInfo) -> list[ItemFile]:
    """The versions that the item has. An inherited row lists none of its files."""
    files = []
    for version in versions_of(record):
        held = item.holding(version.pdf)
        if held and version.sha256:
            files.append(ItemFile(name=held.name, sha256=version.sha256))
    return files


def _wait_for_ingest(item: Item | None, ending: str) -> None:
    """A file that archive.org is still taking in may be ours, and must be neither repeated nor replaced."""
    if item and item.stuck:
        raise RecordFault("item_stuck", "a task of the item is stuck; write to info@archive.org")
    if item and (item.pending or any(_is_unhashed(file, ending) for file in item.files)):
        raise Deferred("item_pending", "archive.org is still working on the item", wait=_UNTIL_THE_NEXT_RUN)


def _is_unhashed(file: RemoteFile, ending: str) -> bool:
    """The item's list of its own files never has a hash."""
    return file.name.lower().endswith(f".{ending}") and not (file.md5 or file.name.endswith("_files.xml"))
