"""Finds the GRs that match a query, and orders them. Scores are whole numbers, so the site's are the same."""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from datetime import date
from functools import partial
from itertools import chain, compress
from typing import Literal

from gr_pipeline.search.analyser import as_usually_typed, form_of
from gr_pipeline.search.index import BODY_MASK, FORMS_SHIFT, HEADING_SHIFT, LEVELS_MASK, Hits, Index, Link
from gr_pipeline.search.meanings import OWN, meanings
from gr_pipeline.search.query import Query, Word, bare_code

Sort = Literal["best", "newest", "oldest", "cited"]
PAGE = 20
_IN_HEADING = (0, 14, 16, 18)  # by level
_IN_BODY = (0, 6, 9, 12)
_NAMED = 10**9  # the score of a GR whose code was typed
_SHORTEST_CODE_PREFIX = 6
_NOT_AS_TYPED = 70  # per cent, for another form or another word
_LOOSE = 60  # a link's weight
_LIFT = (100, 101, 103, 106, 110, 115, 121, 128, 136)  # per cent, as a GR's citations double
_CHECKS_A_RESULT = 2  # for a phrase. Each may cost a visitor a file of texts
_IS_IN_HEADING = bytes(strength & LEVELS_MASK > BODY_MASK for strength in range(256))
Scores = list[int]  # a word's score in every GR, by rank; 0 if the GR lacks it


@dataclass(frozen=True)
class Filters:
    """What narrows a search, besides its words."""

    departments: Collection[str] = ()
    since: date | None = None
    until: date | None = None
    ranks: Collection[int] | None = None  # if given, only these


@dataclass
class Found:
    """The answer to a query."""

    sort: Sort
    ranks: list[int] = field(default_factory=list)  # the GRs that have every word, in order
    partial: dict[int, list[str]] = field(default_factory=dict)  # those that follow, with the words they lack
    also: dict[str, list[str]] = field(default_factory=dict)  # by typed word, the others that found something
    terms: list[set[str]] = field(default_factory=list)  # for each word, the terms to mark
    unchecked: int = 0  # GRs that have a phrase's words, and were not checked for the phrase
    by_figures: bool = False  # they have the figures of the typed number, and not its letters


def find(
    index: Index,
    query: Query,
    filters: Filters,
    *,
    sort: Sort | None = None,
    exact: bool = False,
    wanted: int | None = None,
) -> Found:
    """A phrase is checked in the GRs' texts only until `wanted` have it."""
    found = Found(sort or "best")
    if found.sort == "best" and not query.words:
        found.sort = "newest"
    allowed, dated = _allowed(index, filters), index.between(*(query.days or (None, None)))
    filtered, narrowed = partial(_within, index, allowed), partial(_within, index, [*allowed, dated])
    if not query.words:
        if query.is_empty or query.days:
            found.ranks = _ordered(index, dict.fromkeys(filtered(dated), 0), found.sort)
        return found
    named = narrowed(_surely_named(index, query))
    if named:
        found.ranks = _ordered(index, dict.fromkeys(named, 1), found.sort)
        return found

    links = meanings(index, query.words, exact=exact)
    postings = {link: _postings(index, link) for link in chain.from_iterable(links)}
    of_words = [_scores(index, word, its, postings) for word, its in zip(query.words, links, strict=True)]
    _add_years(index, query.words, of_words)
    totals = _totals(narrowed(_in_all(index, of_words)), of_words)
    totals |= dict.fromkeys(narrowed(_with_code(index, query)), _NAMED)
    if not totals:
        totals = dict.fromkeys(narrowed(_with_number(index, query, 1)), 1)
        found.by_figures = bool(totals)
    found.ranks, found.unchecked = _with_phrases(index, query, _ordered(index, totals, found.sort), wanted)
    if len(totals) < PAGE and not query.phrases and _NAMED not in totals.values():
        if query.days:  # the portal may date a GR otherwise than its text does
            found.partial = {rank: [str(query.days[0])] for rank in filtered(_with_number(index, query, 0))}
        found.partial |= _with_most(index, query, of_words, lambda ranks: set(narrowed(ranks)) - set(totals))

    listed = {*found.ranks, *found.partial}
    for word, its in zip(query.words, links, strict=True):
        found.terms.append({link.term for link in its})
        others = [it.word for it in its if it.weight < OWN and not listed.isdisjoint(postings[it].ranks)]
        if others:
            found.also[as_usually_typed(word.typed)] = list(map(as_usually_typed, others))
    return found


def _allowed(index: Index, filters: Filters) -> list[Collection[int]]:
    """The ranks that each filter allows."""
    allowed: list[Collection[int]] = [index.between(filters.since, filters.until)]
    if filters.departments:
        allowed.append({rank for code in filters.departments for rank in index.ranks(f"@{code}")})
    if filters.ranks is not None:
        allowed.append(filters.ranks)
    return allowed


def _within(index: Index, allowed: list[Collection[int]], ranks: Iterable[int]) -> list[int]:
    for its in allowed:
        if len(its) < index.total:
            ranks = filter(its.__contains__, ranks)
    return list(ranks)


def _surely_named(index: Index, query: Query) -> list[int]:
    """The GRs of a long code, or of a number. With a date, or with no letters, its figures are enough."""
    if query.long_code:
        return index.ranks(f"#{bare_code(query.text)}") or index.ranks(f"#{query.long_code}")
    if query.days or (query.number and query.number[0].endswith("/")):
        return _with_number(index, query, 1)
    return _with_number(index, query, 0)


def _with_number(index: Index, query: Query, which: int) -> list[int]:
    """`which` is 0 for the number's figures and first letter, and 1 for its figures alone."""
    return index.ranks(query.number[which]) if query.number else []


def _with_code(index: Index, query: Query) -> list[int]:
    """The GRs whose code is the query, or begins with it."""
    term = f"#{bare_code(query.text)}"
    if query.days or not any(map(str.isdecimal, term)):
        return []
    if len(term) <= _SHORTEST_CODE_PREFIX or " " in query.text or "-" in query.text:
        return index.ranks(term)
    codes = [entry for entry in index.near(term) if entry.term.startswith(term)]
    return [rank for entry in codes for rank in index.postings(entry.term, entry.grs).ranks]


def _postings(index: Index, link: Link) -> Hits:
    """A loosely related word counts only in a heading: not every body with `sister` is about लाडकी."""
    hits = index.postings(link.term, link.grs)
    if link.weight > _LOOSE:
        return hits
    kept = hits.strengths.translate(_IS_IN_HEADING)
    return Hits(list(compress(hits.ranks, kept)), bytes(compress(hits.strengths, kept)))


def _rarity(index: Index, grs: int) -> int:
    """BM25's inverse document frequency, in tenths."""
    return 1 + int(10 * math.log(1 + (index.total - grs + 0.5) / (grs + 0.5)))


def _scores(index: Index, word: Word, links: list[Link], postings: dict[Link, Hits]) -> Scores:
    """A word's score in each GR, by the best of its terms. No term counts as rarer than one before it."""
    scores = [0] * index.total
    anywhere = in_headings = 0
    for_other_forms = 0 if word.is_quoted else _NOT_AS_TYPED
    for link in links:
        ranks, strengths = postings[link]
        headed = strengths.translate(_IS_IN_HEADING).count(1)
        for_heading = _rarity(index, max(headed, in_headings))
        for_body = _rarity(index, max(link.grs, anywhere))
        if link.weight < OWN or link is links[0]:
            anywhere, in_headings = max(link.grs, anywhere), max(headed, in_headings)
        by_strength, form = [], form_of(link.word)
        for strength in range(256):
            heading, body = (strength & LEVELS_MASK) >> HEADING_SHIFT, strength & BODY_MASK
            weight = link.weight
            if weight < OWN or not (strength >> FORMS_SHIFT) & form:
                weight = weight * for_other_forms // 100
            by_strength.append(weight * (for_heading * _IN_HEADING[heading] + for_body * _IN_BODY[body]))
        for rank, score in zip(ranks, map(by_strength.__getitem__, strengths), strict=True):
            if score > scores[rank]:
                scores[rank] = score
    return scores


def _add_years(index: Index, words: list[Word], of_words: list[Scores]) -> None:
    """A GR of a typed year has that word, as if in its title. Several years are a range."""
    years = [int(word.typed) for word in words if word.is_year]
    if not years:
        return
    dated = index.between(date(min(years), 1, 1), date(max(years), 12, 31))
    score = OWN * _rarity(index, len(dated)) * _IN_HEADING[-1]
    for word, scores in zip(words, of_words, strict=True):
        if word.is_year:
            for rank in dated:
                scores[rank] = score + scores[rank] // 4


def _in_all(index: Index, of_words: list[Scores]) -> Iterable[int]:
    ranks: Iterable[int] = compress(range(index.total), of_words[0])
    for scores in of_words[1:]:
        ranks = filter(scores.__getitem__, ranks)
    return ranks


def _totals(ranks: Collection[int], of_words: list[Scores]) -> dict[int, int]:
    columns = [map(scores.__getitem__, ranks) for scores in of_words]
    return dict(zip(ranks, map(sum, zip(*columns, strict=True)), strict=True))


def _ordered(index: Index, scores: dict[int, int], sort: Sort) -> list[int]:
    """Of GRs that are equal, the newer comes first."""
    ranks = sorted(scores)
    if sort == "oldest":
        dated = len(index.between(date.min, None))
        undated = bisect_left(ranks, dated)
        ranks[:undated] = reversed(ranks[:undated])
    elif sort == "cited":
        ranks.sort(key=index.cited.__getitem__, reverse=True)
    elif sort == "best":
        cited = index.cited
        ranks.sort(key=lambda rank: scores[rank] * _LIFT[cited[rank].bit_length()], reverse=True)
    return ranks


def _with_phrases(index: Index, query: Query, ranks: list[int], wanted: int | None) -> tuple[list[int], int]:
    """The index does not say where a word stands, so the GRs are read, a page of them at a time."""
    if not query.phrases:
        return ranks, 0
    if wanted is None:
        wanted = len(ranks)
    wanted = max(wanted, PAGE)
    kept: list[int] = []
    checked = 0
    while len(kept) < wanted and checked < min(len(ranks), wanted * _CHECKS_A_RESULT):
        for rank in ranks[checked : checked + PAGE]:
            row = index.row(rank)
            heading = [row.get(name, "") for name in ("title", "subject", "number")]
            if query.has_phrases(heading) or query.has_phrases(heading + index.texts(row)):
                kept.append(rank)
        checked += PAGE
    return kept, max(len(ranks) - checked, 0)


def _with_most(
    index: Index, query: Query, of_words: list[Scores], allowed: Callable[[Iterable[int]], set[int]]
) -> dict[int, list[str]]:
    """The best of the GRs that have half the words. For a number with a date, any word will do."""
    fewest = 1 if query.number and query.days else (len(of_words) + 1) // 2
    counts = Counter(chain.from_iterable(compress(range(index.total), scores) for scores in of_words))
    ranks = allowed(rank for rank, words in counts.items() if words >= fewest)
    best = _ordered(index, _totals(ranks, of_words), "best")[:PAGE]
    pairs = list(zip(query.words, of_words, strict=True))
    return {rank: [as_usually_typed(word.typed) for word, has in pairs if not has[rank]] for rank in best}
