"""Sending files under `LFS/` to the dataset, in batches."""

import logging
from collections.abc import Iterator, Mapping
from functools import partial

from gr_pipeline.context import Context
from gr_pipeline.errors import Busy, RecordFault
from gr_pipeline.holders.base import free_name, kept_beside
from gr_pipeline.holders.hub.editor import DatasetEditor, OutgoingFile, check_that_it_lacks
from gr_pipeline.ledger import paths
from gr_pipeline.ledger.transfer import PATHS_PER_REQUEST, HubFile
from gr_pipeline.net.pacing import Breaker
from gr_pipeline.result import Result
from gr_pipeline.workspace import pdf_files

log = logging.getLogger(__name__)

LFS_RULE = b"LFS/** filter=lfs diff=lfs merge=lfs -text"
_ATTRIBUTES = ".gitattributes"
_ROUTINE_BATCH = 100  # as the Hub advises
_BACKFILL_BATCH, _BACKFILL_FROM = 500, 2_000  # for it also allows only about 128 commits an hour
_BATCH_BYTES = 2_000_000_000
_MOST_REFUSALS_IN_A_ROW = 3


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
