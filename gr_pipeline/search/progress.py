"""What a long build runs under: its steps are shown on the context's tracker, and no garbage is sought."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

from gr_pipeline.context import Context
from gr_pipeline.ledger.crawl_state import Lifecycle, Progress


@contextmanager
def step(context: Context, name: str, total: int | None = None) -> Iterator[Progress]:
    progress = Progress(status=Lifecycle.RUNNING, total=total)
    context.tracker.show(name, progress)
    try:
        yield progress
    finally:
        progress.status = Lifecycle.COMPLETED


@contextmanager
def without_collecting() -> Iterator[None]:
    """A build keeps millions of objects and makes no cycles, so looking for garbage only costs time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
