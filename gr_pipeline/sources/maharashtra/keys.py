"""From the portal's untidy codes to keys that are safe as file names and archive.org identifiers."""

import hashlib
import re
import unicodedata
from collections.abc import Sequence

from gr_pipeline.ledger.listing import ListedGR, plain_path, same_title
from gr_pipeline.ledger.record import GRInfo
from gr_pipeline.values import fold

_LONG_NUMBER = re.compile(r"[0-9]{16,22}")
_HASHED = re.compile(r"ucode_[0-9a-f]{20}")
_SUFFIXED = re.compile(r"(.+)(-[0-9a-f]{8})")
_LONGEST_TEXT_KEY = 60  # an identifier may have 100 characters, prefix and suffix included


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
