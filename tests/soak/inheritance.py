"""A small made-up ledger with the kinds of row, and the quirks, of the existing one."""

from dataclasses import replace
from datetime import timedelta

from gr_pipeline.sources.maharashtra.departments import from_dropdown
from gr_pipeline.values import json_line
from tests.stand_ins import made_up_documents, made_up_pdf, preload
from tests.stand_ins.wayback.captures import digest_of

_NO_LINK, _LINKED = "ARCHIVE_UPLOADED_WITHOUT_WAYBACK_URL", "ARCHIVE_UPLOADED_WITH_WAYBACK_URL"
# The state, the status of each stage, and the PDF's folder on the portal, where Ratnagiri/ answers 404.
_KINDS = [
    (_LINKED, "success", "success", "success", "English"),
    ("WAYBACK_UPLOAD_FAILED", "attempted", "failed", "failed", "Ratnagiri"),
    ("WAYBACK_UPLOAD_FAILED", "attempted", "failed", "failed", "English"),
    ("WAYBACK_UPLOADED", "success", "success", "failed", "English"),
    ("FETCHED", "not_attempted", "not_attempted", "not_attempted", "English"),
    *[(_NO_LINK, "success", "failed", "success", "English")] * 6,
]
_CAPTURE_FIELDS = ("archive_mimetype", "archive_sha1", "archive_status_code", "archive_time", "content_url")


def inherit(box, count, departments, newest):
    """Fill the stand-ins. Returns the listed documents, and the ledger's files by path."""
    rows, documents, files = [], [], {}
    for number, made in enumerate(made_up_documents(count, departments, newest, per_day=1, seed=999)):
        kind, name = _KINDS[number % len(_KINDS)], box.portal.departments[made.department]
        file_name = f"{made.code}{'…' * (number % 17 == 3)}.pdf"
        document = replace(made, date=made.date - timedelta(number * 4), file_name=file_name, folder=kind[-1])
        documents.append(document := replace(document, department_name=name))
        rows.append(_row(document, *kind[:-1], seen=newest))
    preload(box, rows, listed=True)
    for row in sorted(rows, key=lambda row: row["unique_code"]):
        path = f"import/grinfo/{row['gr_date'][:4]}.jsonl"
        files[path] = files.get(path, b"") + json_line(row).encode() + b"\n"
    return box.portal.documents, files


def _row(document, state, download, wayback, archive, seen):
    code, url = document.code, f"https://gr.maharashtra.gov.in{document.path}"
    slug, month = document.department_name.lower().replace(" ", "_"), f"{document.date:%Y-%m}"
    identifier = f"in.gov.maharashtra.gr.{code}" if archive == "success" else ""
    capture = dict.fromkeys((*_CAPTURE_FIELDS, "url"), "") | {"archive_length": None}
    if is_captured := wayback == "success":
        capture |= {
            "url": f"https://web.archive.org/web/{seen:%Y%m%d}000000/{url}",
            "content_url": f"https://web.archive.org/web/{seen:%Y%m%d}000000id_/{url}",
            "archive_sha1": digest_of(made_up_pdf(document.location)),
            "archive_time": f"{seen} 00:00:00",
        }
    short = from_dropdown(document.department, "").code
    return {
        "unique_code": code,
        "title": document.title,
        "department_name": document.department_name,
        "department_code": slug,
        "gr_date": document.date.isoformat(),
        "source_url": url,
        "lfs_path": f"LFS/mahGRs/pdfs/{short}/{month}/{code}.pdf" if is_captured else None,
        "state": state,
        "attempt_counts": dict.fromkeys(("download", "wayback", "archive"), int(state != "FETCHED")),
        "download": {
            "status": download,
            "error": "",
            "hash": capture["archive_sha1"],
            "path": f"LFS/pdfs/{slug}/{month}/{code}.pdf",  # no such file exists
            "size": 1024,  # the listing's estimate
        },
        "wayback": capture | {"status": wayback, "error": "wayback_upload_failed" * (wayback == "failed")},
        "archive": {
            "status": archive,
            "error": "archive_upload_failed" * (archive == "failed"),
            "identifier": identifier,
            "url": identifier and f"https://s3.us.archive.org/{identifier}/{code}.pdf",
        },
        "first_seen_crawl_date": seen.isoformat(),
        "last_seen_crawl_date": seen.isoformat(),
        "first_seen_run_type": "daily" if is_captured else "monthly",
        "created_at_utc": f"{seen}T08:41:42Z",
        "updated_at_utc": f"{seen}T17:14:28Z",
    }
