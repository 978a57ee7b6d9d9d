"""Every place where a reader can get one of our copies of a GR."""

from gr_pipeline.domain import places
from gr_pipeline.domain.record import GRInfo
from gr_pipeline.settings import Settings


def links_to_copies(record: GRInfo, settings: Settings) -> dict[str, str]:
    """Addresses of the first PDF by source. Only copies that the ledger vouches for are named."""
    links = {}
    if record.item_has_document:
        links["archive.org"] = places.item_file_url(settings.archive_url, record, record.download)
    if record.wayback.ok and record.wayback.url:
        links["wayback"] = record.wayback.url
    if record.download.on_hub and settings.hf_repo:
        links["hub"] = places.hub_url(settings.dataset_url, places.home_path(record, record.download))
    return links
