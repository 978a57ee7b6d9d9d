"""HTTP on a free loopback port, quick to start and to stop."""

from __future__ import annotations

import socket
import socketserver
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from typing import Any

from gr_pipeline.sandbox.messages import Fields, Reply, Request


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
        body = self._read_chunks() if "transfer-encoding" in headers else self._read_sized(headers)
        path, _, query = self.path.partition("?")
        is_form = headers.get("content-type", "").startswith("application/x-www-form-urlencoded")
        form = Fields(body.decode(errors="replace") if is_form else "")
        request = Request(self.command, path, Fields(query), form, headers, body, self.server.host)
        self._send(self.server.answer(request))

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = _serve  # noqa: N815

    def _read_sized(self, headers: dict[str, str]) -> bytes:
        return self._read(int(headers.get("content-length", 0)))

    def _read_chunks(self) -> bytes:
        parts = []
        while True:
            line = self.rfile.readline()
            if not line.endswith(b"\n"):
                raise ConnectionAbortedError
            size = int(line.split(b";")[0], 16)
            parts.append(self._read(size + 2)[:size])
            if not size:
                return b"".join(parts)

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
