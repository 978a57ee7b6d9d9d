"""Where documents come from: one module or package for each source, and what they all need."""

import re
from datetime import datetime
from typing import Protocol

from gr_pipeline.ledger.config import ArchiveConfig
from gr_pipeline.net.pacing import RateLimits
from gr_pipeline.net.stop_signal import StopSignal
from gr_pipeline.settings import Settings
from gr_pipeline.workspace.folders import Workspace


class Surroundings(Protocol):
    """The part of a `Context` from which a source makes its client. `Context` itself is in a higher layer."""

    settings: Settings
    stop: StopSignal
    limits: RateLimits
    config: ArchiveConfig
    workspace: Workspace

    def now(self) -> datetime: ...


def xml_safe(text: str) -> str:
    """archive.org keeps metadata as XML, which cannot hold control characters."""
    return re.sub("[\x00-\x1f\ufffe\uffff]", " ", text)
