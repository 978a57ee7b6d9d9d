"""Chooses the sentence of a GR that shows best why it was found."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, compress, count
from typing import NamedTuple

from gr_pipeline.search.analyser import join_budget_heads, pieces_of, rough, term_of, words_of

# A full stop after a short word is taken for an abbreviation's, as in प्र.क्र. or Rs.
# A table's row ends with a bar.
_END = re.compile(r"([.?।|\f](?:(?<=[^\s.]{4}[.?।])\s|(?<=आहे\.)\s|(?<=\|)\n|(?<=\f)))")
_MOST_WORDS, _WORDS_BEFORE = 32, 8
_MOST_TRIED = 4


class Piece(NamedTuple):
    """What stands between two spaces."""

    text: str
    is_marked: bool


def best_sentence(texts: list[str], terms: list[set[str]]) -> list[Piece]:
    """The stretch with most of the words. A text's first sentence is its subject, so another is preferred."""
    beginnings = [re.compile("|".join(map(_beginning, its))) for its in terms]
    likely = []
    for text in texts:
        sentences = _END.sub("\\1\0", text.replace("\0", " "))
        plain = rough(sentences).split("\0")
        counts = Counter(chain.from_iterable(_places(beginning, plain) for beginning in beginnings))
        for place, sentence in enumerate(sentences.split("\0")):
            if place in counts:
                likely.append((counts[place], place > 0, sentence))
        if any(words == len(terms) and is_later for words, is_later, _ in likely):
            break
    likely.sort(key=lambda it: it[:2], reverse=True)
    best: list[Piece] = []
    most = 0
    for words, _, sentence in likely[:_MOST_TRIED]:
        if words > most:
            found, pieces = _best_stretch(sentence, terms, beginnings)
            if found > most:
                most, best = found, pieces
    return best


def _beginning(term: str) -> str:
    """What every form of a term has, as a pattern. A budget head may have spaces after its first half."""
    length = 4 if term[0].isdecimal() else max(len(term) - 1, 3)
    return re.escape(rough(term)[:length])


def _places(beginning: re.Pattern[str], plain: list[str]) -> Iterator[int]:
    return compress(count(), map(beginning.search, plain))


def _best_stretch(
    sentence: str, terms: list[set[str]], beginnings: list[re.Pattern[str]]
) -> tuple[int, list[Piece]]:
    pieces = [piece for piece in pieces_of(sentence) if piece != "|"]
    plain = rough("\0".join(pieces)).split("\0")
    hits = {}
    for at in sorted({at for beginning in beginnings for at in _places(beginning, plain)}):
        words = words_matched(pieces[at], terms)
        if words:
            hits[at] = words
    most = start = 0
    for first in hits:
        begin = max(min(first - _WORDS_BEFORE, len(pieces) - _MOST_WORDS), 0)
        found = len(set().union(*(hits.get(at, ()) for at in range(begin, begin + _MOST_WORDS))))
        if found > most:
            most, start = found, begin
    end = min(start + _MOST_WORDS, len(pieces))
    shown = [Piece(pieces[at], at in hits) for at in range(start, end)]
    if start:
        shown.insert(0, Piece("…", False))
    if end < len(pieces):
        shown.append(Piece("…", False))
    return most, shown


def words_matched(piece: str, terms: list[set[str]]) -> set[int]:
    """The places of the query's words that a piece of text has."""
    its = set(map(term_of, words_of(join_budget_heads(piece))))
    return {place for place, wanted in enumerate(terms) if its & wanted}
