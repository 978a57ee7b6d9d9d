"""The daily flow."""

from typing import Any

from prefect import State, flow

from flows.session import flow_session, run_id, state_of
from tasks.stages import archive, crawl, download, extract, wayback


@flow(name="daily", flow_run_name=run_id, persist_result=False)
def daily(
    departments: str = "",
    limit: int | None = None,
    time_budget: str = "5h",
    catch_up: bool = True,
    publish: bool = False,
) -> State[Any]:
    """Find new GRs, download them, and preserve them on Wayback and archive.org."""
    with flow_session(
        "daily", departments, limit=limit, time_budget=time_budget, catch_up=catch_up, publish=publish
    ) as session:
        crawl(session)
        download(session)
        wayback(session)
        archive(session)
        extract(session)
    return state_of(session.result)
