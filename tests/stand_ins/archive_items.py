"""An archive.org item, and the rules for uploading to it, patching it and finding it."""

import base64
import copy
import hashlib
import json
import re
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from gr_pipeline.sandbox.holders import META_HEADER, Metadata, describe_file, describe_item
from gr_pipeline.sandbox.server import Fields
from tests.stand_ins import replies
from tests.stand_ins.credentials import ACCOUNT
from tests.stand_ins.documents import made_up_pdf
from tests.stand_ins.messages import Refusal, Reply, Request

_FORMATS = {"pdf": "Text PDF", "json": "JSON", "xml": "Metadata"}
_IDENTIFIER = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}")
_READ_ONLY = ("identifier", "mediatype", "uploader")
_TERM = re.compile(r'(\w+):[("]*([^\s()"]+)[)"]*')


@dataclass
class Item:
    identifier: str
    metadata: Metadata = field(default_factory=dict)
    files: dict[str, bytes] = field(default_factory=dict, repr=False)
    owner: str = ACCOUNT
    dark: bool = False
    pending_tasks: bool = False
    being_created: bool = False  # accepted, but readers cannot see it yet
    queued_files: set[str] = field(default_factory=set)  # likewise

    def values(self, key: str) -> list[str]:
        return as_list(self.metadata.get(key, []))

    def visible_files(self) -> dict[str, bytes]:
        if self.dark or self.being_created:
            return {}
        return {name: data for name, data in self.files.items() if name not in self.queued_files}

    def derived_files(self) -> dict[str, bytes]:
        """What the Archive makes of each PDF. One of them is a whole PDF too, with other bytes."""
        derived = {}
        for name in self.visible_files():
            if name.endswith(".pdf") and "/" not in name:
                derived[name.removesuffix(".pdf") + "_text.pdf"] = made_up_pdf(f"Derived from {name}")
        return derived

    def describe(self) -> dict[str, object]:
        if self.being_created:
            return {}
        described = {"created": 1_700_000_000, "dir": f"/0/items/{self.identifier}"}
        if self.dark:
            return described | {"is_dark": True}
        described |= describe_item(self.identifier, self.metadata, self.visible_files())
        for name, data in self.derived_files().items():
            described["files"].append(describe_file(name, data) | {"source": "derivative"})
        # The list of files cannot hold its own checksum.
        described["files"].append({"name": f"{self.identifier}_files.xml", "source": "original"})
        for file in described["files"]:
            file["format"] = _FORMATS.get(file["name"].rpartition(".")[2].lower(), "Unknown")
        sizes = [int(file.get("size", 0)) for file in described["files"]]
        described |= {"files_count": len(sizes), "item_size": sum(sizes)}
        if self.pending_tasks or self.queued_files:
            described |= {"pending_tasks": True, "tasks": [{"cmd": "archive.php"}]}
        return described


def as_list(value: str | list[str]) -> list[str]:
    return [value] if isinstance(value, str) else value


def check_keys(request: Request, access_key: str, secret_key: str) -> None:
    access, _, secret = request.headers.get("authorization", "").partition(":")
    if access != f"LOW {access_key}":
        raise Refusal(replies.S3_BAD_ACCESS_KEY)
    if secret != secret_key:
        raise Refusal(replies.S3_BAD_SECRET)


def check_upload(request: Request) -> None:
    identifier, name = request.args["identifier"], request.args.get("name", "")
    if "content-length" not in request.headers or "transfer-encoding" in request.headers:
        raise Refusal(replies.s3_error(411, "MissingContentLength", "Content-Length is required"))
    if not _IDENTIFIER.fullmatch(identifier):
        raise Refusal(replies.s3_error(400, "InvalidBucketName", "Bucket names should be valid identifiers"))
    if re.fullmatch(re.escape(identifier) + r"((_.*)?\.json|_(meta|files)\.xml)", name):
        raise Refusal(replies.s3_error(400, "InvalidArgument", f"{name} is a reserved file name"))
    md5 = hashlib.md5(request.body)
    if request.headers.get("content-md5") not in (
        None,
        md5.hexdigest(),
        base64.b64encode(md5.digest()).decode(),
    ):
        raise Refusal(replies.S3_BAD_DIGEST)
    is_readable = b"%PDF-" in request.body[:1024] and b"/Root" in request.body  # a cut file has no trailer
    if name.lower().endswith(".pdf") and not is_readable:
        raise Refusal(replies.S3_BAD_CONTENT)


def check_metadata(request: Request) -> None:
    for header, value in request.headers.items():
        if META_HEADER.fullmatch(header) and (not value.isascii() or re.search(r"\s", value)):
            raise Refusal(replies.s3_error(400, "InvalidArgument", f"{header} needs uri() encoding"))


def refused_patch(reason: str, status: int = 400) -> Refusal:
    return Refusal(Reply.json({"success": False, "error": reason}, status))


def patched(metadata: Metadata, patch: str) -> Metadata:
    """JSON Patch, as far as an item's flat metadata needs it."""
    result = copy.deepcopy(metadata)
    try:
        for operation in json.loads(patch):
            _apply(result, operation)
        if not all(isinstance(text, str) for value in result.values() for text in as_list(value)):
            raise TypeError("values must be strings")
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise refused_patch(f"The patch cannot be applied: {error!r}") from None
    for key in _READ_ONLY:
        if result.get(key) != metadata.get(key):
            raise refused_patch(f"Not allowed to modify {key}")
    return result


def _apply(metadata: Metadata, operation: dict[str, Any]) -> None:
    kind = operation["op"]
    parent, key = _locate(metadata, operation["path"])
    if kind == "test":
        if parent[key] != operation["value"]:
            raise ValueError(f"test of {key} failed")
    elif kind == "remove":
        del parent[key]
    elif kind == "replace":
        parent.pop(key)
        _add(parent, key, operation["value"])
    elif kind == "add":
        _add(parent, key, operation["value"])
    elif kind in ("move", "copy"):
        source, at = _locate(metadata, operation["from"])
        _add(parent, key, source.pop(at) if kind == "move" else source[at])
    else:
        raise ValueError(f"unknown operation {kind}")


def _locate(metadata: Metadata, path: str) -> tuple[Any, str | int]:
    if not path.startswith("/"):
        raise ValueError(f"bad path {path}")
    key, _, index = path[1:].partition("/")
    if not index:
        return metadata, key
    return metadata[key], len(metadata[key]) if index == "-" else int(index)


def _add(parent: Any, key: str | int, value: object) -> None:
    if isinstance(key, int):
        parent.insert(key, value)
    else:
        parent[key] = value


def scrape(items: Iterable[Item], query: Fields, page_size: int, count_disables_cursor: bool) -> Reply:
    """For queries of the form `field:value AND field:prefix*`."""
    count = query.get("count", str(page_size))
    if "count" in query and not (count.isdecimal() and 100 <= int(count) <= 10_000):
        raise _bad_query("count must be between 100 and 10000")
    found = [item for item in items if not item.dark and not item.being_created]
    for term in query.get("q", "").split(" AND "):
        if not (match := _TERM.fullmatch(term.strip())):
            raise _bad_query(f"the query term {term!r} is not understood")
        found = [item for item in found if _matches(item, match[1], match[2])]
    if query.get("total_only") == "true":
        return Reply.json({"items": [], "count": 0, "total": len(found)})
    found.sort(key=lambda item: item.identifier)
    try:
        last_sent = base64.urlsafe_b64decode(query.get("cursor", "")).decode()
    except ValueError:
        raise _bad_query("bad cursor") from None
    if count_disables_cursor and "count" in query:
        last_sent = ""
    start = bisect_right(found, last_sent, key=lambda item: item.identifier)
    page = found[start : start + int(count)]
    fields = ["identifier", *query.get("fields", "").split(",")]
    rows = [{key: item.metadata[key] for key in fields if key in item.metadata} for item in page]
    answer: dict[str, object] = {"items": rows, "count": len(rows), "total": len(found)}
    if start + len(page) < len(found):
        answer["cursor"] = base64.urlsafe_b64encode(page[-1].identifier.encode()).decode()
    return Reply.json(answer)


def _matches(item: Item, key: str, wanted: str) -> bool:
    if wanted.endswith("*"):
        return any(value.startswith(wanted[:-1]) for value in item.values(key))
    return wanted in item.values(key)


def _bad_query(reason: str) -> Refusal:
    return Refusal(Reply.json({"error": reason}, 400))
