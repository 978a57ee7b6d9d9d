"""The four stand-ins on one clock, behaving perfectly or as the services' users report."""

import math
from collections import Counter
from collections.abc import Callable
from datetime import timedelta

from gr_pipeline.sandbox import box
from tests.stand_ins import replies
from tests.stand_ins.archive import Archive
from tests.stand_ins.hub import Hub, commit_quota_spent, rate_limited
from tests.stand_ins.hub_repository import error_reply
from tests.stand_ins.messages import Reply
from tests.stand_ins.portal import Portal
from tests.stand_ins.service import Clock, RateLimit, Service, real_clock
from tests.stand_ins.wayback import Wayback

# The share of outage pages and the delay of uploads are our own choice: the reports give no figure.
_MINUTE, _HOUR = 60, 3600
_FAILING_LOOKUPS, _FAILING_READS, _OUTAGE_PAGES = 0.5, 0.1, 0.04
_SERVER_ERRORS = (500, 502, 503, 504)
_HUB_API_READS = ("whoami", "auth_check", "repo_info", "tree", "paths_info")
_HUB_API = (*_HUB_API_READS, "validate_yaml", "preupload", "commit", "xet_write_token", "xet_read_token")


class Sandbox(box.Sandbox):
    """The portal, the Wayback Machine, archive.org and the Hub, each on its own loopback port."""

    def __init__(self, now: Clock | None = None) -> None:
        """`now` gives the time, with a zone, for capture timestamps and daily caps."""
        self.portal = Portal()
        self.wayback = Wayback(self.portal.file_at, now or real_clock)
        self.archive = Archive()
        self.hub = Hub()
        self.services: tuple[Service, ...] = (self.portal, self.wayback, self.archive, self.hub)
        self._has_own_calendar = now is not None

    @property
    def clock(self) -> Callable[[], float]:
        """The seconds, from any origin, by which limits and delays run. Set it before the first request."""
        return self.portal.clock

    @clock.setter
    def clock(self, seconds: Callable[[], float]) -> None:
        for service in self.services:
            service.clock = seconds
        if not self._has_own_calendar:
            start, origin = real_clock(), seconds()
            self.wayback.now = lambda: start + timedelta(seconds=seconds() - origin)

    @property
    def now(self) -> Clock:
        """The calendar. Unless one is given, it starts at the real time and moves with `clock`."""
        return self.wayback.now

    @now.setter
    def now(self, calendar: Clock) -> None:
        self.wayback.now, self._has_own_calendar = calendar, True

    @property
    def limits_broken(self) -> Counter[str]:
        """How often each limit of any service refused a request."""
        return sum((service.limits_broken for service in self.services), Counter())

    @property
    def sent_twice(self) -> Counter[str]:
        """How often each upload, capture or Hub file arrived when the service already held those bytes."""
        return sum((service.sent_twice for service in self.services), Counter())

    def behave_as_reported(self, seed: int = 0, *, limits: bool = True, delays: bool = True) -> None:
        """Fail now and then, limit requests and show new copies late, as users report of the services."""
        self.behave_perfectly()
        _add_failures(self.wayback, self.archive, self.hub, seed)
        if limits:
            _add_limits(self.wayback, self.hub)
        if delays:
            _add_delays(self.wayback, self.archive)

    def behave_perfectly(self) -> None:
        """Undo `behave_as_reported`. Copies that were already sent still show only at their time."""
        for service in self.services:
            service.clear_random_faults()
            service.limits.clear()
        _reset_switches(self.wayback, self.archive)

    def clear_faults(self) -> None:
        for service in self.services:
            service.clear_faults()


def _add_failures(wayback: Wayback, archive: Archive, hub: Hub, seed: int) -> None:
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


def _add_limits(wayback: Wayback, hub: Hub) -> None:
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


def _add_delays(wayback: Wayback, archive: Archive) -> None:
    wayback.index_seconds = 18 * _HOUR  # reported: 12 to 24
    archive.ingest_seconds = 15 * _MINUTE


def _reset_switches(wayback: Wayback, archive: Archive) -> None:
    """Turn off each switch that the functions above turn on."""
    wayback.daily_bytes, wayback.index_seconds = math.inf, 0
    archive.ingest_seconds = 0
