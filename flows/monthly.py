"""The monthly flow."""

from typing import Any

from prefect import State, flow

from flows.session import run_workflow
from gr_pipeline.pipeline.stage import RunOptions


@flow(name="monthly", persist_result=False)
def monthly(
    departments: str = "",
    limit: int | None = None,
    time_budget: str = RunOptions.time_budget,
    restart: bool = False,
    if_due: bool = False,
) -> State[Any]:
    """Crawl every page of every department, resuming an unfinished crawl."""
    return run_workflow(
        "monthly", None, departments, limit=limit, time_budget=time_budget, restart=restart, if_due=if_due
    )
