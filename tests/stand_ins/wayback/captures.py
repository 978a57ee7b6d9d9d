"""Captures, the sorted index that finds them, and its answers to CDX queries."""

import base64
import gzip
import hashlib
import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import islice
from urllib.parse import quote, quote_plus, unquote, unquote_plus

from gr_pipeline.sandbox.server import Fields
from tests.stand_ins.messages import Refusal, Reply

COLUMNS = ("urlkey", "timestamp", "original", "mimetype", "statuscode", "digest", "length")
_PARAMETERS = {
    "url",
    "matchType",
    "output",
    "fl",
    "filter",
    "from",
    "to",
    "limit",
    "showResumeKey",
    "resumeKey",
}
_Row = tuple[str, ...]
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


def search(index: CaptureIndex, query: Fields, visible: Callable[[Capture], bool]) -> Reply:
    if query.keys() - _PARAMETERS:  # such as `page` or `collapse`, with which the real server leaves rows out
        raise _bad_query(f"the stand-in does not imitate {sorted(query.keys() - _PARAMETERS)}")
    names = query["fl"].split(",") if query.get("fl") else list(COLUMNS)
    columns = [_column(name) for name in names]
    filters = [_filter(text) for text in query.every("filter")]
    rows = (row for row in _rows(index, query, visible) if all(accepts(row) for accepts in filters))
    if not re.fullmatch(r"-?\d{1,9}", query.get("limit", "0")):
        raise _bad_query("limit must be a number")
    limit = int(query.get("limit", "0"))
    found = list(islice(rows, limit)) if limit > 0 else list(rows)[limit:]
    table = [[row[column] for column in columns] for row in found]
    if query.get("showResumeKey") == "true" and limit > 0 and next(rows, None):
        # The real server builds the key from the columns asked for, so it can lack the URL.
        key, timestamp = found[-1][:2]
        table += [[], [quote_plus(f"{key if 'urlkey' in names else '-'} {timestamp}")]]
    if query.get("output") == "json":
        return Reply.json([names, *table] if table else [])
    return Reply(200, "".join(" ".join(row) + "\n" for row in table), {"Content-Type": "text/plain"})


def _rows(index: CaptureIndex, query: Fields, visible: Callable[[Capture], bool]) -> Iterator[_Row]:
    url = query.get("url", "")
    match_type = query.get("matchType", "prefix" if url.endswith("*") else "exact")
    if not url or match_type not in ("exact", "prefix"):
        raise _bad_query("url is required, and matchType must be exact or prefix")
    wanted = url_key(url.removesuffix("*"))
    last_key, _, last_timestamp = unquote_plus(query.get("resumeKey", "")).partition(" ")
    earliest, latest = query.get("from", ""), query.get("to", "").ljust(14, "9")
    exact = ((wanted, capture) for capture in index.of(wanted))
    for key, capture in exact if match_type == "exact" else index.under(wanted, last_key):
        seen = last_key in (key, "-") and capture.timestamp <= last_timestamp
        if not seen and visible(capture) and earliest <= capture.timestamp <= latest:
            details = (capture.mimetype, capture.status, capture.digest, str(capture.length))
            yield (key, capture.timestamp, capture.url, *details)


def _filter(text: str) -> Callable[[_Row], bool]:
    name, _, expression = text.removeprefix("!").partition(":")
    column, negated = _column(name), text.startswith("!")
    try:
        pattern = re.compile(expression)
    except re.error:
        raise _bad_query(f"bad filter {text}") from None
    return lambda row: bool(pattern.fullmatch(row[column])) != negated


def _column(name: str) -> int:
    if name not in COLUMNS:
        raise _bad_query(f"no field is called {name}")
    return COLUMNS.index(name)


def _bad_query(reason: str) -> Refusal:
    return Refusal(Reply(400, reason, {"Content-Type": "text/plain"}))
