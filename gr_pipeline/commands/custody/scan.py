"""Taking stock of the PDFs on this machine."""

from dataclasses import dataclass

from gr_pipeline.commands.context import Context
from gr_pipeline.commands.custody.holdings import holdings_of
from gr_pipeline.commands.run import writing
from gr_pipeline.domain import filing
from gr_pipeline.domain.filing import LocalFile
from gr_pipeline.domain.record import GRInfo
from gr_pipeline.domain.result import Result
from gr_pipeline.domain.text import one_line

_ADVICE = {
    "orphans": "No single record fits an orphan. Rename it to its GR's key, or move it out of LFS/.",
    "misplaced": "`gr-pipeline sort` moves the misplaced files.",
    "corrupt": "`gr-pipeline audit --repair` restores the corrupt files.",
    "other_bytes": "A file with other bytes than its row records is kept, and no row names it.",
}


@dataclass(frozen=True)
class Scan:
    context: Context

    def run(self, *, dry_run: bool = False) -> Result:
        with writing(self.context, "scan", dry_run=dry_run) as run, holdings_of(run) as holdings:
            result, files = run.result, holdings.inventory.files.values()
            result.counters |= {"files": len(files), "bytes": sum(file.size for file in files)}
            result.count("hashed", holdings.hashed)
            found = result.tables = {name: [] for name in _ADVICE}
            found["orphans"] += ({"path": one_line(file.path)} for file in holdings.orphans)
            for record, held in holdings.by_record():
                for file in held:
                    if kind := _oddity(record, file):
                        found[kind].append({"path": one_line(file.path), "unique_code": record.unique_code})
            for kind, rows in found.items():
                result.count(kind, len(rows))
                if rows:
                    result.note(_ADVICE[kind])
        return run.result


def _oddity(record: GRInfo, file: LocalFile) -> str | None:
    if filing.is_corrupt(record, file):
        return "corrupt"
    if filing.is_misplaced(record, file):
        return "misplaced"
    return None if filing.version_of(record, file) else "other_bytes"
