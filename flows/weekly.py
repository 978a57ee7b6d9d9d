"""The weekly flow."""

from typing import Any

from prefect import State, flow

from flows.session import flow_session, run_id, state_of
from tasks.stages import archive, download, extract, wayback


@flow(name="weekly", flow_run_name=run_id, persist_result=False)
def weekly(
    departments: str = "",
    limit: int | None = None,
    time_budget: str = "5h",
    include_inherited: bool = False,
    publish: bool = False,
) -> State[Any]:
    """Retry everything that is unfinished."""
    with flow_session(
        "weekly",
        departments,
        limit=limit,
        time_budget=time_budget,
        include_inherited=include_inherited,
        publish=publish,
    ) as session:
        download(session)
        wayback(session)
        archive(session)
        extract(session)
    return state_of(session.result)
