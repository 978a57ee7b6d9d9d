"""Requests as they are logged, and replies that can be late, cut, endless or part of a file."""

from __future__ import annotations

import math
import re
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from gr_pipeline.sandbox import server

_CHUNK_BYTES = 1 << 20
_LOGGED_BYTES = 4096


@dataclass
class Request(server.Request):
    time: float = field(default_factory=time.monotonic)

    def shed_bulk(self) -> None:
        """Keep the log of a long crawl small: view states and uploads would fill memory."""
        if len(self.body) > _LOGGED_BYTES:
            self.body = b""
            self.form.update(
                {name: text[:64] for name, text in self.form.items() if len(text) > _LOGGED_BYTES}
            )


@dataclass(frozen=True)
class FileSpan:
    """Part of a file on disk, sent without being held in memory."""

    path: Path
    start: int
    length: int

    def __len__(self) -> int:
        return self.length

    def chunks(self) -> Iterator[bytes]:
        with self.path.open("rb") as file:
            file.seek(self.start)
            left = self.length
            while left and (chunk := file.read(min(left, _CHUNK_BYTES))):
                left -= len(chunk)
                yield chunk


@dataclass(frozen=True)
class Reply(server.Reply):
    body: bytes | str | FileSpan = b""
    hang_up: bool = False  # close the connection without a word
    cut_after: int | None = None  # promise the whole body, send this much, close
    pause: float = 0.0
    padded_to: float = 0  # spaces follow the body up to this length, which may be infinite
    drip: float = 0.0  # real seconds between the bytes of the body
    header_drip: float = 0.0  # likewise for a header that never ends
    from_real: Callable[[Reply], Reply] | None = None  # a fault that spoils the true reply

    @property
    def content(self) -> bytes:
        if isinstance(self.body, FileSpan):
            return b"".join(self.body.chunks())
        return self.body.encode() if isinstance(self.body, str) else self.body

    @property
    def length(self) -> float:
        return max(len(self.body if isinstance(self.body, FileSpan) else self.content), self.padded_to)

    def chunks(self) -> Iterator[bytes]:
        """The body and its padding, never all in memory."""
        sent = 0
        for chunk in self.body.chunks() if isinstance(self.body, FileSpan) else [self.content]:
            sent += len(chunk)
            yield chunk
        while sent < self.padded_to:
            yield b" " * int(min(self.padded_to - sent, _CHUNK_BYTES))
            sent += _CHUNK_BYTES

    def with_headers(self, headers: Mapping[str, str]) -> Reply:
        return replace(self, headers={**self.headers, **headers})

    @classmethod
    def of(cls, reply: server.Reply) -> Reply:
        return cls(**vars(reply))

    @classmethod
    def redirect(cls, location: str, status: int = 302) -> Reply:
        return cls(status, headers={"Location": location})

    @classmethod
    def dropped(cls) -> Reply:
        return cls(hang_up=True)

    @classmethod
    def cut(cls, after: int) -> Reply:
        """The real reply, with the connection lost after `after` bytes of its body."""
        return cls(from_real=lambda real: replace(real, cut_after=after))

    @classmethod
    def slow(cls, seconds: float) -> Reply:
        """The real reply, late."""
        return cls(from_real=lambda real: replace(real, pause=seconds))

    @classmethod
    def dripping(cls, every: float = 0.3) -> Reply:
        """The real reply and then spaces, one byte at a time and without end."""
        return cls(from_real=lambda real: replace(real, drip=every, padded_to=math.inf))

    @classmethod
    def dripping_headers(cls, every: float = 0.3) -> Reply:
        """A status line, then a header that grows one byte at a time and without end."""
        return cls(header_drip=every)

    @classmethod
    def huge(cls, size: float = math.inf) -> Reply:
        """The real reply, padded with spaces to a declared `size`, or by default without end."""
        return cls(from_real=lambda real: replace(real, padded_to=size))

    @classmethod
    def edited(cls, edit: Callable[[bytes], bytes]) -> Reply:
        """The real reply with another body, and a Content-Length that agrees with it."""
        return cls(from_real=lambda real: replace(real, body=edit(real.content)))


class Refusal(Exception):
    """Raised to leave a route early with a reply."""

    def __init__(self, reply: Reply) -> None:
        super().__init__(reply.status)
        self.reply = reply


def whole(source: bytes | Path) -> bytes | FileSpan:
    return FileSpan(source, 0, source.stat().st_size) if isinstance(source, Path) else source


def ranged(request: Request, source: bytes | Path, headers: Mapping[str, str]) -> Reply:
    """Serve a file, or the part of it that Range and If-Range ask for."""
    body, headers = whole(source), {**headers, "Accept-Ranges": "bytes"}
    wanted = re.fullmatch(r"bytes=(?:(\d+)-(\d*)|-(\d+))", request.headers.get("range", ""))
    validator = request.headers.get("if-range")
    if not wanted or validator not in (None, headers.get("ETag"), headers.get("Last-Modified")):
        return Reply(200, body, headers)
    size = len(body)
    first = int(wanted[1]) if wanted[1] else max(size - int(wanted[3]), 0)
    end = min(int(wanted[2]) + 1, size) if wanted[2] else size
    if first >= end:
        return Reply(416, b"", {"Content-Range": f"bytes */{size}"})
    part = FileSpan(source, first, end - first) if isinstance(source, Path) else source[first:end]
    return Reply(206, part, {**headers, "Content-Range": f"bytes {first}-{end - 1}/{size}"})
