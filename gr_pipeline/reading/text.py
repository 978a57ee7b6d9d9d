"""A GR's text: from its text files, which are fetched if need be, or else from its PDF."""

from gr_pipeline.context import Context
from gr_pipeline.errors import Failure, GRError
from gr_pipeline.ledger.facts import Facts
from gr_pipeline.ledger.record import GRInfo
from gr_pipeline.ledger.versions import wanted_versions
from gr_pipeline.text import PdfWorker
from gr_pipeline.text.store import GrText, Page, TextStore
from gr_pipeline.workspace.pdf_files import has_bytes, is_here


class NoText(GRError):
    """The text that was asked for cannot be had."""

    kind = "no_text"


def text_of(context: Context, record: GRInfo, facts: Facts | None) -> GrText:
    """The stored pages, or else those of the newest local PDF, which is then read and not stored."""
    trouble = _fetch_files(context, facts)
    text = (facts and TextStore(context.workspace).of(facts)) or _read_local_pdf(context, record)
    if text:
        return text
    days = f" --since {record.gr_date} --until {record.gr_date}" if record.gr_date else ""
    fetch = f"`gr-pipeline plan --department {record.department}{days}`, then `gr-pipeline download`"
    advice = f"{trouble} Or fetch" if trouble else "Fetch"
    raise NoText(f"Neither its text nor its PDF is on this machine. {advice} the PDF with {fetch}.")


def translation_of(context: Context, facts: Facts | None) -> GrText:
    """The imported text, which has the English."""
    imported = facts and (facts.imported or facts)
    if not (imported and imported.english):
        raise NoText(
            "It has no English translation. Only the texts that `gr-pipeline import-texts` stores have one; "
            "`--text` prints the GR's own words."
        )
    trouble = _fetch_files(context, imported)
    text = TextStore(context.workspace).of(imported)
    if not text:
        raise NoText(f"Its translation is not on this machine. {trouble}")
    return text


def _fetch_files(context: Context, facts: Facts | None) -> str:
    """Returns what went wrong, with its remedy, or ""."""
    store = TextStore(context.workspace)
    lacking = [place.file for place in facts.text_places if not store.has(place.file)] if facts else []
    if not lacking:
        return ""
    from gr_pipeline.text.dataset import fetch_text_file, how_to_name_the_dataset  # slow to import

    if not context.has("dataset"):
        return how_to_name_the_dataset(context)
    trouble = ""
    for file in lacking:
        try:
            fetch_text_file(context, file)
        except Failure as failure:
            trouble = f"The dataset did not give {file} ({failure}). Try again later."
    return trouble


def _read_local_pdf(context: Context, record: GRInfo) -> GrText | None:
    workspace = context.workspace
    for version in reversed(wanted_versions(record)):
        name = version.recorded_path or ""
        if not is_here(workspace, name):
            continue
        if version.sha256 and not has_bytes(workspace.file(name), version.sha256):
            continue
        with PdfWorker() as worker:
            extraction = worker.read(workspace.file(name))
        if extraction.error:
            raise NoText(f"Its text cannot be read ({extraction.error}). Open {name} in another program.")
        return GrText(tuple(Page(page.method.value, page.text) for page in extraction.pages))
    return None
