"""Finds dates and GR numbers as GRs write them, such as दि.०९.०७.२०१४ and संकीर्ण २०२३/प्र.क्र.२९/सेवा-४."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date

# The beginnings of each month's name, wide enough for the usual variants.
_MONTHS = (
    "जाने|jan", "फे[बव]|feb", "मार्?च|mar", "एप्र|apr", "मे|may", "ज[ुू]न|jun",
    "ज[ुू][लळ]|jul", "[ऑआ]ं?ग|aug", "सप्?ट|sep", "[ऑआ]ं?क्?ट|oct", "नो[वह]|nov", "ड[िी]स|dec",
)  # fmt: skip
_MONTH = f"(?:{'|'.join(_MONTHS)})[a-z\u0900-\u0963\u200c\u200d]*"
_DATE = re.compile(
    rf"(?<!\d)(?P<day>\d\d?) ?(?P<mark>[./-]) ?(?P<month>\d\d?) ?[./-] ?(?P<year>\d{{4}}|\d\d(?![/-]))(?!\d)"
    rf"|(?<!\d)(?P<day2>\d\d?) ?(?:st|nd|rd|th)?[ ,.-]{{0,3}}"
    rf"(?P<name2>{_MONTH})[ ,.-]{{0,3}}(?P<year2>\d{{4}})"
    rf"|\b(?P<name3>{_MONTH}) (?P<day3>\d\d?)(?:st|nd|rd|th)?, ?(?P<year3>\d{{4}})",
    re.IGNORECASE,
)
DATE_LABEL = r"(?:(?<![\u0900-\u0963])(?:दिनां?ं?क|दि(?![\u0900-\u0963])|तारीख)|\bdated?\b|\bdtd?\b)"
_LABEL_BEFORE = re.compile(rf"{DATE_LABEL}[\s.,:ः–—-]*$", re.IGNORECASE)
_LETTER = "\u0900-\u0963"
# "Number", unless it is the प्र.क्र. (case number) or अ.क्र. (serial number) within one.
_LABEL = re.compile(
    rf"(?<!प्र\.)(?<!प्र\. )(?<!प्र )(?<!प्र)(?<!/)(?<![^{_LETTER}]अ\.)"
    rf"(?:क्र\.? ?मा?ं?ा?ं?क|क[्ृ]?मांक|क्रं?(?![\u0904-\u0963])|\bno\b|\bnumber\b)",
    re.IGNORECASE,
)
_KIND = re.compile(
    r"शा\. ?नि\.|निर्णय|परिपत्रक|आदेश|पत्रक|ज्ञापन|अधिसूचना|पत्र|resolution|circular|order", re.IGNORECASE
)
# The end of a department's name, where a number follows that starts with its own letters.
_DEPARTMENT = re.compile(
    rf"(?:(?<=[{_LETTER}a-z] )(?:विभाग(?:ा[चं]\S*)?|department)[ ,.:]+|department of [a-z &]+, *)"
    r"(?=[^\d/]*[^\W\d])",
    re.IGNORECASE,
)
_END = re.compile(rf"{DATE_LABEL}[\s.,:ः–—-]*(?:\d|$)|मंत्रालय ?,|मादाम|हुतात्मा|mantralaya", re.IGNORECASE)
_PUNCTUATION = " .,:;ः-–—_=|'\"‘’“”"
_LONGEST = 120
_CASE_NUMBER = re.compile(rf"(?<![{_LETTER}])प्र[. ]*क्रं?|\bc[. ]*r(?![a-z])")
_E_OFFICE_FILE = re.compile(r"\(ई[-. ]*\d{6,}\)\W*$")
_DESK = re.compile(rf"(?<![{_LETTER}])(?:कार्यासन|कार्या)(?![{_LETTER}])")
_PART, _NO_LETTER = re.compile(r"\d{1,30}|\D+"), re.compile(f"[^a-z{_LETTER}\ufffd]+")
# Long and short vowels, and marks that typists add or leave out.
_FOLD = str.maketrans("ीूईऊ", "िुइउ", "\u0901\u0902\u0903\u093c\u094d")


@dataclass(frozen=True)
class WrittenDate:
    """A date and its place in the text. `start` includes a label such as दिनांक."""

    day: date
    start: int
    end: int


def find_dates(text: str) -> Iterator[WrittenDate]:
    """Each real date, in order. Parts of a file number, as in का-१२/०३/२०२४, are passed over."""
    for match in _DATE.finditer(text):
        label = _LABEL_BEFORE.search(text, max(0, match.start() - 20), match.start())
        year = match["year"] or match["year2"] or match["year3"]
        in_number = match["mark"] and (len(year) == 2 or text[: match.start()].endswith(("/", "-", "क्र.")))
        if in_number and not label:
            continue
        full_year = int(year)
        if len(year) == 2:
            full_year = 1950 + (full_year - 50) % 100  # from 1950 to 2049
        month = _month(match["month"] or match["name2"] or match["name3"])
        try:
            day = date(full_year, month, int(match["day"] or match["day2"] or match["day3"]))
        except ValueError:
            continue
        if 1800 <= full_year < 2100:
            yield WrittenDate(day, (label or match).start(), match.end())


def _month(name: str) -> int:
    if name.isdecimal():
        return int(name)
    return next(number for number, start in enumerate(_MONTHS, 1) if re.match(start, name, re.IGNORECASE))


def find_number(text: str) -> str | None:
    """The number in one line, as written: what follows its label, up to a date or an address."""
    label = _LABEL.search(text)
    start = label.end() if label else None
    if "/" in text[:start]:  # the number has no label of its own, so it follows the kind of document
        kinds = list(_KIND.finditer(text, 0, text.index("/")))
        if kinds:
            start = kinds[-1].end()
    slash = text.find("/") + 1
    departments = list(_DEPARTMENT.finditer(text, start or 0, slash))
    if departments:  # the number follows the name, and any label or kind of document behind that
        start = departments[-1].end()
        behind = [*_LABEL.finditer(text, start, slash), *_KIND.finditer(text, start, slash)]
        start = max((found.end() for found in behind), default=start)
    if start is None:
        return None
    rest = text[start:]
    ends = [found.start for found in find_dates(rest)] + [found.start() for found in _END.finditer(rest)]
    number = rest[: min(ends, default=None)].strip(_PUNCTUATION + "/")
    if re.search(r"\d", number) and len(number) <= _LONGEST:
        return number
    return None


def number_key(number: str) -> str:
    """A form that is the same however a number is spaced, dotted or spelt, and whichever digits it uses."""
    text = unicodedata.normalize("NFKC", number).replace("\u200c", "").replace("\u200d", "").casefold()
    text = _DESK.sub("का", _CASE_NUMBER.sub("", _E_OFFICE_FILE.sub("", text))).translate(_FOLD)
    parts = [str(int(it)) if it.isdecimal() else _NO_LETTER.sub("", it) for it in _PART.findall(text)]
    return "/".join(filter(None, parts))
