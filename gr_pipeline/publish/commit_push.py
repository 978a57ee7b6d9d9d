"""`commit-push`: one commit of the workspace's data to the main branch, or else to a rescue branch."""

import itertools
import os
import re
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from textwrap import shorten
from typing import IO

from gr_pipeline.context import Context
from gr_pipeline.errors import Failure, UsageError, WorkspaceError
from gr_pipeline.files import write_if_changed
from gr_pipeline.net.pacing import Pacer, RetryPolicy
from gr_pipeline.publish.losses import find_losses, may_publish
from gr_pipeline.reading.status import StatusReadme
from gr_pipeline.result import Result
from gr_pipeline.run import report
from gr_pipeline.run.session import open_session
from gr_pipeline.run.validate import Validate
from gr_pipeline.workspace.folders import CONFIG_FILE, LEDGER_FOLDER, NOT_FOR_GIT
from gr_pipeline.workspace.run_files import RunFiles, new_run_id

REMOTE, BRANCH = "origin", "main"
_LONGEST_WAIT = 300
_LONGEST_MESSAGE = 500  # characters
_LOGIN_IN_ADDRESS = re.compile(r"(?<=://)[^/@\s]+@")
_ANOTHER_REPOSITORY = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")  # set within a hook
_NOBODY_TO_ASK = {"GIT_TERMINAL_PROMPT": "0", "GIT_EDITOR": "true", "LC_ALL": "C"}
_BOT = {"name": "github-actions[bot]", "email": "41898282+github-actions[bot]@users.noreply.github.com"}


class GitFailure(Failure):
    """A git command did not succeed. The detail is what it said."""


class Git:
    """One clone, through the `git` program. Nothing here forces a push."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._options: list[str] = []

    def open(self) -> None:
        """Raise `UsageError` unless the workspace is a clone, on the main branch and at rest."""
        try:
            top = self._text("rev-parse", "--show-toplevel")
        except GitFailure as failure:
            raise UsageError(f"{self._root} is not a git clone ({failure.detail}). Work in one.") from None
        if Path(top).resolve() != self._root.resolve():
            raise UsageError(f"{self._root} is only a folder in the clone {top}. Give it a clone of its own.")
        if self._text("branch", "--show-current") != BRANCH or self.conflicts():
            raise UsageError(
                f"The clone is not at rest on {BRANCH}. See `git status`, and switch to {BRANCH}."
            )
        if REMOTE not in self._text("remote").split():
            raise UsageError(f"The clone has no remote named {REMOTE}. Add it with `git remote add`.")
        for key, value in _BOT.items():  # a runner has no identity
            if not self.succeeds("config", f"user.{key}"):
                self._options += ["-c", f"user.{key}={value}"]

    def head(self) -> str:
        return self._text("rev-parse", "HEAD")

    def changed(self, paths: Sequence[str]) -> list[str]:
        """The files at or under `paths` that are new, changed or gone, and that git does not ignore."""
        status = self._names(
            "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--", *paths
        )
        return [entry[3:] for entry in status]

    def untracked(self, paths: Sequence[str], *options: str) -> list[str]:
        """The files that git does not track, whatever the user's own ignore rules say."""
        return self._names("ls-files", "-z", "--others", *options, "--", *paths)

    def unwatched(self, paths: Sequence[str]) -> list[str]:
        """Tracked files whose changes git does not see: assumed unchanged, or outside a sparse checkout."""
        entries = self._names("ls-files", "-z", "-v", "--", *paths)
        return [entry[2:] for entry in entries if entry[0] == "S" or entry[0].islower()]

    def last_published(self) -> str | None:
        """The newest of our commits that the remote's main branch is known to have."""
        theirs = f"refs/remotes/{REMOTE}/{BRANCH}"
        is_known = self.succeeds("rev-parse", "--verify", theirs)
        if not is_known and self._text("ls-remote", REMOTE, f"refs/heads/{BRANCH}"):  # an empty one has none
            self.run("fetch", "--quiet", REMOTE, f"{BRANCH}:{theirs}")
        try:
            return self._text("merge-base", "HEAD", theirs)
        except GitFailure:
            return None

    def changed_since(self, commit: str, paths: Sequence[str]) -> list[str]:
        return self._names("diff", "--name-only", "-z", "--no-renames", commit, "--", *paths)

    def lines_at(self, commit: str, path: str) -> Iterator[bytes]:
        """A file as a checkout of `commit` would have it, through Git LFS if it is kept there."""
        if self._names("ls-tree", "-z", commit, "--", path):
            with tempfile.TemporaryFile() as copy:
                self.run("cat-file", "--filters", f"{commit}:{path}", output=copy)
                copy.seek(0)
                yield from copy

    def commit(self, files: Sequence[str], message: str) -> None:
        """Commit these files alone, whatever else is staged."""
        self.run("update-index", "--add", "--remove", "--", *files)
        self.run("--literal-pathspecs", "commit", "--quiet", "--message", message, "--", *files)

    def push(self, branch: str = BRANCH) -> None:
        self.run("push", "--quiet", REMOTE, f"HEAD:refs/heads/{branch}")

    def is_behind(self) -> bool:
        """Fetch, and say whether the remote has commits that we lack."""
        self.run("fetch", "--quiet", REMOTE, BRANCH)
        return not self.succeeds("merge-base", "--is-ancestor", "FETCH_HEAD", "HEAD")

    def rebase(self, *arguments: str) -> list[str]:
        """Returns the files in conflict, if that stops it."""
        try:
            self.run("rebase", *arguments)
        except GitFailure:
            if not self.conflicts():
                raise
        return self.conflicts()

    def conflicts(self) -> list[str]:
        return self._names("diff", "--name-only", "-z", "--diff-filter=U")

    def side(self, path: str, stage: int) -> bytes:
        """A file in conflict: 1 is as it was, 2 as the remote has it, and 3 as we have it."""
        return self.run("show", f":{stage}:{path}")

    def _names(self, *arguments: str) -> list[str]:
        return [os.fsdecode(name) for name in self.run(*arguments).split(b"\0") if name]

    def _text(self, *arguments: str) -> str:
        return os.fsdecode(self.run(*arguments)).strip()

    def succeeds(self, *arguments: str) -> bool:
        try:
            self.run(*arguments)
        except GitFailure:
            return False
        return True

    def run(self, *arguments: str, output: IO[bytes] | None = None) -> bytes:
        inherited = {name: value for name, value in os.environ.items() if name not in _ANOTHER_REPOSITORY}
        try:
            done = subprocess.run(
                ["git", "--no-optional-locks", *self._options, *arguments],
                cwd=self._root,
                env=inherited | _NOBODY_TO_ASK,
                stdin=subprocess.DEVNULL,
                stdout=output or subprocess.PIPE,
                stderr=subprocess.PIPE,
                timeout=_LONGEST_WAIT,
            )
        except FileNotFoundError:
            raise UsageError("The program git was not found. Install it.") from None
        except subprocess.TimeoutExpired:
            raise GitFailure("git_failed", f"git {arguments[0]} took over {_LONGEST_WAIT} seconds") from None
        if done.returncode:
            lines = (done.stderr or done.stdout or b"").decode(errors="replace").splitlines()
            said = " ".join(line for line in lines if not line.startswith("hint:"))
            raise GitFailure("git_failed", shorten(_LOGIN_IN_ADDRESS.sub("", said), _LONGEST_MESSAGE))
        return done.stdout or b""


_README, _HISTORY = "README.md", "import/documents/history.jsonl"
DATA_PATHS = (
    LEDGER_FOLDER,
    "import/documents",
    "export",
    _README,
    CONFIG_FILE,
    ".gitattributes",  # without it, other clones get a year that Git LFS keeps as a mere pointer
    ":(exclude,glob)**/.*.tmp",
)
_YEARS_AND_EVENTS = (f":(glob){LEDGER_FOLDER}/*.jsonl", ":(glob)import/documents/changes/*.jsonl")
# No ignore rule keeps these out of a commit.
_ESSENTIAL = (
    *_YEARS_AND_EVENTS,
    CONFIG_FILE,
    _HISTORY,
    ":(glob)import/documents/*.json",
    ":(glob)import/documents/facts/**/*.jsonl",
    ":(glob)import/documents/quarantine/*.txt",
)
_HIDDEN = ":(exclude,glob)**/.*"
_LOCAL = tuple(f":(exclude){rule[1:]}" for rule in NOT_FOR_GIT if rule.startswith("/import/documents/"))
_REFUSAL = (
    f"nothing was pushed to {BRANCH}. Restore the file with `git restore --source={REMOTE}/{BRANCH} FILE`; "
    "a GR's is its year's, in import/grinfo/. Pass --force if the loss is meant."
)
_PUSHING = RetryPolicy(lambda error: isinstance(error, GitFailure), seconds=2)


@dataclass(frozen=True)
class CommitPush:
    """Validates, commits and pushes the archive's data."""

    context: Context

    def run(self, message: str = "", *, dry_run: bool = False, force: bool = False) -> Result:
        """Commit and push. No push is ever forced.

        Args:
            message: The commit message. Default: the last run's outcome.
            force: Push even if a record, a success or an event is lost.
        """
        git = Git(self.context.workspace.root)
        git.open()
        with open_session(
            self.context, "commit-push", dry_run=dry_run, reads_ledger=False, keeps_log=False
        ) as session:
            session.result.start_counting("files", "rebases")
            try:
                _Push(self.context, git, session.result).run(message.strip(), force)
            except GitFailure as failure:
                text = f"{failure.detail}. Nothing was pushed. Mend what git names, and run again."
                session.result.problem("", failure.code, text, makes="failed")
        return session.result


class _Push:
    """One commit, and the tries to push it."""

    def __init__(self, context: Context, git: Git, result: Result) -> None:
        self._context, self._git, self._result = context, git, result
        self._last_run = next(iter(RunFiles.all(context.workspace)), None)

    def run(self, message: str, force: bool) -> None:
        git, result = self._git, self._result
        files, is_valid = self._files(), self._is_valid()
        is_whole = is_valid and self._loses_nothing(force)
        result.count("files", len(files))
        if result.dry_run:
            result.tables["would_commit"] = [{"file": file} for file in files]
            return
        if files:
            git.commit(files, message or self._message())
        if is_whole:
            self._push_or_rescue(bool(files))
        elif files:
            try:
                if is_valid:
                    self._rescue("would_lose", f"The commit would take something from {BRANCH}")
                else:
                    self._rescue("invalid", "The ledger is not valid")
            finally:
                git.run("reset", "--soft", "HEAD~")  # the files stay, and no later push carries the damage

    def _files(self) -> list[str]:
        git = self._git
        unwatched = git.unwatched(_ESSENTIAL)
        if unwatched:
            raise GitFailure(
                "unwatched_file",
                f"git is told to overlook changes to {unwatched[0]}. Undo that with `git update-index "
                "--no-assume-unchanged`, `--no-skip-worktree` or `git sparse-checkout disable`",
            )
        files = {*git.changed(DATA_PATHS), *git.untracked([*_ESSENTIAL, _HIDDEN])}
        others = git.untracked([*DATA_PATHS, _HIDDEN, *_LOCAL], "--exclude-per-directory=.gitignore")
        ignored = sorted(set(others) - files)
        if ignored:
            self._result.warn(
                f"Your own git ignore rules keep {len(ignored):,} files out of the commit, such as "
                f"{ignored[0]}. `git check-ignore -v` names the rule. Remove it, or move it to .gitignore."
            )
        return sorted(files)

    def _loses_nothing(self, force: bool) -> bool:
        """Compares with what was last pushed, since a commit made by hand goes along with ours."""
        git = self._git
        base = git.last_published()
        if not base:
            return True
        paths = git.changed_since(base, _YEARS_AND_EVENTS) + git.untracked([*_YEARS_AND_EVENTS, _HIDDEN])
        losses = find_losses(self._context, ((path, git.lines_at(base, path)) for path in sorted(set(paths))))
        return may_publish(losses, self._result, force=force, refusal=_REFUSAL)

    def _is_valid(self) -> bool:
        validation = Validate(self._context).run(inherited_quirks=False)  # those are the same every day
        self._result.errors += validation.errors
        self._result.worsen(validation.status)
        for warning in validation.warnings:
            self._result.warn(warning)
        return validation.status == "ok"

    def _message(self) -> str:
        run = self._last_run
        if not run:
            return "Update the archive"
        outcome = run.read_result()
        if not outcome:
            return f"Save a {run.workflow} run that was killed\n\nRun {run.run_id}."
        name = " ".join(dict.fromkeys((run.workflow, outcome.command.removeprefix("job-"))))
        counters = "".join(f"\n{name}: {count:,}" for name, count in outcome.counters.items() if count)
        return f"Record {name} ({outcome.status})\n\nRun {run.run_id}.\n{counters}"

    def _push_or_rescue(self, has_committed: bool) -> None:
        tries = itertools.count()

        def push() -> None:
            if next(tries) and self._git.is_behind():
                self._rebase()
            self._git.push()

        try:
            Pacer(0, self._context.settings.pace, self._context.stop).retry(push, _PUSHING)
        except GitFailure as refusal:
            cause = f"The push to {BRANCH} failed {_PUSHING.tries} times ({refusal.detail})"
            self._rescue("push_failed", cause)
        except Failure as failure:
            self._rescue(failure.code, failure.detail)
        else:
            self._result.tables["pushed"] = [{"branch": BRANCH, "commit": self._git.head()}]
            if not has_committed:
                self._result.note("There was nothing new to commit.")

    def _rebase(self) -> None:
        git, ours = self._git, self._git.head()
        try:
            conflicts = git.rebase("--autostash", "FETCH_HEAD")
            while conflicts and self._resolve(conflicts):
                conflicts = git.rebase("--continue")
        except GitFailure as failure:
            raise Failure("rebase_failed", f"The rebase on {BRANCH} failed ({failure.detail})") from None
        finally:
            git.succeeds("rebase", "--abort")  # if it is unfinished
        if conflicts:
            raise Failure("conflict", f"Newer commits on {BRANCH} also change {', '.join(conflicts)}")
        # Two sound ledgers can merge without a conflict into one that has a key twice.
        if not git.succeeds("diff", "--quiet", ours, "HEAD", "--", "import") and not self._is_valid():
            git.run("reset", "--keep", ours)
            raise Failure(
                "invalid_after_rebase", f"With the newer commits on {BRANCH} the ledger is not valid"
            )
        self._result.count("rebases")

    def _resolve(self, conflicts: list[str]) -> bool:
        """Any two runs change the history and the status, so a conflict in those alone is mended here."""
        if not {_HISTORY, _README}.issuperset(conflicts):
            return False
        git, workspace = self._git, self._context.workspace
        if _HISTORY in conflicts:  # first, since the status is made from it
            lines = git.side(_HISTORY, 2).splitlines() + git.side(_HISTORY, 3).splitlines()
            write_if_changed(workspace.history, b"\n".join([*dict.fromkeys(lines), b""]))
        if _README in conflicts:  # if we changed only the status, it is generated again in the remote's text
            before, theirs, ours = (git.side(_README, stage) for stage in (1, 2, 3))
            if _owners_text(before) != _owners_text(ours):
                return False
            write_if_changed(workspace.readme, theirs)
            try:
                StatusReadme(self._context).run()
            except WorkspaceError:
                return False
        git.run("add", "--", *conflicts)
        return True

    def _rescue(self, kind: str, cause: str) -> None:
        git, result = self._git, self._result
        run_id = self._last_run.run_id if self._last_run else new_run_id(self._context.now())
        refusal = ""
        for branch in (f"rescue/{run_id}", f"rescue/{run_id}-{git.head()[:7]}"):  # the first may be taken
            try:
                git.push(branch)
            except GitFailure as failure:
                refusal = failure.detail
                continue
            result.tables["pushed"] = [{"branch": branch, "commit": git.head()}]
            remedy = "Merge or delete that branch; docs/operations.md says how."
            return result.problem("", kind, f"{cause}, so the work is on {branch}. {remedy}", makes="failed")
        result.problem("", kind, f"{cause}.", makes="failed")
        remedy = "The work is only in this clone. Check the remote and the right to push, and run again."
        message = f"The rescue branch could not be pushed ({refusal}). {remedy}"
        return result.problem("", "rescue_failed", message, makes="failed")


def _owners_text(text: bytes) -> tuple[bytes, bytes]:
    before, _, rest = text.partition(report.START)
    return before, rest.partition(report.END)[2]
