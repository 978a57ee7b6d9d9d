"""The dataset as one sync sees it."""

import hashlib
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path

from gr_pipeline.context import Context
from gr_pipeline.errors import RecordFault, ServiceFailure
from gr_pipeline.holders.clients import hub_client
from gr_pipeline.ledger.transfer import HubFile
from gr_pipeline.net.pacing import Pacer, RetryPolicy
from gr_pipeline.ports import Dataset
from gr_pipeline.result import Result
from gr_pipeline.workspace.partial import PartFile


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


# The head that the Hub reports can lag behind, and a file that it has just listed can still give 404.
_WHILE_THE_HEAD_MOVES = RetryPolicy(lambda error: getattr(error, "code", "") == "head_moved", seconds=2)
_UNTIL_IT_ARRIVES = RetryPolicy(lambda error: isinstance(error, RecordFault), seconds=5)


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
