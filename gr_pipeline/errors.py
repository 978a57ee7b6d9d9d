"""What can go wrong by design, and keeping secrets out of the messages. Any other error is a bug."""

import os
import re
from datetime import timedelta
from pathlib import Path
from urllib.parse import quote

HIDDEN = "[hidden]"
# archive.org names the account, an e-mail address, when it refuses an upload as spam.
_ACCOUNT = re.compile(r"(?<=from username )\S+")
_SHORTEST_SECRET = 4  # hiding anything shorter would garble ordinary words
_secrets: set[str] = set()

_NAME = (
    r"(?:(?:key|token|secret|passw|signature|credential|cookie|authoriz|session[_-]?id|sessid|csrf|jwt)"
    r"[\w-]{0,40}|(?<![a-z])(?:sig|sid|auth|access|session|pwd|(?<!-)policy)(?![\w-]))"
)
SECRET_NAME = re.compile(_NAME, re.IGNORECASE)
_HAS_DIGIT_AND_LETTER = r"(?=[\w%+/=~.-]{0,200}\d)(?=[\w%+/=~.-]{0,200}[a-z])"
# Each finds what leads up to a secret, as its group, and then the secret.
_LOOKS_SECRET = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"(://)[^\s/@\"'<>]{1,200}(?=@)",  # a login in an address
        r"(?<![\w.+-])()[\w.+-]{1,64}(?:@|%40|&#0?64;|&#x40;|\\u0040)[\w-]+(?:\.[\w-]+)*\.[a-z]{2,}",  # mail
        r"(\b(?-i:LOW|Bearer|Basic)(?: |%20))[\w%+/=~.:-]{8,}",  # an Authorization header
        r"(\binternetarchive/[\d.]+ \()[^)]*",  # that library's User-Agent, with the access key
        r"()\b(?-i:hf_[A-Za-z0-9]{16,}|gh[pousr]_\w{16,}|github_pat_\w+|eyJ[\w-]{8,}[\w.-]*)",  # known tokens
        rf"({_NAME}(?:\\?[\"']|&quot;)?\s{{0,9}}[:=][\s\[]{{0,40}}(?:\\?[\"']|&quot;))[^\"']+",  # "key": "
        rf"({_NAME}(?:=|%3D))[^\s&\"'<>;]+",  # token=...
        rf"({_NAME}(?: is |:? ))[\"'`]?{_HAS_DIGIT_AND_LETTER}[\w%+/=~.:-]{{8,}}",  # the token abc123...
        rf"(<[\w:]{{0,40}}{_NAME}>)[^<]+",  # <Token>...
        r"(\b(?:value|content)=[\"'])[\w%+/=-]{24,}",  # a form's hidden field
        rf"((?:[?&;]|\\u0026)[\w-]{{1,40}}=){_HAS_DIGIT_AND_LETTER}[\w%+/=~-]{{16,}}(?![\w%+/=~.-])",  # ?h=..
        r"()\b(?-i:(?=\w{0,40}[a-z])(?=\w{0,40}[A-Z])(?=\w{0,40}\d))[a-z0-9]{32,}",  # random, and no checksum
    )
]
_FOLDERS = re.compile(r"(?<![^\s'\"(=])/(?:[^\s/'\"]+/)+")


def register_secret(value: str) -> None:
    """Hide `value` from now on, wherever `redact` meets it."""
    if len(value) >= _SHORTEST_SECRET:
        _secrets.update({value, quote(value, safe="")})


def without_secrets(text: str) -> str:
    for secret in sorted(_secrets, key=len, reverse=True):
        text = text.replace(secret, HIDDEN)
    return text


def redact(text: str) -> str:
    return _ACCOUNT.sub(HIDDEN, without_secrets(text))


def scrub(text: str) -> str:
    """Also hide whatever looks like a secret. A service's reply can hold some that we never saw."""
    text = redact(text)
    for pattern in _LOOKS_SECRET:
        text = pattern.sub(rf"\1{HIDDEN}", text)
    return text


def without_paths(text: str, root: Path) -> str:
    """Paths in the workspace become relative, and the others lose their folders."""
    for folder, short in ((str(root), "."), (os.environ.get("HOME") or "/", "~")):
        if folder != "/":
            text = re.sub(rf"(?<![\w/]){re.escape(folder)}(?![\w-])", short, text)
    return _FOLDERS.sub(".../", text)


_LONGEST_DETAIL = 400


class GRError(Exception):
    """A command cannot work. The message names the cause and the remedy."""

    kind = "error"

    def __init__(self, message: str) -> None:
        super().__init__(redact(message))


class UsageError(GRError):
    """An argument or a setting is wrong."""

    kind = "usage"


class WorkspaceError(GRError):
    """The workspace is locked, damaged or cannot be written."""

    kind = "workspace"


class Interrupted(Exception):
    """A signal came or a budget ran out; the work in hand is left for a later run."""


class Failure(Exception):
    """One piece of work did not succeed. The subclass says whose fault it is."""

    def __init__(self, code: str, detail: str = "") -> None:
        self.code = redact(code)[:_LONGEST_DETAIL]
        # The detail may quote a server, and ends up in a public ledger.
        printable = redact(detail).encode(errors="replace").decode()
        self.detail = " ".join(printable.split())[:_LONGEST_DETAIL]
        super().__init__(f"{self.code}: {self.detail}" if self.detail else self.code)


class RecordFault(Failure):
    """The record's own fault, such as a 404. It spends one of the record's two attempts."""


class ServiceFailure(Failure):
    """The service's fault. It spends no attempt, and ten in a row stop the stage."""


class Busy(ServiceFailure):
    """The service asks us to wait and repeat. It is a service failure once patience runs out."""

    def __init__(self, code: str, detail: str = "", *, seconds: float) -> None:
        super().__init__(code, detail)
        self.seconds = seconds


class Deferred(Failure):
    """Nothing failed, but this record must be left alone for a while."""

    def __init__(self, code: str, detail: str = "", *, wait: timedelta, overloaded: bool = False) -> None:
        super().__init__(code, detail)
        self.wait = wait
        self.overloaded = overloaded  # a series of these stops the stage, as service failures do


class StopStage(Failure):
    """Bad keys, missing rights or a spent quota: no other record would fare better."""


class HostBlocked(StopStage):
    """One host refuses robots. It is left alone, and the work that needs other hosts goes on."""
