"""Copying `LFS/`, the ledger and the change log to the Hugging Face dataset, and verifying the copy."""

from dataclasses import dataclass

from gr_pipeline.domain.archive_config import HOW_TO_PUBLISH
from gr_pipeline.domain.errors import Failure, Interrupted, WorkspaceError
from gr_pipeline.domain.result import Result
from gr_pipeline.holders.hub.editor import DatasetEditor
from gr_pipeline.holders.hub.uploader import LfsSync
from gr_pipeline.ports import Dataset
from gr_pipeline.publishing.ledger_sync import LedgerSync
from gr_pipeline.publishing.limits import nearing_limits
from gr_pipeline.publishing.local import LedgerFacts, lfs_paths
from gr_pipeline.runtime.context import Context
from gr_pipeline.runtime.session import open_session
from gr_pipeline.storage.snapshots import pack_snapshots


@dataclass(frozen=True)
class SyncHub:
    """Syncs the dataset. It keeps no state, so a second sync makes no commit, and a cut one resumes."""

    context: Context
    batch_size: int | None = None

    def run(
        self,
        backend: str = "auto",
        force: bool = False,
        dry_run: bool = False,
        *,
        ledger: bool = True,
        time_budget: str | None = None,
    ) -> Result:
        """Without `ledger`, only `LFS/` is sent. `force` allows a ledger that is behind the dataset's."""
        context = self.context
        if not context.wants("dataset"):
            note = f"sync-hf has nothing to do: this archive is not published to the Hub. {HOW_TO_PUBLISH}"
            return Result(command="sync-hf", notes=[note], dry_run=dry_run)
        context.dataset.choose(backend)
        budget = time_budget or None
        with open_session(
            context, "sync-hf", dry_run=dry_run, time_budget=budget, reads_ledger=False, keeps_log=False
        ) as session:
            session.result.start_counting("ledger_files", "lfs_files", "unchanged", "commits")
            session.write(self._pack_pages, session.result)
            _summarise(session.result, context.dataset, self._sync(session.result, ledger, force))
        return session.result

    def _pack_pages(self, result: Result) -> None:
        try:
            pack_snapshots(self.context.workspace)  # a cancelled run leaves them loose
        except WorkspaceError as error:  # on a full disk the PDFs must still get away
            result.ended_by(error)

    def _sync(self, result: Result, ledger: bool, force: bool) -> str | None:
        """Returns the last commit that is known."""
        context, facts, dataset = self.context, LedgerFacts(), None
        paths = list(
            lfs_paths(context.workspace, lambda path, why: result.warn(f"{path} is not synced: {why}."))
        )
        try:
            context.dataset.check_write_access()
            facts.read(context.workspace, context.stop.check)
            paths = _permitted(paths, facts, context, result)
            dataset = DatasetEditor(context, result)
            for warning in nearing_limits(dataset, facts, paths):
                result.warn(warning)
            ledger_sync = LedgerSync(context, dataset, facts, result, force)
            if not force and (refusal := ledger_sync.foreign_dataset()):
                result.problem("", refusal.code, refusal.detail, makes="failed")
                return dataset.head
            LfsSync(context, dataset, facts.sha256_of, result).run(paths, self.batch_size)
            if not ledger:
                result.note("The ledger was left out, as asked.")
            elif facts.damage:
                message = f"The ledger was not sent. {facts.damage}"
                result.problem("", "damaged_ledger", message, makes="failed")
            else:
                dataset.edit(ledger_sync.run)
        except (Failure, Interrupted) as error:
            self._stopped(result, error, len(paths))
        return dataset.head if dataset else None

    def _stopped(self, result: Result, error: BaseException, files: int) -> None:
        left = files - sum(result.counters.get(name, 0) for name in ("lfs_files", "unchanged", "held_back"))
        result.count("left", left)
        rest = (
            f"Left unsynced: {left:,} of the files under LFS/, and the ledger. The next sync sends the rest."
        )
        if isinstance(error, Failure):
            remedy = " Try --backend lfs." if error.code == "xet_failed" else ""
            result.problem("", error.code, f"{error}.{remedy} {rest}", makes="failed")
        elif isinstance(error, Interrupted) and not self.context.stop.cancelled:
            result.problem("", "out_of_time", f"The time budget has ended. {rest}", makes="failed")
        else:
            result.ended_by(error)
            result.note(rest)


def _permitted(paths: list[str], facts: LedgerFacts, context: Context, result: Result) -> list[str]:
    permitted = [path for path in paths if facts.may_publish(path, context.config)]
    if withheld := len(paths) - len(permitted):
        result.count("withheld", withheld)
        result.note(f"{withheld:,} files stay here, since no row gives them a licence that `licences` lists.")
    return permitted


def _summarise(result: Result, hub: Dataset, head: str | None) -> None:
    if hub.fallback_reason:
        result.warn(f"Xet failed, so the sync went on by LFS ({hub.fallback_reason}).")
    if head:
        counts = {name: result.counters[name] for name in ("ledger_files", "lfs_files")}
        row = {"backend": hub.backend, **counts, "commit": head}
        result.tables["would_sync" if result.dry_run else "sync"] = [row]
