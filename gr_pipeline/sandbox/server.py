"""A small HTTP server on a free loopback port, which routes each request to a handler."""

from __future__ import annotations

import json
import re
import socket
import socketserver
import sys
import threading
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from typing import Any, Self
from urllib.parse import parse_qsl, unquote


class Fields(dict[str, str]):
    """A query or form. Indexing gives a name's last value."""

    def __init__(self, encoded: str = "") -> None:
        pairs = parse_qsl(encoded, keep_blank_values=True)
        super().__init__(pairs)
        self._repeats = []  # kept only if a name is repeated, since the tests log every form
        if len(pairs) > len(self):
            self._repeats = pairs

    def every(self, name: str) -> list[str]:
        return [value for key, value in self._repeats or self.items() if key == name]


@dataclass
class Request:
    method: str
    path: str  # as sent, still percent-encoded
    query: Fields
    form: Fields
    headers: dict[str, str]  # names in lower case
    body: bytes
    host: str  # which of the service's listeners took it
    route: str = "unknown"
    args: dict[str, str] = field(default_factory=dict)  # the named parts of the path, decoded


@dataclass(frozen=True)
class Reply:
    status: int = 200
    body: bytes = b""
    headers: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def json(cls, value: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Reply:
        return cls(
            status, json.dumps(value).encode(), {"Content-Type": "application/json", **(headers or {})}
        )

    @classmethod
    def html(cls, text: str, status: int = 200, headers: Mapping[str, str] | None = None) -> Reply:
        return cls(status, text.encode(), {"Content-Type": "text/html; charset=utf-8", **(headers or {})})


class Listener(socketserver.ThreadingTCPServer):
    """Not an HTTPServer, whose bind waits for a reverse DNS look-up."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, host: str, answer: Callable[[Request], Reply], handler: type[Connection]) -> None:
        super().__init__(("127.0.0.1", 0), handler)
        self.host, self.answer = host, answer
        self.connections: set[socket.socket] = set()
        self.stopped = False
        self._thread = threading.Thread(target=self._accept, name=f"sandbox-{host}", daemon=True)
        self._thread.start()

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.server_address[1]}"

    def _accept(self) -> None:
        while not self.stopped:
            self.handle_request()

    def stop(self) -> None:
        self.stopped = True
        # A connection wakes the accepting thread at once; serve_forever() would have to poll.
        with socket.socket() as knock:
            knock.connect_ex(self.socket.getsockname())
            self._thread.join()
        self.server_close()
        for connection in self.connections.copy():
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def verify_request(self, request: Any, client_address: Any) -> bool:
        return not self.stopped

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError | TimeoutError):
            super().handle_error(request, client_address)


class Connection(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Listener

    def handle(self) -> None:
        self.server.connections.add(self.connection)
        try:
            if not self.server.stopped:
                super().handle()
        finally:
            self.server.connections.discard(self.connection)

    def _serve(self) -> None:
        headers = {name.lower(): value for name, value in self.headers.items()}
        body = self._read_body(headers)
        path, _, query = self.path.partition("?")
        form = Fields()
        if headers.get("content-type", "").startswith("application/x-www-form-urlencoded"):
            form = Fields(body.decode(errors="replace"))
        request = Request(self.command, path, Fields(query), form, headers, body, self.server.host)
        self._send(self.server.answer(request))

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = _serve  # noqa: N815

    def _read_body(self, headers: dict[str, str]) -> bytes:
        return self._read(int(headers.get("content-length", 0)))

    def _read(self, size: int) -> bytes:
        data = self.rfile.read(size)
        if len(data) < size:
            raise ConnectionAbortedError
        return data

    def _send(self, reply: Reply) -> None:
        self._send_head(reply, {"Content-Length": str(len(reply.body))})
        if self.command != "HEAD":
            self.wfile.write(reply.body)

    def _send_head(self, reply: Reply, defaults: dict[str, str]) -> dict[str, str]:
        headers = defaults | {name.title(): value for name, value in reply.headers.items()}
        if self.close_connection:  # unless told, urllib3 reuses the closed connection
            headers["Connection"] = "close"
        self.send_response_only(reply.status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        return headers

    def log_message(self, format: str, *args: Any) -> None:
        pass


Handler = Callable[[Request], Reply]


@dataclass(frozen=True)
class Route:
    name: str
    methods: str
    pattern: str
    handler: Handler
    host: str = "main"


class Service:
    def __init__(self, routes: Iterable[Route]) -> None:
        self._routes = list(routes)
        self._listeners: dict[str, Listener] = {}
        self._lock = threading.RLock()

    def start(self) -> Self:
        hosts = {route.host for route in self._routes}
        self._listeners = {host: self._listen(host) for host in hosts}
        return self

    def stop(self) -> None:
        """Close the ports, so that clients find their connections refused."""
        for listener in self._listeners.values():
            if not listener.stopped:
                listener.stop()

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *exception: object) -> None:
        self.stop()

    @property
    def url(self) -> str:
        return self._listeners["main"].url

    def _not_found(self, request: Request) -> Reply:
        return Reply.html("<html><body><h1>404 Not Found</h1></body></html>", 404)

    def _listen(self, host: str) -> Listener:
        return Listener(host, self._answer, Connection)

    def _answer(self, request: Request) -> Reply:
        with self._lock:
            return self._resolve(request)(request)

    def _resolve(self, request: Request) -> Handler:
        for route in self._routes:
            if route.host != request.host or request.method not in route.methods.split():
                continue
            match = re.fullmatch(route.pattern, request.path)
            if match:
                request.route = route.name
                request.args = {name: unquote(text) for name, text in match.groupdict().items() if text}
                return route.handler
        return self._not_found
