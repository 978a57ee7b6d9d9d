"""Getting a GR's PDF onto this machine, from the first place that has the right bytes."""

import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from gr_pipeline.domain import paths, transitions
from gr_pipeline.domain.breaker import Breaker
from gr_pipeline.domain.capture import Capture
from gr_pipeline.domain.conventions import conventions_of
from gr_pipeline.domain.errors import Deferred, Failure, Interrupted, RecordFault, ServiceFailure, StopStage
from gr_pipeline.domain.listing import plain_path
from gr_pipeline.domain.paths import Fingerprint
from gr_pipeline.domain.record import Download, GRInfo, Place
from gr_pipeline.domain.transfer import Origin, Receiver
from gr_pipeline.domain.versions import Version, version_with
from gr_pipeline.runtime.session import Session
from gr_pipeline.storage import pdf_files
from gr_pipeline.storage.partial import PartFile

ELSEWHERE: tuple[Place, ...] = ("hub", "archive.org", "portal", "wayback")
CHEAPEST_FIRST: tuple[Place, ...] = ("local", *ELSEWHERE)
PORTAL_FIRST: tuple[Place, ...] = ("portal", "local", "hub", "archive.org", "wayback")
BYTES_LOST = "bytes_lost"


@dataclass(frozen=True)
class _Address:
    fetch: Callable[[str, Receiver], Origin]
    name: str  # an address, or a path in the dataset
    stands_for: str  # the portal's address of these bytes


class PdfFetcher:
    """Fetches PDFs into the workspace, and checks each against its row."""

    def __init__(self, session: Session, *, search: bool = True) -> None:
        """With `search`, archive.org and Wayback are also asked for copies that the row does not name."""
        self._session, self._context, self._workspace = session, session.context, session.workspace
        self._search = search
        self.find_capture: Callable[[str, str], Capture | None] | None = None  # in place of a plain lookup
        # Raises for new bytes from the portal that must not be believed.
        self.vet: Callable[[Version, Fingerprint], None] = lambda _version, _prints: None
        self._breakers: dict[Place, Breaker] = defaultdict(Breaker)

    def ensure_local(self, version: Version, sources: Sequence[Place] = CHEAPEST_FIRST) -> Download:
        """Have a version on disk and tell its row. Where a hash is recorded, only those bytes will do.

        Raises `RecordFault` with the code `BYTES_LOST` only if every place has answered.
        """
        found, record = self._first_of(sources, version), version.record
        key, sha256 = record.unique_code, version.sha256
        named = record.lfs_path if version.is_first else version.pdf.path
        seen_on_hub = {"on_hub": True} if found.on_hub else {}
        if sha256 is None:
            self._session.change(key, lambda row, at: transitions.downloaded(row, found, at))
            self._compare_with_capture(record, found)
        elif (seen_on_hub and not version.pdf.on_hub) or found.path != named:
            self._session.change(
                key,
                lambda row, at: transitions.version_changed(row, sha256, at, path=found.path, **seen_on_hub),
            )
        return found

    def fetch_current(self, record: GRInfo, url: str) -> Download:
        """Whatever one of the GR's addresses gives now, stored without replacing any other bytes."""
        return self._first_of(("portal",), Version(record, 0, Download(url=url)))

    def _compare_with_capture(self, record: GRInfo, found: Download) -> None:
        """Only a warning, since Wayback's digest may be that of a compressed body."""
        if record.wayback.ok and record.wayback.archive_sha1 not in ("", found.hash):
            self._session.result.warn(
                f"{record.unique_code}: the PDF from {found.source} does not have its capture's digest. "
                f"It may have changed; compare it with {record.wayback.url}"
            )

    def _first_of(self, sources: Sequence[Place], version: Version) -> Download:
        failures: dict[Place, Failure] = {}
        self._workspace.file(version.home_path)  # a bad path must not pass for lost bytes
        if sources[0] == "portal":
            self._breakers["portal"].reset()  # then the stage's own breaker decides when the portal is down
        for source in sources:
            try:
                found = self._local(version) if source == "local" else self._from(source, version)
            except Failure as failure:
                if isinstance(failure, StopStage) and (source == "portal" or failure.code == "disk_full"):
                    raise
                if sources[0] == "portal" == source and not isinstance(failure, RecordFault):
                    raise  # another place may hold an older version, so wait for the portal's answer
                failures[source] = failure
            else:
                if found:
                    return found
        raise _verdict(failures, version, patient=self._session.mode == "backfill")

    def _local(self, version: Version) -> Download | None:
        place = version.recorded_path
        if not (place and (path := self._workspace.file(place)).is_file()):
            return None
        prints = pdf_files.fingerprint(path)
        _check(path, prints, version)
        return described(prints, place, "local", version.url)

    def _from(self, source: Place, version: Version) -> Download | None:
        failure: Failure | None = None
        for address in self._addresses(source, version):
            try:
                with self._unless_down(source):
                    return self._fetch(source, address, version)
            except RecordFault as fault:
                failure = failure or fault
        if failure:
            raise failure
        return None

    def _addresses(self, source: Place, version: Version) -> Iterator[_Address]:
        context, record = self._context, version.record
        if source == "portal":
            for url in dict.fromkeys(_portal_urls(version)):
                yield _Address(context.source.fetch, url, url)
        elif source == "hub" and context.has("dataset"):
            is_inherited = version.sha256 is None and version.recorded_path
            for path in (
                version.hub_candidates
                if is_inherited
                else dict.fromkeys((version.hub_path, version.home_path))
            ):
                yield _Address(context.dataset.fetch, path, record.source_url)
        elif source == "archive.org" and (self._searches("items") or record.item_has_document):
            url = version.item_file_url(context.settings.archive_url, context.conventions)
            yield _Address(context.items.fetch, url, record.source_url)
        elif source == "wayback":
            yield from self._captures(version)

    def _searches(self, service: str) -> bool:
        return self._search and self._context.wants(service)

    def _captures(self, version: Version) -> Iterator[_Address]:
        record, captures = version.record, self._context.captures
        known = version.capture if version.capture.ok else record.wayback
        if stored := known.content_url if known.ok else "":
            captured = plain_path(stored.partition("id_/")[2])
            stands_for = next((url for url in record.urls if plain_path(url) == captured), record.source_url)
            yield _Address(captures.fetch, stored, stands_for)
        for url in (
            filter(None, [version.url] if version.pdf.ok else record.urls[::-1])
            if self._searches("captures")
            else ()
        ):
            with self._unless_down("wayback"):
                capture = (self.find_capture or captures.find)(url, version.pdf.hash)
            if (
                capture
                and (raw := capture.for_ledger(self._context.settings.wayback_url).content_url) != stored
            ):
                yield _Address(captures.fetch, raw, url)

    @contextmanager
    def _unless_down(self, source: Place) -> Iterator[None]:
        """Leave a place alone once it is down, or each record would wait for its timeout."""
        if (breaker := self._breakers[source]).is_tripped:
            raise ServiceFailure("service_down", f"{source} has failed {breaker.limit} times in a row")
        try:
            yield
        except (ServiceFailure, StopStage) as failure:
            breaker.failed(for_good=isinstance(failure, StopStage))
            raise
        except RecordFault:
            breaker.reset()
            raise
        breaker.reset()

    def _fetch(self, source: Place, address: _Address, version: Version) -> Download:
        session = self._session
        if session.byte_budget is not None and session.bytes_downloaded >= session.byte_budget:
            raise Interrupted
        check_room(session)
        if source == "portal":
            self._context.check_files_are_kept()
        home = self._workspace.file(version.home_path)
        part = PartFile(home, source, self._context.conventions.largest_file)
        started, outcome = session.now(), "interrupted"
        try:
            origin, prints = _receive(address, part, version)
            if source == "portal" and version.sha256 is None:
                with _discarding(part):
                    self.vet(version, prints)
            place = self._store(part.path, prints, version)
            outcome = "ok"
        except Failure as failure:
            outcome = failure.code
            raise
        finally:
            session.bytes_downloaded += part.received
            if session.files:
                times = {"start": started.isoformat(), "end": session.now().isoformat()}
                facts = {"url": address.name, "source": source, "bytes": part.received, "outcome": outcome}
                session.files.add_download(unique_code=version.record.unique_code, **facts, **times)
        for other in ELSEWHERE:  # also what a source that broke off has left
            PartFile(home, other).discard()
        learnt = {
            "etag": origin.etag,
            "last_modified": origin.last_modified,
            "on_hub": address.name == place,
        }
        found = described(prints, place, source, address.stands_for)
        return found.with_changes(**{name: value for name, value in learnt.items() if value})

    def _store(self, finished: Path, prints: Fingerprint, version: Version) -> str:
        record = version.record
        if same := version_with(record, prints.sha256):
            place = same.home_path
            path = self._workspace.file(place)
            if path.is_file() and not pdf_files.has_bytes(path, prints.sha256):
                pdf_files.set_aside(self._workspace, place)
        elif record.download.ok and not version.is_first:
            # The first version may be absent from this machine, and its name is still taken.
            place = paths.beside(paths.pdf_path(record), prints.sha256)
        else:
            place = self._first_place(record, prints.sha256)
        return pdf_files.store(self._workspace, finished, place, prints.sha256)

    def _first_place(self, record: GRInfo, sha256: str) -> str:
        """The canonical path, unless the row already names a file with these bytes."""
        workspace, named, canonical = self._workspace, record.lfs_path, paths.pdf_path(record)
        if (
            named
            and pdf_files.is_here(workspace, named)
            and pdf_files.has_bytes(workspace.file(named), sha256)
        ):
            return named
        if pdf_files.is_broken(workspace, canonical):
            pdf_files.set_aside(workspace, canonical)
        return canonical


def check_room(session: Session) -> None:
    if session.workspace.free_mb() < (least := session.context.settings.min_free_mb):
        raise StopStage("disk_full", f"under {least:,} MB are free. Free some, or lower GR_MIN_FREE_MB.")


def peek(
    fetch: Callable[[str, Receiver], Origin], url: str, of: GRInfo | None = None, *, whole: bool = True
) -> Fingerprint:
    """The hashes of what an address gives. Nothing is kept. With `whole`, anything but a whole file raises.

    The record that it is `of` says what type and size the file may have; by default, those of a GR's PDF.
    """
    rules, ending = (of.conventions, of.ending) if of else (conventions_of(), "pdf")
    with tempfile.TemporaryDirectory() as folder:
        part = PartFile(Path(folder) / "peek", "remote", rules.largest_file)
        fetch(url, part)
        if whole:
            pdf_files.check_whole(part.path, ending, rules)
        return pdf_files.fingerprint(part.path)


def _portal_urls(version: Version) -> list[str]:
    record = version.record
    if version.pdf.ok or version.pdf.url:
        return [version.url, record.newest_url] if version.sha256 else [version.url]
    return [record.newest_url, *(revision.url for revision in record.revisions if revision.alongside)]


def _receive(address: _Address, part: PartFile, version: Version) -> tuple[Origin, Fingerprint]:
    origin = address.fetch(address.name, part)
    prints = pdf_files.fingerprint(part.path)
    try:
        _check(part.path, prints, version)
    except RecordFault:
        part.discard()
        if part.received < prints.size:  # what an earlier run left may be at fault, and not the source
            return _receive(address, part, version)
        raise
    return origin, prints


@contextmanager
def _discarding(part: PartFile) -> Iterator[None]:
    try:
        yield
    except Failure:
        part.discard()
        raise


def _check(path: Path, prints: Fingerprint, version: Version) -> None:
    if version.sha256 is None:
        pdf_files.check_whole(path, version.record.ending, version.record.conventions)
    elif prints.sha256 != version.sha256:
        raise RecordFault("other_bytes", f"its SHA-256 is {prints.sha256[:12]}...")


def described(prints: Fingerprint, path: str, source: Place, url: str) -> Download:
    return Download(
        path=path, sha256=prints.sha256, hash=prints.sha1_base32, size=prints.size, source=source, url=url
    )


def _verdict(failures: dict[Place, Failure], version: Version, *, patient: bool) -> Failure:
    """For a GR that was never downloaded the other places are only a chance, which `patient` waits for."""
    summary = "; ".join(f"{source}: {failure.code}" for source, failure in failures.items())
    unanswered = [failure for failure in failures.values() if not isinstance(failure, RecordFault)]
    if not version.pdf.ok and (portal := failures.get("portal")):
        return Deferred(unanswered[0].code, summary, wait=timedelta()) if patient and unanswered else portal
    if unanswered:
        return ServiceFailure(unanswered[0].code, summary)
    wanted = f"SHA-256 {version.sha256}" if version.sha256 else "the PDF"
    return RecordFault(BYTES_LOST, f"no place has {wanted} ({summary or 'none could be asked'})")
