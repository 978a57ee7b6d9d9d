"""The dataset as a holder: a version lies at its path under `LFS/`, or beside it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from typing import ClassVar

from gr_pipeline.errors import Failure, StopStage
from gr_pipeline.holders.base import Explanation, Finding, Holder, Offer, Received, peek
from gr_pipeline.holders.clients import hub_client
from gr_pipeline.holders.hub.editor import DatasetEditor, LfsSync, OutgoingFile, check_that_it_lacks
from gr_pipeline.ledger import paths
from gr_pipeline.ledger.record import GRInfo
from gr_pipeline.ledger.remote import PATHS_PER_REQUEST, HubFile, Origin, Receiver
from gr_pipeline.ledger.versions import Version, versions_of
from gr_pipeline.result import Result
from gr_pipeline.run.session import Session

BATCH = 500  # PDFs in one commit; about 400 MB


class DatasetHolder(Holder):
    """The PDFs in the Hugging Face dataset."""

    name = "hub"
    label = "hub"
    explanations: ClassVar = {
        "hub_missing": Explanation("is no longer in the dataset"),
        "hub_mismatch": Explanation("has other bytes in the dataset"),
    }
    proof_counter = "confirmed_on_hub"
    rows_a_request = PATHS_PER_REQUEST
    requests_at_once = 1
    time_to_appear = timedelta(0)

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.sent = Result(command="sync")  # the counters and errors of what this object has sent

    @property
    def can_be_asked(self) -> bool:
        return self._context.has(self.name)

    def to_check(self, record: GRInfo) -> list[Version]:
        """A sync records no claim, so any PDF that has been stored may be there."""
        return [version for version in versions_of(record) if version.sha256 or record.lfs_path]

    def offers(self, version: Version, *, search: bool) -> Iterator[Offer]:
        if version.sha256:
            places = [version.hub_path, version.home_path]
            if not version.pdf.on_hub:
                places.append(paths.beside(version.home_path, version.sha256))
            for path in dict.fromkeys(places):
                yield Offer(path, version.url)
            return
        for path, file in hub_client(self._context).look_up(_places(version)).items():
            yield Offer(path, version.record.source_url, partial(_is_listed_as, file))

    def fetch(self, address: str, receiver: Receiver) -> Origin:
        return hub_client(self._context).fetch(address, receiver)

    def forget_other_dataset(self) -> None:
        """A proof names its holder, so the rows' copies are due again when the dataset is another."""
        session, name = self._session, self._context.settings.hf_repo
        with session.ledger.lock:
            if not (self.can_be_asked and name) or session.state.names_dataset(name):
                return
            if self._is_another_dataset():
                self._forget_all(name)
            session.state.dataset = name

    def _is_another_dataset(self) -> bool:
        """It raises for a mistyped name. If the crawl state names no dataset, a sample decides."""
        sample = self._known_copies
        if not sample:
            return False
        is_shown = any(finding.is_present for finding in self.find(sample))
        return self._session.state.dataset is not None or not is_shown

    def _forget_all(self, name: str) -> None:
        def forgotten(row: GRInfo, at: datetime) -> GRInfo:
            for number in range(len(versions_of(row))):
                row = versions_of(row)[number].without_copy(self.name, at)
            return row

        for key in self._session.ledger.keys():  # noqa: SIM118
            self._session.checkpoint()
            self._session.change(key, forgotten)
        self._session.result.warn(
            f"{name} is not the dataset in which the copies were verified, so they are all due again. "
            "`gr-pipeline backfill` checks them, and sends what is missing."
        )

    def find(self, versions: Sequence[Version]) -> list[Finding]:
        """One request answers for many, so after a failure no other would fare better."""
        try:
            return super().find(versions)
        except Failure as failure:
            raise StopStage(failure.code, failure.detail) from None

    def _look(self, versions: Sequence[Version]) -> list[Finding]:
        held = self._look_up(versions)
        return [_finding(version, held) for version in versions]

    def _check_by_name(self, missing: list[Finding]) -> None:
        check_that_it_lacks(hub_client(self._context), [finding.place for finding in missing], "main")

    def _look_up(self, versions: Sequence[Version]) -> dict[str, HubFile]:
        """The files at these versions' paths. A small one has no SHA-256 listed, so it is fetched."""
        dataset = hub_client(self._context)
        sizes = {path: it.pdf.size if it.sha256 else None for it in versions for path in _places(it)}
        held = dataset.look_up(list(sizes))
        for path, file in held.items():
            if file.sha256 is None and file.size == sizes[path]:
                held[path] = replace(file, sha256=peek(dataset.fetch, path, whole=False).sha256)
        return held

    def _send(self, versions: Sequence[Version]) -> bool:
        """They are on this machine."""
        hashes = {version.home_path: version.sha256 for version in versions}
        before = self.sent.counters.get("lfs_files")
        editor = DatasetEditor(self._context, self.sent)
        LfsSync(self._context, editor, hashes, self.sent).run(list(hashes), BATCH)
        return self.sent.counters.get("lfs_files") != before

    def _shows_landmark(self) -> bool:
        """The client asks for `.gitattributes` with every lookup, and raises if that is not shown."""
        return True


def _places(version: Version) -> list[str]:
    """Every path at which the dataset may have a version."""
    own = [path for path in (version.recorded_path, version.home_path) if path]
    beside = [paths.beside(version.home_path, version.sha256)] if version.sha256 else []
    return list(dict.fromkeys([version.hub_path, *own, *beside, *map(paths.in_earlier_dataset, own)]))


def _finding(version: Version, held: Mapping[str, HubFile]) -> Finding:
    present = [path for path in _places(version) if path in held]
    for path in present:
        if version.sha256 is None:
            return Finding(version, "unverified", path)
        if held[path].sha256 == version.sha256:
            return Finding(version, "verified", path)
    if not version.pdf.on_hub:
        return Finding(version, "unsynced", version.hub_path)
    if version.hub_path in present:
        return Finding(version, "mismatch", version.hub_path)
    return Finding(version, "missing", version.hub_path)


def _is_listed_as(file: HubFile, received: Received) -> bool:
    return OutgoingFile("", received.path).is_same_as(file)
