"""Made-up files in the shapes that mahgetGR and mahgetAllGR wrote."""

import json

from gr_pipeline.legacy.build_ledger import AppendLedger, BaselineLedger

PORTAL = "https://gr.maharashtra.gov.in"
PREFIX = "in.gov.maharashtra.gr."


def link_of(document, timestamp="20240112102613"):
    return f"https://web.archive.org/web/{timestamp}/{PORTAL}{document.path}"


def listed(document, **changes):
    return {
        "SN": "1",
        "Department Name": "Finance Department",
        "Title": document.title,
        "Unique Code": document.code,
        "G.R. Date": f"{document.date:%d-%m-%Y}",
        "File Size (KB)": "146",
        "Download": PORTAL + document.path,
        "download_time_utc": "2026-03-02 20:36:53 UTC+0000",
    } | changes


def looked_up(document, status="200", timestamp="20240112102613"):
    row = {"url": PORTAL + document.path, "Unique Code": document.code, "link_success": bool(status)}
    details = {
        "archive_url": link_of(document, timestamp),
        "archive_sha1": "A" * 32,
        "archive_status_code": status,
        "archive_length": "1234",
        "archive_mimetype": {"200": "application/pdf", "-": "warc/revisit"}.get(status, "text/html"),
    }
    return row | details if status else row


def uploaded(document, ok=True, link=""):
    row = listed(document, url=PORTAL + document.path, wayback_url=link, upload_success=ok)
    identifier = PREFIX + document.code
    url = f"http://s3.us.archive.org/{identifier}/{document.code}.pdf"
    return row | {"identifier": identifier, "archive_url": url} if ok else row


def exported(document, ok):
    wayback, archive = {"url": link_of(document)}, {"identifier": PREFIX + document.code}
    stages = {"wayback": wayback, "archive": archive}
    return listed(document) | {
        name: {"status": ok, **(known if ok else {})} for name, known in stages.items()
    }


def write(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(rows, indent=1, ensure_ascii=False), encoding="utf-8")
    return path


def checkout(me, name="old", **files):
    for stem, rows in files.items():
        write(me.root.parent / name / "import/documents" / f"{stem}.json", rows)
    return me.root.parent / name


def baseline(me, *sources, **options):
    return BaselineLedger(me.context()).run(sources, **options)


def append(me, source, **options):
    return AppendLedger(me.context()).run(source, **options)


def accounted_for(result):
    outcomes = ("added", "merged", "appended", "skipped_")
    return sum(count for name, count in result.counters.items() if name.startswith(outcomes))
