"""Builds the index from the years' tables and the texts.

The headings of a year, or the texts of some GRs, are analysed into a part. Parts are kept for later builds,
so only what is new is analysed.
"""

import hashlib
import shutil
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from itertools import groupby, pairwise
from pathlib import Path

from pydantic_core import from_json, to_json

from gr_pipeline.context import Context
from gr_pipeline.files import write_if_changed
from gr_pipeline.ledger.crawl_state import Progress
from gr_pipeline.ledger.facts import TextPlace
from gr_pipeline.ledger.record import UNKNOWN_PARTITION
from gr_pipeline.ledger.source import Source
from gr_pipeline.search.analyser import spelled
from gr_pipeline.search.index import EPOCH, ROWS_A_FILE, TEXTS_A_FILE, encoded, reading, write_packed
from gr_pipeline.search.merge import Merger, Part
from gr_pipeline.search.postings import BODY, HEADING, LABEL, Collector, Vocabulary
from gr_pipeline.search.private import hide_private_numbers
from gr_pipeline.search.progress import step
from gr_pipeline.search.query import bare_code, number_terms
from gr_pipeline.search.years import Amendments, Listed, Years
from gr_pipeline.text.store import GrText, TextStore

TEXTS_A_PART = 2048
_MOST_PIECES = 2_000_000  # in a vocabulary, which then takes about 500 MiB
_MOST_IN_A_BYTE = 255


def build_index(context: Context, years: Years, amendments: Amendments, cache: Path) -> None:
    """Write the index into the cache, which also keeps the parts."""
    folder = cache / "index"
    with step(context, "index: titles", len(years.names())) as progress:
        grs, parts = _headings(context, years, amendments, cache / "headings", progress)
    texts = _TextParts(cache, TextStore(context.workspace))
    with step(context, "index: texts") as progress:
        parts += texts.update(grs, progress)
    with step(context, "index: merging", 2) as progress:
        _write_rows(grs, amendments, texts.addresses, folder / "rows")
        summary = _describe(grs, len(texts.addresses), folder)
        total = len(grs)
        del grs
        progress.done += 1
        summary |= Merger(parts, total, folder).write()
    write_packed(folder / "summary.gz", encoded(summary))


def _headings(
    context: Context, years: Years, amendments: Amendments, folder: Path, progress: Progress
) -> tuple[list[Listed], list[Part]]:
    """Every GR in the order of its rank, and a part for each year."""
    by_code: dict[str, Listed] = {}
    of_parts: dict[Path, list[Listed]] = {}
    vocabulary = Vocabulary()
    for name in years.names():
        digest, stored = years.listed(name)
        listed = list(map(amendments.applied, stored))
        amended = [gr for gr, before in zip(listed, stored, strict=True) if gr != before]
        path = folder / f"{hashlib.sha256(to_json([digest, amended])).hexdigest()[:16]}.npz"
        if not path.exists():
            _collect_headings(listed, context.conventions).postings(vocabulary).save(path)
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
) -> None:
    """A note has each file's digest, and only the files that have changed are written."""
    folder.mkdir(parents=True, exist_ok=True)
    note, before, digests = folder / "digests", set(), []
    if note.exists():
        before = set(note.read_bytes().split())
        note.unlink()  # so that no kill leaves it beside other files
    oldest_first, stale = range(len(grs))[::-1], {path.name for path in folder.iterdir()}
    for number, start in enumerate(range(0, len(grs), ROWS_A_FILE)):
        ranks, name = oldest_first[start : start + ROWS_A_FILE], f"{number}.gz"
        rows = [_row(grs[rank], amendments, texts.get(rank)) for rank in ranks]
        digests.append(hashlib.sha256(to_json([name, rows])).hexdigest().encode())
        if digests[-1] not in before or name not in stale:
            write_packed(folder / name, encoded(rows))
        stale.discard(name)
    for name in stale:
        (folder / name).unlink()
    write_if_changed(note, b"\n".join(digests))


def _describe(grs: Sequence[Listed], with_text: int, folder: Path) -> dict[str, object]:
    """Write the files with a byte for each GR, and give what the summary says of the GRs."""
    write_packed(folder / "cited.gz", bytes(_times_cited(grs)))
    departments = [code for code, _ in Counter(gr.department for gr in grs).most_common(_MOST_IN_A_BYTE)]
    places = {code: place for place, code in enumerate(departments)}
    write_packed(folder / "departments.gz", bytes(places.get(gr.department, _MOST_IN_A_BYTE) for gr in grs))
    days = Counter(gr.day for gr in grs if gr.day)
    ages = [EPOCH - date.fromisoformat(day).toordinal() for day in days]
    return {
        "total": len(grs),
        "with_text": with_text,
        "text_elsewhere": sum(bool(gr.text_places) for gr in grs) - with_text,
        "rows_a_file": ROWS_A_FILE,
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


def _collect_headings(grs: Sequence[Listed], rules: Source) -> Collector:
    """Titles, subjects, numbers, codes and departments."""
    collector, translated = Collector(), rules.names.translated_departments.values()
    for place, gr in enumerate(grs):
        collector.add(place, HEADING, gr.title)
        collector.add(place, HEADING, gr.subject)
        names = [rules.department_name(gr.department, ""), *(it.get(gr.department, "") for it in translated)]
        collector.add(place, LABEL, " ".join([gr.number, *names, gr.former_title]))
        collector.add_term(place, f"@{gr.department}")
        for code in {gr.key, gr.base_key}:
            collector.add_term(place, f"#{bare_code(spelled(code))}")
        for term in number_terms(spelled(gr.number.replace(",", " "))):
            collector.add_term(place, term)
    return collector


class _TextParts:
    """The analysed texts. A part is kept for as long as all its texts are current."""

    def __init__(self, folder: Path, store: TextStore) -> None:
        self._parts, self.texts, self._store = folder / "bodies", folder / "text", store
        self.addresses: dict[int, tuple[str, int]] = {}  # by rank: a text's file, and its place there

    def update(self, grs: Sequence[Listed], progress: Progress) -> list[Part]:
        """Analyse the texts that no part has. `grs` are in the order of their ranks."""
        here = self._store.files()
        wanted: dict[str, int] = {}
        for rank, gr in enumerate(grs):
            places = [place for place in gr.text_places if place[0] in here]
            if places:
                wanted[to_json(places).decode()] = rank
        parts = {}
        for path in sorted(self._parts.glob("*.json")):
            with reading(path):
                texts = from_json(path.read_bytes())
            if all(text in wanted for text in texts):
                parts[path.stem] = [wanted.pop(text) for text in texts]
        self._remove_all_but(set(parts))
        progress.total = len(wanted)
        missing, vocabulary = list(wanted), Vocabulary()
        for start in range(0, len(missing), TEXTS_A_PART):
            texts = missing[start : start + TEXTS_A_PART]
            # Like texts side by side pack a tenth smaller.
            texts.sort(key=lambda text: (grs[wanted[text]].department, grs[wanted[text]].title))
            if len(vocabulary) > _MOST_PIECES:
                vocabulary = Vocabulary()
            parts[self._analyse(texts, vocabulary, progress)] = [wanted[text] for text in texts]
        for name, ranks in parts.items():
            for place, rank in enumerate(ranks):
                self.addresses[rank] = f"{name}/{place // TEXTS_A_FILE}", place % TEXTS_A_FILE
        return [Part(self._parts / f"{name}.npz", ranks) for name, ranks in parts.items()]

    def _analyse(self, texts: list[str], vocabulary: Vocabulary, progress: Progress) -> str:
        """Gives the part's name, which depends on its content, since browsers keep its files."""
        collector, digest, draft = Collector(), hashlib.sha256(to_json(texts)), self.texts / "draft"
        draft.mkdir(parents=True)
        for start in range(0, len(texts), TEXTS_A_FILE):
            some = [self._read(text) for text in texts[start : start + TEXTS_A_FILE]]
            originals = [_joined(text.texts) for text in some]
            translations = [_joined(text.english) for text in some]
            for language in (originals, translations):
                for place, text in enumerate(language, start):
                    collector.add(place, BODY, text)
            progress.done += len(some)
            # Each language stands together, which packs a tenth smaller.
            content = b"\n".join(map(encoded, [*originals, *translations, *map(_about, some)]))
            digest.update(content)
            write_packed(draft / f"{start // TEXTS_A_FILE}.gz", content)
        name = digest.hexdigest()[:10]
        draft.rename(self.texts / name)
        collector.postings(vocabulary).save(self._parts / f"{name}.npz")
        write_if_changed(self._parts / f"{name}.json", to_json(texts))  # last: it says that the part is whole
        return name

    def _read(self, places: str) -> GrText:
        return self._store.at([TextPlace(*place) for place in from_json(places)]) or GrText(())

    def _remove_all_but(self, names: set[str]) -> None:
        for path in sorted(self._parts.glob("*")):  # a part's list goes before its other files
            if path.stem not in names:
                path.unlink()
        for path in self.texts.glob("*"):
            if path.name not in names:
                shutil.rmtree(path)


def _about(text: GrText) -> dict[str, object]:
    read = [page.read for page in text.pages]
    return {"read": read, "origin": text.origin, "licence": text.licence, "credit": text.credit}


def _joined(pages: Sequence[str]) -> str:
    return hide_private_numbers("\f".join(page.replace("\f", "\n") for page in pages))
