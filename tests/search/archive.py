"""A small archive of made-up GRs, with their texts."""

from datetime import date

from gr_pipeline.ledger.facts import Facts
from gr_pipeline.ledger.reader import Ledger
from gr_pipeline.ledger.writer import LedgerWriter
from gr_pipeline.text.store import TextRow, TextWriter
from tests.support.rows import LONG_AGO, new_row


def gr(code, title="An order", day="2026-03-02", department="mahfin", text="", english="", cites=(), **facts):
    """`cites` are pairs of a number and a date."""
    record = new_row(str(code), day and date.fromisoformat(day), title=title)
    cited = [{"text": number, "number": number, "date": when} for number, when in cites]
    return record.with_changes(department_code=department), text, english, facts | {"cites": cited}


def fill(workspace, *grs):
    ledger, texts = LedgerWriter(Ledger(workspace.ledger)), TextWriter(workspace, LONG_AGO)
    for record, text, english, fields in grs:
        ledger.put(record)
        own = {"unique_code": record.unique_code, "sha256": "", "origin": "made up"}
        if text:
            row = TextRow(**own, read=["imported"], text=[text], english=[english])
            texts.add(record.partition, Facts(**own, **fields, read=["imported"]), row)
        elif any(fields.values()):
            texts.add(record.partition, Facts(**own, **fields), None)
    ledger.save()
    texts.save()


def search(me, *arguments):
    typed = me.type("search", *arguments, "--json")
    assert typed.code == 0, typed.err
    return typed.json


def found(me, *arguments):
    """The codes of the GRs that have every word."""
    return [row["unique_code"] for row in search(me, *arguments)["tables"]["records"] if not row["lacks"]]


def bilingual():
    """GRs whose titles and subjects teach a few words. The last three are each in one language only."""
    things = [("Crop", "पीक"), ("Fasal", "पीक"), ("Drought", "दुष्काळ"), ("Teacher", "शिक्षक"), ("Road", "रस्ता")]
    acts = [("insurance", "विमा"), ("survey", "सर्वेक्षण"), ("grant", "अनुदान"), ("report", "अहवाल")]
    pairs = [(f"{thing} {act}", f"{its} {deed}") for thing, its in things for act, deed in acts]
    grs = [
        gr(100 + n, title, f"2024-01-{n + 1:02}", subject=subject) for n, (title, subject) in enumerate(pairs)
    ]
    return [
        *grs,
        gr("english", "Drought in Latur", "2016-05-01", "mahagri"),
        gr("marathi", "NA", "2017-05-01", text="राळेगण येथील दुष्काळाची पाहणी केली. शेतकऱ्यांना मदत मिळेल."),
        gr("fasal", "Fasal insurance for the monsoon", "2026-07-03", "mahagri"),
    ]
