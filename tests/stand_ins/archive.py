"""A stand-in for archive.org, on three hosts that share their items: the site, S3 and a storage node."""

import hashlib
import mimetypes
from bisect import insort
from collections.abc import Mapping
from dataclasses import replace
from operator import itemgetter
from typing import Literal

from gr_pipeline.sandbox.holders import COLLECTION, Metadata, metadata_in
from tests.stand_ins import credentials, replies
from tests.stand_ins.archive_items import (
    Item,
    as_list,
    check_keys,
    check_metadata,
    check_upload,
    patched,
    refused_patch,
    scrape,
)
from tests.stand_ins.messages import Refusal, Reply, Request, ranged
from tests.stand_ins.service import Route, Service

ITEM_PATH = r"/(?P<identifier>[^/]+)"
UPLOAD_PATH = ITEM_PATH + r"(?:/(?P<name>.*))?"
_DOWNLOAD = "/download" + ITEM_PATH + r"/(?P<name>.+)"


class Archive(Service):
    def __init__(self) -> None:
        super().__init__(
            [
                Route("metadata", "GET", f"/metadata{ITEM_PATH}/?", self._metadata),
                Route("scrape", "GET POST", r"/services/search/v1/scrape", self._scrape),
                Route("put", "PUT", UPLOAD_PATH, self._put, host="s3"),
                Route("patch", "POST", f"/metadata{ITEM_PATH}/?", self._patch),
                Route("download", "GET HEAD", _DOWNLOAD, self._download),
                Route("download", "GET HEAD", _DOWNLOAD, self._download, host="node"),
                Route("put", "PUT", UPLOAD_PATH, self._put, host="node"),
                Route("check_limit", "GET", r"/", self._check_limit, host="s3"),
            ]
        )
        self.writable_collections = {COLLECTION, "opensource", "test_collection"}
        self.access_key, self.secret_key = credentials.ACCESS_KEY, credentials.SECRET_KEY
        self.account = credentials.ACCOUNT
        self.items: dict[str, Item] = {}
        self.uploads: list[tuple[str, str]] = []
        self.patches: list[tuple[str, str]] = []  # accepted (identifier, JSON patch)
        self.redirect_uploads: bool | Literal["node"] = False  # True: 307 within the S3 host
        self.redirect_downloads = False  # 302 to the storage node
        self.over_limit = False
        self.ingest_seconds = 0.0  # how long, on the clock, new items and files stay hidden from readers
        self.scrape_page_size = 5000  # when no `count` is given
        self.count_disables_cursor = True  # a scrape with `count` gets the first page every time
        self.missing_item_status = 503  # of a download from an item that does not exist
        self._ingest_lag = False
        self._ingesting: list[tuple[float, Item, str]] = []  # when each upload shows

    @property
    def s3_url(self) -> str:
        return self._listeners["s3"].url

    @property
    def node_url(self) -> str:
        return self._listeners["node"].url

    @property
    def ingest_lag(self) -> bool:
        """While on, new items and files are accepted but stay hidden from readers."""
        return self._ingest_lag

    @ingest_lag.setter
    def ingest_lag(self, lagging: bool) -> None:
        with self._lock:
            self._ingest_lag = lagging
            if not lagging:
                for item in self.items.values():
                    item.being_created = False
                    item.queued_files.clear()

    def add_item(
        self,
        identifier: str,
        files: Mapping[str, bytes] | None = None,
        metadata: Mapping[str, str | list[str]] | None = None,
        *,
        owner: str | None = None,
        dark: bool = False,
        pending_tasks: bool = False,
    ) -> Item:
        """An item that was there before. It is ours, and in the GR collection, unless told otherwise."""
        owner = owner or self.account
        defaults: Metadata = {"collection": COLLECTION, "mediatype": "texts", "uploader": owner}
        fields = {**defaults, **(metadata or {}), "identifier": identifier}
        item = Item(identifier, fields, dict(files or {}), owner, dark, pending_tasks)
        with self._lock:
            self.items[identifier] = item
        return item

    def empty_item(self, identifier: str) -> None:
        """Lose an item's files and keep its metadata."""
        with self._lock:
            self.items[identifier].files.clear()

    def _arrived(self, request: Request) -> None:
        while self._ingesting and self._ingesting[0][0] <= request.time and not self.ingest_lag:
            _, item, name = self._ingesting.pop(0)
            item.being_created = False
            item.queued_files.discard(name)

    def _check_limit(self, request: Request) -> Reply:
        return Reply.json({"over_limit": int(self.over_limit), "detail": {}})

    def _put(self, request: Request) -> Reply:
        if self.redirect_uploads and "redirected" not in request.query:
            base = self.node_url if self.redirect_uploads == "node" else self.s3_url
            return Reply.redirect(f"{base}{request.path}?redirected=1", 307)
        check_keys(request, self.access_key, self.secret_key)
        check_upload(request)
        identifier, name = request.args["identifier"], request.args.get("name")
        item = self.items.get(identifier)
        if item is None:
            if name and request.headers.get("x-archive-auto-make-bucket") != "1":
                return replies.s3_error(404, "NoSuchBucket", identifier)
            item = self.add_item(identifier, metadata=self._new_metadata(request))
            item.being_created = self.ingest_lag or self.ingest_seconds > 0
        elif item.dark or item.owner != self.account:
            return replies.S3_ITEM_DENIED
        elif request.headers.get("x-archive-ignore-preexisting-bucket") == "1":
            kept = {key: item.metadata[key] for key in ("identifier", "uploader")}
            item.metadata = self._new_metadata(request) | kept
        elif not name:
            return replies.s3_error(409, "BucketAlreadyExists", identifier)
        if name:
            self._store(item, name, request)
        if self.ingest_seconds:
            insort(self._ingesting, (request.time + self.ingest_seconds, item, name or ""), key=itemgetter(0))
        return Reply(200, b"", {"ETag": f'"{hashlib.md5(request.body).hexdigest()}"'})

    def _new_metadata(self, request: Request) -> Metadata:
        defaults: Metadata = {"collection": "opensource", "mediatype": "data"}
        check_metadata(request)
        metadata = defaults | metadata_in(request)
        if not self.writable_collections.issuperset(as_list(metadata["collection"])):
            raise Refusal(replies.S3_COLLECTION_DENIED)
        return metadata

    def _store(self, item: Item, name: str, request: Request) -> None:
        if item.files.get(name) == request.body:
            self.sent_twice[f"{item.identifier}/{name}"] += 1
        if name in item.files and request.headers.get("x-archive-keep-old-version") == "1":
            history = f"history/files/{name}.~"
            version = 1 + sum(kept.startswith(history) for kept in item.files)
            item.files[f"{history}{version}~"] = item.files[name]
        if self.ingest_lag or self.ingest_seconds:
            item.queued_files.add(name)
        item.files[name] = request.body
        self.uploads.append((item.identifier, name))

    def _metadata(self, request: Request) -> Reply:
        identifier = request.args["identifier"]
        item = self.items.get(identifier)
        if identifier in self.writable_collections:  # a collection is an item too
            item = Item(identifier, {"identifier": identifier, "mediatype": "collection"})
        return Reply.json(item.describe() if item else {})

    def _patch(self, request: Request) -> Reply:
        form = request.form
        in_form = (form.get("access"), form.get("secret")) == (self.access_key, self.secret_key)
        if not in_form and request.headers.get("authorization") != f"LOW {self.access_key}:{self.secret_key}":
            raise refused_patch("Authorization failed", 401)
        item = self.items.get(request.args["identifier"])
        if item is None or item.being_created or item.dark:
            raise refused_patch("The item cannot be located")
        if item.owner != self.account:
            raise refused_patch("Not authorized to write to this item", 403)
        if form.get("-target") != "metadata":
            raise refused_patch("-target must be metadata")
        metadata = patched(item.metadata, form.get("-patch", ""))
        if metadata == item.metadata:
            return replies.PATCH_NO_CHANGES
        item.metadata = metadata
        self.patches.append((item.identifier, form["-patch"]))
        task = len(self.patches)
        return Reply.json({"success": True, "task_id": task, "log": f"{self.url}/log/{task}"})

    def _scrape(self, request: Request) -> Reply:
        return scrape(self.items.values(), request.query, self.scrape_page_size, self.count_disables_cursor)

    def _download(self, request: Request) -> Reply:
        item, name = self.items.get(request.args["identifier"]), request.args["name"]
        if item and item.dark:
            return Reply.html("<html><body>This item is no longer available.</body></html>", 403)
        if item is None or item.being_created:
            return replace(self._not_found(request), status=self.missing_item_status)
        data = (item.derived_files() | item.visible_files()).get(name)
        if data is None:
            return self._not_found(request)
        if self.redirect_downloads and request.host != "node":
            return Reply.redirect(self.node_url + request.path)
        kind = mimetypes.types_map.get("." + name.rpartition(".")[2].lower(), "application/octet-stream")
        return ranged(request, data, {"Content-Type": kind, "ETag": f'"{hashlib.md5(data).hexdigest()}"'})
