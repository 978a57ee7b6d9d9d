"""What a service answered when something failed, kept so that the fix can be written from it.

Every client sends within `recording`. Every try, and every piece of a stage's work, is `watched`: if it
fails, its last exchanges go to the file of the run's `keeping_evidence`.
"""

import logging
import platform
import re
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from contextvars import ContextVar
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any, TypeVar

from gr_pipeline.errors import HIDDEN, SECRET_NAME, Failure, scrub
from gr_pipeline.result import Result
from gr_pipeline.values import one_line

T = TypeVar("T")
request_log = logging.getLogger("gr_pipeline.requests")  # at DEBUG, a line for each request

FOLDER = "import/logs/evidence"
BODY_START = 16_000  # bytes. More than is shown, so that a secret is found before the text is cut
_BODY_SHOWN = 6_000
_LONGEST_LINE = 1_000
_LONGEST_SECRET = 200
_SHORTEST_SECRET = 8
_EXCHANGES_OF_A_FAILURE = 6
_FAILURES_OF_A_KIND = 3  # at one host
_FAILURES_OF_A_RUN = 100  # a service can make up any number of kinds
_RUNS_KEPT = 30
_PACKAGES = ("gr-pipeline", "httpx", "httpx2", "internetarchive", "huggingface_hub", "hf_xet", "prefect")
# A source may name any header for its key, so only these of a request are shown.
_PLAIN_HEADER = re.compile(r"accept.*|content-.*|if-.*|range|host|connection|x-archive-.*")
_CONTROLS = re.compile(r"[\x00-\x08\x0e-\x1f\x7f-\x9f]")


class Exchange:
    """One request, and as much of its reply as has come. A request's body is never kept."""

    def __init__(self, request: Any) -> None:
        self.host = str(request.url.host)
        self.status, self.error = 0, ""
        self._at = datetime.now(UTC)
        self._request_line = f"{request.method} {request.url}"
        self._sent: list[tuple[str, str]] = request.headers.multi_items()
        self._received: list[tuple[str, str]] = []
        self._body, self._size = b"", 0

    def answered(self, response: Any) -> None:
        self.status, self._received = response.status_code, response.headers.multi_items()

    def reading(self, blocks: Iterable[bytes]) -> Iterator[bytes]:
        """Pass the reply's body on, and keep its start."""
        for block in blocks:
            if len(self._body) < BODY_START:
                self._body += block[: BODY_START - len(self._body)]
            self._size += len(block)
            yield block

    def summary(self) -> str:
        outcome = self.error or f"HTTP {self.status}"
        return f"{self._clean_line(self._request_line)} -> {outcome}"

    def text(self) -> str:
        lines = [f"{self._at:%Y-%m-%dT%H:%M:%SZ}", f"> {self._clean_line(self._request_line)}"]
        for name, value in self._sent:
            lines.append(f"> {self._header(name, value, is_secret=not _PLAIN_HEADER.fullmatch(name))}")
        if self.status:
            lines.append(f"< HTTP {self.status}")
        for name, value in self._received:
            lines.append(f"< {self._header(name, value, is_secret=bool(SECRET_NAME.search(name)))}")
        lines += [f"| {line}" for line in self._body_text().splitlines()]
        if self.status:
            lines.append(f"({self._size:,} bytes of the body were read)")
        if self.error:
            lines.append(f"(ended by {self.error})")
        return "\n".join(lines)

    def _body_text(self) -> str:
        if self._body.startswith(b"%PDF-") or b"\0" in self._body:
            return f"not text; it begins with {self._body[:8]!r}"
        text = self._clean(self._body.decode(errors="replace"))
        if self._size > BODY_START:
            text = text[:-_LONGEST_SECRET]  # a secret that was cut in two is not recognised
        return text[:_BODY_SHOWN]

    def _header(self, name: str, value: str, *, is_secret: bool) -> str:
        if is_secret:
            value = HIDDEN
        return f"{self._clean_line(name)}: {self._clean_line(value)}"

    def _clean_line(self, text: str) -> str:
        return one_line(self._clean(text[:BODY_START]))[:_LONGEST_LINE]

    def _clean(self, text: str) -> str:
        """A reply may repeat a cookie or a token, under any name."""
        for name, value in (*self._sent, *self._received):
            if not SECRET_NAME.search(name):
                continue
            if name.endswith("set-cookie"):
                value = value.partition(";")[0]
            for word in re.findall(rf"[^\s;:=,\"]{{{_SHORTEST_SECRET},}}", value):
                text = text.replace(word, HIDDEN)
        return _CONTROLS.sub(" ", scrub(text))


class _EvidenceFile:
    """The evidence of one run. It is written as failures come, so that a killed run leaves it too."""

    def __init__(self, path: Path, heading: str) -> None:
        self.kinds: set[str] = set()
        self._path, self._heading = path, heading
        self._kept = Counter[tuple[str, str]]()
        self._seen: set[tuple[str, Exchange]] = set()  # one failure passes through nested pieces of work
        self._lock, self._is_closed = threading.Lock(), False

    def keep(self, kind: str, message: str, exchanges: Sequence[Exchange]) -> None:
        if not exchanges:
            return
        last = exchanges[-1]
        with self._lock, suppress(OSError):  # a full disk must not hide the failure itself
            is_full = self._kept.total() >= _FAILURES_OF_A_RUN
            has_enough = self._kept[kind, last.host] >= _FAILURES_OF_A_KIND or (kind, last) in self._seen
            if self._is_closed or is_full or has_enough:
                return
            parts = [f"=== {scrub(one_line(message))}", *(exchange.text() for exchange in exchanges)]
            if not self.kinds:
                self._path.parent.mkdir(parents=True, exist_ok=True)
                parts.insert(0, f"{self._heading}\n{versions()}")
            with self._path.open("a", encoding="utf-8", errors="replace") as file:
                file.write("\n\n".join(parts) + "\n\n")
            self._kept[kind, last.host] += 1
            self.kinds.add(kind)
            self._seen.add((kind, last))

    def close(self, *, went_well: bool) -> None:
        """Prune the folder. In a run that went well, a 404 was the answer to a question, and no failure."""
        with self._lock, suppress(OSError):
            self._is_closed = True  # an abandoned request may still fail
            if not self.kinds:
                return
            if went_well and self.kinds == {"http_404"}:
                self._path.unlink()
                self._path.parent.rmdir()  # unless other runs have left theirs
                return
            files = sorted(self._path.parent.glob("*.txt"), key=lambda path: path.stat().st_mtime)
            for path in files[:-_RUNS_KEPT]:
                if path != self._path:
                    path.unlink()


_file: ContextVar[_EvidenceFile | None] = ContextVar("evidence_file", default=None)
# The last exchanges of the run, and of each piece of work that the present one is a part of.
_trails: ContextVar[tuple[deque[Exchange], ...]] = ContextVar("trails", default=())
_is_secret: ContextVar[bool] = ContextVar("is_secret", default=False)


def evidence_of(run_id: str) -> str:
    """Relative to the workspace, since results are published."""
    return f"{FOLDER}/{run_id}.txt"


@cache
def versions() -> str:
    found = [f"Python {platform.python_version()} on {platform.system()}"]
    for name in _PACKAGES:
        with suppress(PackageNotFoundError):
            found.append(f"{name} {version(name)}")
    return ", ".join(found)


@contextmanager
def keeping_evidence(root: Path, run_id: str, result: Result) -> Iterator[None]:
    """Keep the evidence of the block in the workspace at `root`. Then `result`'s errors say where it is."""
    path, trail = evidence_of(run_id), deque[Exchange](maxlen=_EXCHANGES_OF_A_FAILURE)
    file = _EvidenceFile(root / path, f"Evidence of run {run_id} of {result.command}")
    try:
        with _set(_file, file), _set(_trails, (*_trails.get(), trail)):
            yield
    finally:
        for error in result.errors:
            if error.kind == "bug":  # often a reply of a shape that no check foresaw
                file.keep(error.kind, error.message, list(trail))
        file.close(went_well=not (result.errors or result.warnings))
        for error in result.errors:
            if any(kind == error.kind or kind in error.message for kind in file.kinds):  # as its cause
                error.evidence = path
        if result.errors and file.kinds:
            result.note(
                f"For a bug report, `gr-pipeline runs {run_id} --report` gathers the log and evidence."
            )


def watched(work: Callable[..., T], *arguments: Any) -> T:
    """Do `work`. If it fails, keep its last exchanges."""
    trail = deque[Exchange](maxlen=_EXCHANGES_OF_A_FAILURE)
    try:
        with _set(_trails, (*_trails.get(), trail)):
            return work(*arguments)
    except Failure as failure:
        file = _file.get()
        if file:
            file.keep(failure.code, str(failure), list(trail))
        raise


@contextmanager
def recording(request: Any) -> Iterator[Exchange]:
    """Around the sending of one request of httpx or httpx2."""
    exchange, start = Exchange(request), time.monotonic()
    if _is_secret.get():
        yield exchange
        return
    for trail in _trails.get():
        trail.append(exchange)
    try:
        yield exchange
    except Exception as error:
        exchange.error = error.code if isinstance(error, Failure) else type(error).__name__
        raise
    finally:
        if request_log.isEnabledFor(logging.DEBUG):
            request_log.debug("%s in %.2f s", exchange.summary(), time.monotonic() - start)


def unrecorded() -> AbstractContextManager[None]:
    """For requests whose address is itself the secret."""
    return _set(_is_secret, True)


@contextmanager
def _set(variable: ContextVar[T], value: T) -> Iterator[None]:
    before = variable.get()
    variable.set(value)
    try:
        yield
    finally:
        variable.set(before)  # not by token: Prefect may end a block in another context
