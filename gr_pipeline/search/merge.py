"""Merges the parts' postings into the index's shards, lists and spelling files."""

import re
import shutil
import zlib
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from os.path import commonprefix
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gr_pipeline.search import index
from gr_pipeline.search.analyser import sound_of
from gr_pipeline.search.index import BODY_MASK, LEVELS_MASK, encoded, write_packed
from gr_pipeline.search.postings import STRENGTH_BITS, Numbers, Postings, combined, spans, to_varints
from gr_pipeline.search.word_list import Headings, learn

SHARD_BYTES = 12_000  # before compression
_TERM_BYTES = 24  # about what a term takes in its shard, without its postings
_POSTINGS_AT_ONCE = 1_000_000  # few enough to stay in the processor's cache
_CUTS_TRIED = 16
_RANK_BITS = 26
_MOST_ALIKE, _RARER_BY = 3, 10
_SOUND_WEIGHT = 90
_ENGLISH, _MARATHI = re.compile("[a-z]{2}"), re.compile("[\u0900-\u0963]{2}")


Link = tuple[str, str, int, int]  # as `index.Link`, which is slower to make


class Part(NamedTuple):
    """A file of postings, and the rank of the GR at each of its places: -1 for one that is left out."""

    path: Path
    ranks: Sequence[int]


class _Loaded:
    """A part's postings, under the numbers that its terms have among all terms."""

    def __init__(self, terms: Numbers, postings: Postings, ranks: Sequence[int]) -> None:
        order, starts = np.argsort(terms), np.cumsum(postings.sizes, dtype=np.int32) - postings.sizes
        self.terms, self.sizes, self._starts = terms[order], postings.sizes[order], starts[order]
        self._places, self._strengths = postings.places, postings.strengths
        self._ranks = np.array(ranks) << STRENGTH_BITS

    def keys(self, first: int, after: int) -> Numbers:
        """The postings of these terms as numbers: term, rank and strength. -1 for a rank gives below 0."""
        some = slice(*np.searchsorted(self.terms, np.array([first, after], self.terms.dtype)))
        at = spans(self._starts[some], self.sizes[some])
        terms = self.terms[some].astype(np.int64) << (_RANK_BITS + STRENGTH_BITS)
        keys: Numbers = terms.repeat(self.sizes[some])
        keys |= self._ranks.take(self._places.take(at))
        keys |= self._strengths.take(at)
        return keys


class Merger:
    """One merge. A term is known by its place in the sorted list of all terms."""

    def __init__(self, parts: Sequence[Part], total: int, folder: Path) -> None:
        self._parts, self._total, self._folder = parts, total, folder
        self._terms: list[str] = []
        self._words: list[str] = []
        self._inline: list[bytes] = []  # the postings of the rarer terms
        self._headings: list[Numbers] = []

    def write(self) -> dict[str, object]:
        """Gives what the summary says of these files."""
        for name in ("shards", "lists", "spelling"):
            shutil.rmtree(self._folder / name, ignore_errors=True)
            (self._folder / name).mkdir(parents=True)
        self._encode_all(self._load())
        headings = np.concatenate([np.zeros(0, np.int64), *self._headings])
        links = self._word_list(headings)
        return {
            "common": index.COMMON,
            "very_common": index.VERY_COMMON,
            "initials": self._write_spelling(_distinct(headings >> _RANK_BITS)),
            "starts": self._write_shards(links),
        }

    def _load(self) -> list[_Loaded]:
        """Also finds every term, and its commonest form."""
        loaded = [Postings.load(part.path) for part in self._parts]
        if not loaded:
            return []
        self._terms, terms = _numbered(pa.chunked_array(its.terms for its in loaded))
        word_counts = np.concatenate([its.word_counts for its in loaded]).astype(np.int64)
        commonest = np.zeros(len(self._terms), np.int64)
        np.maximum.at(commonest, terms, word_counts << 32 | np.arange(len(terms)))
        self._words = pa.concat_arrays([its.words for its in loaded]).take(commonest & 0xFFFFFFFF).to_pylist()
        of_parts = np.split(terms, np.cumsum([len(its.terms) for its in loaded]))
        return list(map(_Loaded, of_parts, loaded, [part.ranks for part in self._parts]))

    def _encode_all(self, loaded: list[_Loaded]) -> None:
        self._grs, self._sizes, postings = np.zeros((3, len(self._terms)), np.int64)
        for part in loaded:
            postings[part.terms] += part.sizes
        cuts = np.flatnonzero(np.diff(np.cumsum(postings) // _POSTINGS_AT_ONCE)) + 1
        for first, after in pairwise([0, *cuts, len(self._terms)] if loaded else []):
            keys = np.concatenate([part.keys(first, after) for part in loaded])
            keys.sort()
            self._encode(keys[np.searchsorted(keys, 0) :])

    def _encode(self, keys: Numbers) -> None:
        pairs, strengths = combined(keys)
        in_heading = strengths & LEVELS_MASK > BODY_MASK
        self._headings.append(pairs[in_heading])
        terms, ranks = pairs >> _RANK_BITS, pairs & ((1 << _RANK_BITS) - 1)
        firsts = np.flatnonzero(np.diff(terms, prepend=-1))
        terms, grs = terms[firsts], np.diff(firsts, append=len(pairs))
        self._grs[terms] = grs
        is_common = grs >= index.COMMON
        for term, first, its in zip(terms[is_common], firsts[is_common], grs[is_common], strict=True):
            some = slice(first, first + its)
            if its >= index.VERY_COMMON:
                stretches = [_two_bits_each(ranks[some], in_heading[some], self._total)]
            else:
                stretches = [strengths[some], to_varints(np.diff(ranks[some], prepend=0))[0]]
            _write_list(self._folder / f"lists/{self._terms[term].encode().hex()}.gz", stretches)
        is_rare = (~is_common).repeat(grs)
        content, sizes = _in_a_row(ranks[is_rare], strengths[is_rare], grs[~is_common])
        self._sizes[terms[~is_common]] = sizes
        self._inline.append(content)

    def _link(self, term: int, weight: int) -> Link:
        return self._terms[term], self._words[term], int(self._grs[term]), weight

    def _word_list(self, headings: Numbers) -> dict[int, list[Link]]:
        terms, ranks = headings >> _RANK_BITS, headings & ((1 << _RANK_BITS) - 1)
        used, sides = _distinct(terms).tolist(), []
        for script in (_ENGLISH, _MARATHI):
            in_script = np.zeros(len(self._terms), bool)
            in_script[[term for term in used if script.match(self._terms[term])]] = True
            by_rank = np.sort((ranks << 32 | terms)[in_script[terms]])
            sides.append(Headings(by_rank >> 32, by_rank & 0xFFFFFFFF))
        keys = sound_of("\n".join(self._words[term] for term in used)).split("\n")
        sounds = np.zeros(len(self._terms), np.int64)
        sounds[used] = np.unique(keys, return_inverse=True)[1][: len(used)]
        learnt = learn(sides[0], sides[1], sounds, self._total)
        return {  # a hyphenated word adds nothing to its parts
            term: [self._link(*link) for link in links if "-" not in self._words[link[0]]]
            for term, links in learnt.items()
        }

    def _sounds(self, mark: str, first: str, after: str) -> tuple[list[str], list[list[Link]]]:
        """The sounds of the terms from `first` up to `after`, in order, and the commonest words with each."""
        start, end = bisect_left(self._terms, first), bisect_left(self._terms, after)
        if start == end:
            return [], []
        keys = sound_of("\n".join(self._words[start:end] + self._terms[start:end]))
        sounds, places = _numbered(pc.list_flatten(pc.split_pattern(pa.chunked_array([[keys]]), "\n")))
        commonest_first = np.argsort(-self._grs[start:end], kind="stable")
        pairs = places.reshape(2, -1)[:, commonest_first].astype(np.int64) << 32 | np.arange(end - start)
        pairs = np.sort(np.concatenate([pairs[0], pairs[1][pairs[0] != pairs[1]]]))
        places, terms = pairs >> 32, start + commonest_first[pairs & 0xFFFFFFFF]
        grs, firsts = self._grs[terms], np.searchsorted(places, places)
        kept = (np.arange(len(pairs)) - firsts < _MOST_ALIKE) & (grs * _RARER_BY >= grs[firsts])
        links = [
            (self._terms[term], self._words[term], its, _SOUND_WEIGHT)
            for term, its in zip(terms[kept].tolist(), grs[kept].tolist(), strict=True)
        ]
        ends = np.cumsum(np.bincount(places[kept])).tolist()
        return [mark + sound for sound in sounds], [links[one:other] for one, other in pairwise([0, *ends])]

    def _write_spelling(self, heading_terms: Numbers) -> str:
        """Only words of headings are suggested. Gives their first letters."""
        by_initial = defaultdict(list)
        for term in heading_terms.tolist():
            word, grs = self._words[term], int(self._grs[term])
            if grs and len(word) > 2 and word[0].isalpha():
                by_initial[word[0]].append((word, grs))
        for initial, words in by_initial.items():
            write_packed(self._folder / f"spelling/{initial.encode().hex()}.gz", encoded(words))
        return "".join(sorted(by_initial))

    def _write_shards(self, links: dict[int, list[Link]]) -> list[str]:
        """Gives the shortest text that parts each shard from the one before."""
        english, to_english = self._sounds("~e", "a", "{")
        marathi, to_marathi = self._sounds("~m", "\u0900", "\u0964")
        at, added = bisect_left(self._terms, "~"), english + marathi
        terms = self._terms[:at] + added + self._terms[at:]
        words = self._words[:at] + [""] * len(added) + self._words[at:]
        grs, sizes = (np.insert(it, at, np.zeros(len(added), int)) for it in (self._grs, self._sizes))
        linked = list(map(links.get, range(len(self._terms))))
        linked[at:at] = to_english + to_marathi
        weights = sizes + _TERM_BYTES
        weights[at : at + len(added)] += _TERM_BYTES
        full = np.flatnonzero(np.diff(np.cumsum(weights) // SHARD_BYTES)) + 1
        cuts = [_best_cut(terms, *between) for between in pairwise([0, *full.tolist()])]
        inline, offsets = b"".join(self._inline), np.concatenate([[0], np.cumsum(sizes)])
        for number, (start, end) in enumerate(pairwise([0, *cuts, len(terms)])):
            header = {
                "terms": terms[start:end],
                "words": words[start:end],
                "grs": grs[start:end].tolist(),
                "sizes": sizes[start:end].tolist(),
                "links": {terms[at]: linked[at] for at in range(start, end) if linked[at]},
            }
            content = encoded(header) + b"\n" + inline[offsets[start] : offsets[end]]
            write_packed(self._folder / f"shards/{number}.gz", content, level=4)
        return ["", *(_parting(terms, cut) for cut in cuts)]


def _numbered(texts: pa.ChunkedArray) -> tuple[list[str], Numbers]:
    """The different texts in order, and the place of each text among them."""
    known = texts.dictionary_encode().combine_chunks()
    order = pc.sort_indices(known.dictionary).to_numpy()
    places = np.empty(len(order), np.int32)
    places[order] = np.arange(len(order))
    return known.dictionary.take(order).to_pylist(), places[known.indices.to_numpy()]


def _best_cut(terms: list[str], start: int, full: int) -> int:
    """Where to end a full shard. Every visitor fetches all the partings, so a short one is preferred."""
    return min(range(full, max(start, full - _CUTS_TRIED), -1), key=lambda cut: len(_parting(terms, cut)))


def _parting(terms: list[str], cut: int) -> str:
    return terms[cut][: len(commonprefix(terms[cut - 1 : cut + 1])) + 1]  # noqa: RUF071 (not paths)


def _in_a_row(ranks: Numbers, strengths: Numbers, grs: Numbers) -> tuple[bytes, Numbers]:
    """The postings of several terms, of which each has so many GRs. Also gives the size of each."""
    firsts = np.cumsum(grs) - grs
    gaps = np.diff(ranks, prepend=0)
    gaps[firsts] = ranks[firsts]
    varints, ends = to_varints(gaps)
    sizes = np.diff(ends[firsts + grs - 1], prepend=0)
    is_strength = np.tile([True, False], len(grs)).repeat(np.column_stack([grs, sizes]).ravel())
    content = np.empty(len(is_strength), np.uint8)
    content[is_strength], content[~is_strength] = strengths, varints
    return content.tobytes(), grs + sizes


def _two_bits_each(ranks: Numbers, in_heading: Numbers, total: int) -> Numbers:
    bits = np.zeros(2 * total, bool)
    bits[2 * ranks + in_heading] = True
    return np.packbits(bits, bitorder="little")


def _write_list(path: Path, stretches: list[Numbers]) -> None:
    """Runs are all that repeats in postings, so looking for nothing else is both quicker and smaller."""
    packer = zlib.compressobj(wbits=31, strategy=zlib.Z_RLE)
    blocks = [packer.compress(stretch.tobytes()) + packer.flush(zlib.Z_BLOCK) for stretch in stretches]
    path.write_bytes(b"".join(blocks) + packer.flush())


def _distinct(numbers: Numbers) -> Numbers:
    return np.flatnonzero(np.bincount(numbers))
