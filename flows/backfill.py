"""The backfill flow."""

from typing import Any

from prefect import State, flow

from flows.session import flow_session, run_id, state_of
from tasks.stages import complete_items, fetch, verify, wayback


@flow(name="backfill", flow_run_name=run_id, persist_result=False)
def backfill(
    departments: str = "",
    limit: int | None = None,
    time_budget: str = "5h",
    max_bytes: str | None = None,
    keep: bool = False,
    include_inherited: bool = False,
    publish: bool = False,
) -> State[Any]:
    """Bring every GR to three verified copies. Each task waits on another service, so they run at once."""
    with flow_session(
        "backfill",
        departments,
        limit=limit,
        time_budget=time_budget,
        max_bytes=max_bytes,
        keep=keep,
        include_inherited=include_inherited,
        publish=publish,
    ) as session:
        session.side_by_side(fetch, wayback, complete_items, verify)
    return state_of(session.result)
