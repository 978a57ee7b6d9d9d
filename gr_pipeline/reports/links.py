"""Every place where a reader can get one of our copies of a GR."""

from itertools import chain

from gr_pipeline.domain import paths
from gr_pipeline.domain.due import unsent_versions
from gr_pipeline.domain.listing import plain_path
from gr_pipeline.domain.record import Download, GRInfo
from gr_pipeline.settings import Settings


def links_to_copies(record: GRInfo, settings: Settings, version: Download | None = None) -> dict[str, str]:
    """Addresses of a version, by default the first, by source. Only copies that the ledger vouches for."""
    version, links = version or record.download, {}
    if record.item_has_document and version not in unsent_versions(record):
        links["archive.org"] = paths.item_file_url(settings.archive_url, record, version)
    if record.wayback.ok and record.wayback.url and version is captured_version(record):
        links["wayback"] = record.wayback.url
    if version.on_hub and settings.hf_repo:
        links["hub"] = paths.hub_url(settings.dataset_url, paths.home_path(record, version))
    return links


def captured_version(record: GRInfo) -> Download:
    """The version that the Wayback capture shows: known by its digest, else its address, else the first."""
    digest, versions = record.wayback.archive_sha1, record.versions
    by_digest = (version for version in versions if digest and version.hash == digest)
    found_there = (
        revision.download.sha256
        for revision in record.revisions
        if revision.download and plain_path(record.wayback.url).endswith(plain_path(revision.url))
    )
    by_address = (version for sha256 in found_there for version in versions if version.sha256 == sha256)
    return next(chain(by_digest, by_address), record.download)
