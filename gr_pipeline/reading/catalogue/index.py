"""The search index: for each term, the ranks of its GRs, in files small enough to fetch while typing.

A term is a folded word, `#` and a code, `@` and a department, or `%` and the figures of a number. Terms are
sorted and cut into files, so those with one prefix lie together. A prefix that spans more than two files has
a file of its own.
"""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, pairwise
from operator import sub

from pydantic_core import to_json

from gr_pipeline.reading.catalogue.entries import Entry
from gr_pipeline.reading.catalogue.files import SiteFiles
from gr_pipeline.values import fold, words

FILE_BYTES = 24_000  # before compression; a term that is larger gets a file to itself
_LONGEST_TERM = 60  # assets/search.js cuts a word at the same length
_PLAIN_CODE = re.compile("[0-9]{1,60}")  # needs no folding
_FIGURE, _INITIAL = re.compile("[1-9][0-9]*"), re.compile(r"[^\W_]")
_BEYOND_U_FFFF = re.compile("[\U00010000-\U0010ffff]")
_LAST = "\U0010ffff"


class SearchIndex:
    """The terms of a list of GRs. A GR's rank is its place in that list."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        self._ranks: dict[str, list[int]] = defaultdict(list)
        # Folding is slow and the same pieces recur, so each is folded once, after its GRs are known.
        by_piece: dict[str, list[int]] = defaultdict(list)
        for rank, entry in enumerate(entries):
            for piece in f"{entry.title} {entry.subject} {entry.number}".split():
                by_piece[piece].append(rank)
            code = (
                entry.code
                if _PLAIN_CODE.fullmatch(entry.code)
                else "".join(_terms(entry.code.replace("-", " ")))
            )
            self._ranks[f"#{code}"].append(rank)
            self._ranks[f"@{entry.department}"].append(rank)
            if "/" in entry.number:
                self._ranks[_number_term(entry.number)].append(rank)
        while by_piece:
            piece, ranks = by_piece.popitem()
            for term in _terms(piece):
                self._ranks[term] += ranks
        for ranks in self._ranks.values():
            ranks[:] = sorted(set(ranks)) if len(ranks) > 1 else ranks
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
    kept = (_BEYOND_U_FFFF.sub("", word) for word in words(text))
    return [word[:_LONGEST_TERM] for word in kept if word]


def _number_term(number: str) -> str:
    """Its figures and its first letter, on which nearly all spellings of a number agree."""
    folded = fold(number)
    initial = _INITIAL.search(folded)
    return f"%{'.'.join(_FIGURE.findall(folded))}/{initial[0] if initial else ''}"


def _gaps(ranks: Sequence[int]) -> list[int]:
    return list(map(sub, ranks, chain((0,), ranks)))


def _broad_prefixes(starts: Iterable[str]) -> list[str]:
    """Those with which two files in a row begin. Departments and figures are only looked up whole."""
    prefixes = {
        one[:end]
        for one, other in pairwise(starts)
        for end in range(1, len(one) + 1)
        if one[:end] == other[:end]
    }
    return sorted(prefix for prefix in prefixes if prefix != "#" and prefix[0] not in "@%")
