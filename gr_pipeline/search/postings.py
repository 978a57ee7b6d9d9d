"""Which GR has which term, and how strongly, for one part of the archive."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gr_pipeline.files import atomic_file
from gr_pipeline.search.analyser import analysed, form_of, join_budget_heads
from gr_pipeline.search.index import BODY_MASK, FORMS_SHIFT, HEADING_SHIFT, LEVELS_MASK, reading

Numbers = NDArray[Any]
STRENGTH_BITS = 8


@dataclass(frozen=True)
class Field:
    """A kind of text. Its BM25 weight for a term is rounded to a level from 1 to 3."""

    usual_length: int  # fixed, so that a part's postings do not depend on the other parts
    steps: tuple[float, float]
    shift: int

    def strengths(self, times: Numbers, lengths: Numbers) -> Numbers:
        weights = times * 2.2 / (times + 1.2 * (0.25 + 0.75 * lengths / self.usual_length))
        return (np.searchsorted(self.steps, weights) + 1) << self.shift


HEADING = Field(usual_length=26, steps=(0.92, 1.17), shift=HEADING_SHIFT)
BODY = Field(usual_length=700, steps=(1.0, 1.5), shift=0)
LABEL = Field(usual_length=1, steps=(9, 9), shift=0)  # always the lowest level


@dataclass
class Postings:
    """Postings in order of term. A GR is known by its place in the part."""

    terms: pa.Array
    words: pa.Array  # each term's commonest form
    word_counts: Numbers  # how often that form occurs
    sizes: Numbers  # each term's number of postings
    places: Numbers
    strengths: Numbers

    def save(self, path: Path) -> None:
        arrays: dict[str, Any] = vars(self) | {"terms": _packed(self.terms), "words": _packed(self.words)}
        with atomic_file(path) as file:
            np.savez(file, **arrays)

    @classmethod
    def load(cls, path: Path) -> Self:
        with reading(path), path.open("rb") as file, np.load(file) as arrays:
            fields: dict[str, Any] = dict(arrays)
        for name in ("terms", "words"):
            fields[name] = _unpacked(fields[name])
        return cls(**fields)


class Collector:
    """Takes the texts of some GRs. Each different piece of text is analysed once, at the end."""

    def __init__(self) -> None:
        self._places: dict[Field, list[int]] = defaultdict(list)
        self._texts: dict[Field, list[str]] = defaultdict(list)
        self._labels: list[tuple[str, int]] = []

    def add(self, place: int, field: Field, text: str) -> None:
        self._places[field].append(place)
        self._texts[field].append(join_budget_heads(text).strip())

    def add_term(self, place: int, term: str) -> None:
        """A term that is not a word, such as a code."""
        self._labels.append((term, place))

    def postings(self) -> Postings:
        forms: dict[tuple[str, str], int] = defaultdict(count().__next__)  # by term and word
        split = {field: _split(texts) for field, texts in self._texts.items()}
        of_pieces = {
            field: [[forms[form] for form in analysed(piece)] for piece in pieces.different]
            for field, pieces in split.items()
        }
        label_forms = [forms[term, ""] for term, _ in self._labels]
        terms: dict[str, int] = defaultdict(count().__next__)
        term_of_form = np.array([terms[term] for term, _ in forms], np.int64)
        bit_of_form = np.array([form_of(word) for _, word in forms], np.int64)

        label_places = np.array([place for _, place in self._labels], np.int64)
        keys = [(term_of_form[label_forms] << 32 | label_places) << STRENGTH_BITS | 1]
        form_counts = np.zeros(len(forms), np.int64)
        for field, (_, pieces, lengths) in split.items():
            places = np.array(self._places[field])
            piece_sizes = np.fromiter(map(len, of_pieces[field]), np.int64)
            piece_starts = np.cumsum(piece_sizes) - piece_sizes
            piece_forms = np.fromiter(chain.from_iterable(of_pieces[field]), np.int64)
            sizes = piece_sizes[pieces]
            found = piece_forms[spans(piece_starts[pieces], sizes)]
            in_text = np.arange(len(places)).repeat(lengths).repeat(sizes)
            form_counts += np.bincount(found, minlength=len(forms))
            uses = np.sort((term_of_form[found] << 32 | in_text) << 4 | bit_of_form[found])
            firsts = np.flatnonzero(np.diff(uses >> 4, prepend=-1))
            pairs, times = uses[firsts] >> 4, np.diff(firsts, append=len(uses))
            text = pairs & 0xFFFFFFFF
            strengths = field.strengths(times, lengths[text])
            strengths |= np.bitwise_or.reduceat(uses & 0b1111, firsts) << FORMS_SHIFT
            keys.append((pairs - text + places[text]) << STRENGTH_BITS | strengths)
        pairs, strengths = combined(np.sort(np.concatenate(keys)))

        commonest = np.zeros(len(terms), np.int64)
        by_count = np.argsort(form_counts, kind="stable")
        commonest[term_of_form[by_count]] = by_count  # of several for a term, the last stays
        return Postings(
            terms=pa.array(terms, pa.string()),
            words=pa.array([word for _, word in forms], pa.string()).take(commonest),
            word_counts=form_counts[commonest].astype(np.int32),
            sizes=np.bincount(pairs >> 32, minlength=len(terms)).astype(np.int32),
            places=(pairs & 0xFFFFFFFF).astype(np.min_scalar_type((pairs & 0xFFFFFFFF).max(initial=0))),
            strengths=strengths,
        )


class _Pieces(NamedTuple):
    """What stands between the spaces of some texts."""

    different: list[str]
    places: Numbers  # of each piece in turn, in `different`
    lengths: Numbers  # the number of pieces in each text


def _split(texts: list[str]) -> _Pieces:
    """Arrow does this several times as fast as `str.split` and a dictionary."""
    lists = pc.ascii_split_whitespace(pa.array(texts, pa.large_string()))
    pieces = lists.flatten().dictionary_encode()
    return _Pieces(pieces.dictionary.to_pylist(), pieces.indices.to_numpy(), lists.value_lengths().to_numpy())


def combined(sorted_keys: Numbers) -> tuple[Numbers, Numbers]:
    """From keys that end in a strength: each different rest, with all its forms and its highest levels."""
    pairs, strengths = sorted_keys >> STRENGTH_BITS, sorted_keys.astype(np.uint8)
    is_first = np.ones(len(pairs), bool)
    is_first[1:] = pairs[1:] != pairs[:-1]
    repeats = np.flatnonzero(~is_first)
    owners, kept, repeated = repeats - np.arange(len(repeats)) - 1, strengths[is_first], strengths[repeats]
    forms = kept & (255 - LEVELS_MASK)
    np.bitwise_or.at(forms, owners, repeated & (255 - LEVELS_MASK))
    for mask in (BODY_MASK, BODY_MASK << HEADING_SHIFT):
        levels = kept & mask
        np.maximum.at(levels, owners, repeated & mask)
        forms |= levels
    return pairs[is_first], forms


def spans(starts: Numbers, sizes: Numbers) -> Numbers:
    """The numbers of several ranges, one range after the other."""
    numbers: Numbers = np.arange(sizes.sum()) + (starts - np.cumsum(sizes) + sizes).repeat(sizes)
    return numbers


def _packed(lines: pa.Array) -> Numbers:
    return np.frombuffer("\n".join([*lines.to_pylist(), ""]).encode(), np.uint8)


def _unpacked(array: Numbers) -> pa.Array:
    is_end = array == ord("\n")
    ends = np.flatnonzero(is_end)
    offsets = np.append(0, ends - np.arange(len(ends))).astype(np.int32)
    return pa.StringArray.from_buffers(len(ends), pa.py_buffer(offsets), pa.py_buffer(array[~is_end]))


def to_varints(values: Numbers) -> tuple[Numbers, Numbers]:
    """Seven bits to a byte, the lowest first; the top bit says that more follow. Also gives their ends."""
    sizes = np.ones(len(values), np.uint8)
    for shift in range(7, int(values.max(initial=0)).bit_length(), 7):
        sizes += values >= 1 << shift
    ends = np.cumsum(sizes, dtype=np.int64)
    content, at = np.zeros(int(sizes.sum()), np.uint8), ends - sizes
    while len(values):
        has_more = values > 127
        content[at] = values.astype(np.uint8) & 127 | has_more.view(np.uint8) << 7
        longer = np.flatnonzero(has_more)
        values, at = values[longer] >> 7, at[longer] + 1
    return content, ends
