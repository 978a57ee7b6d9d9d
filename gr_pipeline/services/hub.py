"""Committing to the Hugging Face dataset, by Xet or by Git LFS. Use it as a context manager."""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Self, TypeVar
from urllib.parse import quote

from huggingface_hub import CommitOperationAdd, HfApi, RepoFile, constants
from huggingface_hub.errors import RemoteEntryNotFoundError

from gr_pipeline.domain.errors import Busy, RecordFault, ServiceFailure, StopStage, UsageError
from gr_pipeline.domain.transfer import Receiver
from gr_pipeline.services.hub_library import HUB_ERRORS, classify, library_set_up
from gr_pipeline.services.hub_reader import HubFile, HubReader
from gr_pipeline.services.pacing import StopSignal
from gr_pipeline.settings import Settings

T = TypeVar("T")


class Hub:
    def __init__(self, settings: Settings, stop: StopSignal) -> None:
        if not (settings.hf_repo and settings.hf_token):
            raise UsageError(
                f"{'HF_TOKEN' if settings.hf_repo else 'GR_HF_REPO'} is not set. Set GR_HF_REPO to the "
                "dataset (owner/name) and HF_TOKEN to a token that may write to it, as in .env.example."
            )
        self.backend = "lfs"
        self.xet_failure = ""  # why `auto` went over to LFS
        self._may_fall_back = False
        self._settings, self._name, self._stop = settings, settings.hf_repo, stop
        self._api = HfApi(endpoint=settings.hf_endpoint, token=settings.hf_token.get_secret_value())
        self._repo: dict[str, Any] = {"repo_id": settings.hf_repo, "repo_type": "dataset"}
        self._reader = HubReader(settings, stop)
        self.pacer = self._reader.pacer
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        self._stack.enter_context(library_set_up(self._settings))
        return self

    def __exit__(self, *exception: object) -> None:
        self._stack.close()

    def choose(self, backend: str) -> None:
        if backend not in ("auto", "xet", "lfs"):
            raise UsageError(f"There is no backend {backend!r}. Choose auto, xet or lfs.")
        has_xet = find_spec("hf_xet") is not None  # without it, the library would use LFS and not say so
        if backend == "xet" and not has_xet:
            raise UsageError("The xet backend needs the package hf_xet. Install it, or use --backend lfs.")
        self.backend = "xet" if has_xet and backend != "lfs" else "lfs"
        self._may_fall_back = backend == "auto"

    def check_write_access(self) -> None:
        self._call(lambda: self._api.auth_check(**self._repo, write=True))

    def head(self) -> str:
        # Without `expand`, the reply lists every file.
        return self._call(lambda: str(self._api.dataset_info(self._name, expand=["sha"]).sha))

    def look_up(self, paths: Sequence[str], revision: str) -> dict[str, HubFile]:
        """Those of up to 500 `paths` that the dataset held at `revision`."""
        entries = self._call(
            lambda: self._api.get_paths_info(paths=[*paths], revision=revision, **self._repo)
        )
        return {entry.path: _described(entry) for entry in entries if isinstance(entry, RepoFile)}

    def folder(self, path: str, revision: str) -> dict[str, HubFile | None]:
        """What lies directly in a folder; None stands for another folder."""

        def listing() -> dict[str, HubFile | None]:
            try:
                entries = self._api.list_repo_tree(path_in_repo=path, revision=revision, **self._repo)
                return {it.path: _described(it) if isinstance(it, RepoFile) else None for it in entries}
            except RemoteEntryNotFoundError:
                return {}

        return self._call(listing)

    def fetch(self, path: str, revision: str, receiver: Receiver) -> None:
        def download() -> None:
            try:
                self._reader.files.fetch(
                    f"{self._settings.dataset_url}/resolve/{revision}/{quote(path)}", receiver
                )
            except (ServiceFailure, RecordFault) as failure:  # it was just listed, so a 404 may pass too
                raise Busy(failure.code, f"{path} could not be read from the dataset", seconds=5) from None

        self._call(download)

    def commit(self, files: Mapping[str, Path | bytes], message: str, parent: str | None = None) -> str:
        """Add or replace `files`, and return the commit's id. With `parent`, only on top of that commit."""
        try:
            return self._call(lambda: self._commit(files, message, parent))
        except StopStage as failure:
            if failure.code != "xet_failed" or not self._may_fall_back:
                raise
            self.backend, self.xet_failure = "lfs", failure.detail
        return self.commit(files, message, parent)

    def _commit(self, files: Mapping[str, Path | bytes], message: str, parent: str | None) -> str:
        constants.HF_HUB_DISABLE_XET = self.backend == "lfs"
        # New operations for each try: the library then sees that a commit whose reply was lost has landed.
        operations = [CommitOperationAdd(path, content) for path, content in files.items()]
        try:
            made = self._api.create_commit(
                operations=operations, commit_message=message, parent_commit=parent, **self._repo
            )
            return str(made.oid)
        except HUB_ERRORS:
            raise
        except (OSError, RuntimeError) as error:  # a transfer, which the library has already repeated
            cause = error.__cause__ or error
            said = f"{cause.response.status_code}" if hasattr(cause, "response") else str(cause)
            raise StopStage(f"{self.backend}_failed", said.partition("?")[0]) from None
        except ValueError as error:
            if error.__cause__:
                raise RecordFault("refused", str(error)) from error.__cause__
            raise ServiceFailure("unexpected_reply", str(error)) from None

    def _call(self, request: Callable[[], T]) -> T:
        def classified() -> T:
            try:
                return request()
            except HUB_ERRORS as error:
                failure = classify(error, self._name)
            except (ValueError, KeyError, TypeError) as error:
                failure = ServiceFailure("unexpected_reply", f"{error!r:.100}. Check HF_ENDPOINT")
            end = self._stop.deadline
            if isinstance(failure, Busy) and end is not None and time.monotonic() + failure.seconds > end:
                raise ServiceFailure(failure.code, f"{failure.detail}, and there is no time to wait")
            raise failure

        return self.pacer.patiently(classified, doubling=True)


def _described(entry: RepoFile) -> HubFile:
    return HubFile(entry.size, entry.lfs.sha256 if entry.lfs else None, entry.blob_id)
