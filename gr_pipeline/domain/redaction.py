"""Keeps credentials and account names out of every text that is logged or stored, and line breaks too."""

import os
import re
from pathlib import Path
from urllib.parse import quote

HIDDEN = "[hidden]"
# archive.org names the account, an e-mail address, when it refuses an upload as spam.
_ACCOUNT = re.compile(r"(?<=from username )\S+")
_SHORTEST_SECRET = 4  # hiding anything shorter would garble ordinary words
_LINE_BREAKS = re.compile(r"[\n\r\v\f\x1c-\x1e\x85\u2028\u2029]+")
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


def one_line(text: str) -> str:
    """Redacted, and without the line breaks by which outside text could pass for a log line of ours."""
    return _LINE_BREAKS.sub(" ", redact(text))
