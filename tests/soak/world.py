"""What is really so: the GRs that the portal has published, and the copies that the services hold."""

import hashlib
from collections import Counter
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cache

from gr_pipeline.ledger.holders import HOLDERS
from gr_pipeline.ledger.versions import versions_of
from tests.stand_ins import Document, made_up_documents, made_up_pdf

DEPARTMENTS = ("05", "07")


@cache
def sha256(data):
    return hashlib.sha256(data).hexdigest()


@dataclass
class GR:
    document: Document  # as it was last listed
    published_on: int | None  # the day of the simulation; None if inherited
    versions: set[str] = field(default_factory=set)  # the SHA-256 of every PDF that it has had
    events: Counter = field(default_factory=Counter)  # that the change log may have

    @property
    def is_obtainable(self):
        return self.document.folder != "Ratnagiri" and not self.events["withdrawn"]


class World:
    def __init__(self, box, chance, inherited):
        self.box, self.tally, self._chance = box, Counter(), chance
        self.grs = {it.code: GR(it, None, {sha256(it.content)}) for it in inherited}
        self.vanished = set()  # the code and holder of each lost copy that no audit has looked for yet

    def publish(self, day, today, count):
        chance = self._chance
        new = made_up_documents(count, chance.sample(DEPARTMENTS, 2), today, per_day=count, seed=2 * day)
        if chance.random() < 0.08:
            earlier = today - timedelta(days=chance.randint(2, 60))
            new += made_up_documents(1, [chance.choice(DEPARTMENTS)], earlier, seed=2 * day + 1)
            self.tally["back-dated"] += 1
        self.box.portal.publish(*new)
        self.grs |= {it.code: GR(it, day, {sha256(it.content)}) for it in new}
        self.tally["published"] += len(new)

    def change_a_gr(self, day, how):
        """It is one of the last thirty, and at least a day old."""
        portal = self.box.portal
        listed = [gr for gr in self.grs.values() if gr.is_obtainable and gr.published_on not in (None, day)]
        if not listed:
            return
        gr = self._chance.choice(listed[-30:])
        pdf = made_up_pdf(f"corrected on day {day}", len(gr.document.content) + 3000)
        if how == "withdrawn":
            portal.withdraw(gr.document)
            gr.events.update(("withdrawn", "unlisted"))
        else:
            change = portal.replace_file if how == "replaced in place" else portal.reupload
            gr.document = change(gr.document, gr.document.content if how == "moved" else pdf)
            gr.versions.add(sha256(gr.document.content))
            gr.events["reuploaded"] += 1
        self.tally[how] += 1

    def lose_a_copy(self, rows, holder=None):
        box, holder = self.box, holder or self._chance.choice(HOLDERS)
        held = [it for row in rows.values() for it in versions_of(row) if len(it.verified) == len(HOLDERS)]
        if not held:
            return
        version = self._chance.choice(held)
        code, identifier = version.record.unique_code, version.record.archive.identifier
        if (code, holder) in self.vanished:
            return
        if holder == "hub":
            box.hub.lose(version.hub_path)
        elif holder == "wayback":
            for capture in box.wayback.captures:
                if sha256(capture.body) == version.sha256:
                    box.wayback.delete_capture(capture)
        elif self._chance.random() < 0.5:
            box.archive.empty_item(identifier)
        else:
            del box.archive.items[identifier]
        self.vanished.add((code, holder))
        self.tally[f"vanished from {holder}"] += 1
