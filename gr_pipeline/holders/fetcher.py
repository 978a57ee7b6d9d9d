"""Getting a GR's PDF onto this machine, from the first place that has bytes which may be believed."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

from gr_pipeline.errors import (
    Deferred,
    Failure,
    HostBlocked,
    Interrupted,
    RecordFault,
    ServiceFailure,
    StopStage,
)
from gr_pipeline.holders.archive_org.holder import ItemHolder
from gr_pipeline.holders.base import Fetch, Holder, Offer, Received
from gr_pipeline.holders.hub.holder import DatasetHolder
from gr_pipeline.holders.vetting import SharedFiles, Vetting, still_served
from gr_pipeline.holders.wayback.holder import CaptureHolder
from gr_pipeline.ledger import paths, transitions
from gr_pipeline.ledger.holders import HOLDERS
from gr_pipeline.ledger.paths import Fingerprint
from gr_pipeline.ledger.record import Download, GRInfo, Place
from gr_pipeline.ledger.versions import Version, first_version, unfetched_version, version_with
from gr_pipeline.net.pacing import Breaker
from gr_pipeline.run.session import Session
from gr_pipeline.run.stage_loop import StageLoop
from gr_pipeline.workspace import pdf_files
from gr_pipeline.workspace.pdf_files import PartFile

BYTES_LOST = "bytes_lost"
_WITNESS_HOLDS = timedelta(minutes=5)
# Any place will do for recorded bytes, so the cheapest is first.
_FOR_RECORDED_BYTES: tuple[Place, ...] = ("local", "hub", "archive.org", "portal", "wayback")
# Without a hash the places nearest to the source are first, and a local file, which may be anything, is last.
_FOR_A_NEW_GR: tuple[Place, ...] = ("portal", "archive.org", "wayback", "hub", "local")
_FOR_AN_INHERITED_GR: tuple[Place, ...] = ("archive.org", "portal", "wayback", "hub", "local")


class _Nowhere(RecordFault):
    """Every place has answered, and none gave the PDF."""

    def __init__(self, detail: str, by_portal: Failure | None) -> None:
        super().__init__(BYTES_LOST, detail)
        self.portal_denies_it = by_portal is not None and by_portal.code != "other_bytes"


@dataclass(frozen=True)
class _Arrival:
    file: Received
    place: Place
    offer: Offer
    part: PartFile


class PdfFetcher:
    """Fetches PDFs into the workspace, and checks each against its row."""

    def __init__(
        self,
        session: Session,
        loop: StageLoop | None = None,
        queue: Sequence[str] = (),
        *,
        search: bool = True,
    ) -> None:
        """With `search`, archive.org and Wayback are also asked for copies that the row does not name."""
        self._session, self._context, self._workspace = session, session.context, session.workspace
        self.captures = CaptureHolder(session)
        holders = (ItemHolder(session), self.captures, DatasetHolder(session))
        self._holders: dict[Place, Holder] = {it.name: it for it in holders if it.can_be_asked}
        self._search, self._vetting = search, Vetting(session, loop, queue)
        self._shared = SharedFiles(session)
        self._portal_asked: tuple[datetime, bool] | None = None
        self._breakers: dict[Place, Breaker] = defaultdict(Breaker)

    def ensure_local(self, version: Version, places: Sequence[Place] | None = None) -> Download:
        """Have a version on disk and tell its row. Where a hash is recorded, only those bytes will do.

        Raises `RecordFault` with the code `BYTES_LOST` only if every place has answered.
        """
        found = self._first_of(places or _places_for(version), version)
        key, sha256 = version.record.unique_code, version.sha256
        if sha256 is None:
            return self._record_first(version, found)
        pdf = self._keep(found, version)
        named = version.record.lfs_path if version.is_first else version.pdf.path
        learnt: dict[str, object] = {"path": pdf.path}
        if pdf.on_hub:
            learnt["on_hub"] = True
        if pdf.path != named or (pdf.on_hub and not version.pdf.on_hub):
            self._session.change(key, lambda row, at: transitions.version_changed(row, sha256, at, **learnt))
        return pdf

    def recover(self, version: Version) -> bool:
        """As `ensure_local`, but if the bytes are gone the row says so, and the run fails.

        Returns whether they are here. A first version that is gone is downloaded afresh.
        """
        key = version.record.unique_code
        try:
            self.ensure_local(version)
        except _Nowhere as fault:
            if version.sha256 is None:
                raise
            self._give_up(version, fault)
        else:
            return True
        if version.is_first:
            try:
                self.ensure_local(first_version(self._session.ledger.get(key)), ("portal",))
            except Failure as failure:
                self._session.result.warn(f"{key} could not be downloaded afresh ({failure}). It stays due.")
        return False

    def fetch_current(self, record: GRInfo, url: str) -> Download:
        """Whatever one of the GR's addresses gives now, stored without replacing any other bytes."""
        unknown = unfetched_version(record, url)
        return self._keep(self._first_of(("portal",), unknown), unknown)

    def _give_up(self, version: Version, fault: _Nowhere) -> None:
        """Bytes before claims: the row stops naming bytes that no holder lists either."""
        key, sha256 = version.record.unique_code, version.sha256 or ""
        for name in version.claimed:
            if name not in self._holders:
                raise ServiceFailure("holder_not_set", f"{name} has the PDF, and its settings are missing")
        for holder in self._holders.values():
            if any(it.sha256 == sha256 for it in holder.to_check(version.record)):
                for finding in holder.find([version]):
                    if finding.is_present or finding.verdict == "pending":
                        raise ServiceFailure("not_served", f"{holder.name} may have it; {fault.detail}")
                    holder.record(finding)
        if fault.portal_denies_it and not self._portal_serves():
            raise ServiceFailure("no_proof", f"the portal gives no other PDF either; {fault.detail}")
        self._session.change(key, lambda row, at: transitions.bytes_lost(row, sha256, fault, at))
        message = f"{fault.detail}. The row keeps that hash in lost_sha256, and the GR is due again."
        self._session.result.problem(key, BYTES_LOST, message, makes="failed")

    def _record_first(self, version: Version, found: _Arrival | Download) -> Download:
        """Give the row its first hash. If a holder has other bytes than the source, both are versions."""
        session, key = self._session, version.record.unique_code
        if not (isinstance(found, _Arrival) and found.place == "portal"):
            pdf = self._keep(found, version)
            session.change(key, lambda row, at: transitions.downloaded(row, pdf, at))
            self._compare_with_capture(version, pdf)
            return pdf
        try:
            earlier = self._other_version(version, found.file)
        except Failure:
            found.part.discard()
            raise
        first = self._keep(earlier or found, version, spare=found.part)
        record = session.change(key, lambda row, at: transitions.downloaded(row, first, at))
        if earlier:
            url = found.offer.stands_for
            later = self._keep(found, unfetched_version(record, url))
            session.change(key, lambda row, at: transitions.later_version(row, url, later, at))
            session.result.warn(f"{key}: {earlier.place} has other bytes than the portal. Both are versions.")
        return first

    def _compare_with_capture(self, version: Version, pdf: Download) -> None:
        """Only a warning, since Wayback's digest may be that of a compressed body."""
        capture = version.capture
        if capture.ok and pdf.source != "wayback" and capture.archive_sha1 not in ("", pdf.hash):
            self._session.result.warn(
                f"{version.record.unique_code}: the PDF from {pdf.source} does not have its capture's "
                f"digest. The capture may be of another version: {capture.url}"
            )

    def _other_version(self, version: Version, from_source: Received) -> _Arrival | None:
        """The PDF of a holder that is known to have the GR, if it is not the source's."""
        for place, holder in self._holders.items():
            if not holder.is_known_to_have(version):
                continue
            try:
                offer = next(holder.offers(version, search=False), None)
                if offer is None or offer.is_listed(from_source):
                    continue
                arrival = self._from(place, version, agreeing=from_source.prints)
            except RecordFault:  # such as an item that archive.org has withdrawn
                continue
            if arrival and arrival.file.prints != from_source.prints:
                return arrival
        return None

    def _first_of(self, places: Sequence[Place], version: Version) -> _Arrival | Download:
        failures: dict[Place, Failure] = {}
        self._workspace.file(version.home_path)  # a bad path must not pass for lost bytes
        for place in places:
            try:
                if place != "local":
                    found: _Arrival | Download | None = self._from(place, version)
                elif version.sha256 or not _unanswered(failures):
                    found = self._local(version)
                else:
                    continue
            except Failure as failure:
                if self._must_wait_for(place, version, failure):
                    raise
                failures[place] = failure
            else:
                if found and version.sha256 is None and "portal" in failures:
                    self._compare_with_portal_later(version.record)
                if found:
                    return found
        raise _overall_failure(failures, version, patient=self._session.mode == "backfill")

    def _compare_with_portal_later(self, record: GRInfo) -> None:
        """A holder's PDF stands in for the portal's. If that is only down, it may have another version."""
        session = self._session
        if not self._portal_serves():
            session.watchlist.resized.setdefault(record.unique_code, 0)
            session.result.warn("The portal may be down, so PDFs from elsewhere are compared with it later.")

    def _portal_serves(self) -> bool:
        """The witness for a 404 from the portal. Its answer holds for a few minutes."""
        now = self._session.now()
        if self._portal_asked is None or now - self._portal_asked[0] > _WITNESS_HOLDS:
            witness = still_served(self._session, self._session.ledger.newest_first())
            self._portal_asked = now, witness is not None
        return self._portal_asked[1]

    def _must_wait_for(self, place: Place, version: Version, failure: Failure) -> bool:
        if isinstance(failure, StopStage) and (place == "portal" or failure.code == "disk_full"):
            return True
        return not isinstance(failure, RecordFault) and self._is_awaited(place, version)

    def _is_awaited(self, place: Place, version: Version) -> bool:
        """Without a hash, the next place may have another version than this one, which must answer first."""
        if version.sha256:
            return False
        if place in self._holders:
            return self._holders[place].is_known_to_have(version)
        return not version.pdf.ok

    def _local(self, version: Version) -> Download | None:
        place = version.recorded_path
        if not (place and self._workspace.file(place).is_file()):
            return None
        prints = pdf_files.fingerprint(self._workspace.file(place))
        _check(self._workspace.file(place), prints, version)
        return described(prints, place, "local", version.url)

    def _from(self, place: Place, version: Version, agreeing: Fingerprint | None = None) -> _Arrival | None:
        """The first of a place's addresses that gives the version."""
        holder = self._holders.get(place)
        fetch: Fetch
        if holder:
            fetch, offers = holder.fetch, holder.offers(version, search=self._search)
        elif place == "portal":
            fetch, offers = partial(self._shared.fetch_for, version.record), _portal_offers(version)
        else:
            return None
        faults: list[RecordFault] = []
        if self._is_awaited(place, version):
            self._breakers[place].reset()  # then the stage's own breaker decides when it is down
        with self._unless_down(place):
            for offer in offers:
                try:
                    return self._fetch(place, fetch, offer, version, agreeing)
                except RecordFault as fault:
                    faults.append(fault)
            if not faults:
                return None
            if holder and version.sha256 is None and holder.is_known_to_have(version):
                _check_that_it_is_gone(holder, version, faults[0])
            raise faults[0]

    @contextmanager
    def _unless_down(self, place: Place) -> Iterator[None]:
        """Leave a place alone once it is down, or each record would wait for its timeout."""
        breaker = self._breakers[place]
        if breaker.is_tripped:
            raise ServiceFailure("service_down", f"{place} has failed {breaker.limit} times in a row")
        try:
            yield
        except HostBlocked:
            raise
        except (ServiceFailure, StopStage) as failure:
            breaker.failed(for_good=isinstance(failure, StopStage))
            raise
        except RecordFault:
            breaker.reset()
            raise
        breaker.reset()

    def _fetch(
        self, place: Place, fetch: Fetch, offer: Offer, version: Version, agreeing: Fingerprint | None
    ) -> _Arrival:
        session = self._session
        if session.byte_budget is not None and session.bytes_downloaded >= session.byte_budget:
            raise Interrupted
        check_room(session)
        if place == "portal":
            self._context.check_files_are_kept()
        home, largest = self._workspace.file(version.home_path), self._context.conventions.largest_file
        part = PartFile(home, place, largest, self._context.settings.min_free_mb)
        started, outcome = session.now(), "interrupted"
        try:
            check = partial(self._check_arrival, place, offer, version, agreeing)
            arrival = _Arrival(_receive(fetch, offer.address, part, check), place, offer, part)
            outcome = "ok"
            return arrival
        except Failure as failure:
            outcome = failure.code
            raise
        finally:
            session.bytes_downloaded += part.received
            if session.files:
                times = {"start": started.isoformat(), "end": session.now().isoformat()}
                facts = {"url": offer.address, "source": place, "bytes": part.received, "outcome": outcome}
                session.files.add_download(unique_code=version.record.unique_code, **facts, **times)

    def _check_arrival(
        self, place: Place, offer: Offer, version: Version, agreeing: Fingerprint | None, file: Received
    ) -> None:
        if version.sha256 is None and file.prints != agreeing:
            self._get_second_opinion(place, offer, version, file)
        _check(file.path, file.prints, version)

    def _get_second_opinion(self, place: Place, offer: Offer, version: Version, file: Received) -> None:
        """New bytes must come from the source, or have the checksum that their holder lists for them."""
        if place in HOLDERS and not offer.is_listed(file):
            raise ServiceFailure("unlisted_bytes", f"{place} gave another file than the one it lists")
        _check(file.path, file.prints, version)
        self._vetting.vet(version, file.prints, place, offer.stands_for)

    def _keep(self, found: _Arrival | Download, version: Version, spare: PartFile | None = None) -> Download:
        """Store a file that has arrived. What other places have left of it goes, except the `spare` part."""
        if isinstance(found, Download):
            return found
        path = self._store(found.file.path, found.file.prints, version)
        found.part.discard()
        for place in _FOR_RECORDED_BYTES:
            left = PartFile(self._workspace.file(version.home_path), place)
            if not (spare and spare.path == left.path):
                left.discard()
        origin = found.file.origin
        if found.place == "portal":
            self._shared.note(version.record, found.offer.address, self._workspace.file(path), origin)
        learnt = {
            "etag": origin.etag,
            "last_modified": origin.last_modified,
            "on_hub": found.offer.address == path,
        }
        pdf = described(found.file.prints, path, found.place, found.offer.stands_for)
        return pdf.with_changes(**{name: value for name, value in learnt.items() if value})

    def _store(self, finished: Path, prints: Fingerprint, version: Version) -> str:
        record = version.record
        same = version_with(record, prints.sha256)
        if same:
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
    least = session.context.settings.min_free_mb
    if session.workspace.free_mb() < least:
        raise StopStage("disk_full", f"under {least:,} MB are free. Free some, or lower GR_MIN_FREE_MB.")


def described(prints: Fingerprint, path: str, source: Place, url: str) -> Download:
    return Download(
        path=path, sha256=prints.sha256, hash=prints.sha1_base32, size=prints.size, source=source, url=url
    )


def _places_for(version: Version) -> tuple[Place, ...]:
    if version.sha256:
        return _FOR_RECORDED_BYTES
    if version.pdf.ok:
        return _FOR_AN_INHERITED_GR
    return _FOR_A_NEW_GR


def _portal_offers(version: Version) -> Iterator[Offer]:
    record = version.record
    if version.sha256:
        urls = [version.url, record.newest_url]
    elif version.pdf.ok or version.pdf.url:
        urls = [version.url]
    else:
        urls = [record.newest_url, *(revision.url for revision in record.revisions if revision.alongside)]
    return (Offer(url, url) for url in dict.fromkeys(urls))


def _check_that_it_is_gone(holder: Holder, version: Version, fault: RecordFault) -> None:
    """A 404 is an absence like any other."""
    if fault.code in ("http_404", "http_410") and any(it.is_present for it in holder.find([version])):
        raise ServiceFailure("not_served", f"{holder.name} lists the PDF, and answers {fault.code} for it")


def _receive(fetch: Fetch, address: str, part: PartFile, check: Callable[[Received], None]) -> Received:
    origin = fetch(address, part)
    file = Received(part.path, pdf_files.fingerprint(part.path), origin)
    try:
        check(file)
    except Failure:
        part.discard()
        if part.received < file.prints.size:  # what an earlier run left may be at fault, and not the place
            return _receive(fetch, address, part, check)
        raise
    return file


def _check(path: Path, prints: Fingerprint, version: Version) -> None:
    if version.sha256 is None:
        pdf_files.check_whole(path, version.record.ending, version.record.conventions)
    elif prints.sha256 != version.sha256:
        raise RecordFault("other_bytes", f"its SHA-256 is {prints.sha256[:12]}...")


def _unanswered(failures: dict[Place, Failure]) -> list[Failure]:
    return [failure for failure in failures.values() if not isinstance(failure, RecordFault)]


def _overall_failure(failures: dict[Place, Failure], version: Version, *, patient: bool) -> Failure:
    """The one failure to report when no place gave the version.

    For a GR that was never downloaded it is the portal's. With `patient`, such a GR waits instead while
    another place has not answered.
    """
    summary = "; ".join(f"{place}: {failure.code}" for place, failure in failures.items())
    unanswered = _unanswered(failures)
    if not version.pdf.ok and "portal" in failures:
        if patient and unanswered:
            return Deferred(unanswered[0].code, summary, wait=timedelta())
        return failures["portal"]
    if unanswered:
        return ServiceFailure(unanswered[0].code, summary)
    wanted = f"SHA-256 {version.sha256}" if version.sha256 else "the PDF"
    return _Nowhere(f"no place has {wanted} ({summary or 'none could be asked'})", failures.get("portal"))
