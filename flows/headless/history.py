"""The SQLite file in which headless runs are recorded."""

import sqlite3
from contextlib import closing
from pathlib import Path

FILE_NAME = "prefect.db"
_BUSY_SECONDS = 5


def companions(database: Path) -> list[Path]:
    """SQLite keeps the latest writes beside the file until they are folded in."""
    return [database.with_name(database.name + suffix) for suffix in ("-wal", "-shm")]


def is_empty(database: Path) -> bool:
    """Raises `sqlite3.Error` for a file that is damaged."""
    if not database.exists():
        return True
    with closing(sqlite3.connect(database, timeout=_BUSY_SECONDS)) as connection:
        tables = connection.execute("SELECT name FROM sqlite_master WHERE name IN ('flow_run', 'deployment')")
        return not any(connection.execute(f"SELECT 1 FROM {name}").fetchone() for (name,) in list(tables))


def discard_if_empty(database: Path) -> None:
    """A first start that was cut short leaves half a schema, on which every later start could fail."""
    if is_empty(database):
        for path in (*companions(database), database):
            path.unlink(missing_ok=True)


def make_self_contained(database: Path) -> None:
    """Move the latest writes into the main file, so that it can be copied alone."""
    with closing(sqlite3.connect(database, timeout=_BUSY_SECONDS)) as connection:
        busy, *_ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    if busy:
        raise sqlite3.OperationalError("another program holds the history open")
