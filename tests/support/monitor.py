"""A loopback stand-in for a heartbeat monitor."""

from tests.stand_ins import Reply
from tests.stand_ins.service import Route, Service


class Monitor(Service):
    TOKEN = "made-up-0000-heartbeat-token"

    def __init__(self):
        paths = {"good": f"/{self.TOKEN}", "fail": f"/{self.TOKEN}/fail"}
        super().__init__(Route(name, "GET", path, lambda _: Reply()) for name, path in paths.items())

    @property
    def address(self):
        return f"{self.url}/{self.TOKEN}"

    @property
    def heard(self):
        return [request.route for request in self.requests]
