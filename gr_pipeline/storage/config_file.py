"""Reading `archive.toml`."""

import tomllib
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from gr_pipeline.domain.archive_config import DEFAULT_CONFIG, ArchiveConfig
from gr_pipeline.domain.conventions import DEFAULT_SOURCE
from gr_pipeline.domain.errors import UsageError

CONFIG_FILE = "archive.toml"


def read_config(path: Path) -> ArchiveConfig:
    try:
        return checked_config(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except FileNotFoundError:
        return DEFAULT_CONFIG
    except OSError as error:
        raise UsageError(f"{path} cannot be read ({error.strerror}). Check that file.") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise UsageError(
            f"{path} is not TOML: {error}. Correct it; docs/sources.md has an example."
        ) from None
    except UsageError as error:
        raise UsageError(f"{path} cannot be used. {error}") from None


def checked_config(values: dict[str, Any]) -> ArchiveConfig:
    if values == {"source": DEFAULT_SOURCE}:
        return DEFAULT_CONFIG
    try:
        config = ArchiveConfig.model_validate(values)
    except ValidationError as error:
        faults = "; ".join(
            f"{'.'.join(map(str, fault['loc']))}: {fault['msg'].removeprefix('Value error, ')}"
            for fault in error.errors()
        )
        raise UsageError(f"Correct {faults}. docs/sources.md describes each value.") from None
    _ = config.conventions  # which checks the values against the source
    return config
