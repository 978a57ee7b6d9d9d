"""The dataset's `README.md`. We own its `default` and `text` configs; all else is the owner's."""

import re
from typing import Any

import yaml

from gr_pipeline.errors import RecordFault
from gr_pipeline.ledger.columns import Columns
from gr_pipeline.ledger.config import DEFAULT_CONFIG, ArchiveConfig
from gr_pipeline.text.store import TEXT_FEATURES, TEXT_FILES
from gr_pipeline.workspace.folders import LEDGER_FOLDER

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\r?\n(.*?)^---[ \t]*(?:\r?\n|\Z)", re.DOTALL | re.MULTILINE)
_FIRST_METADATA = {"pretty_name": "Maharashtra Government Resolutions", "language": ["mr", "en"]}
_FIRST_TEXT = """
# Maharashtra Government Resolutions

One row for each Government Resolution (GR) that was found on gr.maharashtra.gov.in, with its PDF and its
copies on the Wayback Machine and archive.org. This is not an official publication.

```python
from datasets import load_dataset

ledger = load_dataset("{repo}", split="train")
```

| Path | What it holds |
|---|---|
| `import/grinfo/` | The ledger, a JSONL file for each year. Keep `unique_code` a string |
| `import/documents/changes/` | GRs that the portal altered or withdrew |
| `import/documents/facts/` | Each PDF's subject, number, citations and signatures, machine-extracted |
| `LFS/text/` | Each GR's text, machine-made: the `text` configuration. The PDF is the authority |
| `LFS/pdfs/` | The PDFs. A row names its own in `lfs_path`, and its hash in `download.sha256` |
| `LFS/html/`, `LFS/runs/` | The portal's pages as they were received, and each run's log |

A text that has an `origin` was made by the Orgpedia Foundation and is under the MIT licence. So is its
`english`, which is a machine translation.

`gr-pipeline sync-hf` keeps the columns in this card's metadata up to date, and leaves this text alone.
"""
_FIRST_TEXT_OF_ANOTHER = """
# {title}

One row for each document that {title} lists, in `import/grinfo/`. A row names its file in `lfs_path`.
This is not an official publication.

- Credit: {credit}
- Licence: {licence}
"""


def updated_card(
    card: bytes,
    columns: Columns,
    repo: str,
    *,
    has_texts: bool = False,
    config: ArchiveConfig = DEFAULT_CONFIG,
) -> bytes:
    """`card` itself if it already says what it should, so that its layout and comments stay too."""
    metadata, text = _split(card)
    first_metadata, first_text = _first_card(repo, config)
    wanted = dict(metadata if text.strip() else first_metadata | metadata)
    ours = {"default": (f"{LEDGER_FOLDER}/*.jsonl", columns.features())}
    if has_texts:  # a config without files cannot be loaded
        ours["text"] = (TEXT_FILES, TEXT_FEATURES)
    wanted["configs"] = _with_ours(
        metadata.get("configs"),
        {name: {"data_files": [{"split": "train", "path": path}]} for name, (path, _) in ours.items()},
    )
    wanted["dataset_info"] = _with_ours(
        metadata.get("dataset_info"), {name: {"features": features} for name, (_, features) in ours.items()}
    )
    body = _with_licence(text if text.strip() else first_text, config)
    if wanted == metadata and body == text:
        return card
    header = yaml.safe_dump(wanted, sort_keys=False, allow_unicode=True)
    return f"---\n{header}---\n{body}".encode()


def _with_licence(text: str, config: ArchiveConfig) -> str:
    """The line that names the licence follows `archive.toml`."""
    if not config.named_source:
        return text
    line = f"- Licence: {config.publish.licence}"
    if config.licences:
        line += f" (a row's `licence` is its file's own; published: {', '.join(config.licences)})"
    return re.sub(r"(?m)^- Licence: [^\r\n]*", lambda _: " ".join(line.split()), text, count=1)


def _first_card(repo: str, config: ArchiveConfig) -> tuple[dict[str, Any], str]:
    if not config.named_source:
        return _FIRST_METADATA, _FIRST_TEXT.format(repo=repo)
    title, publish = config.conventions.names.heading, config.publish
    text = _FIRST_TEXT_OF_ANOTHER.format(title=title, credit=publish.credit, licence=publish.licence)
    return {"pretty_name": title, "license": "other"}, text


def _split(card: bytes) -> tuple[dict[str, Any], str]:
    try:
        text = card.decode("utf-8-sig")
        header = _FRONT_MATTER.match(text)
        metadata = (header and yaml.safe_load(header[1])) or {}
    except (UnicodeDecodeError, yaml.YAMLError) as error:
        raise RecordFault("bad_card", f"it is not UTF-8 text under a YAML header ({error})") from None
    if not isinstance(metadata, dict):
        raise RecordFault("bad_card", "its YAML header is not a mapping")
    return metadata, text[header.end() :] if header else text


def _with_ours(configs: object, ours: dict[str, dict[str, Any]]) -> list[Any]:
    """Give the configs named in `ours` these values, beside any configs that the owner has added."""
    entries = configs if isinstance(configs, list) else [configs] if configs else []
    others = [
        it for it in entries if isinstance(it, dict) and it.get("config_name", "default") not in list(ours)
    ]
    return [*({"config_name": name, **values} for name, values in ours.items()), *others]
