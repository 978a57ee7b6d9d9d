"""How `adopt` records an existing item or capture in a row, and how it compares addresses."""

from datetime import datetime

from gr_pipeline.domain import transitions
from gr_pipeline.domain.due import has_attempts_left
from gr_pipeline.domain.listing import plain_path
from gr_pipeline.domain.record import GRInfo, Stage, Wayback


def with_item(record: GRInfo, identifier: str, url: str, at: datetime) -> GRInfo:
    """The status stays, since an item may be empty. The archive stage reads it, and sends what it lacks."""
    archive = record.archive.with_changes(identifier=identifier, url=record.archive.url or url)
    return _reopened(transitions.changed(record, at, archive=archive), ["download", "archive"], at)


def with_capture(record: GRInfo, capture: Wayback, at: datetime) -> GRInfo:
    return _reopened(transitions.captured(record, capture, at), ["download"], at)


def _reopened(record: GRInfo, stages: list[Stage], at: datetime) -> GRInfo:
    """A copy that was not known before is a reason to try again what had been given up."""
    given_up = [
        stage for stage in stages if not (record.result(stage).ok or has_attempts_left(record, stage))
    ]
    return transitions.requeued(record, given_up, at) if given_up else record


def site_of(url: str) -> str:
    """A URL's host as CDX compares it: without `www`, a default port or case."""
    host = url.partition("://")[2].partition("/")[0].lower()
    return host.removeprefix("www.").removesuffix(":80").removesuffix(":443")


def address_of(url: str) -> str:
    """One form for all the spellings of a URL that CDX takes to be the same."""
    return site_of(url) + plain_path(url)


def prefix_of(url: str) -> str:
    """The folder that a scan must cover to find `url`, such as gr.maharashtra.gov.in/Site/Upload/."""
    folders = url.partition("://")[2].split("/")[1:-1]
    return "/".join([site_of(url), *folders[:2], ""])
