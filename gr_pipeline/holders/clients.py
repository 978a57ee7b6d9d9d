"""Each holder's client: the one given to the `Context`, or else the real one, imported on first use."""

from gr_pipeline.context import Context
from gr_pipeline.ports import Captures, Dataset, Items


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
