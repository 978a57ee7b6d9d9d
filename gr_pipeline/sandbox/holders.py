"""The demo's holders: the Wayback Machine, archive.org and one Hugging Face dataset."""

import base64
import hashlib
import json
import re
import secrets
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from urllib.parse import unquote

from gr_pipeline.sandbox.server import Reply, Request, Route, Service

Metadata = dict[str, str | list[str]]
COLLECTION = "maharashtragr"
META_HEADER = re.compile(r"x-archive-meta(\d*)-(.+)")


class Wayback(Service):
    """It keeps no capture. Like the real index in a capture's first hours, its index shows none."""

    def __init__(self, fetch: Callable[[str], bytes | None]) -> None:
        """`fetch` gives the PDF at a URL, or None for a 404."""
        super().__init__(
            [
                Route("save", "POST", r"/save/?", self._save),
                Route("user", "GET", r"/save/status/user", self._user),
                Route("status", "GET", r"/save/status/(?P<job_id>[^/]+)", self._status),
                Route("cdx", "GET", r"/cdx/search/cdx", lambda _: Reply.json([])),
            ]
        )
        self.fetch = fetch
        self.blocked: set[str] = set()  # the URLs that it refuses to capture
        self._url_by_job: dict[str, str] = {}

    def _user(self, request: Request) -> Reply:
        today = {"daily_captures": len(self._url_by_job), "daily_captures_limit": 30_000}
        return Reply.json({"available": 3, "processing": 0, **today})

    def _save(self, request: Request) -> Reply:
        url, job_id = request.form["url"], f"spn2-{secrets.token_hex(20)}"
        if url in self.blocked:
            return _failed_capture("blocked-url", "The demo makes this capture fail.")
        self._url_by_job[job_id] = url
        return Reply.json({"url": url, "job_id": job_id})

    def _status(self, request: Request) -> Reply:
        job_id = request.args["job_id"]
        url = self._url_by_job[job_id]
        if self.fetch(url) is None:
            return _failed_capture(
                "not-found", "The server cannot find the requested resource (HTTP status=404)."
            )
        capture = {"timestamp": f"{datetime.now(UTC):%Y%m%d%H%M%S}", "original_url": url, "http_status": 200}
        return Reply.json({"status": "success", "job_id": job_id, **capture})


def _failed_capture(code: str, message: str) -> Reply:
    return Reply.json({"status": "error", "status_ext": f"error:{code}", "message": message})


class Archive(Service):
    """Like the real search in an item's first hours, its search finds none."""

    def __init__(self) -> None:
        nothing = Reply.json({"items": [], "count": 0, "total": 0})
        super().__init__(
            [
                Route("metadata", "GET", "/metadata/(?P<identifier>[^/]+)", self._metadata),
                Route("scrape", "GET", "/services/search/v1/scrape", lambda _: nothing),
                Route("put", "PUT", "/(?P<identifier>[^/]+)/(?P<name>.+)", self._put, host="s3"),
            ]
        )
        self._items: dict[str, tuple[Metadata, dict[str, bytes]]] = {}
        self._items[COLLECTION] = ({"identifier": COLLECTION, "mediatype": "collection"}, {})

    @property
    def s3_url(self) -> str:
        return self._listeners["s3"].url

    def _put(self, request: Request) -> Reply:
        identifier = request.args["identifier"]
        _, files = self._items.setdefault(identifier, (metadata_in(request) | {"identifier": identifier}, {}))
        files[request.args["name"]] = request.body
        return Reply(headers={"ETag": f'"{hashlib.md5(request.body).hexdigest()}"'})

    def _metadata(self, request: Request) -> Reply:
        identifier = request.args["identifier"]
        if identifier not in self._items:
            return Reply.json({})
        return Reply.json(describe_item(identifier, *self._items[identifier]))


def metadata_in(request: Request) -> Metadata:
    """The metadata in an upload's headers. A key that is sent once has a string, and otherwise a list."""
    numbered = []
    for header, value in request.headers.items():
        match = META_HEADER.fullmatch(header)
        if match:
            text = re.sub(r"^uri\((.*)\)$", lambda encoded: unquote(encoded[1]), value)
            numbered.append((int(match[1] or 0), match[2].replace("--", "_"), text))
    values: dict[str, list[str]] = {}
    for _, key, text in sorted(numbered):
        if text:
            values.setdefault(key, []).append(text)
    return {key: texts[0] if len(texts) == 1 else texts for key, texts in values.items()}


def describe_item(identifier: str, metadata: Metadata, uploaded: Mapping[str, bytes]) -> dict[str, object]:
    # Every real item lists files of the Archive's own beside the uploaded ones.
    files = {**uploaded, f"{identifier}_meta.xml": b"<metadata/>"}
    return {"metadata": metadata, "files": [describe_file(name, data) for name, data in files.items()]}


def describe_file(name: str, data: bytes) -> dict[str, str]:
    return {
        "name": name,
        "source": "original",
        "size": str(len(data)),
        "md5": hashlib.md5(data).hexdigest(),
        "sha1": hashlib.sha1(data).hexdigest(),
    }


class Hub(Service):
    """It keeps only the newest revision, and takes every file inside the commit, without Xet or LFS."""

    repo_id = "sandbox/gr-archive"

    def __init__(self) -> None:
        dataset = f"/datasets/{self.repo_id}"
        api, valid = f"/api{dataset}", Reply.json({"errors": [], "warnings": []})
        super().__init__(
            [
                Route("auth_check", "GET", f"{api}/auth-check/write", lambda _: Reply.json({})),
                Route("validate_yaml", "POST", "/api/validate-yaml", lambda _: valid),
                Route("repo_info", "GET", rf"{api}(/revision/\w+)?", self._repo_info),
                Route("tree", "GET", rf"{api}/tree/\w+/(?P<path>.+)", self._tree),
                Route("paths_info", "POST", rf"{api}/paths-info/\w+", self._paths_info),
                Route("preupload", "POST", f"{api}/preupload/main", self._preupload),
                Route("commit", "POST", f"{api}/commit/main", self._commit),
                Route("resolve", "GET", rf"{dataset}/resolve/\w+/(?P<path>.+)", self._download),
            ]
        )
        self._head = secrets.token_hex(20)
        self._files: dict[str, bytes] = {}

    def _repo_info(self, request: Request) -> Reply:
        return Reply.json({"id": self.repo_id, "sha": self._head})

    def _tree(self, request: Request) -> Reply:
        folder = request.args["path"]
        return self._entries([path for path in self._files if path.rpartition("/")[0] == folder])

    def _paths_info(self, request: Request) -> Reply:
        return self._entries([path for path in request.form.every("paths") if path in self._files])

    def _entries(self, paths: list[str]) -> Reply:
        entries = []
        for path in paths:
            data = self._files[path]
            entries.append({"type": "file", "path": path, "size": len(data), "oid": git_blob_id(data)})
        return Reply.json(entries)

    def _preupload(self, request: Request) -> Reply:
        paths = [file["path"] for file in json.loads(request.body)["files"]]
        files = [{"path": path, "uploadMode": "regular", "shouldIgnore": False} for path in paths]
        return Reply.json({"files": files})

    def _commit(self, request: Request) -> Reply:
        for line in map(json.loads, request.body.splitlines()):
            if line["key"] == "file":
                self._files[line["value"]["path"]] = base64.b64decode(line["value"]["content"])
        self._head = secrets.token_hex(20)
        url = f"{self.url}/datasets/{self.repo_id}/commit/{self._head}"
        return Reply.json({"commitOid": self._head, "commitUrl": url})

    def _download(self, request: Request) -> Reply:
        if request.args["path"] not in self._files:
            return Reply.json({"error": "Entry not found"}, 404, {"X-Error-Code": "EntryNotFound"})
        return Reply(200, self._files[request.args["path"]])


def git_blob_id(data: bytes) -> str:
    return hashlib.sha1(b"blob %d\0" % len(data) + data).hexdigest()
