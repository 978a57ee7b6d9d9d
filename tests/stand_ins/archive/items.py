"""An archive.org item, and how the metadata API describes it."""

from dataclasses import dataclass, field

from gr_pipeline.sandbox.archive import Metadata, describe
from gr_pipeline.sandbox.credentials import ACCOUNT


@dataclass
class Item:
    identifier: str
    metadata: Metadata = field(default_factory=dict)
    files: dict[str, bytes] = field(default_factory=dict, repr=False)
    owner: str = ACCOUNT
    dark: bool = False
    pending_tasks: bool = False
    being_created: bool = False  # accepted, but readers cannot see it yet
    queued_files: set[str] = field(default_factory=set)  # likewise

    def values(self, key: str) -> list[str]:
        return as_list(self.metadata.get(key, []))

    def visible_files(self) -> dict[str, bytes]:
        if self.dark or self.being_created:
            return {}
        return {name: data for name, data in self.files.items() if name not in self.queued_files}

    def describe(self) -> dict[str, object]:
        if self.being_created:
            return {}
        described = describe(self.identifier, self.metadata, self.visible_files())
        if self.dark:
            return {"created": described["created"], "dir": described["dir"], "is_dark": True}
        if self.pending_tasks or self.queued_files:
            described |= {"pending_tasks": True, "tasks": [{"cmd": "archive.php"}]}
        return described


def as_list(value: str | list[str]) -> list[str]:
    return [value] if isinstance(value, str) else value
