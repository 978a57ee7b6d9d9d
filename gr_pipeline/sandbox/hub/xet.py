"""Xet's content-addressed store (CAS)."""

import re
import sys
import time
import uuid
from collections.abc import Callable

from gr_pipeline.sandbox.hub import xet_format
from gr_pipeline.sandbox.hub.errors import error_reply, refusal
from gr_pipeline.sandbox.hub.repository import Repository
from gr_pipeline.sandbox.messages import Reply, Request, ranged
from gr_pipeline.sandbox.service import Route

_TOKEN = "xet-stand-in-token"


class XetStore:
    def __init__(self, repository: Repository, base_url: Callable[[], str]) -> None:
        self._repository, self._base_url = repository, base_url
        self._xorbs: dict[str, list[bytes]] = {}
        self._terms: dict[str, list[xet_format.Term]] = {}
        # hf_xet caches "already uploaded" per CAS URL, so a reused port must not reuse the URL.
        self._path = f"/cas/{uuid.uuid4().hex}"

    def routes(self) -> list[Route]:
        v1 = r"/cas/\w+/v1"
        declined = error_reply(404, "not offered")  # the client then uses the plain v1 routes
        return [
            Route("cas_chunk", "GET", v1 + r"/chunks/[\w-]+/\w+", lambda _: declined),
            Route("cas_xorb", "POST", v1 + r"/xorbs/default/(?P<xorb>\w+)", self._add_xorb),
            Route("cas_shard", "POST", v1 + r"/shards", self._add_shard),
            Route("cas_reconstruction", "GET", v1 + r"/reconstructions/(?P<file>\w+)", self._reconstruction),
            Route("cas_fetch", "GET", r"/cas/\w+/data/(?P<xorb>\w+)", self._fetch),
            Route("cas_telemetry", "POST", r"/v1/telemetry", lambda _: Reply.json({})),
            Route("cas_declined", "GET POST", r"/cas/\w+/(?:v2|v1/xorb-grants)/.+", lambda _: declined),
        ]

    def grant(self) -> Reply:
        url, expires = self._base_url() + self._path, int(time.time()) + 3600
        # hf_xet reads the JSON body; huggingface_hub reads the headers.
        headers = {"X-Xet-Cas-Url": url, "X-Xet-Access-Token": _TOKEN, "X-Xet-Token-Expiration": str(expires)}
        return Reply.json({"casUrl": url, "accessToken": _TOKEN, "exp": expires}, headers=headers)

    def _add_xorb(self, request: Request) -> Reply:
        _admit(request)
        new = request.args["xorb"] not in self._xorbs
        self._xorbs[request.args["xorb"]] = xet_format.xorb_chunks(request.body)
        return Reply.json({"was_inserted": new})

    def _add_shard(self, request: Request) -> Reply:
        _admit(request)
        for xet_hash, terms in xet_format.shard_files(request.body):
            if any(term.xorb not in self._xorbs for term in terms):
                raise refusal(400, "shard names a xorb that was never uploaded")
            data = b"".join(chunk for xorb, first, end in terms for chunk in self._xorbs[xorb][first:end])
            blob = self._repository.store_large(data, "xet")
            self._terms[xet_hash], self._repository.xet_hashes[blob.content_id] = terms, xet_hash
        return Reply.json({"result": 1})

    def _reconstruction(self, request: Request) -> Reply:
        _admit(request)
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
        data = xet_format.uncompressed_xorb(self._xorbs[request.args["xorb"]])
        return ranged(request, data, {"Content-Type": "application/octet-stream"})


def _admit(request: Request) -> None:
    if request.headers.get("authorization") != f"Bearer {_TOKEN}":
        raise refusal(401, "bad Xet token")
