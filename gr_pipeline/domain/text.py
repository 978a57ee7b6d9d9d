"""Titles as a search compares them, and as formats that cannot hold every character get them."""

import re
import unicodedata

# Soft hyphen, zero-width spaces and joiners, direction marks and the byte order mark.
_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff]")
# XML cannot hold most of these, and some reader takes each of the others for the end of a line.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")
_STARTS_A_FORMULA = re.compile(r"['\s]*[=+\-@＝＋－＠]")


def searchable(text: str) -> str:
    """One form for every case, Unicode form and use of joiners. Vowel signs stay: they change a word."""
    if text.isascii():
        return text.lower()
    folded = unicodedata.normalize("NFKC", _INVISIBLE.sub("", text)).casefold()
    # Marathi's eyelash ra is typed either with a joiner or with a letter of its own.
    return unicodedata.normalize("NFC", folded).replace("\u0931\u094d", "\u0930\u094d")


def one_line(text: str) -> str:
    """With a space for each control character and line separator."""
    return _UNSAFE.sub(" ", text)


def not_a_formula(text: str) -> str:
    """With an apostrophe before it if a spreadsheet would run it. One that was there is doubled."""
    return f"'{text}" if _STARTS_A_FORMULA.match(text) else text
