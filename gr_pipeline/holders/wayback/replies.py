"""What the replies of Save Page Now and CDX mean. The former's errors arrive with HTTP 200."""

import json
import re
from datetime import timedelta
from typing import Any

from gr_pipeline.errors import Busy, Deferred, Failure, RecordFault, ServiceFailure, StopStage
from gr_pipeline.ledger.listing import plain_path
from gr_pipeline.ledger.remote import TIMESTAMP, Capture
from gr_pipeline.net.http import outage_page
from gr_pipeline.settings import HOW_TO_GET_CREDENTIALS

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


class TargetRefused(RecordFault):
    """The portal did not give Wayback the PDF. It has been known to refuse Wayback alone."""


class AlreadyCaptured(Deferred):
    """Wayback has captured this URL lately, and CDX shows it sooner or later."""


class JobFailed(ServiceFailure):
    """The capture itself failed, and not the request that asked about it."""


def read_spn(status: int, body: bytes, wait: float) -> dict[str, Any]:
    """The reply's JSON object, if it reports no error. `wait` is what a 429 asks for."""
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
        return StopStage(code or "daily_quota", f"{message} The quota starts again at 00:00 UTC.")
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
