"""Receiving a file from a holder or from the source, with what is needed to judge it."""

import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from gr_pipeline.errors import RecordFault
from gr_pipeline.ledger.paths import Fingerprint
from gr_pipeline.ledger.record import GRInfo
from gr_pipeline.ledger.source import conventions_of
from gr_pipeline.ledger.transfer import Origin, Receiver
from gr_pipeline.workspace import pdf_files
from gr_pipeline.workspace.partial import PartFile

Fetch = Callable[[str, Receiver], Origin]


@dataclass(frozen=True)
class Received:
    """A whole file that has arrived, and is not yet believed."""

    path: Path
    prints: Fingerprint
    origin: Origin


@dataclass(frozen=True)
class Offer:
    """An address that may give a version's bytes."""

    address: str
    stands_for: str  # the source's address of these bytes
    is_listed: Callable[[Received], bool] = lambda _: False  # whether its holder lists that checksum for it


class _Glimpse:
    """Takes the start of a download, and ends it there."""

    class Seen(Exception):
        pass

    def origin(self) -> Origin:
        return Origin()

    def write(self, _origin: Origin, _blocks: object) -> None:
        raise self.Seen

    def discard(self) -> None:
        pass


def is_served(fetch: Fetch, address: str) -> bool:
    """Whether an address gives a file, which is not downloaded."""
    try:
        with suppress(_Glimpse.Seen):
            fetch(address, _Glimpse())
    except RecordFault:
        return False
    return True


def peek(fetch: Fetch, url: str, of: GRInfo | None = None, *, whole: bool = True) -> Fingerprint:
    """The hashes of what an address gives. Nothing is kept. With `whole`, anything but a whole file raises.

    The record that it is `of` says what type and size the file may have; by default, those of a GR's PDF.
    """
    rules, ending = conventions_of(), "pdf"
    if of:
        rules, ending = of.conventions, of.ending
    with tempfile.TemporaryDirectory() as folder:
        part = PartFile(Path(folder) / "peek", "remote", rules.largest_file)
        fetch(url, part)
        if whole:
            pdf_files.check_whole(part.path, ending, rules)
        return pdf_files.fingerprint(part.path)
