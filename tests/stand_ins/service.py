"""What every stand-in has: a request log, injected faults and rate limits."""

import math
import random
import ssl
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from typing import Self

from gr_pipeline.sandbox import server
from gr_pipeline.sandbox.server import Handler, Route
from tests.stand_ins import replies
from tests.stand_ins.messages import Refusal, Reply, Request
from tests.stand_ins.server import Connection, Listener

Clock = Callable[[], datetime]
Predicate = Callable[[Request], object]
Interceptor = Callable[[Request, Callable[[], Reply]], Reply]


def real_clock() -> datetime:
    return datetime.now(UTC)


@dataclass
class RateLimit:
    """At most `most` requests to these routes in any span of `seconds`. Refused requests do not count."""

    name: str
    routes: Collection[str]
    most: int
    seconds: float
    refusal: Callable[[int], Reply] = replies.too_many_requests  # is given the seconds to wait
    admitted: deque[float] = field(default_factory=deque, repr=False)

    def wait_at(self, now: float) -> int:
        """The whole seconds until a request would be admitted; 0 if it is now."""
        while self.admitted and self.admitted[0] + self.seconds <= now:
            self.admitted.popleft()
        return math.ceil(self.admitted[0] + self.seconds - now) if len(self.admitted) >= self.most else 0


@dataclass
class _Fault:
    route: str
    reply: Reply
    times: int | None
    skip: int
    when: Predicate | None
    applied: bool

    def awaits(self, request: Request) -> bool:
        return self.route == request.route and self.times != 0 and (not self.when or bool(self.when(request)))


class Service(server.Service):
    def __init__(self, routes: Iterable[Route]) -> None:
        routes = list(routes)
        outage_pages = [
            Route("outage", "GET HEAD POST PUT", replies.OUTAGE_PATH, lambda _: replies.OUTAGE_PAGE, host)
            for host in {route.host for route in routes}
        ]
        super().__init__([*outage_pages, *routes])
        self.requests: list[Request] = []
        self.peak_concurrency = 0
        self.delay = 0.0
        self.clock: Callable[[], float] = time.monotonic  # for limits, and for what shows only later
        self.limits: list[RateLimit] = []
        self.limits_broken: Counter[str] = Counter()  # refusals, by the limit's name
        self.sent_twice: Counter[str] = Counter()  # content that the service already held, by its place
        # Answers every request. Its second argument does the work, and gives the service's own reply.
        self.intercept: Interceptor = lambda _, serve: serve()
        self._faults: list[_Fault] = []
        self._random_faults: list[_Fault] = []
        self._callbacks: list[tuple[str, Callable[[Request], object]]] = []
        self._in_flight = 0
        self._stopping = threading.Event()

    def start(self) -> Self:
        self._stopping.clear()
        return super().start()

    def stop(self) -> None:
        self._stopping.set()
        super().stop()

    @property
    def unknown(self) -> list[str]:
        """The requests that matched no route."""
        return [f"{request.method} {request.path}" for request in self.requests if request.route == "unknown"]

    def requests_to(self, route: str) -> list[Request]:
        self._check_route(route)
        return [request for request in self.requests if request.route == route]

    def count(self, route: str | None = None) -> int:
        return len(self.requests if route is None else self.requests_to(route))

    def fail(
        self,
        route: str,
        reply: Reply | int,
        times: int | None = 1,
        skip: int = 0,
        when: Predicate | None = None,
        applied: bool = False,
    ) -> None:
        """Let `skip` matching requests through, then give the next `times` (None: all) this reply.

        With `applied` the work is done first, as when a gateway loses the answer. Faults that match
        the same request queue up: the second starts counting when the first is spent.
        """
        self._check_route(route)
        reply = Reply(reply) if isinstance(reply, int) else Reply.of(reply)
        with self._lock:
            self._faults.append(_Fault(route, reply, times, skip, when, applied))

    def clear_faults(self) -> None:
        with self._lock:
            self._faults.clear()

    def fail_at_random(self, route: str, share: float, *choices: Reply, seed: int = 0) -> None:
        """Give this share of the requests that no other fault takes one of these replies.

        The same seed fails the same places in the route's order of requests. `clear_faults` leaves these on.
        """
        self._check_route(route)
        with self._lock:
            draw = random.Random(f"{seed} {route} {len(self._random_faults)}").random
            for taken, reply in enumerate(choices):
                # Each reply is drawn among the requests that the earlier ones left.
                chance = share / (len(choices) - taken * share)
                fault = _Fault(route, Reply.of(reply), None, 0, _by_chance(draw, chance), False)
                self._random_faults.append(fault)

    def clear_random_faults(self) -> None:
        with self._lock:
            self._random_faults.clear()

    def use_tls(self, context: ssl.SSLContext) -> None:
        """Speak HTTPS from now on, so that the service's addresses change their scheme."""
        for listener in self._listeners.values():
            listener.tls = context

    def on(self, route: str, callback: Callable[[Request], object]) -> None:
        """Call back as each request arrives: logged, but not yet worked on. The callback may block."""
        self._check_route(route)
        self._callbacks.append((route, callback))

    def _check_route(self, name: str) -> None:
        names = {route.name for route in self._routes}
        if name not in names:
            raise ValueError(f"No route is called {name!r}. Use one of: {', '.join(sorted(names))}.")

    def _arrived(self, request: Request) -> None:
        """A hook for what must be noticed even when a fault answers the request."""

    def _faulted(self, request: Request, sent: Reply, real: Reply | None) -> None:
        """A hook for keeping state in line with what a fault told the client."""

    def _listen(self, host: str) -> Listener:
        return Listener(host, self._answer, Connection)

    def _run(self, handler: Handler, request: Request) -> Reply:
        try:
            return Reply.of(handler(request))
        except Refusal as refusal:
            return Reply.of(refusal.reply)

    def _answer(self, received: server.Request) -> Reply:
        request = Request(**vars(received))
        handler = self._resolve(request)
        with self._lock:
            request.time = self.clock()
            self.requests.append(request)
            self._in_flight += 1
            self.peak_concurrency = max(self.peak_concurrency, self._in_flight)
            self._arrived(request)
        try:
            for route, callback in self._callbacks.copy():
                if route == request.route:
                    callback(request)
            with self._lock:
                serve = partial(self._reply_or_fault, request, handler)
                reply = self._over_limit(request) or self.intercept(request, serve)
            request.shed_bulk()
            pause = self.delay + reply.pause
            return Reply.dropped() if pause and self._stopping.wait(pause) else reply
        finally:
            with self._lock:
                self._in_flight -= 1

    def _over_limit(self, request: Request) -> Reply | None:
        limits = [limit for limit in self.limits if request.route in limit.routes]
        for limit in limits:
            if wait := limit.wait_at(request.time):
                return self._refuse(limit.name, Reply.of(limit.refusal(wait)))
        for limit in limits:
            limit.admitted.append(request.time)
        return None

    def _refuse(self, limit: str, reply: Reply) -> Reply:
        self.limits_broken[limit] += 1
        return reply

    def _reply_or_fault(self, request: Request, handler: Handler) -> Reply:
        fault = next(
            (fault for fault in (*self._faults, *self._random_faults) if fault.awaits(request)), None
        )
        if fault is None:
            return self._run(handler, request)
        if fault.skip:
            fault.skip -= 1
            return self._run(handler, request)
        if fault.times is not None:
            fault.times -= 1
        spoil = fault.reply.from_real
        real = self._run(handler, request) if fault.applied or spoil else None
        sent = spoil(real) if spoil and real else fault.reply
        self._faulted(request, sent, real)
        return sent


def _by_chance(draw: Callable[[], float], chance: float) -> Predicate:
    return lambda _: draw() < chance
