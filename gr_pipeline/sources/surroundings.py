"""The part of a `Context` from which a source makes its client."""

from datetime import datetime
from typing import Protocol

from gr_pipeline.domain.archive_config import ArchiveConfig
from gr_pipeline.services.stop_signal import StopSignal
from gr_pipeline.settings import Settings
from gr_pipeline.storage.workspace import Workspace


class Surroundings(Protocol):
    """`Context` itself lies in a layer above the sources."""

    settings: Settings
    stop: StopSignal
    config: ArchiveConfig
    workspace: Workspace

    def now(self) -> datetime: ...
