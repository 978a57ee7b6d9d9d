"""The dataset as one sync sees it, and sending the files under `LFS/` to it in batches."""

import hashlib
import logging
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain
from pathlib import Path

from gr_pipeline.context import Context
from gr_pipeline.errors import Busy, RecordFault, ServiceFailure
from gr_pipeline.holders.base import free_name, kept_beside
from gr_pipeline.holders.clients import hub_client
from gr_pipeline.ledger import paths
from gr_pipeline.ledger.remote import PATHS_PER_REQUEST, HubFile
from gr_pipeline.net.pacing import Breaker, Pacer, RetryPolicy
from gr_pipeline.ports import Dataset
from gr_pipeline.result import Result
from gr_pipeline.workspace import pdf_files
from gr_pipeline.workspace.pdf_files import PartFile

# The head that the Hub reports can lag behind, and a file that it has just listed can still give 404.
_WHILE_THE_HEAD_MOVES = RetryPolicy(lambda error: getattr(error, "code", "") == "head_moved", seconds=2)
_UNTIL_IT_ARRIVES = RetryPolicy(lambda error: isinstance(error, RecordFault), seconds=5)
log = logging.getLogger(__name__)
LFS_RULE = b"LFS/** filter=lfs diff=lfs merge=lfs -text"
_ATTRIBUTES = ".gitattributes"
_ROUTINE_BATCH = 100  # as the Hub advises
_BACKFILL_BATCH, _BACKFILL_FROM = 500, 2_000  # larger, since the Hub allows about 128 commits an hour
_BATCH_BYTES = 2_000_000_000
_MOST_REFUSALS_IN_A_ROW = 3


@dataclass
class OutgoingFile:
    """A file that is to be in the dataset."""

    path: str  # in the dataset
    content: Path | bytes

    @cached_property
    def size(self) -> int:
        return len(self.content) if isinstance(self.content, bytes) else self.content.stat().st_size

    @cached_property
    def sha256(self) -> str:
        return self._digest("sha256")

    def is_same_as(self, held: HubFile | None) -> bool:
        if held is None or held.size != self.size:
            return False
        if held.sha256:
            return held.sha256 == self.sha256
        return held.git_id == self.git_id("sha256" if len(held.git_id) == 64 else "sha1")

    def git_id(self, algorithm: str) -> str:
        return self._digest(algorithm, b"blob %d\0" % self.size)

    def _digest(self, algorithm: str, header: bytes = b"") -> str:
        if isinstance(self.content, bytes):
            return hashlib.new(algorithm, header + self.content).hexdigest()
        with self.content.open("rb") as file:
            return hashlib.file_digest(file, lambda: hashlib.new(algorithm, header)).hexdigest()


class DatasetEditor:
    """Reads and commits at a known head. Nothing counts as sent until its hash has been read back.

    In a dry run it drops the commits.
    """

    def __init__(self, context: Context, result: Result) -> None:
        self.hub, self._result = hub_client(context), result
        self._pacer = Pacer(0, context.settings.pace_for(context.settings.hf_endpoint), context.stop)
        self.head = self.hub.head()

    def look_up(self, paths: Sequence[str]) -> dict[str, HubFile]:
        return self.hub.look_up(paths, self.head)

    @contextmanager
    def copy_of(self, path: str, held: HubFile) -> Iterator[Path]:
        with tempfile.TemporaryDirectory() as folder:
            part = PartFile(Path(folder) / "copy", "hub")
            self._pacer.retry(lambda: self.hub.fetch(path, part, self.head), _UNTIL_IT_ARRIVES)
            if not OutgoingFile(path, part.path).is_same_as(held):
                raise ServiceFailure("bad_download", f"{path} came from the dataset with other bytes")
            yield part.path

    def read(self, path: str) -> bytes:
        """A small file's content, which is empty if the dataset lacks it."""
        held = self.look_up([path]).get(path)
        if not held:
            return b""
        with self.copy_of(path, held) as copy:
            return copy.read_bytes()

    def send(self, files: Sequence[OutgoingFile], message: str) -> list[OutgoingFile]:
        """Commit `files` onto `head`, report each that did not arrive whole, and return the others."""
        if self._result.dry_run or not files:
            return list(files)
        contents = {file.path: file.content for file in files}
        self.head = self.hub.commit(contents, message, self.head)
        self._result.count("commits")
        held, verified = self.look_up(list(contents)), []
        for file in files:
            if file.is_same_as(held.get(file.path)):
                verified.append(file)
            elif file.path in held:
                message = f"At commit {self.head} it has another size or hash. Sync again."
                self._result.problem(file.path, "differs_on_hub", message, makes="failed")
            else:
                cause = "If the dataset has a .gitignore that covers it, remove that rule. Sync again."
                message = f"It is not in commit {self.head}. {cause}"
                self._result.problem(file.path, "missing_on_hub", message, makes="failed")
        return verified

    def edit(self, work: Callable[[], None]) -> None:
        """For work that reads and then sends: it starts again if another commit came between."""

        heads = chain([self.head], iter(self.hub.head, None))

        def attempt() -> None:
            self.head = next(heads)
            work()

        self._pacer.retry(attempt, _WHILE_THE_HEAD_MOVES)


def check_that_it_lacks(dataset: Dataset, absent: Sequence[str], revision: str) -> None:
    """A lookup may come back short, so the folders of the paths that it left out are listed too."""
    for folder in sorted({path.rpartition("/")[0] for path in absent}):
        listed = dataset.folder(folder, revision).keys() & set(absent)
        if listed:
            raise ServiceFailure("short_listing", f"Hugging Face has {min(listed)}, and its lookup lacks it")


class LfsSync:
    """Sends the files that the dataset lacks, and replaces none. `sha256_of` has PDFs' hashes, by path."""

    def __init__(
        self, context: Context, dataset: DatasetEditor, sha256_of: Mapping[str, str | None], result: Result
    ) -> None:
        self._context, self._dataset, self._sha256_of, self._result = context, dataset, sha256_of, result
        self._batch_size = _ROUTINE_BATCH
        self._refusals = Breaker(_MOST_REFUSALS_IN_A_ROW)

    def run(self, paths: list[str], batch_size: int | None = None) -> None:
        usual = _BACKFILL_BATCH if len(paths) > _BACKFILL_FROM else _ROUTINE_BATCH
        self._batch_size = batch_size or usual
        self._dataset.edit(self._add_rule)
        batch: list[OutgoingFile] = []
        size = 0
        for file in self._lacking(paths):
            batch.append(file)
            size += file.size
            if len(batch) >= self._batch_size or size >= _BATCH_BYTES:
                self._send(batch)
                batch, size = [], 0
        self._send(batch)

    def _add_rule(self) -> None:
        """Without it the Hub adds a line for each large file, until the file is too big to commit."""
        rules = self._dataset.read(_ATTRIBUTES)
        if LFS_RULE.split() not in map(bytes.split, rules.splitlines()):
            wanted = OutgoingFile(_ATTRIBUTES, b"\n".join([*rules.splitlines(), LFS_RULE, b""]))
            self._dataset.send([wanted], "Keep LFS/ in large-file storage")

    def _lacking(self, all_paths: list[str]) -> Iterator[OutgoingFile]:
        for start in range(0, len(all_paths), PATHS_PER_REQUEST):
            some = all_paths[start : start + PATHS_PER_REQUEST]
            held = self._dataset.look_up(some)
            named = (path for path in some if path in self._sha256_of and path not in held)
            earlier = self._dataset.look_up([paths.in_earlier_dataset(path) for path in named])
            for path in some:
                self._context.stop.check()
                file = OutgoingFile(path, self._context.workspace.root / path)
                try:
                    self._check(file, held.get(path))
                except RecordFault as fault:
                    self._hold_back(path, fault)
                    continue
                if file.is_same_as(held.get(path) or earlier.get(paths.in_earlier_dataset(path))):
                    self._result.count("unchanged")
                else:
                    yield file

    def _check(self, file: OutgoingFile, held: HubFile | None) -> None:
        """Raise for a file that is damaged here."""
        try:
            found, recorded = file.sha256, self._sha256_of.get(file.path)
        except OSError as error:
            raise RecordFault("unreadable", f"{error.strerror}. Check its permissions and the disk") from None
        if recorded and found != recorded:
            detail = f"its SHA-256 is {found}, and its row has {recorded}. Run `gr-pipeline audit --repair`"
            raise RecordFault("hash_mismatch", detail)
        is_in_doubt = held and not recorded and not file.is_same_as(held) and _is_pdf(file.path)
        if is_in_doubt and pdf_files.is_broken(self._context.workspace, file.path):
            detail = "the dataset has other bytes, and this is not a whole PDF. Move it out of LFS/"
            raise RecordFault("unverified", detail)

    def _hold_back(self, path: str, fault: RecordFault) -> None:
        self._result.count("held_back")
        self._result.problem(path, fault.code, f"Not sent: {fault.detail}.", makes="failed")

    def _send(self, batch: list[OutgoingFile]) -> None:
        if not batch:
            return
        try:
            self._dataset.edit(partial(self._commit, batch))
        except Busy as failure:
            if failure.code not in ("timeout", "http_504") or len(batch) <= _ROUTINE_BATCH:
                raise
            self._batch_size = half = (len(batch) + 1) // 2
            self._send(batch[:half])
            self._send(batch[half:])
        except RecordFault as fault:  # such as a full folder, which must not keep the other files back
            remedy = "If that names a limit, ask Hugging Face to raise it."
            message = (
                f"The commit of this and {len(batch) - 1} more files was refused. {fault.detail}. {remedy}"
            )
            self._result.problem(batch[0].path, fault.code, message, makes="failed")
            if self._refusals.failed():
                raise
        else:
            self._refusals.reset()

    def _commit(self, batch: list[OutgoingFile]) -> None:
        """The names are chosen at the commit's parent, so another writer's commit means choosing again."""
        dataset, result = self._dataset, self._result
        held = dataset.look_up([file.path for file in batch])
        held |= dataset.look_up([paths.beside(it.path, it.sha256) for it in batch if it.path in held])
        new: dict[str, OutgoingFile] = {}  # by the path here
        faults: dict[str, RecordFault] = {}
        for file in batch:
            try:
                place = free_name(file.path, file.sha256, partial(_has_other_bytes, held, file))
            except RecordFault as fault:
                faults[file.path] = fault
                continue
            if place not in held:
                new[file.path] = OutgoingFile(place, file.content)
        documents = [file.path for path, file in new.items() if path in self._sha256_of or _is_pdf(path)]
        check_that_it_lacks(dataset.hub, documents, dataset.head)
        message = f"Add {len(new):,} file{'s' * (len(new) > 1)} under LFS/"
        sent = dataset.send(list(new.values()), message)
        for path in faults:
            self._hold_back(path, faults[path])
        for path, file in new.items():
            if file.path != path:
                result.warn(kept_beside("hub", path, file.path))
        result.count("unchanged", len(batch) - len(new) - len(faults))
        result.count("lfs_files", len(sent))
        result.count("lfs_bytes", sum(file.size for file in sent))
        if not result.dry_run:
            log.info("%s files under LFS/ are sent and verified", f"{result.counters['lfs_files']:,}")


def _has_other_bytes(held: Mapping[str, HubFile], ours: OutgoingFile, path: str) -> bool:
    return path in held and not ours.is_same_as(held[path])


def _is_pdf(path: str) -> bool:
    return path.lower().endswith(".pdf")
