"""Telling a GR's own fault from the portal's, by asking for PDFs that worked before."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice

from gr_pipeline.domain import transitions
from gr_pipeline.domain.changes import has_worked
from gr_pipeline.domain.errors import Failure, RecordFault, ServiceFailure
from gr_pipeline.domain.paths import Fingerprint
from gr_pipeline.domain.record import GRInfo
from gr_pipeline.domain.transfer import LARGEST_PDF
from gr_pipeline.domain.versions import Version, version_with
from gr_pipeline.pipeline.pdf_fetcher import peek
from gr_pipeline.runtime.session import Session
from gr_pipeline.runtime.stage_loop import StageLoop

_MOST_WITNESSES = 3  # the newest PDFs are the likeliest to have just been re-uploaded, so one is too few
_SIZE_TOLERANCE = 2048  # the listing rounds sizes to kilobytes
_OF_A_DOWNLOAD = ("download", "revisions", "lfs_path", "attempt_counts")


class Witnesses:
    """Asks the portal for other GRs' PDFs when a download is in doubt."""

    def __init__(self, session: Session, loop: StageLoop, queue: Sequence[str] = ()) -> None:
        """`queue` has the keys of the GRs that are about to be downloaded."""
        self._session, self._ledger, self._queue = session, session.ledger, queue
        self._loop, self._fetch = loop, session.context.source.fetch
        self._accepted: dict[str, list[GRInfo]] = {}  # by SHA-256, each as it was before its download
        self._everywhere: set[str] = set()

    def blame_portal(self) -> None:
        """Raise if PDFs that worked before fail too."""
        if failure := self._failure_of_all():
            detail = f"PDFs that worked before fail too ({failure.code}); has the portal moved?"
            raise ServiceFailure(failure.code, detail)

    def prove_that_the_portal_serves(self) -> None:
        if next(self._working(), None) is None:
            raise ServiceFailure("no_proof", "no listed PDF is known to work, so a 404 proves nothing")
        if failure := self._failure_of_all():
            raise ServiceFailure("no_proof", f"listed PDFs fail too ({failure}), so a 404 proves nothing")

    def vet(self, version: Version, prints: Fingerprint) -> None:
        """Raise for a file that the portal gives at every address, such as a notice of maintenance.

        A file is in doubt if it came for another GR too. So is the run's first, if it lacks its listed size
        or would be a new version.
        """
        record, sha256 = version.record, prints.sha256
        is_first, listed = not self._accepted, None if version.pdf.ok else version.pdf.size
        earlier = self._accepted.setdefault(sha256, [])
        is_resized = listed is not None and abs(listed - prints.size) > _SIZE_TOLERANCE
        is_new_version = version.number == 0 and not version_with(record, sha256)
        in_doubt = earlier or (is_first and (is_resized or is_new_version))
        if sha256 in self._everywhere or (in_doubt and self._is_everywhere(record, sha256)):
            self._everywhere.add(sha256)
            failure = ServiceFailure(
                "same_file_everywhere", "the portal gives one and the same PDF at every address"
            )
            while earlier:
                self._take_back(earlier.pop(), sha256, failure)
            raise failure
        earlier.append(record)

    def _is_everywhere(self, record: GRInfo, sha256: str) -> bool:
        """Two codes may share a file, so it takes a GR that had other bytes, or two more that have these."""
        seen = {record.newest_url, *(earlier.newest_url for earlier in self._accepted[sha256])}
        working = (it for it in self._working() if it.download.sha256 != sha256)
        others = chain(
            islice(working, _MOST_WITNESSES), self._ledger.records(self._queue[-2 * _MOST_WITNESSES :])
        )
        for other in others:
            if other.newest_url not in seen:
                with suppress(RecordFault):
                    if peek(self._fetch, other.newest_url, other).sha256 != sha256:
                        return False
                    seen.add(other.newest_url)
                    if other.download.sha256 or len(seen) > 2:
                        return True
        return len(seen) > 2

    def _take_back(self, before: GRInfo, sha256: str, failure: Failure) -> None:
        """Undo a download of this run. In backfill, other stages may have worked on the row meanwhile."""
        session, key = self._session, before.unique_code
        with self._ledger.lock:
            row = self._ledger.get(key)
            if version_with(before, sha256) or not (wrong := version_with(row, sha256)):
                return
            if any(file.sha256 == sha256 for file in row.archive.files):
                message = f"Its item got a file that may not be the GR ({failure}). Look at {row.archive.url}"
                self._loop.result.problem(key, failure.code, message, makes="partial")
                return
            undone = row.with_changes(
                **{name: getattr(before, name) for name in _OF_A_DOWNLOAD if name in row.model_fields_set}
            )
            now = session.now()
            self._ledger.put(
                transitions.changed(undone, now)
                if before.download.ok
                else transitions.failed(undone, "download", failure, now)
            )
            session.save()
            session.workspace.file(wrong.home_path).unlink(missing_ok=True)
            self._loop.take_back(key, failure)
            session.result.warn(f"{key}: its download was taken back ({failure}).")

    def _failure_of_all(self) -> Failure | None:
        last = None
        for record in islice(self._working(), _MOST_WITNESSES):
            try:
                peek(self._fetch, record.newest_url, record)
            except RecordFault as fault:
                last = fault
            except ServiceFailure as failure:
                return failure
            else:
                return None
        return last

    def _working(self) -> Iterator[GRInfo]:
        """The GRs whose PDF came from the portal and that it still lists, as far as we know, newest first."""
        absent = self._session.watchlist.absent
        for record in self._ledger.newest_first():
            if (
                record.download.source in (None, "portal")
                and has_worked(record)
                and (record.download.size or 0) <= LARGEST_PDF  # a witness is fetched whole
                and record.unique_code not in absent
            ):
                yield record
