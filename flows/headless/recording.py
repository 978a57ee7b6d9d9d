"""Running a requested flow so that all of it is recorded. Import this only once Prefect is configured."""

import inspect
import time
from typing import Any

from prefect import Flow, get_client, tags
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.filters import FlowRunFilter
from prefect.client.schemas.objects import TaskRun
from prefect.states import Crashed

from flows.backfill import backfill
from flows.daily import daily
from flows.headless.prefect_internals import finish_deliveries
from flows.headless.request import CURRENT_REQUEST, Launch
from flows.job import job
from flows.monthly import monthly
from flows.weekly import weekly

_FLOWS: dict[str, Flow[..., Any]] = {flow.name: flow for flow in (daily, weekly, monthly, backfill)}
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
        chosen = job if request.workflow.job else _FLOWS[request.workflow.mode]
        CURRENT_REQUEST.set(request)
        with tags(*labels):
            chosen(**_parameters(chosen, request), return_state=True)
        finish_deliveries(_RECORDING_SECONDS)
        _wait_for_task_runs(client, request)


def _parameters(chosen: Flow[..., Any], request: Launch) -> dict[str, Any]:
    options = request.options
    given = vars(options) | {
        "departments": ",".join(options.selection.departments),
        "mode": request.workflow.mode,
        "name": request.workflow.job,
    }
    return {name: given[name] for name in inspect.signature(chosen.fn).parameters}


def _close_killed_runs(client: SyncPrefectClient, labels: list[str]) -> None:
    """The caller holds the workspace's Prefect folder, so none of its earlier runs is alive."""
    unfinished = {"type": {"any_": ["PENDING", "RUNNING", "CANCELLING"]}}
    ours = FlowRunFilter.model_validate({"state": unfinished, "tags": {"all_": labels} if labels else None})
    for flow_run in client.read_flow_runs(flow_run_filter=ours):
        message = "Killed before it could finish. The next run went on from what it had saved."
        for task_run in _task_runs(client, flow_run.id):
            if not _has_ended(task_run):
                client.set_task_run_state(task_run.id, Crashed(message=message), force=True)
        client.set_flow_run_state(flow_run.id, Crashed(message=message), force=True)


def _wait_for_task_runs(client: SyncPrefectClient, request: Launch) -> None:
    """They reach the database later than the flow run does, and are lost if the API stops first."""
    deadline, started = (
        time.monotonic() + _RECORDING_SECONDS,
        request.session.tasks_started if request.session else 0,
    )
    while started and sum(map(_has_ended, _task_runs(client, request.flow_run))) < started:
        if time.monotonic() > deadline:
            raise TimeoutError("not every stage was recorded")
        time.sleep(0.1)


def _task_runs(client: SyncPrefectClient, flow_run: object) -> list[TaskRun]:
    return client.read_task_runs(flow_run_filter=FlowRunFilter.model_validate({"id": {"any_": [flow_run]}}))


def _has_ended(task_run: TaskRun) -> bool:
    return bool(task_run.state and task_run.state.is_final())
