"""Made-up ledger rows."""

from datetime import UTC, date, datetime

from gr_pipeline.ledger import transitions
from gr_pipeline.ledger.record import Download, State, Wayback
from gr_pipeline.ledger.source import ListedGR
from gr_pipeline.sources.maharashtra.departments import from_dropdown

LONG_AGO = datetime(2026, 3, 3, 12, tzinfo=UTC)
PDF = Download(path="LFS/pdfs/mahfin/2026-03/1.pdf", sha256="a" * 64, hash="A" * 32, size=9, source="portal")
CAPTURE = Wayback(url="https://wayback.invalid/web/20260303000000/1.pdf")


def new_row(code="202603020000000005", day=date(2026, 3, 2), run_type="daily", title="A made-up title"):
    listed = ListedGR("Finance Department", title, code, day, f"https://portal.invalid/{code}.pdf")
    return transitions.discovered(code, listed, "mahfin", run_type, LONG_AGO.date(), LONG_AGO)


def row_of(document, run_type="monthly"):
    """An untried row for a document of the sandbox, under the address that the real portal would have."""
    url = f"https://gr.maharashtra.gov.in{document.path}"
    listed = ListedGR("Finance Department", document.title, document.code, document.date, url)
    code = from_dropdown(document.department, "").code
    return transitions.discovered(document.code, listed, code, run_type, LONG_AGO.date(), LONG_AGO)


def inherited_failure(document):
    """As 11,000 rows of the existing ledger: never downloaded, whatever the state says."""
    row = row_of(document)
    return row.with_changes(
        state=State.WAYBACK_UPLOAD_FAILED,
        attempt_counts=row.attempt_counts.with_changes(download=1, wayback=1, archive=1),
        download=row.download.with_changes(status="attempted"),
        wayback=row.wayback.with_changes(status="failed"),
        archive=row.archive.with_changes(status="failed"),
    )


def inherited_upload(me, document):
    """As most rows of the existing ledger: on archive.org, with no link, hash or local file."""
    row, identifier = row_of(document), f"in.gov.maharashtra.gr.{document.code}"
    me.box.archive.add_item(identifier, {f"{document.code}.pdf": document.content}, {"title": "As it was"})
    url = f"https://s3.us.archive.org/{identifier}/{document.code}.pdf"
    return row.with_changes(
        state=State.ARCHIVE_UPLOADED_WITHOUT_WAYBACK_URL,
        attempt_counts=row.attempt_counts.with_changes(download=1, wayback=1, archive=1),
        download=row.download.with_changes(status="success"),
        wayback=row.wayback.with_changes(status="failed"),
        archive=row.archive.with_changes(status="success", identifier=identifier, url=url),
    )


def item_of(me, document):
    return me.box.archive.items[f"in.gov.maharashtra.gr.{document.code}"]


def kinds(result):
    return [error.kind for error in result.errors]


def add_witness(me):
    """An old GR whose PDF the portal serves, so that another's failure is known to be its own."""
    (document,) = me.publish(1, newest=date(2025, 6, 2), seed=99)
    row = inherited_upload(me, document)
    given_up = row.attempt_counts.with_changes(wayback=2)  # so that no stage has work for it
    me.put(row.with_changes(attempt_counts=given_up))
    return document
