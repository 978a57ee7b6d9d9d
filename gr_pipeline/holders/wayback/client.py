"""The Wayback client: finding captures in CDX, making them with Save Page Now, and reading the replies."""

import json
import logging
import re
import secrets
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import partial
from typing import Any, TypeVar
from urllib.parse import quote

import httpx

from gr_pipeline.errors import Busy, Deferred, Failure, RecordFault, ServiceFailure, StopStage
from gr_pipeline.ledger.remote import TIMESTAMP, Capture, Origin, Receiver
from gr_pipeline.ledger.source import plain_path
from gr_pipeline.net.downloads import CopyHost
from gr_pipeline.net.http import network_failures, new_client, outage_page, retry_after, send
from gr_pipeline.net.pacing import (
    ONCE_MORE_AFTER_OUTAGE_PAGE,
    READS,
    WHILE_BUSY,
    Breaker,
    Pacer,
    RateLimits,
    RetryPolicy,
    may_pass,
)
from gr_pipeline.net.stop_signal import StopSignal
from gr_pipeline.settings import HOW_TO_GET_CREDENTIALS, Settings

log = logging.getLogger(__name__)
T = TypeVar("T")

UNTIL_TOMORROW = timedelta(hours=20)  # the next daily run may start a little earlier than this one
# Without urlkey among the fields, paging skips rows.
CDX_FIELDS = ["urlkey", "timestamp", "original", "mimetype", "statuscode", "digest", "length"]

_QUEUED_FOR = re.compile(r"capture will start in\D*(\d+)?\s*(second|minute|hour)?", re.IGNORECASE)
_SECONDS_IN = {"second": 1, "minute": 60, "hour": 3600}
_QUOTA_TEXT = re.compile(r"cannot make more than .* captures per day|daily not-logged-in captures limit")
_QUOTA = {
    "max-daily-bandwidth",
    "max-daily-bandwidth-from-ip",
    "max-daily-bandwidth-host",
    "blocked-client-ip",
}
_AFTER_THE_QUOTA = "The quota starts again at 00:00 UTC, and a later run goes on."
_TARGET_REFUSED = {"not-found", "no-access", "unauthorized", "forbidden"}
_OWN_FAULT = {
    "invalid-url-syntax",
    "blocked-url",
    "filesize-limit",
    "too-many-redirects",
    "bad-request",
    "method-not-allowed",
    "not-implemented",
    "http-version-not-supported",
    "ftp-access-denied",
}

MOST_AT_ONCE = 3
SCAN_PAGE_SIZE = 5000
_SCAN_RETRIES = RetryPolicy(lambda error: type(error) is ServiceFailure, seconds=15)
# Not one every 10 seconds: captures end at uneven times, and a free slot would wait for its turn.
SECONDS_BETWEEN_CAPTURES, _CAPTURES_A_MINUTE = 5.0, 6
_SECONDS_BETWEEN_LOOKUPS = 2.5
_SECONDS_BETWEEN_TRIES_WHEN_DOWN = 300.0
# The polls are close together when most captures end, since a slot is idle until its end has been seen.
_SECONDS_BEFORE_FIRST_POLLS, _SECONDS_BETWEEN_POLLS = (25.0, *[2.0] * 8), 5.0
_SHORTEST_POLL = 0.01  # so that an unpaced run does not spin
_OPTIONS = {"force_get": "1", "skip_first_archive": "1"}
_REUSE = {"if_not_archived_within": "30d"}


class TargetRefused(RecordFault):
    """The portal did not give Wayback the PDF. It has been known to refuse Wayback alone."""


class AlreadyCaptured(Deferred):
    """Wayback has captured this URL lately, and CDX shows it sooner or later."""


class JobFailed(ServiceFailure):
    """The capture itself failed, and not the request that asked about it."""


def read_spn(status: int, body: bytes, wait: float) -> dict[str, Any]:
    """The reply's JSON object. An error raises, though most have HTTP 200. `wait` is what a 429 asks for."""
    if outage := outage_page(status, body):
        raise outage
    try:
        reply = json.loads(body)
    except (ValueError, RecursionError):
        reply = None
    if not isinstance(reply, dict):
        reply = {}
    code = str(reply.get("status_ext") or "")
    message = str(reply.get("message") or "")
    if status == 401:
        raise StopStage("bad_keys", f"Wayback refuses the keys. {HOW_TO_GET_CREDENTIALS}")
    is_error = reply.get("status") == "error"
    if is_error or status == 429 or not (reply.get("job_id") or reply.get("status")):
        text = message
        if status == 429 and not reply:
            text = body.decode(errors="replace")
        failure = _known_failure(code, message, f"{code} {text}".lower())
        if failure:
            raise failure
    if status == 429:
        raise Busy("http_429", message, seconds=wait)
    if is_error:
        raise JobFailed(code or "error", message)
    if status != 200:
        raise ServiceFailure(f"http_{status}", message)
    if not reply:
        raise ServiceFailure("unreadable_reply", "Wayback's reply is not a JSON object")
    return reply


def _known_failure(code: str, message: str, text: str) -> Failure | None:
    name = code.removeprefix("error:")
    if _QUOTA_TEXT.search(text) or name in _QUOTA:
        return StopStage(code or "daily_quota", f"{message} {_AFTER_THE_QUOTA}")
    if name == "too-many-daily-captures" or re.search(r"already captured \d+ times|same snapshot", text):
        return AlreadyCaptured(code or "already_captured", message, wait=UNTIL_TOMORROW)
    if name == "host-crawling-paused" or "crawling this host is paused" in text:
        return Busy(code or "host_paused", message, seconds=600)
    if name in ("user-session-limit", "too-many-requests") or "already reached the limit" in text:
        return Busy(code or "session_limit", message, seconds=60)
    if name in _TARGET_REFUSED:
        return TargetRefused(code, message)
    if name in _OWN_FAULT:
        return RecordFault(code, message)
    return None


def queue_delay(message: str) -> int:
    """The seconds after which a submitted capture is said to start."""
    queued = _QUEUED_FOR.search(message)
    if not queued:
        return 0
    amount, unit = queued.groups()
    if not unit:
        unit = "hour" if "hour" in message else "minute"
    return int(amount or 1) * _SECONDS_IN[unit.lower()]


def capture_of(url: str, outcome: dict[str, Any]) -> Capture:
    timestamp, original = str(outcome.get("timestamp")), str(outcome.get("original_url") or url)
    status = str(outcome.get("http_status") or "")
    if status not in ("", "200"):
        if status.startswith("4") and status != "429":
            raise TargetRefused(f"captured_http_{status}", "Wayback captured an error page")
        raise ServiceFailure(f"captured_http_{status}", "Wayback captured an error page")
    if plain_path(original) != plain_path(url):
        raise RecordFault("captured_other_page", f"Wayback was redirected to {original}")
    if not TIMESTAMP.fullmatch(timestamp):
        raise ServiceFailure("unreadable_reply", "the finished job has no timestamp")
    return Capture(timestamp, original, status=status)


def read_cdx(status: int, body: bytes, wait: float) -> tuple[list[Capture], str | None]:
    """The captures of one reply and its resume key. A reply that cannot be read never means "none"."""
    if status == 429:
        raise Busy("http_429", "from CDX", seconds=max(wait, 60))
    if status == 403 and b"AdministrativeAccessControlException" in body:
        raise StopStage("site_excluded", "Wayback excludes the portal; ask info@archive.org why")
    if status != 200:
        raise ServiceFailure(f"http_{status}", "from CDX")
    try:
        rows = json.loads(body) if body.strip() else []
        if not (isinstance(rows, list) and all(isinstance(row, list) for row in rows)):
            raise TypeError
        resume_key = None
        if len(rows) > 2 and rows[-2] == []:
            rows, (resume_key,) = rows[:-2], rows[-1]
        if rows and not set(CDX_FIELDS) <= set(rows[0]):
            raise TypeError
        return [_listed_capture(dict(zip(rows[0], row, strict=True))) for row in rows[1:]], resume_key
    except (ValueError, TypeError, AttributeError, RecursionError):
        raise ServiceFailure("unreadable_reply", "CDX's reply is not a table of captures") from None


def _listed_capture(row: dict[str, str]) -> Capture:
    if not TIMESTAMP.fullmatch(row["timestamp"]):
        raise ValueError
    length = int(row["length"]) if row["length"].isdecimal() else None
    return Capture(
        row["timestamp"], row["original"], row["mimetype"], row["statuscode"], row["digest"], length
    )


class WaybackMachine:
    """The Wayback client."""

    def __init__(self, settings: Settings, stop: StopSignal, limits: RateLimits) -> None:
        self.url = settings.wayback_url
        self._capture_seconds = settings.capture_seconds
        self._client = new_client(self.url, settings.timeout_seconds)
        self._headers = {"Accept": "application/json"}
        if settings.ia_credentials:
            self._headers["Authorization"] = "LOW " + ":".join(settings.ia_credentials)
        pace = settings.pace_for(self.url)
        limit = partial(limits.of, self.url)
        self.pacer = Pacer(0, pace, stop, limit=limit())  # a 429 holds back every kind of request
        # "Too many sessions" holds back only new captures.
        self._captures = Pacer(0, pace, stop, self.pacer, limit=limit("captures"))
        self._submits = Pacer(
            SECONDS_BETWEEN_CAPTURES,
            pace,
            stop,
            self._captures,
            most_a_minute=_CAPTURES_A_MINUTE,
            limit=limit("submits"),
        )
        self._lookups = Pacer(_SECONDS_BETWEEN_LOOKUPS, pace, stop, self.pacer, limit=limit("lookups"))
        self._files = _CaptureHost(self._client, self._lookups, self.url)
        self._cdx_health = _CdxHealth(_SECONDS_BETWEEN_TRIES_WHEN_DOWN * pace)
        self._submitting = threading.Lock()
        self._refused: StopStage | None = None
        self._page_size = SCAN_PAGE_SIZE

    @property
    def is_held(self) -> bool:
        return self._submits.is_held

    def free_slots(self) -> int:
        """How many captures may run at once. Raises `StopStage` for bad keys or a spent quota."""
        self._refused = None
        params = {"_t": secrets.token_hex(4)}  # defeats caching
        account = self.pacer.read(lambda: self._spn(self.pacer, "GET", "/save/status/user", params=params))
        made, allowed, free = map(account.get, ("daily_captures", "daily_captures_limit", "available"))
        if isinstance(made, int) and isinstance(allowed, int) and made >= allowed:
            raise StopStage("daily_quota", f"all {allowed:,} captures are made. {_AFTER_THE_QUOTA}")
        if not isinstance(free, int):
            return 1
        return min(MOST_AT_ONCE, max(1, free))

    def find(self, url: str, sha1_base32: str = "") -> Capture | None:
        filters = ["statuscode:200", "mimetype:application/pdf"]

        def look_up() -> list[Capture]:
            with self._cdx_health.request():
                return self._cdx({"url": url, "filter": filters, "limit": "-10"})[0]

        # More tries than other reads get, since about half of all lookups fail.
        policy = RetryPolicy(lambda error: may_pass(error) and not self._cdx_health.is_down, seconds=1)
        captures = self.pacer.retry(look_up, WHILE_BUSY, policy)
        of_address = [capture for capture in captures if plain_path(capture.original) == plain_path(url)]
        if captures and not of_address:
            raise ServiceFailure("unreadable_reply", "CDX answered for another address")
        pdfs = (capture for capture in of_address if capture.is_pdf)
        return max(pdfs, key=lambda capture: (capture.digest == sha1_base32, capture.timestamp), default=None)

    def scan(self, prefix: str, resume_key: str | None) -> tuple[list[Capture], str | None]:
        """Large prefix queries often end in a 504, so each try asks for half as much as the last."""
        query = {"url": prefix, "matchType": "prefix", "showResumeKey": "true"}
        if resume_key:
            query["resumeKey"] = resume_key
        size = self._page_size

        def page() -> tuple[list[Capture], str | None]:
            try:
                return self._cdx(query | {"limit": str(self._page_size)})
            except Busy:
                raise
            except ServiceFailure:
                self._page_size = max(self._page_size // 2, SCAN_PAGE_SIZE >> _SCAN_RETRIES.tries, 1)
                raise

        captures, next_key = self.pacer.retry(page, WHILE_BUSY, _SCAN_RETRIES)
        if self._page_size == size:
            self._page_size = min(size * 2, SCAN_PAGE_SIZE)
        if next_key and next_key == resume_key:
            raise StopStage(
                "resume_key_repeated", "CDX gave the same page twice, so the scan would never end"
            )
        return captures, next_key

    def capture(self, url: str, *, fresh: bool = False) -> Capture:
        try:
            with self._captures.slot(MOST_AT_ONCE):
                attempt = partial(self._submit_and_follow, url, fresh)
                return self._captures.retry(attempt, WHILE_BUSY, ONCE_MORE_AFTER_OUTAGE_PAGE)
        except AlreadyCaptured:
            with suppress(Failure):  # a failed lookup only leaves the capture for a later run to find
                existing = not fresh and self.find(url)
                if existing:
                    return existing
            raise

    def fetch(self, url: str, receiver: Receiver) -> Origin:
        return self._files.fetch(f"{self.url}/web/{url.partition('/web/')[2]}", receiver)

    def _submit_and_follow(self, url: str, fresh: bool) -> Capture:
        job = self._submit(url, fresh)
        message = str(job.get("message") or "")
        if not job.get("job_id"):
            raise ServiceFailure("no_job_id", message)
        delay = queue_delay(message)
        if delay > self._capture_seconds:
            raise Deferred("queued", message, wait=UNTIL_TOMORROW, overloaded=True)
        deadline = time.monotonic() + delay + self._capture_seconds
        outcome = self._follow(str(job["job_id"]), deadline)
        reused = outcome.get("original_job_id")
        if reused:
            try:
                earlier = self.pacer.retry(lambda: self._poll(str(reused)), READS)
                outcome = earlier or outcome
            except ServiceFailure as failure:  # the link still leads to the nearest capture
                log.info("The earlier job of %s could not be read: %s", url, failure)
        return capture_of(url, outcome)

    def _submit(self, url: str, fresh: bool) -> dict[str, Any]:
        """One at a time, so that after bad keys or a spent quota no other thread asks again."""
        form = {"url": url, **_OPTIONS}
        if not fresh:
            form |= _REUSE
        with self._submitting:
            if self._refused:
                raise self._refused
            try:
                return self._spn(self._submits, "POST", "/save", data=form)
            except StopStage as refusal:
                self._refused = refusal
                raise

    def _follow(self, job_id: str, deadline: float) -> dict[str, Any]:
        last_seen = "the job is still pending"
        pauses = iter(_SECONDS_BEFORE_FIRST_POLLS)
        while time.monotonic() < deadline:
            self.pacer.pause(next(pauses, _SECONDS_BETWEEN_POLLS))
            try:
                outcome = self._poll(job_id)
                if outcome:
                    return outcome
            except ServiceFailure as failure:
                if isinstance(failure, Busy | JobFailed) and failure.code != "http_429":
                    raise
                last_seen = f"the last poll failed with {failure}"
            self.pacer.stop.sleep(_SHORTEST_POLL)
        raise ServiceFailure("capture_timeout", last_seen)

    def _poll(self, job_id: str) -> dict[str, Any] | None:
        reply = self._spn(self.pacer, "GET", f"/save/status/{quote(job_id, safe='')}")
        if reply.get("job_id") not in (None, job_id):
            raise ServiceFailure("unreadable_reply", "Wayback answered for another job")
        return reply if reply.get("status") == "success" else None

    def _spn(self, pacer: Pacer, method: str, path: str, **request: Any) -> dict[str, Any]:
        return self._request(pacer, read_spn, method, path, headers=self._headers, **request)

    def _cdx(self, query: dict[str, Any]) -> tuple[list[Capture], str | None]:
        params = query | {"output": "json", "fl": ",".join(CDX_FIELDS)}
        return self._request(self._lookups, read_cdx, "GET", "/cdx/search/cdx", params=params)

    def _request(
        self, pacer: Pacer, read: Callable[[int, bytes, float], T], method: str, path: str, **request: Any
    ) -> T:
        pacer.wait()  # the last wait before sending, or turns that were taken earlier could bunch up
        with network_failures():
            built = self._client.build_request(method, self.url + path, **request)
        response = send(self._client, built, self.pacer.stop)
        try:
            return read(response.status_code, response.content, retry_after(response.headers))
        except Busy as busy:
            if response.status_code == 429:  # ignoring it for a minute earns an hour's ban
                self.pacer.hold(busy.seconds)
            raise


class _CdxHealth:
    """After ten failed requests in a row, lets one through every `rest` seconds until one works."""

    def __init__(self, rest: float) -> None:
        self._breaker, self._rest = Breaker(), rest
        self._next_try = 0.0
        self._lock = threading.Lock()

    @property
    def is_down(self) -> bool:
        return self._breaker.is_tripped

    @contextmanager
    def request(self) -> Iterator[None]:
        with self._lock:
            if self.is_down and time.monotonic() < self._next_try:
                raise ServiceFailure("cdx_down", f"CDX has failed {self._breaker.limit} times in a row")
            self._next_try = time.monotonic() + self._rest
        try:
            yield
        except ServiceFailure:
            self._breaker.failed()
            raise
        self._breaker.reset()


class _CaptureHost(CopyHost):
    """Wayback, which marks each capture that it replays. Other bytes would count against the capture."""

    def __init__(self, client: httpx.Client, pacer: Pacer, wayback_url: str) -> None:
        super().__init__(client, pacer)
        self._replays = str(httpx.URL(f"{wayback_url}/web/"))

    def _check_redirect(self, response: httpx.Response, target: httpx.URL) -> None:
        """Only another replay is followed. Any other address may give live bytes, which prove nothing."""
        if str(target).startswith(self._replays):
            return
        if _is_capture(response):
            raise RecordFault("other_capture", f"the capture is of a redirect to {target.host}")
        raise ServiceFailure("outage_page", "a redirect came in place of the capture")

    def _examine(self, url: str, response: httpx.Response) -> None:
        status, is_pdf = response.status_code, "pdf" in response.headers.get("Content-Type", "").lower()
        if _is_capture(response):
            answers_our_range = "Range" in response.request.headers and status in (206, 416)
            if status != httpx.codes.OK and not answers_our_range:
                raise RecordFault("other_capture", f"the capture is of a reply with HTTP {status}")
        elif response.is_success and not is_pdf:
            raise ServiceFailure("outage_page", "a notice came in place of the capture")


def _is_capture(response: httpx.Response) -> bool:
    """Whether the status and the body are the archived site's, and not Wayback's own."""
    return "Memento-Datetime" in response.headers
