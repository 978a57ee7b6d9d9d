"""Every use of a name that Prefect does not promise to keep. Check this file when upgrading Prefect."""

from collections.abc import Iterator
from contextlib import contextmanager

import prefect.context
import prefect.main
from prefect._internal.concurrency.services import _active_services
from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogWorker


@contextmanager
def settings_from_environment() -> Iterator[None]:
    """Have Prefect read its settings again, in case it was imported before they were set."""
    earlier = prefect.context.GLOBAL_SETTINGS_CONTEXT
    prefect.context.refresh_global_settings_context()
    try:
        yield
    finally:
        prefect.context.GLOBAL_SETTINGS_CONTEXT = earlier


def forget_database() -> None:
    """The server remembers the first database of the process."""
    from prefect.server.database.dependencies import MODELS_DEPENDENCIES

    MODELS_DEPENDENCIES["database_config"] = None


def finish_deliveries(seconds: float) -> None:
    APILogWorker.drain_all(timeout=seconds)
    EventsWorker.drain_all(timeout=seconds)


def abandon_deliveries() -> None:
    """Prefect holds up the exit, without a limit, for logs and events that a dead server will never take."""
    for service in list(_active_services):
        if isinstance(service, APILogWorker | EventsWorker) and service._loop and service._done_event:
            service._stop()
            service._loop.call_soon_threadsafe(service._done_event.set)
