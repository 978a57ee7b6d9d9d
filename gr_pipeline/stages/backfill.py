"""The stages that only backfill has: filling the dataset and reading its PDFs, and verifying every copy."""

import tempfile
import threading
from collections.abc import Callable
from concurrent.futures import wait
from contextlib import closing, suppress
from datetime import date
from functools import cached_property, partial
from pathlib import Path

from gr_pipeline.context import Context
from gr_pipeline.errors import Failure, Interrupted, RecordFault, StopStage, UsageError, WorkspaceError
from gr_pipeline.holders.clients import hub_client
from gr_pipeline.holders.hub.editor import DatasetEditor
from gr_pipeline.holders.hub.holder import BATCH, DatasetHolder
from gr_pipeline.holders.registry import holders_of
from gr_pipeline.holders.stage import BorrowedPdfs, StageCommand, verify
from gr_pipeline.holders.wayback.index import LookAhead
from gr_pipeline.ledger import transitions
from gr_pipeline.ledger.holders import HOLDERS, HolderName
from gr_pipeline.ledger.reader import Ledger
from gr_pipeline.ledger.record import GRInfo
from gr_pipeline.ledger.versions import Version, version_with, versions_of
from gr_pipeline.net.stop_signal import HEARTBEAT, Work
from gr_pipeline.publish.ledger_sync import LedgerFacts, LedgerSync
from gr_pipeline.result import Result
from gr_pipeline.run.session import Session
from gr_pipeline.stages.download import DownloadPdfs
from gr_pipeline.stages.extract import Extractor
from gr_pipeline.text.dataset import fetch_pdf
from gr_pipeline.workspace import pdf_files

_PDFS_AT_ONCE = 200  # that are fetched only to be read; about 160 MB


class BatchReader:
    """Reads one batch at a time and gives its files back. Fetching never waits: the rest stays due."""

    def __init__(self, session: Session, result: Result, borrowed: BorrowedPdfs) -> None:
        self._session, self._result, self._context = session, result, session.context
        self._borrowed = borrowed
        self._extractor = Extractor(session, result)
        self._reads = bool(self._context.conventions.read_facts) and not self._context.settings.no_extract
        self._batches: list[Work[None]] = []
        self._overtaken = threading.Event()
        self._turn, self._counting = threading.Lock(), threading.Lock()
        self._bytes_fetched = 0
        self._left: set[tuple[str, str | None]] = set()  # the codes and checksums of PDFs that are due

    def take(self, batch: list[str]) -> None:
        self._overtaken.set()
        self._overtaken = threading.Event()
        if self._reads:
            self._batches.append(Work(partial(self._read_batch, batch, self._overtaken.is_set)))
        else:
            self._give_back(batch)

    def use_spare_time(self) -> None:
        """Once the dataset has every PDF, read those that are due, for as long as the run lasts."""
        if self._reads and not self._session.dry_run:
            self._wait_for_batches()
            self._batches.append(Work(self._catch_up))

    def close(self) -> None:
        """Let the last batch have the time that is left."""
        self._wait_for_batches()
        self._overtaken.set()
        self._extractor.close()
        for work in wait(self._batches, self._context.stop.grace).done:
            work.result()
        if self._left:
            self._result.note(f"PDFs whose text is left for a later backfill to read: {len(self._left):,}.")

    def _wait_for_batches(self) -> None:
        while wait(self._batches, HEARTBEAT).not_done and not self._context.stop.is_set:
            pass

    def _read_batch(self, batch: list[str], is_over: Callable[[], bool]) -> None:
        workspace = self._session.workspace
        with self._turn:
            due = [it for key in batch for it in self._due(key) if pdf_files.is_here(workspace, it.home_path)]
            names = set(map(_name, due))
            self._left |= names
            self._read_all(due, lambda version: workspace.file(version.home_path), is_over)
            self._count("unread", len(names & self._left))
        self._give_back(batch)

    def _catch_up(self) -> None:
        due = self._due_in_dataset()
        self._left.update(due)
        due = due[: self._session.options.limit]
        while due and not self._is_spent():
            some, due = due[:_PDFS_AT_ONCE], due[_PDFS_AT_ONCE:]
            versions = (version_with(self._session.ledger.get(key), sha256) for key, sha256 in some)
            with tempfile.TemporaryDirectory() as folder:
                self._read_all(list(filter(None, versions)), partial(self._get, Path(folder)), self._is_spent)

    def _due_in_dataset(self) -> list[tuple[str, str]]:
        """Codes and checksums: first the PDFs that were never read, and of those the newest."""
        found = []
        for key in self._session.ledger.keys():  # noqa: SIM118
            if self._is_spent():
                return []
            for version in self._due(key):
                record = version.record
                if version.sha256 and version.pdf.on_hub and self._session.options.selection.takes(record):
                    is_unread = self._extractor.due.earlier(record, version.sha256) is None
                    found.append((is_unread, record.gr_date or date.min, key, version.sha256))
        return [(key, sha256) for *_, key, sha256 in sorted(found, reverse=True)]

    def _due(self, key: str) -> list[Version]:
        record = self._session.ledger.get(key)
        return [version for version in versions_of(record) if self._extractor.is_due(record, version.sha256)]

    def _read_all(
        self, due: list[Version], get: Callable[[Version], Path], is_over: Callable[[], bool]
    ) -> None:
        def read(version: Version) -> None:
            with suppress(Interrupted):
                outcome = self._extractor.read(version.record, get(version), version.sha256)
                if outcome != "skipped":
                    self._count(outcome)
                    self._left.discard(_name(version))

        self._extractor.workers.each(due, read, is_over)
        self._extractor.finish(is_over)

    def _get(self, folder: Path, version: Version) -> Path:
        """Raises `Interrupted` for a PDF that is left for a later run."""
        if pdf_files.is_here(self._session.workspace, version.home_path):
            return self._session.workspace.file(version.home_path)
        with self._counting:
            self._bytes_fetched += version.pdf.size or 0
        try:
            return fetch_pdf(self._context, version, Path(tempfile.mkdtemp(dir=folder)))
        except RecordFault as fault:
            self._result.warn(f"The dataset did not give the PDF of {version.record.key} to read ({fault}).")
        except (Failure, WorkspaceError, OSError) as failure:
            self._overtaken.set()
            self._result.warn(f"Reading the dataset's PDFs has stopped ({failure}). A later run goes on.")
        raise Interrupted

    def _is_spent(self) -> bool:
        """Whether the spare time, or the bytes that the run may download, are used up."""
        budget = self._session.byte_budget
        if budget is not None and self._session.bytes_downloaded + self._bytes_fetched >= budget:
            return True
        return self._overtaken.is_set() or self._context.stop.is_set or self._extractor.has_failed

    def _give_back(self, batch: list[str]) -> None:
        self._count("removed", sum(map(self._borrowed.give_back, batch)))

    def _count(self, name: str, amount: int = 1) -> None:
        with self._counting:
            if amount:
                self._result.count(name, amount)


def _name(version: Version) -> tuple[str, str | None]:
    return version.record.unique_code, version.sha256


class FillDataset(DownloadPdfs):
    """Brings PDFs to the dataset a batch at a time, so that a small disk is no limit."""

    name = "fetch"
    holder = "hub"
    needs, remedy = "a dataset", "Set GR_HF_REPO and HF_TOKEN."
    share_to_start_work = 19 / 20  # the rest is for sending the last batch

    def _client(self) -> object:
        return hub_client(self._context)

    def _work(self) -> None:
        loop, due = self._loop, self._due
        loop.result.start_counting("fetched", "sent", "removed")
        self._forget_other_dataset()
        (keys,) = self._queues("download", lambda record: due.download(record) or due.fetch(record))
        keys = self._with_repeats_last(keys)
        self._prepare(keys)
        taken = keys[: self._options.limit]
        missing = (record for record in self._ledger.records(taken) if not record.download.ok)
        index = self._fetcher.captures.index_for(record.newest_url for record in missing)
        self._look_ahead = LookAhead(index, self._ledger.records(taken), _lookups)
        self._borrowed = BorrowedPdfs(self._session)
        with closing(index), closing(BatchReader(self._session, loop.result, self._borrowed)) as self._reader:
            while keys and self._fill_with(keys[:BATCH]):
                keys = keys[BATCH:]
            if not keys and loop.is_open:
                self._reader.use_spare_time()
        loop.result.count("due", len(keys[BATCH:]))
        loop.result.count("left", len(keys[BATCH:]))

    def _with_repeats_last(self, keys: list[str]) -> list[str]:
        """A batch of nothing but rows that always fail would end every run, so most of those go last."""
        repeats = [key for key in keys if key in self._repeats]
        last = dict.fromkeys(repeats[BATCH // 2 :])
        return [*(key for key in keys if key not in last), *last]

    def _fill_with(self, batch: list[str]) -> bool:
        """Fetch and send one batch. Returns whether another may follow."""
        loop, step = self._loop, self._download_step(batch)
        if self._session.dry_run:
            return loop.work_through(step)
        try:
            hub_client(self._context).choose("auto")
            loop.call(hub_client(self._context).check_write_access)
            refusal = loop.call(lambda: self._foreign_dataset)
            if refusal:
                raise refusal
        except Failure as failure:
            loop.stop(failure)
        except UsageError as error:  # the other stages can do without the dataset
            loop.stop(StopStage("no_token", str(error)))
        except Interrupted:
            pass
        if loop.is_open:
            self._verify(batch)
        loop.work_through(step)
        if not self._context.stop.is_set:
            self._send(batch)
        return loop.is_open and not loop.has_met_a_limit

    @cached_property
    def _foreign_dataset(self) -> StopStage | None:
        unused = Result(command="sync")
        editor = DatasetEditor(self._context, unused)
        return LedgerSync(self._context, editor, LedgerFacts(), unused, force=False).foreign_dataset()

    def _download(self, key: str) -> str:
        self._look_ahead.advance()
        with self._borrowed.fetching(key):
            if not self._ledger.get(key).download.ok:
                return super()._download(key)
            lacking = self._lacking(key)
            for version in lacking:
                self._fetcher.recover(version)
            if not self._ledger.get(key).download.ok:
                return "lost"
            self._session.change(key, transitions.fetched_again)
            return "fetched" if lacking else "already_held"

    def _send(self, batch: list[str]) -> None:
        self._verify(batch)  # the dataset may have them at the earlier pipeline's paths
        workspace, result = self._session.workspace, self._loop.result
        versions = (version for key in batch for version in self._lacking(key) if version.sha256)
        here = [version for version in versions if pdf_files.is_here(workspace, version.home_path)]
        hub = DatasetHolder(self._session)
        try:
            if here:
                self._session.save(cheaply=True)  # a file in the dataset is of no use without its hash
                hub.send(here)
                self._verify(batch)
        except Failure as failure:
            self._loop.stop(failure)
        except Interrupted:
            result.note("The run ended before its last batch was sent. The next one sends it.")
        result.warnings += hub.sent.warnings
        for error in hub.sent.errors:
            result.problem(error.subject, error.kind, error.message, makes="partial")
        result.count("sent", hub.sent.counters.get("lfs_files", 0))
        self._reader.take(batch)

    def _verify(self, batch: list[str]) -> None:
        keys = [key for key in batch if any(version.sha256 for version in self._lacking(key))]
        if keys:
            verify(self._session, DatasetHolder(self._session), keys, self._loop.result)

    def _lacking(self, key: str) -> list[Version]:
        return [version for version in versions_of(self._ledger.get(key)) if "hub" not in version.verified]


def _lookups(record: GRInfo) -> list[tuple[str, str]]:
    """A PDF that the portal has failed to give is likely to be looked for in Wayback."""
    has_failed = record.download.status in ("attempted", "failed")
    return [(url, record.download.hash) for url in record.urls if has_failed]


class VerifyCopies(StageCommand):
    """Asks each holder for the checksums of the copies that rows claim."""

    name = "verify"

    @classmethod
    def is_wanted(cls, context: Context) -> bool:
        return bool(context.config.wanted)

    @classmethod
    def can_run(cls, context: Context) -> bool:
        """A dataset that is not set up is only left out."""
        return all(context.has(it) for it in context.config.wanted if it in ("archive.org", "wayback"))

    def _client(self) -> None:
        """It asks the source nothing, so it must not need the source's settings."""

    def _work(self) -> None:
        result, queues = self._loop.result, self._oldest_first()
        result.start_counting("verified", "missing")
        holders = holders_of(self._session)
        for turn, holder in enumerate(holders):
            keys = queues[holder.name]
            taken = [] if self._session.dry_run else keys[: self._options.limit]
            result.count("due", len(keys))
            result.count("left", len(keys) - len(taken))
            if not taken:
                continue
            verifier = verify(self._session, holder, taken, result, share=1 / (len(holders) - turn))
            self._loop.progress.done += verifier.answered
            if verifier.loop.stopped:
                cause = verifier.loop.result.errors[-1]
                result.problem(holder.name, cause.kind, cause.message, makes="partial")

    def _oldest_first(self) -> dict[HolderName, list[str]]:
        days: dict[HolderName, dict[str, date]] = {holder: {} for holder in HOLDERS}
        for record in filter(self._options.selection.takes, Ledger(self._session.workspace.ledger)):
            self._context.stop.check_signal()
            if not (record.download.sha256 or record.revisions):  # most inherited rows
                continue
            for version in versions_of(record):
                for holder, day in self._due.stale_proofs(version).items():
                    days[holder][record.unique_code] = day
        return {holder: sorted(due, key=due.__getitem__) for holder, due in days.items()}
