"""What goes wrong: stumbles within one job, mishaps of a runner, and spells of trouble that last for days."""

from dataclasses import dataclass
from datetime import timedelta

from tests.stand_ins import Reply, drift, made_up_pdf, replies

# Service, route, reply, how many times, and whether the work is done although the reply is lost.
STUMBLES = [
    ("portal", "listing", replies.ASPNET_ERROR, 4, False),
    ("portal", "listing", replies.CUT_OFF_PAGE, 2, False),
    ("portal", "listing", replies.BLANK_PAGE, 1, False),
    ("portal", "listing", replies.too_many_requests(20), 1, False),
    ("portal", "pdf", Reply.cut(300), 3, False),
    ("portal", "pdf", replies.NOT_A_PDF, 1, False),
    ("portal", "pdf", replies.too_many_requests(20), 1, False),
    ("wayback", "cdx", replies.too_many_requests(), 1, False),
    ("wayback", "save", 523, 2, True),
    ("wayback", "save", replies.SPN_QUEUED, 2, False),
    ("wayback", "status", Reply.dropped(), 2, True),
    ("archive", "put", Reply.dropped(), 2, True),
    ("archive", "put", replies.S3_SLOW_DOWN, 2, False),
    ("archive", "patch", 502, 1, True),
    ("archive", "download", Reply.cut(300), 2, False),
]


def _failing(service, routes, reply):
    return lambda box: [getattr(box, service).fail(route, reply, times=None) for route in routes.split()]


def _portal_gives(routes, reply):
    """Wayback is a visitor like us, and gets the same."""

    def begin(box):
        _failing("portal", routes, reply)(box)
        if reply.status >= 500:
            box.wayback.fail("save", replies.SPN_UNREACHABLE, times=None)
        box.wayback.fetch = lambda _: reply.content if reply.status == 200 else None

    return begin


def _portal(**switches):
    return lambda box: vars(box.portal).update(switches)


_ARCHIVE, _WAYBACK = "metadata put patch download", "save status user cdx replay"
SPELLS = {
    "portal down": _portal_gives("listing pdf", Reply(503)),
    "portal gives outage pages": _portal_gives("listing pdf", replies.OUTAGE_PAGE),
    "PDFs fail": _portal_gives("pdf", Reply(503)),
    "PDFs answer 404": _portal_gives("pdf", replies.FILE_NOT_FOUND),
    "firewall before the PDFs": _portal_gives("pdf", replies.FIREWALL_PAGE),
    "one notice for every PDF": _portal(file_everywhere=made_up_pdf("Closed for maintenance", 9000)),
    "other pager ids": _portal(rewrite=drift.other_pager_ids),
    "ISO dates": _portal(rewrite=drift.iso_dates),
    "month-first dates": _portal(rewrite=drift.month_first_dates),
    "links without href": _portal(rewrite=drift.links_without_href),
    "JavaScript links": _portal(rewrite=drift.javascript_links),
    "Wayback gives outage pages": _failing("wayback", _WAYBACK, replies.OUTAGE_PAGE),
    "Wayback cannot reach the portal": _failing("wayback", "save", replies.SPN_UNREACHABLE),
    "Wayback's quota is spent": _failing("wayback", "save", replies.SPN_DAILY_QUOTA),
    "CDX down": _failing("wayback", "cdx", 504),
    "archive.org gives outage pages": _failing("archive", _ARCHIVE, replies.OUTAGE_PAGE),
    "archive.org's metadata down": _failing("archive", "metadata", 502),
    "uploads fail": _failing("archive", "put", replies.S3_INTERNAL_ERROR),
    "Hub refuses commits": _failing("hub", "commit", 503),
    "Hub gives outage pages": _failing("hub", "auth_check repo_info paths_info commit", replies.OUTAGE_PAGE),
    "new links answer 404": lambda box: None,  # `Weather` knows which are new
    "wrong clock": lambda box: None,  # the runners' clock is not the sandbox's
    "a row is lost before the commit": lambda box: None,
}
CLOCK_ERROR = timedelta(days=400)


@dataclass(frozen=True)
class Mishap:
    """What befalls one runner."""

    killed_at: int = 0  # the request, if any
    runner_dies: bool = False  # with the killed job, so that nothing is committed or synced
    loses_a_row: bool = False


def forecast(days, chance):
    """The spell of each day that has one. Every kind comes before any is repeated, the clock only once."""
    spells, kinds, day = {}, chance.sample(sorted(SPELLS), len(SPELLS)), 2
    kinds += [kind for kind in kinds if kind != "wrong clock"]
    for kind in kinds:
        length = 1 if kind.startswith(("wrong", "a row")) else chance.choice([1, 1, 2, 3, 5])
        spells |= {each: kind for each in range(day, day + length) if each < days}
        day += length + chance.randint(2, max(3, days // 18))
    return spells


class Weather:
    def __init__(self, box, clock, chance):
        self.spell, self.is_calm = None, False
        self.listed_before = set()  # the codes that the ledger had when the spell began
        self._box, self._clock, self._chance = box, clock, chance

    def before_job(self):
        """Set the services' faults, and return the runner's."""
        box, chance = self._box, self._chance
        box.clear_faults()
        box.portal.rewrite = box.portal.file_everywhere = None
        box.wayback.fetch = box.portal.file_at
        self._clock.error = CLOCK_ERROR * (self.spell == "wrong clock")
        if self.spell == "new links answer 404":
            box.portal.fail("pdf", replies.FILE_NOT_FOUND, times=None, when=self._is_for_a_new_gr)
        if self.spell:
            SPELLS[self.spell](box)
            return Mishap(loses_a_row=self.spell.startswith("a row"))  # a kill would hide a silent spell
        if self.is_calm:
            return Mishap()
        for service, route, reply, times, applied in chance.sample(STUMBLES, chance.choice([0, 1, 2])):
            getattr(box, service).fail(route, reply, times, chance.randint(0, 3), applied=applied)
        return Mishap(chance.randint(1, 5), chance.random() < 0.5) if chance.random() < 0.06 else Mishap()

    def _is_for_a_new_gr(self, request):
        return request.path.rpartition("/")[2][:18] not in self.listed_before
