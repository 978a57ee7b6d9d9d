"""What every command is given: settings, the workspace, the clock and one client per service."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from gr_pipeline.domain.clock import Clock
from gr_pipeline.runtime.progress import ProgressTracker
from gr_pipeline.services.pacing import StopSignal
from gr_pipeline.settings import Settings, load_env_file
from gr_pipeline.storage.workspace import Workspace

if TYPE_CHECKING:
    from gr_pipeline.services.archive_org import ArchiveOrg
    from gr_pipeline.services.hub_reader import HubReader
    from gr_pipeline.services.wayback import WaybackMachine
    from gr_pipeline.sources.maharashtra.portal import Portal


class Context:
    """Assign to `workspace`, `portal`, `wayback`, `archive` or `hub` to put your own in its place.

    Otherwise each is built on first use, so that a command imports only the libraries it needs.
    """

    def __init__(self, settings: Settings, clock: Clock | None = None) -> None:
        self.settings = settings
        self.clock = clock or Clock()
        self.stop = StopSignal()
        self.tracker = ProgressTracker()

    @classmethod
    def from_env(cls, root: Path | str | None = None) -> Self:
        """The context that the command line would use, `.env` included."""
        load_env_file()
        return cls(Settings.from_env(root=Path(root) if root else None))

    def cancel(self) -> None:
        """Stop the running command cleanly, from any thread."""
        self.stop.cancel()

    @cached_property
    def workspace(self) -> Workspace:
        return Workspace.find(self.settings.root)

    @cached_property
    def portal(self) -> "Portal":
        from gr_pipeline.sources.maharashtra.portal import Portal

        return Portal(self.settings, self.stop)

    @cached_property
    def wayback(self) -> "WaybackMachine":
        from gr_pipeline.services.wayback import WaybackMachine

        return WaybackMachine(self.settings, self.stop)

    @cached_property
    def archive(self) -> "ArchiveOrg":
        from gr_pipeline.services.archive_org import ArchiveOrg

        return ArchiveOrg(self.settings, self.stop)

    @cached_property
    def hub(self) -> "HubReader":
        from gr_pipeline.services.hub_reader import HubReader

        return HubReader(self.settings, self.stop)
