"""Analyses the headings of a year, or the texts of some GRs, and keeps the postings for later builds."""

import hashlib
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic_core import from_json, to_json

from gr_pipeline.files import write_if_changed
from gr_pipeline.ledger.crawl_state import Progress
from gr_pipeline.ledger.facts import TextPlace
from gr_pipeline.ledger.source import Source
from gr_pipeline.search.analyser import spelled
from gr_pipeline.search.index import TEXTS_A_FILE, encoded, reading, write_packed
from gr_pipeline.search.postings import BODY, HEADING, LABEL, Collector
from gr_pipeline.search.private import hide_private_numbers
from gr_pipeline.search.query import bare_code, number_terms
from gr_pipeline.search.years import Listed
from gr_pipeline.text.store import GrText, TextStore

TEXTS_A_PART = 2048


@dataclass(frozen=True)
class Part:
    """A file of postings, and the rank of the GR at each of its places: -1 for one that is left out."""

    path: Path
    ranks: Sequence[int]


def analyse_headings(grs: Sequence[Listed], rules: Source, path: Path) -> None:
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
    collector.postings().save(path)


class TextParts:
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
        missing = list(wanted)
        for start in range(0, len(missing), TEXTS_A_PART):
            texts = missing[start : start + TEXTS_A_PART]
            # Like texts side by side pack a tenth smaller.
            texts.sort(key=lambda text: (grs[wanted[text]].department, grs[wanted[text]].title))
            parts[self._analyse(texts, progress)] = [wanted[text] for text in texts]
        for name, ranks in parts.items():
            for place, rank in enumerate(ranks):
                self.addresses[rank] = f"{name}/{place // TEXTS_A_FILE}", place % TEXTS_A_FILE
        return [Part(self._parts / f"{name}.npz", ranks) for name, ranks in parts.items()]

    def _analyse(self, texts: list[str], progress: Progress) -> str:
        """Gives the part's name, which depends on its content, since browsers keep its files."""
        collector, digest, draft = Collector(), hashlib.sha256(to_json(texts)), self.texts / "draft"
        draft.mkdir(parents=True)
        for start in range(0, len(texts), TEXTS_A_FILE):
            some = texts[start : start + TEXTS_A_FILE]
            block = _block([self._read(text) for text in some])
            for language in ("texts", "english"):
                for place, text in enumerate(block[language], start):
                    collector.add(place, BODY, text)
            progress.done += len(some)
            content = encoded(block)
            digest.update(content)
            write_packed(draft / f"{start // TEXTS_A_FILE}.gz", content)
        name = digest.hexdigest()[:10]
        draft.rename(self.texts / name)
        collector.postings().save(self._parts / f"{name}.npz")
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


def _block(texts: list[GrText]) -> dict[str, list[Any]]:
    """The content of a file of texts. Each language stands together, which packs a tenth smaller."""
    return {
        "texts": [_joined(text.texts) for text in texts],
        "english": [_joined(text.english) for text in texts],
        "about": [
            {
                "read": [page.read for page in text.pages],
                "origin": text.origin,
                "licence": text.licence,
                "credit": text.credit,
            }
            for text in texts
        ],
    }


def _joined(pages: Sequence[str]) -> str:
    return hide_private_numbers("\f".join(page.replace("\f", "\n") for page in pages))
