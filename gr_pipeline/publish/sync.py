"""Copying `LFS/`, the ledger and the change log to the Hugging Face dataset, and verifying the copy."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from gr_pipeline.context import Context
from gr_pipeline.errors import Failure, Interrupted, WorkspaceError
from gr_pipeline.holders.clients import hub_client
from gr_pipeline.holders.hub.editor import DatasetEditor, LfsSync
from gr_pipeline.ledger.config import HOW_TO_PUBLISH
from gr_pipeline.publish.ledger_sync import LedgerFacts, LedgerSync
from gr_pipeline.result import Result
from gr_pipeline.run.session import open_session
from gr_pipeline.values import readable_size
from gr_pipeline.workspace.folders import Workspace
from gr_pipeline.workspace.pdf_files import PARTIAL_SUFFIXES
from gr_pipeline.workspace.run_files import RunFiles, pack_snapshots, read_history

MOST_FILES = 100_000
MOST_IN_A_FOLDER = 10_000
FREE_STORAGE = 100 * 1000**3
_NEAR = 0.9
_RUNS_BETWEEN_REMINDERS, _RUNS_IN_A_WEEK = 1500, 30
_UNFINISHED = (*PARTIAL_SUFFIXES, ".damaged")
_NOT_TEXT = re.compile(r"[\x00-\x1f\ud800-\udfff]")


def lfs_paths(workspace: Workspace, result: Result, folder: str = "LFS") -> Iterator[str]:
    """The finished files under `LFS/`, PDFs first. No hidden file, and no link that leads out of it."""
    place = workspace.root / folder
    if not place.is_dir() or (folder.startswith("LFS/runs/") and RunFiles(place).is_open()):
        return
    inside = workspace.lfs.resolve()  # LFS/ itself may be a link to a larger disk
    with os.scandir(place) as scan:
        entries = sorted(scan, key=lambda entry: (entry.name != "pdfs", entry.name))
    for entry in entries:
        path = f"{folder}/{entry.name}"
        if entry.name.startswith(".") or entry.name.endswith(_UNFINISHED) or path == "LFS/lost+found":
            continue
        if _NOT_TEXT.search(entry.name):
            result.warn(f"{path!a} is not synced: its name is not plain UTF-8 text. Rename it.")
        elif entry.is_dir(follow_symlinks=False):
            yield from lfs_paths(workspace, result, path)
        elif entry.is_file() and (not entry.is_symlink() or Path(entry).resolve().is_relative_to(inside)):
            yield path
        else:
            cause = "it is neither a file nor a link to one under LFS/"
            result.warn(f"{path} is not synced: {cause}. Put the file itself there.")


def pack_loose_pages(workspace: Workspace, result: Result) -> None:
    """A cancelled run leaves its pages loose. If the disk is too full for this, the PDFs must still go."""
    try:
        pack_snapshots(workspace)
    except WorkspaceError as error:
        result.ended_by(error)


def history_warning(runs: int) -> Iterator[str]:
    """A reminder that lasts about a week, whenever the runs have made another 3,000 commits or so."""
    if runs % _RUNS_BETWEEN_REMINDERS >= _RUNS_BETWEEN_REMINDERS - _RUNS_IN_A_WEEK:
        yield (
            f"{runs:,} runs have made about {2 * runs:,} commits in the dataset. Hugging Face gets slow "
            "after a few thousand, and old ledgers count as storage. "
            "docs/publishing.md says how to squash them."
        )


def _nearing_limits(dataset: DatasetEditor, facts: LedgerFacts, paths: list[str]) -> Iterator[str]:
    """Counts what the ledger and this machine name, since listing a full dataset takes 170 requests."""
    files = facts.sha256_of.keys() | paths
    if len(files) >= MOST_FILES * _NEAR:
        yield (
            f"The dataset is to hold {len(files):,} files or more, and Hugging Face advises under "
            f"{MOST_FILES:,}. Tell them about it before uploads are refused."
        )
    if facts.pdf_bytes >= FREE_STORAGE * _NEAR:
        yield (
            f"The ledger's PDFs take {readable_size(facts.pdf_bytes)}. A free private dataset ends at "
            f"{readable_size(FREE_STORAGE)}, and a public one has no guarantee. Check the account's quota."
        )
    entries = Counter(path.rpartition("/")[0] for path in files)
    # Each run adds a folder to one of these, and only the dataset has them all.
    for folder in sorted({path.rsplit("/", 2)[0] for path in paths if path.startswith("LFS/runs/")}):
        entries[folder] = max(entries[folder], len(dataset.hub.folder(folder, dataset.head)))
    for folder, count in sorted(entries.items()):
        if count >= MOST_IN_A_FOLDER * _NEAR:
            yield (
                f"{folder}/ has {count:,} entries, and Hugging Face refuses more than "
                f"{MOST_IN_A_FOLDER:,}. Move the older ones into a subfolder."
            )


@dataclass(frozen=True)
class SyncHub:
    """Syncs the dataset. It keeps no state, so a second sync makes no commit, and a cut one resumes."""

    context: Context
    batch_size: int | None = None

    def run(
        self,
        backend: Literal["auto", "xet", "lfs"] = "auto",
        force: bool = False,
        dry_run: bool = False,
        *,
        ledger: bool = True,
        time_budget: str | None = None,
    ) -> Result:
        """Send what differs.

        Args:
            backend: auto prefers Xet, and falls back to Git LFS.
            force: Send the ledger even if it is behind the dataset's.
            ledger: With --no-ledger, only LFS/ is sent, even if the ledger is damaged.
        """
        context = self.context
        if not context.wants("hub"):
            note = f"sync-hf has nothing to do: this archive is not published to the Hub. {HOW_TO_PUBLISH}"
            return Result(command="sync-hf", notes=[note], dry_run=dry_run)
        hub_client(context).choose(backend)
        budget = time_budget or None
        with open_session(
            context, "sync-hf", dry_run=dry_run, time_budget=budget, reads_ledger=False, keeps_log=False
        ) as session:
            session.result.start_counting("ledger_files", "lfs_files", "unchanged", "commits")
            session.write(pack_loose_pages, context.workspace, session.result)
            self._sync(session.result, ledger, force)
            if hub_client(context).fallback_reason:
                reason = hub_client(context).fallback_reason
                session.result.warn(f"Xet failed, so the sync went on by LFS ({reason}).")
        return session.result

    def _sync(self, result: Result, ledger: bool, force: bool) -> None:
        context, dataset = self.context, None
        paths = list(lfs_paths(context.workspace, result))
        try:
            hub_client(context).check_write_access()
            facts = LedgerFacts().read(context.workspace, context.stop.check)
            paths = _permitted(paths, facts, context, result)
            dataset = DatasetEditor(context, result)
            runs = len(read_history(context.workspace.history))
            for warning in (*_nearing_limits(dataset, facts, paths), *history_warning(runs)):
                result.warn(warning)
            self._send(LedgerSync(context, dataset, facts, result, force), paths, ledger)
        except (Failure, Interrupted) as error:
            self._stopped(result, error, len(paths))
        if dataset and dataset.head:
            counts = {name: result.counters[name] for name in ("ledger_files", "lfs_files")}
            row = {"backend": hub_client(context).backend, **counts, "commit": dataset.head}
            result.tables["would_sync" if result.dry_run else "sync"] = [row]

    def _send(self, sync: LedgerSync, paths: list[str], ledger: bool) -> None:
        result, facts = sync.result, sync.facts
        if not sync.force and (refusal := sync.foreign_dataset()):
            result.problem("", refusal.code, refusal.detail, makes="failed")
            return
        LfsSync(self.context, sync.dataset, facts.sha256_of, result).run(paths, self.batch_size)
        if not ledger:
            result.note("The ledger was left out. A later sync sends it.")
        elif facts.damage:
            result.problem("", "damaged_ledger", f"The ledger was not sent. {facts.damage}", makes="failed")
        else:
            sync.dataset.edit(sync.run)

    def _stopped(self, result: Result, error: Failure | Interrupted, files: int) -> None:
        left = files - sum(result.counters.get(name, 0) for name in ("lfs_files", "unchanged", "held_back"))
        result.count("left", left)
        rest = (
            f"Left unsynced: {left:,} of the files under LFS/, and the ledger. The next sync sends the rest."
        )
        if isinstance(error, Failure):
            remedy = " Try --backend lfs." if error.code == "xet_failed" else ""
            result.problem("", error.code, f"{error}.{remedy} {rest}", makes="failed")
        elif not self.context.stop.cancelled:
            result.problem("", "out_of_time", f"The time budget has ended. {rest}", makes="failed")
        else:
            result.ended_by(error)
            result.note(rest)


def _permitted(paths: list[str], facts: LedgerFacts, context: Context, result: Result) -> list[str]:
    permitted = [path for path in paths if facts.may_publish(path, context.config)]
    withheld = len(paths) - len(permitted)
    if withheld:
        result.count("withheld", withheld)
        result.note(f"{withheld:,} files stay here, since no row gives them a licence that `licences` lists.")
    return permitted
