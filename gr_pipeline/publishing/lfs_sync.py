"""The first part of a sync: the rule for large files, then what differs under `LFS/`, in batches."""

import logging
from collections.abc import Callable, Iterator
from functools import cache

from gr_pipeline.domain.breaker import Breaker
from gr_pipeline.domain.errors import Busy, RecordFault
from gr_pipeline.domain.paths import in_earlier_dataset
from gr_pipeline.domain.result import Result
from gr_pipeline.domain.transfer import PATHS_PER_REQUEST, HubFile
from gr_pipeline.publishing.dataset_editor import DatasetEditor
from gr_pipeline.publishing.local import LedgerFacts, OutgoingFile
from gr_pipeline.runtime.context import Context
from gr_pipeline.storage import pdf_files

log = logging.getLogger(__name__)

LFS_RULE = b"LFS/** filter=lfs diff=lfs merge=lfs -text"
_ATTRIBUTES = ".gitattributes"
_ROUTINE_BATCH = 100  # as the Hub advises
_BACKFILL_BATCH, _BACKFILL_FROM = 500, 2_000  # for it also allows only about 128 commits an hour
_BATCH_BYTES = 2_000_000_000
_MOST_REFUSALS_IN_A_ROW = 3


class LfsSync:
    """Sends the files under `LFS/` that the dataset lacks.

    A file that it has is replaced only by a PDF with the hash that an up-to-date ledger records.
    """

    def __init__(
        self,
        context: Context,
        dataset: DatasetEditor,
        facts: LedgerFacts,
        result: Result,
        ledger_is_behind: Callable[[], bool],
    ) -> None:
        self._context, self._dataset, self._facts, self._result = context, dataset, facts, result
        self._ledger_is_behind = cache(ledger_is_behind)
        self._batch_size = _ROUTINE_BATCH
        self._refusals = Breaker(_MOST_REFUSALS_IN_A_ROW)

    def run(self, paths: list[str], batch_size: int | None = None) -> None:
        self._batch_size = batch_size or (_BACKFILL_BATCH if len(paths) > _BACKFILL_FROM else _ROUTINE_BATCH)
        self._dataset.edit(self._add_rule)
        batch: list[OutgoingFile] = []
        size = 0
        for file in self._differing(paths):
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
            self._dataset.send([wanted], "Keep LFS/ in large-file storage", on_head=True)

    def _differing(self, paths: list[str]) -> Iterator[OutgoingFile]:
        for start in range(0, len(paths), PATHS_PER_REQUEST):
            some = paths[start : start + PATHS_PER_REQUEST]
            held = self._dataset.look_up(some)
            earlier = self._dataset.look_up(
                [in_earlier_dataset(it) for it in some if it in self._facts.sha256_of and it not in held]
            )
            for path in some:
                self._context.stop.check()
                file = OutgoingFile(path, self._context.workspace.root / path)
                try:
                    self._check(file, held.get(path))
                except RecordFault as fault:
                    self._result.count("held_back")
                    self._result.problem(path, fault.code, f"Not sent: {fault.detail}.", makes="failed")
                    continue
                if file.is_same_as(held.get(path) or earlier.get(in_earlier_dataset(path))):
                    self._result.count("unchanged")
                else:
                    yield file

    def _check(self, file: OutgoingFile, held: HubFile | None) -> None:
        try:
            found, recorded = file.sha256, self._facts.sha256_of.get(file.path)
        except OSError as error:
            raise RecordFault("unreadable", f"{error.strerror}. Check its permissions and the disk") from None
        if recorded and found != recorded:
            remedy = "Run `gr-pipeline audit --repair`"
            raise RecordFault(
                "hash_mismatch", f"its SHA-256 is {found}, and its row has {recorded}. {remedy}"
            )
        if held and not file.is_same_as(held) and (doubt := self._doubt(file.path, held)):
            raise RecordFault("unverified", f"the dataset has other bytes, and {doubt}")

    def _doubt(self, path: str, held: HubFile) -> str:
        """Why this file may not replace the dataset's."""
        if self._facts.damage:
            return "a damaged ledger cannot say which are right"
        if self._facts.sha256_of.get(path):
            if held.sha256 in self._facts.lost_sha256:
                return "they are a version that the row counts as lost. Rename that file on Hugging Face"
            return "its ledger is ahead of this one. Run `git pull`" if self._ledger_is_behind() else ""
        if path in self._facts.sha256_of:
            return "its row has no hash to say which are right. `gr-pipeline plan` and `download` settle it"
        if path.lower().endswith(".pdf") and pdf_files.is_broken(self._context.workspace, path):
            return "this is not a whole PDF. Move it out of LFS/"
        return "no row says which are right. Rename this file to keep both, or move it out of LFS/"

    def _send(self, batch: list[OutgoingFile]) -> None:
        if not batch:
            return
        try:
            sent = self._dataset.send(batch, f"Add {len(batch):,} file{'s' * (len(batch) > 1)} under LFS/")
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
            self._result.count("lfs_files", len(sent))
            self._result.count("lfs_bytes", sum(file.size for file in sent))
            if not self._result.dry_run:
                log.info(
                    "%s files under LFS/ are sent and verified", f"{self._result.counters['lfs_files']:,}"
                )
