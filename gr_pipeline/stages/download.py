"""The download stage: new PDFs, re-uploaded ones, and those that never reached the dataset."""

from functools import partial
from operator import attrgetter
from typing import NamedTuple

from gr_pipeline.errors import Failure, RecordFault, ServiceFailure
from gr_pipeline.holders.base import peek
from gr_pipeline.holders.fetcher import PdfFetcher
from gr_pipeline.holders.hub.holder import DatasetHolder
from gr_pipeline.holders.stage import StageCommand
from gr_pipeline.holders.vetting import still_served
from gr_pipeline.ledger import transitions
from gr_pipeline.ledger.due import unfetched_urls
from gr_pipeline.ledger.record import Download, GRInfo
from gr_pipeline.ledger.versions import Version, first_version, newest_version, version_with, versions_of
from gr_pipeline.run.stage_loop import Step
from gr_pipeline.stages.changes import ChangeDetector


class _NewAddress(NamedTuple):
    key: str
    url: str


class DownloadPdfs(StageCommand):
    """Stores each PDF that is due."""

    name = "download"
    share_of_time = 1 / 3

    def _work(self) -> None:
        self._loop.result.start_counting("downloaded")
        self._forget_other_dataset()
        new, reuploaded = self._queues("download", self._due.download, self._due.revision)
        self._prepare(new)
        unsynced = self._verify_earlier_copies(DatasetHolder(self._session))
        if self._mode == "weekly":  # these are short, and a long backlog must not keep them waiting
            self._fetch_later_versions(reuploaded)
            self._look_for_withdrawals()
        self._loop.work_through(self._download_step(new))
        if self._mode == "daily":
            self._fetch_later_versions(reuploaded)
        absent = [key for key in dict.fromkeys(unsynced) if self._is_absent(key)]
        self._loop.work_through(Step(absent, self._restore))

    def _prepare(self, queue: list[str]) -> None:
        self._detector = ChangeDetector(self._session)
        self._fetcher = PdfFetcher(self._session, self._loop, queue, search=self._context.has("archive.org"))
        self._try_again = partial(still_served, self._session)

    def _download_step(self, keys: list[str]) -> Step[str]:
        neutral = ("recovered", "fetched", "already_held", "lost")
        return self._step(
            "download", keys, self._download, try_again=self._try_again, neutral_outcomes=neutral
        )

    def _download(self, key: str) -> str:
        version = first_version(self._ledger.get(key))
        pdf = self._fetcher.ensure_local(version, ("portal",) if self._mode == "daily" else None)
        return "downloaded" if pdf.source == "portal" else "recovered"

    def _fetch_later_versions(self, reuploaded: list[str]) -> None:
        """From new addresses, and from old ones that may give other bytes now."""
        loop = self._loop
        addresses = [
            _NewAddress(key, url) for key in reuploaded for url in unfetched_urls(self._ledger.get(key))
        ]
        step = Step(
            addresses,
            self._fetch_revision,
            self._revision_failed,
            attrgetter("key"),
            stage="download",
            try_again=self._try_again,
        )
        loop.work_through(step)
        listed = (self._ledger.get(key) for key in self._session.watchlist.resized if key in self._ledger)
        resized = [record.unique_code for record in listed if self._takes(record) and record.download.ok]
        loop.work_through(Step(resized, self._check_replacement))
        if resized:
            with self._ledger.lock:
                self._detector.settle(loop.result, files_only=True)

    def _look_for_withdrawals(self) -> None:
        takes = self._options.selection.takes
        suspects = [record.unique_code for record in self._detector.suspects() if takes(record)]
        self._loop.work_through(Step(suspects, self._check_withdrawal))

    def _fetch_revision(self, address: _NewAddress) -> str:
        key, url = address
        record = self._ledger.get(key)
        if record.download.sha256 is None:  # without the old bytes, nobody can tell what has changed
            try:
                self._fetcher.ensure_local(first_version(record))
            except Failure as failure:
                self._loop.result.warn(f"The earlier version of {key} could not be fetched ({failure}).")
            record = self._ledger.get(key)
        pdf = self._fetcher.fetch_current(record, url)
        self._session.change(key, lambda row, at: transitions.revision_downloaded(row, url, pdf, at))
        return _counter_for(record, pdf)

    def _revision_failed(self, address: _NewAddress, failure: Failure) -> None:
        self._session.change(
            address.key, lambda row, at: transitions.revision_failed(row, address.url, failure, at)
        )

    def _check_replacement(self, key: str) -> str:
        """A crawl has seen another size or validator, or Wayback other bytes."""
        session, record = self._session, self._ledger.get(key)
        url, known = record.newest_url, newest_version(record)
        try:
            pdf = self._fetcher.fetch_current(record, url)
        except RecordFault:
            if still_served(session, self._ledger.newest_first()):  # a later crawl may raise it again
                del session.watchlist.resized[key]
            raise
        with self._ledger.lock:
            if known and known.sha256 != pdf.sha256:
                self._detector.replaced(record, known.pdf, pdf)
                session.change(key, lambda row, at: transitions.later_version(row, url, pdf, at))
            listed_kb = session.watchlist.resized.pop(key)
            # What monthly compares next time: the listing's size or, where there is none, the validators.
            marks: dict[str, object] = {"etag": pdf.etag, "last_modified": pdf.last_modified}
            if listed_kb:
                marks = {"listed_kb": listed_kb}
            session.change(
                key, lambda row, at: transitions.version_changed(row, pdf.sha256 or "", at, **marks)
            )
        return _counter_for(record, pdf)

    def _check_withdrawal(self, key: str) -> str:
        record = self._ledger.get(key)
        if self._answers_404(record):
            if not still_served(self._session, self._ledger.newest_first()):
                raise ServiceFailure("no_proof", "no listed PDF is served either, so a 404 proves nothing")
            if self._answers_404(record):  # an outage may have ended in between
                self._detector.withdrawn(record)
                return "withdrawn"
        self._detector.checked(key)
        return "not_withdrawn"

    def _answers_404(self, record: GRInfo) -> bool:
        try:
            peek(self._context.source.fetch, record.newest_url, record)
        except RecordFault as fault:
            return fault.code == "http_404"
        return False

    def _is_absent(self, key: str) -> bool:
        """Whether a PDF that the dataset lacks is not on this machine either."""
        return not all((self._session.workspace.root / it.home_path).is_file() for it in self._unsynced(key))

    def _restore(self, key: str) -> str:
        """Fetch it again, so that the next sync stores it."""
        are_here = [self._fetcher.recover(version) for version in self._unsynced(key)]
        return "restored_for_hub" if all(are_here) else "lost"

    def _unsynced(self, key: str) -> list[Version]:
        return [it for it in versions_of(self._ledger.get(key)) if it.sha256 and not it.pdf.on_hub]


def _counter_for(before: GRInfo, fetched: Download) -> str:
    return "same_versions" if version_with(before, fetched.sha256) else "new_versions"
