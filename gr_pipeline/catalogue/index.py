"""The search index: for each term, the ranks of its GRs, in files small enough to fetch while typing.

A term is a folded word, `#` and a code, or `@` and a department. Terms are sorted and cut into files, so
those with one prefix lie together. A prefix that spans more than two files has a file of its own.
"""

from array import array
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, pairwise
from operator import sub

from pydantic_core import to_json

from gr_pipeline.catalogue.entries import Entry
from gr_pipeline.catalogue.files import SiteFiles
from gr_pipeline.domain.text import words

FILE_BYTES = 24_000  # before compression; a term that is larger gets a file to itself
_LONGEST_TERM = 60  # assets/search.js cuts a word at the same length
_LAST = "\U0010ffff"


class SearchIndex:
    """The terms of a list of GRs. A GR's rank is its place in that list."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        self._ranks: dict[str, array[int]] = defaultdict(lambda: array("I"))
        terms_of = lru_cache(maxsize=1 << 17)(_terms)  # most of the text is a few thousand words
        for rank, entry in enumerate(entries):
            pieces = f"{entry.title} {entry.subject} {entry.number}".split()
            code = "".join(_terms(entry.code.replace("-", " ")))
            for term in {f"#{code}", f"@{entry.department}", *chain.from_iterable(map(terms_of, pieces))}:
                self._ranks[term].append(rank)
        self._terms = sorted(self._ranks)

    def finds(self, query: str) -> bool:
        return bool(set.intersection(*map(self._starting_with, _terms(query))))

    def write(self, files: SiteFiles) -> None:
        starts = []
        for number, (first, content) in enumerate(self._files()):
            starts.append(first)
            files.data(f"terms/{number}", content)
        broad = _broad_prefixes(starts)
        for number, prefix in enumerate(broad):
            files.data(f"broad/{number}", to_json(_gaps(sorted(self._starting_with(prefix)))))
        vocabulary = self._vocabulary()
        for number, counts in enumerate(vocabulary.values()):
            files.data(f"spelling/{number}", to_json(counts))
        files.data("contents", to_json({"starts": starts, "broad": broad, "letters": [*vocabulary]}))

    def _starting_with(self, prefix: str) -> set[int]:
        span = self._terms[bisect_left(self._terms, prefix) : bisect_right(self._terms, prefix + _LAST)]
        return set(chain.from_iterable(self._ranks[term] for term in span))

    def _files(self) -> Iterator[tuple[str, bytes]]:
        first, size = "", 0
        pending: list[bytes] = []
        for term in self._terms:
            item = to_json((term, _gaps(self._ranks[term])))
            if pending and size + len(item) > FILE_BYTES:
                yield first, b"[%s]" % b",".join(pending)
                first, size, pending = term, 0, []
            pending.append(item)
            size += len(item)
        yield first, b"[%s]" % b",".join(pending)

    def _vocabulary(self) -> dict[str, list[tuple[str, int]]]:
        """The words that may be suggested, by first letter, each with its number of GRs."""
        by_letter = defaultdict(list)
        for term in self._terms:
            if term[0].isalpha() and len(term) > 2:
                by_letter[term[0]].append((term, len(self._ranks[term])))
        return by_letter


def _terms(text: str) -> list[str]:
    """The words, without characters beyond U+FFFF, which JavaScript would sort in another order."""
    kept = (word if word.isascii() else "".join(c for c in word if c <= "\uffff") for word in words(text))
    return [word[:_LONGEST_TERM] for word in kept if word]


def _gaps(ranks: Sequence[int]) -> list[int]:
    return list(map(sub, ranks, chain((0,), ranks)))


def _broad_prefixes(starts: Iterable[str]) -> list[str]:
    """Those with which two files in a row begin. Departments are only ever looked up whole."""
    prefixes = {
        one[:end]
        for one, other in pairwise(starts)
        for end in range(1, len(one) + 1)
        if one[:end] == other[:end]
    }
    return sorted(prefix for prefix in prefixes if prefix != "#" and prefix[0] != "@")
