"""The three departments whose every page was recorded, served by the sandbox."""

import gzip

from gr_pipeline.sources.maharashtra.departments import DEPARTMENTS
from tests.support.real_data import real, real_lines

COMPLETE = {"34": "mahbah", "35": "mahdis", "15": "mahpar"}


def page_text(entry):
    return gzip.decompress(real(f"portal/{entry['file']}").read_bytes()).decode()


def serve_complete_departments(me):
    """Return each department's expected rows, by short code, in listing order."""
    entries, rows = real_lines("portal/expected.jsonl"), {}
    for value, code in COMPLETE.items():
        pages = sorted(
            (e for e in entries if e["file"].startswith(f"pages/dept-{code}-")), key=lambda e: e["page"]
        )
        me.box.portal.serve_recorded(value, [page_text(page) for page in pages])
        rows[code] = [row for page in pages for row in page["rows"]]
    me.publish(12, departments=("05",))  # the front list needs rows and a pager
    me.box.portal.departments = {known.value: known.name for known in DEPARTMENTS if known.value in COMPLETE}
    return rows
