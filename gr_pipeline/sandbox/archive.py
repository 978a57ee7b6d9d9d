"""A stand-in for archive.org: uploads, and the metadata that describes them."""

import hashlib
import re
from collections.abc import Mapping
from urllib.parse import unquote

from gr_pipeline.sandbox.credentials import ACCOUNT
from gr_pipeline.sandbox.messages import Reply, Request
from gr_pipeline.sandbox.service import Route, Service

Metadata = dict[str, str | list[str]]
COLLECTION = "maharashtragr"
ITEM_PATH = r"/(?P<identifier>[^/]+)"
UPLOAD_PATH = ITEM_PATH + r"(?:/(?P<name>.*))?"
META_HEADER = re.compile(r"x-archive-meta(\d*)-(.+)")
_FORMATS = {"pdf": "Text PDF", "json": "JSON", "xml": "Metadata"}


class Archive(Service):
    """Like the real search in an item's first hours, its search finds none."""

    def __init__(self) -> None:
        super().__init__(
            [
                Route("metadata", "GET", f"/metadata{ITEM_PATH}/?", self._metadata),
                Route("scrape", "GET POST", r"/services/search/v1/scrape", self._scrape),
                Route("put", "PUT", UPLOAD_PATH, self._put, host="s3"),
            ]
        )
        self.writable_collections = {COLLECTION, "opensource", "test_collection"}
        self._uploaded: dict[str, tuple[Metadata, dict[str, bytes]]] = {}

    @property
    def s3_url(self) -> str:
        return self._listeners["s3"].url

    def _put(self, request: Request) -> Reply:
        identifier = request.args["identifier"]
        metadata = metadata_in(request) | {"identifier": identifier, "uploader": ACCOUNT}
        _, files = self._uploaded.setdefault(identifier, (metadata, {}))
        if "name" in request.args:
            files[request.args["name"]] = request.body
        return Reply(headers={"ETag": f'"{hashlib.md5(request.body).hexdigest()}"'})

    def _metadata(self, request: Request) -> Reply:
        identifier = request.args["identifier"]
        if identifier in self.writable_collections:  # a collection is an item too
            return Reply.json(describe(identifier, {"identifier": identifier, "mediatype": "collection"}, {}))
        return Reply.json(self._describe(identifier))

    def _describe(self, identifier: str) -> dict[str, object]:
        if identifier not in self._uploaded:
            return {}
        return describe(identifier, *self._uploaded[identifier])

    def _scrape(self, request: Request) -> Reply:
        return Reply.json({"items": [], "count": 0, "total": 0})


def metadata_in(request: Request) -> Metadata:
    numbered = []
    for header, value in request.headers.items():
        if match := META_HEADER.fullmatch(header):
            encoded = re.fullmatch(r"uri\((.*)\)", value)
            text = unquote(encoded[1]) if encoded else value
            numbered.append((int(match[1] or 0), match[2].replace("--", "_"), text))
    values: dict[str, list[str]] = {}
    for _, key, text in sorted(numbered):
        if text:
            values.setdefault(key, []).append(text)
    return {key: texts[0] if len(texts) == 1 else texts for key, texts in values.items()}


def describe(identifier: str, metadata: Metadata, uploaded: Mapping[str, bytes]) -> dict[str, object]:
    # Every real item lists files of the Archive's own beside the uploaded ones.
    files = {**uploaded, f"{identifier}_meta.xml": b"<metadata/>"}
    return {
        "created": 1_700_000_000,
        "dir": f"/0/items/{identifier}",
        "metadata": metadata,
        "files": [_describe_file(name, data) for name, data in files.items()],
        "files_count": len(files),
        "item_size": sum(map(len, files.values())),
    }


def _describe_file(name: str, data: bytes) -> dict[str, str]:
    return {
        "name": name,
        "source": "original",
        "format": _FORMATS.get(name.rpartition(".")[2].lower(), "Unknown"),
        "size": str(len(data)),
        "md5": hashlib.md5(data).hexdigest(),
        "sha1": hashlib.sha1(data).hexdigest(),
    }
