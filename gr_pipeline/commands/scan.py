"""Taking stock of the PDFs on this machine."""

from dataclasses import dataclass

from gr_pipeline.domain import file_matching
from gr_pipeline.domain.file_matching import LocalPdf
from gr_pipeline.domain.record import GRInfo
from gr_pipeline.domain.result import Result
from gr_pipeline.domain.text import one_line
from gr_pipeline.pdfs.local_index import indexed_pdfs
from gr_pipeline.runtime.context import Context
from gr_pipeline.runtime.session import open_session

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
                    if kind := _oddity(record, file):
                        found[kind].append({"path": one_line(file.path), "unique_code": record.unique_code})
            for kind, rows in found.items():
                result.count(kind, len(rows))
                if rows:
                    result.note(_ADVICE[kind])
        return session.result


def _oddity(record: GRInfo, file: LocalPdf) -> str | None:
    if file_matching.is_corrupt(record, file):
        return "corrupt"
    if file_matching.is_misplaced(record, file):
        return "misplaced"
    return None if file_matching.version_of(record, file) else "other_bytes"
