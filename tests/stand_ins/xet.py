"""Downloads from Xet's store."""

import re
import sys

from gr_pipeline.sandbox.hub import xet, xet_format
from gr_pipeline.sandbox.hub.errors import refusal
from gr_pipeline.sandbox.service import Route
from tests.stand_ins.messages import Reply, Request, ranged


class XetStore(xet.XetStore):
    def routes(self) -> list[Route]:
        v1 = r"/cas/\w+/v1"
        return [
            *super().routes(),
            Route("cas_reconstruction", "GET", v1 + r"/reconstructions/(?P<file>\w+)", self._reconstruction),
            Route("cas_fetch", "GET", r"/cas/\w+/data/(?P<xorb>\w+)", self._fetch),
        ]

    def _reconstruction(self, request: Request) -> Reply:
        xet.admit(request)
        if request.args["file"] not in self._terms:
            raise refusal(404, "unknown file")
        wanted = re.fullmatch(r"bytes=(\d+)-(\d+)", request.headers.get("range", ""))
        low, high = (int(wanted[1]), int(wanted[2])) if wanted else (0, sys.maxsize)
        terms: list[dict[str, object]] = []
        edges: dict[str, list[int]] = {}
        offset = position = 0
        for xorb, first, end in self._terms[request.args["file"]]:
            length = sum(map(len, self._xorbs[xorb][first:end]))
            if position + length > low and position <= high:
                offset = offset if terms else low - position
                terms.append({"hash": xorb, "unpacked_length": length, "range": {"start": first, "end": end}})
                edges.setdefault(xorb, []).extend((first, end))
            position += length
        if not terms:
            raise refusal(416, "range starts past the end")
        # One span per xorb: overlapping spans crash the client.
        sources = {xorb: [self._source(xorb, min(ends), max(ends))] for xorb, ends in edges.items()}
        return Reply.json({"offset_into_first_range": offset, "terms": terms, "fetch_info": sources})

    def _source(self, xorb: str, first: int, end: int) -> dict[str, object]:
        sizes = [xet_format.CHUNK_HEADER_BYTES + len(chunk) for chunk in self._xorbs[xorb]]
        return {
            "url": f"{self._base_url()}{self._path}/data/{xorb}",
            "range": {"start": first, "end": end},
            "url_range": {"start": sum(sizes[:first]), "end": sum(sizes[:end]) - 1},
        }

    def _fetch(self, request: Request) -> Reply:
        data = _uncompressed_xorb(self._xorbs[request.args["xorb"]])
        return ranged(request, data, {"Content-Type": "application/octet-stream"})


def _uncompressed_xorb(chunks: list[bytes]) -> bytes:
    return b"".join((b"\0" + len(chunk).to_bytes(3, "little")) * 2 + chunk for chunk in chunks)
