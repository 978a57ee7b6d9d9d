"""A `PdfWorker` for each of the machine's cores."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import wait
from contextlib import contextmanager
from queue import LifoQueue
from typing import TypeVar

from gr_pipeline.domain.errors import Interrupted
from gr_pipeline.services.stop_signal import Work
from gr_pipeline.text.worker import PdfWorker

T = TypeVar("T")
_MOST_WORKERS = 16  # each may take a gigabyte


def core_count() -> int:
    """Those that this process may use. macOS does not say."""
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
