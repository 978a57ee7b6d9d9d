"""An archive with a text for every GR, made from one that has some.

A GR without a text gets the title, facts and both texts of one that has them. Copies alone would add no
words, so in the k-th copy a share of k ** -0.3 of the words that only that GR has is spelt anew. The
vocabulary then grows as about the 0.7th power of the number of GRs.
"""

import random
from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import groupby

from gr_pipeline.ledger.facts import Facts, FactsStore
from gr_pipeline.ledger.record import GRInfo
from gr_pipeline.ledger.year_files import Ledger
from gr_pipeline.text.store import TextRow, TextStore
from gr_pipeline.text.writer import TextWriter
from gr_pipeline.workspace.folders import Workspace

_THEN = datetime(2026, 8, 23, tzinfo=UTC)


@dataclass
class Sample:
    title: str
    facts: Facts
    languages: list[list[str]]  # the pages of each
    rare: list[str]


def read_samples(workspace: Workspace) -> list[Sample]:
    samples, store, grs_with = [], TextStore(workspace), Counter()
    for record, facts in FactsStore(workspace.facts).beside(Ledger(workspace.ledger)):
        text = facts and store.of(facts)
        if text:
            samples.append(Sample(record.title, facts, [text.texts, list(text.english)], []))
            grs_with.update(_words(samples[-1]))
    for sample in samples:
        sample.rare = sorted(word for word in _words(sample) if grs_with[word] == 1 and len(word) > 3)
    return samples


def _words(sample: Sample) -> set[str]:
    return {word for pages in sample.languages for page in pages for word in page.split()}


def write_archive(
    source: Workspace, target: Workspace, samples: list[Sample], held_back: int
) -> list[GRInfo]:
    """Gives the newest `held_back` GRs, which are left out, for `add`."""
    records = sorted(Ledger(source.ledger), key=lambda record: (record.partition, record.unique_code))
    target.ledger.mkdir(parents=True)
    add(target, records[:-held_back], samples, first=0)
    return records[-held_back:]


def add(workspace: Workspace, records: list[GRInfo], samples: list[Sample], first: int) -> None:
    writer, chance = TextWriter(workspace, _THEN, f"made-{first}"), random.Random(first)
    for year, of_year in groupby(enumerate(records, first), key=lambda pair: pair[1].partition):
        with (workspace.ledger / f"{year}.jsonl").open("ab") as ledger:
            for place, record in of_year:
                copy, which = divmod(place, len(samples))
                sample = samples[which]
                ledger.write(record.with_changes(title=sample.title).to_line() + b"\n")
                marathi, english = _respelt(sample, copy, chance)
                own = {"unique_code": record.unique_code, "sha256": "", "origin": "made"}
                row = TextRow(**own, read=list(sample.facts.read), text=marathi, english=english)
                writer.add(year, sample.facts.model_copy(update=own), row)
        writer.save()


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
