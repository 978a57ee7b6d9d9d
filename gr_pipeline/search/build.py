"""Builds the index from the years' tables and the texts. Only what is new is analysed."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from itertools import groupby, pairwise
from pathlib import Path

from pydantic_core import to_json

from gr_pipeline.context import Context
from gr_pipeline.ledger.crawl_state import Progress
from gr_pipeline.ledger.record import UNKNOWN_PARTITION
from gr_pipeline.search import index
from gr_pipeline.search.analyser import analysed, form_of, term_of
from gr_pipeline.search.index import EPOCH, encoded, write_packed
from gr_pipeline.search.merge import Merger
from gr_pipeline.search.parts import Part, TextParts, analyse_headings
from gr_pipeline.search.progress import step
from gr_pipeline.search.years import Amendments, Listed, Years
from gr_pipeline.text.store import TextStore

_MOST_IN_A_BYTE = 255


def build_index(context: Context, years: Years, amendments: Amendments, cache: Path) -> None:
    """Write the index into the cache, which also keeps the parts."""
    folder = cache / "index"
    with step(context, "index: titles", len(years.names())) as progress:
        grs, parts = _headings(context, years, amendments, cache / "headings", progress)
    texts = TextParts(cache, TextStore(context.workspace))
    with step(context, "index: texts") as progress:
        parts += texts.update(grs, progress)
    with step(context, "index: merging", 2) as progress:
        summary = _write_rows(grs, amendments, texts.addresses, folder)
        total = len(grs)
        del grs
        for remembered in (analysed, term_of, form_of):  # the merge needs the room
            remembered.cache_clear()
        progress.done += 1
        summary |= Merger(parts, total, folder).write()
    write_packed(folder / "summary.gz", encoded(summary))


def _headings(
    context: Context, years: Years, amendments: Amendments, folder: Path, progress: Progress
) -> tuple[list[Listed], list[Part]]:
    """Every GR in the order of its rank, and a part for each year."""
    by_code: dict[str, Listed] = {}
    of_parts: dict[Path, list[Listed]] = {}
    for name in years.names():
        digest, stored = years.listed(name)
        listed = list(map(amendments.applied, stored))
        amended = [gr for gr, before in zip(listed, stored, strict=True) if gr != before]
        path = folder / f"{hashlib.sha256(to_json([digest, amended])).hexdigest()[:16]}.npz"
        if not path.exists():
            analyse_headings(listed, context.conventions, path)
        if any(gr.unique_code in by_code for gr in listed):
            years.check_ledger()
        for gr in listed:
            by_code.setdefault(gr.unique_code, gr)
        of_parts[path] = listed
        progress.done += 1
    for path in set(folder.glob("*")) - set(of_parts):
        path.unlink()
    grs = sorted(by_code.values(), reverse=True)
    ranks = {(gr.year, gr.unique_code): rank for rank, gr in enumerate(grs)}
    return grs, [
        Part(path, [ranks.get((gr.year, gr.unique_code), -1) for gr in listed])
        for path, listed in of_parts.items()
        if listed
    ]


def _write_rows(
    grs: Sequence[Listed], amendments: Amendments, texts: Mapping[int, tuple[str, int]], folder: Path
) -> dict[str, object]:
    """Also writes the files with a byte for each GR. Gives what the summary says of the GRs."""
    (folder / "rows").mkdir(parents=True)
    size = index.ROWS_A_FILE
    for start in range(0, len(grs), size):
        some = enumerate(grs[start : start + size], start)
        rows = [_row(gr, amendments, texts.get(rank)) for rank, gr in some]
        write_packed(folder / f"rows/{start // size}.gz", encoded(rows), level=4)
    write_packed(folder / "cited.gz", bytes(_times_cited(grs)))
    departments = [code for code, _ in Counter(gr.department for gr in grs).most_common(_MOST_IN_A_BYTE)]
    places = {code: place for place, code in enumerate(departments)}
    write_packed(folder / "departments.gz", bytes(places.get(gr.department, _MOST_IN_A_BYTE) for gr in grs))
    days = Counter(gr.day for gr in grs if gr.day)
    ages = [EPOCH - date.fromisoformat(day).toordinal() for day in days]
    return {
        "total": len(grs),
        "with_text": len(texts),
        "text_elsewhere": sum(bool(gr.text_places) for gr in grs) - len(texts),
        "rows_a_file": size,
        "departments": departments,
        "years": list(_years(grs)),
        "day_gaps": [age - before for before, age in pairwise([0, *ages])],
        "day_counts": list(days.values()),
    }


def _row(gr: Listed, amendments: Amendments, text: tuple[str, int] | None) -> dict[str, object]:
    row: dict[str, object] = {"code": gr.key, "title": gr.title, "department": gr.department}
    if gr.unique_code != gr.key or gr.year != (gr.day[:4] or UNKNOWN_PARTITION):
        row["stored"] = gr.year, gr.unique_code
    optional = (
        ("department_name", gr.department_name),
        ("date", gr.day),
        ("subject", gr.subject),
        ("number", gr.number),
        ("gone", amendments.gone.get(gr.key)),
        ("withheld", gr.key in amendments.withheld),
        ("text", text),
    )
    for name, value in optional:
        if value:
            row[name] = value
    return row


def _times_cited(grs: Sequence[Listed]) -> Iterator[int]:
    """A citation counts if exactly one GR has its number and date."""
    named = Counter(gr.citation for gr in grs)
    cited = Counter(cited for gr in grs for cited in gr.cites if cited != gr.citation)
    for gr in grs:
        if named[gr.citation] == 1:
            yield min(cited[gr.citation], _MOST_IN_A_BYTE)
        else:
            yield 0


def _years(grs: Sequence[Listed]) -> Iterator[tuple[str, int, int]]:
    """Each year with its first rank, and the rank after its last."""
    start = 0
    for year, of_year in groupby(gr.day[:4] or UNKNOWN_PARTITION for gr in grs):
        end = start + len(list(of_year))
        yield year, start, end
        start = end
