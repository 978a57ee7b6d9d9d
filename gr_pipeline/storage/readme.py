"""The generated section of a Markdown file. Everything outside its markers is the owner's."""

from pathlib import Path

from gr_pipeline.domain.errors import WorkspaceError

START, END = b"<!-- STATUS_TABLE_START -->", b"<!-- STATUS_TABLE_END -->"


def with_status(path: Path, section: str, heading: str) -> bytes:
    text = path.read_bytes() if path.exists() else f"# {heading}\n".encode()
    if START not in text and END not in text:
        text = b"%s\n\n## Status\n\n%s\n%s\n" % (text.rstrip(), START, END)
    before, _, rest = text.partition(START)
    _, end, after = rest.partition(END)
    if not end or START in rest:
        raise WorkspaceError(
            f"{path} must hold {START.decode()} and then {END.decode()}, once each. "
            "Correct the markers, or remove them and they are added at the end."
        )
    return b"%s%s\n%s\n%s%s" % (before, START, section.encode(), END, after)
