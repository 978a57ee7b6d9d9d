"""One HTTP request: our name, the certificates we trust, its deadline, size limit and redirects."""

import os
import re
import ssl
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cache, partial
from importlib.metadata import version
from typing import TYPE_CHECKING, Any, TypeVar

import httpx

from gr_pipeline.errors import ServiceFailure, UsageError
from gr_pipeline.net.evidence import Exchange, recording
from gr_pipeline.net.pacing import BAD_CERTIFICATE
from gr_pipeline.net.stop_signal import StopSignal, Work
from gr_pipeline.settings import is_loopback

if TYPE_CHECKING:
    import httpx2

T = TypeVar("T")
Response = TypeVar("Response", httpx.Response, "httpx2.Response")

PRODUCT = f"gr-pipeline/{version('gr-pipeline')}"
LARGEST_REPLY = 50_000_000
# In bytes a second. An upload's progress cannot be seen, so its whole size is allowed for at the start.
LEAST_DOWNLOAD_RATE, LEAST_UPLOAD_RATE = 5_000, 20_000
_MOST_REDIRECTS = 5
_DEFAULT_WAIT = 60.0
_NO_ISSUER = (2, 20, 21)  # OpenSSL's codes for a chain that leads to no known root
_WEB_PAGE = re.compile(rb"[^{\[]*<(!doctype html|html|head|title|body|h1|div|p)\b", re.IGNORECASE)


class Deadline:
    """Waits for a request that blocks in another thread, and abandons it when it is late or the run stops.

    httpx's own timeout is not enough, since it starts again with every byte. The thread may outlive the
    wait, so it must write to no file.
    """

    def __init__(self, stop: StopSignal, seconds: float, bytes_to_send: int = 0) -> None:
        self._stop, self._seconds = stop, seconds + bytes_to_send / LEAST_UPLOAD_RATE
        self._end = time.monotonic() + self._seconds
        self._late = f"the whole reply did not arrive in {self._seconds:,.1f} seconds"
        self._last_call: Work[Any] | None = None

    def wait_for(self, call: Callable[[], T], meanwhile: Callable[[], None] = lambda: None) -> T:
        """`meanwhile` may raise, to give the request up for a reason of its own."""

        def check() -> None:
            self._stop.check_signal()
            meanwhile()
            if time.monotonic() > self._end:
                raise ServiceFailure("timeout", self._late)

        check()
        self._last_call = work = Work(call)
        return self._stop.result_of(work, check)

    def download(self, blocks: Iterator[bytes]) -> Iterator[bytes]:
        """Each block moves the deadline by its worth at the least rate. A fast start saves up no time."""
        self._late = f"the file came at under {LEAST_DOWNLOAD_RATE:,} bytes a second"
        while (block := self.wait_for(partial(next, blocks, None))) is not None:
            self._end = min(self._end + len(block) / LEAST_DOWNLOAD_RATE, time.monotonic() + self._seconds)
            yield block

    def shorten(self, seconds: float) -> None:
        self._seconds = min(self._seconds, seconds)
        self._end = min(self._end, time.monotonic() + seconds)

    def when_idle(self, close: Callable[[], None]) -> None:
        """Close now, or once an abandoned call has returned: it may still be reading the socket."""
        assert self._last_call, "a call has opened what is to be closed"
        self._last_call.add_done_callback(lambda _: close())


def new_client(base_url: str, timeout: float) -> httpx.Client:
    """Its pool has no limit, so that no request waits for the connection of an abandoned one."""
    try:
        return httpx.Client(
            headers={"User-Agent": f"{PRODUCT} (archives Maharashtra's Government Resolutions)"},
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
    client: httpx.Client,
    request: httpx.Request,
    stop: StopSignal,
    limit: int = LARGEST_REPLY,
    *,
    bytes_to_send: int = 0,
) -> httpx.Response:
    """The whole reply to one request, within the request's timeout and `limit` bytes."""
    deadline = Deadline(stop, timeout_of(request), bytes_to_send)
    start = partial(client.send, request, stream=True)
    with network_failures(), recording(request) as exchange:
        return deadline.wait_for(lambda: read_whole(start(), exchange, stop, limit))


def timeout_of(request: httpx.Request) -> float:
    return float(request.extensions["timeout"]["read"])


def following_redirects(send_one: Callable[[Any], Response], request: object) -> Response:
    """Give `send_one` the request, and then each redirect. It raises to refuse an address.

    httpx would follow them itself, but to any host, unpaced, and reading each body whatever its size.
    """
    for _ in range(_MOST_REDIRECTS):
        response = send_one(request)
        if response.next_request is None:
            return response
        request = response.next_request  # httpx drops our credentials if the host changes
    raise ServiceFailure("too_many_redirects")


def read_whole(
    streamed: Response, exchange: Exchange, stop: StopSignal, limit: int = LARGEST_REPLY
) -> Response:
    """A copy of a streamed reply that holds its body. It is refused once it is known to be over `limit`."""
    exchange.answered(streamed)
    too_large = ServiceFailure("reply_too_large", f"the reply is over the limit of {limit // 1_000_000} MB")
    body = bytearray()
    with closing(streamed):
        if (declared_length(streamed.headers) or 0) > limit:
            raise too_large
        for block in exchange.reading(streamed.iter_bytes()):
            stop.check_signal()
            body += block
            if len(body) > limit:
                raise too_large
    headers = [pair for pair in streamed.headers.raw if pair[0].lower() != b"content-encoding"]
    whole = type(streamed)(streamed.status_code, headers=headers, content=bytes(body))
    whole.request = streamed.request
    whole.next_request = streamed.next_request
    return whole


def origin_of(url: httpx.URL) -> tuple[str, str, int | None]:
    return url.scheme, url.host, url.port


def declared_length(headers: Mapping[str, str]) -> int | None:
    length = headers.get("Content-Length", "")
    return int(length) if length.isdecimal() else None


def outage_page(status: int, body: bytes) -> ServiceFailure | None:
    """The failure to report, if an API's reply is a web page or sends a browser on to one."""
    if status in (301, 302, 303) or (status == httpx.codes.OK and _WEB_PAGE.match(body[:2000])):
        return ServiceFailure("outage_page", f"a web page came in place of the reply (HTTP {status})")
    return None


def asks_to_wait(response: httpx.Response) -> bool:
    return response.status_code == httpx.codes.TOO_MANY_REQUESTS or "Retry-After" in response.headers


def retry_after(headers: Mapping[str, str], default: float = _DEFAULT_WAIT) -> float:
    """The seconds that a reply asks us to wait; it may give them as a number or as a date."""
    text = headers.get("Retry-After", "").strip()
    if text.isdecimal():
        return float(text)
    try:
        return max(0.0, (parsedate_to_datetime(text) - datetime.now(UTC)).total_seconds())
    except (TypeError, ValueError):
        return default


def trusted_certificates() -> ssl.SSLContext:
    file = os.environ.get("SSL_CERT_FILE")
    try:
        return _ssl_context_for(file)
    except OSError as error:
        raise UsageError(
            f"SSL_CERT_FILE names {file}, which cannot be used ({error.strerror}). "
            "Set it to a file of PEM certificates, or unset it."
        ) from None


def certificate_failure(error: BaseException | None) -> ServiceFailure | None:
    """The failure to report, if a refused certificate is among the causes of `error`."""
    while error and not isinstance(error, ssl.SSLCertVerificationError):
        error = error.__cause__ or error.__context__
    if not isinstance(error, ssl.SSLCertVerificationError):
        return None
    if error.verify_code in _NO_ISSUER:
        advice = (
            "The server probably leaves out its intermediate certificate. Set SSL_CERT_FILE to a PEM file "
            "that holds the usual roots and that intermediate"
        )
    else:
        advice = (
            "Check this machine's clock. If a proxy signs the traffic, set SSL_CERT_FILE to a PEM file "
            "that holds its root"
        )
    return ServiceFailure(BAD_CERTIFICATE, f"the certificate is refused ({error.verify_message}). {advice}")


@cache
def _ssl_context_for(_file: str | None) -> ssl.SSLContext:
    return httpx.create_ssl_context()  # it reads the variable itself, and is slow to build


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
