"""Learns which English and Marathi words mean the same, from GRs that have a title and a subject.

It is IBM model 1, run in both directions.
"""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from gr_pipeline.search.postings import Numbers, spans

MOST_PAIRS = 30_000
_LONGEST_HEADING = 45  # terms in one language; a longer heading teaches little and costs much
_ROUNDS = 5
_SOUNDS_ALIKE = 4  # how much likelier such a pair is, as a name and its transliteration are
_BY_CHANCE, _LIKELY_BOTH_WAYS, _LIKELY, _VERY_LIKELY, _SURE = 0.01, 0.15, 0.2, 0.3, 0.45
_MOST_LINKS = 5
_LEAST_LIKENESS = 0.4
# The weights of a best translation, of a transliteration's translation, and of another word for it.
_TRANSLATION, _OF_ITS_SOUND, _BY_WAY_OF_ONE = 85, 76, 60


class Headings(NamedTuple):
    """Each pair of a GR and a term of its heading, in one language and in order of GR."""

    ranks: Numbers
    terms: Numbers


class _Translation(NamedTuple):
    term: int
    forward: float  # the chance that a heading says this for the word
    backward: float  # the chance that it means the word
    means_it: bool  # and hardly anything else


def learn(
    english: Headings, marathi: Headings, sounds: Numbers, total: int
) -> dict[int, list[tuple[int, int]]]:
    """For each term, the others to search for, each with its weight in hundredths."""
    translations = _translations(english, marathi, sounds, total)
    links = {}
    for term, its in translations.items():
        best = its[0]
        weights = {}
        for other in its:
            likeness = max(other.forward / best.forward, other.backward, _LEAST_LIKENESS)
            weights[other.term] = round(_TRANSLATION * likeness**0.5)
        if best.forward >= _SURE:  # crop is पीक, for which other titles say fasal
            for other in translations.get(best.term, ()):
                if other.term != term and other.means_it:
                    weights[other.term] = _BY_WAY_OF_ONE
        if sounds[term] == sounds[best.term]:  # bhatta is only a spelling of भत्ता, which is allowance
            for other in translations.get(best.term, [])[:1]:
                if other.term != term and other.forward >= _SURE:
                    weights[other.term] = _OF_ITS_SOUND
        links[term] = list(weights.items())
    return links


def _translations(
    english: Headings, marathi: Headings, sounds: Numbers, total: int
) -> dict[int, list[_Translation]]:
    """Those of each term, the likeliest first."""
    english_sizes, marathi_sizes = (np.bincount(side.ranks, minlength=total) for side in (english, marathi))
    usable = np.minimum(english_sizes, marathi_sizes) > 0
    chosen = np.flatnonzero(usable & (np.maximum(english_sizes, marathi_sizes) <= _LONGEST_HEADING))
    if not len(chosen):
        return {}
    chosen = chosen[np.linspace(0, len(chosen) - 1, min(len(chosen), MOST_PAIRS)).round().astype(int)]
    # A cell is an English and a Marathi word of one GR. The cells of an English word are in a row.
    is_chosen = np.zeros(total, bool)
    is_chosen[chosen] = True
    english_used = np.flatnonzero(is_chosen[english.ranks])
    ranks = english.ranks[english_used]
    widths = marathi_sizes[ranks]
    marathi_slots = spans((np.cumsum(marathi_sizes) - marathi_sizes)[ranks], widths)
    cells = (english.terms[english_used] << 32).repeat(widths) | marathi.terms[marathi_slots]
    numbered = pa.array(cells).dictionary_encode()  # far quicker than `np.unique`, which sorts
    pairs, pair_of_cell = numbered.dictionary.to_numpy(), numbered.indices.to_numpy().astype(np.int64)
    together = np.bincount(pair_of_cell)
    del cells, numbered
    english_terms, marathi_terms = pairs >> 32, pairs & 0xFFFFFFFF

    sounds_alike = sounds[english_terms] == sounds[marathi_terms]
    liking = np.where(sounds_alike, _SOUNDS_ALIKE, 1)
    to_marathi = to_english = np.ones(len(pairs))
    for _ in range(_ROUNDS):
        # The directions share their counts, or a rare word would be taken to translate all around it.
        shares = _shares((to_marathi * liking).astype(np.float32)[pair_of_cell], marathi_slots)
        backward = (to_english * liking).astype(np.float32)[pair_of_cell]
        shares += backward / (np.add.reduceat(backward, np.cumsum(widths) - widths) + 1e-12).repeat(widths)
        counts = np.bincount(pair_of_cell, shares) / 2
        to_marathi, to_english = _shares(counts, english_terms), _shares(counts, marathi_terms)

    found: dict[int, list[_Translation]] = defaultdict(list)
    most_grs = max(0.03 * len(chosen), 300)  # a commoner word comes with everything
    english_grs = np.bincount(english.terms[english_used])[english_terms]
    marathi_grs = np.bincount(marathi.terms[is_chosen[marathi.ranks]])[marathi_terms]
    for terms, others, forward, backward, of_terms, of_others in (
        (english_terms, marathi_terms, to_marathi, to_english, english_grs, marathi_grs),
        (marathi_terms, english_terms, to_english, to_marathi, marathi_grs, english_grs),
    ):
        # The model cannot part words that always come together, as in Fasal Bima. But where nearly every
        # title with `fasal` has पीक in its subject, a search for पीक does well to take such titles.
        comes_with_it = (together >= 0.75 * of_others) & (backward >= 0.1) & (of_terms <= most_grs)
        comes_with_it &= (of_others >= 0.1 * of_terms) & (of_others <= 0.5 * of_terms)
        is_sure = (backward >= _SURE) & (together >= 3)
        means_it = is_sure | (comes_with_it & (together >= 5))
        is_likely = (forward >= _LIKELY) | (np.minimum(forward, backward) >= _LIKELY_BOTH_WAYS)
        # A rare word meets a very common one by chance, as तिकीट meets `regarding`.
        is_likely &= (together >= 2) & ((backward >= _BY_CHANCE) | (forward >= _VERY_LIKELY) | sounds_alike)
        # A word that only comes with another is no translation of it, and is kept only beside one.
        has_translation = np.isin(terms, terms[is_likely | is_sure])
        kept = np.flatnonzero(is_likely | (means_it & has_translation))
        for at in kept[np.argsort(-forward[kept], kind="stable")].tolist():
            its = found[int(terms[at])]
            if len(its) < _MOST_LINKS:
                its.append(_Translation(int(others[at]), forward[at], backward[at], means_it[at]))
    return dict(found)


def _shares(amounts: Numbers, groups: Numbers) -> Numbers:
    """Each amount as a share of its group's."""
    shares: Numbers = amounts / (np.bincount(groups, amounts) + 1e-12).astype(amounts.dtype)[groups]
    return shares
