"""What the portal must know about a recorded page to accept postbacks from it."""

import html
import re
from dataclasses import dataclass
from urllib.parse import unquote

from gr_pipeline.sandbox.documents import UPLOAD_PATH
from gr_pipeline.sandbox.portal.view_state import View

_CONTROL = re.compile(r"ctl00(?:\$\w+)+")
_LINK = re.compile(f'href="[^"]*{UPLOAD_PATH}([^"]+)"')


@dataclass(frozen=True)
class RecordedPage:
    text: str
    view: View
    view_state: str
    event_validation: str
    controls: frozenset[str]

    @classmethod
    def read(cls, text: str, view: View) -> "RecordedPage":
        controls = frozenset(_CONTROL.findall(text))
        return cls(text, view, _hidden(text, "__VIEWSTATE"), _hidden(text, "__EVENTVALIDATION"), controls)

    def file_locations(self) -> list[str]:
        return [unquote(html.unescape(link)) for link in _LINK.findall(self.text)]


def _hidden(text: str, name: str) -> str:
    found = re.search(f'<input[^>]* name="{name}"[^>]* value="([^"]*)"', text)
    return html.unescape(found[1]) if found else ""
