"""The workspace's git repository, through the `git` program. Nothing here forces a push."""

import os
import re
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO

from gr_pipeline.errors import Failure, UsageError

REMOTE, BRANCH = "origin", "main"
_LONGEST_WAIT = 300
_LOGIN_IN_ADDRESS = re.compile(r"(?<=://)[^/@\s]+@")
_ANOTHER_REPOSITORY = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")  # set within a hook
_NOBODY_TO_ASK = {"GIT_TERMINAL_PROMPT": "0", "GIT_EDITOR": "true", "LC_ALL": "C"}
_BOT = {"name": "github-actions[bot]", "email": "41898282+github-actions[bot]@users.noreply.github.com"}


class GitFailure(Failure):
    """A git command did not succeed. The detail is what it said."""


class Git:
    """The git client of one clone."""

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
            if not self._succeeds("config", f"user.{key}"):
                self._options += ["-c", f"user.{key}={value}"]

    def head(self) -> str:
        return self._text("rev-parse", "HEAD")

    def changed(self, paths: Sequence[str]) -> list[str]:
        """The files at or under `paths` that are new, changed or gone, and that git does not ignore."""
        status = self._names(
            "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--", *paths
        )
        return [entry[3:] for entry in status]

    def untracked(self, paths: Sequence[str], *, unless_in_gitignore: bool = False) -> list[str]:
        """The files that git does not track, whatever the user's own ignore rules say."""
        rules = ["--exclude-per-directory=.gitignore"] if unless_in_gitignore else []
        return self._names("ls-files", "-z", "--others", *rules, "--", *paths)

    def unwatched(self, paths: Sequence[str]) -> list[str]:
        """Tracked files whose changes git does not see: assumed unchanged, or outside a sparse checkout."""
        entries = self._names("ls-files", "-z", "-v", "--", *paths)
        return [entry[2:] for entry in entries if entry[0] == "S" or entry[0].islower()]

    def last_published(self) -> str | None:
        """The newest of our commits that the remote's main branch is known to have."""
        theirs = f"refs/remotes/{REMOTE}/{BRANCH}"
        is_known = self._succeeds("rev-parse", "--verify", theirs)
        if not is_known and self._text("ls-remote", REMOTE, f"refs/heads/{BRANCH}"):  # an empty one has none
            self._run("fetch", "--quiet", REMOTE, f"{BRANCH}:{theirs}")
        return (
            self._text("merge-base", "HEAD", theirs) if self._succeeds("merge-base", "HEAD", theirs) else None
        )

    def changed_since(self, commit: str, paths: Sequence[str]) -> list[str]:
        return self._names("diff", "--name-only", "-z", "--no-renames", commit, "--", *paths)

    def lines_at(self, commit: str, path: str) -> Iterator[bytes]:
        """A file as a checkout of `commit` would have it, through Git LFS if it is kept there."""
        if self._names("ls-tree", "-z", commit, "--", path):
            with tempfile.TemporaryFile() as copy:
                self._run("cat-file", "--filters", f"{commit}:{path}", output=copy)
                copy.seek(0)
                yield from copy

    def commit(self, files: Sequence[str], message: str) -> None:
        """Commit these files alone, whatever else is staged."""
        self._run("update-index", "--add", "--remove", "--", *files)
        self._run("--literal-pathspecs", "commit", "--quiet", "--message", message, "--", *files)

    def undo_commit(self) -> None:
        self._run("reset", "--soft", "HEAD~")

    def go_back_to(self, commit: str) -> None:
        self._run("reset", "--keep", commit)

    def push(self, branch: str = BRANCH) -> None:
        self._run("push", "--quiet", REMOTE, f"HEAD:refs/heads/{branch}")

    def is_behind(self) -> bool:
        """Fetch, and say whether the remote has commits that we lack."""
        self._run("fetch", "--quiet", REMOTE, BRANCH)
        return not self._succeeds("merge-base", "--is-ancestor", "FETCH_HEAD", "HEAD")

    def rebase(self, *, resume: bool = False) -> list[str]:
        """Replay our commits on what was fetched. Returns the files in conflict, if that stops it."""
        try:
            self._run("rebase", *(["--continue"] if resume else ["--autostash", "FETCH_HEAD"]))
        except GitFailure:
            if not self.conflicts():
                raise
        return self.conflicts()

    def abandon_rebase(self) -> None:
        self._succeeds("rebase", "--abort")

    def conflicts(self) -> list[str]:
        return self._names("diff", "--name-only", "-z", "--diff-filter=U")

    def sides(self, path: str) -> list[bytes]:
        """A file in conflict: as it was, as the remote has it, and as we have it."""
        return [self._run("show", f":{stage}:{path}") for stage in (1, 2, 3)]

    def lines_of_both_sides(self, path: str) -> bytes:
        """A file in conflict: the remote's lines, then those that only we have."""
        lines = (line for stage in (2, 3) for line in self._run("show", f":{stage}:{path}").splitlines())
        return b"\n".join([*dict.fromkeys(lines), b""])

    def mark_resolved(self, path: str) -> None:
        self._run("add", "--", path)

    def differs_from(self, commit: str, path: str) -> bool:
        return not self._succeeds("diff", "--quiet", commit, "HEAD", "--", path)

    def _names(self, *arguments: str) -> list[str]:
        return [os.fsdecode(name) for name in self._run(*arguments).split(b"\0") if name]

    def _text(self, *arguments: str) -> str:
        return os.fsdecode(self._run(*arguments)).strip()

    def _succeeds(self, *arguments: str) -> bool:
        try:
            self._run(*arguments)
        except GitFailure:
            return False
        return True

    def _run(self, *arguments: str, output: IO[bytes] | None = None) -> bytes:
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
            raise GitFailure("git_failed", _LOGIN_IN_ADDRESS.sub("", said))
        return done.stdout or b""
