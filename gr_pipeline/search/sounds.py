"""A key that a word has in both scripts: लाडकी, `ladki` and `laadaki` all give `ldk`.

People follow no scheme when they write Marathi in Latin letters, so the key leaves out what they differ
on: aspiration, the length of vowels, doubled letters, every inner `a` and the last vowel.
"""

import re

_IN_LATIN = {
    "k": "कख", "g": "गघ", "C": "चछ", "j": "जझ", "t": "टठतथ", "d": "डढदध", "n": "णनङञं", "p": "प", "f": "फ",
    "b": "बभ", "m": "म", "y": "य", "r": "र", "l": "लळ", "v": "व", "s": "शषस", "H": "ह", "ru": "ृऋ",
    "a": "अआाॅ", "i": "इईिी", "u": "उऊुू", "e": "एे", "ai": "ऐै", "o": "ओोॉ", "au": "औौ", "": "़्",
}  # fmt: skip
_LETTERS = {ord(letter): latin for latin, letters in _IN_LATIN.items() for letter in letters}
_BEFORE = (("ज्ञ", "dny"), ("अॉ", "o"))
# Capitals keep the Marathi letters from the rules for Latin spelling.
_AFTER = (
    ("tion", "san"), ("ch", "C"), ("ph", "f"), ("ce", "se"), ("ci", "si"), ("c", "k"), ("q", "k"),
    ("x", "ks"), ("w", "v"), ("z", "j"), ("ee", "i"), ("oo", "u"), ("ou", "u"), ("ai", "e"),
    ("mb", "nb"), ("mp", "np"),
)  # fmt: skip
_ASPIRATION = re.compile("h(?<=[kgCjtdbs]h)")
_INNER_A = re.compile("a(?<=.a)")
_DOUBLED = re.compile(r"(.)(?=\1)")
_LAST_VOWELS = re.compile("(?<=.)[eiouy]+$", re.MULTILINE)
_LATIN_ENDING = re.compile(
    "(?<=...[aeiu])n?(?:chya|ch[aie]|sathi|babat|madhye|madhil|til|nna|na|ne|ni|la|var|t)$"
)


def sound_of(words: str) -> str:
    """The key of a word. Given a word on each line, it gives a key on each line, which is far quicker."""
    for spelling, same in _BEFORE:
        words = words.replace(spelling, same)
    words = words.translate(_LETTERS)
    for spelling, same in _AFTER:
        words = words.replace(spelling, same)
    words = _INNER_A.sub("", _ASPIRATION.sub("", words)).lower()
    return _LAST_VOWELS.sub("", _DOUBLED.sub("", words))


def without_ending(word: str) -> str:
    """A Marathi word in Latin letters, less a case ending: `yojanechi` gives `yojane`."""
    return _LATIN_ENDING.sub("", word)
