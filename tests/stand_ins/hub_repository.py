"""The dataset's one branch, and the steps of an upload to it: preupload, Git LFS and the commit."""

import base64
import hashlib
import json
import re
from collections import Counter
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any

import yaml

from gr_pipeline.sandbox.holders import git_blob_id
from tests.stand_ins.messages import Refusal, Reply, Request

LARGE_FILE_BYTES = 10_000_000
MAX_FOLDER_ENTRIES = 10_000
MAX_PREUPLOAD_FILES = 256
MAX_INLINE_BYTES = 10 * 2**20


def error_reply(status: int, message: str, code: str | None = None) -> Reply:
    headers = {"X-Error-Message": message.encode("ascii", "replace").decode()}
    if code:
        headers["X-Error-Code"] = code
    return Reply.json({"error": message}, status, headers)


def refusal(status: int, message: str, code: str | None = None) -> Refusal:
    return Refusal(error_reply(status, message, code))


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
        return git_blob_id(self.data) if self.via == "regular" else hashlib.sha256(self.data).hexdigest()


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
            return {"type": "directory", "path": path, "size": 0, "oid": git_blob_id(path.encode())}
        oid, size = blob.content_id, len(blob.data)
        entry: dict[str, object] = {"type": "file", "path": path, "size": size, "oid": oid}
        if blob.via != "regular":
            pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize {size}\n"
            entry["oid"] = git_blob_id(pointer.encode())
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


def validate_card(request: Request) -> Reply:
    """Only the syntax; the real Hub checks the fields too."""
    header = re.match(r"\s*---\r?\n(.*?)\n---", json.loads(request.body)["content"], re.DOTALL)
    try:
        yaml.load(header[1] if header else "", yaml.CSafeLoader)
    except yaml.YAMLError as error:
        return Reply.json({"errors": [{"message": str(error)}], "warnings": []}, 400)
    return Reply.json({"errors": [], "warnings": []})


def preupload(repository: Repository, request: Request) -> Reply:
    tree, payload = repository.trees[repository.resolve(request.args["rev"])], json.loads(request.body)
    if len(payload["files"]) > MAX_PREUPLOAD_FILES:
        raise refusal(400, "too many files")
    lines = map(str.strip, payload.get("gitIgnore", repository.text(".gitignore")).splitlines())
    ignored = [line for line in lines if line and line[0] not in "#!"]
    answers = []
    for file in payload["files"]:
        path = file["path"]
        large = repository.is_large(path, file["size"], base64.b64decode(file["sample"]))
        answer = {"path": path, "uploadMode": "lfs" if large else "regular"}
        answer["shouldIgnore"] = any(matches(rule, path) for rule in ignored)
        if path in tree:
            answer["oid"] = tree[path].content_id
        answers.append(answer)
    return Reply.json({"files": answers})


def lfs_batch(repository: Repository, request: Request, base_url: str) -> Reply:
    objects = json.loads(request.body)["objects"]
    for wanted in objects:
        if wanted["oid"] not in repository.large_files:
            wanted["actions"] = {
                "upload": {"href": f"{base_url}/lfs/objects/{wanted['oid']}"},
                "verify": {"href": f"{base_url}/lfs/verify"},
            }
    return Reply.json({"transfer": "basic", "objects": objects})


def lfs_put(repository: Repository, request: Request) -> Reply:
    if hashlib.sha256(request.body).hexdigest() != request.args["oid"]:
        raise refusal(400, "content does not match its sha256")
    repository.store_large(request.body, "lfs")
    return Reply()


def lfs_verify(repository: Repository, request: Request) -> Reply:
    if json.loads(request.body)["oid"] not in repository.large_files:
        raise refusal(404, "object was not uploaded")
    return Reply.json({})


def read_commit(repository: Repository, request: Request) -> tuple[str, Tree, list[str]]:
    """Its message, the files that it adds and the paths that it deletes."""
    repository.resolve(request.args["rev"])
    header, *operations = map(json.loads, request.body.splitlines())
    if not repository.head.startswith(header["value"].get("parentCommit", "")):
        raise refusal(412, "the branch has moved since parentCommit")
    added: Tree = {}
    deleted: list[str] = []
    for operation in operations:
        kind, value = operation["key"], operation["value"]
        if kind in ("file", "lfsFile"):
            added[value["path"]] = _uploaded(repository, kind, value)
        else:
            deleted += _doomed(repository, kind, value["path"])
    return header["value"]["summary"], added, deleted


def _uploaded(repository: Repository, kind: str, value: dict[str, Any]) -> Blob:
    if kind == "file":
        if len(data := base64.b64decode(value["content"])) > MAX_INLINE_BYTES:
            raise refusal(400, f"files over 10 MiB need large-file storage: {value['path']}")
        return Blob(data, "regular")
    if value["oid"] not in repository.large_files:
        raise refusal(400, f"LFS pointer to content that was never uploaded: {value['path']}")
    return repository.large_files[value["oid"]]


def _doomed(repository: Repository, kind: str, path: str) -> list[str]:
    if kind == "deletedFolder":
        paths = [each for each in repository.tip if each.startswith(path.rstrip("/") + "/")]
    else:
        paths = [path] if path in repository.tip else []
    if not paths:
        raise refusal(404, "A file with this name doesn't exist", "EntryNotFound")
    return paths
