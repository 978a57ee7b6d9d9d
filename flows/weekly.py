"""The weekly flow."""

from typing import Any

from prefect import State, flow

from flows.session import run_workflow
from gr_pipeline.pipeline.stage import RunOptions


@flow(name="weekly", persist_result=False)
def weekly(
    departments: str = "",
    limit: int | None = None,
    time_budget: str = RunOptions.time_budget,
    include_inherited: bool = False,
) -> State[Any]:
    """Retry everything that is unfinished."""
    return run_workflow(
        "weekly", None, departments, limit=limit, time_budget=time_budget, include_inherited=include_inherited
    )
