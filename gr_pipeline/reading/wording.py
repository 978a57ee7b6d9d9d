"""Events in words, the same in every export, feed and listing."""

from gr_pipeline.ledger.changes import Change

_FIELDS = {"gr_date": "date"}
_MEANINGS = {
    "withdrawn": "The portal no longer lists it, and its PDF answers 404.",
    "unlisted": "Two complete crawls in a row did not find it in the portal's listings.",
    "reappeared": "The portal lists it again.",
    "reuploaded": "The portal gives it at a new address.",
}


def meaning(change: Change) -> str:
    if change.kind in _MEANINGS:
        return change.conventions.worded(_MEANINGS[change.kind])
    return " ".join(
        f'The {_FIELDS.get(name, name)} changed from "{change.before.get(name)}" to "{value}".'
        for name, value in change.after.items()
    )
