"""The command `download --texts`, which brings the text of every GR from the dataset."""

from dataclasses import dataclass

from gr_pipeline.context import Context
from gr_pipeline.errors import Interrupted, UsageError
from gr_pipeline.ledger.facts import FactsStore
from gr_pipeline.result import Result
from gr_pipeline.run.options import RunOptions
from gr_pipeline.run.session import open_session
from gr_pipeline.run.stage_loop import StageLoop, Step
from gr_pipeline.text.dataset import fetch_text_file, how_to_name_the_dataset
from gr_pipeline.text.store import TextStore


@dataclass(frozen=True)
class DownloadTexts:
    """Fetches the text files that the facts name and this machine lacks, newest first."""

    context: Context

    def run(
        self,
        *,
        time_budget: str = "5h",
        max_bytes: str | None = None,
        limit: int | None = None,
        dry_run: bool = False,
    ) -> Result:
        context, store = self.context, TextStore(self.context.workspace)
        if limit is not None and limit < 0:
            raise UsageError(f"--limit is {limit}. Give a number of files, 0 or more.")
        if not context.has("hub"):
            raise UsageError(f"The texts are in the dataset. {how_to_name_the_dataset(context)}")
        options = RunOptions(time_budget=time_budget, max_bytes=max_bytes)
        with open_session(
            context, "download", dry_run=dry_run, time_budget=time_budget, options=options, keeps_log=False
        ) as session:
            named = {place.file for row in FactsStore(context.workspace.facts) for place in row.text_places}
            lacking = sorted((file for file in named if not store.has(file)), reverse=True)
            loop = StageLoop(session, "download", limit=limit, result=session.result)
            result = session.result
            result.start_counting("downloaded", "bytes", "failed")
            result.count("already_here", len(named) - len(lacking))

            def fetch(file: str) -> str:
                if session.byte_budget is not None and result.counters["bytes"] >= session.byte_budget:
                    raise Interrupted
                result.count("bytes", fetch_text_file(context, file))
                return "downloaded"

            loop.work_through(Step(lacking, fetch))
            loop.finish()
            if result.counters["failed"]:
                result.worsen("partial")
            if not named:
                result.note("The facts name no text yet. Run `git pull`, or `gr-pipeline import-texts`.")
        return session.result
