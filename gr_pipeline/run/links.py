"""Every place where a reader can get one of our copies of a GR."""

from gr_pipeline.ledger import paths
from gr_pipeline.ledger.record import GRInfo
from gr_pipeline.ledger.versions import Version, first_version
from gr_pipeline.settings import Settings


def links_to_copies(of: GRInfo | Version, settings: Settings) -> dict[str, str]:
    """Addresses of a version, or of a GR's first, by service. Only copies that the ledger records."""
    version = of if isinstance(of, Version) else first_version(of)
    links = {}
    if version.is_in_item:
        item = paths.identifier(version.record)
        links["archive.org"] = paths.item_file_url(settings.archive_url, item, version.item_file_name)
    if version.capture.ok and version.capture.url:
        links["wayback"] = version.capture.url
    if version.pdf.on_hub and settings.hf_repo:
        links["hub"] = paths.hub_url(settings.dataset_url, version.hub_path)
    return links
