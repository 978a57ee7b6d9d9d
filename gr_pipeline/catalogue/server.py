"""Serves a built site to this machine only, for a look before it is published."""

import sys
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from gr_pipeline.domain.errors import UsageError


class _Handler(SimpleHTTPRequestHandler):
    # The system's own table may call a script plain text, and a browser then refuses it.
    extensions_map = SimpleHTTPRequestHandler.extensions_map | {".js": "text/javascript"}
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, format: str, *args: Any) -> None:
        pass


class SiteServer(ThreadingHTTPServer):
    """Listens from the moment it is made. Port 0 picks a free one."""

    request_queue_size = 64

    def __init__(self, folder: Path, port: int) -> None:
        try:
            super().__init__(("127.0.0.1", port), partial(_Handler, directory=str(folder)))
        except (OSError, OverflowError) as error:
            raise UsageError(f"Cannot use port {port} ({error}). Choose another with --port.") from None

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.server_address[1]}/"

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError):  # a browser drops what it no longer needs
            super().handle_error(request, client_address)
