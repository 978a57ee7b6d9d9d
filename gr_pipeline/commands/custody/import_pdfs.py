"""Copying a folder of PDFs into the workspace."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from gr_pipeline.commands.context import Context
from gr_pipeline.commands.copies import check_room, described
from gr_pipeline.commands.custody.holdings import hashing, holdings_of
from gr_pipeline.commands.custody.shelf import Shelf
from gr_pipeline.commands.run import Run, writing
from gr_pipeline.domain import corrections, filing, transitions
from gr_pipeline.domain.errors import GRError, RecordFault, UsageError
from gr_pipeline.domain.filing import LocalFile
from gr_pipeline.domain.places import beside, pdf_path
from gr_pipeline.domain.record import GRInfo
from gr_pipeline.domain.result import Result
from gr_pipeline.domain.text import one_line
from gr_pipeline.storage import pdfs
from gr_pipeline.storage.inventory import pdfs_under

_COUNTERS = ("imported", "unchanged", "conflicts", "skipped_not_in_ledger", "skipped_invalid")


@dataclass(frozen=True)
class ImportPdfs:
    context: Context

    def run(self, source: Path, *, sync: bool = True, dry_run: bool = False) -> Result:
        source = source.expanduser()
        if not source.is_dir():
            raise UsageError(f"{source} is not a folder. Give --source the folder that holds the PDFs.")
        paths = sorted(pdfs_under(source), key=filing.name_order)
        with writing(self.context, "import-pdfs", dry_run=dry_run) as run, holdings_of(run) as holdings:
            run.result.count("scanned", len(paths))
            run.result.start_counting(*_COUNTERS)
            if not paths:
                run.result.warn(f"{source} holds no file whose name ends in .pdf. Check --source.")
            _Import(run, Shelf(run, holdings.inventory), source).take(paths)
            run.refresh_status()
        if sync and not dry_run and run.result.status == "ok":
            self._sync(run.result)
            if run.files:
                run.files.write_result(run.result)  # again, or `runs` would miss a failed sync
        return run.result

    def _sync(self, result: Result) -> None:
        if not self.context.settings.hf_repo:
            result.note("The sync was skipped. Set GR_HF_REPO and HF_TOKEN, then run `gr-pipeline sync-hf`.")
            return
        from gr_pipeline.commands.publish.sync import SyncHub

        try:
            result.absorb(SyncHub(self.context).run().model_copy(update={"command": "sync"}))
        except GRError as error:
            result.ended_by(error)
        if result.status != "ok":
            result.note("The import is saved. Only the sync is left: run `gr-pipeline sync-hf`.")


@dataclass(frozen=True)
class _Import:
    run: Run
    shelf: Shelf
    source: Path

    def take(self, paths: list[str]) -> None:
        for key, files in groupby(self._with_owners(paths), key=lambda owned: owned[0]):
            record = before = self.run.ledger.get(key)
            for _, file in files:
                self.run.check_in()
                try:
                    record = self._take(record, file)
                except RecordFault as fault:
                    self._skip(file, "skipped_invalid", fault.code, f"Skipped: {fault.detail}")
            if record.lfs_path and not self._is_here(record.lfs_path):
                record = corrections.unfiled(record, self.run.now())
                self.run.result.count("cleared_to_null")
            if record != before:
                self.shelf.tell_ledger(record)

    def _with_owners(self, paths: list[str]) -> Iterator[tuple[str, LocalFile]]:
        for file in hashing(self.run, self.source, paths):
            found = [record.unique_code for record in filing.candidates(file, self.run.ledger.relatives)]
            if len(found) == 1:
                yield found[0], file
            elif found:
                message = f"Skipped: it may be {' or '.join(found)}. Name it after one of these keys."
                self._skip(file, "skipped_invalid", "ambiguous_name", message)
            else:
                message = "Skipped: no record has the code in its name. Rename it, or add its GR first."
                self._skip(file, "skipped_not_in_ledger", "not_in_ledger", message)

    def _take(self, record: GRInfo, file: LocalFile) -> GRInfo:
        run, shelf, path = self.run, self.shelf, self.source / file.path
        recorded = filing.version_with(record, file.sha256)
        # A row without a hash may still name a file, which stays its first.
        names_other = shelf.has(record.lfs_path) and not shelf.has(record.lfs_path, file.sha256)
        is_other = not recorded and bool(record.download.sha256 or names_other)
        place = beside(pdf_path(record), file.sha256) if is_other else shelf.place_for(record, file)
        if recorded:
            self._make_way(place, file)
        else:
            pdfs.check_whole_pdf(path)
        is_new = not shelf.has(place, file.sha256)
        if is_new and not run.dry_run:
            check_room(run)
        shelf.put(record, file, path, place)
        if recorded:
            after = corrections.refiled(record, recorded, place, run.now())
        elif is_other:
            message = f"{record.unique_code} has other bytes already, and its row still names those."
            self._skip(file, "conflicts", "other_bytes", f"{message} These are kept as {place}.")
            return record
        else:
            prints = pdfs.fingerprint(path if run.dry_run else run.workspace.file(place))
            pdf = described(prints, place, "local", record.source_url)
            after = transitions.downloaded(record, pdf, run.now())
        run.result.count("imported" if is_new or after != record else "unchanged")
        return after

    def _make_way(self, place: str, file: LocalFile) -> None:
        """What lies at the place of recorded bytes, and is not those bytes, is a damaged copy."""
        if self.shelf.has(place) and not self.shelf.has(place, file.sha256):
            if not self.run.dry_run:
                aside = pdfs.set_aside(self.run.workspace, place)
                self.run.result.warn(f"{place} was damaged. It is kept as {aside.name}.")
            del self.shelf.inventory.files[place]

    def _is_here(self, path: str) -> bool:
        return self.shelf.has(path) or pdfs.is_here(self.run.workspace, path)

    def _skip(self, file: LocalFile, counter: str, kind: str, message: str) -> None:
        self.run.result.count(counter)
        self.run.result.problem(one_line(file.path), kind, message)
