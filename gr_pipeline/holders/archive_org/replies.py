"""What archive.org's replies mean, and whose fault it is when it refuses an upload or a change."""

import json
import re
from html import unescape
from typing import Any

import httpx
import requests

from gr_pipeline.errors import Busy, RecordFault, ServiceFailure, StopStage
from gr_pipeline.ledger.remote import Item, RemoteFile
from gr_pipeline.net.http import outage_page, retry_after
from gr_pipeline.settings import HOW_TO_GET_CREDENTIALS

DAMAGED_ON_THE_WAY = ("BadDigest", "IncompleteBody", "RequestTimeout")
_FIRST_WAIT = 30
_BAD_KEYS = f"archive.org refuses the keys. {HOW_TO_GET_CREDENTIALS}"
_FROM_A_SECONDARY_COPY = 106  # an errcode that can come with the whole description
_PARTS_OF_AN_ITEM = {"metadata", "files", "pending_tasks"}  # a notice of maintenance has none
_EMAIL = re.compile(r"[^\s@<>]+@(?!archive\.org)[^\s@<>]+")


def read_json(response: httpx.Response) -> dict[str, Any]:
    if response.status_code == 429:
        raise Busy("http_429", seconds=retry_after(response.headers))
    if response.status_code != 200:
        raise ServiceFailure(f"http_{response.status_code}", "from archive.org")
    try:
        reply = json.loads(response.content)
    except (ValueError, RecursionError):
        reply = None
    if not isinstance(reply, dict):
        raise ServiceFailure("unreadable_reply", "archive.org's reply is not a JSON object")
    return reply


def read_item(identifier: str, reply: dict[str, Any]) -> Item | None:
    """None if there is no such item."""
    if "error" in reply and not (reply.get("errcode") == _FROM_A_SECONDARY_COPY and "metadata" in reply):
        code, text = reply.get("errcode"), str(reply["error"])
        if code == 101:
            raise Busy("item_being_created", text, seconds=30)
        if code == 104:
            raise RecordFault("item_deleted", text)
        raise ServiceFailure("item_unavailable", text)
    if reply.get("is_dark"):
        raise RecordFault("item_dark", "archive.org has withdrawn this item")
    if not reply:
        return None
    metadata, files = reply.get("metadata", {}), reply.get("files", [])
    if not reply.keys() & _PARTS_OF_AN_ITEM or not (
        isinstance(metadata, dict) and isinstance(files, list) and all(isinstance(f, dict) for f in files)
    ):
        raise ServiceFailure("unreadable_reply", "the item's description has an unknown shape")
    if str(metadata.get("identifier", identifier)).lower() != identifier.lower():
        raise ServiceFailure("unreadable_reply", "archive.org described another item")
    listed = tuple(
        RemoteFile(str(it.get("name")), it.get("md5"), it.get("sha1"), it.get("source") != "derivative")
        for it in files
    )
    return Item(identifier, metadata, listed, bool(reply.get("pending_tasks")), bool(reply.get("has_redrow")))


def check_upload(response: requests.Response) -> None:
    """An upload that was accepted gets a 200 with no body."""
    status, text = response.status_code, response.content[:10_000].decode(errors="replace")
    _check_for_outage(response)
    if status == 200 and not text.strip():
        return
    code = _element("Code", text) or _code_of(status)
    reason = _EMAIL.sub("[hidden]", _element("Resource", text) or _element("Message", text))
    lowered = text.lower()
    if "appears to be spam" in lowered:
        raise RecordFault("spam", "archive.org takes this upload for spam")  # its own text names the account
    if code == "SlowDown" or status in (409, 429) or "short term bucket lock" in lowered:
        raise Busy(code, reason, seconds=retry_after(response.headers, _FIRST_WAIT))
    if code in ("InvalidAccessKeyId", "SignatureDoesNotMatch") or status == 401:
        raise StopStage("bad_keys", _BAD_KEYS)
    if "write to those collections" in lowered:
        advice = "Ask its owner or info@archive.org for the right, or use that account's keys."
        raise StopStage("no_collection_rights", f"This account may not write to the collection. {advice}")
    if "write to this item" in lowered:
        raise RecordFault("item_not_ours", "the item belongs to another account")
    if code in ("BadContent", "InvalidBucketName", "InvalidArgument"):
        raise RecordFault(code, reason)
    raise ServiceFailure(code, reason)


def check_patch(response: requests.Response) -> None:
    status = response.status_code
    _check_for_outage(response)
    if status == 429:
        raise Busy("http_429", seconds=retry_after(response.headers))
    try:
        reply = json.loads(response.content)
        succeeded, error = reply.get("success"), _EMAIL.sub("[hidden]", str(reply.get("error", "")))
    except (ValueError, AttributeError, RecursionError):
        raise ServiceFailure(_code_of(status)) from None
    if (succeeded and status == 200) or "no changes" in error.lower():
        return
    if status == 401:
        raise StopStage("bad_keys", _BAD_KEYS)
    if status >= 500:
        raise ServiceFailure(f"http_{status}", error)
    raise RecordFault("patch_refused", error)


def _check_for_outage(response: requests.Response) -> None:
    outage = outage_page(response.status_code, response.content)
    if outage:
        raise outage


def _code_of(status: int) -> str:
    """For a reply that does not say what is wrong."""
    return "unreadable_reply" if status == 200 else f"http_{status}"


def _element(name: str, text: str) -> str:
    found = re.search(rf"<{name}>(.*?)</{name}>", text, re.DOTALL)
    return unescape(found[1]).strip() if found else ""
