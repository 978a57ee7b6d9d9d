"""What the stand-ins of JSON sources share: a catalogue, a key, and a host for its files."""

import hashlib
import json
from abc import ABC, abstractmethod
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path
from typing import ClassVar
from urllib.parse import urlencode, urlsplit

from tests.stand_ins.box import Sandbox
from tests.stand_ins.documents import made_up_pdf
from tests.stand_ins.messages import Reply, Request, ranged
from tests.stand_ins.service import Route, Service

KEY = "stand-in-key/7f3a+9c"


@dataclass
class Entry:
    """A made-up document. With `content` None it is listed without a file."""

    number: int
    title: str
    day: date
    changed: date
    content: bytes | None


class ApiSite(Service, ABC):
    """The API is the route `api`, and the files are `file`, on a port of their own."""

    source: ClassVar[str]
    collection: ClassVar[str]  # the one that has the entries
    key_header: ClassVar[str] = ""
    validators = True  # whether a file has an ETag
    page_size = 3  # whatever is asked for

    def __init__(self) -> None:
        super().__init__(
            [Route("api", "GET", "/.*", self._api), Route("file", "GET", "/.*", self._file, "files")]
        )
        self.entries: list[Entry] = []

    @property
    def files_url(self) -> str:
        return self._listeners["files"].url

    @abstractmethod
    def answer(self, request: Request) -> Reply: ...

    @abstractmethod
    def path_of(self, entry: Entry) -> str:
        """Where its file lies."""

    def content_of(self, text: str) -> bytes:
        return made_up_pdf(text)

    def publish(self, count: int, newest: date, days_apart: int = 1) -> list[Entry]:
        made = []
        for place in range(count):
            number, day = len(self.entries) + place + 1, newest - timedelta(days=place * days_apart)
            title = f"Made-up rule {number} on kite flying"
            made.append(Entry(number, title, day, day, self.content_of(title)))
        self.entries += made
        return made

    def url_of(self, entry: Entry) -> str | None:
        return None if entry.content is None else self.files_url + self.path_of(entry)

    def link(self, request: Request, path: str = "", **changed: object) -> str:
        """The request's own address, with some of its query changed."""
        query = {name: request.query.every(name) for name in request.query} | changed
        return f"{self.url}{path or request.path}?{urlencode(query, doseq=True)}"

    def config(self, *publish_to: str, hub_repo: str = "") -> str:
        """An `archive.toml` for this stand-in."""
        return (
            f'source = "{self.source}"\nurl = "{self.url}"\nfiles_url = "{self.files_url}"\n'
            f'collections = ["{self.collection}"]\n\n[publish]\nto = {json.dumps(publish_to)}\n'
            f'licence = "Made up"\ncredit = "Nobody"\nhub_repo = "{hub_repo}"\n'
            'item_prefix = "org.example.made-up."\nitem_collection = "made-up"\n'
            "including_personal_data = true\n"
        )

    def publishing_to(self, box: Sandbox, *holders: str) -> str:
        """Let the sandbox take copies of this site's files, and return the `archive.toml` for that."""
        box.wayback.fetch = self.file_at
        box.archive.writable_collections = {*box.archive.writable_collections, "made-up"}
        return self.config(*holders, hub_repo=box.hub.repo_id)

    def file_at(self, url: str) -> bytes | None:
        """What Wayback gets when it captures an address."""
        content = self._content(urlsplit(url).path)
        return content.read_bytes() if isinstance(content, Path) else content

    def _api(self, request: Request) -> Reply:
        if self.key_header and not request.headers.get(self.key_header, "").endswith(KEY):
            return Reply.json({"error": {"code": "API_KEY_INVALID"}}, 403)
        return self.answer(request)

    def _file(self, request: Request) -> Reply:
        if (content := self._content(request.path)) is None:
            return self._not_found(request)
        known_by = repr(content.stat()[6:9:2]).encode() if isinstance(content, Path) else content
        headers = {"ETag": f'"{hashlib.sha256(known_by).hexdigest()[:16]}"'} if self.validators else {}
        if headers and request.headers.get("if-none-match") == headers["ETag"]:
            return Reply(304, headers=headers)
        return ranged(request, content, headers)

    def _content(self, path: str) -> bytes | None:
        return next((entry.content for entry in self.entries if self.path_of(entry) == path), None)
