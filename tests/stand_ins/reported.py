"""The normal state of the Internet Archive and the Hub, as their users and their documentation report it.

The share of outage pages and the delay of uploads are our own choice: the reports give no figure.
"""

import math

from gr_pipeline.sandbox.hub.errors import error_reply
from tests.stand_ins import replies
from tests.stand_ins.archive import Archive
from tests.stand_ins.hub import Hub, commit_quota_spent, rate_limited
from tests.stand_ins.limits import RateLimit
from tests.stand_ins.messages import Reply
from tests.stand_ins.wayback import Wayback

_MINUTE, _HOUR = 60, 3600
_FAILING_LOOKUPS, _FAILING_READS, _OUTAGE_PAGES = 0.5, 0.1, 0.04
_SERVER_ERRORS = (500, 502, 503, 504)
_HUB_API_READS = ("whoami", "auth_check", "repo_info", "tree", "paths_info")
_HUB_API = (*_HUB_API_READS, "validate_yaml", "preupload", "commit", "xet_write_token", "xet_read_token")


def add_failures(wayback: Wayback, archive: Archive, hub: Hub, seed: int) -> None:
    errors = [replies.gateway_error(status) for status in _SERVER_ERRORS]
    outages = (replies.OUTAGE_PAGE, replies.OUTAGE_REDIRECT)
    wayback.fail_at_random("cdx", _FAILING_LOOKUPS, *errors, *outages, Reply.dropped(), seed=seed)
    for service, reads, writes in (
        (wayback, ("user", "system", "status", "replay"), ("save",)),
        (archive, ("metadata", "scrape", "download", "check_limit"), ("put", "patch")),
    ):
        for route in reads:
            service.fail_at_random(route, _FAILING_READS, *errors, seed=seed)
        for route in (*reads, *writes):
            service.fail_at_random(route, _OUTAGE_PAGES, *outages, seed=seed)
    hub_errors = [error_reply(status, "Internal error") for status in _SERVER_ERRORS]
    for route in (*_HUB_API_READS, "resolve"):
        hub.fail_at_random(route, _FAILING_READS, *hub_errors, seed=seed)
    archive.count_disables_cursor, archive.missing_item_status = True, 503


def add_limits(wayback: Wayback, hub: Hub) -> None:
    """Save Page Now's limits at once, for a URL and for the day's captures are always on."""
    wayback.daily_bytes = 5e9
    wayback.limits += [
        RateLimit("captures a minute", ["save"], 7, _MINUTE),
        RateLimit("CDX lookups a minute", ["cdx"], 30, _MINUTE),
    ]
    hub.limits += [
        RateLimit("Hub API calls in 5 minutes", _HUB_API, 1000, 5 * _MINUTE, rate_limited),
        RateLimit("Hub downloads in 5 minutes", ["resolve"], 5000, 5 * _MINUTE, rate_limited),
        RateLimit("Hub commits an hour", ["commit"], 128, _HOUR, lambda _: commit_quota_spent()),
    ]


def add_delays(wayback: Wayback, archive: Archive) -> None:
    wayback.index_seconds = 18 * _HOUR  # reported: 12 to 24
    archive.ingest_seconds = 15 * _MINUTE


def reset_switches(wayback: Wayback, archive: Archive) -> None:
    """Turn off each switch that the functions above turn on."""
    wayback.daily_bytes, wayback.index_seconds = math.inf, 0
    archive.count_disables_cursor, archive.missing_item_status, archive.ingest_seconds = False, 404, 0
