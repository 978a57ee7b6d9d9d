"""What a user typed after `search`: words, phrases in quotes, a GR's number or its code."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from difflib import SequenceMatcher
from itertools import chain, filterfalse

from gr_pipeline.errors import UsageError
from gr_pipeline.ledger.source import conventions_of
from gr_pipeline.reading.sieve import Sieve
from gr_pipeline.values import WORD_CHARACTER, fold, words

BETWEEN_FIELDS = "\0"  # no phrase runs over it
_PIECE = re.compile(r'"([^"]*)"(?!\S)|(\S+)')
_UNDECODED = re.compile(r"[\ud800-\udfff]")  # how Python passes on an argument's unreadable bytes
_GAP = rf"(?:(?!{WORD_CHARACTER})[^\0])"
_LEAST_ALIKE, _NEARLY_AS_ALIKE = 0.8, 0.08


class Query:
    """A text matches if it has every word, whole or within a longer one, and every phrase whole."""

    def __init__(self, typed: str) -> None:
        if _UNDECODED.search(typed):
            raise UsageError(
                "The search words are not in this locale's encoding. Set the terminal and the locale to "
                "UTF-8, as with LC_ALL=C.UTF-8, and type them again."
            )
        self.typed, self._folded = typed.strip(), fold(typed).strip()
        self._exact: list[str] = []  # a hyphen counts beside a digit: 1-2 is not 12
        self._loose: list[str] = []  # and not elsewhere: cooperative is Co-operative
        self._phrases: list[re.Pattern[str]] = []
        for piece in _PIECE.finditer(self._folded):
            if pattern := _phrase(piece[1] or ""):
                self._phrases.append(pattern)
                self._loose += re.findall(f"{WORD_CHARACTER}+", piece[1])
                continue
            for word in piece[0].split():
                word = word.strip('"') or word
                closed = "" if _has_digit(word) else word.replace("-", "")
                (self._loose if closed else self._exact).append(closed or word)
        is_number = "/" in typed and _has_digit(self._folded)
        self._number = conventions_of().number_key(typed) if is_number else ""
        self._figures = [part for part in self._number.split("/") if part.isdecimal()]

    @property
    def is_empty(self) -> bool:
        return not self._folded

    def matching(self, folded: Sequence[str]) -> list[int]:
        """The places of those folded texts that have it."""
        places = list(range(len(folded)))
        for word in self._exact:
            places = [place for place in places if word in folded[place]]
        for word in self._loose:
            places = [place for place in places if word in folded[place].replace("-", "")]
        for phrase in self._phrases:
            places = [place for place in places if phrase.search(folded[place])]
        return places

    def sieve(self) -> Sieve:
        """Passes each subject or number that could help a GR to match."""
        figure = [max(self._figures, key=len, default="")] if self._number else []
        return Sieve([*self._exact, *self._loose, *figure])

    def sieve_for_suggestions(self) -> Sieve | None:
        """Passes each subject that could have a word like one of ours. English words come from titles."""
        ends = [end for word in words(self._folded) if not word.isascii() for end in (word[:3], word[-3:])]
        return Sieve(ends) if ends else None

    def is_number(self, number: str | None) -> bool:
        """Whether it is this GR number, however that is spaced, dotted or spelt."""
        if not (self._number and number):
            return False
        folded = fold(number)
        return (
            all(it in folded for it in self._figures) and conventions_of().number_key(number) == self._number
        )

    def corrected(self, folded_texts: Collection[str]) -> str | None:
        """The query with each word that the texts lack put right, if they have one like it."""
        corrected = self._folded
        for word in filterfalse(_has_digit, words(self._folded)):
            if better := _most_like(word, folded_texts):
                corrected = re.sub(rf"(?<!{WORD_CHARACTER}){word}(?!{WORD_CHARACTER})", better, corrected)
        return None if corrected == self._folded else corrected


def _has_digit(text: str) -> bool:
    return any(map(str.isdecimal, text))


def _phrase(text: str) -> re.Pattern[str] | None:
    """Its words in order, with anything but a word between them. A hyphen within a word is optional."""
    spelt = []
    for word in re.findall(rf"{WORD_CHARACTER}+(?:-{WORD_CHARACTER}+)*", text):
        parts = word.split("-")
        if _has_digit(word):
            spelt += parts
        else:
            spelt.append(f"{_GAP}*".join("-?".join(part) for part in parts))
    body = f"{_GAP}+".join(spelt)
    return re.compile(f"(?<!{WORD_CHARACTER}){body}(?!{WORD_CHARACTER})") if spelt else None


def _most_like(word: str, folded_texts: Iterable[str]) -> str | None:
    """A word that begins or ends as this one does, unless this one is known.

    Titles have misspellings too, so of the words that are nearly the most alike, the commonest wins.
    """
    start, end = word[:3], word[-3:]
    near = (text.split() for text in folded_texts if start in text or end in text)
    counts: Counter[str] = Counter()
    for piece, count in Counter(chain.from_iterable(near)).items():
        for other in words(piece) if start in piece or end in piece else ():
            counts[other] += count
    if any(word in other for other in counts):
        return None
    matcher, alike = SequenceMatcher(b=word), {}
    for other in counts:
        matcher.set_seq1(other)
        if matcher.real_quick_ratio() >= _LEAST_ALIKE and matcher.quick_ratio() >= _LEAST_ALIKE:
            alike[other] = matcher.ratio()
    enough = max(_LEAST_ALIKE, max(alike.values(), default=0) - _NEARLY_AS_ALIKE)
    return max((other for other in alike if alike[other] >= enough), key=counts.__getitem__, default=None)
