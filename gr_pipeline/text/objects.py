"""Look-ups in pypdf's objects, which may be indirect, absent or of the wrong type."""

from typing import Any

from pypdf.generic import NullObject


def entry(holder: Any, key: str, default: Any = None) -> Any:
    """The resolved value of `key`, or `default` if there is none or `holder` is no dictionary."""
    value = holder.get(key) if isinstance(holder, dict) else None
    value = None if value is None else value.get_object()
    return default if value is None or isinstance(value, NullObject) else value


def elements(array: Any) -> list[Any]:
    """The resolved elements of an array, or none if it is something else."""
    return [each.get_object() for each in array] if isinstance(array, list) else []
