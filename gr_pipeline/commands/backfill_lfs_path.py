"""Making each row's `lfs_path` say what is on this machine."""

from dataclasses import dataclass

from gr_pipeline.domain import corrections, file_matching
from gr_pipeline.domain.errors import WorkspaceError
from gr_pipeline.domain.file_matching import LocalPdf
from gr_pipeline.domain.record import GRInfo
from gr_pipeline.domain.result import Result
from gr_pipeline.domain.text import one_line
from gr_pipeline.domain.versions import first_version
from gr_pipeline.pdfs.local_index import indexed_pdfs
from gr_pipeline.runtime.context import Context
from gr_pipeline.runtime.session import Session, open_session
from gr_pipeline.storage import pdf_files


@dataclass(frozen=True)
class BackfillLfsPath:
    """Makes each row's `lfs_path` agree with the PDFs on this machine."""

    context: Context

    def run(self, *, force: bool = False, dry_run: bool = False) -> Result:
        with (
            open_session(self.context, "backfill-lfs-path", dry_run=dry_run) as session,
            indexed_pdfs(session) as index,
        ):
            changes: dict[str, str | None] = {}
            confirmed = 0
            for record in session.ledger:
                session.checkpoint()
                path = _path_of(session, record, index.of(record))
                confirmed += path is not None
                if path != (record.lfs_path or None):
                    changes[record.unique_code] = path
            cleared = sum(path is None for path in changes.values())
            if cleared > confirmed and not force:
                raise WorkspaceError(
                    f"This would clear {cleared:,} paths and confirm {confirmed:,}, so no row was changed. "
                    "Run it where the PDFs are, or add --force if they are really gone."
                )
            session.result.counters |= {
                "scanned": len(session.ledger),
                "updated": len(changes),
                "unchanged": len(session.ledger) - len(changes),
                "set_non_null": len(changes) - cleared,
                "cleared_to_null": cleared,
            }
            if changes:
                _apply(session, changes)
        return session.result


def _path_of(session: Session, record: GRInfo, files: list[LocalPdf]) -> str | None:
    # A name that is not UTF-8 text cannot go into the ledger.
    usable = [file for file in files if one_line(file.path) == file.path]
    if file := file_matching.best_file(first_version(record), usable):
        return file.path
    if record.lfs_path and pdf_files.is_here(session.workspace, record.lfs_path):
        session.result.warn(
            f"{record.lfs_path} is not the PDF that its row records. Run `gr-pipeline audit`."
        )
        return record.lfs_path
    return None


def _apply(session: Session, changes: dict[str, str | None]) -> None:
    for record in session.ledger.records(changes):
        session.checkpoint()
        if path := changes[record.unique_code]:
            session.ledger.put(corrections.with_path(first_version(record), path, session.now()))
        else:
            session.ledger.put(corrections.without_path(record, session.now()))
    session.refresh_status()
