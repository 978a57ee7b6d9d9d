"""A result as a Prefect state."""

from typing import Any

from prefect import State
from prefect.states import Cancelled, Completed, Failed

from gr_pipeline.domain.redaction import redact
from gr_pipeline.domain.result import Result


def state_of(result: Result) -> State[Any]:
    if result.status == "ok":
        faults = f"Errors in single records: {len(result.errors):,}." if result.errors else ""
        return Completed(message=redact(" ".join([*result.notes, faults]).strip()) or None, data=result)
    if result.status == "cancelled":
        return Cancelled(message="Stopped by a signal. The next run goes on from here.")
    # Partial is a kind of failure, so that the UI draws it red and automations notice it.
    message = redact(str(result.errors[-1])) if result.errors else None
    return Failed(name=result.status.capitalize(), message=message)
