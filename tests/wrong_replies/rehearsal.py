"""Runs each command once without a fault, and derives the combinations from the requests that it made."""

import random
from collections import Counter, defaultdict
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

from tests.wrong_replies.oracle import Truth, signals_in
from tests.wrong_replies.scenes import SCENES, settled_archive
from tests.wrong_replies.stores import SERVICES, contents
from tests.wrong_replies.ways import WAYS, Call

EXTENTS = ("once", "always")


class Combination(NamedTuple):
    command: str
    kind: str  # of request: the service, its route and the method
    way: str
    extent: str

    def __str__(self):
        return "-".join(self)


class Rehearsal:
    def __init__(self, world, command, before):
        """`before` is the moment from which the command's scene is arranged."""
        self.world, self.command, self.scene = world, command, SCENES[command]
        self._earlier = {name: before.services.replica(name) for name in SERVICES}
        self._replies = defaultdict(list)  # by kind
        self._subjects = defaultdict(list)  # of the requests that a way applies to, by kind and way
        self._counts = Counter()  # of requests, by kind and GR
        world.restore(before)
        self.scene.arrange(world)
        self.start, self.faults_before = world.save(), Truth(world).faults()
        with self.answering(self._collect):
            world.run(command)
        world.restore(self.start)
        with self.answering(self._try_the_ways):  # a second time, since one way needs all the replies
            result = world.run(command)
        truth = Truth(world)
        self.achievements, self.faults_after = truth.achievements(), truth.faults()
        self.signals = signals_in(result) | signals_in(world.run("check"))

    @contextmanager
    def answering(self, answer):
        """Within the block, `answer` is given each request as a `Call`, and returns the reply."""

        def intercept(service, request, serve):
            call = Call(service, request, serve, self.world, self._earlier[service], [])
            call.others = self._replies[call.kind]
            return answer(call)

        services = {name: getattr(self.world.box, name) for name in SERVICES}
        usual = {name: service.intercept for name, service in services.items()}
        for name, service in services.items():
            service.intercept = partial(intercept, name)
        try:
            yield
        finally:
            for name, service in services.items():
                service.intercept = usual[name]

    def combinations(self):
        pairs = sorted(self._subjects)
        return [Combination(self.command, kind, way, extent) for kind, way in pairs for extent in EXTENTS]

    def left_out(self):
        """How many combinations each rule leaves out."""
        rules = Counter()
        for kind in self._replies:
            for name, way in WAYS.items():
                if (kind, name) not in self._subjects:
                    rules[f"{name}, where {way.otherwise}"] += len(EXTENTS)
        return rules

    def target(self, combination, seed):
        """The request that is answered wrongly once: its GR, and how many such requests come before it."""
        subjects = sorted(self._subjects[combination.kind, combination.way])
        return random.Random(f"{seed} {combination}").choice(subjects)

    def _collect(self, call):
        self._replies[call.kind].append(call.real)
        return call.real

    def _try_the_ways(self, call):
        before = contents(self.world.box, call.service)
        reply = call.real
        has_stored = contents(self.world.box, call.service) != before
        place = (call.subject, self._counts[call.kind, call.subject])
        self._counts[call.kind, call.subject] += 1
        for name, way in WAYS.items():
            if way.applies(call, has_stored):
                self._subjects[call.kind, name].append(place)
        return reply


class Rehearsals(dict):
    """By command. Each is made when it is first needed."""

    def __init__(self, world):
        self._world, self._blank = world, world.save()
        settled_archive(world)
        self._settled = world.save()

    def __missing__(self, command):
        before = self._blank if SCENES[command].starts_empty else self._settled
        self[command] = Rehearsal(self._world, command, before)
        return self[command]
