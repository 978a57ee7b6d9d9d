"""How a crawl or a stage changes a row. Each function returns a new row, with its state recomputed."""

from datetime import date, datetime
from typing import Any, TypeVar

from gr_pipeline.errors import Deferred, Failure, RecordFault
from gr_pipeline.ledger.holders import ENTRY_OF
from gr_pipeline.ledger.paths import pdf_path
from gr_pipeline.ledger.record import (
    MAX_ATTEMPTS,
    Archive,
    AttemptCounts,
    Download,
    GRInfo,
    ItemFile,
    Revision,
    RunType,
    Stage,
    StageResult,
    State,
    Wayback,
)
from gr_pipeline.ledger.source import ListedGR

AnyResult = TypeVar("AnyResult", bound=StageResult)

# What a row knows of a version's copies, and must forget with its hash.
NO_COPIES: dict[str, Any] = dict.fromkeys(
    field for entry in ENTRY_OF.values() for field in (entry.proof, *entry.other_fields)
)


def state_of(record: GRInfo) -> State:
    """The state that a row's three stage results amount to."""
    if record.archive.status == "success":
        if not record.item_has_document:
            return State.ARCHIVE_UPLOADED_WITHOUT_DOCUMENT
        if record.item_names_capture:
            return State.ARCHIVE_UPLOADED_WITH_WAYBACK_URL
        return State.ARCHIVE_UPLOADED_WITHOUT_WAYBACK_URL
    if record.download.status == "not_attempted":
        return State.FETCHED
    if not record.download.ok:
        return State.DOWNLOAD_FAILED
    if record.wayback.ok:
        return State.WAYBACK_UPLOADED
    if record.wayback.status == "not_attempted":
        return State.DOWNLOAD_SUCCESS
    return State.WAYBACK_UPLOAD_FAILED


def changed(record: GRInfo, at: datetime, **fields: Any) -> GRInfo:
    record = record.with_changes(**fields)
    return record.with_changes(state=state_of(record), updated_at_utc=at)


def discovered(
    key: str,
    listed: ListedGR,
    department_code: str,
    run_type: RunType,
    day: date,
    at: datetime,
    source: str | None = None,
) -> GRInfo:
    """A new row, with every field of the ledger's format spelled out."""
    untried: dict[str, Any] = {"status": "not_attempted", "error": ""}
    record = GRInfo(
        unique_code=key,
        title=listed.title.strip(),
        department_name=listed.department_name.strip(),
        department_code=department_code,
        gr_date=listed.gr_date,
        source_url=listed.url,
        lfs_path=None,
        state=State.FETCHED,
        attempt_counts=AttemptCounts(download=0, wayback=0, archive=0),
        download=Download(**untried, hash="", size=round(listed.size_kb * 1024) if listed.size_kb else None),
        wayback=Wayback(
            **untried,
            url="",
            content_url="",
            archive_time="",
            archive_sha1="",
            archive_length=None,
            archive_mimetype="",
            archive_status_code="",
        ),
        archive=Archive(**untried, identifier="", url=""),
        first_seen_crawl_date=day,
        last_seen_crawl_date=day,
        first_seen_run_type=run_type,
        created_at_utc=at,
        updated_at_utc=at,
    )
    if source:
        record = record.with_changes(source=source, file_type=listed.file_type)
    return _with_its_path(record)


def retyped(record: GRInfo, file_type: str | None) -> GRInfo:
    """The source now lists a file, one of another type, or none."""
    return _with_its_path(record.with_changes(file_type=file_type))


def _with_its_path(record: GRInfo) -> GRInfo:
    if record.download.ok:
        return record
    path = "" if record.has_no_file else pdf_path(record)
    return record.with_changes(download=record.download.with_changes(path=path))


def seen_again(record: GRInfo, day: date) -> GRInfo:
    """Also takes back a day in the future, which a wrong clock has written."""
    if day < record.first_seen_crawl_date or day == record.last_seen_crawl_date:
        return record
    return record.with_changes(last_seen_crawl_date=day)


def dated(record: GRInfo, day: date, at: datetime) -> GRInfo:
    """An undated row gains its date. A PDF that has been stored keeps its path."""
    return _with_its_path(record.with_changes(gr_date=day, updated_at_utc=at))


def address_retracted(record: GRInfo, url: str) -> GRInfo:
    """Withdraw a later address that the portal showed by mistake, unless it gave a PDF."""
    kept = [it for it in record.revisions if it.url != url or it.is_downloaded]
    dropped = [url] * (len(record.revisions) - len(kept))
    if not dropped:
        return record
    return record.with_changes(revisions=tuple(kept), retracted_urls=(*record.retracted_urls, *dropped))


def reuploaded(record: GRInfo, url: str, day: date) -> GRInfo:
    return record.with_changes(revisions=(*record.revisions, Revision(url=url, seen_on=day)))


def listed_twice(record: GRInfo, url: str, day: date) -> GRInfo:
    return record.with_changes(revisions=(*record.revisions, Revision(url=url, seen_on=day, alongside=True)))


def downloaded(record: GRInfo, pdf: Download, at: datetime) -> GRInfo:
    """The GR's first PDF is on disk. `pdf` holds its path, its hashes and where it came from."""
    download = after_success(record.download, at).with_changes(**pdf.model_dump(exclude_unset=True))
    if pdf.sha256 in download.lost_sha256:
        download = download.with_changes(lost_sha256=[it for it in download.lost_sha256 if it != pdf.sha256])
    if record.download.ok:  # the row only gains a hash
        return changed(record, at, download=download, lfs_path=pdf.path)
    return changed(
        record,
        at,
        download=download,
        lfs_path=pdf.path,
        archive=_given_new_work(record.archive),
        attempt_counts=_counted(record, "download"),
    )


def fetched_again(record: GRInfo, at: datetime) -> GRInfo:
    """A PDF that could not be had for a while is here, so the note of that failure goes."""
    if not record.download.fault:
        return record
    return changed(record, at, download=after_success(record.download, at))


def revision_downloaded(record: GRInfo, url: str, pdf: Download, at: datetime) -> GRInfo:
    lost = [it for it in _last_try(record, url).lost_sha256 if it != pdf.sha256]
    if lost:
        pdf = pdf.with_changes(lost_sha256=lost)
    for known in record.versions:
        if known.sha256 == pdf.sha256:  # the same bytes have the same copies
            pdf = pdf.with_changes(
                **{name: getattr(known, name) for name in NO_COPIES if getattr(known, name)}
            )
    record = _with_try(record, url, after_success(pdf, at))
    return changed(record, at, archive=_given_new_work(record.archive))


def later_version(record: GRInfo, url: str, pdf: Download, at: datetime) -> GRInfo:
    """One of the GR's addresses gives other bytes than before, which become a revision of their own."""
    if all(it.is_downloaded for it in record.revisions if it.url == url):
        revision = Revision(url=url, seen_on=record.conventions.date_of(at))
        if url == record.newest_url:
            record = record.with_changes(revisions=(*record.revisions, revision))
        else:  # a superseded address must not become the newest
            record = record.with_changes(revisions=(revision, *record.revisions))
    return revision_downloaded(record, url, pdf, at)


def revision_failed(record: GRInfo, url: str, failure: Failure, at: datetime) -> GRInfo:
    before = _last_try(record, url)
    return changed(_with_try(record, url, after_failure(before, failure, before.refusals or 0, at)), at)


def version_changed(record: GRInfo, sha256: str, at: datetime, /, **fields: Any) -> GRInfo:
    """Set fields, such as `path` or `on_hub`, wherever the row describes these bytes."""
    if record.download.sha256 == sha256:
        record = record.with_changes(download=record.download.with_changes(**fields))
        if "path" in fields:
            record = record.with_changes(lfs_path=fields["path"])
    for position, revision in enumerate(record.revisions):
        if revision.download and revision.download.sha256 == sha256:
            record = _with_revision(record, position, revision.download.with_changes(**fields))
    return changed(record, at)


def bytes_lost(record: GRInfo, sha256: str, failure: Failure, at: datetime) -> GRInfo:
    """No place has these bytes. The row keeps their hash apart, and their address is due again."""
    earlier = (pdf.lost_sha256 for pdf in record.versions if pdf.sha256 == sha256)
    lost: dict[str, Any] = {
        "status": "failed",
        "error": str(failure),
        "fault": None,
        "refusals": 0,
        "retracted_at": at,
        "lost_sha256": (*next(earlier, ()), sha256),
    }
    forgotten: dict[str, Any] = {"path": "", "hash": "", "size": None, "sha256": None, "url": None}
    record = version_changed(record, sha256, at, **lost, **forgotten, **NO_COPIES)
    return _with_its_path(record.with_changes(lfs_path=record.lfs_path or None))


def captured(record: GRInfo, capture: Wayback, at: datetime) -> GRInfo:
    wayback = after_success(record.wayback, at).with_changes(**capture.model_dump(exclude_unset=True))
    return changed(record, at, wayback=wayback, attempt_counts=_counted(record, "wayback"))


def archived(
    record: GRInfo, *, identifier: str, url: str, files: list[ItemFile], wayback_url: str, at: datetime
) -> GRInfo:
    """The item exists, holds `files` (none for a metadata-only item) and names `wayback_url`."""
    archive = after_success(record.archive, at).with_changes(
        identifier=identifier,
        url=record.archive.url or url,
        files=tuple(dict.fromkeys((*record.archive.files, *files))),
        has_document=bool(files) or record.item_has_document,
        wayback_url=wayback_url,
    )
    return changed(record, at, archive=archive, attempt_counts=_counted(record, "archive"))


def linked(record: GRInfo, at: datetime) -> GRInfo:
    """The item now names the row's capture."""
    archive = after_success(record.archive, at).with_changes(wayback_url=record.wayback.url)
    return changed(record, at, archive=archive)


def failed(record: GRInfo, stage: Stage, failure: Failure, at: datetime) -> GRInfo:
    """Only the record's own fault spends an attempt, and no failure overwrites a success."""
    before = record.result(stage)
    after = after_failure(before, failure, refusals(record, stage), at)
    if isinstance(failure, Deferred):
        return changed(record, at, **{stage: after})
    if record.revisions:
        after = after.with_changes(revisions_tried=len(record.revisions))
    if stage == "download" and has_inherited_failure(record):
        after = after.with_changes(inherited_failure=True)
    if isinstance(failure, RecordFault):
        record = record.with_changes(attempt_counts=_counted(record, stage))
    return changed(record, at, **{stage: after})


def requeued(record: GRInfo, stages: list[Stage], at: datetime) -> GRInfo:
    """Give the row its attempts back, so that the next weekly run tries these stages again."""
    if "download" in stages:
        for revision in record.revisions:
            if revision.download and revision.download.refusals:
                record = _with_try(record, revision.url, revision.download.with_changes(refusals=0))
    if "wayback" in stages:
        for version in record.versions:
            if version.sha256 and version.capture and not version.capture.ok:
                capture = version.capture.with_changes(refusals=0, wait_until=None)
                record = version_changed(record, version.sha256, at, capture=capture)
    results: dict[str, Any] = {
        stage: record.result(stage).with_changes(refusals=0, wait_until=None) for stage in stages
    }
    attempts = {stage: 0 for stage in stages if not record.result(stage).ok}
    return changed(record, at, **results, attempt_counts=record.attempt_counts.with_changes(**attempts))


def has_new_address(record: GRInfo, stage: Stage) -> bool:
    """Whether the address for which the stage last failed has been superseded."""
    return stage != "archive" and len(record.revisions) > (record.result(stage).revisions_tried or 0)


def refusals(record: GRInfo, stage: Stage) -> int:
    """How often the stage's present work has failed by the record's own fault."""
    result = record.result(stage)
    if has_new_address(record, stage):
        return 0
    if result.refusals is not None:
        return result.refusals
    if result.status in ("success", "not_attempted"):
        return 0
    return record.attempts(stage)


def has_inherited_failure(record: GRInfo) -> bool:
    """Whether the download had already failed before this project took the row over."""
    download = record.download
    failed_elsewhere = download.status in ("attempted", "failed") and download.tried_at is None
    return failed_elsewhere or bool(download.inherited_failure)


def after_success(result: AnyResult, at: datetime) -> AnyResult:
    return _cleared(result).with_changes(status="success", error="", tried_at=at)


def after_failure(result: AnyResult, failure: Failure, refused: int, at: datetime) -> AnyResult:
    if isinstance(failure, Deferred):
        return result.with_changes(error=str(failure), wait_until=at + failure.wait)
    own_fault = isinstance(failure, RecordFault)
    return _cleared(result).with_changes(
        status="success" if result.ok else "failed",
        error=str(failure),
        tried_at=at,
        fault="record" if own_fault else "service",
        refusals=refused + own_fault,
    )


def _cleared(result: AnyResult) -> AnyResult:
    """Without the notes of earlier failures, which would otherwise stay in every row as nulls."""
    notes = {"fault", "refusals", "revisions_tried", "wait_until"}
    return result.model_validate(result.model_dump(exclude_unset=True, exclude=notes))


def _given_new_work(archive: Archive) -> Archive:
    """Refusals of something else must not bar a document that has only now arrived."""
    if archive.status == "not_attempted":
        return archive
    return archive.with_changes(refusals=0)


def _counted(record: GRInfo, stage: Stage) -> AttemptCounts:
    return record.attempt_counts.with_changes(**{stage: min(MAX_ATTEMPTS, record.attempts(stage) + 1)})


def _last_try(record: GRInfo, url: str) -> Download:
    return record.revisions[_last_with(record, url)].download or Download()


def _last_with(record: GRInfo, url: str) -> int:
    """An address has several revisions if its file was replaced."""
    return max(position for position, revision in enumerate(record.revisions) if revision.url == url)


def _with_try(record: GRInfo, url: str, download: Download) -> GRInfo:
    return _with_revision(record, _last_with(record, url), download)


def _with_revision(record: GRInfo, position: int, download: Download) -> GRInfo:
    revisions = list(record.revisions)
    revisions[position] = revisions[position].with_changes(download=download)
    return record.with_changes(revisions=revisions)
