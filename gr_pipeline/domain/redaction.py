"""Keeps credentials and account names out of every text that is logged or stored, and line breaks too."""

import re
from urllib.parse import quote

_HIDDEN = "[hidden]"
# archive.org names the account, an e-mail address, when it refuses an upload as spam.
_ACCOUNT = re.compile(r"(?<=from username )\S+")
_SHORTEST_SECRET = 4  # hiding anything shorter would garble ordinary words
_LINE_BREAKS = re.compile(r"[\n\r\v\f\x1c-\x1e\x85\u2028\u2029]+")
_secrets: set[str] = set()


def register_secret(value: str) -> None:
    """Hide `value` from now on, wherever `redact` meets it."""
    if len(value) >= _SHORTEST_SECRET:
        _secrets.update({value, quote(value, safe="")})


def without_secrets(text: str) -> str:
    for secret in sorted(_secrets, key=len, reverse=True):
        text = text.replace(secret, _HIDDEN)
    return text


def redact(text: str) -> str:
    return _ACCOUNT.sub(_HIDDEN, without_secrets(text))


def one_line(text: str) -> str:
    """Redacted, and without the line breaks by which outside text could pass for a log line of ours."""
    return _LINE_BREAKS.sub(" ", redact(text))
