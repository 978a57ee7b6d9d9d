"""What happens to the archive in a simulation: the portal changes, and services fail."""

from datetime import timedelta

from gr_pipeline.sandbox import Reply, made_up_documents, made_up_pdf, replies

DEPARTMENTS = ("05", "07", "29")
OUTAGE = None  # every request, until the job ends
# Service, route, reply, how many times, and whether the work is done although the reply is lost.
FAULTS = [
    ("portal", "listing", 503, OUTAGE, False),
    ("portal", "listing", replies.ASPNET_ERROR, 4, False),
    ("portal", "listing", replies.CUT_OFF_PAGE, 2, False),
    ("portal", "listing", replies.BLANK_PAGE, 1, False),
    ("portal", "listing", replies.too_many_requests(20), 1, False),
    ("portal", "pdf", 503, OUTAGE, False),
    ("portal", "pdf", Reply.cut(300), 3, False),
    ("portal", "pdf", replies.NOT_A_PDF, 1, False),
    ("portal", "pdf", replies.too_many_requests(20), 1, False),
    ("wayback", "cdx", 504, OUTAGE, False),
    ("wayback", "cdx", replies.too_many_requests(), 1, False),
    ("wayback", "save", 523, 2, True),
    ("wayback", "save", replies.SPN_UNREACHABLE, OUTAGE, False),
    ("wayback", "save", replies.SPN_QUEUED, 2, False),
    ("wayback", "save", replies.SPN_DAILY_QUOTA, OUTAGE, False),
    ("wayback", "status", Reply.dropped(), 2, True),
    ("archive", "metadata", 502, OUTAGE, False),
    ("archive", "put", Reply.dropped(), 2, True),
    ("archive", "put", replies.S3_SLOW_DOWN, 2, False),
    ("archive", "put", replies.S3_INTERNAL_ERROR, OUTAGE, False),
    ("archive", "patch", 502, 1, True),
    ("archive", "download", Reply.cut(300), 2, False),
]
SERVICES_OF = {"gr-site": ("portal",), "wayback": ("wayback",), "archive": ("archive", "portal")}


class Weather:
    def __init__(self, box, chance, tally):
        self.withdrawn = set()
        self._box, self._chance, self._tally = box, chance, tally
        box.portal.departments = {value: box.portal.departments[value] for value in DEPARTMENTS}

    def begin(self, today):
        self._box.portal.publish(*made_up_documents(45, DEPARTMENTS, today - timedelta(days=1), 1, seed=999))

    def change_the_portal(self, day, today):
        portal, chance = self._box.portal, self._chance
        new = made_up_documents(chance.randint(0, 4), chance.sample(DEPARTMENTS, 3), today, seed=2 * day)
        if chance.random() < 0.25:
            earlier = today - timedelta(days=chance.randint(2, 60))
            new += made_up_documents(1, [chance.choice(DEPARTMENTS)], earlier, seed=2 * day + 1)
            self._tally["back-dated"] += 1
        portal.publish(*new)
        self._tally["published"] += len(new)
        if chance.random() < 0.25:
            gr = chance.choice(portal.documents[:20])
            portal.reupload(gr, chance.choice([gr.content, made_up_pdf(f"corrected on day {day}")]))
            self._tally["re-uploaded"] += 1
        if chance.random() < 0.12:
            portal.withdraw(gr := chance.choice(portal.documents))
            self.withdrawn.add(gr.code.rstrip("."))
            self._tally["withdrawn"] += 1

    def trouble_for(self, job):
        possible = [fault for fault in FAULTS if fault[0] in SERVICES_OF[job]]
        for service, route, reply, times, applied in self._chance.sample(
            possible, self._chance.choice([0, 1, 2])
        ):
            getattr(self._box, service).fail(route, reply, times, self._chance.randint(0, 3), applied=applied)
            self._tally["faults set"] += 1
