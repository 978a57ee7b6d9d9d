"""The flow of a single job, as GitHub Actions runs them."""

from typing import Any

from prefect import State, flow

from flows.session import run_workflow
from gr_pipeline.domain.due import Job, Mode
from gr_pipeline.pipeline.stage import RunOptions


@flow(name="job", persist_result=False, flow_run_name="{mode}-{name}")
def job(
    name: Job,
    mode: Mode = "daily",
    departments: str = "",
    limit: int | None = None,
    time_budget: str = RunOptions.time_budget,
    catch_up: bool = True,
    include_inherited: bool = False,
    restart: bool = False,
    if_due: bool = False,
) -> State[Any]:
    """One service's part of a workflow."""
    return run_workflow(
        mode,
        name,
        departments,
        limit=limit,
        time_budget=time_budget,
        catch_up=catch_up,
        include_inherited=include_inherited,
        restart=restart,
        if_due=if_due,
    )
