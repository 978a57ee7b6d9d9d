"""The requests that a stand-in receives and the replies that it sends."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import parse_qsl


class Fields(dict[str, str]):
    """A query or form. Indexing gives a name's last value."""

    def __init__(self, encoded: str = "") -> None:
        pairs = parse_qsl(encoded, keep_blank_values=True)
        super().__init__(pairs)
        self._repeats = pairs if len(pairs) > len(self) else []

    def every(self, name: str) -> list[str]:
        return [value for key, value in self._repeats or self.items() if key == name]


@dataclass
class Request:
    method: str
    path: str  # as sent, still percent-encoded
    query: Fields
    form: Fields
    headers: dict[str, str]  # names in lower case
    body: bytes
    host: str  # which of the service's listeners took it
    route: str = "unknown"
    args: dict[str, str] = field(default_factory=dict)  # the named parts of the path, decoded


@dataclass(frozen=True)
class Reply:
    status: int = 200
    body: bytes = b""
    headers: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def json(cls, value: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Reply:
        return cls(
            status, json.dumps(value).encode(), {"Content-Type": "application/json", **(headers or {})}
        )

    @classmethod
    def html(cls, text: str, status: int = 200, headers: Mapping[str, str] | None = None) -> Reply:
        return cls(status, text.encode(), {"Content-Type": "text/html; charset=utf-8", **(headers or {})})


class Refusal(Exception):
    """Raised to leave a route early with a reply."""

    def __init__(self, reply: Reply) -> None:
        super().__init__(reply.status)
        self.reply = reply
