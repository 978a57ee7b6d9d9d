"""The command `extract`, for the PDFs on this machine."""

from dataclasses import dataclass

from gr_pipeline.domain.errors import UsageError
from gr_pipeline.domain.result import Result
from gr_pipeline.domain.selection import EVERYTHING, Selection
from gr_pipeline.pipeline.extract import ExtractFacts, extract_local_pdfs
from gr_pipeline.reading.reader import check_limit
from gr_pipeline.runtime.context import Context
from gr_pipeline.runtime.session import open_session
from gr_pipeline.runtime.stage_loop import StageLoop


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
