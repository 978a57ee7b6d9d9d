"""Making each row's `lfs_path` say what is on this machine."""

from dataclasses import dataclass

from gr_pipeline.commands.context import Context
from gr_pipeline.commands.custody.holdings import holdings_of
from gr_pipeline.commands.run import Run, writing
from gr_pipeline.domain import corrections, filing
from gr_pipeline.domain.errors import WorkspaceError
from gr_pipeline.domain.filing import LocalFile
from gr_pipeline.domain.record import GRInfo
from gr_pipeline.domain.result import Result
from gr_pipeline.domain.text import one_line
from gr_pipeline.storage import pdfs


@dataclass(frozen=True)
class BackfillLfsPath:
    context: Context

    def run(self, *, force: bool = False, dry_run: bool = False) -> Result:
        with writing(self.context, "backfill-lfs-path", dry_run=dry_run) as run, holdings_of(run) as holdings:
            changes: dict[str, str | None] = {}
            confirmed = 0
            for record in run.ledger:
                run.check_in()
                path = _path_of(run, record, holdings.of(record))
                confirmed += path is not None
                if path != (record.lfs_path or None):
                    changes[record.unique_code] = path
            cleared = sum(path is None for path in changes.values())
            if cleared > confirmed and not force:
                raise WorkspaceError(
                    f"This would clear {cleared:,} paths and confirm {confirmed:,}, so no row was changed. "
                    "Run it where the PDFs are, or add --force if they are really gone."
                )
            run.result.counters |= {
                "scanned": len(run.ledger),
                "updated": len(changes),
                "unchanged": len(run.ledger) - len(changes),
                "set_non_null": len(changes) - cleared,
                "cleared_to_null": cleared,
            }
            if changes and not dry_run:
                _apply(run, changes)
        return run.result


def _path_of(run: Run, record: GRInfo, files: list[LocalFile]) -> str | None:
    # A name that is not UTF-8 text cannot go into the ledger.
    usable = [file for file in files if one_line(file.path) == file.path]
    if file := filing.best_file(record, record.download, usable):
        return file.path
    if record.lfs_path and pdfs.is_here(run.workspace, record.lfs_path):
        run.result.warn(f"{record.lfs_path} is not the PDF that its row records. Run `gr-pipeline audit`.")
        return record.lfs_path
    return None


def _apply(run: Run, changes: dict[str, str | None]) -> None:
    for record in run.ledger.records(changes):
        run.check_in()
        if path := changes[record.unique_code]:
            run.ledger.put(corrections.refiled(record, record.download, path, run.now()))
        else:
            run.ledger.put(corrections.unfiled(record, run.now()))
    run.refresh_status()
