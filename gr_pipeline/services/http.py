"""What the httpx clients have in common: our name, timeouts, size limits and failure classes."""

import ssl
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cache
from importlib.metadata import version

import httpx

from gr_pipeline.domain.errors import ServiceFailure
from gr_pipeline.services.stop_signal import StopSignal
from gr_pipeline.settings import is_loopback

USER_AGENT = f"gr-pipeline/{version('gr-pipeline')} (archives Maharashtra's Government Resolutions)"
MOST_REDIRECTS = 5
_DEFAULT_WAIT = 60.0


def new_client(base_url: str, timeout: float, connections: int = 3) -> httpx.Client:
    return httpx.Client(
        headers={"User-Agent": USER_AGENT},
        timeout=timeout,
        limits=httpx.Limits(max_connections=connections),
        verify=_trusted_certificates(),
        trust_env=not is_loopback(base_url),  # a proxy cannot reach this machine's own ports
    )


@contextmanager
def network_failures() -> Iterator[None]:
    """A timeout or a broken connection is the service's failure."""
    try:
        yield
    except httpx.TimeoutException as error:
        raise ServiceFailure("timeout", type(error).__name__) from None
    except (httpx.HTTPError, httpx.InvalidURL, httpx.StreamError) as error:
        raise ServiceFailure("connection_failed", f"{type(error).__name__}: {error}") from None


def read_body(response: httpx.Response, limit: int, stop: StopSignal) -> bytes:
    """The body of a streamed reply, refused as soon as it is known to be over `limit` bytes."""
    too_large = ServiceFailure("reply_too_large", f"the reply is over the limit of {limit // 1_000_000} MB")
    if (declared_length(response) or 0) > limit:
        raise too_large
    body = bytearray()
    for block in response.iter_bytes():
        stop.check()
        body += block
        if len(body) > limit:
            raise too_large
    return bytes(body)


def declared_length(response: httpx.Response) -> int | None:
    length = response.headers.get("Content-Length", "")
    return int(length) if length.isdecimal() else None


def retry_after(headers: Mapping[str, str], default: float = _DEFAULT_WAIT) -> float:
    """The seconds that a reply asks us to wait; it may give them as a number or as a date."""
    text = headers.get("Retry-After", "").strip()
    if text.isdecimal():
        return float(text)
    try:
        return max(0.0, (parsedate_to_datetime(text) - datetime.now(UTC)).total_seconds())
    except (TypeError, ValueError):
        return default


@cache
def _trusted_certificates() -> ssl.SSLContext:
    return httpx.create_ssl_context()  # slow to build, so all clients share it
