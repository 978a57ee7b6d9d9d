"""What makes a row unsound, and the quirks that an inherited row may have."""

import re
from enum import StrEnum

from gr_pipeline.ledger.record import MAX_ATTEMPTS, Download, GRInfo
from gr_pipeline.ledger.transitions import has_inherited_failure, state_of

_ATTEMPTS = frozenset(range(MAX_ATTEMPTS + 1))
_SHA256 = re.compile(r"[0-9a-f]{64}")


class Quirk(StrEnum):
    """Every command copes with these. Each is a warning, and `migrate` tidies it where it can."""

    LONG_DEPARTMENT_CODE = "long_department_code"
    UNKNOWN_DEPARTMENT = "unknown_department"
    UNUSABLE_KEY = "unusable_key"
    UNFINISHED_DOWNLOAD = "unfinished_download"
    FAILED_WITHOUT_PDF = "failed_without_pdf"
    UNTRIED_CAPTURE = "untried_capture"
    CAPTURED_ERROR_PAGE = "captured_error_page"
    BORROWED_HASH = "borrowed_hash"
    UPDATED_BEFORE_CREATED = "updated_before_created"


MEANING = {
    Quirk.LONG_DEPARTMENT_CODE: "department_code is a long slug, not the short code",
    Quirk.UNKNOWN_DEPARTMENT: "the department is not known, so its PDFs are filed as unknown",
    Quirk.UNUSABLE_KEY: "the key cannot be a file name or an archive.org identifier",
    Quirk.UNFINISHED_DOWNLOAD: "no download succeeded, and the state does not say so",
    Quirk.FAILED_WITHOUT_PDF: "a later stage counts as failed although it never had a PDF",
    Quirk.UNTRIED_CAPTURE: "Wayback counts as failed with no sign that it was asked",
    Quirk.CAPTURED_ERROR_PAGE: "the capture is of an error page",
    Quirk.BORROWED_HASH: "download.hash and download.size describe Wayback's record, not a file",
    Quirk.UPDATED_BEFORE_CREATED: "updated_at_utc is before created_at_utc, so a clock was wrong",
}
# The earlier ledger wrote these wherever its input showed no success.
ASSUMED_FAILURE = {"wayback": "wayback_upload_failed", "archive": "archive_upload_failed"}


def quirks(record: GRInfo) -> list[Quirk]:
    """One flat function, like `errors`, because it runs for every row of the ledger.

    Both read a model's `vars`, which is three times as fast as reading its attributes.
    """
    found = []
    row, rules = vars(record), record.conventions
    code, download, wayback = row["department_code"], vars(row["download"]), vars(row["wayback"])
    short = rules.department_code(code, row["department_name"])
    if code != short and code != rules.unknown_department:
        is_unknown = short == rules.unknown_department
        found.append(Quirk.UNKNOWN_DEPARTMENT if is_unknown else Quirk.LONG_DEPARTMENT_CODE)
    if rules.normal_key(row["unique_code"]) != row["unique_code"]:
        found.append(Quirk.UNUSABLE_KEY)
    capture_is_assumed_failed = (
        wayback["status"] == "failed" and wayback["error"] == ASSUMED_FAILURE["wayback"]
    )
    if download["status"] != "success":
        if download["status"] == "attempted" or _state_ignores_download(record):
            found.append(Quirk.UNFINISHED_DOWNLOAD)
        upload = record.archive
        if capture_is_assumed_failed or (upload.error == ASSUMED_FAILURE["archive"] and not upload.ok):
            found.append(Quirk.FAILED_WITHOUT_PDF)
    # The earlier daily job did ask Wayback for each GR that it found; the full crawl did not.
    elif capture_is_assumed_failed and row["first_seen_run_type"] == "monthly":
        found.append(Quirk.UNTRIED_CAPTURE)
    if wayback["status"] == "success" and wayback["archive_status_code"].startswith(("4", "5")):
        found.append(Quirk.CAPTURED_ERROR_PAGE)
    if download["sha256"] is None and download["hash"] and download["hash"] == wayback["archive_sha1"]:
        found.append(Quirk.BORROWED_HASH)
    if row["updated_at_utc"] < row["created_at_utc"]:
        found.append(Quirk.UPDATED_BEFORE_CREATED)
    return found


def errors(record: GRInfo) -> list[tuple[str, str]]:
    """The kind of each error, and its cause."""
    found = []
    row = vars(record)
    download, wayback, archive = row["download"], vars(row["wayback"]), vars(row["archive"])
    state, counts, path = state_of(record), row["attempt_counts"], row["lfs_path"]
    if row["state"] is not state and not _state_ignores_download(record):
        found.append(("wrong_state", f"state is {record.state}, but its stage results amount to {state}"))
    if wayback["status"] == "success" and not wayback["url"]:
        found.append(("unproven_success", "wayback.status is success, but wayback.url is empty"))
    if archive["status"] == "success" and not archive["identifier"]:
        found.append(("unproven_success", "archive.status is success, but archive.identifier is empty"))
    if not _ATTEMPTS.issuperset(vars(counts).values()):
        found.append(("bad_attempts", f"attempt_counts ({counts}) must each be from 0 to {MAX_ATTEMPTS}"))
    if row["last_seen_crawl_date"] < row["first_seen_crawl_date"]:
        found.append(("bad_dates", "last_seen_crawl_date is before first_seen_crawl_date"))
    if path and not _is_under_lfs(path):
        found.append(("bad_path", f"lfs_path is {path!r:.80}, which is not a path under LFS/"))
    if download.sha256 is not None:  # otherwise its path names no file
        found += _file_errors("download", download)
    for revision in row["revisions"]:
        if revision.download and revision.download.sha256 is not None:
            found += _file_errors("a revision's download", revision.download)
    return found


def _file_errors(name: str, pdf: Download) -> list[tuple[str, str]]:
    found = []
    if not _SHA256.fullmatch(pdf.sha256 or ""):
        found.append(("bad_hash", f"{name}.sha256 is not 64 lower-case hexadecimal digits"))
    if pdf.path and not _is_under_lfs(pdf.path):
        found.append(("bad_path", f"{name}.path is {pdf.path!r:.80}, which is not a path under LFS/"))
    return found


def _is_under_lfs(path: str) -> bool:
    closed = path + "/"
    return path.startswith("LFS/") and "//" not in closed and "/../" not in closed and "\0" not in path


def _state_ignores_download(record: GRInfo) -> bool:
    """The earlier ledger took the state from the Wayback result, also where there was no PDF."""
    if not has_inherited_failure(record) or record.archive.ok:
        return False
    return (record.state, record.wayback.status) in (
        ("WAYBACK_UPLOAD_FAILED", "failed"),
        ("WAYBACK_UPLOADED", "success"),
    )
