"""The fetch stage: every PDF that the dataset lacks is fetched, hashed, sent, verified and removed again."""

from contextlib import closing
from functools import cached_property

from gr_pipeline.errors import Failure, Interrupted, StopStage, UsageError
from gr_pipeline.holders.clients import hub_client
from gr_pipeline.holders.hub.editor import DatasetEditor
from gr_pipeline.holders.hub.holder import BATCH, DatasetHolder
from gr_pipeline.holders.stage import BorrowedPdfs
from gr_pipeline.holders.verifier import verify
from gr_pipeline.holders.wayback.index import LookAhead
from gr_pipeline.ledger import transitions
from gr_pipeline.ledger.record import GRInfo
from gr_pipeline.ledger.versions import Version, versions_of
from gr_pipeline.publish.ledger_sync import LedgerSync
from gr_pipeline.publish.local import LedgerFacts
from gr_pipeline.result import Result
from gr_pipeline.stages.backfill.batch_reader import BatchReader
from gr_pipeline.stages.download import DownloadPdfs
from gr_pipeline.workspace import pdf_files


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
        keys = self._without_a_wall_of_repeats(keys)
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

    def _without_a_wall_of_repeats(self, keys: list[str]) -> list[str]:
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
            if refusal := loop.call(lambda: self._foreign_dataset):
                raise refusal
        except Failure as failure:
            loop.stop(failure)
        except UsageError as error:  # the other stages can do without the dataset
            loop.stop(StopStage("no_token", str(error)))
        except Interrupted:
            pass
        self._verify(batch if loop.is_open else [])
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
