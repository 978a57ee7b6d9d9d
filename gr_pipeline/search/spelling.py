"""Suggests a query from the words of the archive's headings."""

import re

from gr_pipeline.search.analyser import LETTER, as_usually_typed
from gr_pipeline.search.index import Index
from gr_pipeline.search.meanings import sounding_alike
from gr_pipeline.search.query import Query

RARE = 20  # headings have typing mistakes too, so a word in so few GRs may still be one
_COMMONER_BY = 5
_COMMONER_THAN_ALIKE = 20  # `juni` is Marathi in Latin letters, and no mistake for `june`
_SLIP = 30  # a word that is one edit further must be this many times as common


def suggestion(index: Index, query: Query) -> str | None:
    """The query with its rare words replaced by far commoner ones that are spelt nearly alike."""
    if query.number:
        return None
    better = {}
    for word in query.words:
        grs = index.entry(word.term).grs
        if grs <= RARE and len(word.typed) > 2 and not word.typed[0].isdecimal():
            alike = max((link.grs for link in sounding_alike(index, word)), default=0)
            fewest = max(grs * _COMMONER_BY, alike * _COMMONER_THAN_ALIKE)
            better[word.typed] = _nearest(index, word.typed, fewest)
    mended = re.sub(f"{LETTER}+", lambda word: better.get(word[0], word[0]), query.text)
    return as_usually_typed(mended) if mended != query.text else None


def _nearest(index: Index, typed: str, fewest: int) -> str:
    from rapidfuzz.distance import OSA  # few searches need it

    furthest = 2 if len(typed) > 5 else 1
    best, best_score = typed, 0.0
    for word, grs in index.words_with_initial(typed[0]):
        if grs > fewest:
            # Without viramas, a missing half letter is one slip and not two.
            edits = OSA.distance(typed.replace("्", ""), word.replace("्", ""))
            if edits <= furthest and grs / _SLIP**edits > best_score:
                best, best_score = word, grs / _SLIP**edits
    return best
