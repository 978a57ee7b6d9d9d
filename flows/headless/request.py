"""What the command line and the flow that it starts tell each other."""

import threading
from contextlib import ExitStack
from contextvars import ContextVar
from uuid import UUID

from gr_pipeline.context import Context
from gr_pipeline.errors import redact
from gr_pipeline.ledger.selection import RunOptions
from gr_pipeline.result import Result
from gr_pipeline.run.session import Session
from gr_pipeline.stages.run_all import RunAll
from gr_pipeline.stages.workflow import Workflow


class RunRequest:
    """The context of one run, and its outcome.

    It is passed through a context variable, because Prefect stores flow parameters and this has credentials.
    """

    def __init__(self, context: Context | None = None) -> None:
        self.context = context
        self.session: Session | None = None
        self.outcome: Result | BaseException | None = None
        self.warnings: list[str] = []  # about Prefect itself
        self.flow_run_id: UUID | None = None
        self.subflows: list[Launch] = []
        self.until_reported: ExitStack | None = None  # if the run's result will be written once more
        self._taken = threading.Lock()

    def take(self) -> bool:
        """True for the first caller only, so that a flow which starts late does not repeat the work."""
        return self._taken.acquire(blocking=False)

    def result(self) -> Result:
        """Raises what the run raised."""
        if not isinstance(self.outcome, Result):
            raise self.outcome or RuntimeError("the flow ended without a result")
        return self.outcome

    @property
    def is_taken(self) -> bool:
        return self._taken.locked()


class Launch(RunRequest):
    """A request from the command line, which also says what is to run."""

    def __init__(self, workflow: Workflow | RunAll, options: RunOptions) -> None:
        super().__init__(workflow.context)
        self.workflow, self.options = workflow, options
        self.workspace, self.stop = workflow.context.workspace, workflow.context.stop


CURRENT_REQUEST: ContextVar[RunRequest | None] = ContextVar("request", default=None)


def cause_of(error: BaseException) -> str:
    """The first line of what a library says, for a warning."""
    return redact(f"{type(error).__name__}: {error}").splitlines()[0][:200].rstrip(".: ")
