"""Real git repositories in a scratch folder: one bare remote, and its clones."""

import subprocess

from gr_pipeline.run.init import Init
from tests.support.archivist import Archivist

# As on a runner: no identity, and none of the developer's settings.
PLAIN_GIT = {"GIT_CONFIG_GLOBAL": "/dev/null", "GIT_CONFIG_NOSYSTEM": "1"}


def git(folder, *arguments):
    identity = ("-c", "user.name=Test", "-c", "user.email=test@example.invalid")
    done = subprocess.run(["git", *identity, *arguments], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


class Remote:
    def __init__(self, folder, box, files=None):
        self.path, self._folder, self._box, self._clones = folder / "remote.git", folder, box, 0
        first = Archivist(folder / "first", box)
        Init(first.context()).run()
        git(folder, "init", "--bare", "--initial-branch=main", self.path)
        git(first.root, "init", "--initial-branch=main")
        git(first.root, "remote", "add", "origin", self.path)
        self._push(first.root, files or {}, "Start")

    def clone(self, branch="main"):
        """Shallow, as actions/checkout makes it."""
        self._clones += 1
        root = self._folder / f"clone-{self._clones}"
        git(self._folder, "clone", "--depth=1", "--branch", branch, self.path.as_uri(), root)
        return Archivist(root, self._box)

    def someone_pushes(self, files):
        self._push(self.clone().root, files, "Another change")

    def _push(self, root, files, message):
        for name, text in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text)
        git(root, "add", "--all")
        git(root, "commit", "--message", message)
        git(root, "push", "origin", "main")

    def hook(self, script):
        path = self.path / "hooks/pre-receive"
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)

    def text(self, path, branch="main"):
        return git(self.path, "show", f"{branch}:{path}")

    @property
    def subjects(self):
        return git(self.path, "log", "--reverse", "--format=%s", "main").splitlines()[1:]

    @property
    def rescues(self):
        return git(self.path, "branch", "--list", "--format=%(refname:short)", "rescue/*").split()
