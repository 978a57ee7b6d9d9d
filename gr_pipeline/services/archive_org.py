"""archive.org items: reading, uploading to them, and setting their Wayback link."""

import json
from collections.abc import Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import internetarchive
import requests

from gr_pipeline.domain.breaker import Breaker
from gr_pipeline.domain.errors import Busy, RecordFault, ServiceFailure, StopStage
from gr_pipeline.domain.item import Item, RemoteFile
from gr_pipeline.domain.transfer import Origin, Receiver
from gr_pipeline.services.archive_replies import DAMAGED_ON_THE_WAY, patch_failure, upload_failure
from gr_pipeline.services.archive_session import MAIN_HOST, LibrarySession, library_failures
from gr_pipeline.services.files import CopyHost
from gr_pipeline.services.http import new_client, retry_after
from gr_pipeline.services.pacing import ONCE_MORE_AFTER_OUTAGE_PAGE, Pacer, RetryPolicy
from gr_pipeline.services.stop_signal import StopSignal
from gr_pipeline.settings import Settings

_SECONDS_BETWEEN_REQUESTS = 0.5
_FROM_A_SECONDARY_COPY = 106  # an errcode that can come with the whole description
_PARTS_OF_AN_ITEM = {"metadata", "files", "pending_tasks"}  # a notice of maintenance has none

_ONCE_MORE_IF_DAMAGED = RetryPolicy(lambda error: getattr(error, "code", "") in DAMAGED_ON_THE_WAY, tries=2)
# A refusal that repeats this often in a row is about the account, not about the records.
_ACCOUNT_REFUSALS = {
    "spam": (2, "archive.org takes this account's uploads for spam. Write to info@archive.org."),
    "item_not_ours": (
        5,
        "Item after item belongs to another account. Use the keys of the one that made them.",
    ),
}


class ArchiveOrg:
    """The archive.org client."""

    def __init__(self, settings: Settings, stop: StopSignal) -> None:
        self.url = settings.archive_url
        self.pacer = Pacer(_SECONDS_BETWEEN_REQUESTS, settings.pace_for(self.url), stop)
        self._settings = settings
        self._timeout = settings.timeout_seconds
        self._files = CopyHost(new_client(self.url, self._timeout), self.pacer, self._lacks_item_of)
        self._refusals = {code: Breaker(times) for code, (times, _) in _ACCOUNT_REFUSALS.items()}

    @property
    def is_held(self) -> bool:
        return self.pacer.is_held

    def fetch(self, url: str, receiver: Receiver) -> Origin:
        return self._files.fetch(url, receiver)

    @cached_property
    def _session(self) -> LibrarySession:
        return LibrarySession(self._settings, self.pacer.stop)

    def item(self, identifier: str) -> Item | None:
        return self.pacer.read(lambda: self._read_item(identifier))

    def upload(self, identifier: str, name: str, path: Path, metadata: dict[str, Any]) -> None:
        put, refusal = partial(self._put, identifier, name, path, metadata), ""
        for policy in (RetryPolicy(), _ONCE_MORE_IF_DAMAGED, ONCE_MORE_AFTER_OUTAGE_PAGE):
            put = partial(self.pacer.retry, put, policy)
        try:
            put()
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

        def send() -> None:
            self.pacer.wait()
            with library_failures():
                response = editable.modify_metadata(
                    {"wayback_url": url}, refresh=False, timeout=self._timeout, reduced_priority=True
                )
            if isinstance(response, requests.Response) and (failure := patch_failure(response)):
                raise failure

        self.pacer.retry(lambda: self.pacer.retry(send), ONCE_MORE_AFTER_OUTAGE_PAGE)

    def identifiers(self, collection: str) -> Iterator[str]:
        # With a `count`, archive.org ignores the cursor.
        query = {"q": f"collection:{collection}", "fields": "identifier"}
        expected, received, cursors = None, set[str](), set()
        while True:
            page = self.pacer.read(lambda: self._search(query))
            expected = page.get("total") if expected is None else expected
            for entry in page["items"]:
                if "identifier" in entry and (identifier := str(entry["identifier"])) not in received:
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

    def _lacks_item_of(self, file_url: str) -> bool:
        identifier = file_url.partition("/download/")[2].partition("/")[0]
        return bool(identifier) and self._read_item(unquote(identifier)) is None

    def _read_item(self, identifier: str) -> Item | None:
        reply = self._get_json(f"/metadata/{quote(identifier, safe='')}", {"extended_err": "1"})
        if "error" in reply and not (reply.get("errcode") == _FROM_A_SECONDARY_COPY and "metadata" in reply):
            code, text = reply.get("errcode"), str(reply["error"])
            if code == 101:
                raise Busy("item_being_created", text, seconds=30)
            raise (
                RecordFault("item_deleted", text) if code == 104 else ServiceFailure("item_unavailable", text)
            )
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
        listed = (
            RemoteFile(
                str(file.get("name")), file.get("md5"), file.get("sha1"), file.get("source") != "derivative"
            )
            for file in files
        )
        return Item(
            identifier,
            metadata,
            tuple(listed),
            bool(reply.get("pending_tasks")),
            bool(reply.get("has_redrow")),
        )

    def _get_json(
        self, path: str, params: dict[str, str], headers: dict[str, str] | None = None
    ) -> dict[str, Any]:
        self.pacer.wait()
        with library_failures():
            response = self._session.get(
                MAIN_HOST + path, params=params, headers=headers, timeout=self._timeout
            )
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

    def _put(self, identifier: str, name: str, path: Path, metadata: dict[str, Any]) -> None:
        item = internetarchive.Item(self._session, identifier, {})
        self.pacer.wait()
        with library_failures(), path.open("rb") as body:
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
        if failure := upload_failure(response):
            raise failure
