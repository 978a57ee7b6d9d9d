"""The four stand-ins as the tests extend them, on one clock."""

from collections import Counter
from collections.abc import Callable
from datetime import timedelta

from gr_pipeline.sandbox import box
from tests.stand_ins import reported
from tests.stand_ins.archive import Archive
from tests.stand_ins.hub import Hub
from tests.stand_ins.portal import Portal
from tests.stand_ins.service import Clock, Service, real_clock
from tests.stand_ins.wayback import Wayback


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
        reported.add_failures(self.wayback, self.archive, self.hub, seed)
        if limits:
            reported.add_limits(self.wayback, self.hub)
        if delays:
            reported.add_delays(self.wayback, self.archive)

    def behave_perfectly(self) -> None:
        """Undo `behave_as_reported`. Copies that were already sent still show only at their time."""
        for service in self.services:
            service.clear_random_faults()
            service.limits.clear()
        reported.reset_switches(self.wayback, self.archive)

    def clear_faults(self) -> None:
        for service in self.services:
            service.clear_faults()
