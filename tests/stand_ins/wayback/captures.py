"""Captures, and the sorted index that finds them."""

import base64
import gzip
import hashlib
import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from urllib.parse import quote, unquote

TIMESTAMP_FORMAT = "%Y%m%d%H%M%S"
_URL = re.compile(r"(?:https?:/+)?(?:www\.)?([^/:]*)(?::(\d+))?/?(.*)", re.DOTALL)


def url_key(url: str) -> str:
    """The index's form of a URL: no scheme, `www`, default port or case, and the host reversed."""
    parts = _URL.fullmatch(url.lower())
    assert parts  # every part of the pattern is optional
    host, port, path = parts.groups()
    port = "" if port in (None, "80", "443") else f":{port}"
    return f"{','.join(reversed(host.split('.')))}{port})/{quote(unquote(path), safe='/()?=&,').lower()}"


def digest_of(body: bytes) -> str:
    return base64.b32encode(hashlib.sha1(body).digest()).decode()


def as_stored(body: bytes, compressed: bool) -> bytes:
    return gzip.compress(body, mtime=0) if compressed else body


@dataclass(frozen=True, slots=True)
class Capture:
    url: str
    timestamp: str
    body: bytes = field(repr=False)
    status: str
    mimetype: str
    digest: str
    lagging: bool = False  # made while the index was behind
    hidden_until: float | None = None  # on the service's clock
    location: str = ""  # where an archived redirect leads
    compressed: bool = False  # the site sent it with gzip, and it is stored and replayed so

    @property
    def moment(self) -> datetime:
        return datetime.strptime(self.timestamp, TIMESTAMP_FORMAT).replace(tzinfo=UTC)

    @property
    def length(self) -> int:
        """The size of the compressed record, which is never the size of the file."""
        return len(self.body) * 92 // 100


class CaptureIndex:
    def __init__(self) -> None:
        self.captures: list[Capture] = []
        self._by_key: dict[str, list[Capture]] = {}
        self._keys: list[str] = []
        self._keys_sorted = True

    def add(self, capture: Capture) -> None:
        key = url_key(capture.url)
        if key not in self._by_key:
            self._keys.append(key)
            self._keys_sorted = False
        self.captures.append(capture)
        self._by_key.setdefault(key, []).append(capture)
        self._by_key[key].sort(key=lambda each: each.timestamp)

    def remove(self, capture: Capture) -> None:
        self._by_key[url_key(capture.url)].remove(capture)
        self.captures.remove(capture)

    def of(self, key: str) -> list[Capture]:
        return list(self._by_key.get(key, ()))

    def under(self, prefix: str, start: str = "") -> Iterator[tuple[str, Capture]]:
        """Captures whose key has the prefix, in order, from the key `start` on."""
        if not self._keys_sorted:
            self._keys.sort()
            self._keys_sorted = True
        for at in range(bisect_left(self._keys, max(prefix, start)), len(self._keys)):
            key = self._keys[at]
            if not key.startswith(prefix):
                return
            for capture in self._by_key[key]:
                yield key, capture
