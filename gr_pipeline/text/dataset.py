"""What reading asks of the dataset: text files, PDFs and which files it lacks; and `download --texts`."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from gr_pipeline.context import Context
from gr_pipeline.errors import Failure, Interrupted, RecordFault, UsageError
from gr_pipeline.files import read_document, write_if_changed
from gr_pipeline.holders.clients import hub_client
from gr_pipeline.holders.hub.editor import DatasetEditor, check_that_it_lacks
from gr_pipeline.ledger.crawl_state import CrawlState
from gr_pipeline.ledger.facts import FactsStore, is_text_file
from gr_pipeline.ledger.selection import RunOptions
from gr_pipeline.ledger.versions import Version
from gr_pipeline.result import Result
from gr_pipeline.run.session import open_session
from gr_pipeline.run.stage_loop import StageLoop, Step
from gr_pipeline.text.store import TextStore
from gr_pipeline.workspace.pdf_files import PartFile


def lost_files(context: Context, files: Iterable[str | None], result: Result) -> set[str]:
    """The files that neither this machine nor the dataset has. Empty while the dataset does not answer."""
    store = TextStore(context.workspace)
    lost = {file for file in files if file and is_text_file(file) and not store.has(file)}
    if lost and context.has("hub"):
        try:
            lost -= hub_client(context).look_up(sorted(lost)).keys()
            check_that_it_lacks(hub_client(context), sorted(lost), "main")
        except Failure as failure:
            result.warn(
                f"The dataset did not say which text files it has ({failure}). A later run asks again."
            )
            return set()
    return lost


def how_to_name_the_dataset(context: Context) -> str:
    name = read_document(context.workspace.crawl_state, CrawlState).dataset or "owner/name"
    return f"Set GR_HF_REPO to the archive's dataset ({name}), and run again."


def fetch_text_file(context: Context, file: str) -> int:
    """Bring a text file to this machine, check it against the dataset's checksum, and return its size."""
    dataset = DatasetEditor(context, Result(command="fetch"))
    held = dataset.look_up([file]).get(file)
    if not held:
        raise RecordFault(
            "not_in_dataset", "sync the machine that wrote it, or let backfill read the PDFs again"
        )
    with dataset.copy_of(file, held) as copy:
        write_if_changed(context.workspace.file(file), copy.read_bytes())
    return held.size


def fetch_pdf(context: Context, version: Version, folder: Path) -> Path:
    """A copy of the dataset's PDF, outside the workspace. The extractor checks its SHA-256."""
    part = PartFile(folder / str(version.sha256), "hub")
    hub_client(context).fetch(version.hub_path, part)
    return part.path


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
