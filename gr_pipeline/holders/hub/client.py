"""The Hugging Face client. It reads over plain HTTP, and commits through huggingface_hub by Xet or LFS."""

import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

import httpx

from gr_pipeline.errors import Busy, ServiceFailure, StopStage, UsageError
from gr_pipeline.holders.hub.replies import FIRST_WAIT, refusal, unexpected
from gr_pipeline.ledger.remote import PATHS_PER_REQUEST, HubFile, Origin, Receiver
from gr_pipeline.net.downloads import CopyHost
from gr_pipeline.net.http import following_redirects, network_failures, new_client, outage_page, send
from gr_pipeline.net.pacing import Pacer, RateLimits, RetryPolicy, may_pass
from gr_pipeline.net.stop_signal import StopSignal
from gr_pipeline.settings import Settings

T = TypeVar("T")
_SECONDS_BETWEEN_REQUESTS = 0.3  # the free plan allows 1,000 calls in five minutes
COMMITS_AN_HOUR = 120  # it refuses at about 128, and an earlier run may have made a few
_HOUR = 3600
_WITNESS = ".gitattributes"  # a dataset has it from its creation, or from its first sync


class Hub:
    """The dataset that `GR_HF_REPO` names."""

    def __init__(self, settings: Settings, stop: StopSignal, limits: RateLimits) -> None:
        self.backend, self.fallback_reason, self._may_fall_back = "lfs", "", False
        self._settings, self._stop = settings, stop
        self._api = f"{settings.hf_endpoint}/api/datasets/{settings.hf_repo}"
        self._client = new_client(settings.hf_endpoint, settings.timeout_seconds)
        if settings.hf_token:
            self._client.headers["Authorization"] = f"Bearer {settings.hf_token.get_secret_value()}"
        self._pace = settings.pace_for(settings.hf_endpoint)
        self._pacer = Pacer(
            _SECONDS_BETWEEN_REQUESTS, self._pace, stop, limit=limits.of(settings.hf_endpoint)
        )
        self._commit_times = deque[float](maxlen=COMMITS_AN_HOUR)
        self._files = CopyHost(self._client, self._pacer)

    def choose(self, backend: str) -> None:
        if not (self._settings.hf_repo and self._settings.hf_token):
            missing = "HF_TOKEN" if self._settings.hf_repo else "GR_HF_REPO"
            raise UsageError(
                f"{missing} is not set. Set GR_HF_REPO to the dataset (owner/name) "
                "and HF_TOKEN to a token that may write to it, as in .env.example."
            )
        if backend not in ("auto", "xet", "lfs"):
            raise UsageError(f"There is no backend {backend!r}. Choose auto, xet or lfs.")
        has_xet = find_spec("hf_xet") is not None  # without it, the library would use LFS and not say so
        if backend == "xet" and not has_xet:
            raise UsageError("The xet backend needs the package hf_xet. Install it, or use --backend lfs.")
        self.backend = "xet" if has_xet and backend != "lfs" else "lfs"
        self.fallback_reason, self._may_fall_back = "", backend == "auto"

    def check_write_access(self) -> None:
        self._read(f"{self._api}/auth-check/write", lambda reply: None)

    def head(self) -> str:
        return self._read(f"{self._api}?expand=sha", lambda reply: str(reply.json()["sha"]))

    def look_up(self, paths: Sequence[str], revision: str = "main") -> dict[str, HubFile]:
        found: dict[str, HubFile | None] = {}
        for start in range(0, len(paths), PATHS_PER_REQUEST):
            found |= self._paths_info(paths[start : start + PATHS_PER_REQUEST], revision)
        return {path: file for path, file in found.items() if file}

    def folder(self, path: str, revision: str) -> dict[str, HubFile | None]:
        found: dict[str, HubFile | None] = {}
        url = f"{self._api}/tree/{revision}/{quote(path, safe='')}"
        while url.startswith(f"{self._settings.hf_endpoint}/"):  # the token follows no link to another host
            entries, links = self._read(url, lambda reply: (_entries(reply), reply.links))
            found, url = found | entries, links.get("next", {}).get("url", "")
        if not found and self._paths_info([path], revision):  # git keeps no empty folder
            raise ServiceFailure("empty_listing", f"Hugging Face has {path}/, and lists nothing in it")
        return found

    def fetch(self, path: str, receiver: Receiver, revision: str = "main") -> Origin:
        return self._files.fetch(f"{self._settings.dataset_url}/resolve/{revision}/{quote(path)}", receiver)

    def commit(self, files: Mapping[str, Path | bytes], message: str, parent: str | None = None) -> str:
        from gr_pipeline.holders.hub.commit import create_commit

        def attempt() -> str:
            self._keep_to_the_quota()
            try:
                return create_commit(self._settings, self._stop, self.backend, files, message, parent)
            finally:
                self._commit_times.append(time.monotonic())

        try:
            return self._retry(attempt)
        except StopStage as failure:
            if failure.code != "xet_failed" or not self._may_fall_back:
                raise
            self.backend, self.fallback_reason = "lfs", failure.detail
        return self.commit(files, message, parent)

    def _paths_info(self, paths: Sequence[str], revision: str) -> dict[str, HubFile | None]:
        """Also asks for a file that must be there, since an empty reply would pass for lost files."""
        form = {"paths": list(dict.fromkeys([*paths, _WITNESS]))}
        found = self._read(f"{self._api}/paths-info/{revision}", _entries, form)
        witness = f"{self._settings.dataset_url}/resolve/{revision}/{_WITNESS}"
        if not found and not self._read(witness, _is_absent):
            raise ServiceFailure("empty_listing", f"Hugging Face has {_WITNESS}, and lists no file")
        return {path: found[path] for path in paths if path in found}

    def _keep_to_the_quota(self) -> None:
        if len(self._commit_times) == COMMITS_AN_HOUR and self._pace:
            left = _HOUR - (time.monotonic() - self._commit_times[0]) / self._pace
            if left > 0:
                raise Busy("commit_quota", "the hour's commits are used up", seconds=left)

    def _read(self, url: str, parse: Callable[[httpx.Response], T], form: Any = None) -> T:
        """Every failure that may pass is made `Busy`, which is what `_retry` repeats."""

        def request() -> T:
            try:
                with network_failures():
                    first = self._client.build_request("POST" if form else "GET", url, data=form)
                reply = following_redirects(partial(send, self._client, stop=self._stop), first)
            except ServiceFailure as failure:
                if not may_pass(failure):
                    raise
                raise Busy(failure.code, "Hugging Face did not answer", seconds=FIRST_WAIT) from None
            if not (reply.is_success or _is_absent(reply)):
                raise refusal(reply.status_code, reply.headers, reply.text, self._settings.hf_repo)
            if outage := outage_page(reply.status_code, reply.content):
                raise unexpected(outage.detail)
            try:
                return parse(reply)
            except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
                raise unexpected(f"{error!r:.100}") from None

        return self._retry(request)

    def _retry(self, request: Callable[[], T]) -> T:
        def in_time() -> T:
            self._pacer.wait()
            try:
                return request()
            except Busy as busy:
                if self._stop.deadline and time.monotonic() + busy.seconds > self._stop.deadline:
                    raise ServiceFailure(busy.code, f"{busy.detail}, and there is no time to wait") from None
                raise

        return self._pacer.retry(in_time, RetryPolicy())


def _is_absent(reply: httpx.Response) -> bool:
    return bool(reply.headers.get("X-Error-Code") == "EntryNotFound")


def _entries(reply: httpx.Response) -> dict[str, HubFile | None]:
    if _is_absent(reply):
        return {}
    entries = reply.json()
    if not isinstance(entries, list):  # `{}` would pass for a dataset without these files
        raise TypeError("the reply is not a list of files")
    found: dict[str, HubFile | None] = {}
    for entry in entries:
        found[entry["path"]] = None  # a folder
        if entry["type"] == "file":
            sha256 = (entry.get("lfs") or {}).get("oid")
            found[entry["path"]] = HubFile(entry["size"], sha256, entry["oid"])
    return found
