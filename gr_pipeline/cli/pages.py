"""GRs and events laid out for a person. Titles and addresses are too long for a table's columns."""

import shutil
import sys
import textwrap
from collections.abc import Iterator
from typing import Any

from gr_pipeline.ledger.changes import Change
from gr_pipeline.ledger.record import STAGES, GRInfo
from gr_pipeline.ledger.source import Source
from gr_pipeline.reading.wording import meaning
from gr_pipeline.result import Result
from gr_pipeline.values import one_line, readable_size

_LABEL_WIDTH = 14
_ORDERS = {"best": "best", "newest": "newest", "oldest": "oldest", "cited": "most cited"}
_BARS = "▁▂▃▄▅▆▇█"
_MOST_YEARS, _MOST_DEPARTMENTS, _YEARS_IN_CHART = 6, 4, 30
_BY_OCR = {
    "ocr": "(Read by OCR, wholly or in part. Check its figures in the PDF.)",
    "imported": "(Imported, and made by OCR. Check its figures in the PDF.)",
}


def laid_out(result: Result, source: Source) -> Result:
    """For a person, the result's tables become lines of text."""
    lines = [*PAGES[result.command](source, result), *result.notes]
    return result.model_copy(update={"tables": {}, "counters": {}, "notes": lines})


def search_page(source: Source, result: Result) -> Iterator[str]:
    rows, shown = result.tables["records"], result.counters["shown"]
    for place, row in enumerate(rows):
        if place == shown:
            yield "These have only some of the words:\n"
        yield from _gr(row)
    matches = result.counters["matches"]
    total = _counted(matches, source.worded("GR"))
    if shown < matches:
        yield f"The {_ORDERS[result.tables['query'][0]['sort']]} {shown:,} of {total}; --limit shows more."
    elif result.counters["partial"]:
        yield f"{total} found with every word."
    else:
        yield f"{total} found."
    yield from _counts(result.tables["years"], result.tables["departments"])
    if rows:
        yield "`gr-pipeline show CODE` says where to read one."


def _gr(row: dict[str, Any]) -> Iterator[str]:
    facts = (str(row["gr_date"] or "undated"), row["unique_code"], row["department_code"], row["gone"])
    yield _wrapped("  ".join(filter(None, facts)))
    yield _wrapped(row["title"], "  ")
    yield from (_wrapped(row[field], "  ") for field in ("subject", "number") if row[field])
    if row["sentence"]:
        pieces = [f"*{piece}*" if piece in row["marked"] else piece for piece in row["sentence"].split()]
        yield _wrapped(" ".join(pieces), "  > ")
    if row["lacks"]:
        yield _wrapped(f"Lacks: {', '.join(row['lacks'])}", "  ")
    yield ""


def _counts(years: list[dict[str, Any]], departments: list[dict[str, Any]]) -> Iterator[str]:
    dated = {int(row["year"]): row["matches"] for row in years if row["year"].isdecimal()}
    if len(dated) > 1:
        span = range(max(min(dated), max(dated) - _YEARS_IN_CHART), max(dated) + 1)
        chart = "".join(_bar(dated.get(year, 0), max(dated.values())) for year in span)
        yield f"  {span[0]} {chart} {span[-1]}"
        yield _wrapped(_some(years, "year", _MOST_YEARS), "  --since, --until  ")
    if len(departments) > 1:
        yield _wrapped(_some(departments, "department_code", _MOST_DEPARTMENTS), "  --department      ")


def _bar(count: int, most: int) -> str:
    if not count:
        return " "
    return _BARS[(len(_BARS) - 1) * count // most]


def _some(rows: list[dict[str, Any]], name: str, most: int) -> str:
    counts = [f"{row[name]} ({row['matches']:,})" for row in rows[:most]]
    if len(rows) > most:
        counts.append(f"others ({sum(row['matches'] for row in rows[most:]):,})")
    return ", ".join(counts)


def changes_page(_source: Source, result: Result) -> Iterator[str]:
    for change in map(Change.model_validate, result.tables["changes"]):
        yield _wrapped(f"{change.date}  {change.kind}  {change.unique_code}  {change.department_code}")
        yield _wrapped(change.title, "  ")
        yield _wrapped(meaning(change), "  ")
        links = list(change.links.values())
        if links:
            yield f"  {one_line(links[0])}"
        yield ""
    matches, shown = result.counters["matches"], result.counters["shown"]
    if shown == matches:
        yield f"{_counted(matches, 'event')} found."
    else:
        yield f"The newest {shown:,} of {_counted(matches, 'event')}; --limit shows more."


def show_page(_source: Source, result: Result) -> Iterator[str]:
    for position, row in enumerate(result.tables["records"]):
        if "text" in row or "english" in row:  # it was asked for
            yield from _text(row)
            continue
        record = GRInfo.model_validate(row["record"])
        if position:
            yield "\nAnother GR was listed under the same code:\n"
        yield _wrapped(record.title or "(no title)")
        yield ""
        yield from _facts(record, row)
        yield from _extracted(row["facts"])
        yield "\nRead it"
        yield from _places(record, row)
        yield "\nHistory"
        yield from _history(record, [*map(Change.model_validate, row["changes"])])
        yield "\nCite it"
        yield _wrapped(row["citation"], "  ", break_long_words=False)  # it ends with an address


def _text(row: dict[str, Any]) -> Iterator[str]:
    if row.get("text"):
        yield f"{row['unique_code']}, as a machine read it. The PDF is the authority."
        if "imported" in row["read"]:
            yield _credit("Imported pages", row)
        yield from _pages(row["text"], row["read"])
    if row.get("english"):
        yield f"{row['unique_code']}, as a machine translated it, with errors. The PDF is the authority."
        yield _credit("Translation", row)
        yield from _pages(row["english"], [""] * len(row["english"]))


def _credit(what: str, row: dict[str, Any]) -> str:
    return f"{what}: {row['credit']}, {row['origin']} ({row['licence']} licence)."


def _pages(pages: list[str], methods: list[str]) -> Iterator[str]:
    for number, (page, method) in enumerate(zip(pages, methods, strict=True), start=1):
        yield f"\n--- Page {number} of {len(pages)} ---"
        if method in _BY_OCR:
            yield _BY_OCR[method]
        yield page or "(This page is empty, or has not been read.)"


def _extracted(facts: dict[str, Any] | None) -> Iterator[str]:
    if not facts:
        return
    yield "\nFrom the PDF, as a machine read it"
    unread = facts["read"].count("unreadable")
    pages = str(facts["pages"] or "")
    if unread:
        pages += f", of which {unread} could not be read"
    lines = [("Not read", facts["error"]), ("Subject", facts["subject"]), ("Number", facts["number"])]
    lines += [("Kind", facts["corrigendum"] and "Corrigendum"), ("Imported", facts["origin"])]
    lines += [("OCR", facts["from_ocr"] and "It may have misread the figures in the number and the dates.")]
    lines += [("Pages", pages), *(("Signed by", _signature(each)) for each in facts["signatures"])]
    lines += [("Cites", _cited(cited)) for cited in facts["cites"]]
    lines += [("Cited by", f"{gr['unique_code']}: {gr['title']}") for gr in facts["cited_by"]]
    yield from (_labelled(label, text) for label, text in dict.fromkeys(lines) if text)


def _cited(cited: dict[str, Any]) -> str:
    if cited["candidates"]:
        return f"Perhaps {' or '.join(cited['candidates'])}: {cited['text']}"
    if cited["unique_code"]:
        return f"{cited['unique_code']}: {cited['text']}"
    return str(cited["text"])


def _signature(signature: dict[str, Any]) -> str:
    who = ", ".join(filter(None, (signature["signer"] or "an unnamed signer", signature["time"])))
    extent = "the whole file" if signature["covers_whole_file"] else "only a part of the file"
    return f"{who} (covers {extent}; validity not checked)"


def _facts(record: GRInfo, row: dict[str, Any]) -> Iterator[str]:
    yield _labelled("Code", row["unique_code"])
    yield _labelled("Date", str(record.gr_date or "unknown"))
    yield _labelled(
        record.conventions.worded("Department"), f"{row['department_name']} ({record.department})"
    )
    yield _labelled("State", record.state.value)
    for stage in STAGES:
        error = record.result(stage).error
        if error:
            yield _labelled("Last error", f"{stage}: {error}")
    for number, version in enumerate(record.versions, start=1):
        if version.sha256:
            label = f"Version {number}" if len(record.versions) > 1 else (record.file_type or "pdf").upper()
            yield _labelled(label, f"{readable_size(version.size or 0)}, SHA-256 {version.sha256[:16]}...")


def _places(record: GRInfo, row: dict[str, Any]) -> Iterator[str]:
    for place in row["places"]:
        remark = ""
        if place["version"] is None and row["gone"]:
            remark = f" ({row['gone']})"
        if place["version"] is not None and len(record.versions) > 1:
            remark = f" (version {place['version']})"
        yield f"  {record.conventions.worded(place['place'])}{remark}"
        yield f"    {one_line(place['address'])}"  # never broken, so that it can be clicked
    if all(place["version"] is None for place in row["places"]):
        yield record.conventions.worded("  No copy of the PDF is recorded.")


def _history(record: GRInfo, changes: list[Change]) -> Iterator[str]:
    logged = {change.after.get("url") for change in changes}
    story = [(record.first_seen_crawl_date, record.conventions.worded("Found on the portal."), "")]
    story += [
        (r.seen_on, f"Listed at a {'second' if r.alongside else 'new'} address.", r.url)
        for r in record.revisions
        if r.url not in logged
    ]
    story += [(c.date, f"{c.kind.capitalize()}. {meaning(c)}", c.after.get("url") or "") for c in changes]
    if record.last_seen_crawl_date > record.first_seen_crawl_date:
        story.append((record.last_seen_crawl_date, "Last seen by a monthly crawl.", ""))
    for day, text, address in sorted(story, key=lambda moment: moment[0]):
        yield _labelled(str(day), text)
        if address:
            yield f"    {one_line(address)}"


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def _labelled(label: str, text: str) -> str:
    return _wrapped(text, f"  {label}".ljust(_LABEL_WIDTH))


def _wrapped(text: str, lead: str = "", *, break_long_words: bool = True) -> str:
    """Lines are broken only on a terminal, so that grep finds a whole title."""
    text = one_line(text).strip()
    if not sys.stdout.isatty():
        return lead + text
    width, indent = max(shutil.get_terminal_size().columns, 40) - 1, " " * len(lead)
    return textwrap.fill(
        text,
        width,
        initial_indent=lead,
        subsequent_indent=indent,
        break_on_hyphens=False,
        break_long_words=break_long_words,
    )


PAGES = {"search": search_page, "show": show_page, "changes": changes_page}
