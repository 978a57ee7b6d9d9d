"""The flow of a single job, as GitHub Actions runs them."""

from typing import Any

from prefect import State, flow

from flows.session import flow_session, run_id, state_of
from gr_pipeline.ledger.due import Job, Mode
from tasks.stages import tasks_of


@flow(name="job", flow_run_name=run_id, persist_result=False)
def job(
    name: Job,
    mode: Mode = "daily",
    departments: str = "",
    limit: int | None = None,
    time_budget: str = "5h",
    catch_up: bool = True,
    include_inherited: bool = False,
    restart: bool = False,
    if_due: bool = False,
    publish: bool = False,
) -> State[Any]:
    """One service's part of a workflow."""
    with flow_session(
        mode, departments, job=name, limit=limit, time_budget=time_budget, catch_up=catch_up,
        include_inherited=include_inherited, restart=restart, if_due=if_due, publish=publish,
    ) as session:  # fmt: skip
        for task in tasks_of(session):
            task(session)
    return state_of(session.result)
