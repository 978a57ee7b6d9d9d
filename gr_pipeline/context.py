"""What every command is given: settings, the workspace, the clock and one client for each service."""

import threading
from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import Any, Self, TypeVar

from gr_pipeline.errors import StopStage, UsageError
from gr_pipeline.ledger.config import DEFAULT_CONFIG, ArchiveConfig
from gr_pipeline.ledger.holders import ENTRY_OF, HOLDERS, HolderName
from gr_pipeline.ledger.source import conventions_of
from gr_pipeline.net.pacing import RateLimits
from gr_pipeline.net.stop_signal import StopSignal
from gr_pipeline.ports import Captures, Clock, Dataset, Items, Source
from gr_pipeline.progress import ProgressTracker
from gr_pipeline.settings import Settings, load_variables
from gr_pipeline.workspace.folders import Workspace, file_variables


class SystemClock:
    """The real time, or a time that is `ahead` of it."""

    def __init__(self, ahead: timedelta = timedelta()) -> None:
        self.ahead = ahead

    def now(self) -> datetime:
        return (datetime.now(UTC) + self.ahead).replace(microsecond=0)

    def today(self) -> date:
        return conventions_of().date_of(self.now())


T = TypeVar("T")
_ENVIRONMENT = threading.Lock()  # so that no thread reads what another has loaded for its own archive


class Context:
    """Everything that a command works with. Pass a client of your own to replace the real service."""

    def __init__(
        self,
        settings: Settings,
        clock: Clock | None = None,
        *,
        source: Source | None = None,
        captures: Captures | None = None,
        items: Items | None = None,
        dataset: Dataset | None = None,
        limits: RateLimits | None = None,
    ) -> None:
        self.settings = settings
        self._configure(_config_at(settings.root))
        self.clock: Clock = clock or SystemClock()
        self.stop = StopSignal()
        self.limits = limits or RateLimits()  # archives that run side by side share them
        self.tracker = ProgressTracker()
        clients = {"source": source, "wayback": captures, "archive.org": items, "hub": dataset}
        self._clients: dict[str, Any] = {name: it for name, it in clients.items() if it is not None}
        self._given = set(self._clients)
        self._connecting = threading.RLock()

    @classmethod
    def from_env(cls, root: Path | str | None = None) -> Self:
        """The context that the command line would use: the environment, then the `.env` files."""
        folder = Path(root) if root else None
        with _ENVIRONMENT:
            load_variables(file_variables(folder))
            settings = Settings.from_env(root=folder)
        return cls(settings)

    def adopt(self, workspace: Workspace) -> None:
        """Switch to a workspace that `init` or `restore` is creating."""
        self.workspace = workspace
        self._configure(workspace.config)

    def _configure(self, config: ArchiveConfig) -> None:
        self.config, self.conventions = config, config.conventions
        if config.named_source:  # so that it is never sent to the dataset that Maharashtra's .env names
            repo = config.publish.hub_repo if self.wants("hub") else None
            self.settings = self.settings.model_copy(update={"hf_repo": repo, "front_list_only": False})

    def cancel(self) -> None:
        """End the run that is under way, or else the next one. Any thread may call it."""
        self.stop.cancel()

    @cached_property
    def workspace(self) -> Workspace:
        return Workspace.find(self.settings.root)

    @property
    def source(self) -> Source:
        client: Source = self.client("source", lambda: self.conventions.connect(self))
        return client

    def client(self, name: str, connect: Callable[[], T]) -> T:
        """The source's or a holder's one client. Unless it was given, `connect` makes it on first use."""
        with self._connecting:
            if name not in self._clients:
                self._clients[name] = connect()
            client: T = self._clients[name]
        return client

    def wants(self, holder: HolderName) -> bool:
        """Whether the archive is published there."""
        return holder in self.config.wanted

    def has(self, holder: HolderName) -> bool:
        """Whether the holder is wanted, and its client was given or has the setting that it needs."""
        is_set_up = self.was_given(holder) or getattr(self.settings, ENTRY_OF[holder].setting)
        return self.wants(holder) and bool(is_set_up)

    def was_given(self, holder: HolderName) -> bool:
        """Whether the caller's own client stands in for the real one."""
        return holder in self._given

    def check_files_are_kept(self) -> None:
        """Raise if a file that is downloaded here would vanish with the machine."""
        if not self.settings.on_actions or any(map(self.has, HOLDERS)):
            return
        remedy = "Set the variable GR_HF_REPO and the secret HF_TOKEN"
        if self.config.named_source:
            remedy = 'Put "hub" in `to` in archive.toml, or run on a machine that keeps its disk'
        cause = "nothing is downloaded, since a GitHub Actions job loses its files and no holder is set up"
        raise StopStage("no_holder", f"{cause}. {remedy}")

    def now(self) -> datetime:
        """UTC, in whole seconds, as the ledger stores it."""
        return self.clock.now().astimezone(UTC).replace(microsecond=0)

    def today(self) -> date:
        return self.conventions.date_of(self.now())


def _config_at(root: Path | None) -> ArchiveConfig:
    try:
        workspace = Workspace.find(root)
    except UsageError:  # a command that needs a workspace says so itself
        return DEFAULT_CONFIG
    return workspace.config
