"""All that reading asks of the dataset: its text files, its PDFs, and which files it lacks."""

from collections.abc import Iterable
from pathlib import Path

from gr_pipeline.context import Context
from gr_pipeline.errors import Failure, RecordFault
from gr_pipeline.files import read_document, write_if_changed
from gr_pipeline.holders.clients import hub_client
from gr_pipeline.holders.hub.editor import DatasetEditor, check_that_it_lacks
from gr_pipeline.ledger.crawl_state import CrawlState
from gr_pipeline.ledger.facts import is_text_file
from gr_pipeline.ledger.versions import Version
from gr_pipeline.result import Result
from gr_pipeline.text.store import TextStore
from gr_pipeline.workspace.partial import PartFile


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
