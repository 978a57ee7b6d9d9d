"""A server that can speak HTTPS, hang up, drip and break off."""

import math
import re
import socket
import ssl
import sys
import time
from typing import Any

from gr_pipeline.sandbox import server
from tests.stand_ins.messages import Reply

_REQUEST_LINE = re.compile(r"([A-Z]+) (/\S*) (HTTP/1\.[01])\r\n")
_HEADER = re.compile(r"([\w!#$%&'*+.^`|~-]+):[ \t]*([^\r\n\0]*)\r\n", re.ASCII)
_LONGEST_HEADER, _MOST_HEADERS = 65_536, 100


class Listener(server.Listener):
    tls: ssl.SSLContext | None = None

    @property
    def url(self) -> str:
        return f"{'https' if self.tls else 'http'}://127.0.0.1:{self.server_address[1]}"

    def get_request(self) -> tuple[socket.socket, Any]:
        connection, address = super().get_request()
        if self.tls:  # the handshake is left to the connection's own thread
            connection = self.tls.wrap_socket(connection, server_side=True, do_handshake_on_connect=False)
        return connection, address

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ssl.SSLError):
            super().handle_error(request, client_address)


class Connection(server.Connection):
    def parse_request(self) -> bool:
        """Stricter than the standard library's, whose e-mail parser takes a third of a request's time."""
        self.close_connection, self.headers = True, {}
        self.requestline = self.raw_requestline.decode("latin-1")
        self.command, self.request_version = "", self.protocol_version
        start = _REQUEST_LINE.fullmatch(self.requestline)
        if not start:
            self.send_error(400, "Bad request line")
            return False
        self.command, self.path, version = start.groups()
        for _ in range(_MOST_HEADERS):
            line = self.rfile.readline(_LONGEST_HEADER).decode("latin-1")
            if line == "\r\n":
                self.close_connection = version == "HTTP/1.0" or self.headers.get("connection") == "close"
                return True
            header = _HEADER.fullmatch(line)
            if not header:
                break
            self.headers[header[1].lower()] = header[2]
        self.send_error(400, "Bad headers")
        return False

    def _read_body(self, headers: dict[str, str]) -> bytes:
        if "transfer-encoding" not in headers:
            return super()._read_body(headers)
        parts = []
        while True:
            line = self.rfile.readline()
            if not line.endswith(b"\n"):
                raise ConnectionAbortedError
            size = int(line.split(b";")[0], 16)
            parts.append(self._read(size + 2)[:size])
            if not size:
                return b"".join(parts)

    def _send(self, reply: Reply) -> None:
        if reply.hang_up:
            self.close_connection = True
            return
        if reply.header_drip:
            self.wfile.write(b"HTTP/1.1 200 OK\r\nX-Wait: ")
            while True:  # until either side closes the connection
                self._write(b".", reply.header_drip)
        length = reply.length
        if math.isinf(length):
            self.close_connection = True
        headers = self._send_head(reply, {} if math.isinf(length) else {"Content-Length": str(int(length))})
        if self.command == "HEAD":
            return
        left = length if reply.cut_after is None else min(reply.cut_after, length)
        if f"{left:.0f}" != headers.get("Content-Length"):
            self.close_connection = True
        for chunk in reply.chunks():
            if left <= 0:
                break
            self._write(chunk[: int(min(left, len(chunk)))], reply.drip)
            left -= len(chunk)

    def _write(self, data: bytes, drip: float) -> None:
        if not drip:
            self.wfile.write(data)
            return
        for byte in data:
            self.wfile.write(bytes([byte]))
            time.sleep(drip)
