"""Fetching one file over HTTP, continuing where an earlier try was cut."""

import base64
import hashlib
import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import cast

import httpx

from gr_pipeline.domain.errors import RecordFault, ServiceFailure
from gr_pipeline.domain.transfer import LARGEST_PDF, Origin, Receiver
from gr_pipeline.services.deadline import LEAST_DOWNLOAD_RATE, Deadline
from gr_pipeline.services.http import (
    MOST_REDIRECTS,
    deadline_for,
    declared_length,
    network_failures,
    retry_after,
)
from gr_pipeline.services.pacing import Pacer, RetryPolicy

# These refuse the visitor, not the file, so they say nothing about the record.
_REFUSALS = (401, 403, 407, 408, 429)
_MOST_RESUMES = 5
_CONTENT_RANGE = re.compile(r"bytes (\d+)-\d+/(\d+)")


class _HashedStream(httpx.SyncByteStream):
    """A reply's body, hashed as it arrives and before httpx decodes it."""

    def __init__(self, stream: httpx.SyncByteStream) -> None:
        self._stream, self._sha1 = stream, hashlib.sha1()

    def __iter__(self) -> Iterator[bytes]:
        for block in self._stream:
            self._sha1.update(block)
            yield block

    def close(self) -> None:
        self._stream.close()

    @property
    def sha1_base32(self) -> str:
        return base64.b32encode(self._sha1.digest()).decode()


class FileHost:
    """A service that serves PDFs, such as the portal."""

    def __init__(
        self,
        client: httpx.Client,
        pacer: Pacer,
        *,
        headers: Mapping[str, str] | None = None,
        may_follow: Callable[[httpx.URL], bool] = lambda _url: True,
    ) -> None:
        self.pacer = pacer
        self._client = client
        self._headers = {"Accept-Encoding": "identity", **(headers or {})}
        self._may_follow = may_follow

    def fetch(self, url: str, receiver: Receiver) -> Origin:
        """Leave the whole file with `receiver`. A cut transfer is continued while it gets further."""
        held = 0

        def transfer() -> Origin:
            nonlocal held
            held = _resumable(receiver, url).held
            try:
                with network_failures():
                    return self._transfer(url, receiver)
            except RecordFault:
                if receiver.origin().url == url:  # a part of another address's file may still be continued
                    receiver.discard()
                raise
            except ServiceFailure:
                self.pacer.slow_down()
                raise

        def got_further(error: BaseException) -> bool:
            if not isinstance(error, ServiceFailure):
                return False
            a_drip = LEAST_DOWNLOAD_RATE * (self._client.timeout.read or 0) if error.code == "timeout" else 0
            return _resumable(receiver, url).held > held + a_drip

        return self.pacer.retry(transfer, RetryPolicy(got_further, 1 + _MOST_RESUMES))

    def _transfer(self, url: str, receiver: Receiver) -> Origin:
        earlier = _resumable(receiver, url)
        ranged = (
            {"Range": f"bytes={earlier.held}-", "If-Range": earlier.validator or ""} if earlier.held else {}
        )
        response, deadline = self._open(url, ranged)
        try:
            self._examine(url, response)
            response.stream = sent = _HashedStream(cast(httpx.SyncByteStream, response.stream))
            body = self._body(response, deadline)
            if response.status_code == httpx.codes.OK:
                origin = _describe(url, response)
            elif ranged and _continues(earlier, response):
                origin = earlier
            elif ranged and response.status_code in (206, 416):
                origin = None
            else:
                raise self._failure(response)
            if origin:
                receiver.write(origin, self._blocks(body, origin, getattr(receiver, "largest", LARGEST_PDF)))
                if _is_compressed(response):
                    origin.sent_sha1 = sent.sha1_base32
                return origin
        finally:
            deadline.when_idle(response.close)
        receiver.discard()  # what we hold does not fit the file that is there now
        return self._transfer(url, receiver)

    def _examine(self, url: str, response: httpx.Response) -> None:
        """A hook for a host whose replies can mean something else than their status says."""

    def _body(self, response: httpx.Response, deadline: Deadline) -> Iterator[bytes]:
        return deadline.download(response.iter_bytes())

    def _open(self, url: str, headers: dict[str, str]) -> tuple[httpx.Response, Deadline]:
        request = self._client.build_request("GET", url, headers=self._headers | headers)
        for _ in range(MOST_REDIRECTS):
            self.pacer.wait()
            deadline = deadline_for(self._client, self.pacer.stop)
            response = deadline.wait_for(partial(self._client.send, request, stream=True))
            if response.next_request is None:
                return response, deadline
            response.close()
            request = response.next_request  # httpx drops our credentials if the host changes
            self._check_redirect(response, request.url)
        raise ServiceFailure("too_many_redirects")

    def _check_redirect(self, response: httpx.Response, target: httpx.URL) -> None:
        if not self._may_follow(target):
            raise RecordFault("foreign_host", f"redirected to {target.host}, which is not the portal")

    def _blocks(self, blocks: Iterator[bytes], origin: Origin, largest: int) -> Iterator[bytes]:
        too_large = RecordFault("too_large", f"the file is over the limit of {largest // 1_000_000:,} MB")
        if (origin.length or 0) > largest:
            raise too_large
        size = origin.held
        for block in blocks:
            size += len(block)
            if size > largest:
                raise too_large
            yield block
            self.pacer.stop.check()
        if origin.length is not None and size != origin.length:
            raise ServiceFailure("cut_transfer", f"{size:,} of {origin.length:,} bytes arrived")

    def _failure(self, response: httpx.Response) -> RecordFault | ServiceFailure:
        status = response.status_code
        if status == httpx.codes.TOO_MANY_REQUESTS or "Retry-After" in response.headers:
            self.pacer.hold(retry_after(response.headers))
        own_fault = response.is_client_error and status not in _REFUSALS
        return (RecordFault if own_fault else ServiceFailure)(f"http_{status}")


class CopyHost(FileHost):
    """A service that stores our copies: archive.org, Wayback or the Hub. A failed download is repeated."""

    def __init__(
        self, client: httpx.Client, pacer: Pacer, is_absent: Callable[[str], bool] = lambda _url: False
    ) -> None:
        """`is_absent` is asked after a 503, which archive.org also gives for an item that does not exist."""
        super().__init__(client, pacer)
        self._is_absent = is_absent

    def fetch(self, url: str, receiver: Receiver) -> Origin:
        return self.pacer.read(partial(super().fetch, url, receiver))

    def _examine(self, url: str, response: httpx.Response) -> None:
        if response.status_code == httpx.codes.SERVICE_UNAVAILABLE and self._is_absent(url):
            raise RecordFault("http_404", "there is no such item")
        is_page = "html" in response.headers.get("Content-Type", "").lower()
        if response.is_success and is_page and not url.endswith(".html"):
            raise ServiceFailure("outage_page", "a web page came in place of the file")


class CaptureHost(CopyHost):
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


def _is_compressed(response: httpx.Response) -> bool:
    return bool(response.headers.get("Content-Encoding", "identity") != "identity")


def _resumable(receiver: Receiver, url: str) -> Origin:
    origin = receiver.origin()
    usable = origin.url == url and origin.validator and origin.validator.isascii() and origin.length
    return origin if usable else Origin()


def _describe(url: str, response: httpx.Response) -> Origin:
    # The length of a compressed body is not the file's, and its ranges could not be joined.
    return Origin(
        url=url,
        etag=response.headers.get("ETag"),
        last_modified=response.headers.get("Last-Modified"),
        length=None if _is_compressed(response) else declared_length(response.headers),
    )


def _continues(earlier: Origin, response: httpx.Response) -> bool:
    """Whether the reply is the rest of the same file. Some servers ignore If-Range, so compare again."""
    span = _CONTENT_RANGE.fullmatch(response.headers.get("Content-Range", ""))
    return (
        response.status_code == httpx.codes.PARTIAL_CONTENT
        and span is not None
        and (int(span[1]), int(span[2])) == (earlier.held, earlier.length)
        and response.headers.get("ETag", earlier.etag) == earlier.etag
        and response.headers.get("Last-Modified", earlier.last_modified) == earlier.last_modified
    )
