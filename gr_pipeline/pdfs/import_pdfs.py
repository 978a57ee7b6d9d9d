"""Copying a folder of PDFs into the workspace."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from pathlib import Path

from gr_pipeline.context import Context
from gr_pipeline.errors import GRError, RecordFault, UsageError
from gr_pipeline.holders.fetcher import check_room, described
from gr_pipeline.ledger import transitions, versions
from gr_pipeline.ledger.paths import beside, pdf_path
from gr_pipeline.ledger.record import GRInfo
from gr_pipeline.ledger.versions import version_with
from gr_pipeline.pdfs.local_index import LocalPdfIndex, hashing, indexed_pdfs
from gr_pipeline.publish.sync import SyncHub
from gr_pipeline.result import Result
from gr_pipeline.run.session import Session, open_session
from gr_pipeline.values import one_line
from gr_pipeline.workspace import matching, pdf_files
from gr_pipeline.workspace.matching import LocalPdf

_COUNTERS = ("imported", "unchanged", "conflicts", "skipped_not_in_ledger", "skipped_invalid")


@dataclass(frozen=True)
class ImportPdfs:
    """Takes a folder's PDFs into the workspace, each under the row that it belongs to."""

    context: Context

    def run(self, source: Path | str, *, sync: bool = True, dry_run: bool = False) -> Result:
        """Copy the PDFs, and then sync.

        Args:
            source: A folder of PDFs named after their codes. It is only read.
            sync: With --no-sync, nothing is sent to Hugging Face afterwards.
        """
        source = Path(source).expanduser()
        if not source.is_dir():
            raise UsageError(f"{source} is not a folder. Give --source the folder that holds the PDFs.")
        rules = self.context.conventions
        paths = sorted(
            pdf_files.pdfs_under(source, types=rules.file_types),
            key=partial(matching.name_order, rules=rules),
        )
        with ExitStack() as until_synced:
            with (
                open_session(self.context, "import-pdfs", dry_run=dry_run) as session,
                indexed_pdfs(session) as index,
            ):
                if session.files:
                    until_synced.enter_context(session.files.kept_open())
                session.result.count("scanned", len(paths))
                session.result.start_counting(*_COUNTERS)
                if not paths:
                    session.result.warn(f"{source} holds no file whose name ends in .pdf. Check --source.")
                _Import(session, index, source).take(paths)
                session.refresh_status()
            if sync and not dry_run and session.result.status == "ok":
                self._sync(session.result)
                if session.files:
                    session.files.write_result(session.result)  # again, or `runs` would miss a failed sync
        return session.result

    def _sync(self, result: Result) -> None:
        if not self.context.has("hub"):
            result.note("The sync was skipped. Set GR_HF_REPO and HF_TOKEN, then run `gr-pipeline sync-hf`.")
            return
        try:
            result.absorb(SyncHub(self.context).run().model_copy(update={"command": "sync"}))
        except GRError as error:
            result.ended_by(error)
        if result.status != "ok":
            result.note("The import is saved. Only the sync is left: run `gr-pipeline sync-hf`.")


@dataclass(frozen=True)
class _Import:
    session: Session
    index: LocalPdfIndex
    source: Path

    def take(self, paths: list[str]) -> None:
        for key, files in groupby(self._with_owners(paths), key=lambda owned: owned[0]):
            record = before = self.session.ledger.get(key)
            for _, file in files:
                self.session.checkpoint()
                try:
                    record = self._take(record, file)
                except RecordFault as fault:
                    self._skip(file, "skipped_invalid", fault.code, f"Skipped: {fault.detail}")
            path = record.lfs_path
            if path and not (self.index.has(path) or pdf_files.is_here(self.session.workspace, path)):
                record = versions.without_path(record, self.session.now())
                self.session.result.count("cleared_to_null")
            if record != before:
                self.session.ledger.put(record)

    def _with_owners(self, paths: list[str]) -> Iterator[tuple[str, LocalPdf]]:
        ledger = self.session.ledger
        by_name = matching.PortalNames(ledger)
        for file in hashing(self.session, self.source, paths):
            records = matching.candidates(file, ledger.relatives, self.session.context.conventions)
            records = records or by_name.candidates(file, ledger.get)
            found = [record.unique_code for record in records]
            if len(found) == 1:
                yield found[0], file
            elif found:
                message = f"Skipped: it may be {' or '.join(found)}. Name it after one of these keys."
                self._skip(file, "skipped_invalid", "ambiguous_name", message)
            else:
                message = "Skipped: no record has the code in its name. Rename it, or add its GR first."
                self._skip(file, "skipped_not_in_ledger", "not_in_ledger", message)

    def _take(self, record: GRInfo, file: LocalPdf) -> GRInfo:
        session, index, path = self.session, self.index, self.source / file.path
        recorded = version_with(record, file.sha256)
        # A row without a hash may still name a file, which stays its first.
        names_other = index.has_other(record.lfs_path, file.sha256)
        is_other = not recorded and bool(record.download.sha256 or names_other)
        place = beside(pdf_path(record), file.sha256) if is_other else index.place_for(record, file)
        if recorded:
            self._make_way(place, file)
        else:
            pdf_files.check_whole(path, record.ending, record.conventions)
        is_new = not index.has(place, file.sha256)
        if is_new:
            session.write(check_room, session)
        index.put(record, file, path, place)
        if recorded:
            after = versions.with_path(recorded, place, session.now())
        elif is_other:
            message = f"{record.unique_code} has other bytes already, and its row still names those."
            self._skip(file, "conflicts", "other_bytes", f"{message} These are kept as {place}.")
            return record
        else:
            prints = pdf_files.fingerprint(path if session.dry_run else session.workspace.file(place))
            pdf = described(prints, place, "local", record.source_url)
            after = transitions.downloaded(record, pdf, session.now())
        session.result.count("imported" if is_new or after != record else "unchanged")
        return after

    def _make_way(self, place: str, file: LocalPdf) -> None:
        """What lies at the place of recorded bytes, and is not those bytes, is a damaged copy."""
        if self.index.has_other(place, file.sha256):
            self.session.write(pdf_files.set_aside, self.session.workspace, place)
            self.session.result.warn(
                f"{place} was damaged. It is kept beside it, under a name that ends in .damaged."
            )
            del self.index.files[place]

    def _skip(self, file: LocalPdf, counter: str, kind: str, message: str) -> None:
        self.session.result.count(counter)
        self.session.result.problem(one_line(file.path), kind, message)
