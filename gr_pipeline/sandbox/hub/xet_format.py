"""Xet's binary formats, decoded so that an upload really yields the file's bytes."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

_SHARD_ENTRY_BYTES = 48
CHUNK_HEADER_BYTES = 8


class Term(NamedTuple):
    """A run of chunks in one xorb."""

    xorb: str
    first: int
    end: int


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
