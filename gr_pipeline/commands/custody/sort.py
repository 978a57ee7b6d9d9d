"""Moving misplaced PDFs to their canonical paths."""

from dataclasses import dataclass

from gr_pipeline.commands.context import Context
from gr_pipeline.commands.custody.holdings import holdings_of
from gr_pipeline.commands.custody.shelf import Shelf
from gr_pipeline.commands.run import Run, writing
from gr_pipeline.domain import corrections, filing
from gr_pipeline.domain.errors import RecordFault
from gr_pipeline.domain.filing import LocalFile
from gr_pipeline.domain.places import recorded_path
from gr_pipeline.domain.record import GRInfo
from gr_pipeline.domain.result import Result
from gr_pipeline.domain.text import one_line
from gr_pipeline.storage import pdfs

_MOVES_PER_SAVE = 5000


@dataclass(frozen=True)
class Sort:
    """A file gains its new name, the ledger is saved, and only then does the old name go."""

    context: Context

    def run(self, *, dry_run: bool = False) -> Result:
        with writing(self.context, "sort", dry_run=dry_run) as run, holdings_of(run) as holdings:
            result, shelf = run.result, Shelf(run, holdings.inventory)
            result.start_counting("misplaced", "moved", "conflicts", "rows_updated")
            result.count("orphans", len(holdings.orphans))
            moves: list[tuple[str, str]] = []
            for record, files in holdings.by_record():
                moves += self._sort(run, shelf, record, files)
                if len(moves) >= _MOVES_PER_SAVE:
                    _finish(run, shelf, moves)
            _finish(run, shelf, moves)
            if result.counters["rows_updated"]:
                result.note("The dataset has these files under their old paths, if at all. Run `sync-hf`.")
                run.refresh_status()
        return run.result

    def _sort(self, run: Run, shelf: Shelf, before: GRInfo, files: list[LocalFile]) -> list[tuple[str, str]]:
        record, result, moves = before, run.result, []
        misplaced = [file for file in files if filing.is_misplaced(record, file)]
        for file in sorted(misplaced, key=lambda file: (file.path != before.lfs_path, len(file.name))):
            result.count("misplaced")
            place = shelf.place_for(record, file)
            try:
                shelf.put(record, file, run.workspace.root / file.path, place, link=True)
            except RecordFault as fault:
                result.count("conflicts")
                result.problem(one_line(file.path), fault.code, fault.detail)
                continue
            if version := filing.version_of(record, file):
                named = recorded_path(record, version)
                # Without a hash, a row stays with the file that it names.
                if version.sha256 or named == file.path or not shelf.has(named):
                    record = corrections.refiled(record, version, place, run.now())
            moves.append((file.path, place))
        if record != before:
            result.count("rows_updated")
            shelf.tell_ledger(record)
        return moves


def _finish(run: Run, shelf: Shelf, moves: list[tuple[str, str]]) -> None:
    run.save()
    for old, new in moves:
        if not run.dry_run:
            pdfs.drop_name(run.workspace, old, new)
            del shelf.inventory.files[old]
        run.result.count("moved")
        run.result.tables.setdefault("moves", []).append({"from": one_line(old), "to": new})
    moves.clear()
