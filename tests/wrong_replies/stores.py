"""What the stand-ins hold: saving and restoring it, and undoing one request."""

import copy
from contextlib import contextmanager

SERVICES = ("portal", "wayback", "archive", "hub")
_NOT_STATE = ("_listeners", "_lock", "_stopping", "_in_flight", "requests", "intercept", "clock", "now")


def contents(box, service):
    """A value that differs after a request if, and only if, the request stored or started something."""
    if service == "archive":
        return copy.deepcopy(box.archive.items)
    if service == "wayback":
        return len(box.wayback._index.captures), len(box.wayback._jobs)
    if service == "hub":
        return box.hub.head, len(box.hub._repository.large_files)
    return None


@contextmanager
def undone(box, service):
    """The service forgets what it stores or starts within the block."""
    if service == "wayback":
        wayback = box.wayback
        captures, jobs = len(wayback._index.captures), set(wayback._jobs)
        yield
        for capture in wayback._index.captures[captures:]:
            wayback.delete_capture(capture)
        for job in wayback._jobs.keys() - jobs:
            del wayback._jobs[job], wayback._running[job]
    else:
        store = box.archive.items if service == "archive" else vars(box.hub._repository)
        before = copy.deepcopy(store)
        yield
        store.clear()
        store.update(before)


class Saved:
    """The state of the four stand-ins at one moment. Their ports stay, since the ledger names them."""

    def __init__(self, box):
        self._box = box
        self._states = [self._copy(_state_of(service)) for service in box.services]

    def restore(self):
        for service, state in zip(self._box.services, self._states, strict=True):
            vars(service).update(self._copy(state))
            service.requests.clear()

    def replica(self, name):
        """A function that answers a request as the service would have at that moment."""
        service = getattr(self._box, name)
        twin = copy.copy(service)
        vars(twin).update(
            copy.deepcopy(self._states[SERVICES.index(name)], self._kept() | {id(service): twin})
        )
        if name == "hub":
            twin._repository.resolve = lambda _: twin.head  # whichever commit is asked for

        def answer(request):
            if name == "portal":
                twin._is_english = dict(service._is_english)  # the visitor's session is not what lags
            return twin._reply_or_fault(request, twin._resolve(request))

        return answer

    def _copy(self, state):
        return copy.deepcopy(state, self._kept())

    def _kept(self):
        return {id(service): service for service in self._box.services}


def _state_of(service):
    return {name: value for name, value in vars(service).items() if name not in _NOT_STATE}
