"""Making a folder an archive. What is there already stays."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

from gr_pipeline.context import Context
from gr_pipeline.errors import UsageError
from gr_pipeline.files import write_if_changed
from gr_pipeline.ledger.config import HOW_TO_PUBLISH, ArchiveConfig
from gr_pipeline.result import Result
from gr_pipeline.run.report import refresh_readme
from gr_pipeline.workspace.folders import NOT_FOR_GIT, Workspace, checked_config


@dataclass(frozen=True)
class Init:
    """Makes a folder a workspace."""

    context: Context

    def run(
        self,
        source: str | None = None,
        *,
        url: str | None = None,
        collections: Sequence[str] = (),
        since: date | None = None,
        dry_run: bool = False,
    ) -> Result:
        """With a `source`, it also writes `archive.toml`.

        Args:
            source: What to archive; see docs/sources.md. Default: GRs.
            url: The source's API, where it is not the usual one.
            collections: Archive this part of the source.
        """
        workspace = Workspace((self.context.settings.root or Path.cwd()).expanduser().resolve())
        placeholders = (folder / ".gitkeep" for folder in (workspace.ledger, workspace.lfs, workspace.export))
        wanted = {path: b"" for path in placeholders if not path.exists()}
        ignore = workspace.root / ".gitignore"
        rules = ignore.read_bytes().splitlines() if ignore.exists() else []
        missing = [rule.encode() for rule in NOT_FOR_GIT if rule.encode() not in rules]
        if missing:
            wanted[ignore] = b"\n".join([*rules, *missing, b""])
        given = {"source": source, "url": url, "collections": collections, "since": since}
        config = _new_config(workspace, {name: value for name, value in given.items() if value})
        if config:
            wanted = {workspace.config_file: config.as_toml().encode()} | wanted
        result = Result(command="init", counters={"files": len(wanted)}, dry_run=dry_run)
        if not dry_run:
            for path, content in wanted.items():
                write_if_changed(path, content)
            self.context.adopt(Workspace(workspace.root))
            refresh_readme(self.context.workspace, self.context.settings, self.context.now())
            result.note(
                f"{workspace.root} is ready. Put any keys in .env there, then run `gr-pipeline doctor`."
            )
            if not self.context.workspace.config.wanted:
                result.note(HOW_TO_PUBLISH)
        return result


def _new_config(workspace: Workspace, given: dict[str, Any]) -> ArchiveConfig | None:
    """What is to be written to `archive.toml`, if anything is."""
    if not given:
        return None
    if "source" not in given:
        raise UsageError("--url, --collection and --since describe a source. Name it with --source.")
    config = checked_config(given)
    workspace.check_source(config.source)
    if not workspace.config_file.exists():
        return config if config.named_source else None
    if any(getattr(workspace.config, name) != getattr(config, name) for name in given):
        raise UsageError(f"{workspace.config_file} says otherwise. Edit it, or choose another folder.")
    return None
