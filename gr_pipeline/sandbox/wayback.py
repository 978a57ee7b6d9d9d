"""A stand-in for the Wayback Machine's Save Page Now."""

import secrets
from collections.abc import Callable
from datetime import UTC, datetime

from gr_pipeline.sandbox.messages import Reply, Request
from gr_pipeline.sandbox.service import Route, Service


class Wayback(Service):
    """It keeps no capture. Like the real index in a capture's first hours, its index shows none."""

    def __init__(self, fetch: Callable[[str], bytes | None]) -> None:
        """`fetch` gives the PDF at a URL, or None for a 404."""
        super().__init__(
            [
                Route("save", "POST", r"/save/?", self._save),
                Route("user", "GET", r"/save/status/user", self._user),
                Route("system", "GET", r"/save/status/system", lambda _: Reply.json({"status": "ok"})),
                Route("status", "GET", r"/save/status/(?P<job_id>[^/]+)", self._status),
                Route("cdx", "GET", r"/cdx/search/cdx", self._cdx),
            ]
        )
        self.fetch = fetch
        self.blocked: set[str] = set()  # the URLs that it refuses to capture
        self._url_by_job: dict[str, str] = {}

    def _user(self, request: Request) -> Reply:
        today = {"daily_captures": len(self._url_by_job), "daily_captures_limit": 30_000}
        return Reply.json({"available": 3, "processing": 0, **today})

    def _save(self, request: Request) -> Reply:
        url, job_id = request.form["url"], f"spn2-{secrets.token_hex(20)}"
        if url in self.blocked:
            return _error("blocked-url", "The demo makes this capture fail.")
        self._url_by_job[job_id] = url
        return Reply.json({"url": url, "job_id": job_id})

    def _status(self, request: Request) -> Reply:
        job_id = request.args["job_id"]
        url = self._url_by_job[job_id]
        if self.fetch(url) is None:
            return _error("not-found", "The server cannot find the requested resource (HTTP status=404).")
        capture = {"timestamp": f"{datetime.now(UTC):%Y%m%d%H%M%S}", "original_url": url, "http_status": 200}
        return Reply.json({"status": "success", "job_id": job_id, **capture})

    def _cdx(self, request: Request) -> Reply:
        return Reply.json([])


def _error(code: str, message: str) -> Reply:
    return Reply.json({"status": "error", "status_ext": f"error:{code}", "message": message})
