"""A row of an earlier program: reading it, and copying its results into a record without losing any."""

import re
from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import lru_cache
from typing import Any

from gr_pipeline.ledger import paths
from gr_pipeline.ledger.checks import ASSUMED_FAILURE
from gr_pipeline.ledger.record import STAGES, GRInfo, Stage, State, Wayback
from gr_pipeline.ledger.remote import Capture
from gr_pipeline.ledger.source import ListedGR, conventions_of
from gr_pipeline.ledger.transitions import changed
from gr_pipeline.values import read_date

_REPLAY_LINK = re.compile(r"(https?://[^/]+)/web/([0-9]{14})[a-z_]*/(.+)")
_IDENTIFIER = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}")
_FLOAT = re.compile(r"[0-9]+(?:[.,][0-9]+)?[eE][+-]?[0-9]{1,3}|[0-9]{15,}\.0+")
_FILE_NUMBER = re.compile(r"/([0-9]{16,})[^/]*\Z")
_SAFE_DIGITS = 14  # what survives in a spreadsheet or a JavaScript number
_SIZE = re.compile(r"[0-9]{1,9}(?:\.[0-9]+)?")
_TIME = re.compile(r"([0-9-]{10}[ T][0-9:]{8}) ?(?:UTC\+0000|UTC|Z|\+00:00)?")
_YES, _NO = ("true", "yes", "y", "1"), ("false", "no", "n", "0")


class Number(str):
    """A JSON number with its digits as they were written."""


class Unusable(Exception):
    """A row that has to be skipped. `reason` names its counter."""

    def __init__(self, reason: str, detail: str = "") -> None:
        super().__init__(detail)
        self.reason = reason


@dataclass(frozen=True, slots=True)
class Upload:
    """An upload to archive.org, as an earlier archive recorded it."""

    ok: bool
    identifier: str = ""
    url: str = ""
    wayback_url: str = ""  # the link that was sent with it


@dataclass(frozen=True, slots=True)
class LegacyRow:
    """A stage that the row says nothing of is None."""

    code: str
    url: str
    listed: ListedGR | None  # the Wayback and download files name a GR without describing it
    date_text: str
    seen_on: date | None
    downloaded: bool | None
    capture: Wayback | None
    upload: Upload | None
    # Second-hand: copied from a stage file at some time, and never refreshed.
    claimed_capture: Wayback | None
    claimed_upload: Upload | None

    @property
    def has_made_up_link(self) -> bool:
        """While the portal showed no links, in May 2025, the old crawler built them from the codes."""
        return "/assets/public/" in self.url


def read_row(value: object) -> LegacyRow:
    if not isinstance(value, dict):
        raise Unusable("unreadable", "it is not a JSON object")
    fields = _by_plain_name(value)
    url = _text(fields, "download") or _text(fields, "url")
    code, date_text = _code(fields.get("uniquecode"), url), _text(fields, "grdate")
    listed = None
    if "title" in fields or "grdate" in fields or "departmentname" in fields:
        department, title = _text(fields, "departmentname"), _text(fields, "title")
        size = _size(_text(fields, "filesizekb") or _text(fields, "filesize"))
        listed = ListedGR(department, title, code, read_date(date_text), url, size)
    uploaded, exported = _flag(fields, "uploadsuccess"), _exported(fields, "archive")
    upload = claimed_upload = None
    if uploaded is not None:
        upload = _upload(fields, uploaded, "archiveurl")
    if exported:
        claimed_upload = _upload(exported, True, "url")
    claimed = _exported(fields, "wayback")
    return LegacyRow(
        code=code,
        url=url,
        listed=listed,
        date_text=date_text,
        seen_on=_day_of(_text(fields, "downloadtimeutc")),
        downloaded=_flag(fields, "downloadsuccess"),
        capture=_looked_up(fields),
        upload=upload,
        claimed_capture=_capture(
            _text(claimed, "url") or _text(fields, "waybackurl"),
            digest=_text(claimed, "sha1"),
            length=_text(claimed, "length"),
        ),
        claimed_upload=claimed_upload,
    )


def _code(value: object, url: str) -> str:
    if value is None:
        raise Unusable("invalid_code", "it has no Unique Code")
    if not isinstance(value, str) or not any(map(str.isalnum, value)):
        raise Unusable("invalid_code", f"its code is {value!r:.60}")
    code = _clean(value)
    if _has_lost_digits(code, url, was_number=isinstance(value, Number)):
        detail = f"its code {code:.60} was saved as a number and has lost digits; save the codes as text"
        raise Unusable("invalid_code", detail)
    return code


def _has_lost_digits(code: str, url: str, *, was_number: bool) -> bool:
    """Whether the code is a float, or a rounding of the number in its link."""
    if not code.isdecimal():
        return was_number or bool(_FLOAT.fullmatch(code))
    in_link = _FILE_NUMBER.search(url)
    if not in_link or not (was_number or code.endswith("000")):
        return False
    digits = in_link[1]
    if code == digits or len(code) != len(digits) or len(code) > 30:
        return False
    is_near = abs(int(code) - int(digits)) < 10 ** (len(code) - _SAFE_DIGITS - 1)
    return is_near and (was_number or not code[_SAFE_DIGITS + 1 :].strip("0"))


def _looked_up(fields: dict[str, Any]) -> Wayback | None:
    """The old jobs called any capture a success, even one of an error page."""
    found = _flag(fields, "linksuccess")
    if found is None:
        return None
    status, mimetype = _text(fields, "archivestatuscode"), _text(fields, "archivemimetype")
    details = {"digest": _text(fields, "archivesha1"), "length": _text(fields, "archivelength")}
    capture = _capture(_text(fields, "archiveurl"), status=status, mimetype=mimetype, **details)
    if not (found and capture):
        error = "no_capture"
    elif status == "-":  # the same bytes as some earlier capture, which may be of an error page
        error = "unproven_revisit"
    elif status not in ("200", ""):
        error = f"captured_http_{status:.10}"
    elif mimetype.startswith("text/"):
        error = "captured_other_page"
    else:
        return capture
    return Wayback(status="failed", error=error)


def _capture(link: str, *, digest: str, length: str, status: str = "", mimetype: str = "") -> Wayback | None:
    parts = _REPLAY_LINK.fullmatch(link)
    if not parts:
        return None
    size = _size(length)
    capture = Capture(parts[2], parts[3], mimetype, status, digest, None if size is None else int(size))
    return capture.for_ledger(parts[1]).with_changes(status="success", error="")


def _upload(fields: dict[str, Any], ok: bool, url_field: str) -> Upload:
    identifier = _text(fields, "identifier")
    if identifier and not _IDENTIFIER.fullmatch(identifier):
        raise Unusable("unreadable", f"{identifier!r:.120} is not an archive.org identifier")
    return Upload(ok, identifier, _text(fields, url_field), _text(fields, "waybackurl"))


def _exported(fields: dict[str, Any], stage: str) -> dict[str, Any]:
    """The export's account of a success. Its `false` also stands for "not yet", so it says nothing."""
    if isinstance(fields.get(stage), dict):
        account = _by_plain_name(fields[stage])
        if _flag(account, "status"):
            return account
    return {}


def _flag(fields: dict[str, Any], name: str) -> bool | None:
    value = fields.get(name)
    if value is None or isinstance(value, bool):
        return value
    word = _text(fields, name).lower()
    if not word:
        return None
    if word not in _YES + _NO:
        raise Unusable("unreadable", f"{word!r:.60} is neither true nor false")
    return word in _YES


def _text(fields: dict[str, Any], name: str) -> str:
    value = fields.get(name)
    if value is None:
        return ""
    if not isinstance(value, str):
        raise Unusable("unreadable", f"{value!r:.60} stands where text is expected")
    return _clean(value)


def _clean(text: str) -> str:
    """JSON can spell half a surrogate pair, which UTF-8 cannot."""
    return text.encode(errors="replace").decode().strip()


def _size(text: str) -> float | None:
    if re.search(r",[0-9]{3}\b", text):  # the comma separates thousands
        text = text.replace(",", "")
    digits = text.replace(",", ".")
    return float(digits) if _SIZE.fullmatch(digits) else None


def _day_of(time: str) -> date | None:
    try:
        parts = _TIME.fullmatch(time)
        if not parts:
            return read_date(time)
        return conventions_of().date_of(datetime.fromisoformat(parts[1]).replace(tzinfo=UTC))
    except (ValueError, OverflowError):
        return None


def _by_plain_name(row: dict[str, Any]) -> dict[str, Any]:
    return {_plain_name(name): value for name, value in row.items()}


@lru_cache(maxsize=256)
def _plain_name(name: str) -> str:
    return "".join(filter(str.isalnum, name.lower()))


def with_reports(record: GRInfo, row: LegacyRow, archive_url: str, at: datetime) -> GRInfo:
    """Apply what a stage file says."""
    if row.upload:
        record = _with_upload(record, row.upload, archive_url, at)
    if row.capture and _is_better(record, row.capture):
        record = _with(record, "wayback", at, **row.capture.model_dump(exclude_unset=True))
    if row.downloaded:
        record = _with_download(record, at)
    elif row.downloaded is False and _is_untried(record, "download"):
        record = _with(
            record, "download", at, status="failed", error="download_failed", inherited_failure=True
        )
    return record


def with_claims(record: GRInfo, row: LegacyRow, archive_url: str, at: datetime) -> GRInfo:
    """Apply results that the row copied from another file, but only to stages that have no result yet."""
    if row.claimed_upload and (_has_no_result(record, "archive") or _has_only_a_placeholder(record)):
        record = _with_upload(record, row.claimed_upload, archive_url, at)
    if row.claimed_capture and _has_no_result(record, "wayback"):
        record = _with(record, "wayback", at, **row.claimed_capture.model_dump(exclude_unset=True))
    return record


def with_results_of(record: GRInfo, other: GRInfo, at: datetime) -> GRInfo:
    """Apply what another ledger's row of the same GR has achieved, and where it put the PDF."""
    for stage in STAGES:
        theirs = other.result(stage)
        if theirs.ok:
            is_news = _lacks_success(record, stage)
        else:
            is_news = _is_untried(record, stage) and not _has_no_result(other, stage)
        if is_news:
            record = _with_result_of(record, other, stage, at)
    if other.item_has_document and _has_only_a_placeholder(record):
        record = _with_result_of(record, other, "archive", at)
    if other.lfs_path and not (record.lfs_path or record.download.sha256):
        record = changed(record, at, lfs_path=other.lfs_path)
    return record


def _has_only_a_placeholder(record: GRInfo) -> bool:
    """mahgetNewGRs recorded an item without a document without asking archive.org, which may have the PDF."""
    return record.archive.ok and record.archive.has_document is None and not record.item_has_document


def _with_result_of(record: GRInfo, other: GRInfo, stage: Stage, at: datetime) -> GRInfo:
    theirs = other.result(stage)
    fields = theirs.model_dump(exclude_unset=True)
    if stage == "archive" and theirs.ok:  # an inherited row tells what its item has only by its state
        record = record.with_changes(state=other.state)
        fields["wayback_url"] = other.wayback.url if other.item_names_capture else ""
    result = type(theirs).model_validate(record.result(stage).model_dump(exclude_unset=True) | fields)
    attempts = max(record.attempts(stage), other.attempts(stage))
    counts = record.attempt_counts.with_changes(**{stage: attempts})
    return changed(record, at, **{stage: result}, attempt_counts=counts)


def _with_upload(record: GRInfo, upload: Upload, archive_url: str, at: datetime) -> GRInfo:
    """As in the inherited ledger, `has_document` stays unset: nobody has seen the item's files."""
    if upload.ok and _has_only_a_placeholder(record):
        record = record.with_changes(state=State.ARCHIVE_UPLOADED_WITHOUT_WAYBACK_URL)
    elif not _lacks_success(record, "archive") or not (upload.ok or _is_untried(record, "archive")):
        return record
    if not upload.ok:
        return _with(record, "archive", at, status="failed", error="upload_failed")
    identifier = record.archive.identifier or upload.identifier or paths.identifier(record)
    usual_name = f"/{identifier.removeprefix(record.conventions.item_prefix)}.pdf"
    names_other_file = upload.url.lower().endswith(".pdf") and not upload.url.endswith(usual_name)
    url = upload.url if names_other_file else paths.item_url(archive_url, identifier)
    fields = {"identifier": identifier, "url": url, "wayback_url": upload.wayback_url}
    return _with(_with_download(record, at), "archive", at, status="success", error="", **fields)


def _with_download(record: GRInfo, at: datetime) -> GRInfo:
    if not _lacks_success(record, "download"):
        return record
    return _with(record, "download", at, status="success", error="")


def _is_better(record: GRInfo, capture: Wayback) -> bool:
    if not capture.ok:
        return _is_untried(record, "wayback")
    if record.wayback.retracted_at:
        return False
    # Of two good captures, the one that the item names already saves a change to the item.
    return not record.wayback.ok or record.wayback.url != capture.url == record.archive.wayback_url


def _lacks_success(record: GRInfo, stage: Stage) -> bool:
    """A success that was withdrawn on evidence does not come back from an old file."""
    result = record.result(stage)
    return not (result.ok or result.retracted_at)


def _has_no_result(record: GRInfo, stage: Stage) -> bool:
    """The first ledger wrote a failure wherever its input showed no success."""
    result = record.result(stage)
    is_assumed = result.status == "failed" and result.error == ASSUMED_FAILURE.get(stage)
    return is_assumed or _is_untried(record, stage)


def _is_untried(record: GRInfo, stage: Stage) -> bool:
    return record.result(stage).status == "not_attempted"


def _with(record: GRInfo, stage: Stage, at: datetime, /, **fields: Any) -> GRInfo:
    """`tried_at` is left alone, since it is the time of one of our own tries."""
    counts = record.attempt_counts.with_changes(**{stage: record.attempts(stage) or 1})
    return changed(record, at, **{stage: record.result(stage).with_changes(**fields)}, attempt_counts=counts)
