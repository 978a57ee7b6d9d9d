"""The small JSON files under `import/documents/`, each holding one model."""

from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from gr_pipeline.domain.errors import WorkspaceError
from gr_pipeline.storage.atomic import write_if_changed
from gr_pipeline.storage.lfs_pointer import refuse_lfs_pointer

Model = TypeVar("Model", bound=BaseModel)


def read_document(path: Path, model: type[Model]) -> Model:
    """The stored value, or the model's defaults where there is no file yet."""
    if not path.exists():
        return model()
    refuse_lfs_pointer(path, text := path.read_bytes())
    try:
        return model.model_validate_json(text.removeprefix(b"\xef\xbb\xbf"))
    except ValidationError as error:
        fault = error.errors()[0]
        where = ".".join(map(str, fault["loc"])) or "the file"
        raise WorkspaceError(
            f"{path} is damaged, or from a newer release ({where}: {fault['msg']}). Restore it from git, "
            "upgrade, or delete it: the ledger does not depend on it."
        ) from None


def write_document(path: Path, value: BaseModel) -> None:
    write_if_changed(path, value.model_dump_json(indent=1).encode() + b"\n")
