"""Tells, without folding a text, that it cannot hold a word. Folding every subject would triple a search."""

import re
from collections.abc import Iterable

from gr_pipeline.domain.text import fold

# Latin, Devanagari, joiners, dashes and quotation marks. Left out are the backslash, which begins an escape
# in JSON, and the nukta and the accents, which folding moves or joins to their neighbours.
_COMMON = map(chr, (*range(0x5C), *range(0x5D, 0x80), *range(0x900, 0x980), *range(0x200B, 0x2020)))
_MOVABLE = "\u093c\u0951\u0952\u0953\u0954"
# Each of these folds to the same character, or to none, wherever it stands.
SIMPLE = {it: to for it in _COMMON if len(to := fold(it)) <= 1 and it not in _MOVABLE}


def sieve_for(folded_words: Iterable[str]) -> re.Pattern[str]:
    """A pattern that is found in each text whose folded form has any of the words, with hyphens or without.

    It is also found in each text with a character that is not simple, which is about one subject in thirty.
    """
    gap = _any_of(_folding_to("") + _folding_to("-")) + "*+"
    spelt = [[_folding_to(letter) for letter in word.replace("-", "")] for word in folded_words]
    if [] in spelt:
        return re.compile("")
    spelt = [letters for letters in spelt if all(letters)]  # only an unusual character can give the others
    rests = [
        f"(?<={_any_of(first)})" + "".join(gap + _any_of(letter) for letter in rest) for first, *rest in spelt
    ]
    # A pattern that starts with one set of characters is searched for much faster than one with branches.
    passed_over = "".join(sorted(set(SIMPLE).difference(*(letters[0] for letters in spelt))))
    unusual = f"(?<!{_any_of(''.join(SIMPLE))})"
    return re.compile(f"[^{re.escape(passed_over)}](?:{'|'.join([*rests, unusual])})")


def _folding_to(folded: str) -> str:
    return "".join(character for character, to in SIMPLE.items() if to == folded)


def _any_of(characters: str) -> str:
    return f"[{re.escape(characters)}]"
