"""Reading the local PDFs that are due, as a run's last stage and as the command `extract`."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date

from gr_pipeline.context import Context
from gr_pipeline.errors import Interrupted, UsageError
from gr_pipeline.holders.stage import StageCommand
from gr_pipeline.ledger.paths import PDF_FOLDER
from gr_pipeline.ledger.selection import EVERYTHING, Selection
from gr_pipeline.reading.reader import check_limit
from gr_pipeline.result import Result
from gr_pipeline.run.session import Session, open_session
from gr_pipeline.run.stage_loop import StageLoop, Step
from gr_pipeline.stages.extractor import Extractor
from gr_pipeline.workspace.matching import name_order, named_paths
from gr_pipeline.workspace.pdf_files import pdfs_under

_MOST_SECONDS_IN_A_JOB = 600.0  # the jobs that preserve wait for this one


@dataclass(frozen=True, order=True, slots=True)
class _DuePdf:
    day: date
    key: str
    path: str
    sha256: str | None


class ExtractFacts(StageCommand):
    """Reads the PDFs at hand, in the time that the preserving stages have left."""

    name = "extract"

    @classmethod
    def is_wanted(cls, context: Context) -> bool:
        return context.conventions.read_facts is not None

    def run(self) -> Result:
        if self._context.settings.no_extract:
            return Result(command=self.name, notes=["Skipped, since GR_NO_EXTRACT is set."])
        return super().run()

    def _work(self) -> None:
        try:
            extract_local_pdfs(self._session, self._loop, self._options.selection)
        except OSError as error:
            self._loop.result.warn(f"The local PDFs were not read ({error}). Check the folder's permissions.")

    def _own_seconds(self, left: float) -> float:
        if self._session.result.command.startswith("job-"):
            return min(left, _MOST_SECONDS_IN_A_JOB)
        return left

    def _note_health(self) -> None:
        """The archive's health is that of its preservation."""


def extract_local_pdfs(
    session: Session, loop: StageLoop, selection: Selection, *, again: bool = False
) -> bool:
    """Read the chosen GRs' PDFs, newest first, then their later pages that need OCR.

    Returns False if the facts or texts could not be read or written.
    """
    loop.result.start_counting("read", "unreadable", "skipped")
    with Extractor(session, loop.result, again=again) as extractor:

        def read(pdf: _DuePdf) -> str:
            if extractor.has_failed:
                raise Interrupted
            return extractor.read(session.ledger.get(pdf.key), session.workspace.file(pdf.path), pdf.sha256)

        due = sorted(_due(session, selection, extractor), reverse=True)
        loop.work_through(Step(due, read, name=lambda pdf: pdf.key, at_once=extractor.workers.count))
        with suppress(Interrupted):
            loop.call(lambda: extractor.finish(lambda: not loop.is_open))
    return not extractor.has_failed


def _due(session: Session, selection: Selection, extractor: Extractor) -> Iterator[_DuePdf]:
    """It starts from the files, since a machine usually has few of the ledger's PDFs."""
    folder = session.workspace.root / PDF_FOLDER
    if not folder.is_dir():
        return
    for name in pdfs_under(folder):
        if session.context.stop.is_set:
            return
        path = f"{PDF_FOLDER}/{name}"
        base_key = name_order(path, session.context.conventions)[0]
        for record in filter(selection.takes, session.ledger.relatives(base_key)):
            version = named_paths(record).get(path)
            if version and extractor.is_due(record, version.sha256):
                yield _DuePdf(record.gr_date or date.min, record.unique_code, path, version.sha256)


@dataclass(frozen=True)
class Extract:
    """Reads each local PDF that is due. Safe to interrupt and run again."""

    context: Context

    def run(
        self,
        selection: Selection = EVERYTHING,
        *,
        again: bool = False,
        limit: int | None = None,
        time_budget: str = "5h",
        dry_run: bool = False,
    ) -> Result:
        """Read the chosen PDFs.

        Args:
            again: Also read the PDFs that have been read before.
            limit: At most this many PDFs, the newest.
        """
        check_limit(limit)
        selection = selection.read_by(self.context.conventions)
        if not ExtractFacts.is_wanted(self.context):
            raise UsageError(
                f"No text is read from the files of {self.context.config.source}. Search goes by titles."
            )
        with open_session(self.context, "extract", dry_run=dry_run, time_budget=time_budget) as session:
            loop = StageLoop(session, "extract", limit=limit, result=session.result)
            result = session.result
            result.start_counting("due", "left")
            if not extract_local_pdfs(session, loop, selection, again=again):
                message = "The facts could not be read or saved. Mend what the warning names, and run again."
                result.problem("", "facts_unavailable", message, makes="failed")
            elif self.context.stop.out_of_time and not result.counters["left"]:
                result.note("The time budget has ended. Run again to go on.")
            elif not result.counters["due"]:
                result.note("No local PDF is waiting to be read. `plan` and `download` fetch more.")
            elif result.counters["skipped"]:
                result.worsen("partial")
            loop.finish()
        return session.result
