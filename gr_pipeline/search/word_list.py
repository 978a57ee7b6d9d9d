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
_GRS_A_BLOCK = 500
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


class _Cells(NamedTuple):
    """The cells of some GRs. A cell is an English and a Marathi word of one heading."""

    pairs: Numbers  # the place of its two terms among all pairs
    english: Numbers  # which of the GRs' English words it has
    marathi: Numbers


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
    is_chosen = np.zeros(total, bool)
    is_chosen[chosen] = True
    is_used = is_chosen[english.ranks]
    english = Headings(english.ranks[is_used], english.terms[is_used])
    pairs, blocks = _cells(english, marathi, marathi_sizes)
    together = np.bincount(np.concatenate([block.pairs for block in blocks]))
    english_terms, marathi_terms = pairs >> 32, pairs & 0xFFFFFFFF

    sounds_alike = sounds[english_terms] == sounds[marathi_terms]
    liking = np.where(sounds_alike, _SOUNDS_ALIKE, 1)
    to_marathi = to_english = np.ones(len(pairs))
    for _ in range(_ROUNDS):
        # The directions share their counts, or a rare word would be taken to translate all around it.
        of_marathi = (to_marathi * liking).astype(np.float32)
        of_english = (to_english * liking).astype(np.float32)
        counts = np.zeros(len(pairs), np.float32)
        for block in blocks:
            shares = _shares(of_marathi[block.pairs], block.marathi)
            shares += _shares(of_english[block.pairs], block.english)
            np.add.at(counts, block.pairs, shares / 2)
        to_marathi, to_english = _shares(counts, english_terms), _shares(counts, marathi_terms)

    found: dict[int, list[_Translation]] = defaultdict(list)
    most_grs = max(0.03 * len(chosen), 300)  # a commoner word comes with everything
    english_grs = np.bincount(english.terms)[english_terms]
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


def _cells(english: Headings, marathi: Headings, marathi_sizes: Numbers) -> tuple[Numbers, list[_Cells]]:
    """The different pairs of terms, and the cells in blocks, which take less room than all at once."""
    starts = np.cumsum(marathi_sizes) - marathi_sizes
    cuts = np.flatnonzero(np.diff(english.ranks))[_GRS_A_BLOCK::_GRS_A_BLOCK] + 1
    keys, words = [], []
    for ranks, terms in zip(np.split(english.ranks, cuts), np.split(english.terms, cuts), strict=True):
        ours = np.arange(len(ranks)).repeat(marathi_sizes[ranks])
        theirs = spans(starts[ranks], marathi_sizes[ranks])
        keys.append(terms[ours] << 32 | marathi.terms[theirs])
        words.append((ours.astype(np.int32), (theirs - theirs[0]).astype(np.int32)))
    chunks = pa.chunked_array(keys).dictionary_encode().chunks  # far quicker than `np.unique`, which sorts
    blocks = [_Cells(chunk.indices.to_numpy(), *its) for chunk, its in zip(chunks, words, strict=True)]
    return chunks[-1].dictionary.to_numpy(), blocks


def _shares(amounts: Numbers, groups: Numbers) -> Numbers:
    """Each amount as a share of its group's."""
    shares: Numbers = amounts / (np.bincount(groups, amounts) + 1e-12).astype(amounts.dtype)[groups]
    return shares
