"""An archive.org item: what it holds, and the metadata convention of the published collection."""

from dataclasses import dataclass
from html import escape
from typing import Any

from gr_pipeline.domain.paths import COLLECTION, Fingerprint, recorded_sha1
from gr_pipeline.domain.record import Download, GRInfo
from gr_pipeline.sources.maharashtra.keys import normal_key

_SUBJECT = "Maharashtra Government Resolutions"


@dataclass(frozen=True)
class RemoteFile:
    name: str
    md5: str | None  # both hashes are missing while archive.org takes the file in
    sha1: str | None
    original: bool = True  # not derived by archive.org


@dataclass(frozen=True)
class Item:
    identifier: str
    metadata: dict[str, Any]
    files: tuple[RemoteFile, ...]
    pending: bool = False  # tasks are queued, so the list of files may be stale
    stuck: bool = False

    @property
    def wayback_url(self) -> str:
        value = self.metadata.get("wayback_url") or ""
        return str(value[0] if isinstance(value, list) else value)

    @property
    def has_a_pdf(self) -> bool:
        return any(file.name.lower().endswith(".pdf") for file in self.files)

    def file(self, name: str) -> RemoteFile | None:
        return next((file for file in self.files if file.name == name), None)

    def holding(self, pdf: Download | Fingerprint) -> RemoteFile | None:
        """The file that has these bytes, under whatever name."""
        sha1, md5 = (pdf.sha1, pdf.md5) if isinstance(pdf, Fingerprint) else (recorded_sha1(pdf), None)
        matches = (file for file in self.files if (sha1 and file.sha1 == sha1) or (md5 and file.md5 == md5))
        return next((file for file in matches if not file.name.startswith("history/")), None)


def item_metadata(record: GRInfo) -> dict[str, str | list[str]]:
    """The fields that the collection's earlier items have, since other people's tools rely on them."""
    key, url = normal_key(record.unique_code), record.download.url or record.newest_url
    capture = record.wayback.url if record.wayback.ok else ""
    facts = {
        "Title": record.title,
        "Department": record.department_name,
        "Code": key,
        "URL": url,
        "WaybackURL": capture,
    }
    table = "".join(
        f"<tr><td>{name}</td><td>{escape(text)}</td></tr>" for name, text in facts.items() if text
    )
    metadata: dict[str, str | list[str]] = {
        "collection": COLLECTION,
        "mediatype": "texts",
        "title": f"Maharashtra GR: #{key}",
        "creator": "Government of Maharashtra",
        "department": record.department_name,
        "unique_code": key,
        "url": url,
        "wayback_url": capture,
        "subject": [text for text in (_SUBJECT, record.department_name) if text],
        "topics": _SUBJECT,
        "language": ["Marathi", "English"],
        "date": record.gr_date.isoformat() if record.gr_date else "",
        "description": _without_controls(f"<b>Maharashtra Government Resolution</b><table>{table}</table>"),
    }
    return {name: value for name, value in metadata.items() if value}


def _without_controls(text: str) -> str:
    """archive.org keeps metadata as XML, which cannot hold control characters."""
    return "".join(" " if letter < " " or letter in "\ufffe\uffff" else letter for letter in text)
