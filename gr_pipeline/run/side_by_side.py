"""Running stages at the same time."""

from collections.abc import Callable, Sequence
from concurrent.futures import wait
from contextlib import ExitStack
from contextvars import ContextVar
from functools import partial

from gr_pipeline.net.stop_signal import HEARTBEAT, StopSignal, Work

_UNFINISHED: ContextVar[Sequence[object]] = ContextVar("unfinished", default=())


def run_side_by_side(stop: StopSignal, calls: Sequence[Callable[[], object]]) -> None:
    unfinished = list(calls)

    def run(call: Callable[[], object]) -> None:
        _UNFINISHED.set(unfinished)
        try:
            call()
        finally:
            unfinished.remove(call)

    works = [Work(partial(run, call)) for call in calls]
    with ExitStack() as stack:
        while wait(works, HEARTBEAT).not_done:
            if not stop.out_of_time and any(work.done() and work.exception() for work in works):
                stack.enter_context(stop.within(0))
    for work in works:
        work.result()


def has_company() -> bool:
    """Whether another stage is still at work beside the calling one."""
    return len(_UNFINISHED.get()) > 1
