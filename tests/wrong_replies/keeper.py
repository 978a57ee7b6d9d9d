"""Notices when anything that a holder had is lost or replaced."""

import json

from tests.wrong_replies.oracle import Finding
from tests.wrong_replies.world import CODE


class Keeper:
    def __init__(self, world):
        self._world, self._seen, self.findings = world, {}, set()
        self.look("archive")
        self.look("hub")

    def look(self, service):
        """Call it under the service's lock, before and after each request that may write."""
        if service not in _HELD_BY:
            return
        now = dict(_HELD_BY[service](self._world.box))
        for place, value in self._seen.get(service, {}).items():
            if now.get(place) != value:
                self.findings.add(self._finding(service, place, value, now))
        self._seen[service] = now

    def _finding(self, service, place, value, now):
        code = CODE.search(place)
        name = self._world.grs[code[0]].name if code else place
        if any("/history/" in other and kept == value for other, kept in now.items()):
            return Finding("replaced, and left only in the item's history", name)
        return Finding(f"lost or replaced on {service}", name, place)


def _in_items(box):
    for identifier, item in box.archive.items.items():
        for name, data in item.files.items():
            yield f"{identifier}/{name}", data
        for key, value in item.metadata.items():
            if key != "wayback_url":  # it moves on to a newer version's capture
                yield f"{identifier} {key}", value


def _on_the_hub(box):
    for path, data in box.hub.files.items():
        if path.startswith("import/grinfo/"):
            for line in data.splitlines():
                yield f"the row of {json.loads(line)['unique_code']}", True
        elif path == ".gitattributes" or path.startswith("import/documents/changes/"):
            for line in data.decode().splitlines():
                yield f"{path}: {line}", True
        elif path.startswith("LFS/"):
            yield path, data


_HELD_BY = {"archive": _in_items, "hub": _on_the_hub}
