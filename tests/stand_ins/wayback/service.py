"""The Wayback Machine's routes, limits and capture jobs."""

import json
import math
import re
import secrets
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime
from email.utils import format_datetime

from tests.stand_ins import credentials, replies
from tests.stand_ins.documents import made_up_pdf
from tests.stand_ins.messages import Refusal, Reply, Request, ranged
from tests.stand_ins.service import Clock, Route, Service, real_clock
from tests.stand_ins.wayback.captures import (
    TIMESTAMP_FORMAT,
    Capture,
    CaptureIndex,
    as_stored,
    digest_of,
    search,
    url_key,
)

_UNIT_SECONDS = {"d": 86_400, "h": 3600, "m": 60, "s": 1, "": 1}
_REPLAY = r"/web/(?P<timestamp>\d{1,14})(?P<mode>id_|if_)?/(?P<url>.+)"


@dataclass
class _Job:
    id: str
    url: str
    keeps_errors: bool
    started: float
    last_polled: float
    polls: int = 0
    result: Reply | None = None


class Wayback(Service):
    def __init__(self, fetch: Callable[[str], bytes | None], now: Clock = real_clock) -> None:
        """`fetch` gives the PDF at a URL, or None for a 404."""
        super().__init__(
            [
                Route("save", "POST", r"/save/?", self._save),
                Route("user", "GET", r"/save/status/user", self._user),
                Route("system", "GET", r"/save/status/system", lambda _: Reply.json({"status": "ok"})),
                Route("status", "GET", r"/save/status/(?P<job_id>[^/]+)", self._status),
                Route("cdx", "GET", r"/cdx/search/cdx", self._cdx),
                Route("save", "GET", r"/save/.+", lambda _: replies.too_many_requests()),
                Route("replay", "GET HEAD", _REPLAY, self._replay),
            ]
        )
        self.fetch = fetch
        self.access_key, self.secret_key = credentials.ACCESS_KEY, credentials.SECRET_KEY
        self.concurrency_limit = 3
        self.per_url_daily_cap = 1  # as reported for PDFs; pages get 5
        self.daily_quota = 30_000
        self.daily_bytes = math.inf
        self.reuse_seconds = 45 * 60  # the default of if_not_archived_within
        self.polls_until_done = 1
        self.capture_seconds = 0.0
        self.abandon_seconds = 2.0  # a job that nobody polls for this long finishes by itself
        self.cdx_lag = False  # what is saved while this is on is hidden until it is turned off
        self.index_seconds = 0.0  # how long, on the clock, a new capture is missing from CDX and replay
        self.cut_captures_at: int | None = None  # new captures keep only this many bytes
        self.peak_jobs = 0
        self.now = now
        self._index = CaptureIndex()
        self._jobs: dict[str, _Job] = {}
        self._running: dict[str, _Job] = {}
        self._jobs_by_day: Counter[date] = Counter()
        self._bytes_by_day: Counter[date] = Counter()

    @property
    def captures(self) -> list[Capture]:
        with self._lock:
            self._finish_abandoned_jobs()
            return list(self._index.captures)

    def captures_of(self, url: str) -> list[Capture]:
        with self._lock:
            self._finish_abandoned_jobs()
            return self._index.of(url_key(url))

    def add_capture(
        self,
        url: str,
        body: bytes | None = None,
        timestamp: str | datetime = "20240112102613",
        status: str = "200",
        mimetype: str = "application/pdf",
        digest: str | None = None,
        *,
        location: str = "",
        compressed: bool = False,
    ) -> Capture:
        """An earlier capture, by default of what the portal serves at that path now."""
        if body is None:
            body = self.fetch(url) or made_up_pdf(url)
        if isinstance(timestamp, datetime):
            timestamp = timestamp.strftime(TIMESTAMP_FORMAT)
        digest = digest or digest_of(as_stored(body, compressed))
        capture = Capture(
            url, timestamp, body, status, mimetype, digest, location=location, compressed=compressed
        )
        with self._lock:
            self._index.add(capture)
        return capture

    def delete_capture(self, capture: Capture) -> None:
        with self._lock:
            self._index.remove(capture)

    def _arrived(self, request: Request) -> None:
        if job := self._running.get(request.args.get("job_id", "")):
            job.last_polled = request.time
        self._finish_abandoned_jobs()

    def _faulted(self, request: Request, sent: Reply, real: Reply | None) -> None:
        if request.route == "save" and real is not None:
            # A job whose id never reached the client runs all the same.
            job = self._running.get(_field(real, "job_id"))
            if job and (sent.cut_after is not None or _field(sent, "job_id") != job.id):
                self._finish(job)
        elif request.route == "status" and _field(sent, "status") in ("error", "success"):
            # The job ended as the fault says, so it frees its place and captures nothing more.
            job = self._running.pop(request.args["job_id"], None)
            if job:
                job.result = sent

    def _admit(self, request: Request) -> None:
        if request.headers.get("authorization") != f"LOW {self.access_key}:{self.secret_key}":
            raise Refusal(replies.SPN_LOGIN_REQUIRED)
        if "application/json" not in request.headers.get("accept", ""):
            raise Refusal(Reply.html("<html><body><h1>Save Page Now</h1></body></html>"))

    def _user(self, request: Request) -> Reply:
        self._admit(request)
        return Reply.json(
            {
                "available": max(self.concurrency_limit - len(self._running), 0),
                "processing": len(self._running),
                "daily_captures": self._jobs_by_day[self._utc_now().date()],
                "daily_captures_limit": self.daily_quota,
            }
        )

    def _save(self, request: Request) -> Reply:
        self._admit(request)
        url, now = request.form.get("url", ""), self._utc_now()
        if not re.fullmatch(r"https?://[\w.:-]+(/\S*)?", url):
            return replies.spn_error("invalid-url-syntax", "The URL syntax is not valid.")
        if self._jobs_by_day[now.date()] >= self.daily_quota:
            return self._refuse("captures a day", replies.spn_daily_quota(self.daily_quota))
        if self._bytes_by_day[now.date()] >= self.daily_bytes:
            return self._refuse("captured bytes a day", replies.SPN_DAILY_BYTES)
        if len(self._running) >= self.concurrency_limit:
            return self._refuse("captures at once", replies.SPN_SESSION_LIMIT)
        earlier = self._index.of(url_key(url))
        today = sum(capture.moment.date() == now.date() for capture in earlier)
        if today >= self.per_url_daily_cap:
            return self._refuse("captures of one URL a day", replies.spn_url_cap(today))
        window = self._reuse_window(request.form.get("if_not_archived_within", ""))
        if any(
            each.status == "200" and 0 <= (now - each.moment).total_seconds() < window for each in earlier
        ):
            return replies.spn_same_snapshot(url)
        keeps_errors = request.form.get("capture_all") in ("1", "on")
        job = _Job(f"spn2-{secrets.token_hex(20)}", url, keeps_errors, request.time, request.time)
        self._jobs[job.id] = self._running[job.id] = job
        self._jobs_by_day[now.date()] += 1
        self.peak_jobs = max(self.peak_jobs, len(self._running))
        return Reply.json({"url": url, "job_id": job.id})

    def _reuse_window(self, option: str) -> int:
        spans = re.findall(r"(\d+)([dhms]?)", option.partition(",")[0])
        return sum(int(count) * _UNIT_SECONDS[unit] for count, unit in spans) if spans else self.reuse_seconds

    def _status(self, request: Request) -> Reply:
        self._admit(request)
        if job := self._jobs.get(request.args["job_id"]):
            job.polls += 1
            if job.polls >= self.polls_until_done and self.clock() - job.started >= self.capture_seconds:
                return job.result or self._finish(job)
        return replies.spn_pending(request.args["job_id"])

    def _finish_abandoned_jobs(self) -> None:
        now = self.clock()
        for job in list(self._running.values()):
            if now - job.last_polled >= self.abandon_seconds and now - job.started >= self.capture_seconds:
                self._finish(job)

    def _finish(self, job: _Job) -> Reply:
        del self._running[job.id]
        body, status, mimetype = self.fetch(job.url), "200", "application/pdf"
        if body is None:
            if not job.keeps_errors:
                job.result = Reply.json({**json.loads(replies.SPN_NOT_FOUND.content), "job_id": job.id})
                return job.result
            body, status, mimetype = replies.FILE_NOT_FOUND.content, "404", "text/html"
        elif body.lstrip().startswith(b"<"):  # a page with 200 in place of the PDF is captured like any other
            mimetype = "text/html"
        timestamp = self._store(job, body[: self.cut_captures_at], status, mimetype).timestamp
        job.result = Reply.json(
            {
                "status": "success",
                "job_id": job.id,
                "timestamp": timestamp,
                "original_url": job.url,
                "http_status": int(status),
                "duration_sec": round(self.clock() - job.started, 3),
                "resources": [job.url],
            }
        )
        return job.result

    def _store(self, job: _Job, body: bytes, status: str, mimetype: str) -> Capture:
        # An abandoned job is noticed only at the next request, but it ended when its capture was done.
        hidden_until = job.started + self.capture_seconds + self.index_seconds if self.index_seconds else None
        if any(earlier.body == body for earlier in self._index.of(url_key(job.url))):
            self.sent_twice[job.url] += 1
        moment = self._utc_now()
        self._bytes_by_day[moment.date()] += len(body)
        timestamp = moment.strftime(TIMESTAMP_FORMAT)
        capture = Capture(
            job.url, timestamp, body, status, mimetype, digest_of(body), self.cdx_lag, hidden_until
        )
        self._index.add(capture)
        return capture

    def _utc_now(self) -> datetime:
        return self.now().astimezone(UTC)

    def _visible(self, capture: Capture) -> bool:
        is_indexed = capture.hidden_until is None or capture.hidden_until <= self.clock()
        return is_indexed and not (self.cdx_lag and capture.lagging)

    def _cdx(self, request: Request) -> Reply:
        return search(self._index, request.query, self._visible)

    def _replay(self, request: Request) -> Reply:
        url = request.path.split("/", 3)[3]  # still encoded, as a capture's own URL is
        timestamp, mode = request.args["timestamp"], request.args.get("mode", "")
        captures = list(filter(self._visible, self._index.of(url_key(url))))
        if not captures:
            return Reply.html("<html><body>The Wayback Machine has not archived that URL.</body></html>", 404)
        wanted = int(timestamp.ljust(14, "0"))
        nearest = min(reversed(captures), key=lambda capture: abs(int(capture.timestamp) - wanted))
        if nearest.timestamp != timestamp:
            return Reply.redirect(f"{self.url}/web/{nearest.timestamp}{mode}/{url}")
        if not mode:
            return Reply.html(f'<html><body><iframe src="/web/{timestamp}if_/{url}"></iframe></body></html>')
        headers = {
            "Content-Type": nearest.mimetype,
            "Memento-Datetime": format_datetime(nearest.moment, usegmt=True),
        }
        if nearest.location:
            headers["Location"] = nearest.location
        if nearest.compressed:
            headers["Content-Encoding"] = "gzip"
        body = as_stored(nearest.body, nearest.compressed)
        if nearest.status.isdecimal() and nearest.status != "200":
            return Reply(int(nearest.status), body, headers)
        return ranged(request, body, headers)


def _field(reply: Reply, name: str) -> str:
    with suppress(ValueError, AttributeError):
        return str(json.loads(reply.content).get(name, ""))
    return ""
