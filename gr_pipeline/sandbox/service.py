"""What every stand-in shares: its ports, and the routing of a request to a handler."""

import re
import threading
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Self
from urllib.parse import unquote

from gr_pipeline.sandbox.messages import Refusal, Reply, Request
from gr_pipeline.sandbox.server import Connection, Listener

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

    def _file_reply(self, request: Request, content: bytes, headers: Mapping[str, str]) -> Reply:
        return Reply(200, content, headers)

    def _answer(self, request: Request) -> Reply:
        with self._lock:
            return self._run(self._resolve(request), request)

    def _resolve(self, request: Request) -> Handler:
        for route in self._routes:
            if route.host != request.host or request.method not in route.methods.split():
                continue
            if match := re.fullmatch(route.pattern, request.path):
                request.route = route.name
                request.args = {name: unquote(text) for name, text in match.groupdict().items() if text}
                return route.handler
        return self._not_found

    def _run(self, handler: Handler, request: Request) -> Reply:
        try:
            return handler(request)
        except Refusal as refusal:
            return refusal.reply
