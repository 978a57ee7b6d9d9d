"""One fast clock for the pipeline and the sandbox, so that a paced client meets the services' limits."""

import shutil
import time
from datetime import timedelta

from gr_pipeline.context import SystemClock


class FastClock(SystemClock):
    """A real second is `1 / pace` seconds on it."""

    def __init__(self, pace):
        super().__init__()
        self._pace, self._origin, self._start = pace, time.monotonic(), SystemClock().now()

    def seconds(self):
        return (time.monotonic() - self._origin) / self._pace + self.ahead.total_seconds()

    def now(self):
        return self._start + timedelta(seconds=int(self.seconds()))


def speed_up(me, pace):
    me.clock, me.env["GR_PACE"] = FastClock(pace), str(pace)
    me.box.clock, me.box.now = me.clock.seconds, me.clock.now


def empty_runner(me):
    """Only what git holds reaches the next job."""
    shutil.rmtree(me.workspace.lfs, ignore_errors=True)
