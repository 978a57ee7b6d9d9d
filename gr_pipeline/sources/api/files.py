"""A source's files: fetched from the allowed hosts alone, and never with its key."""

from collections.abc import Iterable, Iterator
from itertools import chain

import httpx

from gr_pipeline.errors import RecordFault
from gr_pipeline.ledger.record import Download
from gr_pipeline.ledger.transfer import Origin, Receiver
from gr_pipeline.net.downloads import FileHost
from gr_pipeline.net.http import Deadline, network_failures
from gr_pipeline.net.pacing import Pacer
from gr_pipeline.sources.api.blocks import PAGE_START, BlockWatch


def origin_of(url: httpx.URL) -> tuple[str, str, int | None]:
    return url.scheme, url.host, url.port


class SourceFiles(FileHost):
    """`origins` are whole addresses. `hosts` are names, with a port unless it is the usual one."""

    def __init__(
        self,
        client: httpx.Client,
        pacer: Pacer,
        watch: BlockWatch,
        origins: Iterable[str],
        hosts: Iterable[str],
    ) -> None:
        super().__init__(client, pacer)
        named = (f"{scheme}://{host}" for host in hosts for scheme in ("https", "http"))
        self._watch, self._origins = watch, {origin_of(httpx.URL(url)) for url in (*origins, *named)}

    def allows(self, url: httpx.URL) -> bool:
        return origin_of(url) in self._origins and not url.userinfo

    def fetch(self, url: str, receiver: Receiver) -> Origin:
        return super().fetch(self._checked(url), receiver)

    def may_differ(self, url: str, known: Download) -> bool:
        """Ask whether the file has changed, without fetching it. With no validator, it may have."""
        validators = {"If-None-Match": known.etag, "If-Modified-Since": known.last_modified}
        if not (headers := {name: text for name, text in validators.items() if text and text.isascii()}):
            return True
        with network_failures():
            response, deadline = self._open(self._checked(url), headers)
            try:
                if response.status_code == httpx.codes.NOT_MODIFIED:
                    return False
                self._body(response, deadline)
                if response.status_code != httpx.codes.OK:
                    raise self._failure(response)
            finally:
                deadline.when_idle(response.close)
        now = (response.headers.get("ETag"), response.headers.get("Last-Modified"))
        return now != (known.etag, known.last_modified)  # some servers ignore the condition

    def _check_redirect(self, response: httpx.Response, target: httpx.URL) -> None:
        if not self.allows(target):
            raise RecordFault(
                "foreign_host",
                f"redirected to {target.netloc.decode()}. If the source keeps its files there, add that "
                "host to `hosts` in archive.toml",
            )
        self._watch.check(target)

    def _checked(self, url: str) -> str:
        try:
            if self.allows(httpx.URL(url)):
                self._watch.check(httpx.URL(url))
                return url
        except (httpx.InvalidURL, ValueError):
            raise RecordFault("bad_url", f"{url!r} is not an address") from None
        if not url:
            raise RecordFault("no_link")
        raise RecordFault("foreign_host", f"{url} is on no host that `hosts` in archive.toml allows")

    def _body(self, response: httpx.Response, deadline: Deadline) -> Iterator[bytes]:
        """Its start is read before anything is written, so that a block page replaces no part of a file."""
        blocks, start = super()._body(response, deadline), b""
        while len(start) < PAGE_START and (block := next(blocks, None)) is not None:
            start += block
        self._watch.examine(response, start)
        return chain([start], blocks)
