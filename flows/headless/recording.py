"""Running a requested flow so that all of it is recorded. Import this only once Prefect is configured."""

import inspect
import time
from pkgutil import resolve_name

from prefect import get_client, tags
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.filters import FlowRunFilter
from prefect.client.schemas.objects import TaskRun
from prefect.states import Crashed

from flows.headless.prefect_internals import finish_deliveries
from flows.headless.request import CURRENT_REQUEST, Launch
from gr_pipeline.stages.run_all import RunAll
from tasks.stages import tasks_started

_FIRST_REPLY_SECONDS = 10
_RECORDING_SECONDS = 15


def record(request: Launch, tag: str = "") -> None:
    """`tag` tells this workspace's runs from others, on a server that is shared."""
    labels = [tag] if tag else []
    with get_client(sync_client=True, httpx_settings={"timeout": _FIRST_REPLY_SECONDS}) as client:
        _close_killed_runs(client, labels)
        request.stop.check_signal()
        if request.is_taken:
            return
        with tags(*labels):
            call_flow(request)
        finish_deliveries(_RECORDING_SECONDS)
        for run in (request, *request.subflows):
            _wait_for_task_runs(client, run)


def call_flow(request: Launch) -> None:
    """The outcome is left in `request`. Each flow lies in the module of its own name."""
    workflow, options = request.workflow, request.options
    given = vars(options) | {"departments": ",".join(options.selection.departments), "mode": workflow.mode}
    name: str = workflow.mode
    if isinstance(workflow, RunAll):
        name = "run_all"
        given["folders"] = list(workflow.workflows)
    elif workflow.job:
        name = "job"
        given["name"] = workflow.job
    chosen = resolve_name(f"flows.{name}:{name}")
    CURRENT_REQUEST.set(request)
    chosen(**{name: given[name] for name in inspect.signature(chosen.fn).parameters}, return_state=True)


def _close_killed_runs(client: SyncPrefectClient, labels: list[str]) -> None:
    """Mark unfinished flow runs as Crashed. None is alive, since the caller has locked `.prefect/`."""
    unfinished = {"type": {"any_": ["PENDING", "RUNNING", "CANCELLING"]}}
    ours = FlowRunFilter.model_validate({"state": unfinished, "tags": {"all_": labels} if labels else None})
    for flow_run in client.read_flow_runs(flow_run_filter=ours):
        message = "Killed before it could finish. The next run went on from what it had saved."
        for task_run in _task_runs(client, flow_run.id):
            if not _has_ended(task_run):
                client.set_task_run_state(task_run.id, Crashed(message=message), force=True)
        client.set_flow_run_state(flow_run.id, Crashed(message=message), force=True)


def _wait_for_task_runs(client: SyncPrefectClient, request: Launch) -> None:
    """Task runs reach the database after their flow run, and are lost if the API stops first."""
    deadline = time.monotonic() + _RECORDING_SECONDS
    started = tasks_started(request.session) if request.session else 0
    while started and sum(map(_has_ended, _task_runs(client, request.flow_run_id))) < started:
        if time.monotonic() > deadline:
            raise TimeoutError("not every stage was recorded")
        time.sleep(0.1)


def _task_runs(client: SyncPrefectClient, flow_run: object) -> list[TaskRun]:
    return client.read_task_runs(flow_run_filter=FlowRunFilter.model_validate({"id": {"any_": [flow_run]}}))


def _has_ended(task_run: TaskRun) -> bool:
    return bool(task_run.state and task_run.state.is_final())
