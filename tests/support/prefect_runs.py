"""Reading what Prefect recorded, and holding a run still at a chosen moment."""

import json
import sqlite3
import threading
import time
from contextlib import closing, contextmanager

from tests.stand_ins import credentials

STAGES = ["crawl", "download", "wayback", "archive", "extract"]
KEYS = (credentials.ACCESS_KEY, credentials.SECRET_KEY, credentials.HF_TOKEN)


class History:
    """The file alone, without SQLite's companions, as it would be after an upload."""

    def __init__(self, me):
        self.path = me.workspace.prefect / "prefect.db"

    def rows(self, query):
        with closing(sqlite3.connect(f"{self.path.as_uri()}?immutable=1", uri=True)) as connection:
            return connection.execute(query).fetchall()

    @property
    def flow_states(self):
        return [state for (state,) in self.rows("SELECT state_name FROM flow_run ORDER BY created")]

    def task_states(self, run=-1):
        (run_id,) = self.rows("SELECT id FROM flow_run ORDER BY created")[run]
        return dict(self.rows(f"SELECT name, state_name FROM task_run WHERE flow_run_id = '{run_id}'"))

    def artifact(self, key):
        return json.loads(self.rows(f"SELECT data FROM artifact WHERE key = '{key}' ORDER BY created")[-1][0])

    def log(self, stage):
        joined = f"log JOIN task_run ON task_run.id = task_run_id WHERE task_run.name = '{stage}'"
        return "\n".join(line for (line,) in self.rows(f"SELECT message FROM {joined}"))


def files_with_keys(folder, keys=KEYS):
    files = [path for path in folder.rglob("*") if path.is_file()]
    assert files
    return [path.name for path in files if any(key.encode() in path.read_bytes() for key in keys)]


def eventually(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return value


@contextmanager
def held_at(service, route):
    """Requests to `route` get no reply within the block. Yields a function that waits for the first."""
    arrived, released = threading.Event(), threading.Event()
    service.on(route, lambda _: (arrived.set(), released.wait()))
    try:
        yield lambda: eventually(arrived.is_set)
    finally:
        released.set()
