"""Finds GRs by words or by code, in one quick pass over the ledger and the facts."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from gr_pipeline.domain.conventions import Conventions
from gr_pipeline.domain.facts import Facts, current_facts
from gr_pipeline.domain.listing import plain_path
from gr_pipeline.domain.record import UNKNOWN_PARTITION, GRInfo
from gr_pipeline.domain.text import fold
from gr_pipeline.reading.query import BETWEEN_FIELDS, Query
from gr_pipeline.storage.facts import FactsStore, Heading
from gr_pipeline.storage.ledger import Ledger
from gr_pipeline.storage.skim import LedgerSkimmer
from gr_pipeline.storage.workspace import Workspace

_MOST_TEXTS_KEPT = 100_000
_SHORTEST_SURE_CODE = 16


@dataclass(slots=True)
class Hit:
    """A GR that matches, and the subject and number of each of its PDFs."""

    record: GRInfo
    headings: list[Heading]

    @property
    def facts(self) -> Facts | None:
        """Without citations."""
        code = self.record.unique_code
        rows = [
            Facts(unique_code=code, sha256=its, subject=subject, number=number)
            for its, subject, number in self.headings
        ]
        return current_facts(self.record, rows)


class Finder:
    """Looks through one archive."""

    def __init__(self, workspace: Workspace) -> None:
        self._ledger, self._facts = Ledger(workspace.ledger), FactsStore(workspace.facts)
        self._rules = workspace.conventions
        self.seen: list[str] = []  # the first folded texts, to suggest words from
        self.passed_over = 0  # matches that were only counted

    def matching(self, query: Query, newest: int | None = None) -> Iterator[Hit]:
        """The GRs whose title, subject and number have the query between them, or whose code it is.

        They come in the ledger's order. With `newest`, the years are read backwards, and once they
        have given that many, the older matches are not parsed.
        """
        skimmer, named = LedgerSkimmer(self._ledger), _TypedCode(query.typed, self._rules)
        # The key rule drops Marathi letters, so it would take "सन 2013" for the code 2013.
        may_be_code = query.typed.isascii() or len(named.key) >= _SHORTEST_SURE_CODE

        def choose(
            headings: dict[str, list[Heading]], has_enough: bool, codes: list[str], titles: list[str]
        ) -> list[int]:
            texts, places = list(map(fold, titles)), named.among(codes) if may_be_code else []
            for place, code in enumerate(codes if headings else ()):
                for _, subject, number in headings.get(code, ()):
                    heading = f" {BETWEEN_FIELDS} {subject or ''} {BETWEEN_FIELDS} {number or ''}"
                    if query.may_use(heading):
                        texts[place] += fold(heading)
                    if query.is_number(number):
                        places.append(place)
            self.seen += texts if len(self.seen) < _MOST_TEXTS_KEPT else ()
            places = sorted({*places, *query.matching(texts)})
            self.passed_over += len(places) if has_enough else 0
            return [] if has_enough else places

        files, given = self._ledger.files(), 0
        if newest is not None:
            files.sort(key=lambda path: (path.stem != UNKNOWN_PARTITION, path.stem), reverse=True)
        for path in files:
            headings, has_enough = self._facts.headings(path.stem), newest is not None and given >= newest
            for record in skimmer.rows(path, partial(choose, headings, has_enough)):
                given += 1
                yield Hit(record, headings.get(record.unique_code, []))

    def with_code(self, typed: str) -> list[GRInfo]:
        """The GRs under a code, the named one first. Failing that, those at an address or file name."""
        skimmer, named = LedgerSkimmer(self._ledger), _TypedCode(typed, self._rules)
        address = plain_path(typed.strip().partition("?")[0].partition("#")[0])
        found = [
            record
            for path in self._ledger.files()
            for record in skimmer.rows(path, named.among, titles=False)
        ]
        if not found and ("/" in address or address.endswith(".pdf")):  # some old addresses hold no code
            found = [record for record in self._ledger if _is_at(record, address)]
        return sorted(
            found,
            key=lambda gr: ("/" in address and not _is_at(gr, address), gr.key != named.key, gr.unique_code),
        )


class _TypedCode:
    def __init__(self, typed: str, rules: Conventions) -> None:
        self.key, self._base_of = rules.chosen_key(typed), rules.stored_base
        self._bases = {rules.stored_base(self.key), rules.stored_base(typed.strip())}

    def among(self, codes: list[str], _titles: object = None) -> list[int]:
        """The places of the codes that have its base."""
        bases, joined = self._bases, "".join(codes)
        # Nearly every key is a plain number, and the test for that is much cheaper than the key rule.
        if joined.encode().isdigit() and bases.isdisjoint(codes):
            return []
        return [place for place, code in enumerate(codes) if code in bases or self._base_of(code) in bases]


def _is_at(record: GRInfo, address: str) -> bool:
    return any(plain_path(url).endswith(f"/{address.lstrip('/')}") for url in record.urls)
