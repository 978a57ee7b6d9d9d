"""Finds the days and months among the words of a query, in English or Marathi."""

import re
from calendar import monthrange
from datetime import date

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
