"""What every command is given: settings, the workspace, the clock and one client for each service."""

import threading
from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import Generic, Self, TypeVar

from gr_pipeline.errors import StopStage, UsageError
from gr_pipeline.ledger.config import DEFAULT_CONFIG, ArchiveConfig
from gr_pipeline.ledger.source import conventions_of
from gr_pipeline.ledger.versions import HolderName
from gr_pipeline.net.stop_signal import StopSignal
from gr_pipeline.ports import Captures, Clock, Dataset, Items, Source
from gr_pipeline.progress import ProgressTracker
from gr_pipeline.settings import Settings, load_variables
from gr_pipeline.workspace.env_files import file_variables
from gr_pipeline.workspace.folders import Workspace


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
HOLDER_OF: dict[str, HolderName] = {"dataset": "hub", "items": "archive.org", "captures": "wayback"}


class _Client(Generic[T]):
    """The client that was given, or else the real one, which is made on first use."""

    def __init__(self, make: Callable[["Context"], T]) -> None:
        self._make, self._lock = make, threading.Lock()

    def __set_name__(self, _owner: object, name: str) -> None:
        self._name = name

    def __get__(self, context: "Context", _owner: object = None) -> T:
        with self._lock:
            if context is not None and self._name not in vars(context):
                vars(context)[self._name] = self._make(context)
        return vars(context)[self._name] if context else self  # type: ignore[return-value]

    def __set__(self, context: "Context", client: T) -> None:
        vars(context)[self._name] = client
        context._given.add(self._name)


class Context:
    """Everything that a command works with. Pass a client of your own to replace the real service."""

    # Each client's module is imported only here, so that a command that needs none starts quickly.

    @_Client
    def source(self) -> Source:
        client: Source = self.conventions.connect(self)
        return client

    @_Client
    def captures(self) -> Captures:
        from gr_pipeline.holders.wayback.client import WaybackMachine

        return WaybackMachine(self.settings, self.stop)

    @_Client
    def items(self) -> Items:
        from gr_pipeline.holders.archive_org.client import ArchiveOrg

        return ArchiveOrg(self.settings, self.stop)

    @_Client
    def dataset(self) -> Dataset:
        from gr_pipeline.holders.hub.client import Hub

        return Hub(self.settings, self.stop)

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
        self.stop = StopSignal()
        self.tracker = ProgressTracker()
        given = {"source": source, "captures": captures, "items": items, "dataset": dataset}
        self._given = {name for name, client in given.items() if client is not None}
        vars(self).update({name: given[name] for name in self._given})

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

    def check_files_are_kept(self) -> None:
        """Raise if a file that is downloaded here would vanish with the machine."""
        if not self.settings.on_actions or any(map(self.has, HOLDER_OF)):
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
