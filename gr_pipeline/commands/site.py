"""Building the catalogue, and serving it for a look. It only reads the ledger, so it takes no lock."""

import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from gr_pipeline.catalogue.build import CatalogueBuilder
from gr_pipeline.catalogue.files import SiteFiles, check_output, replacing
from gr_pipeline.catalogue.server import SiteServer
from gr_pipeline.domain.errors import UsageError
from gr_pipeline.domain.result import Result
from gr_pipeline.runtime.context import Context


@dataclass(frozen=True)
class BuildSite:
    """Builds the catalogue, and serves it on request."""

    context: Context

    def run(self, output: Path | None = None, *, dry_run: bool = False) -> Result:
        folder, result = self._folder(output), Result(command="site", dry_run=dry_run)
        with (
            tempfile.TemporaryDirectory() as scratch,
            replacing(Path(scratch) if dry_run else folder) as files,
        ):
            result.count("rows", CatalogueBuilder(self.context, files).build())
            _count_files(files, result)
        result.note(f"The catalogue {'would be' if dry_run else 'is'} in {folder}")
        return result

    def serve(
        self, announce: Callable[[str], None], output: Path | None = None, *, port: int = 8000
    ) -> Result:
        """Build, give `announce` the address, and serve until interrupted."""
        with SiteServer(self._folder(output), port) as server:  # first, so that a port in use costs no build
            result = self.run(output)
            with suppress(KeyboardInterrupt):
                announce(server.url)
                server.serve_forever()
        return result

    def _folder(self, output: Path | None) -> Path:
        workspace = self.context.workspace
        folder = (output or workspace.export.with_name("site")).expanduser().resolve()
        own = (workspace.ledger.parent, workspace.lfs, workspace.export, workspace.export.with_name("feeds"))
        if any(folder.is_relative_to(kept.resolve()) for kept in own):
            raise UsageError(f"--output {output} is among the archive's own files. Choose another folder.")
        check_output(folder)
        return folder


def _count_files(files: SiteFiles, result: Result) -> None:
    sizes = [path.stat().st_size for path in files.folder.rglob("*") if path.is_file()]
    result.count("files", len(sizes))
    result.count("bytes", sum(sizes))
