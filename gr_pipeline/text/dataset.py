"""The text files in the dataset: fetching them, and finding out which exist nowhere."""

from collections.abc import Iterable

from gr_pipeline.domain.errors import Failure
from gr_pipeline.domain.facts import is_text_file
from gr_pipeline.domain.result import Result
from gr_pipeline.runtime.context import Context
from gr_pipeline.text.store import TextStore


def lost_files(context: Context, files: Iterable[str | None], result: Result) -> set[str]:
    """Those that are neither on this machine nor in the dataset. None while the dataset does not answer."""
    store = TextStore(context.workspace)
    absent = sorted(file for file in files if file and is_text_file(file) and not store.has(file))
    if not (absent and context.has("dataset")):
        return set(absent)
    try:
        return set(absent) - context.dataset.look_up(absent).keys()
    except Failure as failure:
        result.warn(f"The dataset did not say which text files it has ({failure}). A later run asks again.")
        return set()
