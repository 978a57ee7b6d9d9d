"""What the HTTP clients have in common: our name, deadlines, size limits and failure classes."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from importlib.metadata import version
from typing import TYPE_CHECKING, Any, TypeVar

import httpx

from gr_pipeline.domain.errors import ServiceFailure, UsageError
from gr_pipeline.services.certificates import certificate_failure, trusted_certificates
from gr_pipeline.services.deadline import Deadline
from gr_pipeline.services.stop_signal import StopSignal
from gr_pipeline.settings import is_loopback

if TYPE_CHECKING:
    import httpx2

Response = TypeVar("Response", httpx.Response, "httpx2.Response")

PRODUCT = f"gr-pipeline/{version('gr-pipeline')}"
USER_AGENT = f"{PRODUCT} (archives Maharashtra's Government Resolutions)"
MOST_REDIRECTS = 5
LARGEST_REPLY = 50_000_000
_DEFAULT_WAIT = 60.0
_WEB_PAGE = re.compile(rb"[^{\[]*<(!doctype html|html|head|title|body|h1|div|p)\b", re.IGNORECASE)


def new_client(base_url: str, timeout: float) -> httpx.Client:
    """Its pool has no limit, so that no request waits for the connection of an abandoned one."""
    try:
        return httpx.Client(
            headers={"User-Agent": USER_AGENT},
            timeout=timeout,
            limits=httpx.Limits(max_connections=None),
            verify=trusted_certificates(),
            trust_env=not is_loopback(base_url),  # a proxy cannot reach this machine's own ports
        )
    except (ImportError, ValueError, httpx.InvalidURL):
        raise _unusable_proxy() from None


@contextmanager
def network_failures() -> Iterator[None]:
    """A timeout or a broken connection is the service's failure."""
    try:
        yield
    except httpx.TimeoutException as error:
        raise ServiceFailure("timeout", type(error).__name__) from None
    except (httpx.HTTPError, httpx.InvalidURL, httpx.StreamError) as error:
        broken = ServiceFailure("connection_failed", f"{type(error).__name__}: {error}")
        raise certificate_failure(error) or broken from None


def send(
    client: httpx.Client, request: httpx.Request, stop: StopSignal, limit: int = LARGEST_REPLY
) -> httpx.Response:
    """The whole reply to one request, within the client's timeout and `limit` bytes."""
    with network_failures():
        return deadline_for(client, stop).wait_for(
            lambda: read_whole(client.send(request, stream=True), stop, limit)
        )


def deadline_for(client: httpx.Client, stop: StopSignal) -> Deadline:
    return Deadline(stop, client.timeout.read or 0)


def following_redirects(send_one: Callable[[Any], Response], request: object) -> Response:
    """httpx would follow them itself, but reads each one's body whatever its size."""
    for _ in range(MOST_REDIRECTS):
        response = send_one(request)
        if (request := response.next_request) is None:
            return response
    raise ServiceFailure("too_many_redirects")


def read_whole(streamed: Response, stop: StopSignal, limit: int = LARGEST_REPLY) -> Response:
    """A copy of a streamed reply that holds its body."""
    with closing(streamed):
        body = read_body(streamed.headers, streamed.iter_bytes(), stop, limit)
    headers = [pair for pair in streamed.headers.raw if pair[0].lower() != b"content-encoding"]
    whole = type(streamed)(streamed.status_code, headers=headers, content=body, request=streamed.request)
    whole.next_request = streamed.next_request
    return whole


def read_body(
    headers: Mapping[str, str], blocks: Iterable[bytes], stop: StopSignal, limit: int = LARGEST_REPLY
) -> bytes:
    """The body of a streamed reply, refused as soon as it is known to be over `limit` bytes."""
    too_large = ServiceFailure("reply_too_large", f"the reply is over the limit of {limit // 1_000_000} MB")
    if (declared_length(headers) or 0) > limit:
        raise too_large
    body = bytearray()
    for block in blocks:
        stop.check_signal()
        body += block
        if len(body) > limit:
            raise too_large
    return bytes(body)


def declared_length(headers: Mapping[str, str]) -> int | None:
    length = headers.get("Content-Length", "")
    return int(length) if length.isdecimal() else None


def outage_page(status: int, body: bytes) -> ServiceFailure | None:
    """The failure to report, if an API's reply is a web page or sends a browser on to one."""
    if status in (301, 302, 303) or (status == httpx.codes.OK and _WEB_PAGE.match(body[:2000])):
        return ServiceFailure("outage_page", f"a web page came in place of the reply (HTTP {status})")
    return None


def retry_after(headers: Mapping[str, str], default: float = _DEFAULT_WAIT) -> float:
    """The seconds that a reply asks us to wait; it may give them as a number or as a date."""
    text = headers.get("Retry-After", "").strip()
    if text.isdecimal():
        return float(text)
    try:
        return max(0.0, (parsedate_to_datetime(text) - datetime.now(UTC)).total_seconds())
    except (TypeError, ValueError):
        return default


def _unusable_proxy() -> UsageError:
    """Names the variables and not their values, which may hold a password."""
    proxies = {
        name: value
        for name, value in os.environ.items()
        if value and name.lower() in ("all_proxy", "http_proxy", "https_proxy")
    }
    names = [name for name, value in proxies.items() if not value.startswith("http")] or proxies
    return UsageError(
        f"The proxy in {' and '.join(names)} cannot be used. "
        "Set that variable to an HTTP proxy, as in http://host:port, or unset it."
    )
