"""Which GR has which term, and how strongly, for one part of the archive."""

from array import array
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gr_pipeline.files import atomic_file
from gr_pipeline.search.analyser import form_of, join_budget_heads, term_of, words_of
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


class Vocabulary:
    """Numbers pieces of text, words and terms as they come. Parts share one, so each is analysed once."""

    def __init__(self) -> None:
        self.words: list[str] = []
        self.terms: list[str] = []
        self.term_of_word, self.form_of_word = array("i"), array("B")
        self._pieces: dict[str, int] = {}
        self._word_numbers: dict[str, int] = {}
        self._term_numbers: dict[str, int] = {}
        self._piece_starts, self._piece_words = array("i", [0]), array("i")

    def __len__(self) -> int:
        return len(self._pieces)

    def read(self, texts: list[str]) -> tuple[Numbers, Numbers, Numbers]:
        """The number of each word in the texts, which text it is in, and each text's length in pieces."""
        lists = pc.ascii_split_whitespace(pa.array(texts, pa.large_string()))  # far quicker than `str.split`
        lengths, different = lists.value_lengths().to_numpy(), lists.flatten().dictionary_encode()
        numbers = np.fromiter(map(self._piece, different.dictionary.to_pylist()), np.int64)
        starts, pieces = np.array(self._piece_starts), different.indices.to_numpy()
        sizes = (starts[numbers + 1] - starts[numbers])[pieces]
        words = np.array(self._piece_words)[spans(starts[numbers][pieces], sizes)]
        return words, np.arange(len(texts)).repeat(lengths).repeat(sizes), lengths

    def term(self, term: str) -> int:
        if term not in self._term_numbers:
            self._term_numbers[term] = len(self.terms)
            self.terms.append(term)
        return self._term_numbers[term]

    def _word(self, word: str) -> int:
        if word not in self._word_numbers:
            self._word_numbers[word] = len(self.words)
            self.words.append(word)
            self.term_of_word.append(self.term(term_of(word)))
            self.form_of_word.append(form_of(word))
        return self._word_numbers[word]

    def _piece(self, piece: str) -> int:
        number = self._pieces.setdefault(piece, len(self._pieces))
        if number == len(self._piece_starts) - 1:
            self._piece_words.extend(map(self._word, words_of(piece)))
            self._piece_starts.append(len(self._piece_words))
        return number


class Collector:
    """Takes the texts of some GRs, and then gives their postings."""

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

    def postings(self, vocabulary: Vocabulary) -> Postings:
        read = {field: vocabulary.read(texts) for field, texts in self._texts.items()}
        labels = [vocabulary.term(term) << 32 | place for term, place in self._labels]
        keys = [np.array(labels, np.int64) << STRENGTH_BITS | 1]
        term_of_word = np.array(vocabulary.term_of_word, np.int64)
        marks = term_of_word << 36 | np.array(vocabulary.form_of_word)
        word_counts = np.zeros(len(marks), np.int32)
        for field, (words, in_text, lengths) in read.items():
            word_counts += np.bincount(words, minlength=len(marks))
            uses = np.sort(marks[words] | in_text << 4)  # term, text and form
            firsts = np.flatnonzero(np.diff(uses >> 4, prepend=-1))
            pairs, times = uses[firsts] >> 4, np.diff(firsts, append=len(uses))
            text = pairs & 0xFFFFFFFF
            strengths = field.strengths(times, lengths[text])
            strengths |= np.bitwise_or.reduceat(uses & 0b1111, firsts) << FORMS_SHIFT
            keys.append((pairs - text + np.array(self._places[field])[text]) << STRENGTH_BITS | strengths)
        pairs, strengths = combined(np.sort(np.concatenate(keys)))
        places, sizes = pairs & 0xFFFFFFFF, np.bincount(pairs >> 32)
        terms = np.flatnonzero(sizes)

        used = np.flatnonzero(word_counts)
        by_count = used[np.argsort(word_counts[used], kind="stable")]
        commonest = np.full(len(vocabulary.terms), -1)  # a code has no word
        commonest[term_of_word[by_count]] = by_count  # of several for a term, the last stays
        spellings = [vocabulary.words[word] if word >= 0 else "" for word in commonest[terms].tolist()]
        return Postings(
            terms=pa.array([vocabulary.terms[term] for term in terms.tolist()], pa.string()),
            words=pa.array(spellings, pa.string()),
            word_counts=np.append(word_counts, 0)[commonest[terms]].astype(np.int32),
            sizes=sizes[terms].astype(np.int32),
            places=places.astype(np.min_scalar_type(places.max(initial=0))),
            strengths=strengths,
        )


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
