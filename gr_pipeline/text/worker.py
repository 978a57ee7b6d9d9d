"""Reads PDFs in separate processes, so that no PDF can hang, exhaust or crash the caller."""

import json
import os
import selectors
import signal
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import wait
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from queue import LifoQueue
from typing import Self, TypeVar

from pydantic import TypeAdapter

from gr_pipeline.errors import Interrupted
from gr_pipeline.net.stop_signal import Work
from gr_pipeline.text.results import Extraction, PageText

T = TypeVar("T")
_ANSWER = TypeAdapter(Extraction)
_MOST_WORKERS = 16  # each may take a gigabyte
_START_SECONDS = 60
_OCR_SECONDS = 60
# The process parses files from outside, so it gets these variables and no credentials.
_INHERITED = ("PATH", "HOME", "LANG", "LC_ALL", "LD_LIBRARY_PATH", "PYTHONPATH", "TESSDATA_PREFIX", "TMPDIR")


class PdfWorker:
    """A process that reads PDFs one at a time, each within `seconds` and `memory_mb`.

    It starts at the first `read`, serves until `close`, and is replaced after a PDF that passes a cap
    or crashes it. Use one worker per thread.
    """

    def __init__(self, *, seconds: float = 180, memory_mb: int = 1024, ocr: bool = True) -> None:
        self._seconds, self._ocr = seconds, ocr
        self._arguments = json.dumps([seconds, memory_mb])
        self._process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def read(self, path: Path) -> Extraction:
        """Read one PDF. Any failure comes back as the result's `error`.

        With `ocr`, pages are also read by OCR for up to a minute. The rest are in the result's `ocr_due`.
        """
        extraction = self._ask(path)
        if not self._ocr:
            return extraction
        deadline = time.monotonic() + _OCR_SECONDS
        for number in extraction.ocr_due:
            page = self.read_by_ocr(path, extraction, number)
            extraction = extraction.with_page(number, page)
            if page.needs_ocr or time.monotonic() > deadline:
                break
        return extraction

    def read_by_ocr(self, path: Path, extraction: Extraction, number: int) -> PageText:
        """One page of a PDF that `read` has read. It still `needs_ocr` if time or Tesseract was lacking."""
        answer = self._ask(path, number, extraction.failed_fonts)
        if not answer.error:
            return answer.pages[0]
        may_work_later = answer.error.startswith(("unavailable", "timeout"))
        return replace(extraction.pages[number - 1], needs_ocr=may_work_later)

    def _ask(self, path: Path, number: int | None = None, failed_fonts: tuple[str, ...] = ()) -> Extraction:
        try:
            process = self._running()
        except (OSError, EOFError) as error:
            self.close()
            return Extraction(error=f"unavailable: the worker did not start ({type(error).__name__})")
        reusable = False  # stays so on an interrupt too, or the next PDF would get this one's answer
        try:
            assert process.stdin
            process.stdin.write(json.dumps([str(path.absolute()), number, failed_fonts]).encode() + b"\n")
            process.stdin.flush()
            result = _ANSWER.validate_python(json.loads(_read_line(process, self._seconds)))
            reusable = not (result.error or "").startswith("memory")
        except TimeoutError:
            return Extraction(error=f"timeout: it takes more than {self._seconds:g} seconds")
        except (OSError, EOFError, ValueError):
            return Extraction(error="crashed: the worker ended while reading it")
        finally:
            if not reusable:
                self.close()
        return result

    def close(self) -> None:
        """End the process, and Tesseract with it."""
        process, self._process = self._process, None
        if process is None:
            return
        with suppress(OSError), process:  # leaving the block closes the pipes and waits
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGKILL)

    def _running(self) -> subprocess.Popen[bytes]:
        if self._process and self._process.poll() is None:
            return self._process
        self.close()
        environment = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        search_path = (environment.get("PYTHONPATH"), str(Path(__file__).parents[2]))
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "gr_pipeline.text.document", self._arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=environment | {"PYTHONPATH": os.pathsep.join(filter(None, search_path))},
            start_new_session=True,
        )
        _read_line(self._process, _START_SECONDS)
        return self._process


def _read_line(process: subprocess.Popen[bytes], seconds: float) -> bytes:
    assert process.stdout
    deadline, line = time.monotonic() + seconds, bytearray()
    with selectors.DefaultSelector() as selector:
        selector.register(process.stdout, selectors.EVENT_READ)
        while not line.endswith(b"\n"):
            if not selector.select(deadline - time.monotonic()):
                raise TimeoutError
            chunk = os.read(process.stdout.fileno(), 1 << 16)
            if not chunk:
                raise EOFError
            line += chunk
    return bytes(line)


def core_count() -> int:
    """The number of cores that this process may use. macOS gives only the machine's."""
    if hasattr(os, "sched_getaffinity"):
        return min(len(os.sched_getaffinity(0)), _MOST_WORKERS)
    return min(os.cpu_count() or 1, _MOST_WORKERS)


class Workers:
    """Lends its workers to threads. A process starts only when those before it are busy."""

    def __init__(self) -> None:
        self.count = core_count()
        self._all = [PdfWorker(ocr=False) for _ in range(self.count)]
        self._idle: LifoQueue[PdfWorker] = LifoQueue()
        for worker in self._all:
            self._idle.put(worker)
        self._is_closed = threading.Event()

    @contextmanager
    def borrowed(self) -> Iterator[PdfWorker]:
        """Raises `Interrupted` after `close`, since a worker that was ended is no fault of the PDF."""
        worker = self._idle.get()
        try:
            self.check_open()
            yield worker
            self.check_open()
        finally:
            if self._is_closed.is_set():  # it may have started its process again
                worker.close()
            self._idle.put(worker)

    def each(self, items: Iterable[T], call: Callable[[T], object], is_over: Callable[[], bool]) -> None:
        """Call for each item in turn, in a thread for each worker, until `is_over`."""
        waiting, taking = deque(items), threading.Lock()

        def work() -> None:
            while not (is_over() or self._is_closed.is_set()):
                with taking:
                    if not waiting:
                        return
                    item = waiting.popleft()
                call(item)

        for thread in wait([Work(work) for _ in range(min(self.count, len(waiting)))]).done:
            thread.result()

    def check_open(self) -> None:
        if self._is_closed.is_set():
            raise Interrupted

    def close(self) -> None:
        self._is_closed.set()
        for worker in self._all:
            worker.close()
