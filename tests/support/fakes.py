"""In-memory services that follow the Protocols of `gr_pipeline.ports`, and use only its public names."""

import hashlib
from base64 import b32encode
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any

from gr_pipeline import Context, Settings
from gr_pipeline.ports import (
    Capture,
    Department,
    HubFile,
    Item,
    KeepPage,
    ListedGR,
    ListingPage,
    Origin,
    Receiver,
    RecordFault,
    RemoteFile,
    ServiceFailure,
)

FINANCE = Department("05", "mahfin", "Finance Department")


def _deliver(content: bytes | None, url: str, receiver: Receiver) -> Origin:
    if content is None:
        raise RecordFault("http_404", url)
    origin = Origin(url=url, length=len(content))
    receiver.write(origin, [content])
    return origin


@dataclass
class FrozenClock:
    moment: datetime = datetime(2026, 3, 3, 12, tzinfo=UTC)

    def now(self) -> datetime:
        return self.moment


@dataclass
class FakeListing:
    rows: list[ListedGR]
    failed_tries: int = 0

    def page(self, number: int) -> ListingPage:
        pages = max(1, -(-len(self.rows) // FakeSource.rows_per_page))
        number = min(number, pages)
        shown = self.rows[(number - 1) * FakeSource.rows_per_page :][: FakeSource.rows_per_page]
        return ListingPage(shown, number, len(self.rows), pages, [FINANCE])


class FakeSource:
    connections, rows_per_page, is_held = 1, 2, False

    def __init__(self) -> None:
        self.rows: list[ListedGR] = []
        self.pdfs: dict[str, bytes] = {}

    def publish(self, count: int) -> None:
        for _ in range(count):
            code = f"20260302{len(self.rows):08}05"
            url = f"https://portal.invalid/{code}.pdf"
            self.rows.insert(0, ListedGR(FINANCE.name, f"Made-up GR {code}", code, date(2026, 3, 2), url))
            self.pdfs[url] = f"%PDF-1.4\n% {code}\n%%EOF\n".encode()

    def listing(self, department: Department | None, keep: KeepPage, known_total: int) -> FakeListing:
        return FakeListing(list(self.rows))

    def fetch(self, url: str, receiver: Receiver) -> Origin:
        return _deliver(self.pdfs.get(url), url, receiver)


class FakeCaptures:
    is_held = False

    def __init__(self, source: FakeSource) -> None:
        self._source = source
        self.made: dict[str, Capture] = {}

    def free_slots(self) -> int:
        return 1

    def find(self, url: str, sha1_base32: str = "") -> Capture | None:
        return self.made.get(url)

    def capture(self, url: str, *, fresh: bool = False) -> Capture:
        digest = b32encode(hashlib.sha1(self._source.pdfs[url]).digest()).decode()
        self.made[url] = Capture("20260303120000", url, "application/pdf", "200", digest)
        return self.made[url]

    def scan(self, prefix: str, resume_key: str | None) -> tuple[list[Capture], str | None]:
        return [capture for url, capture in self.made.items() if prefix in url], None

    def fetch(self, url: str, receiver: Receiver) -> Origin:
        original = url.partition("id_/")[2]
        return _deliver(self._source.pdfs[original] if original in self.made else None, url, receiver)


class FakeItems:
    is_held = False

    def __init__(self) -> None:
        self.files: dict[str, dict[str, bytes]] = {}
        self.metadata: dict[str, dict[str, Any]] = {}

    def item(self, identifier: str) -> Item | None:
        if identifier not in self.files:
            return None
        files = (
            RemoteFile(name, hashlib.md5(content).hexdigest(), hashlib.sha1(content).hexdigest())
            for name, content in self.files[identifier].items()
        )
        return Item(identifier, dict(self.metadata[identifier]), tuple(files))

    def upload(self, identifier: str, name: str, path: Path, metadata: dict[str, Any]) -> None:
        self.metadata.setdefault(identifier, metadata)
        self.files.setdefault(identifier, {})[name] = path.read_bytes()

    def set_wayback_url(self, item: Item, url: str) -> None:
        self.metadata[item.identifier]["wayback_url"] = url

    def identifiers(self, collection: str) -> Iterator[str]:
        return iter(self.files)

    def fetch(self, url: str, receiver: Receiver) -> Origin:
        *_, identifier, name = url.split("/")
        return _deliver(self.files.get(identifier, {}).get(name), url, receiver)


class FakeDataset:
    backend, fallback_reason = "memory", ""

    def __init__(self) -> None:
        self.files: dict[str, bytes] = {}
        self.commits = 0

    def choose(self, backend: str) -> None:
        pass

    def check_write_access(self) -> None:
        pass

    def head(self) -> str:
        return f"{self.commits:040}"

    def look_up(self, paths: Sequence[str], revision: str = "main") -> dict[str, HubFile]:
        held = {path: self.files[path] for path in paths if path in self.files}
        return {path: HubFile(len(data), hashlib.sha256(data).hexdigest()) for path, data in held.items()}

    def folder(self, path: str, revision: str) -> dict[str, HubFile | None]:
        depth = path.count("/") + 2
        inside = {"/".join(name.split("/")[:depth]) for name in self.files if name.startswith(f"{path}/")}
        return {name: self.look_up([name]).get(name) for name in inside}

    def fetch(self, path: str, receiver: Receiver, revision: str = "main") -> Origin:
        return _deliver(self.files.get(path), path, receiver)

    def commit(self, files: Mapping[str, Path | bytes], message: str, parent: str | None = None) -> str:
        if parent not in (None, self.head()):
            raise ServiceFailure("head_moved")
        self.files |= {path: it if isinstance(it, bytes) else it.read_bytes() for path, it in files.items()}
        self.commits += 1
        return self.head()


@dataclass
class Fakes:
    """One of each. `context` is where mypy holds them to the Protocols."""

    clock: FrozenClock = field(default_factory=FrozenClock)
    source: FakeSource = field(default_factory=FakeSource)
    items: FakeItems = field(default_factory=FakeItems)
    dataset: FakeDataset = field(default_factory=FakeDataset)

    def __post_init__(self) -> None:
        self.captures = FakeCaptures(self.source)

    def context(self, settings: Settings) -> Context:
        return Context(
            settings,
            self.clock,
            source=self.source,
            captures=self.captures,
            items=self.items,
            dataset=self.dataset,
        )
