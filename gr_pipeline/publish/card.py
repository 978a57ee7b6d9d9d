"""The dataset's card: its first text, and the columns that it declares for the ledger."""

import re
from datetime import date
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin

import yaml
from pydantic import AwareDatetime

from gr_pipeline.context import Context
from gr_pipeline.errors import RecordFault
from gr_pipeline.ledger.config import ArchiveConfig
from gr_pipeline.ledger.record import GRInfo, LedgerModel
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

# A type is a dtype's name, a dict of named types (a struct), or a list that holds its items' type.
Type = Any
_DTYPES: dict[object, str] = {
    str: "string",
    bool: "bool",
    int: "int64",
    float: "float64",
    date: "date32",
    AwareDatetime: "timestamp[us, tz=UTC]",
}


class Columns:
    """The ledger's columns. One key that is not declared, at any depth, stops the dataset from loading."""

    def __init__(self) -> None:
        self._types: dict[str, Type] = _declared(GRInfo)

    def add(self, record: GRInfo) -> None:
        _add_unknown_fields(record, self._types)

    def allow_blank_dates(self) -> None:
        """An inherited row may have "" for an unknown date, which a date column refuses."""
        self._types["gr_date"] = "string"

    def features(self) -> list[dict[str, Any]]:
        return list(_as_yaml(self._types)["struct"])


def _declared(annotation: Any) -> Type:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (Annotated, Union, UnionType):
        return _declared(next(argument for argument in arguments if argument is not NoneType))
    if origin is tuple:
        return [_declared(arguments[0])]
    if isinstance(annotation, type) and issubclass(annotation, LedgerModel):
        return {name: _declared(field.annotation) for name, field in annotation.model_fields.items()}
    return _DTYPES.get(annotation, "string")


@cache
def _nested_fields(model: type[LedgerModel]) -> list[str]:
    return [name for name, kind in _declared(model).items() if not isinstance(kind, str)]


def _add_unknown_fields(part: LedgerModel, types: dict[str, Type]) -> None:
    for name, value in (part.model_extra or {}).items():
        types[name] = _widened(types.get(name), value)
    for name in _nested_fields(type(part)):
        value = getattr(part, name)
        if isinstance(value, LedgerModel):
            _add_unknown_fields(value, types[name])
        elif value and isinstance(value[0], LedgerModel):
            for item in value:
                _add_unknown_fields(item, types[name][0])


def _widened(known: str | None, value: object) -> str | None:
    """The type that holds both what was seen so far (None: only nulls) and `value`."""
    if value is None:
        return known
    found = _DTYPES.get(type(value), "json")
    if known in (None, found):
        return found
    return "float64" if {known, found} == {"int64", "float64"} else "json"


def _as_yaml(kind: Type) -> dict[str, Any]:
    if isinstance(kind, dict):
        return {"struct": [{"name": name, **_as_yaml(inner)} for name, inner in kind.items()]}
    if isinstance(kind, list):
        (inner,) = _as_yaml(kind[0]).values()
        return {"list": inner}
    return {"dtype": kind or "string"}


def updated_card(card: bytes, columns: Columns, context: Context) -> bytes:
    """The dataset's README, in which we own the `default` and `text` configs. All else is the owner's.

    If `card` already says what it should, it is returned as it is, so that its layout and comments stay.
    """
    metadata, text = _split(card)
    wanted, body = dict(metadata), text
    if not text.strip():
        first_metadata, body = _first_card(context.settings.hf_repo, context.config)
        wanted = first_metadata | metadata
    ours = {"default": (f"{LEDGER_FOLDER}/*.jsonl", columns.features())}
    if any(context.workspace.root.glob(TEXT_FILES)):  # a config without files cannot be loaded
        ours["text"] = (TEXT_FILES, TEXT_FEATURES)
    wanted["configs"] = _with_ours(
        metadata.get("configs"),
        {name: {"data_files": [{"split": "train", "path": path}]} for name, (path, _) in ours.items()},
    )
    wanted["dataset_info"] = _with_ours(
        metadata.get("dataset_info"), {name: {"features": features} for name, (_, features) in ours.items()}
    )
    body = _with_licence(body, context.config)
    if wanted == metadata and body == text:
        return card
    header = yaml.dump(wanted, Dumper=yaml.CSafeDumper, sort_keys=False, allow_unicode=True)
    return f"---\n{header}---\n{body}".encode()


def _with_licence(text: str, config: ArchiveConfig) -> str:
    """The line that names the licence follows `archive.toml`."""
    if not config.named_source:
        return text
    line = f"- Licence: {config.publish.licence}"
    if config.licences:
        line += f" (a row's `licence` is its file's own; published: {', '.join(config.licences)})"
    return re.sub(r"(?m)^- Licence: [^\r\n]*", lambda _: " ".join(line.split()), text, count=1)


def _first_card(repo: str | None, config: ArchiveConfig) -> tuple[dict[str, Any], str]:
    if not config.named_source:
        return _FIRST_METADATA, _FIRST_TEXT.format(repo=repo or "")
    title, publish = config.conventions.names.heading, config.publish
    text = _FIRST_TEXT_OF_ANOTHER.format(title=title, credit=publish.credit, licence=publish.licence)
    return {"pretty_name": title, "license": "other"}, text


def _split(card: bytes) -> tuple[dict[str, Any], str]:
    try:
        text = card.decode("utf-8-sig")
        header = _FRONT_MATTER.match(text)
        metadata = (header and yaml.load(header[1], yaml.CSafeLoader)) or {}
    except (UnicodeDecodeError, yaml.YAMLError) as error:
        raise RecordFault("bad_card", f"it is not UTF-8 text under a YAML header ({error})") from None
    if not isinstance(metadata, dict):
        raise RecordFault("bad_card", "its YAML header is not a mapping")
    if header:
        text = text[header.end() :]
    return metadata, text


def _with_ours(configs: Any, ours: dict[str, dict[str, Any]]) -> list[Any]:
    """Give the configs named in `ours` these values, beside any configs that the owner has added."""
    if not isinstance(configs, list):
        configs = [configs or None]
    entries = (entry for entry in configs if isinstance(entry, dict))
    others = [entry for entry in entries if entry.get("config_name", "default") not in list(ours)]
    return [*({"config_name": name, **values} for name, values in ours.items()), *others]
