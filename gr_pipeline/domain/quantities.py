"""Lengths of time and numbers of bytes, as people type and read them."""

import re
from contextlib import suppress

from pydantic import ByteSize, TypeAdapter, ValidationError

from gr_pipeline.domain.errors import UsageError
from gr_pipeline.domain.text import fold

_NUMBER = r"[0-9]{1,15}(?:\.[0-9]+)?"
_SECONDS_IN = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_UNIT_IN_WORDS = re.compile(r"(?<![a-z])(?:day|hour|hr|minute|min|second|sec)s?(?![a-z])")
_SIZE = TypeAdapter(ByteSize)
_UNIT_WITHOUT_B = re.compile(r"(?<=[0-9])([kmgt]i?)\Z")


def parse_duration(text: str) -> float:
    """The seconds in `5h`, `1h30m`, `30min` or `2 hours`. A bare number is seconds."""
    typed = _UNIT_IN_WORDS.sub(lambda unit: unit[0][0], fold(text)).replace(" ", "")
    if re.fullmatch(_NUMBER, typed):
        return float(typed)
    if not re.fullmatch(f"({_NUMBER}[dhms])+", typed):
        raise UsageError(f"{text!r} is not a length of time. Write it as in 5h, 1h30m or 45s.")
    return sum(float(amount) * _SECONDS_IN[unit] for amount, unit in re.findall(f"({_NUMBER})(.)", typed))


def parse_size(text: str) -> int:
    """The bytes in `500MB`, `2.5GB` or `1GiB`. A bare number is bytes."""
    typed = fold(text).replace(" ", "")
    if re.fullmatch(f"{_NUMBER}[a-z]*", typed):  # pydantic ignores what follows the unit
        with suppress(ValidationError):
            return int(_SIZE.validate_python(_UNIT_WITHOUT_B.sub(r"\1b", typed)))
    raise UsageError(f"{text!r} is not a size. Write it as in 500MB or 1.5GB.")


def readable_size(size: float) -> str:
    for unit in ("bytes", "kB", "MB"):
        if size < 1000:
            return f"{size:.0f} {unit}"
        size /= 1000
    return f"{size:,.1f} GB"


def readable_duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    if hours:
        return f"{hours}h{minutes:02}m"
    if minutes:
        return f"{minutes}m{rest:02}s"
    return f"{rest}s"
