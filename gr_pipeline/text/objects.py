"""Look-ups in pypdf's objects, which may be indirect, absent or of the wrong type."""

from typing import Any

from pypdf.generic import NullObject


def entry(holder: Any, key: str, default: Any = None) -> Any:
    """The resolved value of `key`, or `default` if there is none or `holder` is no dictionary."""
    value = None
    if isinstance(holder, dict):
        value = holder.get(key)
    if value is not None:
        value = value.get_object()
    if value is None or isinstance(value, NullObject):
        return default
    return value


def elements(array: Any) -> list[Any]:
    """The resolved elements of an array, or none if it is something else."""
    if not isinstance(array, list):
        return []
    return [each.get_object() for each in array]
