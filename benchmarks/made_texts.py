"""An archive with a text for every GR, made from one that has some.

The GRs that have a text are dealt out again and again, each with its title, facts and both texts. Copies
alone would add no words, so in the k-th copy a share of k ** -0.3 of the words that only that GR has is
spelt anew. The vocabulary then grows as about the 0.7th power of the number of GRs. Within each deal, the
copies cite each other as the originals do.
"""

import random
from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import groupby

from gr_pipeline.ledger.facts import Cited, Facts, FactsStore, citation_key
from gr_pipeline.ledger.reader import Ledger
from gr_pipeline.ledger.record import GRInfo
from gr_pipeline.text.store import TextRow, TextStore, TextWriter
from gr_pipeline.workspace.folders import Workspace

_THEN = datetime(2026, 8, 23, tzinfo=UTC)


@dataclass
class Sample:
    record: GRInfo
    facts: Facts
    languages: list[list[str]]  # the pages of each
    rare: list[str]


class MadeArchive:
    """Call `add` with places in `records`, which are in the ledger's order."""

    def __init__(self, source: Workspace, target: Workspace) -> None:
        self.records = sorted(Ledger(source.ledger), key=lambda it: (it.partition, it.unique_code))
        self._target, self._samples = target, _read_samples(source)
        self._by_citation = {
            citation_key(sample.facts.number, str(sample.record.gr_date)): which
            for which, sample in enumerate(self._samples)
        }
        self._by_citation.pop(None, None)

    def add(self, places: range) -> None:
        ledger = self._target.ledger
        ledger.mkdir(parents=True, exist_ok=True)
        writer, chance = TextWriter(self._target, _THEN, f"made-{places.start}"), random.Random(places.start)
        for year, of_year in groupby(places, key=lambda place: self.records[place].partition):
            with (ledger / f"{year}.jsonl").open("ab") as lines:
                for place in of_year:
                    copy, which = divmod(place, len(self._samples))
                    record, sample = self.records[place], self._samples[which]
                    lines.write(record.with_changes(title=sample.record.title).to_line() + b"\n")
                    marathi, english = _respelt(sample, copy, chance)
                    own = {"unique_code": record.unique_code, "sha256": "", "origin": "made"}
                    row = TextRow(**own, read=list(sample.facts.read), text=marathi, english=english)
                    cites = tuple(self._redated(cited, copy) for cited in sample.facts.cites)
                    writer.add(year, sample.facts.model_copy(update=own | {"cites": cites}), row)
            writer.save()

    def _redated(self, cited: Cited, copy: int) -> Cited:
        """A citation of a sample, made to name that sample's copy."""
        which = self._by_citation.get(citation_key(cited.number, cited.date))
        if which is None:
            return cited
        place = min(copy * len(self._samples) + which, len(self.records) - 1)
        return cited.model_copy(update={"date": str(self.records[place].gr_date)})


def _read_samples(workspace: Workspace) -> list[Sample]:
    samples, store, grs_with = [], TextStore(workspace), Counter()
    for record, facts in FactsStore(workspace.facts).beside(Ledger(workspace.ledger)):
        text = facts and store.of(facts)
        if text:
            samples.append(Sample(record, facts, [text.texts, list(text.english)], []))
            grs_with.update(_words(samples[-1]))
    only_once = {word for word, grs in grs_with.items() if grs == 1 and len(word) > 3}
    for sample in samples:
        sample.rare = sorted(_words(sample) & only_once)
    return samples


def _words(sample: Sample) -> set[str]:
    return {word for pages in sample.languages for page in pages for word in page.split()}


def _respelt(sample: Sample, copy: int, chance: random.Random) -> list[list[str]]:
    chosen = [word for word in sample.rare if copy and chance.random() < (copy + 1) ** -0.3]
    text = "\1".join("\0".join(pages) for pages in sample.languages)
    for word in chosen:
        text = text.replace(word, _initial(word, copy) + word)
    return [pages.split("\0") for pages in text.split("\1")]


def _initial(word: str, copy: int) -> str:
    if word[0].isdecimal():
        return str(copy)
    if word.isascii():
        return "bdgkmnprst"[copy % 10]
    return "बदगकमनपरसत"[copy % 10]
