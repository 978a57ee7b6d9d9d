"""The ledgers of mahgetNewGRs: its `grinfo/`, which is copied, and its split ledger, which is merged.

The split one dates from February 2026, and has three folders that share `record_key`: `urlinfos/` has the
listing's fields, `uploadinfos/` the stages' results, and `pdfinfos/` the file's size.
"""

import filecmp
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from gr_pipeline.errors import GRError, UsageError, WorkspaceError
from gr_pipeline.files import atomic_file
from gr_pipeline.ledger.reader import read_models, year_files
from gr_pipeline.ledger.record import STAGES, GRInfo
from gr_pipeline.legacy.rows import with_results_of
from gr_pipeline.run.session import Session
from gr_pipeline.workspace.folders import LEDGER_FOLDER, Workspace

_REMEDY = "Correct the file, or check it out again."


class _Part(BaseModel):
    """A GR's line in one of the folders."""

    model_config = ConfigDict(extra="allow")

    record_key: str


class _HubCopy(BaseModel):
    status: str = ""
    path: str | None = None


class _UploadInfo(_Part):
    state: str = "FETCHED"
    updated_at_utc: str = ""
    download: dict[str, Any] = {}
    wayback: dict[str, Any] = {}
    archive: dict[str, Any] = {}
    hf: _HubCopy = _HubCopy()


class _PdfInfo(BaseModel):
    record_key: str
    file_size: int | None = None


Line = TypeVar("Line", _Part, _UploadInfo, _PdfInfo)


def ledger_in(source: Path) -> list[Path]:
    """The `grinfo` files of a `--source`. Raises for a packed ledger, a single year file or an empty one."""
    if source.name.lower().endswith((".jsonl", ".tar.gz", ".tgz", ".tar", ".zip")):
        raise UsageError(f"{source} is one file. Unpack it if it is packed, and give --source the folder.")
    files = year_files(source / LEDGER_FOLDER) or year_files(source / "grinfo") or year_files(source)
    if files and not any(path.stat().st_size for path in files):
        raise UsageError(
            f"The ledger in {files[0].parent} is empty. Copy it again, or leave that source out."
        )
    return files


def copy_ledger(files: list[Path], workspace: Workspace) -> None:
    """Copy the files that the workspace lacks. Raises if it has other ones. The caller holds the lock."""
    by_name = {path.name: path for path in files}
    for path in (*files, *year_files(workspace.ledger)):
        if path.name not in by_name or not filecmp.cmp(path, by_name[path.name], shallow=False):
            raise WorkspaceError(
                f"{path} belongs to another ledger than {files[-1].parent}, and none is overwritten. "
                "Name one ledger with --source, or none to go on with the workspace's."
            )
    for name, path in by_name.items():
        if not (workspace.ledger / name).exists():
            with path.open("rb") as source, atomic_file(workspace.ledger / name) as target:
                shutil.copyfileobj(source, target)


def split_ledger_in(source: Path) -> Path | None:
    """The folder that holds `urlinfos/`, for a clone, its `import/` or its `import/grinfo/`."""
    folders = [source / "import", source]
    if source.resolve().name == "grinfo":
        folders.append(source.resolve().parent)
    return next((folder for folder in folders if year_files(folder / "urlinfos")), None)


def merge_split_ledger(session: Session, folder: Path) -> None:
    """Add its GRs to the ledger, and its results to the rows that lack them. It can be run again."""
    session.result.start_counting("added", "updated", "unchanged")
    for theirs in _records(folder, session.result.warn):
        session.checkpoint()
        ours = _match(session, theirs)
        if ours is None:
            session.ledger.put(theirs)
            session.result.count("added")
            continue
        merged = with_results_of(ours, theirs, session.now())
        if merged is ours:
            session.result.count("unchanged")
        else:
            session.ledger.put(merged)
            session.result.count("updated")


def _match(session: Session, theirs: GRInfo) -> GRInfo | None:
    """Some keys were respelt when the ledger was split, and then the address tells."""
    relatives = session.ledger.relatives(theirs.base_key)
    same_key = [record for record in relatives if record.key == theirs.key]
    same_address = [record for record in relatives if record.has_url(theirs.source_url)]
    in_both = [record for record in same_key if record in same_address]
    return next(iter(in_both or same_address or same_key), None)


def _records(folder: Path, warn: Callable[[str], None]) -> Iterator[GRInfo]:
    names = {path.name for part in ("urlinfos", "uploadinfos") for path in year_files(folder / part)}
    if not year_files(folder / "uploadinfos"):
        raise GRError(f"{folder} has urlinfos/ and no uploadinfos/. Give --source the whole clone.")
    for name in sorted(names):
        listings = _by_key(folder / "urlinfos" / name, _Part)
        uploads = _by_key(folder / "uploadinfos" / name, _UploadInfo)
        pdfs = _by_key(folder / "pdfinfos" / name, _PdfInfo)
        for key in sorted(uploads.keys() - listings.keys()):
            raise GRError(f"{folder}/uploadinfos/{name} has {key!r:.60}, and urlinfos/ lacks it. {_REMEDY}")
        if len(uploads) < len(listings):
            lacking = len(listings) - len(uploads)
            warn(f"{folder}/uploadinfos/{name} has no results for {lacking:,} GRs. Check that it is whole.")
        for key, listing in listings.items():
            try:
                yield _joined(listing, uploads.get(key) or _UploadInfo(record_key=key), pdfs.get(key))
            except ValidationError as error:
                fault = error.errors()[0]
                cause = f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}"
                raise GRError(f"{key!r:.60} in {folder}/*/{name} is no GR ({cause}). {_REMEDY}") from None


def _by_key(path: Path, model: type[Line]) -> dict[str, Line]:
    def refuse(number: int, cause: str) -> None:
        raise GRError(f"{path}, line {number}, cannot be read ({cause}). {_REMEDY}")

    return {line.record_key: line for line in read_models(path, model.model_validate_json, refuse)}


def _joined(listing: _Part, upload: _UploadInfo, pdf: _PdfInfo | None) -> GRInfo:
    """The row as mahgetNewGRs would have written it to `grinfo/`."""
    row = listing.model_dump(exclude={"record_key"})
    row |= {"unique_code": listing.record_key, "state": upload.state, "attempt_counts": {}, "lfs_path": None}
    row["updated_at_utc"] = max(str(row.get("updated_at_utc", "")), upload.updated_at_utc)
    for stage in STAGES:
        row[stage] = {"status": "not_attempted", "error": ""} | getattr(upload, stage)
        row["attempt_counts"][stage] = row[stage].pop("attempts", 0)
    if upload.hf.status == "success":
        row["lfs_path"] = upload.hf.path
    if pdf and pdf.file_size:
        row["download"]["size"] = pdf.file_size
    return GRInfo.model_validate(row)
