"""Every place where a reader can get one of our copies of a GR."""

from gr_pipeline.domain import places
from gr_pipeline.domain.due import unsent_versions
from gr_pipeline.domain.record import Download, GRInfo
from gr_pipeline.settings import Settings


def links_to_copies(record: GRInfo, settings: Settings, version: Download | None = None) -> dict[str, str]:
    """Addresses of a version, by default the first, by source. Only copies that the ledger vouches for."""
    version, links = version or record.download, {}
    if record.item_has_document and version not in unsent_versions(record):
        links["archive.org"] = places.item_file_url(settings.archive_url, record, version)
    if record.wayback.ok and record.wayback.url and version is captured_version(record):
        links["wayback"] = record.wayback.url
    if version.on_hub and settings.hf_repo:
        links["hub"] = places.hub_url(settings.dataset_url, places.home_path(record, version))
    return links


def captured_version(record: GRInfo) -> Download:
    """The version that the Wayback capture shows: the first, unless its digest is a later one's."""
    digest = record.wayback.archive_sha1
    return next(
        (version for version in record.versions if digest and version.hash == digest), record.download
    )
