"""Pointing Prefect at an API: the user's server, or one that a thread of this process serves.

Prefect reads its settings on import, so nothing here imports it before they are in place.
"""

import asyncio
import gc
import logging
import os
import secrets
import socket
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from gr_pipeline.errors import register_secret
from gr_pipeline.net.stop_signal import StopSignal
from gr_pipeline.settings import is_loopback, temporary_environment

if TYPE_CHECKING:
    import uvicorn

LOOPBACK = "127.0.0.1"
_STOP_SECONDS = 10
_RARELY = 100_000  # new objects between two collections


def server_url() -> str:
    """The user's server, or nothing. From here on its address is hidden, since results are published."""
    url = os.environ.get("PREFECT_API_URL", "").strip()
    login = os.environ.get("PREFECT_API_AUTH_STRING", "")
    for secret in (login, url.partition("//")[2].rpartition("@")[0], url.rstrip("/")):
        register_secret(secret)
    with suppress(ValueError):  # libraries quote an address respelt, or only a part of it
        parts = urlsplit(url)
        host, path = parts.hostname or "", parts.path.rstrip("/")
        register_secret(parts.netloc.rpartition("@")[2].lower() + path)
        if "." in host and not is_loopback(url):
            register_secret(host)
        if path != "/api":
            register_secret(path)
    return url


@contextmanager
def configured(home: Path, settings: Mapping[str, str] | None = None) -> Iterator[None]:
    """Settings go through the environment, since Prefect's background threads see no others."""
    wanted = {
        "PREFECT_HOME": str(home),
        "PREFECT_PROFILE": "ephemeral",  # the built-in one
        "PREFECT_SERVER_EPHEMERAL_ENABLED": "false",
        # Its console would repeat our lines and garble the dashboard. What goes wrong becomes a warning.
        "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL",
        "PREFECT_LOGGING_INTERNAL_LEVEL": "CRITICAL",
        "PREFECT_CLIENT_MAX_RETRIES": os.environ.get("PREFECT_CLIENT_MAX_RETRIES", "2"),
        **(settings or {}),
    }
    with ExitStack() as stack:
        # Prefect pickles a flow's exception whatever `persist_result` says, and nothing reads it again.
        pickles = stack.enter_context(tempfile.TemporaryDirectory(prefix="gr-pipeline-prefect-"))
        stack.enter_context(temporary_environment(wanted | {"PREFECT_LOCAL_STORAGE_PATH": pickles}))
        # Otherwise each batch of log lines that a dead server misses is announced on the console.
        stack.callback(setattr, logging, "raiseExceptions", logging.raiseExceptions)
        logging.raiseExceptions = False
        with _rarely_collecting():
            from flows.headless.prefect_internals import settings_from_environment
        with settings_from_environment():
            yield


@contextmanager
def serving(
    home: Path, database: Path, listener: socket.socket, stop: StopSignal, *, ui: bool = False
) -> Iterator[None]:
    """Serve `database` from a thread: no child process can be orphaned, or be hit by Ctrl-C."""
    with configured(home, _server_settings(home, database, listener, ui=ui)):
        with _rarely_collecting():
            stop.check_signal()
            server = _build_server(ui=ui)
            stop.check_signal()
            thread = threading.Thread(target=lambda: asyncio.run(_serve(server, listener)), daemon=True)
            thread.start()
            while thread.is_alive() and not server.started:
                thread.join(0.05)
        if not server.started:
            raise RuntimeError("its API did not start")
        try:
            yield
        finally:
            server.should_exit = True
            thread.join(_STOP_SECONDS)


def _server_settings(home: Path, database: Path, listener: socket.socket, *, ui: bool) -> dict[str, str]:
    origin = f"http://{LOOPBACK}:{listener.getsockname()[1]}"
    connection = f"sqlite+aiosqlite:///{database}"
    direct = ",".join(filter(None, (os.environ.get("no_proxy") or os.environ.get("NO_PROXY"), LOOPBACK)))
    settings = {
        "PREFECT_API_URL": f"{origin}/api",
        "PREFECT_API_KEY": "",
        "no_proxy": direct,
        "PREFECT_CLIENT_MAX_RETRIES": "5",  # this API cannot be dead, but SQLite can be busy
        # Either name may be set for the user's own server.
        "PREFECT_API_DATABASE_CONNECTION_URL": connection,
        "PREFECT_SERVER_DATABASE_CONNECTION_URL": connection,
        "PREFECT_SERVER_CORS_ALLOWED_ORIGINS": origin,
        "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
        "PREFECT_SERVER_MEMOIZE_BLOCK_AUTO_REGISTRATION": "false",
        "PREFECT_SERVER_SERVICES_TRIGGERS_ENABLED": "false",
    }
    if ui:
        return settings | {"PREFECT_SERVER_UI_API_URL": "/api", "PREFECT_UI_STATIC_DIRECTORY": f"{home}/ui"}
    login = f"run:{secrets.token_hex()}"  # other users of this machine can reach the port
    return settings | {"PREFECT_API_AUTH_STRING": login, "PREFECT_SERVER_API_AUTH_STRING": login}


def _build_server(*, ui: bool) -> "uvicorn.Server":
    import uvicorn
    from prefect.server.api.server import create_app

    from flows.headless.prefect_internals import forget_database

    forget_database()
    app = create_app(ephemeral=not ui, webserver_only=ui, ignore_cache=True)
    return uvicorn.Server(uvicorn.Config(app, log_config=None, lifespan="on", timeout_graceful_shutdown=1))


async def _serve(server: "uvicorn.Server", listener: socket.socket) -> None:
    from prefect.server.database import provide_database_interface

    try:
        await server.serve([listener])
    except SystemExit:
        pass  # how uvicorn reports a failed start; `started` says the same
    finally:
        await (await provide_database_interface().engine()).dispose()


@contextmanager
def _rarely_collecting() -> Iterator[None]:
    """Prefect starts by making a million objects that stay, and searching them for garbage takes seconds."""
    before = gc.get_threshold()
    gc.set_threshold(_RARELY)
    try:
        yield
    finally:
        gc.freeze()
        gc.set_threshold(*before)
