"""The scheduled jobs as Actions runs them, but in this process: each in a new folder, with only `main`."""

import shutil
from collections import Counter
from contextlib import ExitStack
from datetime import timedelta
from fnmatch import fnmatch
from unittest import mock

from gr_pipeline.publish.commit_push import CommitPush
from gr_pipeline.publish.hand_over import HandOver, TakeOver
from gr_pipeline.publish.sync import SyncHub
from gr_pipeline.reading.export import Export
from gr_pipeline.run.session import Session
from tests.support.archivist import Archivist
from tests.support.github import TOKEN

KILLED = 137
_KILL_AT = {"portal": "listing pdf", "wayback": "save status", "archive": "put metadata patch"}
# The seconds between requests that each service allows, and how many may be on their way at once.
_LIMITS = [("portal", ("listing", "pdf"), 1, 3), ("wayback", ("save",), 10, 3), ("wayback", ("cdx",), 2.5, 4)]


class MemoryGit:
    """As much of git as `commit-push` needs when nobody else pushes. The real one would double the cost."""

    def __init__(self, root, main):
        self._root, self._main, self._commit = root, main, {}

    def changed(self, _paths):
        folders = ("import/grinfo", "import/documents", "export")
        paths = [self._root / "README.md", *(it for name in folders for it in (self._root / name).rglob("*"))]
        here = {str(it.relative_to(self._root)): it for it in paths if it.is_file() and it.name[0] != "."}
        return [name for name, path in here.items() if path.read_bytes() != self._main.get(name)]

    def changed_since(self, _commit, paths):
        patterns = [path.removeprefix(":(glob)") for path in paths]
        return [name for name in self.changed(paths) if any(fnmatch(name, it) for it in patterns)]

    def lines_at(self, _commit, path):
        return self._main.get(path, b"").splitlines()

    def commit(self, files, _message):
        self._commit = {name: (self._root / name).read_bytes() for name in files}

    def push(self, branch="main"):
        if branch == "main":
            self._main.update(self._commit)

    def head(self):
        return "head"

    def untracked(self, *_paths, **_options):
        return []

    last_published, unwatched, open, run = head, untracked, untracked, untracked


class Actions:
    def __init__(self, folder, box, github, time, clock, main):
        """`main` has the bytes of each committed file, by path."""
        self.main, self.tally = main, Counter()
        self.exits = []  # of every step since it was last cleared
        self.faults = []
        self._folder, self._box, self._time, self._clock = folder, box, time, clock
        self._github = github
        self._requests_left, self._kill = 0, None
        for service, routes in _KILL_AT.items():
            for route in routes.split():
                getattr(box, service).on(route, self._count_down)

    def checkout(self):
        shutil.rmtree(self._folder, ignore_errors=True)
        runner = Archivist(self._folder, self._box)
        runner.clock, runner.env["GR_PACE"] = self._clock, "1"
        runner.env |= self._github.environment() | {"GITHUB_TOKEN": TOKEN}
        for name, content in self.main.items():
            (runner.root / name).parent.mkdir(parents=True, exist_ok=True)
            (runner.root / name).write_bytes(content)
        return runner

    def job(self, name, work, mishap, *, in_full=False):
        """Do `work` with a context, then commit and sync. Returns its result, if that was committed.

        Only with `in_full` is there an export, and a sync of the ledger, logs and pages as well as the PDFs.
        After every job, those would double the cost of a year.
        """
        runner, takes_over = self.checkout(), bool(self._github.artifacts)
        if takes_over:
            self._note("take-over", TakeOver(runner.context()).run())
        result = self._killable(work, runner.context(), mishap.killed_at)
        self._note(name, result)
        self._check_politeness()
        is_pushed = False
        if result or not mishap.runner_dies:
            if in_full:
                self._note("export", Export(runner.context()).run())
            if mishap.loses_a_row:
                year = max(runner.workspace.ledger.glob("*.jsonl"))
                year.write_bytes(year.read_bytes().partition(b"\n")[2])
            with mock.patch("gr_pipeline.publish.commit_push.Git", lambda root: MemoryGit(root, self.main)):
                commit = CommitPush(runner.context()).run()
            self._note("commit-push", commit)
            is_pushed = commit.status == "ok"
            if not (is_pushed or mishap.loses_a_row):
                self.faults.append(f"a sound {name} was not committed: {commit.errors}")
            for folder in () if in_full else (runner.workspace.runs, runner.workspace.html):
                shutil.rmtree(folder, ignore_errors=True)
            if in_full or any(runner.workspace.lfs.rglob("*.*")):
                sync = SyncHub(runner.context()).run(ledger=is_pushed and in_full, time_budget="30m")
                self._note("sync-hf", sync)
                if takes_over or sync.status != "ok":
                    self._note("hand-over", HandOver(runner.context()).run(synced=sync.status == "ok"))
                    self._github.keep_outbox(runner.root)
        self._time.skip_to(self._time.now() + timedelta(minutes=3))  # the next runner starts
        return result if is_pushed else None

    def _note(self, name, result):
        code = result.exit_code if result else KILLED
        self.exits.append((name, code, sorted({error.kind for error in result.errors}) if result else []))
        self.tally[f"{name}: exit {code}"] += 1
        assert "bug" not in self.exits[-1][2], result.errors

    def _killable(self, work, context, killed_at):
        """A killed run saves nothing more. Returns None for it."""
        with ExitStack() as patches:

            def kill():
                for method in ("save", "write", "write_outcome"):
                    patches.enter_context(mock.patch.object(Session, method, lambda *_, **__: None))
                context.cancel()

            self._requests_left, self._kill = killed_at, kill
            result = work(context)
            was_killed, self._requests_left = killed_at > 0 >= self._requests_left, 0
            self._time.skip_to(self._time.now())
        if result.status == "cancelled" and not was_killed:
            raise KeyboardInterrupt  # a run takes the signals that are meant for pytest
        return None if was_killed else result

    def _count_down(self, _request):
        self._requests_left -= 1
        if self._requests_left == 0:
            self._kill()

    def _check_politeness(self):
        for service, routes, interval, at_once in _LIMITS:
            times = sorted(it.time for it in getattr(self._box, service).requests if it.route in routes)
            latest = float("-inf")  # of the starts that the requests so far imply at the allowed rate
            for number, at in enumerate(times):
                latest = max(latest, start := at - number * interval)
                if latest - start > at_once * interval:
                    self.faults.append(f"{service} was hurried: {routes}")
        assert self._box.portal.violations == []
        for service in (self._box.portal, self._box.wayback, self._box.archive):
            assert all("gr-pipeline/" in it.headers["user-agent"] for it in service.requests)
        for service in self._box.services:
            self.tally["requests"] += len(service.requests)
            service.requests.clear()
