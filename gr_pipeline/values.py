"""Text, dates, lengths of time and sizes, as people type and read them and as files store them."""

import json
import re
import unicodedata
from contextlib import suppress
from datetime import date
from functools import lru_cache

from pydantic import ByteSize, TypeAdapter, ValidationError

from gr_pipeline.errors import UsageError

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
    folded = text.casefold()
    if folded != text:
        text = unicodedata.normalize("NFC", folded)
    for character, same in _SAME_AS.items():  # far quicker than `translate` or a pattern
        if character in text:
            text = text.replace(character, same)
    return text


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


_MONTHS = "january february march april may june july august september october november december"
_TIME = re.compile(r"(?:T|\s+)\d{1,2}:\d\d.*")
_PIECE = re.compile(r"(\d+)(?:st|nd|rd|th)?|([^\W\d_]+)")
_YEAR_LAST = re.compile(r"(\d{1,2})\D(\d{1,2})\D(\d{4})")


@lru_cache(maxsize=4096)
def read_date(text: str) -> date | None:
    """The date in `text`, or None if it is not a whole one. In 02-03-2026 the day is first, as in India.

    A year of two digits is refused, since GRs go back to 1874.
    """
    pieces = [number or word for number, word in _PIECE.findall(_TIME.sub("", text).lower())]
    if len(pieces) == 1 and len(pieces[0]) == len("YYYYMMDD"):
        pieces = [pieces[0][:4], pieces[0][4:6], pieces[0][6:]]
    if len(pieces) != 3:
        return None
    if not pieces[0].isdecimal():
        month, day, year = pieces
    else:
        day, month, year = pieces[::-1] if len(pieces[0]) == len("YYYY") else pieces
    with suppress(ValueError, OverflowError):
        if len(year) == len("YYYY"):
            return date(int(year), _month(month), int(day))
    return None


def typed_date(text: str) -> date:
    """A date that a user typed. Raises `UsageError` for what is not one."""
    with suppress(ValueError):
        return date.fromisoformat(text)
    day = read_date(fold(text))
    if day:
        return day
    raise UsageError(f"{text!r} is not a date. Write it as in 2026-01-25, or day first as in 25-01-2026.")


def order_of(text: str, code: str) -> int:
    """1 for a sign that the day comes first in `text`, -1 for a sign that the month does, else 0.

    Most codes begin with their GR's date, which settles a date such as 01/02/2024.
    """
    parts = _YEAR_LAST.match(text)
    if not parts:
        return 0
    first, second, year = map(int, parts.groups())
    day_first = first > 12 or code.startswith(f"{year}{second:02}{first:02}")
    month_first = second > 12 or code.startswith(f"{year}{first:02}{second:02}")
    return day_first - month_first


def _month(text: str) -> int:
    for number, name in enumerate(_MONTHS.split(), start=1):
        if len(text) >= 3 and name.startswith(text):
            return number
    return int(text)


_NUMBER = r"[0-9]{1,15}(?:\.[0-9]+)?"
_SECONDS_IN = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_UNIT_IN_WORDS = re.compile(r"(?<![a-z])(?:day|hour|hr|minute|min|second|sec)s?(?![a-z])")
_SIZE = TypeAdapter(ByteSize)
_UNIT_WITHOUT_B = re.compile(r"(?<=[0-9])([kmgt]i?)\Z")


def parse_duration(text: str) -> float:
    """The seconds in `5h`, `1h30m`, `30min` or `2 hours`. A bare number is seconds."""
    typed = _UNIT_IN_WORDS.sub(lambda unit: unit[0][0], fold(text)).replace(" ", "")
    if re.fullmatch(_NUMBER, typed):
        return float(typed)
    if not re.fullmatch(f"({_NUMBER}[dhms])+", typed):
        raise UsageError(f"{text!r} is not a length of time. Write it as in 5h, 1h30m or 45s.")
    return sum(float(amount) * _SECONDS_IN[unit] for amount, unit in re.findall(f"({_NUMBER})(.)", typed))


def parse_size(text: str) -> int:
    """The bytes in `500MB`, `2.5GB` or `1GiB`. A bare number is bytes."""
    typed = fold(text).replace(" ", "")
    if re.fullmatch(f"{_NUMBER}[a-z]*", typed):  # pydantic ignores what follows the unit
        with suppress(ValidationError):
            return int(_SIZE.validate_python(_UNIT_WITHOUT_B.sub(r"\1b", typed)))
    raise UsageError(f"{text!r} is not a size. Write it as in 500MB or 1.5GB.")


def readable_size(size: float) -> str:
    for unit in ("bytes", "kB", "MB"):
        if size < 1000:
            return f"{size:.0f} {unit}"
        size /= 1000
    return f"{size:,.1f} GB"


def readable_duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    if hours:
        return f"{hours}h{minutes:02}m"
    if minutes:
        return f"{minutes}m{rest:02}s"
    return f"{rest}s"


# JSON allows these unescaped, but some readers end a line at them.
_LINE_BREAKS = {chr(point): f"\\u{point:04x}" for point in (0x85, 0x2028, 0x2029)}


def json_line(value: object, *, sort_keys: bool = True) -> str:
    """With unescaped letters, and without the line end."""
    text = json.dumps(value, sort_keys=sort_keys, ensure_ascii=False)
    for character, escape in _LINE_BREAKS.items():  # far quicker than `translate`
        text = text.replace(character, escape)
    return text
