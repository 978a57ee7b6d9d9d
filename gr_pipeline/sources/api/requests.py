"""Requests to a source, for JSON and for files: within its limits, and never around a block."""

import json
import math
import re
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from itertools import chain
from pathlib import Path
from typing import Any
from urllib.parse import quote

import httpx
from pydantic import BaseModel, Field

from gr_pipeline.errors import (
    Busy,
    Failure,
    HostBlocked,
    RecordFault,
    ServiceFailure,
    StopStage,
    UsageError,
    without_secrets,
)
from gr_pipeline.files import read_document, write_document
from gr_pipeline.ledger.config import Limit
from gr_pipeline.ledger.record import Download
from gr_pipeline.ledger.remote import Origin, Receiver
from gr_pipeline.net.downloads import FileHost
from gr_pipeline.net.http import (
    Deadline,
    asks_to_wait,
    following_redirects,
    network_failures,
    origin_of,
    retry_after,
    send,
)
from gr_pipeline.net.pacing import LONGEST_HOLD, Pacer
from gr_pipeline.sources.api.source import Key

_SLOTS = 60  # in each span. A request counts as made at its slot's end, which keeps the file small
_LONGEST_WAIT = 90 * 60  # seconds, for a quota
_PAGE_START = 20_000  # bytes, within which a block page shows what it is
_QUIET_SECONDS = 5 * 3600  # as long as a run may last
_WEB_PAGE = re.compile(rb"(\xef\xbb\xbf)?\s*(<\?xml[^>]*>\s*)?<(!doctype html|html|head|body|!--)", re.I)
# Only whole headings and the marks of challenges count, since a bill may well be about CAPTCHAs.
_REFUSAL = re.compile(
    rb"<(?:title|h1)[^>]*>\s*(?:[\w .]{1,30}(?:\||::)\s*)?("
    rb"request rejected|request access|access denied|just a moment|attention required|human verification"
    rb"|are you a robot|captcha|request rate threshold exceeded"
    rb"|(?:your request originates from an )?undeclared automated tool"
    rb")[.!?\s]*(?:\|[^<]*)?<|(_cf_chl_opt|captcha-delivery\.com|Incapsula incident ID)",
    re.IGNORECASE,
)


class BlockWatch:
    """Once a host has blocked us, it is sent nothing more, by this stage or a later one."""

    def __init__(self) -> None:
        self._blocks: dict[bytes, tuple[str, float]] = {}  # by host: the reason, and until when

    def check(self, url: httpx.URL) -> None:
        reason, until = self._blocks.get(url.netloc, ("", 0.0))
        if time.monotonic() < until:
            raise HostBlocked("blocked", reason)

    def examine(self, response: httpx.Response, body: bytes) -> None:
        """Raise if this is a block page or a challenge, whatever its status."""
        start = body[:_PAGE_START]
        is_page = _WEB_PAGE.match(start) is not None
        found = _REFUSAL.search(start)
        if is_page and found:
            sign = (found[1] or found[2]).decode()
        elif response.headers.get("cf-mitigated") or response.headers.get("x-amzn-waf-action"):
            sign = "a challenge"
        elif is_page and not response.is_success and b"captcha" in start.lower():
            sign = "a CAPTCHA"
        else:
            return
        url = response.url
        reason = (
            f"{url.netloc.decode()} answers with a block page ({sign}, HTTP {response.status_code}). "
            "It is sent nothing more in this run, and the next run tries again. Ask its operator for access."
        )
        self._blocks[url.netloc] = reason, time.monotonic() + _QUIET_SECONDS
        self.check(url)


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

    def wait(self) -> None:
        """Return when the quota allows a request."""
        self._forget_past_slots()
        if self._limits:
            self._wait_for(max(self._limits, key=self._seconds_left))

    def spend(self) -> None:
        """Count a request before it is sent, on disk, so that a kill forgets none."""
        for span in {limit.seconds for limit in self._limits}:
            slots, end = self._spent.requests[span], self._end_of_slot(span)
            slots[end] = slots.get(end, 0) + 1
        if self._limits and self._saves:
            write_document(self._path, self._spent)

    def _wait_for(self, limit: Limit) -> None:
        seconds = self._seconds_left(limit)
        if seconds and seconds > min(_LONGEST_WAIT, self._pacer.stop.seconds_left):
            free_at = self._now() + timedelta(seconds=seconds)
            raise StopStage(
                "quota_spent",
                f"all {limit.requests:,} requests that are allowed in {limit.seconds:,} seconds are made. "
                f"A run after {free_at:%Y-%m-%d %H:%M} UTC goes on from here.",
            )
        self._pacer.pause(max(0, seconds - LONGEST_HOLD))
        self._pacer.hold(min(seconds, LONGEST_HOLD))
        self._pacer.wait()

    def _forget_past_slots(self) -> None:
        """Also moves back those that a wrong clock put ahead."""
        now = self._now().timestamp()
        for span in {limit.seconds for limit in self._limits}:
            slots = Counter[int]()
            for end, count in self._spent.requests.get(span, {}).items():
                if end + span > now:
                    slots[min(end, self._end_of_slot(span))] += count
            self._spent.requests[span] = dict(slots)

    def _seconds_left(self, limit: Limit) -> float:
        made = 0
        for end, count in sorted(self._spent.requests[limit.seconds].items(), reverse=True):
            made += count
            if made >= limit.requests:
                return max(0, end + limit.seconds - self._now().timestamp())
        return 0

    def _end_of_slot(self, span: int) -> int:
        width = math.ceil(span / _SLOTS)
        return (int(self._now().timestamp()) // width + 1) * width


class JsonRequests:
    """The `get` of one listing. The key goes in a header, to the API's own host. `keep` gets each reply."""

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
            given = {name: value for name, value in (query or {}).items() if value is not None}
            if given:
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
        self._quota.wait()
        self._pacer.wait()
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
            secret = self._credential[1]
            forms = f"{re.escape(secret)}|{re.escape(quote(secret, safe=''))}"
            text = re.sub(rf"(&|\\u0026)[\w-]+=({forms})|(?<=\?)[\w-]+=({forms})(&|\\u0026)?", "", text)
        return without_secrets(text)

    def _failure(self, response: httpx.Response, said: str) -> Failure:
        status, code = response.status_code, f"http_{response.status_code}"
        if asks_to_wait(response):
            return Busy(code, said, seconds=retry_after(response.headers))
        if status == httpx.codes.NOT_FOUND:
            return RecordFault(
                code, f"{response.url.path} is not there. Check `url` and `collections` in archive.toml."
            )
        if status == httpx.codes.REQUEST_TIMEOUT or not response.is_client_error:
            return ServiceFailure(code, said)
        if status not in (401, 403):
            return RecordFault(code, said)
        if self._credential:
            key = self._credential[0]
            return StopStage("key_refused", f"HTTP {status}. Check {key.variable}; {key.how_to_get}. {said}")
        return StopStage("refused", f"HTTP {status}. Ask the site's operator for access. {said}")


class SourceFiles(FileHost):
    """A source's files, which are fetched from the allowed hosts alone, and never with its key."""

    def __init__(self, client: httpx.Client, pacer: Pacer, allowed_urls: Iterable[str]) -> None:
        super().__init__(client, pacer)
        self._watch, self._origins = BlockWatch(), set()
        for url in allowed_urls:
            try:
                self._origins.add(origin_of(httpx.URL(url)))
            except (httpx.InvalidURL, ValueError) as error:
                raise UsageError(f"{url!r} cannot be asked ({error}). Correct it in archive.toml.") from None

    def allows(self, url: str | httpx.URL) -> bool:
        try:
            url = httpx.URL(url)
            return origin_of(url) in self._origins and not url.userinfo
        except (httpx.InvalidURL, ValueError):
            return False

    def fetch(self, url: str, receiver: Receiver) -> Origin:
        return super().fetch(self._checked(url), receiver)

    def may_differ(self, url: str, known: Download) -> bool:
        """Ask whether the file has changed, without fetching it. With no validator, it may have."""
        validators = {"If-None-Match": known.etag, "If-Modified-Since": known.last_modified}
        headers = {name: text for name, text in validators.items() if text and text.isascii()}
        if not headers:
            return True
        with network_failures():
            response, deadline = self._open(self._checked(url), headers)
            try:
                if response.status_code == httpx.codes.NOT_MODIFIED:
                    return False
                self._body(response, deadline)
                if response.status_code != httpx.codes.OK:
                    raise self._failure(response)
            finally:
                deadline.when_idle(response.close)
        now = (response.headers.get("ETag"), response.headers.get("Last-Modified"))
        return now != (known.etag, known.last_modified)  # some servers ignore the condition

    def _check_redirect(self, response: httpx.Response, target: httpx.URL) -> None:
        if not self.allows(target):
            raise RecordFault(
                "foreign_host",
                f"redirected to {target.netloc.decode()}. If the source keeps its files there, add that "
                "host to `hosts` in archive.toml",
            )
        self._watch.check(target)

    def _checked(self, url: str) -> str:
        if self.allows(url):
            self._watch.check(httpx.URL(url))
            return url
        try:
            origin_of(httpx.URL(url))
        except (httpx.InvalidURL, ValueError):
            raise RecordFault("bad_url", f"{url!r} is not an address") from None
        if not url:
            raise RecordFault("no_link")
        raise RecordFault("foreign_host", f"{url} is on no host that `hosts` in archive.toml allows")

    def _body(self, response: httpx.Response, deadline: Deadline) -> Iterator[bytes]:
        """Its start is read before anything is written, so that a block page replaces no part of a file."""
        blocks, start = super()._body(response, deadline), b""
        for block in blocks:
            start += block
            if len(start) >= _PAGE_START:
                break
        self._watch.examine(response, start)
        return chain([start], blocks)
