"""Keeps credentials and account names out of every text that is logged or stored."""

import re
from urllib.parse import quote

_HIDDEN = "[hidden]"
# archive.org names the account, an e-mail address, when it refuses an upload as spam.
_ACCOUNT = re.compile(r"(?<=from username )\S+")
_SHORTEST_SECRET = 4  # hiding anything shorter would garble ordinary words
_secrets: set[str] = set()


def register_secret(value: str) -> None:
    """Hide `value` from now on, wherever `redact` meets it."""
    if len(value) >= _SHORTEST_SECRET:
        _secrets.update({value, quote(value, safe="")})


def redact(text: str) -> str:
    for secret in sorted(_secrets, key=len, reverse=True):
        text = text.replace(secret, _HIDDEN)
    return _ACCOUNT.sub(_HIDDEN, text)
