"""What every command is given: settings, the workspace, the clock and one client for each service."""

import os
import threading
from contextlib import suppress
from datetime import UTC, date, datetime
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name
from typing import Generic, Self, TypeVar

from gr_pipeline.domain.archive_config import DEFAULT_CONFIG, ArchiveConfig
from gr_pipeline.domain.clock import SystemClock
from gr_pipeline.domain.errors import UsageError
from gr_pipeline.domain.versions import HolderName
from gr_pipeline.ports import Captures, Clock, Dataset, Items, Source
from gr_pipeline.runtime.progress import ProgressTracker
from gr_pipeline.services.stop_signal import StopSignal
from gr_pipeline.settings import Settings, load_env_file, load_variables
from gr_pipeline.storage.workspace import Workspace

T = TypeVar("T")
HOLDER_OF: dict[str, HolderName] = {"dataset": "hub", "items": "archive.org", "captures": "wayback"}


class _Client(Generic[T]):
    """The client that was given, or else the real one. That is imported on first use, to start quickly."""

    def __init__(self, name: str, real: str = "") -> None:
        """`real` is the import path of the client's class. Without it, the archive's source supplies one."""
        self._name, self._real, self._lock = name, real, threading.Lock()

    def __get__(self, context: "Context", _owner: object = None) -> T:
        with self._lock:
            if context is not None and self._name not in vars(context):
                vars(context)[self._name] = (
                    resolve_name(self._real)(context.settings, context.stop)
                    if self._real
                    else resolve_name(context.conventions.client)(context)
                )
        return vars(context)[self._name] if context else self  # type: ignore[return-value]

    def __set__(self, context: "Context", client: T) -> None:
        vars(context)[self._name] = client
        context._given.add(self._name)


class Context:
    """Everything that a command works with. Pass a client of your own to replace the real service."""

    # The second name of each is the released one.
    source = portal = _Client[Source]("source")
    captures = wayback = _Client[Captures]("captures", "gr_pipeline.services.wayback:WaybackMachine")
    items = archive = _Client[Items]("items", "gr_pipeline.services.archive_org:ArchiveOrg")
    dataset = hub = _Client[Dataset]("dataset", "gr_pipeline.services.hub:Hub")

    def __init__(
        self,
        settings: Settings,
        clock: Clock | None = None,
        *,
        source: Source | None = None,
        captures: Captures | None = None,
        items: Items | None = None,
        dataset: Dataset | None = None,
    ) -> None:
        self.settings = settings
        self._configure(_config_at(settings.root))
        self.clock: Clock = clock or SystemClock()
        self.stop = self.halt = StopSignal()  # `halt` and `board` are the released names
        self.tracker = self.board = ProgressTracker()
        given = {"source": source, "captures": captures, "items": items, "dataset": dataset}
        self._given = {name for name, client in given.items() if client is not None}
        vars(self).update({name: given[name] for name in self._given})

    @classmethod
    def from_env(cls, root: Path | str | None = None) -> Self:
        """The context that the command line would use, with the nearest `.env` and then the archive's."""
        load_env_file()
        named, archive = root or os.environ.get("GR_ROOT", "").strip(), None
        with suppress(UsageError):  # a command that needs a workspace says so itself
            archive = Workspace.find(Path(named) if named else None)
        if archive:
            load_variables(archive.root / ".env")
        return cls(Settings.from_env(root=Path(root) if root else None))

    def adopt(self, workspace: Workspace) -> None:
        """Switch to a workspace that `init` or `restore` is creating."""
        self.workspace = workspace
        self._configure(workspace.config)

    def _configure(self, config: ArchiveConfig) -> None:
        self.config, self.conventions = config, config.conventions
        if config.named_source:  # so that it is never sent to the dataset that Maharashtra's .env names
            repo = config.publish.hub_repo if self.wants("dataset") else None
            self.settings = self.settings.model_copy(update={"hf_repo": repo, "front_list_only": False})

    def cancel(self) -> None:
        """End the run that is under way, or else the next one. Any thread may call it."""
        self.stop.cancel()

    @cached_property
    def workspace(self) -> Workspace:
        return Workspace.find(self.settings.root)

    def wants(self, service: str) -> bool:
        """Whether the archive is published to `captures`, `items` or `dataset`."""
        return service == "source" or HOLDER_OF[service] in self.config.wanted

    def has(self, service: str) -> bool:
        """Whether such a service is wanted, and was given or has the settings that it needs."""
        needed = self.settings.hf_repo if service == "dataset" else self.settings.ia_credentials
        return self.wants(service) and (service in self._given or bool(needed))

    def was_given(self, service: str) -> bool:
        """Whether the caller's own client stands in for the real one."""
        return service in self._given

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
