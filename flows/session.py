"""What every flow begins and ends with: the workspace is opened, and the result is shown in Prefect."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from typing import Any
from uuid import UUID

from prefect.exceptions import FailedRun
from prefect.runtime import flow_run

from flows.headless.request import CURRENT_REQUEST, RunRequest, cause_of
from gr_pipeline.context import Context
from gr_pipeline.errors import UsageError
from gr_pipeline.ledger.due import Job, Mode
from gr_pipeline.ledger.selection import RunOptions, split_departments
from gr_pipeline.result import Result
from gr_pipeline.run.session import Session
from gr_pipeline.stages.workflow import Workflow
from gr_pipeline.workspace.run_files import RUN_ID, new_run_id
from tasks.reporting import forwarding_logs, show_summary, state_of
from tasks.stages import PUBLISH_TASKS

__all__ = ["flow_session", "run_id", "state_of"]


def run_id() -> str:
    """A name for a flow run, which its session then takes as the run's id."""
    return new_run_id(datetime.now(UTC))


def take_request() -> RunRequest:
    """The command line's request for this flow run, or a new one if the flow was called some other way."""
    if not flow_run.id:
        raise UsageError("flow_session works only within a @flow. Without Prefect, use gr_pipeline.Workflow.")
    request = CURRENT_REQUEST.get() or RunRequest()
    if not request.take():
        raise FailedRun("Prefect was too slow to start, so the run went on without it.")
    request.flow_run_id = UUID(flow_run.id)
    return request


@contextmanager
def flow_session(
    mode: Mode,
    departments: str = "",
    *,
    job: Job | None = None,
    context: Context | None = None,
    **options: Any,
) -> Iterator[Session]:
    """Open the workspace for a flow's tasks. `options` are those of `RunOptions`.

    With `publish=True`, the tasks export, commit and sync follow the block, however its stages ended.
    An exception leaves as a `FailedRun` with its message alone, since Prefect stores what it is given.
    """
    request, result = take_request(), Result(command=f"job-{job}" if job else mode)
    outcome: Result | BaseException
    with ExitStack() as until_summary_shown:
        with forwarding_logs():
            try:
                context = context or request.context or Context.from_env()
                # Keep the signals to the end, or a worker would record a late one as a crash.
                until_summary_shown.enter_context(context.stop.during_run())
                named = flow_run.name if RUN_ID.fullmatch(flow_run.name or "") else None
                rules = context.conventions
                chosen = RunOptions(split_departments(departments, rules), rules=rules, **options)
                with Workflow(context, mode, job).session(chosen, named, PUBLISH_TASKS) as session:
                    request.session = session
                    if request.until_reported and session.files:
                        request.until_reported.enter_context(session.files.kept_open())
                    yield session
                outcome = result = session.result
            except BaseException as error:
                outcome = error
                result.ended_by(error)
        request.outcome = outcome
        try:
            show_summary(result.model_copy(update={"warnings": [*request.warnings, *result.warnings]}))
        except Exception as error:
            request.warnings.append(f"Prefect did not take this run's summary ({cause_of(error)}).")
    if outcome is not result:
        raise FailedRun(str(result.errors[-1]) if result.errors else "Stopped by a signal.") from None
