"""Recognising a site's refusal to serve robots. It is obeyed, and never worked around."""

import re
import time

import httpx

from gr_pipeline.errors import HostBlocked

PAGE_START = 20_000  # bytes, within which a block page shows what it is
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
        start = body[:PAGE_START]
        is_page = _WEB_PAGE.match(start) is not None
        if is_page and (found := _REFUSAL.search(start)):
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
