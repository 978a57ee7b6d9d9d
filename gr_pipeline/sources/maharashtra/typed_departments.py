"""Reads the department that a user typed: a code, a dropdown value, or a name or a part of one."""

from functools import cache

from gr_pipeline.domain.errors import UsageError
from gr_pipeline.domain.text import plain_words
from gr_pipeline.sources.maharashtra.departments import DEPARTMENTS, UNKNOWN_CODE, department_name, short_code

# As other public crawlers give them. Those of most departments made in 2026 are not known.
MARATHI_NAMES = {
    "mahagri": "कृषी, पशुसंवर्धन, दुग्धव्यवसाय विकास व मत्स्यव्यवसाय विभाग",
    "mahcoop": "सहकार, पणन व वस्त्रोद्योग विभाग",
    "mahskill": "कौशल्य विकास व उदयोजकता विभाग",
    "mahenv": "पर्यावरण विभाग",
    "mahfin": "वित्त विभाग",
    "mahfood": "अन्न, नागरी पुरवठा व ग्राहक संरक्षण विभाग",
    "mahadmin": "सामान्य प्रशासन विभाग",
    "mahtech": "उच्च व तंत्र शिक्षण विभाग",
    "mahhouse": "गृहनिर्माण विभाग",
    "mahind": "उद्योग, उर्जा व कामगार विभाग",
    "mahit": "माहिती तंत्रज्ञान (सा.प्र.वि.) विभाग",
    "mahlaw": "विधी व न्याय विभाग",
    "mahmed": "वैद्यकीय शिक्षण व औषधी द्रव्ये विभाग",
    "mahmin": "अल्पसंख्याक विकास विभाग",
    "mahpar": "संसदीय कार्य विभाग",
    "mahplan": "नियोजन विभाग",
    "mahhea": "सार्वजनिक आरोग्य विभाग",
    "mahpwd": "सार्वजनिक बांधकाम विभाग",
    "mahrev": "महसूल व वन विभाग",
    "mahrural": "ग्राम विकास विभाग",
    "mahedu": "शालेय शिक्षण व क्रीडा विभाग",
    "mahsoc": "सामाजिक न्याय व विशेष सहाय्य विभाग",
    "mahtour": "पर्यटन व सांस्कृतिक कार्य विभाग",
    "mahtrib": "आदिवासी विकास विभाग",
    "mahurb": "नगर विकास विभाग",
    "mahsoil": "मृद व जलसंधारण विभाग",
    "mahwater": "जलसंपदा विभाग",
    "mahsanit": "पाणीपुरवठा व स्वच्छता विभाग",
    "mahhome": "गृह विभाग",
    "mahwom": "महिला व बाल विकास विभाग",
    "mahmar": "मराठी भाषा विभाग",
    "mahbah": "इतर मागास बहुजन कल्याण विभाग",
    "mahdis": "दिव्यांग कल्याण विभाग",
    "mahrevenue": "महसूल विभाग",
    "mahenergy": "ऊर्जा विभाग",
}
# The departments that were first listed in July 2026, by the one that their names suggest they left.
_SPLIT_INTO = {
    "mahcoop": ("mahmarket", "mahcooperation", "mahtextile"),
    "mahadmin": ("mahprotocol", "mahinfo"),
    "mahhome": ("mahtransport",),
    "mahrev": ("mahforest", "mahrelief", "mahrevenue"),
    "mahedu": ("mahsports", "mahschool"),
    "mahtour": ("mahculture", "mahtourism"),
    "mahagri": ("mahanimal", "mahagriculture"),
    "mahmed": ("mahmededu", "mahfda"),
    "mahind": ("mahindustry", "mahenergy", "mahlabour"),
}
_TITLES = ("department", "dept", "विभाग")


def chosen_code(text: str) -> str:
    """The short code. Raises `UsageError` if no department fits, or if several do."""
    typed = " ".join(plain_words(text.replace("&", " and ")))
    by_value = (known.code for known in DEPARTMENTS if known.value == typed.zfill(2))
    code = next(by_value, None) or short_code(text.strip().lower())
    if code != UNKNOWN_CODE or typed == UNKNOWN_CODE:
        return code
    part = _without_title(typed)
    whole = [code for name, code in _names() if name == typed]
    fitting = whole or [code for name, code in _names() if part and f" {part} " in f" {name} "]
    if len(set(fitting)) == 1:
        return fitting[0]
    if fitting:
        choices = "; ".join(f"{code} ({department_name(code)})" for code in dict.fromkeys(fitting))
        raise UsageError(f"{text!r} fits several departments. Give the code of one: {choices}.")
    codes = ", ".join(sorted(known.code for known in DEPARTMENTS))
    raise UsageError(f"No department is called {text!r}. Use one of: {codes}.")


def note_on(text: str) -> str:
    """For the name of a department that was made in 2026, where its earlier GRs are."""
    code = chosen_code(text)
    older = next((old for old, newer in _SPLIT_INTO.items() if code in newer), None)
    if not older or text.strip().lower() == code:
        return ""
    return (
        f"The {department_name(code)} ({code}) was first listed in July 2026. For earlier GRs, add "
        f"--department {older}, the {department_name(older)}."
    )


@cache
def _names() -> list[tuple[str, str]]:
    names = [(name, known.code) for known in DEPARTMENTS for name in (known.name, known.former_name) if name]
    names += [(name, code) for code, name in MARATHI_NAMES.items()]
    return [(" ".join(plain_words(name.replace("&", " and "))), code) for name, code in names]


def _without_title(name: str) -> str:
    rest, _, last = name.removeprefix("department of ").rpartition(" ")
    return rest if last in _TITLES else f"{rest} {last}".strip()
