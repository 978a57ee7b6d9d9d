"""One run of a workflow, as it is handed to a flow. It holds the keys, so it cannot be a parameter."""

import threading
from contextvars import ContextVar
from uuid import UUID

from gr_pipeline.commands.workflow import Workflow
from gr_pipeline.domain.due import Job, Mode
from gr_pipeline.domain.redaction import redact
from gr_pipeline.domain.result import Result
from gr_pipeline.pipeline.stage import RunOptions
from gr_pipeline.runtime.context import Context


class RunRequest:
    def __init__(self, context: Context, mode: Mode, job: Job | None, options: RunOptions) -> None:
        self.context, self.mode, self.job, self.options = context, mode, job, options
        self.workflow = Workflow(context, mode, job)
        self.outcome: Result | BaseException | None = None
        self.warnings: list[str] = []  # about Prefect itself
        self.flow_run: UUID | None = None
        self.tasks_started = 0
        self._taken = threading.Lock()

    def take(self) -> bool:
        """True for the first caller only, so that a flow which starts late does not repeat the work."""
        return self._taken.acquire(blocking=False)

    @property
    def is_taken(self) -> bool:
        return self._taken.locked()


CURRENT_REQUEST: ContextVar[RunRequest | None] = ContextVar("order", default=None)


def cause_of(error: BaseException) -> str:
    """The first line of what a library says, for a warning."""
    return redact(f"{type(error).__name__}: {error}").splitlines()[0][:200].rstrip(".: ")
