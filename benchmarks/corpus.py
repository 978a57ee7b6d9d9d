"""The GRs to measure with, and a ledger in which all of them are finished."""

import gzip
import hashlib
import json
from collections import defaultdict
from datetime import UTC, date, datetime
from pathlib import Path
from urllib.parse import unquote

from gr_pipeline.ledger import paths, transitions
from gr_pipeline.ledger.record import Download, GRInfo, ItemFile
from gr_pipeline.ledger.remote import Capture
from gr_pipeline.ledger.source import ListedGR
from gr_pipeline.sources.maharashtra.departments import DEPARTMENTS, named
from gr_pipeline.sources.maharashtra.source import base_key
from tests.stand_ins import Document, made_up_documents

RECORDED = Path(__file__).resolve().parents[2] / "shared/data/rows.jsonl.gz"
INHERITED = RECORDED.with_name("ledger.tar.gz")
LISTED_KB = 264  # the size of each finished row's PDF
_THEN = datetime(2026, 8, 23, tzinfo=UTC)
_BY_VALUE = {department.value: department for department in DEPARTMENTS}


def documents(most: int) -> list[Document]:
    """The recorded rows, one for each key, or else made-up ones."""
    if not RECORDED.exists():
        return made_up_documents(most, list(_BY_VALUE), per_day=25)
    by_key = {}
    with gzip.open(RECORDED) as lines:
        for row in map(json.loads, lines):
            if row["url"] and (department := named(row["department"])):
                folder, name = unquote(row["url"]).split("/")[-2:]
                day = date(*map(int, reversed(row["date"].split("-"))))
                document = Document(department.value, row["code"], row["title"], day, name, folder)
                by_key[base_key(row["code"], row["url"])] = document
    return list(by_key.values())[-most:]


def finished_row(document: Document) -> GRInfo:
    """The row as the pipeline itself leaves it, which is half as long again as an inherited one."""
    department, url = _BY_VALUE[document.department], f"https://gr.maharashtra.gov.in{document.path}"
    listed = ListedGR(department.name, document.title, document.code, document.date, url)
    key = base_key(document.code, url)
    row = transitions.discovered(key, listed, department.code, "daily", _THEN.date(), _THEN)
    prints = paths.Fingerprint(
        1024 * LISTED_KB, *(hashlib.new(name, url.encode()).hexdigest() for name in ("sha256", "sha1", "md5"))
    )
    pdf = Download(path=paths.pdf_path(row), sha256=prints.sha256, hash=prints.sha1_base32, size=prints.size)
    pdf = pdf.with_changes(
        source="portal",
        url=url,
        on_hub=True,
        etag='"80d5c3f1a2b7dc1:0"',
        last_modified="Sun, 23 Aug 2026 00:00:00 GMT",
    )
    row = transitions.downloaded(row, pdf, _THEN)
    capture = Capture("20260823000000", url, status="200").for_ledger("https://web.archive.org")
    capture = capture.with_changes(
        archive_sha1=prints.sha1_base32, archive_length=prints.size, archive_mimetype="application/pdf"
    )
    row = transitions.captured(row, capture, _THEN)
    identifier = paths.identifier(row)
    row = transitions.archived(
        row,
        identifier=identifier,
        url=f"https://archive.org/details/{identifier}",
        files=[ItemFile(name=f"{key}.pdf", sha256=prints.sha256)],
        wayback_url=row.wayback.url,
        at=_THEN,
    )
    days = dict.fromkeys(("hub_verified_on", "archive_verified_on", "wayback_verified_on"), _THEN.date())
    return transitions.version_changed(row, prints.sha256, _THEN, **days)


def write_ledger(folder: Path, listed: list[Document]) -> None:
    years = defaultdict(list)
    for document in listed:
        years[document.date.year].append(document)
    folder.mkdir(parents=True)
    for year, of_year in years.items():
        rows = sorted(map(finished_row, of_year), key=lambda row: row.unique_code)
        (folder / f"{year}.jsonl").write_bytes(b"".join(row.to_line() + b"\n" for row in rows))


def multiply_ledger(source: Path, target: Path, times: int) -> None:
    """Each row `times` times, under keys that stay in order."""
    target.mkdir(parents=True)
    (target.parents[1] / ".gitattributes").write_text("*.jsonl filter=lfs\n")  # too large for plain git
    for path in source.glob("*.jsonl"):
        with path.open("rb") as lines, (target / path.name).open("wb") as copy:
            for line in lines:
                key = json.loads(line)["unique_code"].encode()
                copy.writelines(line.replace(key, b"%s%d" % (key, number)) for number in range(times))
