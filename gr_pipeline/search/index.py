"""Reads the index, whose files `search` and the site share. Each file is gzipped.

A GR's rank is its place among all GRs, newest first. A term is a word's stem, `#` and a code, `@` and a
department, `%` and the figures of a number, or `~` and a sound.

    summary      JSON: counts, the number of GRs on each day, and where each shard begins
    shards/N     a line of JSON for some terms in a row, then the postings of the rarer ones
    lists/HEX    the postings of a common term, under its UTF-8 bytes in hexadecimal
    rows/N       JSON: ROWS_A_FILE GRs, counted from the last rank so that new GRs change few files
    cited, departments   a byte for each GR
    spelling/HEX JSON: the words with one first letter, to suggest from
    ../text/     lines of JSON: the texts of TEXTS_A_FILE GRs, their translations, and how each was read.
                 A row says where its own are

The JSON has a byte for each character: ASCII, and above it the Devanagari block. Any other character is
escaped. That is a sixth smaller than UTF-8 once gzipped, and twice as quick to pack.

Postings are a byte for each GR, and then the gaps between their ranks as varints. The byte says how the GR
has the term: in which forms (four bits), and at a level from 0 to 3 in its heading and in its body.
How a GR has a very common term says little, so its list has two bits for every GR, the lowest first: 0 if
the GR lacks it, 1 for its body only, and 2 for its heading.
"""

import codecs
import gzip
import json
import re
import zlib
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import date
from functools import cache, cached_property, lru_cache
from itertools import accumulate, chain, compress
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import BadZipFile

from pydantic_core import from_json, to_json

from gr_pipeline.errors import WorkspaceError

FORMS_SHIFT, HEADING_SHIFT = 4, 2
LEVELS_MASK, BODY_MASK = 0b1111, 0b11
ROWS_A_FILE = 16
TEXTS_A_FILE = 12
COMMON = 3000  # a term that so many GRs have gets a file of its own
VERY_COMMON = 20_000
EPOCH = date(1970, 1, 1).toordinal()
_MOST_SHARDS = 6  # read for one prefix
_DENSE_STRENGTHS = (0, 0b1111_00_10, 0b1111_10_10, 0)  # any form, at middling levels
_DENSE_TABLES = [bytes(_DENSE_STRENGTHS[byte >> shift & 3] for byte in range(256)) for shift in (0, 2, 4, 6)]
_LONG_VARINT = re.compile(rb"([\x80-\xff][\x80-\xff]*[\x00-\x7f])")
_ALPHABET = "".join(map(chr, [*range(0x80), *range(0x900, 0x980)]))
_TO_BYTES = codecs.charmap_build(_ALPHABET)
Row = dict[str, Any]


class DamagedIndex(WorkspaceError):
    """A file of the cache is missing or cut short."""


class Link(NamedTuple):
    """Another term that a reader may mean."""

    term: str
    word: str
    grs: int
    weight: int  # in hundredths


class Entry(NamedTuple):
    """A term of the index."""

    term: str
    word: str  # its commonest form
    grs: int
    links: list[Link]


class Hits(NamedTuple):
    """The GRs that have a term, and how each has it."""

    ranks: list[int]
    strengths: bytes


class _Shard:
    def __init__(self, content: bytes) -> None:
        header, _, self._postings = content.partition(b"\n")
        self._columns = _decoded(header)
        self.terms: list[str] = self._columns["terms"]

    def entry(self, term: str) -> Entry:
        place = bisect_left(self.terms, term)
        if self.terms[place : place + 1] != [term]:
            return Entry(term, term, 0, [])
        links = [Link(*link) for link in self._columns["links"].get(term, ())]
        return Entry(term, self._columns["words"][place], self._columns["grs"][place], links)

    def postings(self, term: str) -> bytes:
        place, sizes = bisect_left(self.terms, term), self._columns["sizes"]
        start = sum(sizes[:place])
        return self._postings[start : start + sizes[place]]


class Index:
    """One build of the index."""

    def __init__(self, folder: Path, texts: Path) -> None:
        self.folder, self.text_folder = folder, texts
        self.summary: dict[str, Any] = read_json(folder / "summary.gz")
        self.total: int = self.summary["total"]
        self._shard = cache(lambda number: _Shard(_read(folder / f"shards/{number}.gz")))
        self._rows = lru_cache(256)(lambda number: read_json(folder / f"rows/{number}.gz"))
        self._texts = lru_cache(32)(lambda name: _read(texts / f"{name}.gz").split(b"\n"))

    def entry(self, term: str) -> Entry:
        return self._shard_of(term).entry(term)

    def near(self, prefix: str) -> list[Entry]:
        """The terms that begin so, and their neighbours."""
        first, last = self._shard_number(prefix), self._shard_number(prefix + "\uffff")
        shards = map(self._shard, range(first, min(last + 1, first + _MOST_SHARDS)))
        return [shard.entry(term) for shard in shards for term in shard.terms]

    def postings(self, term: str, grs: int) -> Hits:
        """`grs` is the number of GRs that have the term."""
        if not grs:
            return Hits([], b"")
        if grs >= self.summary["common"]:
            content = _read(self.folder / f"lists/{term.encode().hex()}.gz")
        else:
            content = self._shard_of(term).postings(term)
        if grs >= self.summary["very_common"]:
            return _dense_hits(content)
        return Hits(list(accumulate(_varints(content[grs:]))), content[:grs])

    def ranks(self, term: str) -> list[int]:
        return self.postings(term, self.entry(term).grs).ranks

    def row(self, rank: int) -> Row:
        number, place = divmod(self.total - 1 - rank, self.summary["rows_a_file"])
        row: Row = self._rows(number)[place]
        return row

    def texts(self, row: Row) -> list[str]:
        """A GR's text and its English translation, where it has them. Form feeds part the pages."""
        if "text" not in row:
            return []
        name, place = row["text"]
        lines = self._texts(name)
        text, english, _ = lines[place :: len(lines) // 3]
        return list(filter(None, (_decoded(text), _decoded(english))))

    def words_with_initial(self, letter: str) -> list[tuple[str, int]]:
        if letter not in self.summary["initials"]:
            return []
        return list(read_json(self.folder / f"spelling/{letter.encode().hex()}.gz"))

    @cached_property
    def cited(self) -> bytes:
        """By how many GRs each is cited, up to 255."""
        return _read(self.folder / "cited.gz")

    @cached_property
    def departments(self) -> bytes:
        """The place of each GR's department in the summary's list."""
        return _read(self.folder / "departments.gz")

    def between(self, since: date | None, until: date | None) -> range:
        """The ranks of the GRs of these days. With neither day, the undated ones too."""
        if not (since or until):
            return range(self.total)
        ages, starts = self._days
        first = bisect_left(ages, EPOCH - (until or date.max).toordinal())
        after = bisect_right(ages, EPOCH - (since or date.min).toordinal())
        return range(starts[first], starts[after])

    def by_year(self, ranks: Iterable[int]) -> dict[str, int]:
        """How many of these GRs each year has, newest first. Years without any are left out."""
        ranks = sorted(ranks)
        counts = {
            year: bisect_left(ranks, end) - bisect_left(ranks, start)
            for year, start, end in self.summary["years"]
        }
        return {year: count for year, count in counts.items() if count}

    def by_department(self, ranks: Iterable[int]) -> dict[str, int]:
        """How many of these GRs each department has, the one with most first."""
        counts, codes = Counter(map(self.departments.__getitem__, ranks)), self.summary["departments"]
        return {codes[place]: count for place, count in counts.most_common() if place < len(codes)}

    @cached_property
    def _days(self) -> tuple[list[int], list[int]]:
        """Each day, counted back from 1970, and its first rank."""
        return list(accumulate(self.summary["day_gaps"])), [0, *accumulate(self.summary["day_counts"])]

    def _shard_number(self, term: str) -> int:
        return bisect_right(self.summary["starts"], term) - 1

    def _shard_of(self, term: str) -> _Shard:
        return self._shard(self._shard_number(term))


def _dense_hits(content: bytes) -> Hits:
    by_rank = bytearray(4 * len(content))
    for place, table in enumerate(_DENSE_TABLES):
        by_rank[place::4] = content.translate(table)
    return Hits(list(compress(range(len(by_rank)), by_rank)), bytes(by_rank.translate(None, b"\0")))


def _varints(content: bytes) -> Iterable[int]:
    """Most gaps are one byte, and need no decoding."""
    stretches: list[Any] = _LONG_VARINT.split(content)
    stretches[1::2] = map(_long_varint, stretches[1::2])
    return chain.from_iterable(stretches)


@cache
def _long_varint(content: bytes) -> tuple[int]:
    return (sum((byte & 127) << 7 * place for place, byte in enumerate(content)),)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (FileNotFoundError, EOFError, ValueError, zlib.error, BadZipFile):
        raise DamagedIndex(f"The search index was damaged at {path}.") from None


def _read(path: Path) -> bytes:
    with reading(path):
        return zlib.decompress(path.read_bytes(), wbits=31)


def read_json(path: Path) -> Any:
    return _decoded(_read(path))


def _decoded(content: bytes) -> Any:
    return from_json(codecs.charmap_decode(content, "strict", _ALPHABET)[0], cache_strings=False)


def encoded(value: object) -> bytes:
    """The value as the index's JSON."""
    return codecs.charmap_encode(to_json(value).decode(), "json-escape", _TO_BYTES)[0]


def _escaped(error: Any) -> tuple[str, int]:
    return json.dumps(error.object[error.start : error.end])[1:-1], error.end


codecs.register_error("json-escape", _escaped)


def write_packed(path: Path, content: bytes, level: int = 6) -> None:
    path.write_bytes(gzip.compress(content, level, mtime=0))
