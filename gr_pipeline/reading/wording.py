"""Departments and events in words, the same in every export, feed and listing."""

from functools import lru_cache

from gr_pipeline.domain.changes import Change
from gr_pipeline.sources.maharashtra.departments import DEPARTMENTS, plain_name

_BY_CODE = {department.code: department for department in DEPARTMENTS}
_FIELDS = {"gr_date": "date"}
_MEANINGS = {
    "withdrawn": "The portal no longer lists it, and its PDF answers 404.",
    "unlisted": "Two complete crawls in a row did not find it in the portal's listings.",
    "reappeared": "The portal lists it again.",
    "reuploaded": "The portal gives it at a new address.",
}


@lru_cache(maxsize=1024)
def department_name(code: str, shown: str = "") -> str:
    """The name as the portal's English rows spell it, which is what other repositories match."""
    known = _BY_CODE.get(code)
    if known is None:
        return shown or code
    is_former = known.former_name and plain_name(shown) == plain_name(known.former_name)
    return known.former_name if is_former else known.name


def meaning(change: Change) -> str:
    if change.kind in _MEANINGS:
        return _MEANINGS[change.kind]
    return " ".join(
        f'The {_FIELDS.get(name, name)} changed from "{change.before.get(name)}" to "{value}".'
        for name, value in change.after.items()
    )
