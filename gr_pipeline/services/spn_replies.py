"""What Save Page Now's replies mean. Its errors arrive with HTTP 200, so the body decides."""

import json
import re
from datetime import timedelta
from typing import Any

from gr_pipeline.domain.errors import Busy, Deferred, Failure, RecordFault, ServiceFailure, StopStage
from gr_pipeline.services.http import outage_page
from gr_pipeline.settings import HOW_TO_GET_CREDENTIALS

UNTIL_TOMORROW = timedelta(hours=20)  # the next daily run may start a little earlier than this one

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


def read_reply(status: int, body: bytes, wait: float) -> dict[str, Any]:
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
        text = message if reply or status != 429 else body.decode(errors="replace")
        if failure := _known_failure(code, message, f"{code} {text}".lower()):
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
    return RecordFault(code, message) if name in _OWN_FAULT else None
