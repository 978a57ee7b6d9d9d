"""Maharashtra as a `Source`: safe keys from untidy codes, the archive's names, and item metadata."""

import hashlib
import re
import unicodedata
from collections.abc import Sequence
from datetime import date, timedelta, timezone
from functools import lru_cache
from html import escape

from gr_pipeline.ledger.record import GRInfo
from gr_pipeline.ledger.source import ArchiveNames, ListedGR, Source, StatedFacts, plain_path, same_title
from gr_pipeline.ports import Source as Client
from gr_pipeline.sources import Surroundings, xml_safe
from gr_pipeline.sources.maharashtra import departments
from gr_pipeline.values import fold

_LONG_NUMBER = re.compile(r"[0-9]{16,22}")
_HASHED = re.compile(r"ucode_[0-9a-f]{20}")
_SUFFIXED = re.compile(r"(.+)(-[0-9a-f]{8})")
_LONGEST_TEXT_KEY = 60  # an identifier may have 100 characters, prefix and suffix included
# The known names, with model-written corrections of their spelling and translations of the rest.
_DEPARTMENTS_IN_MARATHI = departments.MARATHI_NAMES | {
    "mahskill": "कौशल्य विकास व उद्योजकता विभाग",
    "mahind": "उद्योग, ऊर्जा व कामगार विभाग",
    "mahit": "इलेक्ट्रॉनिक्स, माहिती तंत्रज्ञान व कृत्रिम बुद्धिमत्ता विभाग",
    "mahmarket": "पणन विभाग",
    "mahprotocol": "राजशिष्टाचार विभाग",
    "mahinfo": "माहिती व जनसंपर्क विभाग",
    "mahtransport": "परिवहन विभाग",
    "mahforest": "वन विभाग",
    "mahrelief": "मदत व पुनर्वसन विभाग",
    "mahsports": "क्रीडा विभाग",
    "mahculture": "सांस्कृतिक कार्य विभाग",
    "mahanimal": "पशुसंवर्धन, दुग्धव्यवसाय विकास व मत्स्यव्यवसाय विभाग",
    "mahagriculture": "कृषी विभाग",
    "mahcooperation": "सहकार विभाग",
    "mahschool": "शालेय शिक्षण विभाग",
    "mahtourism": "पर्यटन विभाग",
    "mahmededu": "वैद्यकीय शिक्षण विभाग",
    "mahindustry": "उद्योग व खनिकर्म विभाग",
    "mahlabour": "कामगार विभाग",
    "mahfda": "अन्न व औषध प्रशासन विभाग",
    "mahtextile": "वस्त्रोद्योग विभाग",
}
NAMES = ArchiveNames(
    archive={"en": "Maharashtra GR Archive", "mr": "महाराष्ट्र शासन निर्णय संग्रह"},
    publisher={"en": "the Government of Maharashtra", "mr": "महाराष्ट्र शासन"},
    author={"en": "Government of Maharashtra", "mr": "महाराष्ट्र शासन"},
    document={"en": "Government Resolution", "mr": "शासन निर्णय"},
    gr={"en": "GR", "mr": "शासन निर्णय"},
    grs={"en": "GRs", "mr": "शासन निर्णय"},
    department={"en": "department", "mr": "विभाग"},
    departments={"en": "departments", "mr": "विभाग"},
    translated_departments={"mr": _DEPARTMENTS_IN_MARATHI},
    predecessors=departments.PREDECESSORS,
    heading="Maharashtra Government Resolutions",
    feeds=(
        "New Government Resolutions of Maharashtra",
        "New GRs of Maharashtra",
        "Withdrawn and changed GRs of Maharashtra",
    ),
    examples=("pension", "crop insurance", "शिष्यवृत्ती", "लाडकी बहीण"),
)
COLLECTION = "maharashtragr"
_SUBJECT = "Maharashtra Government Resolutions"


def base_key(code: str, url: str = "") -> str:
    """The key of a GR with this code, unless another document has taken it."""
    if _LONG_NUMBER.fullmatch(code):
        return code
    text = "".join(letter for letter in code if unicodedata.category(letter) not in ("Cc", "Cf")).strip()
    for place in (text, url, re.sub(r"[^0-9]", "", text)):
        number = _LONG_NUMBER.search(place)
        if number:
            return number.group()
    safe = re.sub(r"[^A-Za-z0-9._-]+", "_", text.encode("ascii", "ignore").decode()).strip("._-")
    if 0 < len(safe) <= _LONGEST_TEXT_KEY:
        return safe
    return "ucode_" + _sha1(text or plain_path(url))[:20]


def stored_base(key: str) -> str:
    """The base key under which a stored row is looked up."""
    return _split(key)[0]


def normal_key(key: str) -> str:
    """A stored key in its usable form; a few inherited keys hold spaces or Devanagari."""
    return "".join(_split(key))


def chosen_key(text: str) -> str:
    """The key for a typed code. A long number may be in Devanagari digits, or within an address."""
    plain = normal_key(fold(text).strip())
    if _LONG_NUMBER.match(plain):
        return plain
    return normal_key(text.strip())


def identify(listed: ListedGR, relatives: Sequence[GRInfo]) -> GRInfo | str:
    """The record that a listed GR belongs to, or else the key for its new record.

    `relatives` are the records that share its base key.
    """
    base = base_key(listed.code, listed.url)
    if not relatives:
        return base
    for record in relatives:
        if record.has_url(listed.url):
            return record
    for record in relatives:
        dates = {record.gr_date, listed.gr_date} - {None}  # an unknown date differs from none
        if len(dates) <= 1 and same_title(record.title, listed.title):
            return record
    key = f"{base}-{_sha1(plain_path(listed.url).rpartition('/')[2])[:8]}"
    return next((record for record in relatives if normal_key(record.unique_code) == key), key)


def _split(key: str) -> tuple[str, str]:
    """The base key, and the suffix that tells the document from others with its code."""
    if _LONG_NUMBER.fullmatch(key):
        return key, ""
    stem, suffix = key, ""
    suffixed = _SUFFIXED.fullmatch(key)
    if suffixed:
        stem, suffix = suffixed.groups()
    if _HASHED.fullmatch(stem):
        return stem, suffix
    return base_key(stem), suffix


def _sha1(text: str) -> str:
    return hashlib.sha1(text.encode(errors="replace")).hexdigest()


def item_metadata(record: GRInfo) -> dict[str, str | list[str]]:
    """The fields that the collection's earlier items have, since other people's tools rely on them."""
    key, url = record.key, record.download.url or record.newest_url
    capture = record.wayback.url if record.wayback.ok else ""
    facts = {
        "Title": record.title,
        "Department": record.department_name,
        "Code": key,
        "URL": url,
        "WaybackURL": capture,
    }
    table = "".join(
        f"<tr><td>{name}</td><td>{escape(text)}</td></tr>" for name, text in facts.items() if text
    )
    metadata: dict[str, str | list[str]] = {
        "collection": COLLECTION,
        "mediatype": "texts",
        "title": f"Maharashtra GR: #{key}",
        "creator": "Government of Maharashtra",
        "department": record.department_name,
        "unique_code": key,
        "url": url,
        "wayback_url": capture,
        "subject": [text for text in (_SUBJECT, record.department_name) if text],
        "topics": _SUBJECT,
        "language": ["Marathi", "English"],
        "date": str(record.gr_date or ""),
        "description": xml_safe(f"<b>Maharashtra Government Resolution</b><table>{table}</table>"),
    }
    return {name: value for name, value in metadata.items() if value}


def _read_facts(pages: Sequence[str], day: date | None) -> StatedFacts:
    from gr_pipeline.sources.maharashtra.first_page import read_facts  # its patterns are slow to compile

    return read_facts(pages, day)


@lru_cache(maxsize=1 << 14)  # many GRs cite the same few orders
def _number_key(number: str) -> str:
    from gr_pipeline.sources.maharashtra.dates_and_numbers import number_key

    return number_key(number)


class Maharashtra(Source):
    """The Government Resolutions on the state's portal."""

    names = NAMES
    timezone = timezone(timedelta(hours=5, minutes=30))
    unknown_department = departments.UNKNOWN_CODE
    item_prefix = "in.gov.maharashtra.gr."
    item_collection = COLLECTION

    normal_key = staticmethod(normal_key)
    base_key = staticmethod(base_key)
    stored_base = staticmethod(stored_base)
    chosen_key = staticmethod(chosen_key)
    identify = staticmethod(identify)
    address_of = staticmethod(plain_path)
    number_key = staticmethod(_number_key)
    read_facts = staticmethod(_read_facts)
    department_code = staticmethod(departments.short_code)
    department_name = staticmethod(departments.department_name)
    department_of = staticmethod(departments.department_of)
    chosen_department = staticmethod(departments.chosen_code)
    department_note = staticmethod(departments.note_on)
    item_metadata = staticmethod(item_metadata)

    def connect(self, context: Surroundings) -> Client:
        from gr_pipeline.sources.maharashtra.portal import Portal  # httpx and parsel are slow to import

        return Portal(context)
