"""Fetching one file over HTTP, continuing where an earlier try was cut."""

import base64
import hashlib
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import cast

import httpx

from gr_pipeline.errors import Failure, RecordFault, ServiceFailure
from gr_pipeline.ledger.remote import LARGEST_PDF, Origin, Receiver
from gr_pipeline.net.evidence import BODY_START, recording
from gr_pipeline.net.http import (
    LEAST_DOWNLOAD_RATE,
    Deadline,
    asks_to_wait,
    declared_length,
    following_redirects,
    network_failures,
    retry_after,
    timeout_of,
)
from gr_pipeline.net.pacing import READS, WHILE_BUSY, Pacer, RetryPolicy

# These refuse the visitor, not the file, so they say nothing about the record.
_REFUSALS = (401, 403, 407, 408, 429)
_MOST_RESUMES = 5
_SECONDS_FOR_A_REFUSAL = 2  # whose body is only evidence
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

    _retries: tuple[RetryPolicy, ...] = ()  # beside the continuing of a cut transfer

    def __init__(self, client: httpx.Client, pacer: Pacer) -> None:
        self._client, self.pacer = client, pacer

    @property
    def is_held(self) -> bool:
        return self.pacer.is_held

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

        def got_further(failure: Failure) -> bool:
            if not isinstance(failure, ServiceFailure):
                return False
            gained = _resumable(receiver, url).held - held
            if failure.code == "timeout":  # a drip gets further too
                return gained > LEAST_DOWNLOAD_RATE * (self._client.timeout.read or 0)
            return gained > 0

        return self.pacer.retry(transfer, RetryPolicy(got_further, 1 + _MOST_RESUMES), *self._retries)

    def _transfer(self, url: str, receiver: Receiver) -> Origin:
        earlier, ranged = _resumable(receiver, url), {}
        if earlier.held:
            ranged = {"Range": f"bytes={earlier.held}-", "If-Range": earlier.validator or ""}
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
        except Failure:
            _read_refusal(response, deadline)
            raise
        finally:
            deadline.when_idle(response.close)
        receiver.discard()  # what we hold does not fit the file that is there now
        return self._transfer(url, receiver)

    def _examine(self, url: str, response: httpx.Response) -> None:
        """A hook for a host whose replies can mean something else than their status says."""

    def _body(self, response: httpx.Response, deadline: Deadline) -> Iterator[bytes]:
        return _recorded_body(response, deadline)

    def _open(self, url: str, headers: dict[str, str]) -> tuple[httpx.Response, Deadline]:
        """The reply with its body unread, and the deadline for reading that."""
        deadlines = []

        def send_one(request: httpx.Request) -> httpx.Response:
            self.pacer.wait()
            deadlines.append(Deadline(self.pacer.stop, timeout_of(request)))
            with recording(request) as exchange:
                response = deadlines[-1].wait_for(partial(self._client.send, request, stream=True))
                exchange.answered(response)
            response.extensions["exchange"] = exchange
            if response.next_request:
                response.close()
                self._check_redirect(response, response.next_request.url)
            return response

        first = self._client.build_request("GET", url, headers={"Accept-Encoding": "identity"} | headers)
        return following_redirects(send_one, first), deadlines[-1]

    def _check_redirect(self, response: httpx.Response, target: httpx.URL) -> None:
        """A hook that raises to refuse a redirect."""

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
        if asks_to_wait(response):
            self.pacer.hold(retry_after(response.headers))
        if response.is_client_error and status not in _REFUSALS:
            return RecordFault(f"http_{status}")
        return ServiceFailure(f"http_{status}")


class CopyHost(FileHost):
    """A service that stores our copies: archive.org, Wayback or the Hub. A failed download is repeated."""

    _retries = (WHILE_BUSY, READS)

    def _examine(self, url: str, response: httpx.Response) -> None:
        is_page = "html" in response.headers.get("Content-Type", "").lower()
        if response.is_success and is_page and not url.endswith(".html"):
            raise ServiceFailure("outage_page", "a web page came in place of the file")


def _recorded_body(response: httpx.Response, deadline: Deadline) -> Iterator[bytes]:
    return deadline.download(response.extensions["exchange"].reading(response.iter_bytes()))


def _read_refusal(response: httpx.Response, deadline: Deadline) -> None:
    """A reply that is refused for its status or headers often gives the reason in its body."""
    if response.is_stream_consumed:
        return
    deadline.shorten(_SECONDS_FOR_A_REFUSAL)
    size = 0
    with suppress(Failure), network_failures():
        for block in _recorded_body(response, deadline):
            size += len(block)
            if size > BODY_START:
                break


def _is_compressed(response: httpx.Response) -> bool:
    return bool(response.headers.get("Content-Encoding", "identity") != "identity")


def _resumable(receiver: Receiver, url: str) -> Origin:
    """The part that `receiver` holds, if it is of this address and the server can prove it unchanged."""
    origin = receiver.origin()
    if origin.url == url and origin.validator and origin.validator.isascii() and origin.length:
        return origin
    return Origin()


def _describe(url: str, response: httpx.Response) -> Origin:
    headers = response.headers
    origin = Origin(url=url, etag=headers.get("ETag"), last_modified=headers.get("Last-Modified"))
    if not _is_compressed(response):  # or the length is not the file's, and ranges could not be joined
        origin.length = declared_length(headers)
    return origin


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
