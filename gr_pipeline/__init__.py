"""Finds, records and preserves every Government Resolution of Maharashtra.

The names here and in `ports` are the public API, and later releases keep them working. All else is internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from gr_pipeline.domain import conventions as _conventions

if TYPE_CHECKING:
    from gr_pipeline.commands.status import Status as Status
    from gr_pipeline.commands.sync_hf import SyncHub as SyncHub
    from gr_pipeline.commands.workflow import Workflow as Workflow
    from gr_pipeline.domain.changes import Change as Change
    from gr_pipeline.domain.errors import GRError as GRError
    from gr_pipeline.domain.record import GRInfo as GRInfo
    from gr_pipeline.domain.record import State as State
    from gr_pipeline.domain.result import Result as Result
    from gr_pipeline.domain.selection import Selection as Selection
    from gr_pipeline.ports import Captures as Captures
    from gr_pipeline.ports import Clock as Clock
    from gr_pipeline.ports import Dataset as Dataset
    from gr_pipeline.ports import Items as Items
    from gr_pipeline.ports import Source as Source
    from gr_pipeline.reading.reader import Reader as Reader
    from gr_pipeline.runtime.context import Context as Context
    from gr_pipeline.runtime.options import RunOptions as RunOptions
    from gr_pipeline.settings import Settings as Settings

# Each is imported on first use, so that the command line starts quickly.
_MODULE_OF = {
    **dict.fromkeys(("Captures", "Clock", "Dataset", "Items", "Source"), "ports"),
    "Change": "domain.changes",
    "Context": "runtime.context",
    "GRError": "domain.errors",
    "GRInfo": "domain.record",
    "Reader": "reading.reader",
    "Result": "domain.result",
    "RunOptions": "runtime.options",
    "Selection": "domain.selection",
    "Settings": "settings",
    "State": "domain.record",
    "Status": "commands.status",
    "SyncHub": "commands.sync_hf",
    "Workflow": "commands.workflow",
}
__all__ = list(_MODULE_OF)


def _source_named(name: str) -> type[_conventions.Source]:
    from gr_pipeline.sources.registry import source_named

    return source_named(name)


_conventions.find_sources_with(_source_named)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)
