"""Opens an archive's index, and first brings it up to date if the archive has changed."""

import hashlib
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock
from pydantic_core import to_json

from gr_pipeline.context import Context
from gr_pipeline.files import write_if_changed
from gr_pipeline.ledger.changes import ChangeLog, edits_in, gone_as
from gr_pipeline.search.index import DamagedIndex, Index
from gr_pipeline.search.private import withheld_codes
from gr_pipeline.search.progress import step, without_collecting
from gr_pipeline.search.years import Amendments, Years, cache_folder, stamp_of, writing_cache
from gr_pipeline.text.store import TextStore


@contextmanager
def open_index(context: Context) -> Iterator[Index]:
    """The cache is locked meanwhile, so that no other process replaces the files. The archive is not."""
    cache = cache_folder(context.workspace)
    with writing_cache(cache):
        cache.mkdir(parents=True, exist_ok=True)
        lock = FileLock(cache.with_name("lock")).acquire()
    with lock:
        try:
            _bring_up_to_date(context, cache)
            yield Index(cache / "index", cache / "text")
        except DamagedIndex as error:
            shutil.rmtree(cache)
            raise DamagedIndex(f"{error} It has been cleared. Run again, and it is built anew.") from None


def _bring_up_to_date(context: Context, cache: Path) -> None:
    """Two notes say what the index was made from: the files' stamps, and what it took from those files."""
    workspace, years = context.workspace, Years(context.workspace)
    texts, names = TextStore(workspace).files(), years.names()
    changes = [stamp_of(path) for path in sorted(workspace.changes.glob("*.jsonl"))]
    withheld = sorted(withheld_codes(workspace))
    stamps = _digest(names, list(map(years.stamps, names)), changes, texts, withheld)
    if _says(cache / "index/stamps", stamps):
        return
    with without_collecting():
        digests = []
        with step(context, "index: ledger", len(names)) as progress:
            for name in names:
                digests.append(years.year(name).digest)
                progress.done += 1
        log = ChangeLog(workspace.changes)
        amendments = Amendments(
            gone={change.key: gone_as(log.history(change.key)) for change in log},
            edits={change.key: edits_in(log.history(change.key)) for change in log},
            withheld=dict.fromkeys(withheld, True),
        )
        content = _digest(digests, amendments, list(texts))
        if not _says(cache / "index/content", content):
            from gr_pipeline.search.build import build_index  # numpy takes longer to load than a search

            for note in ("stamps", "content"):  # first, so that no kill leaves them beside half an index
                (cache / "index" / note).unlink(missing_ok=True)
            with writing_cache(cache):
                for old in set(cache.parent.glob("format-*")) - {cache}:
                    shutil.rmtree(old, ignore_errors=True)
                build_index(context, years, amendments, cache)
            write_if_changed(cache / "index/content", content)
        write_if_changed(cache / "index/stamps", stamps)


def _digest(*values: object) -> bytes:
    return hashlib.sha256(to_json(values)).hexdigest().encode()


def _says(note: Path, digest: bytes) -> bool:
    return note.exists() and note.read_bytes() == digest
