"""The archive.org client: reading items, uploading, setting a link, and what the replies mean."""

import json
import logging
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from html import unescape
from io import BytesIO, IOBase
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import httpx
import internetarchive
import requests
from requests.adapters import BaseAdapter

from gr_pipeline.errors import Busy, RecordFault, ServiceFailure, StopStage
from gr_pipeline.ledger.remote import Item, Origin, Receiver, RemoteFile
from gr_pipeline.net.downloads import CopyHost
from gr_pipeline.net.http import (
    declared_length,
    following_redirects,
    network_failures,
    new_client,
    outage_page,
    retry_after,
    send,
)
from gr_pipeline.net.pacing import (
    ONCE_MORE_AFTER_OUTAGE_PAGE,
    WHILE_BUSY,
    Breaker,
    Pacer,
    RateLimits,
    RetryPolicy,
)
from gr_pipeline.net.stop_signal import StopSignal
from gr_pipeline.settings import HOW_TO_GET_CREDENTIALS, Settings, is_loopback

DAMAGED_ON_THE_WAY = ("BadDigest", "IncompleteBody", "RequestTimeout")
_FIRST_WAIT = 30
_BAD_KEYS = f"archive.org refuses the keys. {HOW_TO_GET_CREDENTIALS}"
_FROM_A_SECONDARY_COPY = 106  # an errcode that can come with the whole description
_PARTS_OF_AN_ITEM = {"metadata", "files", "pending_tasks"}  # a notice of maintenance has none
_EMAIL = re.compile(r"[^\s@<>]+@(?!archive\.org)[^\s@<>]+")
_SECONDS_BETWEEN_REQUESTS = 0.5
_UPLOAD_RETRIES = (
    RetryPolicy(),
    RetryPolicy(lambda failure: failure.code in DAMAGED_ON_THE_WAY, tries=2),
    ONCE_MORE_AFTER_OUTAGE_PAGE,
)
# A refusal that repeats this often in a row is about the account, not about the records.
_ACCOUNT_REFUSALS = {
    "spam": (2, "archive.org takes this account's uploads for spam. Write to info@archive.org."),
    "item_not_ours": (
        5,
        "Item after item belongs to another account. Use the keys of the one that made them.",
    ),
}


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


class ArchiveOrg:
    """The archive.org client."""

    def __init__(self, settings: Settings, stop: StopSignal, limits: RateLimits) -> None:
        self.url = settings.archive_url
        pace = settings.pace_for(self.url)
        self.pacer = Pacer(_SECONDS_BETWEEN_REQUESTS, pace, stop, limit=limits.of(self.url))
        self._settings = settings
        self._timeout = settings.timeout_seconds
        self._client = new_client(self.url, self._timeout)
        self._files = _ItemFiles(self._client, self.pacer, self._read_item)
        self._refusals = {code: Breaker(times) for code, (times, _) in _ACCOUNT_REFUSALS.items()}

    @property
    def is_held(self) -> bool:
        return self.pacer.is_held

    def fetch(self, url: str, receiver: Receiver) -> Origin:
        return self._files.fetch(url, receiver)

    @cached_property
    def _session(self) -> internetarchive.ArchiveSession:
        return _LibrarySession(self._settings, self._ask)

    def item(self, identifier: str) -> Item | None:
        return self.pacer.read(lambda: self._read_item(identifier))

    def upload(self, identifier: str, name: str, path: Path, metadata: dict[str, Any]) -> None:
        refusal = ""
        try:
            self.pacer.retry(partial(self._put, identifier, name, path, metadata), *_UPLOAD_RETRIES)
        except RecordFault as fault:
            refusal = fault.code
            if refusal in self._refusals and self._refusals[refusal].failed():
                raise StopStage(refusal, _ACCOUNT_REFUSALS[refusal][1]) from None
            raise
        finally:
            for code in self._refusals.keys() - {refusal}:
                self._refusals[code].reset()

    def set_wayback_url(self, item: Item, url: str) -> None:
        """Patch this one field, and nothing else. At reduced priority it is queued, not refused."""
        editable = internetarchive.Item(self._session, item.identifier, {"metadata": dict(item.metadata)})

        def patch() -> None:
            self.pacer.wait()
            with _library_failures():
                response = editable.modify_metadata(
                    {"wayback_url": url}, refresh=False, timeout=self._timeout, reduced_priority=True
                )
            if isinstance(response, requests.Response):
                check_patch(response)

        self.pacer.retry(patch, WHILE_BUSY, ONCE_MORE_AFTER_OUTAGE_PAGE)

    def identifiers(self, collection: str) -> Iterator[str]:
        # With a `count`, archive.org ignores the cursor.
        query = {"q": f"collection:{collection}", "fields": "identifier"}
        expected, received, cursors = None, set[str](), set()
        while True:
            page = self.pacer.read(lambda: self._search(query))
            if expected is None:
                expected = page.get("total")
            for identifier in (str(entry["identifier"]) for entry in page["items"] if "identifier" in entry):
                if identifier not in received:
                    received.add(identifier)
                    yield identifier
            if not page.get("cursor") or page["cursor"] in cursors:
                break
            cursors.add(page["cursor"])
            query["cursor"] = page["cursor"]
        if isinstance(expected, int) and len(received) < expected:
            raise ServiceFailure("listing_incomplete", f"{len(received):,} of {expected:,} items were listed")

    def _search(self, query: dict[str, str]) -> dict[str, Any]:
        """With the keys, since anonymous callers have been given the results of another query."""
        keys = self._settings.ia_credentials
        headers = {"Authorization": "LOW " + ":".join(keys)} if keys else {}
        page = self._get_json("/services/search/v1/scrape", query, headers)
        items = page.get("items")
        if "error" in page or not (isinstance(items, list) and all(isinstance(it, dict) for it in items)):
            raise ServiceFailure("search_failed", str(page.get("error", "the reply lists no items")))
        return page

    def _read_item(self, identifier: str) -> Item | None:
        reply = self._get_json(f"/metadata/{quote(identifier, safe='')}", {"extended_err": "1"})
        return read_item(identifier, reply)

    def _get_json(
        self, path: str, params: dict[str, str], headers: dict[str, str] | None = None
    ) -> dict[str, Any]:
        self.pacer.wait()
        return read_json(self._ask("GET", self.url + path, params=params, headers=headers))

    def _ask(self, method: str, url: str, content: Any = None, **options: Any) -> httpx.Response:
        """Uploads are often redirected. The keys follow, and so only archive.org's own hosts are asked."""
        with network_failures():
            first = self._client.build_request(method, url, content=content, **options)

        def send_one(request: httpx.Request) -> httpx.Response:
            if not self._is_own_host(request.url.host):
                detail = f"archive.org redirects to {request.url.host}, which gets no keys"
                raise ServiceFailure("foreign_redirect", detail)
            if "Authorization" in first.headers:
                request.headers["Authorization"] = first.headers["Authorization"]
            if isinstance(content, IOBase):
                content.seek(0)
            size = declared_length(request.headers) or 0
            response = send(self._client, request, self.pacer.stop, bytes_to_send=size)
            if method != "GET" and response.status_code not in (307, 308):
                response.next_request = None  # as a GET, its 200 would pass for the reply to the write
            return response

        return following_redirects(send_one, first)

    def _is_own_host(self, host: str) -> bool:
        if host in (httpx.URL(self.url).host, httpx.URL(self._settings.archive_s3_url).host):
            return True
        return host.endswith(".archive.org") and not is_loopback(self.url)

    def _put(self, identifier: str, name: str, path: Path, metadata: dict[str, Any]) -> None:
        item = internetarchive.Item(self._session, identifier, {})
        self.pacer.wait()
        with _library_failures(), path.open("rb") as body:
            try:
                response = item.upload_file(
                    body,
                    key=name,
                    metadata=metadata,
                    headers={"x-archive-keep-old-version": "1"},
                    queue_derive=name.lower().endswith(".pdf"),  # others use the text that this extracts
                    verify=True,  # sends the MD5
                    request_kwargs={"timeout": 2 * self._timeout},  # it checks the PDF before it answers
                )
            except requests.HTTPError as error:
                response = error.response
        if not isinstance(response, requests.Response):
            raise ServiceFailure("unreadable_reply", "the upload got no reply")
        check_upload(response)


class _ItemFiles(CopyHost):
    """archive.org also answers 503 for a file of an item that does not exist."""

    def __init__(self, client: httpx.Client, pacer: Pacer, look_up: Callable[[str], Item | None]) -> None:
        super().__init__(client, pacer)
        self._look_up = look_up

    def _examine(self, url: str, response: httpx.Response) -> None:
        identifier = unquote(url.partition("/download/")[2].partition("/")[0])
        is_unavailable = response.status_code == httpx.codes.SERVICE_UNAVAILABLE
        if is_unavailable and identifier and self._look_up(identifier) is None:
            raise RecordFault("http_404", "there is no such item")
        super()._examine(url, response)


class _LibrarySession(internetarchive.ArchiveSession):
    """The library builds each write, and `ask` sends it. So the library follows and repeats nothing."""

    def __init__(self, settings: Settings, ask: Callable[..., httpx.Response]) -> None:
        keys = dict(zip(("access", "secret"), settings.ia_credentials or (), strict=False))
        super().__init__(config={"s3": keys}, config_file=os.devnull)
        # Set here too: the library lets variables of its own override its configuration.
        self.access_key, self.secret_key = keys.get("access", ""), keys.get("secret", "")
        self.trust_env = False
        self.adapters.clear()
        self.mount("https://archive.org/", _Adapter(ask, settings.archive_url))
        self.mount("https://s3.us.archive.org/", _Adapter(ask, settings.archive_s3_url))
        logging.getLogger("internetarchive").setLevel(logging.CRITICAL + 1)  # it logs the account's name

    def get_redirect_target(self, resp: requests.Response) -> None:
        return None


class _Adapter(BaseAdapter):
    """Sends the library's request to the configured address, in place of the one that it has built in."""

    def __init__(self, ask: Callable[..., httpx.Response], base_url: str) -> None:
        self._ask, self._base_url = ask, base_url

    def send(self, request: requests.PreparedRequest, *_args: Any, **options: Any) -> requests.Response:
        headers = request.headers.copy()
        headers.pop("User-Agent", None)  # the library's holds the access key
        url = self._base_url + request.path_url
        reply = self._ask(request.method, url, request.body, headers=headers, timeout=options["timeout"])
        response = requests.Response()
        response.request, response.url, response.status_code = request, url, reply.status_code
        response.headers.update(reply.headers)
        response.raw = BytesIO(reply.content)
        response.content  # noqa: B018 - read now, since the library closes an upload's reply unread
        return response

    def close(self) -> None:
        """It holds no connection."""


@contextmanager
def _library_failures() -> Iterator[None]:
    """The library's exceptions carry the request, keys included, so none may travel further."""
    try:
        yield
    except requests.RequestException as error:
        raise ServiceFailure("connection_failed", type(error).__name__) from None
