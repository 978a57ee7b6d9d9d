"""The commands that take stock of the local PDFs, move misplaced ones, and tell the rows where they are."""

from dataclasses import dataclass

from gr_pipeline.context import Context
from gr_pipeline.errors import RecordFault, WorkspaceError
from gr_pipeline.ledger import versions
from gr_pipeline.ledger.record import GRInfo
from gr_pipeline.ledger.versions import first_version
from gr_pipeline.pdfs.local_index import LocalPdfIndex, indexed_pdfs
from gr_pipeline.result import Result
from gr_pipeline.run.session import Session, open_session
from gr_pipeline.values import one_line
from gr_pipeline.workspace import matching, pdf_files
from gr_pipeline.workspace.matching import LocalPdf

_MOVES_PER_SAVE = 5000
_ADVICE = {
    "orphans": "No single record fits an orphan. Rename it to its GR's key, or move it out of LFS/.",
    "misplaced": "`gr-pipeline sort` moves the misplaced files.",
    "corrupt": "`gr-pipeline audit --repair` restores the corrupt files.",
    "other_bytes": "A file with other bytes than its row records is kept, and no row names it.",
}


@dataclass(frozen=True)
class Scan:
    """Takes stock of the PDFs on this machine, and reports those that are out of order."""

    context: Context

    def run(self, *, dry_run: bool = False) -> Result:
        with open_session(self.context, "scan", dry_run=dry_run) as session, indexed_pdfs(session) as index:
            result, files = session.result, index.files.values()
            result.counters |= {"files": len(files), "bytes": sum(file.size for file in files)}
            result.count("hashed", index.hashed)
            found = result.tables = {name: [] for name in _ADVICE}
            found["orphans"] += ({"path": one_line(file.path)} for file in index.orphans)
            for record, held in index.by_record():
                for file in held:
                    kind = _oddity(record, file)
                    if kind:
                        found[kind].append({"path": one_line(file.path), "unique_code": record.unique_code})
            for kind, rows in found.items():
                result.count(kind, len(rows))
                if rows:
                    result.note(_ADVICE[kind])
        return session.result


def _oddity(record: GRInfo, file: LocalPdf) -> str | None:
    if matching.is_corrupt(record, file):
        return "corrupt"
    if matching.is_misplaced(record, file):
        return "misplaced"
    if matching.version_of(record, file) is None:
        return "other_bytes"
    return None


@dataclass(frozen=True)
class Sort:
    """Moves misplaced PDFs. A file gains its new name, the ledger is saved, and then the old name goes."""

    context: Context

    def run(self, *, dry_run: bool = False) -> Result:
        with open_session(self.context, "sort", dry_run=dry_run) as session, indexed_pdfs(session) as index:
            result = session.result
            result.start_counting("misplaced", "moved", "conflicts", "rows_updated")
            result.count("orphans", len(index.orphans))
            moves: list[tuple[str, str]] = []
            for record, files in index.by_record():
                moves += self._sort(session, index, record, files)
                if len(moves) >= _MOVES_PER_SAVE:
                    _finish(session, index, moves)
            _finish(session, index, moves)
            if result.counters["rows_updated"]:
                result.note("The dataset has these files under their old paths, if at all. Run `sync-hf`.")
                session.refresh_status()
        return session.result

    def _sort(
        self, session: Session, index: LocalPdfIndex, before: GRInfo, files: list[LocalPdf]
    ) -> list[tuple[str, str]]:
        record, result, moves = before, session.result, []
        misplaced = [file for file in files if matching.is_misplaced(record, file)]
        for file in sorted(misplaced, key=lambda file: (file.path != before.lfs_path, len(file.name))):
            result.count("misplaced")
            place = index.place_for(record, file)
            try:
                index.put(record, file, session.workspace.root / file.path, place, link=True)
            except RecordFault as fault:
                result.count("conflicts")
                result.problem(one_line(file.path), fault.code, fault.detail)
                continue
            version = matching.version_of(record, file)
            if version:
                named = version.recorded_path
                # Without a hash, a row stays with the file that it names.
                if version.sha256 or named == file.path or not index.has(named):
                    record = versions.with_path(version, place, session.now())
            moves.append((file.path, place))
        if record != before:
            result.count("rows_updated")
            session.ledger.put(record)
        return moves


def _finish(session: Session, index: LocalPdfIndex, moves: list[tuple[str, str]]) -> None:
    session.save()
    for old, new in moves:
        session.write(pdf_files.drop_name, session.workspace, old, new)
        del index.files[old]
        session.result.count("moved")
        session.result.tables.setdefault("moves", []).append({"from": one_line(old), "to": new})
    moves.clear()


@dataclass(frozen=True)
class BackfillLfsPath:
    """Makes each row's `lfs_path` agree with the PDFs on this machine."""

    context: Context

    def run(self, *, force: bool = False, dry_run: bool = False) -> Result:
        """Set or clear each path.

        Args:
            force: Go on even if more paths are cleared than confirmed.
        """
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
    file = matching.best_file(first_version(record), usable)
    if file:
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
        path = changes[record.unique_code]
        if path:
            session.ledger.put(versions.with_path(first_version(record), path, session.now()))
        else:
            session.ledger.put(versions.without_path(record, session.now()))
    session.refresh_status()
