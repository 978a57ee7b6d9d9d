"""The metadata that the items of the published archive.org collection have."""

from html import escape

from gr_pipeline.domain.record import GRInfo

COLLECTION = "maharashtragr"
_SUBJECT = "Maharashtra Government Resolutions"


def item_metadata(record: GRInfo) -> dict[str, str | list[str]]:
    """The fields that the collection's earlier items have, since other people's tools rely on them."""
    key, url = record.key, record.download.url or record.newest_url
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
