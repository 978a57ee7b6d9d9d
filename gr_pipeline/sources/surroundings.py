"""The part of a `Context` from which a source makes its client."""

from datetime import datetime
from typing import Protocol

from gr_pipeline.ledger.config import ArchiveConfig
from gr_pipeline.net.stop_signal import StopSignal
from gr_pipeline.settings import Settings
from gr_pipeline.workspace.folders import Workspace


class Surroundings(Protocol):
    """`Context` itself lies in a layer above the sources."""

    settings: Settings
    stop: StopSignal
    config: ArchiveConfig
    workspace: Workspace

    def now(self) -> datetime: ...
