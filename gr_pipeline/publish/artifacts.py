"""The artifacts of this repository's GitHub Actions runs, through GitHub's REST API."""

import itertools
from functools import partial

import httpx
from pydantic import BaseModel, ValidationError

from gr_pipeline.errors import ServiceFailure, StopStage, UsageError
from gr_pipeline.ledger.transfer import Receiver
from gr_pipeline.net.downloads import CopyHost
from gr_pipeline.net.http import new_client, send
from gr_pipeline.net.pacing import Pacer
from gr_pipeline.net.stop_signal import StopSignal
from gr_pipeline.settings import Settings

_NEEDED = ("GITHUB_API_URL", "GITHUB_REPOSITORY", "GITHUB_TOKEN")
_SECONDS_BETWEEN_REQUESTS = 0.2
_PER_PAGE = 100


class _Run(BaseModel):
    repository_id: int | None = None
    head_repository_id: int | None = None


class Artifact(BaseModel):
    """A ZIP file that a job has uploaded."""

    id: int
    name: str
    expired: bool
    digest: str | None = None  # "sha256:" and the ZIP file's hash
    workflow_run: _Run | None = None

    @property
    def is_ours(self) -> bool:
        """A pull request from a fork can upload an artifact of any name."""
        run = self.workflow_run
        return bool(run and run.repository_id and run.repository_id == run.head_repository_id)


class _Page(BaseModel):
    total_count: int
    artifacts: list[Artifact]


class Artifacts:
    """Lists, downloads and deletes them. Only an action can upload one."""

    def __init__(self, settings: Settings, stop: StopSignal) -> None:
        for name in _NEEDED:
            if not settings.variable(name):
                raise UsageError(f"{name} is not set. This is a step of .github/workflows/pipeline.yml.")
        api = settings.variable("GITHUB_API_URL")
        self._url = f"{api}/repos/{settings.variable('GITHUB_REPOSITORY')}/actions/artifacts"
        self._client = new_client(api, settings.timeout_seconds)
        self._client.headers["Authorization"] = f"Bearer {settings.secret('GITHUB_TOKEN')}"
        self._pacer = Pacer(_SECONDS_BETWEEN_REQUESTS, settings.pace_for(api), stop)
        self._files = CopyHost(self._client, self._pacer)

    def newest_first(self) -> tuple[list[Artifact], int]:
        """Those of all runs, and how many more GitHub counts than it lists."""
        found: dict[int, Artifact] = {}
        for number in itertools.count(1):
            page = self._pacer.read(partial(self._page, number))
            before = len(found)
            found.update((artifact.id, artifact) for artifact in page.artifacts)
            unlisted = max(0, page.total_count - len(found))
            if not unlisted or len(found) == before:
                break
        return [found[number] for number in sorted(found, reverse=True)], unlisted

    def fetch(self, artifact: Artifact, receiver: Receiver) -> None:
        self._files.fetch(f"{self._url}/{artifact.id}/zip", receiver)

    def delete(self, number: int) -> None:
        self._pacer.read(partial(self._ask, "DELETE", f"{self._url}/{number}"))

    def _page(self, number: int) -> _Page:
        reply = self._ask("GET", f"{self._url}?per_page={_PER_PAGE}&page={number}")
        try:
            return _Page.model_validate_json(reply.content)
        except ValidationError:
            raise ServiceFailure("unreadable_reply", "GitHub's reply is no list of artifacts") from None

    def _ask(self, method: str, url: str) -> httpx.Response:
        self._pacer.wait()
        reply = send(self._client, self._client.build_request(method, url), self._pacer.stop)
        status = reply.status_code
        if reply.is_success or (method, status) == ("DELETE", httpx.codes.NOT_FOUND):
            return reply
        if status in (httpx.codes.UNAUTHORIZED, httpx.codes.FORBIDDEN, httpx.codes.NOT_FOUND):
            raise StopStage(f"http_{status}", "GitHub refuses. The job needs the permission `actions: write`")
        raise ServiceFailure(f"http_{status}", "GitHub did not answer")
