"""Tells from its bytes that a text cannot hold a word. Decoding and folding every subject is far slower."""

import re
from collections.abc import Iterable, Sequence

from gr_pipeline.values import fold

_DEVANAGARI = [chr(point) for point in range(0x900, 0x980)]
_FOREIGN = b"\xff"  # in place of the first byte of a character that may fold to anything: not ASCII or Indic
_REPLACED = bytes(range(0xC0)).lower().ljust(256, _FOREIGN)
# Hyphens, the two bytes that each Devanagari letter begins with, and the last byte of the nukta and of the
# accents, which folding moves. Other letters share those bytes; they drop out of word and text alike.
_DROPPED = b"-\xe0\xa4\xa5\xbc\x91\x92\x93\x94"
# Where a folded word may differ from its text in more than one letter for another: ऑ becomes अ and ॉ,
# and JSON may put a backslash before some signs.
_UNSURE = re.compile('[\u0905\u0945\u0949\u0929\u0934\x80-\u08ff\u0980-\U0010ffff\0-\x1f"/\\\\]')
_ALWAYS_PASSED = (_FOREIGN, rb"\\u")  # the second is JSON's escape for any character


class Sieve:
    """Passes each text whose folded form has any of the words, with hyphens or without, and a few others."""

    def __init__(self, folded_words: Iterable[str]) -> None:
        pieces = (max(_UNSURE.split(word), key=len) for word in folded_words)
        wanted = (b"".join(map(_ways_to_write, piece)) for piece in pieces)
        self._patterns = [re.compile(start + b".*") for start in (*wanted, *_ALWAYS_PASSED)]

    def passing(self, texts: Sequence[bytes]) -> set[int]:
        """The places of those texts, each in UTF-8 as it stands in a line of JSON."""
        lines = _shortened(b"\n".join(texts))
        return {lines.count(b"\n", 0, it.start()) for each in self._patterns for it in each.finditer(lines)}


def _shortened(text: bytes) -> bytes:
    """In lower case, with one byte for each Devanagari letter."""
    return text.translate(_REPLACED, _DROPPED)


def _ways_to_write(letter: str) -> bytes:
    """A pattern for the letter and those that fold to it, such as 2 and २."""
    ways = {letter, *(other for other in _DEVANAGARI if fold(other)[0] == letter)}
    return b"(?:%b)" % b"|".join(re.escape(_shortened(way.encode())) for way in sorted(ways))
