"""Text as a search compares it, and as formats that cannot hold every character get it."""

import re
import unicodedata

# Soft hyphen, zero-width spaces and joiners, direction marks and the byte order mark.
_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff]")
# XML cannot hold most of these, and some reader takes each of the others for the end of a line.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")
_STARTS_A_FORMULA = re.compile(r"['\s]*[=+\-@＝＋－＠]")
_SAME_AS = {
    **{chr(0x0966 + digit): str(digit) for digit in range(10)},
    **dict.fromkeys("\u2010\u2012\u2013\u2014\u2015\u2212", "-"),
    **dict.fromkeys("\u2018\u2019", "'"),
    **dict.fromkeys("\u201c\u201d", '"'),
    # Keyboards give each of these Marathi letters either as one character or as two.
    **dict.fromkeys("\u0972\u090d", "\u0905\u0945"),  # ॲ and ऍ
    "\u0911": "\u0905\u0949",  # ऑ
    "\u0931": "\u0930",  # the eyelash ra, whose other form has a joiner
}
_FIGURE = re.compile("[0-9०-९]+(?:[.,/-][0-9०-९]+)*")
_DEVANAGARI_DIGITS = str.maketrans("0123456789", "०१२३४५६७८९")
WORD_CHARACTER = r"(?:[^\W_]|[\u0300-\u036f\u0900-\u0963])"  # in JavaScript, [\p{L}\p{M}\p{N}]
_HYPHENATED = re.compile(rf"{WORD_CHARACTER}+(?:-{WORD_CHARACTER}+)*")


def fold(text: str) -> str:
    """One form for every case, Unicode form, joiner, dash and script of digits. Vowel signs stay.

    The steps: drop invisible characters, NFKC, fold the case, NFC, and replace each of `_SAME_AS`.
    """
    if text.isascii():
        return text.lower()
    text = unicodedata.normalize("NFKC", _INVISIBLE.sub("", text))
    if (folded := text.casefold()) != text:
        text = unicodedata.normalize("NFC", folded)
    for character, same in _SAME_AS.items():  # far quicker than `translate` or a pattern
        if character in text:
            text = text.replace(character, same)
    return text


def words(text: str) -> list[str]:
    """The folded words. One with hyphens gives its parts and then, unless it has a digit, them joined."""
    found: list[str] = []
    for word in _HYPHENATED.findall(fold(text)):
        parts = word.split("-")
        found += parts if len(parts) == 1 or re.search("[0-9]", word) else [*parts, "".join(parts)]
    return found


def plain_words(text: str) -> list[str]:
    """The folded words of a name, each without its hyphens."""
    return [word.replace("-", "") for word in _HYPHENATED.findall(fold(text))]


def one_script(text: str) -> str:
    """With a figure that mixes both scripts in Devanagari, which is how the GRs' fonts draw either."""

    def unmixed(figure: re.Match[str]) -> str:
        return figure[0] if figure[0].isascii() else figure[0].translate(_DEVANAGARI_DIGITS)

    return _FIGURE.sub(unmixed, text)


def one_line(text: str) -> str:
    """With a space for each control character and line separator."""
    return text if text.isprintable() else _UNSAFE.sub(" ", text)


def not_a_formula(text: str) -> str:
    """With an apostrophe before it if a spreadsheet would run it. One that was there is doubled."""
    return f"'{text}" if _STARTS_A_FORMULA.match(text) else text
