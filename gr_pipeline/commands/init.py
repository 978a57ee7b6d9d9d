"""Making a folder an archive. What is there already stays."""

from dataclasses import dataclass
from pathlib import Path

from gr_pipeline.commands.status import StatusReadme
from gr_pipeline.domain.result import Result
from gr_pipeline.runtime.context import Context
from gr_pipeline.storage.atomic import write_if_changed
from gr_pipeline.storage.workspace import NOT_FOR_GIT, Workspace


@dataclass(frozen=True)
class Init:
    """Makes a folder a workspace."""

    context: Context

    def run(self, *, dry_run: bool = False) -> Result:
        workspace = Workspace((self.context.settings.root or Path.cwd()).expanduser().resolve())
        placeholders = (folder / ".gitkeep" for folder in (workspace.ledger, workspace.lfs, workspace.export))
        wanted = {path: b"" for path in placeholders if not path.exists()}
        ignore = workspace.root / ".gitignore"
        rules = ignore.read_bytes().splitlines() if ignore.exists() else []
        if missing := [rule.encode() for rule in NOT_FOR_GIT if rule.encode() not in rules]:
            wanted[ignore] = b"\n".join([*rules, *missing, b""])
        result = Result(command="init", counters={"files": len(wanted)}, dry_run=dry_run)
        if not dry_run:
            for path, content in wanted.items():
                write_if_changed(path, content)
            self.context.workspace = workspace
            StatusReadme(self.context).run()
            result.note(
                f"{workspace.root} is ready. Put your keys in .env there, then run `gr-pipeline daily`."
            )
        return result
