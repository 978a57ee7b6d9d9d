"""The download stage: new PDFs, re-uploaded ones, and those that never reached the dataset."""

from collections.abc import Iterable, Iterator
from datetime import timedelta
from functools import cached_property
from itertools import islice
from operator import attrgetter
from typing import NamedTuple

from gr_pipeline.domain import transitions
from gr_pipeline.domain.changes import has_worked
from gr_pipeline.domain.due import unfetched_urls
from gr_pipeline.domain.errors import Failure, Interrupted, RecordFault, ServiceFailure
from gr_pipeline.domain.versions import Version, first_version, versions_of
from gr_pipeline.pipeline.change_detector import ChangeDetector
from gr_pipeline.pipeline.pdf_fetcher import PORTAL_FIRST, PdfFetcher
from gr_pipeline.pipeline.stage import StageCommand
from gr_pipeline.runtime.stage_loop import Step

_DAILY_LOOKS_BACK = timedelta(days=14)  # for PDFs that the dataset lacks; weekly looks at all
_MOST_WITNESSES = 3


class _Later(NamedTuple):
    key: str
    url: str


class DownloadPdfs(StageCommand):
    """Stores each PDF that is due."""

    name = "download"

    @cached_property
    def _fetcher(self) -> PdfFetcher:
        return PdfFetcher(self._session, search=self._context.has("items"))

    def _work(self) -> None:
        loop = self._loop
        loop.result.start_counting("downloaded")
        new, reuploaded = self._queues("download", self._due.download, self._due.revision)
        earlier = self._unconfirmed_on_hub()
        if self._mode == "weekly":  # these two are short, and a long backlog must not keep them waiting
            later = [_Later(key, url) for key in reuploaded for url in unfetched_urls(self._ledger.get(key))]
            loop.work_through(
                Step(later, self._fetch_revision, self._revision_failed, attrgetter("key"), probe=self._probe)
            )
            suspects = filter(self._options.selection.takes, ChangeDetector(self._session).suspects())
            loop.work_through(Step([record.unique_code for record in suspects], self._check_withdrawal))
        loop.work_through(
            Step(
                new, self._download, self._failed("download"), probe=self._probe, neutral_outcome="recovered"
            )
        )
        if earlier and loop.is_open:
            loop.work_through(Step(self._missing_from_hub(earlier), self._restore))

    def _download(self, key: str) -> str:
        record = self._ledger.get(key)
        pdf = self._fetcher.ensure_local(
            first_version(record), ("portal",) if self._mode == "daily" else PORTAL_FIRST
        )
        return "downloaded" if pdf.source == "portal" else "recovered"

    def _fetch_revision(self, later: _Later) -> str:
        key, url = later
        record = self._ledger.get(key)
        if record.download.sha256 is None:  # without the old bytes, nobody can tell what has changed
            try:
                self._fetcher.ensure_local(first_version(record))
            except Failure as failure:
                self._loop.result.warn(f"The earlier version of {key} could not be fetched ({failure}).")
            record = self._ledger.get(key)
        pdf = self._fetcher.fetch_current(record, url)
        self._session.change(key, lambda row, at: transitions.revision_downloaded(row, url, pdf, at))
        is_new = all(pdf.sha256 != version.sha256 for version in versions_of(record))
        return "new_versions" if is_new else "same_versions"

    def _revision_failed(self, later: _Later, failure: Failure) -> None:
        self._session.change(
            later.key, lambda row, at: transitions.revision_failed(row, later.url, failure, at)
        )

    def _check_withdrawal(self, key: str) -> str:
        record, detector = self._ledger.get(key), ChangeDetector(self._session)
        if self._answers_404(record.newest_url):
            self._prove_that_the_portal_serves()
            if self._answers_404(record.newest_url):  # an outage may have ended in between
                detector.withdrawn(record)
                return "withdrawn"
        detector.checked(key)
        return "not_withdrawn"

    def _answers_404(self, url: str) -> bool:
        try:
            self._fetcher.probe(url)
        except RecordFault as fault:
            return fault.code == "http_404"
        return False

    def _prove_that_the_portal_serves(self) -> None:
        if not (witnesses := list(islice(self._working_urls(), _MOST_WITNESSES))):
            raise ServiceFailure("no_proof", "no listed PDF is known to work, so a 404 proves nothing")
        if failure := self._failure_of_all(witnesses):
            raise ServiceFailure("no_proof", f"listed PDFs fail too ({failure}), so a 404 proves nothing")

    def _probe(self) -> None:
        if failure := self._failure_of_all(islice(self._working_urls(), _MOST_WITNESSES)):
            detail = f"PDFs that worked before fail too ({failure.code}); has the portal moved?"
            raise ServiceFailure(failure.code, detail)

    def _failure_of_all(self, urls: Iterable[str]) -> Failure | None:
        """The newest PDFs are the likeliest to have just been re-uploaded, so more than one is asked."""
        last = None
        for url in urls:
            try:
                self._fetcher.probe(url)
            except RecordFault as fault:
                last = fault
            except ServiceFailure as failure:
                return failure
            else:
                return None
        return last

    def _working_urls(self) -> Iterator[str]:
        """The PDFs that came from the portal and that it still lists, as far as we know, newest first."""
        absent = self._session.watchlist.absent
        for record in self._ledger.newest_first():
            from_portal = record.download.source in (None, "portal") and has_worked(record)
            if from_portal and record.unique_code not in absent:
                yield record.newest_url

    def _unconfirmed_on_hub(self) -> list[tuple[str, str, str]]:
        """The key, SHA-256 and path of each earlier download that the dataset has not been seen to hold."""
        if not self._context.has("dataset"):
            return []
        return [
            (record.unique_code, version.sha256, version.home_path)
            for record in filter(self._options.selection.takes, self._ledger.shortlist("hub"))
            for version in versions_of(record)
            if version.sha256 and not version.pdf.on_hub and self._is_worth_asking(version)
        ]

    def _is_worth_asking(self, version: Version) -> bool:
        age = self._due.now - (version.pdf.tried_at or version.record.created_at_utc)
        return self._mode == "weekly" or age <= _DAILY_LOOKS_BACK

    def _missing_from_hub(self, unconfirmed: list[tuple[str, str, str]]) -> list[str]:
        """Note what the dataset holds, and return the keys of PDFs that are neither there nor here."""
        try:
            held = self._loop.call(lambda: self._context.dataset.look_up([path for *_, path in unconfirmed]))
        except Interrupted:
            return []
        except Failure as failure:
            self._loop.result.warn(f"The dataset could not be checked for missing PDFs ({failure}).")
            return []
        missing = []
        for key, sha256, path in unconfirmed:
            self._session.checkpoint()
            if path in held and held[path].sha256 == sha256:
                self._ledger.put(
                    transitions.version_changed(self._ledger.get(key), sha256, self._due.now, on_hub=True)
                )
                self._loop.result.count("confirmed_on_hub")
            elif not (self._session.workspace.root / path).is_file():
                missing.append(key)
        return list(dict.fromkeys(missing))

    def _restore(self, key: str) -> str:
        """Fetch it again, so that the next sync stores it."""
        record = self._ledger.get(key)
        for version in versions_of(record):
            if version.sha256 and not version.pdf.on_hub:
                self._fetcher.ensure_local(version)
        return "restored_for_hub"
