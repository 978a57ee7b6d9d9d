"""Running one workflow on several archives, side by side."""

import os
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import wait
from copy import copy
from dataclasses import replace
from functools import partial
from pathlib import Path

from gr_pipeline.context import Context
from gr_pipeline.errors import GRError, UsageError
from gr_pipeline.ledger.crawl_state import Lifecycle, Progress
from gr_pipeline.ledger.due import Mode
from gr_pipeline.ledger.selection import RunOptions
from gr_pipeline.net.pacing import RateLimits
from gr_pipeline.net.stop_signal import HEARTBEAT, Work
from gr_pipeline.progress import Activity, ProgressTracker
from gr_pipeline.publish.steps import Heartbeat
from gr_pipeline.result import Result
from gr_pipeline.settings import Settings, process_variables, read_env_file
from gr_pipeline.stages.workflow import Workflow
from gr_pipeline.workspace.folders import OF_ONE_ARCHIVE, Workspace, file_variables

RunOne = Callable[[Workflow, RunOptions], Result]
_MONITOR = "GR_HEARTBEAT_URL"
_ENDED_AS = {"ok": Lifecycle.COMPLETED, "cancelled": Lifecycle.CANCELLED}


class RunAll:
    """Each archive has its own settings, lock and log, and all share the services' rate limits.

    It can be launched as a `Workflow` can.
    """

    name = "run-all"

    def __init__(self, folders: Sequence[Path], mode: Mode = "daily") -> None:
        if not folders:
            raise UsageError("Name the archives, as in `gr-pipeline run-all rules filings`.")
        self.mode, self.workflows = mode, dict[str, Workflow]()
        self._results: dict[str, Result] = {}
        self._names = _named(folders)
        limits = RateLimits()  # a service sees one machine and often one account, however many archives ask
        monitors = dict.fromkeys(self._names, os.environ.get(_MONITOR, ""))
        for name, root in self._names.items():
            try:
                variables = _variables_of(root)
                monitors[name] = variables.get(_MONITOR, "")
                context = Context(Settings.from_env(variables, root=root), limits=limits)
                self.workflows[name] = Workflow(context, mode)
            except GRError as error:
                self._results[name] = Result(command=mode).ended_by(error)
        self._refuse_shared_datasets()
        # Its workspace keeps Prefect's history, and its stop signal is that of them all.
        free = (it.context for it in self.workflows.values() if not it.context.workspace.lock.holder())
        self._home = next(free, None)
        self.context = Context(self._home.settings if self._home else Settings(root=Path(os.devnull)))
        self.context.tracker = _RowForEach(self._activities)
        self.context.tracker.run.command = self.name
        self._shared_monitors: list[tuple[Heartbeat, list[str]]] = []
        if mode == "daily":
            self._take_shared_monitors(monitors)

    def _refuse_shared_datasets(self) -> None:
        """Nothing says which of them the dataset belongs to, so none of them runs."""
        settings = {name: workflow.context.settings for name, workflow in self.workflows.items()}
        for names in _sharing({name: it.dataset_url.lower() for name, it in settings.items() if it.hf_repo}):
            error = UsageError(
                f"{' and '.join(names)} name the same dataset, {settings[names[0]].hf_repo}. Give each its "
                "own: GR_HF_REPO in its .env, or for another source `hub_repo` in its archive.toml."
            )
            for name in names:
                del self.workflows[name]
                self._results[name] = Result(command=self.mode).ended_by(error)

    def _take_shared_monitors(self, monitors: Mapping[str, str]) -> None:
        """Archives that share a monitor do not tell it themselves, since a good run would hide a bad one."""
        for names in _sharing(monitors):
            contexts = self._contexts(names)
            if contexts:
                joint = copy(contexts[0])
                joint.stop = self.context.stop
                for context in contexts:
                    context.settings = context.settings.model_copy(update={"heartbeat_url": None})
                self._shared_monitors.append((Heartbeat(joint), names))

    def _tell_shared_monitors(self, result: Result) -> None:
        for heartbeat, names in self._shared_monitors:
            are_ok = all(self._results[name].status == "ok" for name in names)
            heartbeat.after_all(self._contexts(names), result, are_ok=are_ok)

    def _contexts(self, names: Sequence[str]) -> list[Context]:
        return [self.workflows[name].context for name in names if name in self.workflows]

    def skipped(self, options: RunOptions) -> Result | None:
        """The result, if no archive can be worked on. Each then says why."""
        return None if self._home else self.run(options)

    def run(self, options: RunOptions | None = None, run_one: RunOne = Workflow.run) -> Result:
        stop, chosen = self.context.stop, options or RunOptions()
        with stop.during_run():
            works = {
                Work(partial(self._run, name, run_one, chosen)): workflow
                for name, workflow in self.workflows.items()
            }
            while wait(works, HEARTBEAT).not_done:
                for work, workflow in works.items():
                    if stop.cancelled and not work.done():
                        workflow.context.cancel()
            result = self._summary(chosen, cancelled=stop.cancelled)
            self._tell_shared_monitors(result)
            return result

    def _run(self, name: str, run_one: RunOne, options: RunOptions) -> None:
        try:
            self._results[name] = run_one(self.workflows[name], options)
        except BaseException as error:
            self._results[name] = Result(command=self.mode).ended_by(error)

    def _summary(self, options: RunOptions, *, cancelled: bool) -> Result:
        result, rows = Result(command=self.name, dry_run=options.dry_run), []
        for name in self._names:
            part = self._results[name]
            result.count(part.status)
            result.errors += [
                error.model_copy(update={"stage": f"{name} {error.stage}".strip()}) for error in part.errors
            ]
            result.warnings += [f"{name}: {warning}" for warning in part.warnings]
            result.notes += [f"{name}: {note}" for note in part.notes]
            rows.append(
                {
                    "archive": name,
                    "status": part.status,
                    "new": part.counters.get("crawl_new", 0),
                    "downloaded": part.counters.get("download_downloaded", 0),
                    "uploaded": part.counters.get("archive_uploaded", 0),
                    "errors": len(part.errors),
                    "run_id": part.run_id,
                }
            )
        result.tables["archives"] = rows
        statuses = set(result.counters)
        if cancelled:
            result.worsen("cancelled")
        elif statuses == {"failed"}:
            result.worsen("failed")
        elif statuses != {"ok"}:
            result.worsen("partial")
        return result

    def _activities(self) -> list[Activity]:
        return [self._activity(name) for name in self._names]

    def _activity(self, name: str) -> Activity:
        ended = self._results.get(name)
        if ended:
            status = _ENDED_AS.get(ended.status, Lifecycle.ERROR)
            progress = Progress(status=status, failed=len(ended.errors), total=0)
            return Activity(name, progress, progress.handled, True)
        active = self.workflows[name].context.tracker.active()
        if active:
            shown = active[-1]  # within a crawl, the collection that is being read
            return replace(shown, name=f"{name}: {shown.name}")
        return Activity(name, Progress(status=Lifecycle.STARTING), 0, False)


class _RowForEach(ProgressTracker):
    def __init__(self, activities: Callable[[], list[Activity]]) -> None:
        super().__init__()
        self._each = activities

    def active(self) -> list[Activity]:
        return self._each()


def _named(folders: Sequence[Path]) -> dict[str, Path]:
    """By the name that was typed. A folder that is named twice runs once."""
    typed = {folder.expanduser().resolve(): str(folder) for folder in folders}
    return {name: root for root, name in typed.items()}


def _variables_of(root: Path) -> dict[str, str]:
    """Its `.env` is not put into the environment, where the other archives would find it."""
    own = read_env_file(Workspace.find(root).root / ".env")
    outranking = {name: own[name] for name in OF_ONE_ARCHIVE if name in own}
    return file_variables(root) | process_variables() | outranking


def _sharing(values: Mapping[str, str]) -> list[list[str]]:
    """The groups of two or more archives that have the same value."""
    groups = defaultdict(list)
    for name, value in values.items():
        groups[value.strip().rstrip("/")].append(name)
    return [names for value, names in groups.items() if value and len(names) > 1]
