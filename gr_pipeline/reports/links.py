"""Every place where a reader can get one of our copies of a GR."""

from gr_pipeline.domain import paths
from gr_pipeline.domain.listing import plain_path
from gr_pipeline.domain.record import GRInfo
from gr_pipeline.domain.versions import Version, first_version, version_with, versions_of
from gr_pipeline.settings import Settings


def links_to_copies(of: GRInfo | Version, settings: Settings) -> dict[str, str]:
    """Addresses of a version, or of a GR's first, by service. Only copies that the ledger records."""
    version, links = of if isinstance(of, Version) else first_version(of), {}
    record = version.record
    if version.is_in_item:
        links["archive.org"] = version.item_file_url(settings.archive_url)
    if record.wayback.ok and record.wayback.url and version.number == captured_version(record).number:
        links["wayback"] = record.wayback.url
    if version.pdf.on_hub and settings.hf_repo:
        links["hub"] = paths.hub_url(settings.dataset_url, version.home_path)
    return links


def captured_version(record: GRInfo) -> Version:
    """The version that the Wayback capture shows: known by its digest, else its address, else the first."""
    digest, address = record.wayback.archive_sha1, plain_path(record.wayback.url)
    by_digest = [version for version in versions_of(record) if digest and version.pdf.hash == digest]
    by_address = [
        version_with(record, revision.download.sha256)
        for revision in record.revisions
        if revision.download and address.endswith(plain_path(revision.url))
    ]
    return next(filter(None, [*by_digest, *by_address]), first_version(record))
