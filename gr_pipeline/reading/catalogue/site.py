"""Building the catalogue, and serving it to this machine for a look. It takes no lock."""

import logging
import os
import sys
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from http import HTTPStatus
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from gr_pipeline.context import Context
from gr_pipeline.errors import UsageError
from gr_pipeline.reading.catalogue.build import CatalogueBuilder
from gr_pipeline.reading.catalogue.files import check_output, replacing
from gr_pipeline.result import Result

log = logging.getLogger(__name__)


class _Handler(SimpleHTTPRequestHandler):
    # The system's own table may call a script plain text, and a browser then refuses it.
    extensions_map = SimpleHTTPRequestHandler.extensions_map | {".js": "text/javascript"}
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def send_error(self, code: int, message: str | None = None, explain: str | None = None) -> None:
        """As GitHub Pages does, answer an unknown address with the site's 404.html."""
        folders = Path(self.translate_path(self.path)).parents
        pages = [folder / "404.html" for folder in folders if folder.is_relative_to(self.directory)]
        page = next(filter(os.path.isfile, pages), None)
        if code == HTTPStatus.NOT_FOUND and page:
            self.error_message_format = page.read_text(encoding="utf-8").replace("%", "%%")
        super().send_error(code, message, explain)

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


@dataclass(frozen=True)
class BuildSite:
    """Builds the catalogue, and serves it on request."""

    context: Context

    def run(
        self, output: Path | None = None, *, serve: bool = False, port: int = 8000, dry_run: bool = False
    ) -> Result:
        """Build the site.

        Args:
            output: The folder to write. Default: export/site.
            serve: Then serve it on this machine, until Ctrl-C.
            port: The port on 127.0.0.1; 0 picks a free one.
        """
        if dry_run or not serve:
            return self._build(output, dry_run=dry_run)
        with SiteServer(self._folder(output), port) as server:  # first, so that a port in use costs no build
            result = self._build(output, dry_run=False)
            with suppress(KeyboardInterrupt):
                log.info("Open %s in a browser. Ctrl-C stops serving.", server.url)
                server.serve_forever()
        return result

    def _build(self, output: Path | None, *, dry_run: bool) -> Result:
        folder, result = self._folder(output), Result(command="site", dry_run=dry_run)
        with (
            tempfile.TemporaryDirectory() as scratch,
            replacing(Path(scratch) if dry_run else folder) as files,
        ):
            CatalogueBuilder(self.context, files, result).build()
            sizes = files.sizes()
        result.count("files", len(sizes))
        result.count("bytes", sum(sizes))
        settings = self.context.settings
        if sum(sizes) > (settings.site_max_mb + 1) * 1e6:  # site.json is written after the texts are fitted
            result.warn(
                f"Even without texts, the site is over GR_SITE_MAX_MB ({settings.site_max_mb:g}). Raise it."
            )
        if not settings.site_url:
            result.note(
                "It has no sitemap. For one, set GR_SITE_URL to the address at which it is published."
            )
        result.note(f"The catalogue {'would be' if dry_run else 'is'} in {folder}")
        return result

    def _folder(self, output: Path | None) -> Path:
        workspace = self.context.workspace
        folder = (output or workspace.export.with_name("site")).expanduser().resolve()
        own = (workspace.ledger.parent, workspace.lfs, workspace.export, workspace.export.with_name("feeds"))
        if any(folder.is_relative_to(kept.resolve()) for kept in own):
            raise UsageError(f"--output {output} is among the archive's own files. Choose another folder.")
        check_output(folder)
        return folder
