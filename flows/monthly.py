"""The monthly flow."""

from typing import Any

from prefect import State, flow

from flows.session import flow_session, run_id, state_of
from tasks.stages import crawl_everything


@flow(name="monthly", flow_run_name=run_id, persist_result=False)
def monthly(
    departments: str = "",
    limit: int | None = None,
    time_budget: str = "5h",
    restart: bool = False,
    if_due: bool = False,
    publish: bool = False,
) -> State[Any]:
    """Crawl every page of every department, resuming an unfinished crawl."""
    with flow_session(
        "monthly",
        departments,
        limit=limit,
        time_budget=time_budget,
        restart=restart,
        if_due=if_due,
        publish=publish,
    ) as session:
        crawl_everything(session)
    return state_of(session.result)
