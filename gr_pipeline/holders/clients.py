"""How each holder is reached: by its client, which is imported on first use, and by readers' links."""

from gr_pipeline.context import Context
from gr_pipeline.ledger import paths
from gr_pipeline.ledger.holders import HolderName
from gr_pipeline.ledger.record import GRInfo
from gr_pipeline.ledger.versions import Version, first_version
from gr_pipeline.ports import Captures, Dataset, Items
from gr_pipeline.settings import Settings


def hub_client(context: Context) -> Dataset:
    def connect() -> Dataset:
        from gr_pipeline.holders.hub.client import Hub

        return Hub(context.settings, context.stop, context.limits)

    return context.client("hub", connect)


def archive_org_client(context: Context) -> Items:
    def connect() -> Items:
        from gr_pipeline.holders.archive_org.client import ArchiveOrg

        return ArchiveOrg(context.settings, context.stop, context.limits)

    return context.client("archive.org", connect)


def wayback_client(context: Context) -> Captures:
    def connect() -> Captures:
        from gr_pipeline.holders.wayback.client import WaybackMachine

        return WaybackMachine(context.settings, context.stop, context.limits)

    return context.client("wayback", connect)


def links_to_copies(of: GRInfo | Version, settings: Settings) -> dict[HolderName, str]:
    """Addresses of a version, or of a GR's first, the likeliest to last first. Only recorded copies."""
    version = of if isinstance(of, Version) else first_version(of)
    links: dict[HolderName, str] = {}
    if version.is_in_item:
        item = paths.identifier(version.record)
        links["archive.org"] = paths.item_file_url(settings.archive_url, item, version.item_file_name)
    if version.capture.ok and version.capture.url:
        links["wayback"] = version.capture.url
    if version.pdf.on_hub and settings.hf_repo:
        links["hub"] = paths.hub_url(settings.dataset_url, version.hub_path)
    return links
