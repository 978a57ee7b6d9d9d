"""What the holders have in common: receiving a file, and the rules that hold for them all."""

import heapq
import tempfile
import zlib
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from functools import cached_property, partial
from pathlib import Path
from typing import ClassVar, Literal, NamedTuple, TypeVar

from gr_pipeline.errors import RecordFault, ServiceFailure
from gr_pipeline.ledger import paths
from gr_pipeline.ledger.holders import HolderName
from gr_pipeline.ledger.paths import Fingerprint
from gr_pipeline.ledger.reader import Ledger
from gr_pipeline.ledger.record import GRInfo, Wayback
from gr_pipeline.ledger.remote import Item, Origin, Receiver
from gr_pipeline.ledger.source import conventions_of
from gr_pipeline.ledger.versions import Version, current_version, versions_of, wanted_versions
from gr_pipeline.run.session import Session
from gr_pipeline.workspace import pdf_files
from gr_pipeline.workspace.pdf_files import PartFile

Fetch = Callable[[str, Receiver], Origin]
T = TypeVar("T")
_MOST_WITNESSES = 6
Verdict = Literal[
    "verified",
    "unverified",  # a file is there, and no checksum can show that it is the right one
    "pending",  # it was sent so lately that it need not show yet
    "unsynced",  # it is not there, and the row does not say that it is
    "missing",
    "mismatch",
    "blocked",  # sending it again would not help
]


REMOTE_REPAIR = "Run `gr-pipeline audit --remote --repair`."
UPLOADED_AGAIN = "the next weekly run or backfill uploads it"


class Explanation(NamedTuple):
    """What an audit says of one kind of fault."""

    cause: str
    remedy: str = REMOTE_REPAIR
    queued: str = ""  # what follows, if correcting the row is the whole repair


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


@dataclass(frozen=True, slots=True)
class Finding:
    """What a holder has shown of one version."""

    version: Version
    verdict: Verdict
    place: str
    fault: str = ""  # the kind of fault, where the verdict does not say enough
    item: Item | None = None
    capture: Wayback | None = None  # one that has our bytes, when the row's has not

    @property
    def is_present(self) -> bool:
        return self.verdict in ("verified", "unverified")

    @property
    def is_loss(self) -> bool:
        return self.verdict in ("missing", "mismatch")


class Holder(ABC):
    """A service that keeps copies. A subclass asks it, and this class decides what to believe."""

    name: ClassVar[HolderName]
    label: ClassVar[str]  # what its counters and its kinds of fault begin with
    explanations: ClassVar[Mapping[str, Explanation]]  # by kind of fault
    proof_counter: ClassVar[str] = "verified"
    rows_a_request: ClassVar[int] = 1
    requests_at_once: ClassVar[int] = 3
    time_to_appear: ClassVar[timedelta] = timedelta(days=2)  # a copy that is absent for longer is lost

    def __init__(self, session: Session) -> None:
        self._session, self._context = session, session.context
        self._just_shown: deque[Version] = deque(maxlen=2)

    @property
    def can_be_asked(self) -> bool:
        """Whether the archive uses this holder. Reading needs no credentials."""
        return self._context.wants(self.name)

    def is_known_to_have(self, version: Version) -> bool:
        return version.copy(self.name).is_claimed

    def to_check(self, record: GRInfo) -> list[Version]:
        """The versions that the holder should have, as far as the row says."""
        return [version for version in versions_of(record) if version.copy(self.name).is_claimed]

    def expect(self, records: Iterator[GRInfo]) -> None:  # noqa: B027
        """These rows are about to be asked for, which a holder may do in bulk."""

    @abstractmethod
    def offers(self, version: Version, *, search: bool) -> Iterator[Offer]:
        """The addresses that may give a version. With `search`, also those that the row does not name."""

    @abstractmethod
    def fetch(self, address: str, receiver: Receiver) -> Origin: ...

    def find(self, versions: Sequence[Version]) -> list[Finding]:
        """What the holder has of these versions."""
        if not versions:
            return []
        findings = self.witnessed(partial(self._look_patiently, versions), _lost_among)
        self._check_by_name([finding for finding in findings if finding.verdict == "missing"])
        shown = [it.version for it in findings if it.verdict == "verified" and not it.capture]
        self._just_shown.extend(shown)
        return findings

    def witnessed(self, ask: Callable[[], T], absent_in: Callable[[T], list[Version]]) -> T:
        """Absence needs a witness: the holder must show something that exists, and then say the same again.

        The second answer counts, since an outage may have ended in between.
        """
        answer = ask()
        absent = absent_in(answer)
        if not absent:
            return answer
        self._prove_that_it_serves(absent)
        return ask()

    def send(self, versions: Sequence[Version]) -> bool:
        """Give the holder these versions, and return whether it lacked any."""
        for version in versions:
            if not self._context.config.permits(version.record):
                raise ServiceFailure("not_permitted", "`licences` in archive.toml does not list its licence")
        return self._send(versions)

    def record(self, finding: Finding) -> None:
        """Tell the row: the day of a proof, or that a claim is withdrawn."""

        def corrected(row: GRInfo, at: datetime) -> GRInfo:
            version = current_version(finding.version, row)
            if version is None:
                return row
            return self._corrected(version, finding, at)

        self._session.change(finding.version.record.unique_code, corrected)

    def may_yet_appear(self, version: Version) -> bool:
        """Whether a copy that has never been seen was sent so lately that its absence proves nothing."""
        copy = version.copy(self.name)
        if copy.verified_on or not copy.sent_at:
            return False
        return abs(self._session.now() - copy.sent_at) < self.time_to_appear

    @abstractmethod
    def _look(self, versions: Sequence[Version]) -> list[Finding]:
        """What the holder answers, whether or not that is to be believed."""

    @abstractmethod
    def _send(self, versions: Sequence[Version]) -> bool: ...

    @abstractmethod
    def _shows_landmark(self) -> bool | None:
        """Whether it shows something that it always has. None for a holder that has no such thing."""

    def _check_by_name(self, missing: list[Finding]) -> None:  # noqa: B027
        """A listing may be short or stale. Raise if the holder, asked in another way, has any of these."""

    def _corrected(self, version: Version, finding: Finding, at: datetime) -> GRInfo:
        if finding.verdict == "verified":
            return version.with_copy(self.name, finding.place, at)
        if finding.is_loss:
            return version.without_copy(self.name, at, has_other_bytes=finding.verdict == "mismatch")
        return version.record

    def _look_patiently(self, versions: Sequence[Version]) -> list[Finding]:
        findings = []
        for finding in self._look(versions):
            if finding.is_loss and self.may_yet_appear(finding.version):
                finding = replace(finding, verdict="pending", fault="")
            findings.append(finding)
        return findings

    def _prove_that_it_serves(self, doubted: Sequence[Version]) -> None:
        landmark = self._shows_landmark()
        if landmark:
            return
        excluded = {(version.record.unique_code, version.number) for version in doubted}
        has_witnesses = False
        for witness in self._witnesses():
            if (witness.record.unique_code, witness.number) in excluded:
                continue
            has_witnesses = True
            with suppress(RecordFault, ServiceFailure):  # one that always fails must not silence the others
                if self._is_shown(witness):
                    return
        # In a new archive nothing is known to exist yet, so a copy that never arrived has no witness.
        if has_witnesses or landmark is False or any(it.copy(self.name).was_there for it in doubted):
            detail = f"{self.name} shows nothing that is known to exist either, so this proves nothing"
            raise ServiceFailure("all_copies_missing", detail)

    @cached_property
    def _known_copies(self) -> list[Version]:
        """The few that were verified last. Those of one day are spread over the ledger."""

        def rank(version: Version) -> tuple[date, int]:
            return version.copy(self.name).verified_on or date.min, zlib.crc32(version.record.key.encode())

        def once_there() -> Iterator[Version]:
            for record in Ledger(self._session.workspace.ledger):
                self._context.stop.check_signal()
                yield from (it for it in wanted_versions(record) if it.copy(self.name).was_there)

        return heapq.nlargest(_MOST_WITNESSES, once_there(), key=rank)

    def _witnesses(self) -> Iterator[Version]:
        yield from self._just_shown.copy()
        yield from self._known_copies

    def _is_shown(self, witness: Version) -> bool:
        return any(finding.is_present for finding in self._look([witness]))


def _lost_among(findings: list[Finding]) -> list[Version]:
    return [finding.version for finding in findings if finding.is_loss]


def free_name(wanted: str, sha256: str, is_taken: Callable[[str], bool]) -> str:
    """The name for our file: `wanted`, or one beside it if other bytes are there. Nothing is replaced."""
    for name in (wanted, paths.beside(wanted, sha256)):
        if not is_taken(name):
            return name
    raise RecordFault("name_taken", f"other bytes lie at {wanted} and at {name}; look at them by hand")


def kept_beside(holder: HolderName, theirs: str, ours: str) -> str:
    """The warning that goes with `free_name`."""
    return (
        f"{holder} has other bytes as {theirs}, which may be an earlier version. "
        f"They are kept, and ours are {ours}."
    )
