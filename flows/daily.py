"""The daily flow."""

from typing import Any

from prefect import State, flow

from flows.session import run_workflow
from gr_pipeline.pipeline.stage import RunOptions


@flow(name="daily", persist_result=False)
def daily(
    departments: str = "",
    limit: int | None = None,
    time_budget: str = RunOptions.time_budget,
    catch_up: bool = True,
) -> State[Any]:
    """Find new GRs, download them, and preserve them on Wayback and archive.org."""
    return run_workflow("daily", None, departments, limit=limit, time_budget=time_budget, catch_up=catch_up)
