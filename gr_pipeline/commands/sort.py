"""Moving misplaced PDFs to their canonical paths."""

from dataclasses import dataclass

from gr_pipeline.domain import corrections, file_matching
from gr_pipeline.domain.errors import RecordFault
from gr_pipeline.domain.file_matching import LocalPdf
from gr_pipeline.domain.record import GRInfo
from gr_pipeline.domain.result import Result
from gr_pipeline.domain.text import one_line
from gr_pipeline.pdfs.local_index import LocalPdfIndex, indexed_pdfs
from gr_pipeline.runtime.context import Context
from gr_pipeline.runtime.session import Session, open_session
from gr_pipeline.storage import pdf_files

_MOVES_PER_SAVE = 5000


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
        misplaced = [file for file in files if file_matching.is_misplaced(record, file)]
        for file in sorted(misplaced, key=lambda file: (file.path != before.lfs_path, len(file.name))):
            result.count("misplaced")
            place = index.place_for(record, file)
            try:
                index.put(record, file, session.workspace.root / file.path, place, link=True)
            except RecordFault as fault:
                result.count("conflicts")
                result.problem(one_line(file.path), fault.code, fault.detail)
                continue
            if version := file_matching.version_of(record, file):
                named = version.recorded_path
                # Without a hash, a row stays with the file that it names.
                if version.sha256 or named == file.path or not index.has(named):
                    record = corrections.with_path(version, place, session.now())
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
