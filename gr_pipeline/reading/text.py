"""A GR's text, from what is on this machine."""

from gr_pipeline.domain import paths
from gr_pipeline.domain.errors import GRError
from gr_pipeline.domain.facts import Facts
from gr_pipeline.domain.record import GRInfo
from gr_pipeline.domain.versions import wanted_versions
from gr_pipeline.runtime.context import Context
from gr_pipeline.storage.pdf_files import has_bytes, is_here
from gr_pipeline.text.store import TextStore


class NoText(GRError):
    """Neither the text nor a readable PDF is on this machine."""

    kind = "no_text"


def text_of(context: Context, record: GRInfo, facts: Facts | None) -> list[str]:
    """The stored pages, or else those of the newest local PDF, which is then read and not stored."""
    workspace = context.workspace
    if facts and (stored := TextStore(workspace).of(facts)):
        return stored.texts
    for version in reversed(wanted_versions(record)):
        name = version.recorded_path or ""
        if is_here(workspace, name) and (
            not version.sha256 or has_bytes(workspace.file(name), version.sha256)
        ):
            from gr_pipeline.text import PdfWorker

            with PdfWorker() as worker:
                extraction = worker.read(workspace.file(name))
            if extraction.error:
                raise NoText(f"Its text cannot be read ({extraction.error}). Open {name} in another program.")
            return extraction.texts
    raise NoText(f"Neither its text nor its PDF is on this machine. {_remedy(context, record, facts)}")


def _remedy(context: Context, record: GRInfo, facts: Facts | None) -> str:
    days = f" --since {record.gr_date} --until {record.gr_date}" if record.gr_date else ""
    fetch = f"`gr-pipeline plan --department {record.department}{days}`, then `gr-pipeline download`"
    if not (facts and facts.text_file and context.settings.hf_repo):
        return f"Fetch the PDF with {fetch}."
    address = paths.hub_url(context.settings.dataset_url, facts.text_file)
    return f"Save {address} as {facts.text_file}, or fetch the PDF with {fetch}."
