"""Days of unattended running: the schedule, the checks after each job, and the report."""

import logging
import random
import statistics
from collections import Counter
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import chain

from gr_pipeline.ledger.holders import HOLDERS
from gr_pipeline.ledger.selection import RunOptions, Selection
from gr_pipeline.ledger.versions import versions_of
from gr_pipeline.pdfs.audit import Audit
from gr_pipeline.reading.catalogue.site import BuildSite
from gr_pipeline.reading.status import Status
from gr_pipeline.run.blame import MANY
from gr_pipeline.stages.workflow import Workflow
from tests.soak.actions import Actions
from tests.soak.inheritance import inherit
from tests.soak.simulated_time import RunnerClock, SimulatedTime
from tests.soak.truth import Truth, parse_once, rows_of
from tests.soak.weather import Weather
from tests.soak.world import DEPARTMENTS, World
from tests.support.rows import kinds

log = logging.getLogger("soak")
START = datetime(2026, 3, 5, tzinfo=UTC)  # a Thursday
_SATURDAY, _NIGHTS_OF_BACKFILL = 5, 7
_AUDIT_PARTS = 4  # the real audit too gets through only a part of the ledger each week
_CHANGES = ("moved", "re-uploaded", "replaced in place", "replaced in place", "withdrawn")
_UNCHECKED = {"hub": "hub_unchecked", "archive.org": "archive_unchecked", "wayback": "wayback_unchecked"}


class Simulation:
    def __init__(self, box, github, folder, monkeypatch, seed, inherited):
        self._time, self._chance, self._box = SimulatedTime(START), random.Random(seed), box
        self._time.install(monkeypatch)
        monkeypatch.setattr("os.fsync", lambda _: None)  # no power is cut
        monkeypatch.setattr(
            "gr_pipeline.holders.hub.client.find_spec", lambda _: None
        )  # Xet keeps its own time
        monkeypatch.setattr("gr_pipeline.ledger.reader.parse_row", parse_once)
        box.now, box.clock = self._time.now, self._time.monotonic
        box.behave_as_reported(seed)
        box.wayback.capture_seconds, box.wayback.abandon_seconds = 33, 120
        box.archive.redirect_downloads = box.archive.redirect_uploads = True
        box.portal.departments = {value: box.portal.departments[value] for value in DEPARTMENTS}
        documents, main = inherit(box, inherited, DEPARTMENTS, START.date() - timedelta(days=2))
        clock = RunnerClock(self._time)
        self.world, self.weather = World(box, self._chance, documents), Weather(box, clock, self._chance)
        self._actions = Actions(folder / "runner", box, github, self._time, clock, main)
        self.rows, self.day = rows_of(main), 0
        self.complaints = {}  # each with the first day on which it was true
        self._safe_on = {}  # the day on which each new GR first had three verified copies
        self.needless_alarms = 0  # days without a spell on which the alarm for recent GRs rang
        self._unsent = set()  # the new GRs that the present spell has kept from an archive
        self._spells, self._failed_days, self._shown = {}, set(), Counter()

    def live(self, days, spells, busy_days=()):
        """`spells` has the trouble of each day that has any. Only `busy_days` bring more than two GRs."""
        for _ in range(days):
            self._skip_to(6, 0)
            self.weather.spell = self._spells[self.day] = spells.get(self.day)
            if self.weather.spell != self._spells.get(self.day - 1):
                self.weather.listed_before = set(self.rows)
            if not self.weather.is_calm:
                is_holiday = (START + timedelta(days=self.day)).weekday() > _SATURDAY
                quiet = 0 if is_holiday else self._chance.choice([1, 1, 2])
                self._change_the_world(MANY + 1 if self.day in busy_days else quiet)
            self._run_the_schedule()
            self._end_the_day()
            self.day += 1

    def settle(self):
        """A month's jobs in nine days, with no trouble but the services' reported unreliability."""
        self.weather.is_calm, self.weather.spell = True, None
        for day in range(9):
            self._skip_to(0, 0)
            if day == 0:
                self._workflow("monthly", "gr-site")
            elif day == 1:
                self.audit()
            self.live(1, {})
            if day in (2, 5):
                self._workflow("weekly", "gr-site", "wayback", "archive")
                if self.world.vanished:
                    self.audit()
        self.check_site()
        self._complain(self._truth().faults_at_the_end())

    def audit(self, part=None):
        """A copy that has vanished may be claimed until an audit has had an answer about it."""
        selection = Selection(part=part)
        result = self._job("audit", lambda context: Audit(context).run(selection, remote=True, repair=True))
        if result:
            unanswered = {error.subject for error in result.errors}
            self.world.vanished -= {
                (code, holder)
                for code, holder in self.world.vanished
                if selection.takes(self.rows[code])
                and not (result.counters.get(_UNCHECKED[holder]) and unanswered & {code, ""})
            }
        self._check()

    def check_site(self):
        runner = self._actions.checkout()
        assert BuildSite(runner.context()).run(runner.root / "site").status == "ok"
        self._complain(self._truth().faults_of_site(runner.root / "site"))

    def report(self):
        waits, after_trouble, after_spell = [], [], []
        spells = {day for day, spell in self._spells.items() if spell}
        for code, safe_on in self._safe_on.items():
            published_on = self.world.grs[code].published_on
            waits.append(safe_on - published_on)
            for troubled, figures in ((spells | self._failed_days, after_trouble), (spells, after_spell)):
                figures.append(safe_on - max(troubled & {*range(published_on, safe_on)} | {published_on}))
        return {
            "days": self.day,
            "rows": len(self.rows),
            "median days to three verified copies": statistics.median(waits),
            "worst": max(waits),
            "worst after the trouble ended": max(after_trouble),
            "over 3 days after the spell, killed runs not counting as trouble": [
                (days, code, f"found by {self.rows[code].first_seen_run_type}")
                for days, code in zip(after_spell, self._safe_on, strict=True)
                if days > 3
            ],
            "GRs by days": dict(sorted(Counter(waits).items())),
            "GRs by days after the trouble": dict(sorted(Counter(after_trouble).items())),
            "days of spells": dict(self._shown),
            "needless alarms": self.needless_alarms,
            "the world": dict(self.world.tally),
            "steps": dict(sorted(self._actions.tally.items())),
            "sent twice to archive.org": self._box.archive.sent_twice.total(),
            "limits broken": dict(self._box.limits_broken),
        }

    def _change_the_world(self, new):
        self.world.publish(self.day, self._time.now().date(), new)
        if self._chance.random() < 0.15:
            self.world.change_a_gr(self.day, self._chance.choice(_CHANGES))
        if self._chance.random() < 0.1:
            self.world.lose_a_copy(self.rows)

    def _run_the_schedule(self):
        today = (START + timedelta(days=self.day)).date()
        self._skip_to(15, 47)
        self._workflow("daily", "gr-site", "wayback", "archive")
        self._daily_exits = self._actions.exits[:]
        if today.day <= 7:
            self._skip_to(18, 11)
            self._workflow("monthly", "gr-site", if_due=True)
        if today.weekday() == _SATURDAY:
            self._skip_to(19, 23)
            self._workflow("weekly", "gr-site", "wayback", "archive")
            self.audit((self.day // 7 % _AUDIT_PARTS + 1, _AUDIT_PARTS))
            self.check_site()
        if self.day < _NIGHTS_OF_BACKFILL or self.day % 14 == 0:
            self._skip_to(22, 37)
            self._workflow("backfill", None, time_budget="20m")

    def _workflow(self, mode, *jobs, **options):
        def work(job, context):
            return Workflow(context, mode, job).run(RunOptions(**options))

        for job in jobs:
            in_full = (mode, job) == ("weekly", "archive")
            self._job(f"{mode} {job or ''}".strip(), partial(work, job), in_full=in_full)
        self._check()

    def _job(self, name, work, in_full=False):
        return self._actions.job(name, work, self.weather.before_job(), in_full=in_full)

    def _complain(self, *faults):
        for fault in chain(*faults):
            if fault not in self.complaints:
                self.complaints[fault] = self.day
                row = self.rows.get(fault.split()[-1])
                log.warning("Day %s: %s %s", self.day, fault, row.to_line().decode() if row else "")

    def _truth(self):
        return Truth(self.world, self._actions.main)

    def _check(self):
        truth = self._truth()
        earlier, self.rows = self.rows, truth.rows
        self._complain(
            truth.faults_of_rows(earlier.keys()), truth.faults_of_events(), truth.faults_of_items()
        )
        for code, row in self.rows.items():
            is_awaited = code not in self._safe_on and self.world.grs[code].published_on is not None
            if is_awaited and any(len(it.verified) == len(HOLDERS) for it in versions_of(row)):
                self._safe_on[code] = self.day

    def _end_the_day(self):
        """A spell must show in daily's exit codes or the alarm: at once if many wait, else next day."""
        status = Status(self._actions.checkout().context()).run(check=True)
        self._complain(self._truth().faults_of_status(status.counters), self._actions.faults)
        has_failed = any(code for _, code, _ in self._daily_exits)
        if has_failed:
            self._failed_days.add(self.day)
        if spell := self.weather.spell:
            shown = "exit code" if has_failed else "alarm" if status.exit_code else None
            late = [code for code, gr in self.world.grs.items() if self._is_late(code, gr)]
            earlier, self._unsent = self._unsent, {code for code in late if not self._is_sent(code)}
            most = max(len(self._unsent), len(late) - len(self._unsent))  # to be sent, or to be verified
            if not shown and (most >= MANY or earlier & self._unsent):
                self._complain([f"silent trouble: {spell} held up {late}"])
            self._shown[shown or f"{'first day, a few GRs' if late else 'harmless'}: {spell}"] += 1
        else:
            self._unsent = set()
            if not self.weather.is_calm:
                self._shown.update(f"alarm on another day: {kind}" for kind in kinds(status))
            self.needless_alarms += any("recent GR" in error.message for error in status.errors)
        failed = [step for step in self._actions.exits if step[1]]
        log.warning("Day %s, %s: %s %s", self.day, spell or "no spell", failed, kinds(status))
        self._actions.exits.clear()

    def _is_late(self, code, gr):
        """Today's GR has not been sent to both archives, or an earlier one still lacks a verified copy."""
        if gr.published_on == self.day:
            return not self._is_sent(code)
        return (gr.published_on == self.day - 1 or code in self._unsent) and code not in self._safe_on

    def _is_sent(self, code):
        return code in self.rows and self.rows[code].wayback.ok and self.rows[code].archive.ok

    def _skip_to(self, hour, minute):
        self._time.skip_to(START + timedelta(days=self.day, hours=hour, minutes=minute))
