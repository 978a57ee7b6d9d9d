"""Xet's content-addressed store (CAS). It decodes the binary formats, so that uploads yield real bytes."""

import re
import struct
import sys
import time
import uuid
from collections.abc import Callable, Iterator
from typing import NamedTuple

from tests.stand_ins.hub_repository import Repository, error_reply, refusal
from tests.stand_ins.messages import Reply, Request, ranged
from tests.stand_ins.service import Route

_TOKEN = "xet-stand-in-token"
_SHARD_ENTRY_BYTES = 48
CHUNK_HEADER_BYTES = 8


class Term(NamedTuple):
    """A run of chunks in one xorb."""

    xorb: str
    first: int
    end: int


class XetStore:
    def __init__(self, repository: Repository, base_url: Callable[[], str]) -> None:
        self._repository, self._base_url = repository, base_url
        self._xorbs: dict[str, list[bytes]] = {}
        self._terms: dict[str, list[Term]] = {}
        # hf_xet caches "already uploaded" per CAS URL, so a reused port must not reuse the URL.
        self._path = f"/cas/{uuid.uuid4().hex}"

    def routes(self) -> list[Route]:
        v1 = r"/cas/\w+/v1"
        declined = error_reply(404, "not offered")  # the client then uses the plain v1 routes
        return [
            Route("cas_chunk", "GET", v1 + r"/chunks/[\w-]+/\w+", lambda _: declined),
            Route("cas_xorb", "POST", v1 + r"/xorbs/default/(?P<xorb>\w+)", self._add_xorb),
            Route("cas_shard", "POST", v1 + r"/shards", self._add_shard),
            Route("cas_telemetry", "POST", r"/v1/telemetry", lambda _: Reply.json({})),
            Route("cas_declined", "GET POST", r"/cas/\w+/(?:v2|v1/xorb-grants)/.+", lambda _: declined),
            Route("cas_reconstruction", "GET", v1 + r"/reconstructions/(?P<file>\w+)", self._reconstruction),
            Route("cas_fetch", "GET", r"/cas/\w+/data/(?P<xorb>\w+)", self._fetch),
        ]

    def grant(self) -> Reply:
        url, expires = self._base_url() + self._path, int(time.time()) + 3600
        # hf_xet reads the JSON body; huggingface_hub reads the headers.
        headers = {"X-Xet-Cas-Url": url, "X-Xet-Access-Token": _TOKEN, "X-Xet-Token-Expiration": str(expires)}
        return Reply.json({"casUrl": url, "accessToken": _TOKEN, "exp": expires}, headers=headers)

    def _add_xorb(self, request: Request) -> Reply:
        admit(request)
        new = request.args["xorb"] not in self._xorbs
        self._xorbs[request.args["xorb"]] = xorb_chunks(request.body)
        return Reply.json({"was_inserted": new})

    def _add_shard(self, request: Request) -> Reply:
        admit(request)
        for xet_hash, terms in shard_files(request.body):
            if any(term.xorb not in self._xorbs for term in terms):
                raise refusal(400, "shard names a xorb that was never uploaded")
            data = b"".join(chunk for xorb, first, end in terms for chunk in self._xorbs[xorb][first:end])
            blob = self._repository.store_large(data, "xet")
            self._terms[xet_hash], self._repository.xet_hashes[blob.content_id] = terms, xet_hash
        return Reply.json({"result": 1})

    def _reconstruction(self, request: Request) -> Reply:
        admit(request)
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
        sizes = [CHUNK_HEADER_BYTES + len(chunk) for chunk in self._xorbs[xorb]]
        return {
            "url": f"{self._base_url()}{self._path}/data/{xorb}",
            "range": {"start": first, "end": end},
            "url_range": {"start": sum(sizes[:first]), "end": sum(sizes[:end]) - 1},
        }

    def _fetch(self, request: Request) -> Reply:
        data = _uncompressed_xorb(self._xorbs[request.args["xorb"]])
        return ranged(request, data, {"Content-Type": "application/octet-stream"})


def admit(request: Request) -> None:
    if request.headers.get("authorization") != f"Bearer {_TOKEN}":
        raise refusal(401, "bad Xet token")


def _uncompressed_xorb(chunks: list[bytes]) -> bytes:
    return b"".join((b"\0" + len(chunk).to_bytes(3, "little")) * 2 + chunk for chunk in chunks)


def xorb_chunks(xorb: bytes) -> list[bytes]:
    """Each chunk: version (1 byte), stored size (3), scheme (1), plain size (3), data."""
    chunks, at = [], 0
    while at < len(xorb) and xorb[at] == 0:
        size, scheme = int.from_bytes(xorb[at + 1 : at + 4], "little"), xorb[at + 4]
        data = xorb[at + CHUNK_HEADER_BYTES : at + CHUNK_HEADER_BYTES + size]
        at += CHUNK_HEADER_BYTES + size
        if scheme:
            data = _lz4_frame(data)
        chunks.append(_ungrouped(data) if scheme == 2 else data)
    return chunks


def shard_files(shard: bytes) -> Iterator[tuple[str, list[Term]]]:
    """Each file's Xet hash, and the terms that make it up."""
    at = _SHARD_ENTRY_BYTES
    while shard[at : at + 32] != b"\xff" * 32:
        file_hash, flags, count = struct.unpack_from("<32sII", shard, at)
        rows = (
            struct.unpack_from("<32s8xII", shard, at + _SHARD_ENTRY_BYTES * (n + 1)) for n in range(count)
        )
        yield _hex(file_hash), [Term(_hex(xorb), first, end) for xorb, first, end in rows]
        verification_entries, metadata_entries = count if flags >> 31 else 0, flags >> 30 & 1
        at += _SHARD_ENTRY_BYTES * (1 + count + verification_entries + metadata_entries)


def _hex(raw: bytes) -> str:
    """Xet prints a 32-byte hash as four little-endian 64-bit words."""
    return "".join(f"{word:016x}" for word in struct.unpack("<4Q", raw))


def _ungrouped(data: bytes) -> bytes:
    """Undo the grouping of bytes by their position modulo 4."""
    plain, used = bytearray(len(data)), 0
    for lane in range(4):
        count = len(range(lane, len(data), 4))
        plain[lane::4] = data[used : used + count]
        used += count
    return bytes(plain)


def _lz4_frame(frame: bytes) -> bytes:
    flags, out = frame[4], bytearray()
    at = 7 + (8 if flags & 0x08 else 0) + (4 if flags & 0x01 else 0)
    while size := int.from_bytes(frame[at : at + 4], "little"):
        block = frame[at + 4 : at + 4 + (size & 0x7FFFFFFF)]
        at += 4 + len(block) + (4 if flags & 0x10 else 0)
        if size >> 31:  # stored uncompressed
            out += block
        else:
            _append_lz4_block(out, block)
    return bytes(out)


def _append_lz4_block(out: bytearray, block: bytes) -> None:
    at = 0
    while at < len(block):
        token = block[at]
        literals, at = _lz4_length(block, at + 1, token >> 4)
        out += block[at : at + literals]
        at += literals
        if at < len(block):
            back = block[at] | block[at + 1] << 8
            length, at = _lz4_length(block, at + 2, token & 15)
            start, length = len(out) - back, length + 4
            out += (out[start : start + length] * (length // back + 1))[:length]


def _lz4_length(block: bytes, at: int, length: int) -> tuple[int, int]:
    more = length == 15
    while more:
        length, more, at = length + block[at], block[at] == 255, at + 1
    return length, at
