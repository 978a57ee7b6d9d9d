"""JSON Patch, as far as an item's flat metadata needs it."""

import copy
import json
from typing import Any

from gr_pipeline.sandbox.messages import Refusal
from tests.stand_ins.archive.items import Metadata, as_list
from tests.stand_ins.messages import Reply

_READ_ONLY = ("identifier", "mediatype", "uploader")


def refusal(reason: str, status: int = 400) -> Refusal:
    return Refusal(Reply.json({"success": False, "error": reason}, status))


def patched(metadata: Metadata, patch: str) -> Metadata:
    result = copy.deepcopy(metadata)
    try:
        for operation in json.loads(patch):
            _apply(result, operation)
        if not all(isinstance(text, str) for value in result.values() for text in as_list(value)):
            raise TypeError("values must be strings")
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise refusal(f"The patch cannot be applied: {error!r}") from None
    for key in _READ_ONLY:
        if result.get(key) != metadata.get(key):
            raise refusal(f"Not allowed to modify {key}")
    return result


def _apply(metadata: Metadata, operation: dict[str, Any]) -> None:
    kind = operation["op"]
    parent, key = _locate(metadata, operation["path"])
    if kind == "test":
        if parent[key] != operation["value"]:
            raise ValueError(f"test of {key} failed")
    elif kind == "remove":
        del parent[key]
    elif kind == "replace":
        parent.pop(key)
        _add(parent, key, operation["value"])
    elif kind == "add":
        _add(parent, key, operation["value"])
    elif kind in ("move", "copy"):
        source, at = _locate(metadata, operation["from"])
        _add(parent, key, source.pop(at) if kind == "move" else source[at])
    else:
        raise ValueError(f"unknown operation {kind}")


def _locate(metadata: Metadata, path: str) -> tuple[Any, str | int]:
    if not path.startswith("/"):
        raise ValueError(f"bad path {path}")
    key, _, index = path[1:].partition("/")
    if not index:
        return metadata, key
    return metadata[key], len(metadata[key]) if index == "-" else int(index)


def _add(parent: Any, key: str | int, value: object) -> None:
    if isinstance(key, int):
        parent.insert(key, value)
    else:
        parent[key] = value
