"""Second opinions on what the source gives: is it serving at all, and is this file really the GR's?"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial
from itertools import chain, islice
from pathlib import Path

from gr_pipeline.errors import Failure, HostBlocked, RecordFault, ServiceFailure
from gr_pipeline.holders.base import peek
from gr_pipeline.ledger import transitions
from gr_pipeline.ledger.changes import has_worked
from gr_pipeline.ledger.paths import Fingerprint
from gr_pipeline.ledger.reader import Ledger
from gr_pipeline.ledger.record import GRInfo, Place
from gr_pipeline.ledger.remote import LARGEST_PDF, Origin, Receiver
from gr_pipeline.ledger.versions import Version, version_with
from gr_pipeline.run.session import Session
from gr_pipeline.run.stage_loop import StageLoop

SAME_FILE = "same_file_everywhere"
_MOST_WITNESSES = 3  # the newest PDFs are the likeliest to have just been re-uploaded, so one is too few
_SIZE_TOLERANCE = 2048  # the listing rounds sizes to kilobytes
_OF_A_DOWNLOAD = ("download", "revisions", "lfs_path", "attempt_counts")
_MAY_SHARE_A_FILE = 2  # GRs; the portal has listed one under two codes


def served_before(session: Session, records: Iterable[GRInfo]) -> Iterator[GRInfo]:
    """Those whose PDF came from the source, and that it still lists as far as we know."""
    for record in records:
        pdf = record.download
        is_small = (pdf.size or 0) <= LARGEST_PDF  # a witness is fetched whole
        is_listed = record.unique_code not in session.watchlist.absent
        was_inherited = record.item_has_document and record.archive.is_inherited
        is_from_source = pdf.source in (None, "portal") or was_inherited
        if is_from_source and is_small and is_listed and has_worked(record):
            yield record


def still_served(session: Session, records: Iterable[GRInfo]) -> GRInfo | None:
    """The first of a few of these GRs whose PDF the source gives now."""
    for record in islice(served_before(session, records), _MOST_WITNESSES):
        try:
            peek(session.context.source.fetch, record.newest_url, record)
        except (RecordFault, HostBlocked):
            continue
        except ServiceFailure:
            return None
        return record
    return None


class SharedFiles:
    """The source's files, each fetched once in a run however many documents link to it."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._stored: dict[str, tuple[str, Path, Origin]] = {}  # by address: for which row, and where

    def note(self, record: GRInfo, url: str, path: Path, origin: Origin) -> None:
        self._stored[url] = record.unique_code, path, origin

    def fetch_for(self, record: GRInfo, url: str, receiver: Receiver) -> Origin:
        """A row that asks a second time wants to know what the source gives now."""
        if url in self._stored:
            key, path, origin = self._stored[url]
            if key != record.unique_code and path.is_file():
                receiver.discard()
                with path.open("rb") as file:
                    blocks = iter(partial(file.read, 1 << 20), b"")
                    receiver.write(origin.model_copy(update={"held": 0}), blocks)
                return origin
        return self._session.context.source.fetch(url, receiver)


class Vetting:
    """Refuses new bytes that are not the GR's own, such as a notice of maintenance in place of each PDF."""

    def __init__(self, session: Session, loop: StageLoop | None, queue: Sequence[str]) -> None:
        """`queue` has the keys of the GRs that `loop` is about to download."""
        self._session, self._loop, self._queue = session, loop, queue
        self._accepted: dict[str, list[GRInfo]] = {}  # by SHA-256, each as it was before its download
        self._refused: set[str] = set()
        self._source_has_passed = False

    def vet(self, version: Version, prints: Fingerprint, place: Place, url: str) -> None:
        """`url` is the source's address that the file came from, or stands for."""
        record, sha256 = version.record, prints.sha256
        if version_with(record, sha256):
            return
        earlier = self._accepted.setdefault(sha256, [])
        if place == "portal":
            self._vet_source(version, prints, url)
        elif self._is_notice(sha256) or self._grs_with(sha256) >= _MAY_SHARE_A_FILE:
            self._refuse(sha256, RecordFault(SAME_FILE, f"{place} has one and the same PDF for many GRs"))
        earlier.append(record)

    def _vet_source(self, version: Version, prints: Fingerprint, url: str) -> None:
        """A file is in doubt if it is unexpected or has come before, or is the first and unconfirmed."""
        record, sha256, listed_size = version.record, prints.sha256, version.pdf.size
        has_listed_size = listed_size is not None and abs(listed_size - prints.size) <= _SIZE_TOLERANCE
        is_unexpected = not has_listed_size and (listed_size is not None or record.download.ok)
        came_from_elsewhere = any(earlier.newest_url != url for earlier in self._accepted[sha256])
        has_come_before = came_from_elsewhere or self._is_notice(sha256)
        in_doubt = is_unexpected or has_come_before or not (has_listed_size or self._source_has_passed)
        if sha256 in self._refused or (in_doubt and self._is_everywhere(record, sha256)):
            self._refuse(sha256, ServiceFailure(SAME_FILE, "the portal gives one PDF at every address"))
        if is_unexpected:
            self._ask_again(record, url, sha256)
        self._source_has_passed = True

    def _grs_with(self, sha256: str) -> int:
        """How many GRs have got this file, counting those at one address once."""
        return self._earlier_runs[hash(sha256)] + len({it.newest_url for it in self._accepted[sha256]})

    @cached_property
    def _earlier_runs(self) -> Counter[int]:
        """By the `hash` of each SHA-256, which is smaller. It is read only once a holder gives new bytes."""
        of_this_run = {record.unique_code for records in self._accepted.values() for record in records}
        counts, seen = Counter[int](), set[int]()
        for record in Ledger(self._session.workspace.ledger):
            self._session.context.stop.check_signal()
            sha256, mark = record.download.sha256, hash((record.download.sha256, record.newest_url))
            if sha256 and record.unique_code not in of_this_run and mark not in seen:
                counts[hash(sha256)] += 1
                seen.add(mark)
        return counts

    def _is_notice(self, sha256: str) -> bool:
        return sha256 in self._session.watchlist.notices

    def _ask_again(self, record: GRInfo, url: str, sha256: str) -> None:
        with suppress(RecordFault):
            if peek(self._session.context.source.fetch, url, record).sha256 == sha256:
                return
        raise ServiceFailure("unsteady_file", "its address gave an unexpected file, and then another answer")

    def _is_everywhere(self, record: GRInfo, sha256: str) -> bool:
        """It takes a GR that had other bytes and now gives these, or more GRs than may share a file."""
        session = self._session
        seen = {record.newest_url, *(earlier.newest_url for earlier in self._accepted[sha256])}
        working = served_before(session, session.ledger.newest_first())
        known = islice((it for it in working if it.download.sha256 != sha256), _MOST_WITNESSES)
        outage: ServiceFailure | None = None
        for other in chain(known, session.ledger.records(self._queue[-2 * _MOST_WITNESSES :])):
            if other.newest_url in seen:
                continue
            try:
                served = peek(session.context.source.fetch, other.newest_url, other)
            except (RecordFault, HostBlocked):
                continue
            except ServiceFailure as failure:
                if other.download.sha256:  # a GR that has never worked may always fail
                    outage = failure
                continue
            if served.sha256 != sha256:
                return False
            seen.add(other.newest_url)
            if other.download.sha256 or len(seen) > _MAY_SHARE_A_FILE:
                return True
        if outage:
            raise outage
        return len(seen) > _MAY_SHARE_A_FILE

    def _refuse(self, sha256: str, failure: Failure) -> None:
        notices = self._session.watchlist.notices
        if sha256 not in notices:
            notices.append(sha256)
            if isinstance(failure, RecordFault) and self._earlier_runs[hash(sha256)]:
                message = (
                    f"Earlier runs gave other GRs this file ({failure}). Look at the rows with {sha256}."
                )
                self._session.result.problem("", SAME_FILE, message, makes="partial")
        if isinstance(failure, ServiceFailure):
            self._refused.add(sha256)
        while self._accepted[sha256]:
            self._take_back(self._accepted[sha256].pop(), sha256, ServiceFailure(SAME_FILE, failure.detail))
        raise failure

    def _take_back(self, before: GRInfo, sha256: str, failure: Failure) -> None:
        """Undo a download of this run. In backfill, other stages may have worked on the row meanwhile."""
        session, key = self._session, before.unique_code
        with session.ledger.lock:
            row = session.ledger.get(key)
            wrong = version_with(row, sha256)
            if wrong is None:
                return
            if any(file.sha256 == sha256 for file in row.archive.files):
                message = f"Its item has a file that may not be the GR ({failure}). Look at {row.archive.url}"
                session.result.problem(key, failure.code, message, makes="partial")
                return
            earlier = {name: getattr(before, name) for name in _OF_A_DOWNLOAD if name in row.model_fields_set}
            undone = row.with_changes(**earlier)
            if before.download.ok:
                session.ledger.put(transitions.changed(undone, session.now()))
            else:
                session.ledger.put(transitions.failed(undone, "download", failure, session.now()))
            session.save()
            session.workspace.file(wrong.home_path).unlink(missing_ok=True)
            if self._loop:
                self._loop.take_back(key, failure)
            session.result.warn(f"{key}: its download was taken back ({failure}).")
