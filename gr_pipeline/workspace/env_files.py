"""Which `.env` files apply to a workspace, and in what order."""

from pathlib import Path

from gr_pipeline.errors import UsageError
from gr_pipeline.settings import nearest_env_file, process_variables, read_env_file
from gr_pipeline.workspace.folders import LEDGER_FOLDER, Workspace

_ROOT = "GR_ROOT"
OF_ONE_ARCHIVE = ("GR_HEARTBEAT_URL", "GR_HF_REPO")  # no archive may take these from another


def file_variables(root: Path | None) -> dict[str, str]:
    """What the workspace's `.env` and the nearest one set. The process's own variables outrank these."""
    path = nearest_env_file()
    nearest = {}
    if path:
        nearest = read_env_file(path)
    named = root or process_variables().get(_ROOT) or nearest.get(_ROOT)
    folder = _workspace_folder(named)
    if folder is None:
        return nearest
    own = read_env_file(folder / ".env")
    if named:
        own.pop(_ROOT, None)  # it must not lead on to a workspace that these settings are not for
    if path is None or path.is_relative_to(folder):
        return own | nearest
    if (folder / LEDGER_FOLDER).is_dir() and _archive_of(path, nearest) not in (None, folder):
        nearest = {name: value for name, value in nearest.items() if name not in OF_ONE_ARCHIVE}
    return nearest | own


def _workspace_folder(named: Path | str | None) -> Path | None:
    """A folder that is named need not be a workspace yet, as for `init` and `restore`."""
    if named:
        return Path(named).expanduser().resolve()
    try:
        return Workspace.find(None).root
    except UsageError:  # a command that needs a workspace says so itself
        return None


def _archive_of(env_file: Path, variables: dict[str, str]) -> Path | None:
    """The archive that a `.env` belongs to: the one that it names, or else one with rows beside it."""
    if _ROOT in variables:
        return _workspace_folder(variables[_ROOT])
    if any((env_file.parent / LEDGER_FOLDER).glob("*.jsonl")):
        return env_file.parent
    return None
