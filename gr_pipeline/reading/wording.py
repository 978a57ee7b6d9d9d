"""Events and corrections in words, and the other words of the feeds and of the catalogue's plain pages.

The Marathi was written by a language model.
"""

import re
from datetime import date

from gr_pipeline.ledger.changes import Change, Values
from gr_pipeline.ledger.source import Source

_PLACEHOLDER = re.compile(r"[\s.-]*(n[./]?a\.?)?", re.IGNORECASE)  # as in the catalogue's views/parts.js
WORDS = {
    "en": {
        "withdrawn": "Withdrawn",
        "unlisted": "Unlisted",
        "reappeared": "Reappeared",
        "edited": "Edited",
        "reuploaded": "Reuploaded",
        "withdrawn_means": "The portal no longer lists it, and its PDF answers 404.",
        "unlisted_means": "Two complete crawls in a row did not find it in the portal's listings.",
        "reappeared_means": "The portal lists it again.",
        "reuploaded_means": "The portal gives it at a new address.",
        "changed": 'The {field} changed from "{before}" to "{after}".',
        "title": "title",
        "gr_date": "date",
        "department": "department",
        "months": "January February March April May June July August September October November December",
        "undated": "undated",
        "code": "Code",
        "read": "Read it",
        "page": "catalogue",
        "portal": "portal",
        "new": "new",
        "changes": "changes",
        "pdf": "Read the PDF",
        "lists": "All titles",
        "independent": "An independent archive, not an official site.",
        "made_up": "This is a demo, and all of it is made up.",
        "missing": "There is no such page.",
    },
    "mr": {
        "withdrawn": "काढून टाकला",
        "unlisted": "यादीत नाही",
        "reappeared": "पुन्हा आला",
        "edited": "तपशील बदलला",
        "reuploaded": "पुन्हा अपलोड",
        "withdrawn_means": "तो आता संकेतस्थळाच्या यादीत नाही, आणि त्याची PDF तेथे सापडत नाही.",
        "unlisted_means": "सलग दोन संपूर्ण तपासण्यांत तो संकेतस्थळाच्या यादीत सापडला नाही.",
        "reappeared_means": "तो संकेतस्थळाच्या यादीत पुन्हा दिसत आहे.",
        "reuploaded_means": "संकेतस्थळावर तो नव्या पत्त्यावर आहे.",
        "changed": '{field}: आधी "{before}", नंतर "{after}".',
        "title": "शीर्षक",
        "gr_date": "दिनांक",
        "department": "विभाग",
        "months": "जानेवारी फेब्रुवारी मार्च एप्रिल मे जून जुलै ऑगस्ट सप्टेंबर ऑक्टोबर नोव्हेंबर डिसेंबर",
        "undated": "दिनांक नाही",
        "code": "संकेतांक",
        "read": "वाचा",
        "page": "संग्रह",
        "portal": "अधिकृत संकेतस्थळ",
        "new": "नवीन",
        "changes": "बदल",
        "pdf": "PDF वाचा",
        "lists": "सर्व शीर्षके",
        "independent": "हा स्वतंत्र संग्रह आहे, अधिकृत संकेतस्थळ नाही.",
        "made_up": "हे प्रात्यक्षिक आहे; येथील सर्व माहिती काल्पनिक आहे.",
        "missing": "असे पान अस्तित्वात नाही.",
    },
}


def languages_of(rules: Source) -> list[str]:
    """The languages of a source's catalogue, English first."""
    return [language for language in WORDS if language in rules.names.archive]


def headings(title: str, subject: str) -> list[str]:
    """Those of the two that say something. Hundreds of GRs are titled "N.A."."""
    return [text for text in dict.fromkeys([title, subject]) if not _PLACEHOLDER.fullmatch(text)]


def day_in_words(day: date | None, language: str = "en") -> str:
    words = WORDS[language]
    if day is None:
        return words["undated"]
    return f"{day.day} {words['months'].split()[day.month - 1]} {day.year}"


def department_in(language: str, rules: Source, code: str, listed_name: str = "") -> str:
    """A department's name, in English if the source has no translation."""
    translated = rules.names.translated_departments.get(language, {})
    return translated.get(code) or rules.department_name(code, listed_name)


def meaning(change: Change, language: str = "en") -> str:
    if change.kind == "edited":
        return edits_in_words(change.before, change.after, change.conventions, language)
    return change.conventions.worded(WORDS[language][f"{change.kind}_means"])


def edits_in_words(before: Values, after: Values, rules: Source, language: str = "en") -> str:
    words, sentences = WORDS[language], []
    for field, new in after.items():
        old = before.get(field)
        if field == "department":
            old, new = (department_in(language, rules, code or "") for code in (old, new))
        sentences.append(words["changed"].format(field=words.get(field, field), before=old, after=new))
    return " ".join(sentences)


def corrections(history: list[Change]) -> tuple[Values, Values]:
    """Of the title, date and department that the portal has changed, the first values and the latest."""
    first: Values = {}
    latest: Values = {}
    for change in history:
        if change.kind == "edited":
            first = change.before | first
            latest |= change.after
    changed = [field for field in latest if latest[field] != first.get(field)]
    return {field: first.get(field) for field in changed}, {field: latest[field] for field in changed}
