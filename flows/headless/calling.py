"""Calling the flow that a request names. Import this only once Prefect is configured."""

import inspect
from pkgutil import resolve_name

from flows.headless.request import CURRENT_REQUEST, Launch
from gr_pipeline.stages.run_all import RunAll


def call_flow(request: Launch) -> None:
    """The outcome is left in `request`. Each flow lies in the module of its own name."""
    workflow, options = request.workflow, request.options
    given = vars(options) | {"departments": ",".join(options.selection.departments), "mode": workflow.mode}
    if isinstance(workflow, RunAll):
        name, given["folders"] = "run_all", [*workflow.workflows]
    else:
        name, given["name"] = "job" if workflow.job else workflow.mode, workflow.job
    chosen = resolve_name(f"flows.{name}:{name}")
    CURRENT_REQUEST.set(request)
    chosen(**{name: given[name] for name in inspect.signature(chosen.fn).parameters}, return_state=True)
