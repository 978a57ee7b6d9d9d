"""The PDFs that backfill has on disk only until the dataset holds them."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from gr_pipeline.domain.paths import pdf_path
from gr_pipeline.domain.versions import versions_of, wanted_versions
from gr_pipeline.runtime.session import Session
from gr_pipeline.storage import pdf_files

_LOCKS = 1024


class BorrowedPdfs:
    """Knows which files this run fetched, so that it removes those and never one that was here before."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._paths: set[str] = set()
        self._locks = [threading.Lock() for _ in range(_LOCKS)]

    @contextmanager
    def fetching(self, key: str) -> Iterator[None]:
        """Within this, no other stage fetches or removes the GR's files."""
        with self._locks[hash(key) % _LOCKS]:
            before = self._here(key)
            try:
                yield
            finally:
                self._paths |= self._here(key) - before

    def give_back(self, key: str) -> int:
        """Remove the GR's borrowed files that are verified on the Hub, and return how many."""
        with self._locks[hash(key) % _LOCKS]:
            versions = () if self._session.options.keep else versions_of(self._session.ledger.get(key))
            safe = self._paths.intersection(it.home_path for it in versions if "hub" in it.verified)
            for path in safe:
                self._session.workspace.file(path).unlink(missing_ok=True)
            self._paths -= safe
        return len(safe)

    def _here(self, key: str) -> set[str]:
        record = self._session.ledger.get(key)
        named = {pdf_path(record), *(version.recorded_path for version in wanted_versions(record))}
        return {path for path in named if path and pdf_files.is_here(self._session.workspace, path)}
