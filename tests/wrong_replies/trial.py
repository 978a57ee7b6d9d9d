"""One combination: the faulty run, then the schedules with the service healed, and what was wrong."""

from collections import Counter

from tests.wrong_replies.exemptions import EXEMPTIONS
from tests.wrong_replies.keeper import Keeper
from tests.wrong_replies.oracle import Finding, Truth, signals_in
from tests.wrong_replies.ways import WAYS

_PLAUSIBLE = ("empty", "other", "short", "stale", "dropped", "rival")  # each such reply could be true
_DAYS_TO_NOTICE = 3  # of plausible replies. Any other trouble must show in the run itself
_DAYS_BETWEEN_JOBS = 3
_ROUNDS = 3  # of the schedule, at most


class Trial:
    def __init__(self, rehearsal, combination=None, target=None):
        """Without a combination, every reply is the real one. Without a target, "once" means the first."""
        self._rehearsal, self._world = rehearsal, rehearsal.world
        self.command, self.kind, self.way, self.extent = combination or (rehearsal.command, "", "", "")
        self._target = target
        self._counts, self._is_healed = Counter(), False
        self.wrong_replies = []  # the GR of each, or ""
        self.findings = {}  # each with the step after which it was first true
        self.story = []  # of the commands that were run

    def run(self):
        self._world.restore(self._rehearsal.start)
        self._keeper, self._rows = Keeper(self._world), self._world.rows().keys()
        with self._rehearsal.answering(self._answer):
            result = self._run(self.command)
            if self.extent == "always":
                result = self._wait_for_a_signal(result)
            self._is_healed = True
            self.story.append("(healed)")
            self._end_job(result)
            self._run_the_schedules(result)
        return self

    def report(self):
        lines = [f"{finding}, after step {step}" for finding, step in sorted(self.findings.items())]
        subjects = Counter(self._world.grs[it].name if it else "no one GR" for it in self.wrong_replies)
        steps = [f"{number}. {step}" for number, step in enumerate(self.story, start=1)]
        return "\n".join([*lines, f"Wrong replies: {dict(subjects)}", *steps])

    def _answer(self, call):
        if self._is_its_turn(call):
            self.wrong_replies.append(call.subject)
            way = WAYS[self.way]
            way.prepare(call)
            self._keeper.look(call.service)
            reply = way.answer(call)
        else:
            reply = call.real
        if not call.only_asks:
            self._keeper.look(call.service)
        return reply

    def _is_its_turn(self, call):
        if self._is_healed or call.kind != self.kind:
            return False
        place = (call.subject, self._counts[call.subject])
        self._counts[call.subject] += 1
        if self.extent == "always":
            return True
        return not self.wrong_replies and self._target in (None, place)

    def _wait_for_a_signal(self, result):
        """Trouble is what leaves the run behind the clean one. It lasts until it shows."""
        days_left = _DAYS_TO_NOTICE if self.way in _PLAUSIBLE else 0
        while behind := self._behind_the_clean_run():
            if signals_in(result) - self._rehearsal.signals:
                break
            if signals_in(self._world.run("check")) - self._rehearsal.signals:
                break
            if not days_left or self.command == "restore":
                self._note({Finding("silent trouble", name, what) for name, what in behind})
                break
            days_left -= 1
            self._end_job(result)
            self._world.wait(days=1)
            result = self._run(self.command)
        return result

    def _behind_the_clean_run(self):
        truth, rehearsal = Truth(self._world), self._rehearsal
        undone = rehearsal.achievements - truth.achievements()
        unmended = (truth.faults() & rehearsal.faults_before) - rehearsal.faults_after
        behind = {(self._world.grs[code].name, f"lacks: {what}") for code, _, what in undone}
        return behind | {(finding.gr, f"still has: {finding.what}") for finding in unmended}

    def _run_the_schedules(self, result):
        scene = self._rehearsal.scene
        commands = scene.schedule.split() * _ROUNDS
        if scene.is_repeated and result["exit"]:
            self._world.wait(days=1)  # Wayback captures an address once a day
            result = self._run(self.command)
            if result["exit"]:
                self._note({Finding("fails though the service is healed", self.command)})
            self._end_job(result)
        while commands and self._unsettled():
            self._world.wait(days=_DAYS_BETWEEN_JOBS)
            self._end_job(self._run(commands.pop(0)))
        self._note(self._unsettled(), is_the_end=True)

    def _unsettled(self):
        truth = Truth(self._world)
        return self._not_exempt(truth.unfinished() | truth.faults(), is_the_end=True)

    def _run(self, command):
        result = self._world.run(command)
        said = [f"{it['subject']} {it['kind']}: {it['message']}" for it in result["errors"]] + result[
            "warnings"
        ]
        self.story.append("\n     ".join([f"{command}: exit {result['exit']}", *said]))
        self._note({Finding("bug", command, it["message"]) for it in result["errors"] if it["kind"] == "bug"})
        if result["command"] in ("sync-hf", "restore") and not result["exit"]:
            self._note(Truth(self._world).differences_from_dataset())
        if command == "trial":
            self._note(Truth(self._world).false_verdicts(result["tables"].get("checks", ())))
        self._check()
        return result

    def _end_job(self, result):
        if result["command"] != "sync-hf":
            self._world.end_job()
        elif not result["exit"]:
            self._world.change_runner()
        self._check()

    def _check(self):
        truth = Truth(self._world)
        self._note(
            {Finding("lost row", self._world.grs[code].name) for code in self._rows - truth.rows.keys()}
        )
        self._note(self._keeper.findings | (truth.faults() - self._rehearsal.faults_before))
        self._rows = truth.rows.keys()

    def _note(self, findings, *, is_the_end=False):
        for finding in self._not_exempt(findings, is_the_end):
            self.findings.setdefault(finding, len(self.story))

    def _not_exempt(self, findings, is_the_end):
        return {it for it in findings if not any(rule.covers(self, it, is_the_end) for rule in EXEMPTIONS)}
