"""Documents on disk: partial downloads, and finding, checking, hashing and storing finished files."""

import errno
import hashlib
import os
import re
import shutil
import zipfile
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import islice
from pathlib import Path

from gr_pipeline.errors import RecordFault, ServiceFailure, WorkspaceError
from gr_pipeline.files import atomic_file, put_in_place, read_document, write_document, writing_to
from gr_pipeline.ledger.paths import Fingerprint, beside, ending_of
from gr_pipeline.ledger.remote import LARGEST_PDF, NO_ROOM, Origin
from gr_pipeline.ledger.source import Source
from gr_pipeline.workspace.folders import MEGABYTE, Workspace, is_lfs_path
from gr_pipeline.workspace.matching import LocalPdf

PARTIAL_SUFFIXES = (".part", ".meta.json")
_SHARE_KEPT_FREE = 0.1  # of the free disk, whatever the settings say, so that the ledger can be saved
_CORES = os.cpu_count() or 1
_EDGE = 1024  # PDF readers accept this much rubbish before the header
_PDF_TAIL = 4 * MEGABYTE  # and scanners pad files long after the end mark
_OBJECT_START = re.compile(rb"[0-9]\s{1,4}[0-9]{1,5}\s{1,4}obj\b")
_ENDS_AT_CROSS_REFERENCE = re.compile(rb"startxref\s+[0-9]+\s[\s\0%EO]*\Z")
_BLANK = b"\xef\xbb\xbf \t\r\n"
_WEB_PAGE = re.compile(rb"<(!doctype html|html)\b", re.IGNORECASE)
_MAY_BE_A_WEB_PAGE = ("html", "htm")
_ZIPPED = ("zip", "xlsx", "docx", "ods", "odt", "kmz")
_Marks = dict[str, bytes | tuple[bytes, ...]]
_STARTS: _Marks = {"gz": b"\x1f\x8b", "7z": b"7z\xbc\xaf", "parquet": b"PAR1", "json": (b"{", b"[")}
_STARTS |= dict.fromkeys(_ZIPPED, b"PK")
_ENDS: _Marks = {"parquet": b"PAR1", "json": (b"}", b"]")}


class PartFile:
    """Lies beside the finished file's place, so that moving it there is a rename."""

    def __init__(
        self, destination: Path, label: str, largest: int = LARGEST_PDF, keep_free_mb: int = 0
    ) -> None:
        self.largest, self._keep_free = largest, keep_free_mb * MEGABYTE
        self.path, self._sidecar = (
            destination.with_name(f"{destination.name}.{label}{suffix}") for suffix in PARTIAL_SUFFIXES
        )
        self.received = 0  # by this object, over all its tries

    def origin(self) -> Origin:
        """What the bytes on disk are a part of. After a kill, only the file knows its size."""
        try:
            origin = read_document(self._sidecar, Origin)
        except WorkspaceError:  # it only saves time, so a damaged one means starting again
            return Origin()
        return origin.model_copy(update={"held": self.path.stat().st_size if self.path.exists() else 0})

    def write(self, origin: Origin, blocks: Iterable[bytes]) -> None:
        """Add `blocks` after the first `origin.held` bytes. A file that does not fit is removed."""
        with writing_to(self.path):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            try:
                self._append(origin, blocks)
            except OSError as error:
                if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                    raise
                self.discard()
                detail = f"{error.strerror}. Free some disk, or lower GR_MIN_FREE_MB."
                raise ServiceFailure(NO_ROOM, detail) from None

    def _append(self, origin: Origin, blocks: Iterable[bytes]) -> None:
        with self.path.open("ab") as file:
            file.truncate(origin.held)
            size, room = origin.held, origin.held + self._room()
            too_large = OSError(
                errno.ENOSPC, f"the file needs more than the {room // MEGABYTE:,} MB that can be spared"
            )
            if (origin.length or 0) > room:
                raise too_large
            write_document(self._sidecar, origin)
            try:
                for block in blocks:
                    size += len(block)
                    if size > room:
                        raise too_large
                    self.received += file.write(block)
            except BaseException:
                file.flush()
                write_document(self._sidecar, self.origin())
                raise

    def _room(self) -> int:
        free = shutil.disk_usage(self.path.parent).free
        return max(0, free - max(self._keep_free, int(free * _SHARE_KEPT_FREE)))

    def discard(self) -> None:
        self.path.unlink(missing_ok=True)
        self._sidecar.unlink(missing_ok=True)


def check_type(path: Path, file_type: str) -> None:
    """Raise `RecordFault` for a file, other than a PDF, that is empty, cut, or something else."""
    size = path.stat().st_size
    head, tail = _ends_of(path, _EDGE)
    head, tail = head.lstrip(_BLANK), tail.rstrip(_BLANK)
    if _WEB_PAGE.match(head) and file_type not in _MAY_BE_A_WEB_PAGE:
        raise RecordFault("wrong_type", f"it is a web page, and no {file_type} file")
    if not head.startswith(_STARTS.get(file_type, b"")):
        raise RecordFault("wrong_type", f"it does not begin as a {file_type} file does")
    is_cut_zip = file_type in _ZIPPED and not zipfile.is_zipfile(path)
    if is_cut_zip or not tail.endswith(_ENDS.get(file_type, b"")):
        raise RecordFault("cut_file", f"the {file_type} file stops after {size:,} bytes, before its end")


def _ends_of(path: Path, tail_size: int) -> tuple[bytes, bytes]:
    """A file's first and last bytes. Raises `RecordFault` if it has none."""
    with path.open("rb") as file:
        head = file.read(_EDGE + len(b"%PDF-"))
        if not head:
            raise RecordFault("empty_file", "the file has no bytes")
        file.seek(max(0, path.stat().st_size - tail_size))
        return head, file.read()


def fingerprint(path: Path) -> Fingerprint:
    hashes = hashlib.sha256(), hashlib.sha1(), hashlib.md5(usedforsecurity=False)
    size = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            size += len(block)
            for digest in hashes:
                digest.update(block)
    return Fingerprint(size, *(digest.hexdigest() for digest in hashes))


def check_whole(path: Path, file_type: str, rules: Source) -> None:
    """Raise `RecordFault` unless it is a whole file of this type. One that the source lacks means PDF."""
    if file_type != "pdf" and file_type in rules.file_types:
        check_type(path, file_type)
    else:
        _check_pdf(path, rules.largest_file)


def _check_pdf(path: Path, largest: int) -> None:
    """Raise `RecordFault` unless the file begins and ends as a PDF. What lies between may be untidy."""
    size = path.stat().st_size
    if size > largest:
        raise RecordFault("too_large", f"{size:,} bytes is over the limit of {largest // MEGABYTE:,} MB")
    head, tail = _ends_of(path, _PDF_TAIL)
    if b"%PDF-" not in head:
        looks_like_html = re.search(rb"<(!doctype|html|body)", head, re.IGNORECASE)
        raise RecordFault("not_a_pdf", "it is a web page" if looks_like_html else "it has no PDF header")
    # A PDF may have several end marks; an object after the last one means that the rest was cut off.
    _, end_mark, after = tail.rpartition(b"%%EOF")
    is_ended = end_mark and not _OBJECT_START.search(after)
    if not (is_ended or _ENDS_AT_CROSS_REFERENCE.search(tail[-_EDGE:])):
        raise RecordFault("cut_pdf", f"the PDF stops after {size:,} bytes without its end mark")


def is_here(workspace: Workspace, recorded_path: str) -> bool:
    return is_lfs_path(recorded_path) and workspace.file(recorded_path).is_file()


def is_broken(workspace: Workspace, recorded_path: str) -> bool:
    """Whether a file is there and is not whole: all that can be told without a hash."""
    try:
        if is_here(workspace, recorded_path):
            check_whole(workspace.file(recorded_path), ending_of(recorded_path), workspace.conventions)
    except RecordFault:
        return True
    return False


def has_bytes(path: Path, sha256: str) -> bool:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest() == sha256
    except OSError:
        return False


def store(workspace: Workspace, finished: Path, wanted: str, sha256: str) -> str:
    """Move a finished file to `wanted`, or beside it if other bytes are there. Returns where it is."""
    for place in (wanted, beside(wanted, sha256)):
        path = workspace.file(place)
        if not path.exists() or has_bytes(path, sha256):
            break
    else:
        set_aside(workspace, place)  # its name promises these bytes, so it is a damaged copy
    put_in_place(finished, path)
    return place


def duplicate(source: Path, target: Path, sha256: str, *, link: bool = False) -> None:
    """Have these bytes at `target` too, which must be free or have them already. Both are read to be sure."""
    stale = RecordFault("changed", f"{target.name} or its source has changed. Run `gr-pipeline audit`.")
    if not has_bytes(source, sha256) or (target.exists() and not has_bytes(target, sha256)):
        raise stale
    if target.exists():
        return
    if link:
        with suppress(OSError):  # not every disk has hard links, and the target may be on another
            target.parent.mkdir(parents=True, exist_ok=True)
            os.link(source.resolve(), target)
            put_in_place(target, target)  # flushes the new name
            return
    with source.open("rb") as original, atomic_file(target) as copy:
        shutil.copyfileobj(original, copy)
        copy.flush()
        if not has_bytes(Path(copy.name), sha256):
            raise stale


def drop_name(workspace: Workspace, old: str, new: str) -> None:
    """Remove a file that now lies at `new` too, and the folders that this empties."""
    path = workspace.file(old)
    real, kept = path.resolve(), workspace.file(new).resolve()
    ignores_case = real.with_suffix(".pDf").exists()
    if real == kept or (ignores_case and str(real).casefold() == str(kept).casefold()):
        return  # two spellings of one name, through a link or on such a disk
    with writing_to(path):
        path.unlink()
    with suppress(OSError):
        for folder in path.parents[: len(Path(old).parts) - 2]:
            folder.rmdir()


def set_aside(workspace: Workspace, recorded_path: str) -> Path:
    """Keep a damaged file under a name that is neither taken for a PDF nor synced."""
    path = workspace.file(recorded_path)
    aside = path.with_name(f"{path.name}.{fingerprint(path).sha256[:8]}.damaged")
    put_in_place(path, aside)
    return aside


def local_pdfs(workspace: Workspace) -> Iterator[str]:
    """Every PDF under `LFS/`, relative to the workspace. That takes in the older `LFS/mahGRs/pdfs/`."""
    if workspace.lfs.is_dir():
        skipped, types = {workspace.runs, workspace.html}, workspace.conventions.file_types
        yield from (f"LFS/{path}" for path in pdfs_under(workspace.lfs, skipped, types))


def pdfs_under(
    folder: Path, skipped: Collection[Path] = (), types: Collection[str] = ("pdf",)
) -> Iterator[str]:
    """Relative paths, without hidden ones. A folder that cannot be listed raises: it may hold PDFs."""
    inside = {*skipped, folder.resolve()}  # so that a link to a folder above is not followed for ever
    with os.scandir(folder) as listing:
        entries = sorted((entry for entry in listing if entry.name[0] != "."), key=lambda entry: entry.name)
    for entry in entries:
        if entry.is_dir():
            path = Path(entry.path)
            if path not in inside and path.resolve() not in inside:
                yield from (f"{entry.name}/{below}" for below in pdfs_under(path, inside, types))
        elif _is_of(types, entry.name) and (entry.is_file() or entry.is_symlink()):
            yield entry.name


def _is_of(types: Collection[str], name: str) -> bool:
    _, dot, ending = name.rstrip().lower().rpartition(".")
    return bool(dot) and ending in types and not name.endswith(PARTIAL_SUFFIXES)


def hash_files(
    folder: Path, paths: Iterable[str], unreadable: Callable[[str, OSError], None]
) -> Iterator[LocalPdf]:
    """On all cores. Few files are in hand at a time, so that stopping is quick."""
    waiting = iter(paths)
    with ThreadPoolExecutor(_CORES) as pool:
        while batch := {path: pool.submit(_hashed, folder, path) for path in islice(waiting, 8 * _CORES)}:
            for path, hashing in batch.items():
                try:
                    yield hashing.result()
                except OSError as error:
                    unreadable(path, error)


def _hashed(folder: Path, path: str) -> LocalPdf:
    with (folder / path).open("rb") as file:
        status = os.fstat(file.fileno())  # taken first, so that a change during hashing shows next time
        sha256 = hashlib.file_digest(file, "sha256").hexdigest()
    return LocalPdf(path, sha256, status.st_size, status.st_mtime_ns)
