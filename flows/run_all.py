"""The flow that runs several archives side by side, each as a subflow."""

from functools import partial
from pathlib import Path
from typing import Any, Literal

from prefect import State, flow

from flows.headless.recording import call_flow
from flows.headless.request import Launch, RunRequest, cause_of
from flows.session import run_id, state_of, take_request
from gr_pipeline.ledger.selection import RunOptions
from gr_pipeline.result import Result
from gr_pipeline.stages.run_all import RunAll
from gr_pipeline.stages.workflow import Workflow
from tasks.reporting import show_summary


@flow(name="run-all", flow_run_name=run_id, persist_result=False)
def run_all(
    folders: list[str],
    mode: Literal["daily", "weekly", "monthly"] = "daily",
    limit: int | None = None,
    time_budget: str = "5h",
) -> State[Any]:
    """Run one workflow on each archive. One that fails does not stop the others."""
    request = take_request()
    try:
        if isinstance(request, Launch) and isinstance(request.workflow, RunAll):
            archives = request.workflow
        else:
            archives = RunAll([Path(folder) for folder in folders], mode)
        result = archives.run(RunOptions(limit=limit, time_budget=time_budget), partial(_subflow, request))
    except BaseException as error:
        result = Result(command=RunAll.name).ended_by(error)
    request.outcome = result
    show_summary(result)
    return state_of(result)


def _subflow(parent: RunRequest, workflow: Workflow, options: RunOptions) -> Result:
    """Run one archive's workflow as a subflow, or directly if Prefect fails to start it."""
    request = Launch(workflow, options)
    parent.subflows.append(request)
    try:
        call_flow(request)
    except Exception as error:
        parent.warnings.append(f"Prefect's record of this run may lack parts. The cause: {cause_of(error)}.")
    parent.warnings += request.warnings
    if request.take():
        return workflow.run(options)
    return request.result()
