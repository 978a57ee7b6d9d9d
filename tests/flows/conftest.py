import shutil
import socket
import sqlite3
import subprocess
from contextlib import closing

import pytest

from tests.stand_ins import Sandbox
from tests.support.archivist import Archivist
from tests.support.prefect_runs import History


@pytest.fixture(scope="session")
def first_run(tmp_path_factory):
    """One daily run from the command line, in a workspace whose only start was killed half-way."""
    with Sandbox() as box:
        me = Archivist(tmp_path_factory.mktemp("first") / "archive", box)
        me.publish(3)
        me.workspace.prefect.mkdir()
        with closing(sqlite3.connect(History(me).path)) as connection:
            connection.execute("CREATE TABLE flow (id)")
        return me, me.shell("daily", "--json")


@pytest.fixture
def warm(me, first_run):
    """An archivist with that run's history, since making a new one takes long."""
    shutil.copytree(first_run[0].workspace.prefect, me.workspace.prefect)
    return me


@pytest.fixture
def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@pytest.fixture
def running():
    """Takes a process, and ends it when the test ends."""
    processes = []
    yield lambda process: processes.append(process) or process
    for process in reversed(processes):
        process.terminate()
        try:
            process.communicate(timeout=30)
        except subprocess.TimeoutExpired:
            process.kill()
            process.communicate()
