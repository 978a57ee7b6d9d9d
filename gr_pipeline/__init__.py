"""Finds, records and preserves every Government Resolution of Maharashtra.

The names here and in `ports` are the public API, and later releases keep them working. All else is internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from gr_pipeline.ledger import source as _conventions

if TYPE_CHECKING:
    from gr_pipeline.context import Context as Context
    from gr_pipeline.errors import GRError as GRError
    from gr_pipeline.ledger.changes import Change as Change
    from gr_pipeline.ledger.record import GRInfo as GRInfo
    from gr_pipeline.ledger.record import State as State
    from gr_pipeline.ledger.selection import RunOptions as RunOptions
    from gr_pipeline.ledger.selection import Selection as Selection
    from gr_pipeline.legacy.build_ledger import AppendLedger as AppendLedger
    from gr_pipeline.pdfs.import_pdfs import ImportPdfs as ImportPdfs
    from gr_pipeline.pdfs.tidy import BackfillLfsPath as BackfillLfsPath
    from gr_pipeline.ports import Captures as Captures
    from gr_pipeline.ports import Clock as Clock
    from gr_pipeline.ports import Dataset as Dataset
    from gr_pipeline.ports import Items as Items
    from gr_pipeline.ports import Source as Source
    from gr_pipeline.publish.sync import SyncHub as SyncHub
    from gr_pipeline.reading.reader import Reader as Reader
    from gr_pipeline.reading.status import Status as Status
    from gr_pipeline.reading.status import StatusReadme as StatusReadme
    from gr_pipeline.result import Result as Result
    from gr_pipeline.run.validate import Validate as Validate
    from gr_pipeline.settings import Settings as Settings
    from gr_pipeline.stages.workflow import Workflow as Workflow

# Each is imported on first use, so that the command line starts quickly.
_MODULE_OF = {
    **dict.fromkeys(("Captures", "Clock", "Dataset", "Items", "Source"), "ports"),
    "AppendLedger": "legacy.build_ledger",
    "BackfillLfsPath": "pdfs.tidy",
    "Change": "ledger.changes",
    "Context": "context",
    "GRError": "errors",
    "GRInfo": "ledger.record",
    "ImportPdfs": "pdfs.import_pdfs",
    "Reader": "reading.reader",
    "Result": "result",
    "RunOptions": "ledger.selection",
    "Selection": "ledger.selection",
    "Settings": "settings",
    "State": "ledger.record",
    "Status": "reading.status",
    "StatusReadme": "reading.status",
    "SyncHub": "publish.sync",
    "Validate": "run.validate",
    "Workflow": "stages.workflow",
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
