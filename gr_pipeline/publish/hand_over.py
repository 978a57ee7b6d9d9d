"""Handing the files that no holder has yet from one GitHub Actions job to the next, in an artifact.

A job begins with `TakeOver`. It ends with `HandOver`, and then uploads the folder `OUTBOX`. An artifact is
deleted only once its files are at a holder, or in a later artifact.
"""

import itertools
import shutil
import zipfile
import zlib
from dataclasses import dataclass
from functools import cached_property, partial

import httpx
from pydantic import BaseModel, ValidationError

from gr_pipeline.context import Context
from gr_pipeline.errors import Failure, ServiceFailure, StopStage, UsageError
from gr_pipeline.files import read_document, write_document, writing_to
from gr_pipeline.ledger.paths import PDF_FOLDER, beside
from gr_pipeline.ledger.reader import Ledger
from gr_pipeline.ledger.remote import Receiver
from gr_pipeline.ledger.versions import verified_copies, versions_of
from gr_pipeline.net.downloads import CopyHost
from gr_pipeline.net.http import new_client, send
from gr_pipeline.net.pacing import Pacer
from gr_pipeline.net.stop_signal import StopSignal
from gr_pipeline.publish.ledger_sync import LedgerFacts
from gr_pipeline.publish.sync import lfs_paths, pack_loose_pages
from gr_pipeline.result import Result
from gr_pipeline.run.session import open_session
from gr_pipeline.settings import Settings
from gr_pipeline.workspace import pdf_files
from gr_pipeline.workspace.folders import is_lfs_path
from gr_pipeline.workspace.pdf_files import PartFile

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
    """The repository's artifacts, through GitHub's REST API. Only an action can upload one."""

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

    def delete(self, number: int, result: Result) -> None:
        try:
            self._pacer.read(partial(self._ask, "DELETE", f"{self._url}/{number}"))
        except Failure as failure:
            result.warn(f"Artifact {number} was not deleted ({failure}). The next job tries again.")
        else:
            result.count("artifacts_deleted")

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


ARTIFACT_PREFIX = "hand-over-"
OUTBOX = "import/logs/hand-over"
_TAKEN = "taken.json"  # in import/logs/; in an artifact, it names the earlier ones that this one includes
_LARGEST_ARTIFACT = 500_000_000_000


class _Taken(BaseModel):
    """The artifacts whose files a job has all received."""

    artifacts: list[int] = []


@dataclass(frozen=True)
class TakeOver:
    """Puts the files that earlier jobs handed over under `LFS/`. It replaces no file."""

    context: Context

    def run(self, *, dry_run: bool = False) -> Result:
        context = self.context
        github = Artifacts(context.settings, context.stop)
        with open_session(
            context, "take-over", dry_run=dry_run, reads_ledger=False, keeps_log=False
        ) as session:
            result = session.result
            result.start_counting("artifacts", "files")
            listed, unlisted = github.newest_first()
            if unlisted:
                result.warn(
                    f"GitHub counts {unlisted:,} more artifacts than it lists. The next job looks again."
                )
            waiting = [it for it in listed if it.name.startswith(ARTIFACT_PREFIX) and it.is_ours]
            result.count("artifacts", len(waiting))
            session.write(_Unpacker(context, github, result).take, waiting)
        return session.result


@dataclass
class _Unpacker:
    """Downloads artifacts, and stores their files."""

    context: Context
    github: Artifacts
    result: Result

    def take(self, waiting: list[Artifact]) -> None:
        taken, included = _Taken(), set[int]()
        for artifact in waiting:
            if artifact.id in included:
                self.github.delete(artifact.id, self.result)
            elif artifact.expired:
                message = "It expired before a sync worked, and its files are lost. Run `gr-pipeline weekly`."
                self.result.problem(artifact.name, "hand_over_expired", message, makes="failed")
                self.github.delete(artifact.id, self.result)
            else:
                try:
                    included.update(self._unpack(artifact).artifacts)
                except Failure as failure:
                    message = f"{failure}. It is kept, and the next job tries again."
                    self.result.problem(artifact.name, "not_taken_over", message, makes="failed")
                else:
                    taken.artifacts.append(artifact.id)
                    write_document(self.context.workspace.logs / _TAKEN, taken)

    def _unpack(self, artifact: Artifact) -> _Taken:
        part = PartFile(self.context.workspace.logs / "artifact.zip", "github", _LARGEST_ARTIFACT)
        try:
            self.github.fetch(artifact, part)
            if artifact.digest and artifact.digest != f"sha256:{pdf_files.fingerprint(part.path).sha256}":
                raise ServiceFailure("bad_download", "it came from GitHub with other bytes")
            with part.path.open("r+b") as file, zipfile.ZipFile(file) as packed:
                included = _Taken.model_validate_json(packed.read(_TAKEN))
                # From the end, cutting off what has been read: the disk may not hold the files twice.
                for member in sorted(packed.infolist(), key=lambda it: it.header_offset, reverse=True):
                    self.context.stop.check_signal()
                    if is_lfs_path(member.filename) and not member.is_dir():
                        self._store(packed, member)
                    file.truncate(member.header_offset)
            return included
        except (zipfile.BadZipFile, zlib.error, KeyError, ValidationError) as error:
            raise ServiceFailure("bad_download", f"it cannot be unpacked ({error})") from None
        finally:
            part.discard()

    def _store(self, packed: zipfile.ZipFile, member: zipfile.ZipInfo) -> None:
        workspace, path = self.context.workspace, member.filename
        part = PartFile(workspace.file(path), "github")
        try:
            with writing_to(part.path):
                part.path.parent.mkdir(parents=True, exist_ok=True)
                with packed.open(member) as source, part.path.open("wb") as target:
                    shutil.copyfileobj(source, target)
            sha256 = pdf_files.fingerprint(part.path).sha256
            if self._recorded.get(path) not in (None, sha256):  # the row has since named other bytes so
                path = beside(path, sha256)
            pdf_files.store(workspace, part.path, path, sha256)
        finally:
            part.discard()
        self.result.count("files")

    @cached_property
    def _recorded(self) -> dict[str, str | None]:
        return LedgerFacts().read(self.context.workspace, self.context.stop.check_signal).sha256_of


@dataclass(frozen=True)
class HandOver:
    """Gathers in `OUTBOX` the files that no holder has. If there are none, it deletes what was taken over."""

    context: Context

    def run(self, *, synced: bool = False, dry_run: bool = False) -> Result:
        """Gather the files.

        Args:
            synced: This job's sync-hf has worked.
        """
        context, workspace = self.context, self.context.workspace
        with open_session(
            context, "hand-over", dry_run=dry_run, reads_ledger=False, keeps_log=False
        ) as session:
            result = session.result
            paths = []
            if not (synced and context.has("hub")):
                session.write(pack_loose_pages, workspace, result)
                paths = self._without_holder(result)
            result.count("files", len(paths))
            taken = read_document(workspace.logs / _TAKEN, _Taken)
            session.write(self._fill_outbox, paths, taken)
            if paths:
                result.note(f"{len(paths):,} files have no holder yet, and go to the next job.")
            elif taken.artifacts and not dry_run:
                github = Artifacts(context.settings, context.stop)
                for number in taken.artifacts:
                    github.delete(number, result)
        return session.result

    def _without_holder(self, result: Result) -> list[str]:
        """Readers of the repository can download an artifact, so it gets no file that is withheld."""
        context, config = self.context, self.context.config
        paths = lfs_paths(context.workspace, result)
        if context.wants("hub") and not config.licences:
            return list(paths)
        facts = LedgerFacts().read(context.workspace, context.stop.check_signal)
        permitted = [path for path in paths if facts.may_publish(path, config)]
        if context.wants("hub"):
            return permitted
        held: set[str | None] = set()
        for line in Ledger(context.workspace.ledger).lines():
            if line.record and verified_copies(line.record, config.wanted) > 0:
                held.update(version.recorded_path for version in versions_of(line.record))
        # No other holder takes logs and pages.
        return [path for path in permitted if path.startswith(f"{PDF_FOLDER}/") and path not in held]

    def _fill_outbox(self, paths: list[str], taken: _Taken) -> None:
        root = self.context.workspace.root
        shutil.rmtree(root / OUTBOX, ignore_errors=True)
        for path in paths:
            source, target = root / path, root / OUTBOX / path
            with writing_to(target):
                target.parent.mkdir(parents=True, exist_ok=True)
                try:
                    target.hardlink_to(source.resolve())  # which needs no space
                except OSError:  # LFS/ may be on another disk
                    shutil.copyfile(source, target)
        if paths:
            write_document(root / OUTBOX / _TAKEN, taken)
