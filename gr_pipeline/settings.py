"""Settings, from the environment and `.env`."""

import io
import ipaddress
import os
import re
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Self
from urllib.parse import urlsplit

from dotenv.parser import parse_stream
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    PrivateAttr,
    SecretStr,
    ValidationError,
    model_validator,
)

from gr_pipeline.errors import UsageError, register_secret

HOW_TO_GET_CREDENTIALS = (
    "Set IA_ACCESS_KEY and IA_SECRET_KEY in the environment or in .env; "
    "they are shown at https://archive.org/account/s3.php."
)
_LOADED = "_GR_FROM_ENV_FILES"  # in the environment, so that a child process can tell them apart too
_SHORTEST_TOKEN = 12  # a shorter part of an address, such as api/push, may be ordinary words


def _web_address(text: str) -> str:
    parts = urlsplit(text)
    if parts.scheme not in ("http", "https") or not parts.hostname or re.search(r"\s", text):
        raise ValueError("must be an address that starts with https:// or http://")
    if parts.username or parts.port == 0:  # reading the port also checks that it is a number
        raise ValueError("must hold neither a user name nor port 0")
    return text.rstrip("/")


def _credential(secret: SecretStr) -> SecretStr:
    value = secret.get_secret_value().strip()
    register_secret(value)
    if not re.fullmatch(r"[!-~]+", value):
        raise ValueError("must be one word of ASCII characters; copy it again")
    return SecretStr(value)


def _secret_address(secret: SecretStr) -> SecretStr:
    address = _credential(secret).get_secret_value()
    try:
        _web_address(address)
    except ValueError:  # whose message may quote a part of it
        raise ValueError("must be an address that starts with https:// or http://, with no login") from None
    parts = urlsplit(address)
    for part in (parts.path.strip("/"), parts.query):  # /fail goes between the two
        register_secret(part if len(part) >= _SHORTEST_TOKEN else "")
    return SecretStr(address)


def _dataset_name(text: str) -> str:
    if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", text, re.ASCII):
        raise ValueError("must have the form owner/name")
    return text


WebAddress = Annotated[str, AfterValidator(_web_address)]
Credential = Annotated[SecretStr, AfterValidator(_credential)]


class Settings(BaseModel):
    """The program's settings. Each is read from the environment variable that its alias names."""

    model_config = ConfigDict(
        frozen=True, validate_by_name=True, hide_input_in_errors=True, allow_inf_nan=False
    )

    root: Path | None = Field(default=None, alias="GR_ROOT")
    portal_url: WebAddress = Field(
        default="https://gr.maharashtra.gov.in/1145/Government-Resolutions", alias="GR_PORTAL_URL"
    )
    wayback_url: WebAddress = Field(default="https://web.archive.org", alias="GR_WAYBACK_URL")
    archive_url: WebAddress = Field(default="https://archive.org", alias="GR_ARCHIVE_URL")
    archive_s3_url: WebAddress = Field(default="https://s3.us.archive.org", alias="GR_ARCHIVE_S3_URL")
    hf_endpoint: WebAddress = Field(default="https://huggingface.co", alias="HF_ENDPOINT")
    ia_access_key: Credential | None = Field(default=None, alias="IA_ACCESS_KEY")
    ia_secret_key: Credential | None = Field(default=None, alias="IA_SECRET_KEY")
    hf_token: Credential | None = Field(default=None, alias="HF_TOKEN")
    hf_repo: Annotated[str, AfterValidator(_dataset_name)] | None = Field(default=None, alias="GR_HF_REPO")
    heartbeat_url: Annotated[SecretStr, AfterValidator(_secret_address)] | None = Field(
        default=None, alias="GR_HEARTBEAT_URL"
    )
    prefect_api_key: Credential | None = Field(default=None, alias="PREFECT_API_KEY")  # only to hide it
    pace: float = Field(default=1, ge=0, alias="GR_PACE")
    front_list_only: bool = Field(default=False, alias="GR_FRONT_LIST_ONLY")
    no_extract: bool = Field(default=False, alias="GR_NO_EXTRACT")
    page_tries: int = Field(default=3, ge=1, alias="GR_PAGE_TRIES")
    page_retry_seconds: float = Field(default=5, ge=0, alias="GR_PAGE_RETRY_SECONDS")
    timeout_seconds: float = Field(default=90, gt=0, alias="GR_TIMEOUT_SECONDS")
    capture_seconds: float = Field(default=300, gt=0, alias="GR_CAPTURE_SECONDS")
    min_free_mb: int = Field(default=1000, ge=0, alias="GR_MIN_FREE_MB")
    max_download_mb: int | None = Field(default=None, ge=0, alias="GR_MAX_DOWNLOAD_MB")
    site_url: WebAddress | None = Field(default=None, alias="GR_SITE_URL")
    site_max_mb: float = Field(default=900, gt=0, alias="GR_SITE_MAX_MB")

    _environment: Mapping[str, str] = PrivateAttr(default_factory=dict)

    @model_validator(mode="after")
    def _keys_come_in_pairs(self) -> Self:
        if bool(self.ia_access_key) != bool(self.ia_secret_key):
            raise ValueError("IA_ACCESS_KEY and IA_SECRET_KEY must be set together, and only one is")
        return self

    @classmethod
    def from_env(cls, environment: Mapping[str, str] | None = None, *, root: Path | None = None) -> Self:
        """Read `environment`, by default the process's. An empty variable counts as not set."""
        environment = os.environ if environment is None else environment
        names = (field.alias or "" for field in cls.model_fields.values())
        values: dict[str, Any] = {name: text for name in names if (text := environment.get(name, "").strip())}
        try:
            settings = cls.model_validate(values | ({"GR_ROOT": root} if root else {}))
        except ValidationError as error:
            faults = "; ".join(
                ": ".join([*map(str, fault["loc"]), fault["msg"].removeprefix("Value error, ")])
                for fault in error.errors()
            )
            raise UsageError(f"Bad setting. {faults}. Correct it in the environment or in .env.") from None
        settings._environment = dict(environment)
        return settings

    def variable(self, name: str) -> str:
        """A variable that is no setting, such as one that GitHub Actions gives its jobs, if it is set."""
        return self._environment.get(name, "").strip()

    @property
    def on_actions(self) -> bool:
        """Whether this is a job of GitHub Actions, whose files are gone when the next one starts."""
        return self.variable("GITHUB_ACTIONS") == "true"

    def secret(self, name: str) -> str:
        """A variable that a source declares, such as its key, or "". It is hidden from now on."""
        register_secret(value := self.variable(name))
        if not re.fullmatch(r"[ -~]*", value):
            raise UsageError(
                f"Bad setting. {name} must be one line of ASCII. Correct it in the environment or in .env."
            )
        return value

    @property
    def ia_credentials(self) -> tuple[str, str] | None:
        if self.ia_access_key and self.ia_secret_key:
            return self.ia_access_key.get_secret_value(), self.ia_secret_key.get_secret_value()
        return None

    @property
    def dataset_url(self) -> str:
        return f"{self.hf_endpoint}/datasets/{self.hf_repo}"

    def pace_for(self, url: str) -> float:
        """No setting can make us visit a real service faster than is polite."""
        return self.pace if is_loopback(url) else max(self.pace, 1)


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


@contextmanager
def temporary_environment(variables: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables.keys() - before.keys():
            os.environ.pop(name, None)
        os.environ.update(before)


def nearest_env_file(start: Path | None = None) -> Path | None:
    folder = (start or Path.cwd()).resolve()
    return next((place / ".env" for place in (folder, *folder.parents) if (place / ".env").is_file()), None)


def load_env_file(start: Path | None = None) -> Path | None:
    """Load the nearest `.env` at or above `start`. A variable that is already set keeps its value."""
    path = nearest_env_file(start)
    if path:
        load_variables(read_env_file(path))
    return path


def load_variables(from_files: Mapping[str, str]) -> None:
    """Set each variable that the process lacks, in place of those that files gave before.

    They go into the environment because libraries read theirs, such as a proxy, from there.
    """
    own = process_variables()
    loaded = {name: value for name, value in from_files.items() if name not in own}
    for name in _loaded_names() - loaded.keys():
        os.environ.pop(name, None)
    os.environ.update(loaded)
    os.environ[_LOADED] = " ".join(_mark(name, value) for name, value in loaded.items())


def process_variables() -> dict[str, str]:
    """The variables that are not empty, and that no `.env` file gave."""
    loaded = _loaded_names()
    return {name: value for name, value in os.environ.items() if value.strip() and name not in loaded}


def _loaded_names() -> set[str]:
    """A variable that the program around us has changed since then counts as its own."""
    marks = os.environ.get(_LOADED, "").split()
    names = (mark.partition(":")[0] for mark in marks)
    return {name for name in names if _mark(name, os.environ.get(name, "")) in marks}


def _mark(name: str, value: str) -> str:
    return f"{name}:{zlib.crc32(os.fsencode(value)):x}"


def misspelt_settings(environment: Mapping[str, str]) -> Iterator[str]:
    """A warning for each unknown `GR_` name, and for any other that is very like a setting that is unset."""
    known = [*(field.alias or "" for field in Settings.model_fields.values()), "PREFECT_API_URL"]
    given = {name for name, value in environment.items() if value.strip()}
    unset = [name for name in known if name not in given]
    for name in sorted(given.difference(known)):
        is_ours = name.upper().startswith("GR_")
        alike = get_close_matches(name.upper(), known if is_ours else unset, 1, 0.7 if is_ours else 0.92)
        if alike or is_ours:
            remedy = f"Did you mean {alike[0]}?" if alike else "docs/settings.md lists the settings."
            yield f"{name} is not a setting, and is ignored. {remedy}"


def read_env_file(path: Path) -> dict[str, str]:
    """The variables that it gives a value. A file that is not there gives none."""
    if not path.is_file():
        return {}
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    except OSError as error:
        raise UsageError(f"{path} cannot be read ({error.strerror}). Check its permissions.") from None
    if "\0" in text:
        raise UsageError(f"{path} is not UTF-8 text. Save it again as UTF-8.")
    values = {}
    for binding in parse_stream(io.StringIO(text)):
        if binding.key is None and not binding.error:
            continue  # a comment or a blank line
        if binding.error or binding.value is None or not re.fullmatch(r"\w+", binding.key or "", re.ASCII):
            # The line is not quoted, since it may hold a key.
            source = binding.original
            line = source.line + source.string[: -len(source.string.lstrip()) or None].count("\n")
            raise UsageError(f"{path}, line {line}, is not of the form NAME=value. Correct or remove it.")
        values[binding.key or ""] = binding.value
    return {name: value for name, value in values.items() if value.strip()}
