"""Reads what a reader typed: words, phrases in quotes, dates, and a GR's number or code."""

import re
from calendar import monthrange
from dataclasses import dataclass, field
from datetime import date
from itertools import pairwise

from gr_pipeline.errors import UsageError
from gr_pipeline.search.analyser import LETTER, LONGEST_WORD, join_budget_heads, spelled, term_of, words_in
from gr_pipeline.values import WORD_CHARACTER

_MONTHS = (
    "jan(?:uary)?|जाने(?:वार[िी])?",
    "feb(?:ruary)?|फेब्र[ुू](?:वार[िी])?",
    "mar(?:ch)?|मार्च",
    "apr(?:il)?|एप्र[िी]ल",
    "may|मे",
    "june?|ज[ुू]न",
    "july?|ज[ुू]लै",
    "aug(?:ust)?|(?:अॉ|आ)गस्ट",
    "sep(?:t|tember)?|सप्टें(?:बर)?",
    "oct(?:ober)?|(?:अॉ|आ)क्टो(?:ं?बर)?",
    "nov(?:ember)?|नोव्हें(?:बर)?",
    "dec(?:ember)?|ड[िी]सें(?:बर)?",
)
YEAR = "(?:18|19|20)[0-9]{2}"
_PARTS = {
    "D": "(?P<day>[0-9]{1,2})(?:st|nd|rd|th)?",
    "M": "(?P<month>[0-9]{1,2})",
    "N": f"(?P<month>{'|'.join(_MONTHS)})",
    "Y": f"(?P<year>{YEAR})",
    ".": " ?[./-] ?",
    "-": "[.-]",  # 2023/8/4 is a GR's number
    " ": "[ ,.-]*",
}
_LABEL = "(?:(?:दिनांक|दि|dated?|dtd?)[ .,:-]*)?"
# A date is not the end of a GR's number, as in का-12/03/2024.
_FORMS = [
    re.compile(rf"(?<![a-z0-9\u0900-\u0963/-]){_LABEL}{''.join(map(_PARTS.__getitem__, form))}(?![0-9/])")
    for form in ("D.M.Y", "Y-M-D", "D N Y", "N D Y", "N Y")
]


def take_dates(spelled_text: str) -> tuple[str, list[date]]:
    """The text without its days and months, and the first and last day of each."""
    days: list[date] = []

    def take(found: re.Match[str]) -> str:
        year, month = int(found["year"]), _month(found["month"])
        try:
            if "day" in found.groupdict():
                days.append(date(year, month, int(found["day"])))
            else:
                days.extend((date(year, month, 1), date(year, month, monthrange(year, month)[1])))
        except ValueError:
            return found[0]
        return " , "

    for form in _FORMS:
        spelled_text = form.sub(take, spelled_text)
    return spelled_text, days


def _month(text: str) -> int:
    for number, names in enumerate(_MONTHS, start=1):
        if re.fullmatch(names, text):
            return number
    return int(text)


MOST_WORDS = 32
# These say nothing about a GR, and count only where there is no other word.
_FILLERS = {
    *("a", "an", "and", "at", "by", "for", "from", "in", "of", "on", "over", "the", "to", "with"),
    *("gr", "grs", "जीआर", "व", "आणि", "ते", "या", "रोजी", "रोजीचा"),
}
_UNDECODED = re.compile(r"[\ud800-\udfff]")  # how Python passes on an argument's unreadable bytes
_YEAR_ALONE = re.compile(rf"(?<![0-9/]){YEAR}(?![0-9/]|-[0-9]{{2}}(?![0-9]))")  # and not 2025-26
_LONG_CODE = re.compile("[0-9]{16,}")
_NUMBER = re.compile(
    rf"(?P<name>{LETTER}*)[ .:-]*(?P<figures>[0-9]*[^0-9/,]{{0,12}}/[^,]*/[^0-9,]{{0,20}}[0-9]*"
    rf"|[0-9]{{4}} ?/[^0-9,]{{0,20}}[0-9]+)"
)
_GAP = rf"(?:(?!{WORD_CHARACTER})[\s\S])"


@dataclass
class Word:
    """A word that a GR must have."""

    typed: str
    is_quoted: bool = False
    is_year: bool = False  # a GR of that year has it too
    joined: list[str] = field(default_factory=list)  # it and its neighbour as one word, as in कर्जमाफी

    @property
    def term(self) -> str:
        return term_of(self.typed)


class Query:
    """The parts of a query."""

    def __init__(self, typed: str) -> None:
        if _UNDECODED.search(typed):
            raise UsageError(
                "The search words are not in this locale's encoding. Set the terminal and the locale to "
                "UTF-8, as with LC_ALL=C.UTF-8, and type them again."
            )
        self.text = " ".join(spelled(typed).split())
        stretches = re.split('"([^"]*)"', join_budget_heads(self.text))
        quoted = stretches[1::2]
        loose, days = take_dates(" , ".join(stretches[::2]))
        self.days: tuple[date, date] | None = None
        if days:
            self.days = min(days), max(days)
        self.phrases = [_phrase(text) for text in quoted if words_in(text)]
        self.number = number_terms(loose)
        words = _words(loose, is_quoted=False)
        for text in quoted:
            words += _words(text, is_quoted=True)
        telling = [word for word in words if word.typed not in _FILLERS]
        if telling or days:
            words = telling
        self.words = list({word.term: word for word in words}.values())[:MOST_WORDS]

    @property
    def is_empty(self) -> bool:
        return not self.text

    @property
    def long_code(self) -> str:
        """The code in a pasted address or file name, or one that was typed with a space in it."""
        found = _LONG_CODE.search(self.text) or _LONG_CODE.fullmatch(bare_code(self.text))
        return found[0] if found else ""

    def has_phrases(self, texts: list[str]) -> bool:
        """Whether each phrase is in one of the texts."""
        texts = [join_budget_heads(spelled(text)) for text in texts]
        return all(any(map(phrase.search, texts)) for phrase in self.phrases)


def bare_code(spelled_code: str) -> str:
    return "".join(re.findall(WORD_CHARACTER, spelled_code))[:LONGEST_WORD]


def number_terms(spelled_text: str) -> list[str]:
    """The terms of the GR number in a text: its figures with its first letter, and its figures alone.

    Typists spell the rest of a number in many ways.
    """
    found = _NUMBER.search(spelled_text)
    if not found:
        return []
    figures = re.findall("[1-9][0-9]*", found["figures"])
    figures = [figure for figure in figures if len(figure) < 6]  # a longer one is an e-office file's
    if not figures:
        return []
    term = "%" + ".".join(figures)
    return [f"{term}/{found['name'][:1]}", term]


def _words(text: str, *, is_quoted: bool) -> list[Word]:
    years = _YEAR_ALONE.findall(text)
    words = [Word(typed, is_quoted, is_year=typed in years and not is_quoted) for typed in words_in(text)]
    for first, second in pairwise(words):
        both = first.typed + second.typed
        if not re.search("[0-9]", both):
            first.joined.append(both[:LONGEST_WORD])
            second.joined.append(both[:LONGEST_WORD])
    return words


def _phrase(text: str) -> re.Pattern[str]:
    """Its words in order, with anything but a word between them. A hyphen within a word is optional."""
    spelt = []
    for word in re.findall(rf"{WORD_CHARACTER}+(?:-{WORD_CHARACTER}+)*", text):
        parts = word.split("-")
        if re.search("[0-9]", word):
            spelt += parts
        else:
            spelt.append(f"{_GAP}*".join("-?".join(part) for part in parts))
    body = f"{_GAP}+".join(spelt)
    return re.compile(f"(?<!{WORD_CHARACTER}){body}(?!{WORD_CHARACTER})")
