"""Tells from its bytes that a text cannot hold a word. Decoding and folding every subject is far slower."""

import re
from collections.abc import Iterable

from gr_pipeline.domain.text import fold

_DEVANAGARI = [chr(point) for point in range(0x900, 0x980)]
_LOWER_CASE = bytes(range(256)).lower()
# Hyphens, the two bytes that each Devanagari letter begins with, and the last byte of the nukta and of the
# accents, which folding moves. Other letters share those bytes; they drop out of word and text alike.
_DROPPED = b"-\xe0\xa4\xa5\xbc\x91\x92\x93\x94"
# Where a folded word may differ from its text in more than one letter for another: ऑ becomes अ and ॉ.
_UNSURE = re.compile("[\u0905\u0945\u0949\u0929\u0934\x80-\u08ff\u0980-\U0010ffff]")
# What is left of a text when these go is an escape, or the start of a character that may fold to anything.
_ORDINARY = bytes(range(0xC0)).replace(b"\\", b"") + b"\xe0"


class Sieve:
    """Passes each text whose folded form has any of the words, with hyphens or without, and a few others."""

    def __init__(self, folded_words: Iterable[str]) -> None:
        pieces = (max(_UNSURE.split(word), key=len) for word in folded_words)
        self._patterns = [re.compile(b"".join(map(_ways_to_write, piece))) for piece in pieces]

    def passes(self, text: bytes) -> bool:
        """`text` is UTF-8, as it stands in a line of JSON."""
        short = _shortened(text)
        for pattern in self._patterns:
            if pattern.search(short):
                return True
        return bool(short.translate(None, _ORDINARY))


def _shortened(text: bytes) -> bytes:
    """One byte for each letter."""
    return text.translate(_LOWER_CASE, _DROPPED)


def _ways_to_write(letter: str) -> bytes:
    """A pattern for the letter and those that fold to it, such as 2 and २."""
    ways = {letter, *(other for other in _DEVANAGARI if fold(other)[0] == letter)}
    return b"(?:%b)" % b"|".join(re.escape(_shortened(way.encode())) for way in sorted(ways))
