"""Finds and compares GR numbers, such as संकीर्ण २०२३/प्र.क्र.२९/सेवा-४."""

import re
import unicodedata

from gr_pipeline.sources.maharashtra.written_dates import DATE_LABEL, find_dates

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
