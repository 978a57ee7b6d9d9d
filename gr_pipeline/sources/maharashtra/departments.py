"""The portal's departments, the short codes that name their folders, and reading one that a user typed."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache

from gr_pipeline.errors import UsageError
from gr_pipeline.ledger.source import Department
from gr_pipeline.values import plain_words

UNKNOWN_CODE = "mahunknown"
_UNLISTED_CODE = re.compile(r"mahdept\w+", re.ASCII)


# The codes of values 01 to 35 are Orgpedia's published ones; this project assigned the rest.
DEPARTMENTS = (
    Department("01", "mahagri", "Agriculture, Dairy Development, Animal Husbandry and Fisheries Department"),
    Department("02", "mahcoop", "Co-operation, Textiles and Marketing Department"),
    Department("03", "mahskill", "Skill Development and Entrepreneurship Department"),
    Department("04", "mahenv", "Environment Department"),
    Department("05", "mahfin", "Finance Department"),
    Department("06", "mahfood", "Food, Civil Supplies and Consumer Protection Department"),
    Department("07", "mahadmin", "General Administration Department"),
    Department("08", "mahtech", "Higher and Technical Education Department"),
    Department("09", "mahhouse", "Housing Department"),
    Department("10", "mahind", "Industries, Energy and Labour Department"),
    Department(
        "11",
        "mahit",
        "Electronics, Information Technology and Artificial Intelligence Department",
        former_name="Information Technology Department",
    ),
    Department("12", "mahlaw", "Law and Judiciary Department"),
    Department("13", "mahmed", "Medical Education and Drugs Department"),
    Department("14", "mahmin", "Minorities Development Department"),
    Department("15", "mahpar", "Parliamentary Affairs Department"),
    Department("16", "mahplan", "Planning Department"),
    Department("17", "mahhea", "Public Health Department"),
    Department("18", "mahpwd", "Public Works Department"),
    Department("19", "mahrev", "Revenue and Forest Department"),
    Department("20", "mahrural", "Rural Development Department"),
    Department("21", "mahedu", "School Education and Sports Department"),
    Department("22", "mahsoc", "Social Justice and Special Assistance Department"),
    Department("23", "mahtour", "Tourism and Cultural Affairs Department"),
    Department("24", "mahtrib", "Tribal Development Department"),
    Department("25", "mahurb", "Urban Development Department"),
    Department("26", "mahsoil", "Soil & Water Conservation Department"),
    Department("27", "mahwater", "Water Resources Department"),
    Department("28", "mahsanit", "Water Supply and Sanitation Department"),
    Department("29", "mahhome", "Home Department"),
    Department("30", "mahwom", "Women and Child Development Department"),
    Department("33", "mahmar", "Marathi Language Department"),
    Department("34", "mahbah", "Other Backward Bahujan Welfare Department"),
    Department("35", "mahdis", "Persons with Disabilities Welfare Department"),
    Department("36", "mahmarket", "Marketing Department"),
    Department("37", "mahprotocol", "Protocol Department"),
    Department("38", "mahinfo", "Information and Public Relations Department"),
    Department("39", "mahtransport", "Transport Department"),
    Department("40", "mahforest", "Forest Department"),
    Department("41", "mahrelief", "Relief and Rehabilitation Department"),
    Department("42", "mahsports", "Sports Department"),
    Department("43", "mahculture", "Cultural Affairs Department"),
    Department(
        "45",
        "mahanimal",
        "Animal Husbandry, Dairy Development & Fisheries Department",
        former_name="Dairy Development, Animal Husbandry and Fisheries Department",
    ),
    Department("46", "mahagriculture", "Agriculture Department"),
    Department("47", "mahcooperation", "Co-operation Department"),
    Department("48", "mahrevenue", "Revenue Department"),
    Department("49", "mahschool", "School Education Department"),
    Department("50", "mahtourism", "Tourism Department"),
    Department("51", "mahmededu", "Medical Education Department"),
    Department("52", "mahindustry", "Industries and Mining Department"),
    Department("53", "mahenergy", "Energy Department"),
    Department("54", "mahlabour", "Labour Department"),
    Department("55", "mahfda", "Food and Drug Administration Department"),
    Department("56", "mahtextile", "Textiles Department"),
)


@lru_cache(maxsize=1024)
def plain_name(name: str) -> str:
    """One form for every spelling of a name, the inherited ledger's long slugs included."""
    return " ".join(re.findall(r"[^\W_]+", name.casefold().replace("&", " and ")))


_BY_VALUE = {department.value: department for department in DEPARTMENTS}
_BY_CODE = {department.code: department for department in DEPARTMENTS}
_BY_NAME = {
    plain_name(name): department
    for department in DEPARTMENTS
    for name in (department.name, department.former_name)
    if name
}


def from_dropdown(value: str, label: str) -> Department:
    """The department behind a dropdown option, under the name that the portal gives it today."""
    if value in _BY_VALUE:
        return Department(value, _BY_VALUE[value].code, label)
    return Department(value, "mahdept" + re.sub(r"\W", "_", value, flags=re.ASCII)[:20], label, is_new=True)


def department_of(name: str, offered: Sequence[Department]) -> Department | None:
    """The department of a row on the front list, which shows only its name."""
    return next((department for department in offered if answers_to(department, name)), None) or named(name)


@lru_cache(maxsize=1024)
def department_name(code: str, shown: str = "") -> str:
    """The name as the portal's English rows spell it, which is what other repositories match."""
    known = _BY_CODE.get(code)
    if known is None:
        return shown or code
    if known.former_name and plain_name(shown) == plain_name(known.former_name):
        return known.former_name
    return known.name


def named(name: str) -> Department | None:
    return _BY_NAME.get(plain_name(name))


def answers_to(department: Department, name: str) -> bool:
    """Whether a row that shows `name` belongs to `department`."""
    if plain_name(name) == plain_name(department.name):
        return True
    known = named(name)
    return known is not None and known.value == department.value


@lru_cache(maxsize=1024)
def short_code(stored_code: str, name: str = "") -> str:
    """The short code for a row, whose stored code may be a long slug."""
    if stored_code in _BY_CODE or _UNLISTED_CODE.fullmatch(stored_code):
        return stored_code
    known = named(stored_code) or named(name)
    return known.code if known else UNKNOWN_CODE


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
PREDECESSORS = {new: old for old, newer in _SPLIT_INTO.items() for new in newer}


def chosen_code(text: str) -> str:
    """The short code. Raises `UsageError` if no department fits, or if several do."""
    typed = " ".join(plain_words(text.replace("&", " and ")))
    if typed.zfill(2) in _BY_VALUE:
        return _BY_VALUE[typed.zfill(2)].code
    code = short_code(text.strip().lower())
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
    older = PREDECESSORS.get(code)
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
    return re.sub(r"(^| )(department|dept|विभाग)$", "", name.removeprefix("department of "))
