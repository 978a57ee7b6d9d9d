"""The dataset's one branch: its commits, trees and large files."""

import hashlib
from collections import Counter
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property

from gr_pipeline.sandbox.hub.errors import refusal

LARGE_FILE_BYTES = 10_000_000
MAX_FOLDER_ENTRIES = 10_000


@dataclass
class Commit:
    oid: str
    message: str
    added: list[str]
    deleted: list[str]


@dataclass(frozen=True)
class Blob:
    data: bytes
    via: str  # "regular", "lfs" or "xet"

    @cached_property
    def content_id(self) -> str:
        return _git_blob_id(self.data) if self.via == "regular" else hashlib.sha256(self.data).hexdigest()


Tree = dict[str, Blob]


class Repository:
    def __init__(self) -> None:
        self.head = "0" * 39 + "1"
        self.trees: dict[str, Tree] = {self.head: {}}
        self.commits: list[Commit] = []
        self.large_files: dict[str, Blob] = {}  # by SHA-256
        self.xet_hashes: dict[str, str] = {}  # likewise

    @property
    def tip(self) -> Tree:
        return self.trees[self.head]

    def resolve(self, revision: str) -> str:
        if revision != "main" and revision not in self.trees:
            raise refusal(404, f"Invalid rev id: {revision}", "RevisionNotFound")
        return self.head if revision == "main" else revision

    def store_large(self, data: bytes, via: str) -> Blob:
        blob = Blob(data, via)
        return self.large_files.setdefault(blob.content_id, blob)

    def commit(self, message: str, added: Tree, deleted: list[str]) -> str:
        tree = {**self.tip, **added}
        for path in set(deleted) - set(added):
            tree.pop(path, None)
        for folder, count in Counter(path.rpartition("/")[0] for path in (*tree, *folders_in(tree))).items():
            if count > MAX_FOLDER_ENTRIES:
                raise refusal(400, f"too many files in directory /{folder}/")
        self.head = hashlib.sha1(f"{self.head}{message}".encode()).hexdigest()
        self.trees[self.head] = tree
        self.commits.append(Commit(self.head, message, sorted(added), deleted))
        return self.head

    def text(self, path: str) -> str:
        blob = self.tip.get(path)
        return blob.data.decode() if blob else ""

    def is_large(self, path: str, size: int, sample: bytes) -> bool:
        rules = (line.split() for line in self.text(".gitattributes").splitlines())
        tracked = any("filter=lfs" in rule and matches(rule[0], path) for rule in rules)
        return size > 0 and (tracked or size >= LARGE_FILE_BYTES or b"\0" in sample)

    def describe(self, path: str, blob: Blob | None) -> dict[str, object]:
        if blob is None:
            return {"type": "directory", "path": path, "size": 0, "oid": _git_blob_id(path.encode())}
        oid, size = blob.content_id, len(blob.data)
        entry: dict[str, object] = {"type": "file", "path": path, "size": size, "oid": oid}
        if blob.via != "regular":
            pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize {size}\n"
            entry["oid"] = _git_blob_id(pointer.encode())
            entry["lfs"] = {"oid": oid, "size": size, "pointerSize": len(pointer)}
            if oid in self.xet_hashes:
                entry["xetHash"] = self.xet_hashes[oid]
        return entry


def folders_in(tree: Tree) -> set[str]:
    parents = {path[: path.rfind("/") + 1] for path in tree}
    return {parent[:at] for parent in parents for at, character in enumerate(parent) if character == "/"}


def matches(pattern: str, path: str) -> bool:
    """A rough git pattern match: enough for `*.pdf`, `LFS/`, `/LFS` and `LFS/**`."""
    parts = path.split("/")
    pattern = pattern.rstrip("/")
    if "/" not in pattern:
        return any(fnmatchcase(part, pattern) for part in parts)
    prefixes = ("/".join(parts[: n + 1]) for n in range(len(parts)))
    return any(fnmatchcase(prefix, pattern.lstrip("/")) for prefix in prefixes)


def _git_blob_id(data: bytes) -> str:
    return hashlib.sha1(b"blob %d\0" % len(data) + data).hexdigest()
