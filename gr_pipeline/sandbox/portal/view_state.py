"""The state that a page carries in its hidden fields, signed so that only true echoes pass."""

import base64
import hashlib
import json
import os
from typing import NamedTuple

from gr_pipeline.sandbox.messages import Refusal
from gr_pipeline.sandbox.portal import errors

_GENERATOR = "5A4DB0C5"
_SIGNATURE_LENGTH = 32


class View(NamedTuple):
    selected: str = ""  # what the dropdown shows
    applied: str = ""  # whose rows the grid shows; "" is the front list
    page: int = 1
    pages: int = 0  # as the pager shows it; 0 without a pager


class Signer:
    def __init__(self) -> None:
        self._key = os.urandom(16)

    def hidden_fields(self, view: View, padding: bytes = b"") -> dict[str, str]:
        # The fixed bytes encode as "+/", which a client that does not form-encode would spoil.
        state = b"\xfb\xff\xbf" + json.dumps(view).encode() + b"\n" + padding
        encoded = base64.b64encode(state).decode()
        view_state = self._sign(encoded) + encoded
        return {
            "__EVENTTARGET": "",
            "__EVENTARGUMENT": "",
            "__LASTFOCUS": "",
            "__VIEWSTATE": view_state,
            "__VIEWSTATEGENERATOR": _GENERATOR,
            "__VIEWSTATEENCRYPTED": "",
            "__EVENTVALIDATION": self._sign(view_state[:_SIGNATURE_LENGTH]),
        }

    def view_in(self, form: dict[str, str]) -> View:
        view_state = form.get("__VIEWSTATE", "")
        signature, encoded = view_state[:_SIGNATURE_LENGTH], view_state[_SIGNATURE_LENGTH:]
        echoed = form.get("__VIEWSTATEGENERATOR") == _GENERATOR and "__VIEWSTATEENCRYPTED" in form
        if not echoed or signature != self._sign(encoded):
            raise Refusal(errors.VIEW_STATE_FAILURE)
        if form.get("__EVENTVALIDATION") != self._sign(signature):
            raise Refusal(errors.INVALID_POSTBACK)
        return View(*json.loads(base64.b64decode(encoded)[3:].partition(b"\n")[0]))

    def _sign(self, text: str) -> str:
        return hashlib.sha256(self._key + text.encode()).hexdigest()[:_SIGNATURE_LENGTH]
