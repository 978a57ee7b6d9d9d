"""Asking a source for JSON, within its limits. Its key goes in a header, to its own host alone."""

import json
import math
import re
import time
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any
from urllib.parse import quote

import httpx
from pydantic import BaseModel, Field

from gr_pipeline.errors import Busy, Failure, RecordFault, ServiceFailure, StopStage, without_secrets
from gr_pipeline.files import read_document, write_document
from gr_pipeline.ledger.config import Limit
from gr_pipeline.net.http import following_redirects, network_failures, retry_after, send
from gr_pipeline.net.pacing import LONGEST_HOLD, Pacer
from gr_pipeline.sources.api.blocks import BlockWatch
from gr_pipeline.sources.api.files import origin_of
from gr_pipeline.sources.api.source import Key

_SLOTS = 60  # in each span. A request counts as made at its slot's end, which keeps the file small


class Spent(BaseModel):
    """For each span, in seconds: the number of requests in each slot, by the Unix time of its end."""

    requests: dict[int, dict[int, int]] = Field(default_factory=dict)


class Quota:
    """Waits for a limit that frees up within the run, and stops the stage for one that does not."""

    def __init__(
        self, limits: Sequence[Limit], path: Path, pacer: Pacer, now: Callable[[], datetime], *, saves: bool
    ) -> None:
        self._limits, self._path, self._pacer, self._now, self._saves = limits, path, pacer, now, saves
        self._spent = read_document(path, Spent)

    def spend(self) -> None:
        """Return when a request may be sent. It is on disk first, so that a kill forgets none."""
        if self._limits:
            self._wait(*max(((self._seconds_left(it), it) for it in self._limits), key=lambda it: it[0]))
        self._pacer.wait()
        for span in {limit.seconds for limit in self._limits}:
            slots, end = self._spent.requests[span], self._end_of_slot(span)
            slots[end] = slots.get(end, 0) + 1
        if self._limits and self._saves:
            write_document(self._path, self._spent)

    def _wait(self, seconds: float, limit: Limit) -> None:
        deadline = self._pacer.stop.deadline or math.inf
        if seconds and (seconds > LONGEST_HOLD * 1.5 or time.monotonic() + seconds > deadline):
            free_at = self._now() + timedelta(seconds=seconds)
            raise StopStage(
                "quota_spent",
                f"all {limit.requests:,} requests that are allowed in {limit.seconds:,} seconds are made. "
                f"A run after {free_at:%Y-%m-%d %H:%M} UTC goes on from here.",
            )
        self._pacer.pause(max(0, seconds - LONGEST_HOLD))
        self._pacer.hold(min(seconds, LONGEST_HOLD))

    def _seconds_left(self, limit: Limit) -> float:
        """Also forgets the slots that have passed, and moves back those that a wrong clock put ahead."""
        span, now = limit.seconds, self._now().timestamp()
        slots: dict[int, int] = {}
        for end, count in self._spent.requests.get(span, {}).items():
            if (end := min(end, self._end_of_slot(span))) + span > now:
                slots[end] = slots.get(end, 0) + count
        self._spent.requests[span], made = slots, 0
        for end in sorted(slots, reverse=True):
            if (made := made + slots[end]) >= limit.requests:
                return end + span - now
        return 0

    def _end_of_slot(self, span: int) -> int:
        width = math.ceil(span / _SLOTS)
        return (int(self._now().timestamp()) // width + 1) * width


# Its key goes in a header, to the API's own host, and nowhere else.


class JsonRequests:
    """The `get` of one listing. `keep` is given each reply."""

    def __init__(
        self,
        client: httpx.Client,
        url: str,
        credential: tuple[Key, str] | None,
        pacer: Pacer,
        quota: Quota,
        watch: BlockWatch,
        keep: Callable[[bytes], None],
    ) -> None:
        self.failed_tries = 0
        self._client, self._url, self._credential = client, httpx.URL(f"{url}/"), credential
        self._pacer, self._quota, self._watch, self._keep = pacer, quota, watch, keep

    def __call__(self, address: str, query: Mapping[str, Any] | None = None, /) -> Any:
        """A value of None is left out of the query."""
        with network_failures():
            url = self._url.join(address.lstrip("/"))
            if given := {name: value for name, value in (query or {}).items() if value is not None}:
                url = url.copy_merge_params(given)
        try:
            return self._pacer.read(lambda: self._try(url))
        except Busy as busy:
            if busy.code != "http_429":
                raise
            detail = f"{url.host} still refuses more requests ({busy.detail}). A later run goes on from here."
            raise StopStage("quota_spent", detail) from None

    def _try(self, url: httpx.URL) -> Any:
        try:
            return self._parsed(following_redirects(self._send, self._client.build_request("GET", url)))
        except ServiceFailure:
            self.failed_tries += 1
            self._pacer.slow_down()
            raise

    def _send(self, request: httpx.Request) -> httpx.Response:
        self._watch.check(request.url)
        if origin_of(request.url) != origin_of(self._url):
            raise StopStage(
                "foreign_host",
                f"the API sends us to {request.url.scheme}://{request.url.netloc.decode()}, which is not "
                "asked. That may be a block page. If the API has moved, set `url` in archive.toml.",
            )
        if self._credential:
            key, secret = self._credential
            request.headers[key.header] = key.prefix + secret
        self._quota.spend()
        return send(self._client, request, self._pacer.stop)

    def _parsed(self, response: httpx.Response) -> Any:
        text = self._without_key(response.content.decode("utf-8-sig", errors="replace"))
        self._keep(text.encode())
        self._watch.examine(response, response.content)
        if response.status_code != httpx.codes.OK:
            raise self._failure(response, text[:150])
        try:
            return json.loads(text)
        except (ValueError, RecursionError):
            raise ServiceFailure("not_json", f"the reply begins {text[:60]!r}") from None

    def _without_key(self, text: str) -> str:
        """An API may repeat the key in its links. Taken out here, it reaches no row, cursor or snapshot."""
        if self._credential:
            forms = "|".join(
                re.escape(it) for it in {self._credential[1], quote(self._credential[1], safe="")}
            )
            text = re.sub(rf"(&|\\u0026)[\w-]+=({forms})|(?<=\?)[\w-]+=({forms})(&|\\u0026)?", "", text)
        return without_secrets(text)

    def _failure(self, response: httpx.Response, said: str) -> Failure:
        status, code = response.status_code, f"http_{response.status_code}"
        if status == httpx.codes.TOO_MANY_REQUESTS or "Retry-After" in response.headers:
            return Busy(code, said, seconds=retry_after(response.headers))
        if status == httpx.codes.NOT_FOUND:
            return RecordFault(
                code, f"{response.url.path} is not there. Check `url` and `collections` in archive.toml."
            )
        if status not in (401, 403):
            return (RecordFault if response.is_client_error and status != 408 else ServiceFailure)(code, said)
        if self._credential:
            key = self._credential[0]
            return StopStage("key_refused", f"HTTP {status}. Check {key.variable}; {key.how_to_get}. {said}")
        return StopStage("refused", f"HTTP {status}. Ask the site's operator for access. {said}")
