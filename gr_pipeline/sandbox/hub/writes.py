"""The steps of an upload: the card's check, preupload, Git LFS transfers and the commit."""

import base64
import hashlib
import json
import re
from typing import Any

import yaml

from gr_pipeline.sandbox.hub.errors import refusal
from gr_pipeline.sandbox.hub.repository import Blob, Repository, Tree, matches
from gr_pipeline.sandbox.messages import Reply, Request

MAX_PREUPLOAD_FILES = 256
MAX_INLINE_BYTES = 10 * 2**20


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
