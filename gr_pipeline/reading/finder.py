"""Finds GRs by words or by code, in one quick pass over the ledger and the facts."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from gr_pipeline.ledger.facts import FactsStore, Heading
from gr_pipeline.ledger.listing import plain_path
from gr_pipeline.ledger.record import UNKNOWN_PARTITION, GRInfo
from gr_pipeline.ledger.skim import LedgerSkimmer
from gr_pipeline.ledger.source import Source
from gr_pipeline.ledger.year_files import Ledger
from gr_pipeline.reading.query import BETWEEN_FIELDS, Query
from gr_pipeline.values import fold
from gr_pipeline.workspace.folders import Workspace

_MOST_TEXTS_KEPT = 100_000
_SHORTEST_SURE_CODE = 16


class Finder:
    """Looks through one archive."""

    def __init__(self, workspace: Workspace) -> None:
        self._ledger, self._facts = Ledger(workspace.ledger), FactsStore(workspace.facts)
        self._rules = workspace.conventions
        self._seen: list[str] = []  # the first folded texts, to suggest words from
        self.passed_over = 0  # matches that were only counted

    def matching(self, query: Query, newest: int | None = None) -> Iterator[GRInfo]:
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
                    texts[place] += _folded(subject, number)
                    if query.is_number(number):
                        places.append(place)
            self._seen += texts if len(self._seen) < _MOST_TEXTS_KEPT else ()
            places = sorted({*places, *query.matching(texts)})
            self.passed_over += len(places) if has_enough else 0
            return [] if has_enough else places

        files, sieve, given = self._ledger.files(), query.sieve(), 0
        if newest is not None:
            files.sort(key=lambda path: (path.stem != UNKNOWN_PARTITION, path.stem), reverse=True)
        for path in files:
            headings, has_enough = defaultdict(list), newest is not None and given >= newest
            for heading in () if query.is_empty else self._facts.headings(path.stem, sieve.passing):
                headings[heading.unique_code].append(heading)
            for record in skimmer.rows(path, partial(choose, headings, has_enough)):
                given += 1
                yield record

    def suggestion(self, query: Query) -> str | None:
        """The query with its misspelt words put right. Call it after `matching` has found nothing."""
        if sieve := query.sieve_for_suggestions():
            for path in self._facts.files():
                self._seen += (
                    _folded(it.subject, it.number) for it in self._facts.headings(path.stem, sieve.passing)
                )
        return query.corrected(self._seen)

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


def _folded(subject: str | None, number: str | None) -> str:
    return fold(f" {BETWEEN_FIELDS} {subject or ''} {BETWEEN_FIELDS} {number or ''}")


class _TypedCode:
    def __init__(self, typed: str, rules: Source) -> None:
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
