"""The PDFs that backfill has on disk only until the dataset holds them."""

from collections.abc import Iterator
from contextlib import contextmanager

from gr_pipeline.ledger.paths import pdf_path
from gr_pipeline.ledger.versions import versions_of, wanted_versions
from gr_pipeline.run.session import Session
from gr_pipeline.workspace import pdf_files


class BorrowedPdfs:
    """Knows which files a stage fetched, so that it removes those and never one that was here before."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._paths: dict[str, set[str]] = {}  # by key

    @contextmanager
    def fetching(self, key: str) -> Iterator[None]:
        """Within this, no other stage fetches or removes the GR's files."""
        with self._session.ledger.lock_of(key):
            before = self._here(key)
            try:
                yield
            finally:
                if new := self._here(key) - before:
                    self._paths.setdefault(key, set()).update(new)

    def give_back(self, key: str) -> int:
        """Remove the GR's borrowed files that are verified on the Hub, and return how many."""
        with self._session.ledger.lock_of(key):
            versions = () if self._session.options.keep else versions_of(self._session.ledger.get(key))
            borrowed = self._paths.pop(key, set())
            safe = borrowed.intersection(it.home_path for it in versions if "hub" in it.verified)
            for path in safe:
                self._session.workspace.file(path).unlink(missing_ok=True)
            if borrowed - safe:
                self._paths[key] = borrowed - safe
        return len(safe)

    def give_back_all(self) -> None:
        for key in list(self._paths):
            self.give_back(key)

    def _here(self, key: str) -> set[str]:
        record = self._session.ledger.get(key)
        named = {pdf_path(record), *(version.recorded_path for version in wanted_versions(record))}
        return {path for path in named if path and pdf_files.is_here(self._session.workspace, path)}
