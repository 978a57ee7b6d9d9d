"""A JSON source that may ask for a key, and whose files may lie on disk or lack an ETag."""

import hashlib
from pathlib import Path
from typing import ClassVar
from urllib.parse import urlsplit

from gr_pipeline.sandbox import api_site
from tests.stand_ins.messages import Reply, Request, ranged
from tests.stand_ins.service import Service

KEY = "stand-in-key/7f3a+9c"


class ApiSite(Service, api_site.ApiSite):
    key_header: ClassVar[str] = ""
    validators = True  # whether a file has an ETag

    def file_at(self, url: str) -> bytes | None:
        """What Wayback gets when it captures an address."""
        content = self._content(urlsplit(url).path)
        return content.read_bytes() if isinstance(content, Path) else content

    def _api(self, request: Request) -> Reply:
        if self.key_header and not request.headers.get(self.key_header, "").endswith(KEY):
            return Reply.json({"error": {"code": "API_KEY_INVALID"}}, 403)
        return self.answer(request)

    def _file(self, request: Request) -> Reply:
        if (content := self._content(request.path)) is None:
            return self._not_found(request)
        known_by = repr(content.stat()[6:9:2]).encode() if isinstance(content, Path) else content
        headers = {"ETag": f'"{hashlib.sha256(known_by).hexdigest()[:16]}"'} if self.validators else {}
        if headers and request.headers.get("if-none-match") == headers["ETag"]:
            return Reply(304, headers=headers)
        return ranged(request, content, headers)
