"""Recognising a site's refusal to serve robots. It is obeyed, and never worked around."""

import re
import time

import httpx

from gr_pipeline.domain.errors import StopStage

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
    """Once the source has blocked us, it is sent nothing more, by this stage or a later one."""

    def __init__(self) -> None:
        self._reason, self._until = "", 0.0

    def check(self) -> None:
        if time.monotonic() < self._until:
            raise StopStage("blocked", self._reason)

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
        self._reason = (
            f"{response.url.host} answers with a block page ({sign}, HTTP {response.status_code}). "
            "Nothing more is sent to the source in this run. Ask the site's operator for access."
        )
        self._until = time.monotonic() + _QUIET_SECONDS
        self.check()
