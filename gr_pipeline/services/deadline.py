"""The time that one request may take. A library's own timeout starts again with every byte of a drip."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeVar

from gr_pipeline.domain.errors import ServiceFailure
from gr_pipeline.services.stop_signal import StopSignal, Work

T = TypeVar("T")

# In bytes a second. An upload's progress cannot be seen, so its whole size is allowed for at the start.
LEAST_DOWNLOAD_RATE, LEAST_UPLOAD_RATE = 5_000, 20_000


class Deadline:
    """Waits for a request that blocks in another thread, and abandons it when it is late or the run stops.

    That thread may outlive the wait, so it must write to no file.
    """

    def __init__(self, stop: StopSignal, seconds: float, bytes_to_send: int = 0) -> None:
        self._stop, self._seconds = stop, seconds + bytes_to_send / LEAST_UPLOAD_RATE
        self._end = time.monotonic() + self._seconds
        self._late = f"the whole reply did not arrive in {self._seconds:,.1f} seconds"
        self._after_last_call: Callable[[Callable[[object], None]], None] = lambda callback: callback(None)

    def wait_for(self, call: Callable[[], T], meanwhile: Callable[[], None] = lambda: None) -> T:
        """`meanwhile` may raise, to give the request up for a reason of its own."""

        def check() -> None:
            self._stop.check_signal()
            meanwhile()
            if time.monotonic() > self._end:
                raise ServiceFailure("timeout", self._late)

        check()
        work = Work(call)
        self._after_last_call = work.add_done_callback
        return self._stop.result_of(work, check)

    def download(self, blocks: Iterator[bytes]) -> Iterator[bytes]:
        """Each block moves the deadline by its worth at the least rate. A fast start saves up no time."""
        self._late = f"the file came at under {LEAST_DOWNLOAD_RATE:,} bytes a second"
        while (block := self.wait_for(partial(next, blocks, None))) is not None:
            self._end = min(self._end + len(block) / LEAST_DOWNLOAD_RATE, time.monotonic() + self._seconds)
            yield block

    def shorten(self, seconds: float) -> None:
        self._seconds = min(self._seconds, seconds)
        self._end = min(self._end, time.monotonic() + seconds)

    def when_idle(self, close: Callable[[], None]) -> None:
        """Close now, or once an abandoned call has returned: it may still be reading the socket."""
        self._after_last_call(lambda _: close())
