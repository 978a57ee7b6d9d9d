"""An archive.org item, and how the metadata API describes it."""

import hashlib
from dataclasses import dataclass, field

from gr_pipeline.sandbox.credentials import ACCOUNT

Metadata = dict[str, str | list[str]]
_FORMATS = {"pdf": "Text PDF", "json": "JSON", "xml": "Metadata"}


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
        place = {"created": 1_700_000_000, "dir": f"/0/items/{self.identifier}"}
        if self.dark:
            return {**place, "is_dark": True}
        # Every real item lists files of the Archive's own beside the uploaded ones.
        files = {**self.visible_files(), f"{self.identifier}_meta.xml": b"<metadata/>"}
        return {
            **place,
            "metadata": self.metadata,
            "files": [_describe_file(name, data) for name, data in files.items()],
            "files_count": len(files),
            "item_size": sum(map(len, files.values())),
            **({"pending_tasks": True, "tasks": [{"cmd": "archive.php"}]} if self._busy else {}),
        }

    @property
    def _busy(self) -> bool:
        return self.pending_tasks or bool(self.queued_files)


def as_list(value: str | list[str]) -> list[str]:
    return [value] if isinstance(value, str) else value


def _describe_file(name: str, data: bytes) -> dict[str, str]:
    return {
        "name": name,
        "source": "original",
        "format": _FORMATS.get(name.rpartition(".")[2].lower(), "Unknown"),
        "size": str(len(data)),
        "md5": hashlib.md5(data).hexdigest(),
        "sha1": hashlib.sha1(data).hexdigest(),
    }
