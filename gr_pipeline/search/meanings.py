"""What else a reader may mean by a word: the other terms to look up, and a likelier spelling."""

import re

from gr_pipeline.search.analyser import (
    LETTER,
    as_usually_typed,
    is_marathi,
    sound_of,
    term_of,
    without_ending,
)
from gr_pipeline.search.index import Index, Link
from gr_pipeline.search.query import Query, Word

OWN = 100  # the weight of a word's own term
_COMPLETION = 65
_LONG_SOUND = 6
_MOST_COMPLETIONS, _COMMONER_BY = 3, 10
_ASPIRATED = re.compile("[kgdb]h|[खघढधभ]")
# A reader on a phone waits for every term's file, so those of a query may hold about this many bytes.
_BUDGET, _LEAST_BYTES, _MOST_BYTES = 120_000, 6_000, 30_000


def meanings(index: Index, words: list[Word], *, exact: bool) -> list[list[Link]]:
    """For each word its own term, and then the others. Each word gets its second before any its third.

    Only a very common word can do without a second.
    """
    chosen: list[list[Link]] = []
    waiting: list[list[Link]] = []
    for word in words:
        own = _own(index, word)
        chosen.append(own)
        if exact or word.is_quoted or word.typed[0].isdecimal():
            waiting.append([])
        else:
            waiting.append(_others(index, word, own))
    spent = sum(_cost(link) for links in chosen for link in links)
    for turn in range(max(map(len, waiting), default=0)):
        for links, others in zip(chosen, waiting, strict=True):
            is_needed = turn == 0 and links[0].grs < _MOST_BYTES
            if turn < len(others) and (is_needed or spent + _cost(others[turn]) <= _BUDGET):
                links.append(others[turn])
                spent += _cost(others[turn])
    return chosen


def _own(index: Index, word: Word) -> list[Link]:
    links = [Link(word.term, word.typed, index.entry(word.term).grs, OWN)]
    for joined in word.joined:
        entry = index.entry(term_of(joined))
        if entry.grs and all(entry.term != link.term for link in links):
            links.append(Link(entry.term, joined, entry.grs, OWN))
    return links


def _others(index: Index, word: Word, own: list[Link]) -> list[Link]:
    """Its translations. Failing those, words that sound like it with theirs, and words that begin so."""
    others = index.entry(word.term).links
    if not others:
        alike = _sounding_alike(index, word)
        others = alike[:1]
        if alike:
            others += [
                link._replace(weight=link.weight * alike[0].weight // OWN)
                for link in index.entry(alike[0].term).links
            ]
        others += alike[1:] + _completions(index, word.typed, max(link.grs for link in own + alike))
        for joined in word.joined:  # Ralegan Siddhi is राळेगणसिद्धी
            if len(sound_of(joined)) >= _LONG_SOUND:
                others += _sounding_alike(index, Word(joined))[:1]
    known, new = {link.term for link in own}, []
    for link in others:
        if link.term not in known:
            known.add(link.term)
            new.append(link)
    return new


def _sounding_alike(index: Index, word: Word) -> list[Link]:
    if is_marathi(word.typed):
        mark, forms = "~e", (word.typed, word.term)
    else:
        mark, forms = "~m", (word.typed, without_ending(word.typed))
    for sound in map(sound_of, forms):
        links = index.entry(mark + sound).links
        if _ASPIRATED.search(word.typed):  # people leave out an h, and seldom add one: `siddhi` is not सीडी
            links = [link for link in links if _ASPIRATED.search(link.word)]
        if links and len(sound) > 1:
            # A sound leaves out the last vowel, so a word that agrees in having one is the likelier.
            return sorted(links, key=lambda link: _ends_in_a_vowel(link.word) != _ends_in_a_vowel(word.typed))
    return []


def _ends_in_a_vowel(word: str) -> bool:
    return word[-1] in "aeiouyािीुूेोई"


def _completions(index: Index, typed: str, found: int) -> list[Link]:
    """Far commoner words that begin with it, since a reader may not have finished typing."""
    if len(typed) < 2:
        return []
    longer = [
        it for it in index.near(term_of(typed)) if it.grs > found * _COMMONER_BY and it.word.startswith(typed)
    ]
    longer.sort(key=lambda entry: -entry.grs)
    return [Link(it.term, it.word, it.grs, _COMPLETION) for it in longer[:_MOST_COMPLETIONS]]


def _cost(link: Link) -> int:
    return min(max(link.grs, _LEAST_BYTES), _MOST_BYTES)


_RARE = 20  # headings have typing mistakes too, so a word in so few GRs may still be one
_COMMONER_THAN_TYPED = 5
_COMMONER_THAN_ALIKE = 20  # `juni` is Marathi in Latin letters, and no mistake for `june`
_SHORTEST_PART = 3
_SLIP = 30  # a word that is one edit further must be this many times as common


def suggestion(index: Index, query: Query) -> str | None:
    """The query with its rare words replaced by far commoner ones that are spelt nearly alike, or by two."""
    if query.number:
        return None
    better = {}
    for word in query.words:
        grs = index.entry(word.term).grs
        if grs <= _RARE and len(word.typed) > 2 and not word.typed[0].isdecimal():
            alike = max((link.grs for link in _sounding_alike(index, word)), default=0)
            fewest = max(grs * _COMMONER_THAN_TYPED, alike * _COMMONER_THAN_ALIKE)
            near = _nearest(index, word.typed, fewest)
            better[word.typed] = near or _parted(index, word.typed, max(fewest, _RARE)) or word.typed
    mended = re.sub(f"{LETTER}+", lambda word: better.get(word[0], word[0]), query.text)
    return as_usually_typed(mended) if mended != query.text else None


def _nearest(index: Index, typed: str, fewest: int) -> str:
    from rapidfuzz.distance import OSA  # few searches need it

    furthest = 2 if len(typed) > 5 else 1
    best, best_score = "", 0.0
    for word, grs in index.words_with_initial(typed[0]):
        if grs > fewest:
            # Without viramas, a missing half letter is one slip and not two.
            edits = OSA.distance(typed.replace("्", ""), word.replace("्", ""))
            if edits <= furthest and grs / _SLIP**edits > best_score:
                best, best_score = word, grs / _SLIP**edits
    return best


def _parted(index: Index, typed: str, fewest: int) -> str:
    """Two common words that make it up. Marathi is written both ways: कर्जमाफी, कर्ज माफी."""
    if not is_marathi(typed):
        return ""
    for first, grs in index.words_with_initial(typed[0]):
        rest = typed.removeprefix(first)
        is_likely = grs > fewest and _SHORTEST_PART <= len(rest) < len(typed)
        if is_likely and index.entry(term_of(rest)).grs > fewest:
            return f"{first} {rest}"
    return ""
