"""Days of runs as on Actions, each job on a fresh runner, while everything round them goes wrong."""

import hashlib
import random
import shutil
from collections import Counter

import pytest

from gr_pipeline.commands.validate import Validate
from gr_pipeline.domain import paths as places
from gr_pipeline.domain.clock import SystemClock
from gr_pipeline.sandbox import Sandbox
from tests.soak.weather import Weather
from tests.support import children
from tests.support.archivist import Archivist

PACE = 0.01
JOBS = {
    "daily": ("gr-site", "wayback", "archive"),
    "weekly": ("gr-site", "wayback", "archive"),
    "monthly": ("gr-site",),
}
# The seconds between requests that each service allows, and how many may be on their way at once.
LIMITS = [("portal", ("listing", "pdf"), 1, 3), ("wayback", ("save",), 10, 1), ("wayback", ("cdx",), 2.5, 4)]


class Actions:
    """`main` is the repository. A job sees only what earlier jobs committed or synced."""

    def __init__(self, folder, box, clock, chance):
        self.main, self.tally = Archivist(folder / "main", box), Counter()
        self.weather = Weather(box, chance, self.tally)
        self.main.clock, self._runner, self._box, self._chance = clock, folder / "runner", box, chance
        self._victim, self._requests_left = None, 0
        for service, routes in (
            (box.portal, "listing pdf"),
            (box.wayback, "save status"),
            (box.archive, "put metadata patch"),
        ):
            for route in routes.split():
                service.on(route, self._perhaps_kill)

    def run(self, mode, *, calm=False):
        for job in JOBS[mode]:
            shutil.rmtree(self._runner, ignore_errors=True)
            runner = Archivist(shutil.copytree(self.main.root, self._runner), self._box)
            runner.clock, runner.env["GR_PACE"] = self.main.clock, str(PACE)
            if not calm:
                self.weather.trouble_for(job)
            code = self._work(runner, mode, job, kill=not calm and self._chance.random() < 0.2)
            assert code == 0 if calm else code in (0, 3, -9)
            self.tally[{0: "jobs ok", 3: "jobs partial", -9: "jobs killed"}[code]] += 1
            if code != -9 or self._chance.random() < 0.5:  # else the runner died with its job
                self._commit_and_sync(runner, fail=not calm and self._chance.random() < 0.15)
            self._box.clear_faults()
            self.main.wait(minutes=20)
        assert_no_false_claim(self.main)

    def _work(self, runner, mode, job, kill):
        for service in self._box.services:
            service.requests.clear()
        process = children.start(runner, children.workflow, mode, job)
        self._requests_left, self._victim = self._chance.randint(1, 12), process if kill else None
        process.join(300)
        self._victim = None
        assert_polite(self._box)
        return process.exitcode

    def _perhaps_kill(self, _request):
        self._requests_left -= 1
        if self._requests_left == 0 and (victim := self._victim):
            victim.kill()

    def _commit_and_sync(self, runner, fail):
        assert Validate(runner.context()).run().errors == []
        for folder in ("import/grinfo", "import/documents"):
            if (runner.root / folder).exists():
                shutil.copytree(runner.root / folder, self.main.root / folder, dirs_exist_ok=True)
        if fail:
            self._box.hub.fail("commit", 503, times=None)
        process = children.start(runner, children.sync)
        process.join(300)
        assert process.exitcode in ((0, 1) if fail else (0,))
        self.tally["syncs failed"] += process.exitcode


def assert_polite(box):
    for service, routes, interval, at_once in LIMITS:
        times = sorted(request.time for request in getattr(box, service).requests if request.route in routes)
        for first, start in enumerate(times):
            for sent, end in enumerate(times[first:]):
                assert end - start >= (sent - at_once) * interval * PACE, f"{service} was hurried"
    assert box.portal.violations == []


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def assert_no_false_claim(me):
    box = me.box
    for row in me.records.values():
        if row.archive.ok:
            item = box.archive.items[row.archive.identifier]
            assert all(sha256(item.files[file.name]) == file.sha256 for file in row.archive.files)
            assert bool(row.archive.files) == row.item_has_document
            assert not row.item_names_capture or item.metadata["wayback_url"] == row.wayback.url
        if row.wayback.ok:
            assert any(row.wayback.url.endswith(f"/{c.timestamp}/{c.url}") for c in box.wayback.captures)
        for version in row.versions:
            assert (
                not version.on_hub or sha256(box.hub.files[places.home_path(row, version)]) == version.sha256
            )


@pytest.mark.slow
def test_after_months_of_faults_every_gr_is_archived_once_and_nothing_false_is_claimed(
    tmp_path, pytestconfig
):
    clock, chance = SystemClock(), random.Random(pytestconfig.getoption("soak_seed"))
    with Sandbox(clock.now) as box:
        box.wayback.abandon_seconds = 0.3
        actions = Actions(tmp_path, box, clock, chance)
        me, weather = actions.main, actions.weather
        weather.begin(clock.today())
        for day in range(pytestconfig.getoption("soak_days")):
            weather.change_the_portal(day, clock.today())
            for mode, is_due in (("daily", True), ("monthly", day % 30 in (1, 2)), ("weekly", day % 7 == 3)):
                if is_due:
                    actions.run(mode)
            me.wait(hours=23)
        for mode in ("monthly", "weekly", "weekly"):
            actions.run(mode, calm=True)
            me.wait(weeks=1)

        print(f"\n{len(me.records)} records; {dict(actions.tally)}; {Counter(c.kind for c in me.changes)}")
        for gr in box.portal.documents:
            row = me.record(gr.code.rstrip("."))
            assert row.state == "ARCHIVE_UPLOADED_WITH_WAYBACK_URL"
            assert gr.content in box.archive.items[row.archive.identifier].files.values()
            assert gr.content in box.hub.files.values()
        assert set(Counter(box.archive.uploads).values()) == {1}
        assert all(len(set(item.files.values())) == len(item.files) for item in box.archive.items.values())
        assert {c.unique_code for c in me.changes if c.kind in ("withdrawn", "unlisted")} <= weather.withdrawn
        assert {c.kind for c in me.changes} <= {"withdrawn", "unlisted", "reuploaded"}
        assert len({(c.unique_code, c.kind, str(c.after)) for c in me.changes}) == len(me.changes)
