"""The ledger's columns as `datasets` declares them: the model's, and any others that rows hold."""

from datetime import date
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from pydantic import AwareDatetime

from gr_pipeline.ledger.record import GRInfo, LedgerModel

# A type is a dtype's name, a dict of named types (a struct), or a list that holds its items' type.
Type = Any
_DTYPES: dict[object, str] = {
    str: "string",
    bool: "bool",
    int: "int64",
    float: "float64",
    date: "date32",
    AwareDatetime: "timestamp[us, tz=UTC]",
}


class Columns:
    """One key that is not declared, at any depth, stops the whole dataset from loading."""

    def __init__(self) -> None:
        self._types: dict[str, Type] = _declared(GRInfo)

    def add(self, record: GRInfo) -> None:
        _add_unknown_fields(record, self._types)

    def allow_blank_dates(self) -> None:
        """An inherited row may have "" for an unknown date, which a date column refuses."""
        self._types["gr_date"] = "string"

    def features(self) -> list[dict[str, Any]]:
        return list(_as_yaml(self._types)["struct"])


def _declared(annotation: Any) -> Type:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (Annotated, Union, UnionType):
        return _declared(next(argument for argument in arguments if argument is not NoneType))
    if origin is tuple:
        return [_declared(arguments[0])]
    if isinstance(annotation, type) and issubclass(annotation, LedgerModel):
        return {name: _declared(field.annotation) for name, field in annotation.model_fields.items()}
    return _DTYPES.get(annotation, "string")


@cache
def _nested_fields(model: type[LedgerModel]) -> list[str]:
    return [name for name, kind in _declared(model).items() if not isinstance(kind, str)]


def _add_unknown_fields(part: LedgerModel, types: dict[str, Type]) -> None:
    for name, value in (part.model_extra or {}).items():
        types[name] = _widened(types.get(name), value)
    for name in _nested_fields(type(part)):
        value = getattr(part, name)
        if isinstance(value, LedgerModel):
            _add_unknown_fields(value, types[name])
        elif value and isinstance(value[0], LedgerModel):
            for item in value:
                _add_unknown_fields(item, types[name][0])


def _widened(known: str | None, value: object) -> str | None:
    """The type that holds both what was seen so far (None: only nulls) and `value`."""
    if value is None:
        return known
    found = _DTYPES.get(type(value), "json")
    if known in (None, found):
        return found
    return "float64" if {known, found} == {"int64", "float64"} else "json"


def _as_yaml(kind: Type) -> dict[str, Any]:
    if isinstance(kind, dict):
        return {"struct": [{"name": name, **_as_yaml(inner)} for name, inner in kind.items()]}
    if isinstance(kind, list):
        (inner,) = _as_yaml(kind[0]).values()
        return {"list": inner}
    return {"dtype": kind or "string"}
