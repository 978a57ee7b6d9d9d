"""What every flow does: run the workflow with a task for each stage, and publish the result."""

from contextlib import suppress
from functools import partial
from typing import Any
from uuid import UUID

from prefect import State
from prefect.runtime import flow_run
from prefect.states import Cancelled

from flows.headless.request import CURRENT_REQUEST, RunRequest, cause_of
from gr_pipeline.domain.due import Job, Mode
from gr_pipeline.domain.result import Result
from gr_pipeline.pipeline.stage import RunOptions, StageCommand
from gr_pipeline.runtime.context import Context
from tasks.reporting import forwarding_logs, publish
from tasks.stages import TASKS, StageCall
from tasks.states import state_of


def run_workflow(mode: Mode, job: Job | None, departments: str, **options: Any) -> State[Any]:
    """No exception leaves: Prefect would store it, with any key that it holds."""
    result = Result(command=f"job-{job}" if job else mode)
    try:
        codes = tuple(departments.replace(",", " ").split())
        request = CURRENT_REQUEST.get() or RunRequest(
            Context.from_env(), mode, job, RunOptions(codes, **options)
        )
    except Exception as error:
        with forwarding_logs():
            return state_of(result.ended_by(error))
    if not request.take():
        return Cancelled(message="Prefect was too slow to start, so the run went on without it.")
    outcome: Result | BaseException
    # Under a worker, Prefect's own handler would end the process in the middle of a save.
    with request.context.stop.during_run():
        with forwarding_logs():
            try:
                request.flow_run = UUID(flow_run.id)
                outcome = result = request.workflow.run(request.options, partial(_as_task, request))
            except BaseException as error:
                outcome = error
                result.ended_by(error)
        request.outcome = outcome
        try:
            publish(result.model_copy(update={"warnings": [*request.warnings, *result.warnings]}))
        except Exception as error:
            request.warnings.append(f"Prefect did not take this run's summary ({cause_of(error)}).")
    return state_of(result)


def _as_task(request: RunRequest, stage: StageCommand) -> Result:
    call = StageCall(stage, request.context.tracker)
    request.tasks_started += 1
    with suppress(Exception):  # only Prefect's own; the task run that is then missing gets a warning
        TASKS[stage.name](call, return_state=True)
    return call.outcome()
