"""Another writer, who gets to a service just before our request does."""

import re

from tests.wrong_replies.world import CODE, sha256

REMARK = "A remark by another writer"
_HUB_PATH = re.compile(r"LFS/pdfs/[\w/-]+/\d{18}\.pdf")


def write_first(call):
    """It writes where the request is about to, but never over anything."""
    _WRITERS[call.service](call, call.world)


def _on_the_portal(_call, world):
    if not any(gr.name == "published meanwhile" for gr in world.grs.values()):
        world.publish("published meanwhile")


def _on_wayback(call, world):
    wayback = world.box.wayback
    url = call.request.form.get("url")
    if url and wayback.fetch(url):
        wayback.add_capture(url, timestamp=world.time.now())


def _on_archive_org(call, world):
    archive, names = world.box.archive, call.request.args
    if "identifier" not in names:
        return
    item = archive.items.get(names["identifier"])
    if re.fullmatch(r"\d{18}\.pdf", names.get("name", "")):
        item = item or archive.add_item(names["identifier"])
        item.files.setdefault(names["name"], _its_pdf(world, names["name"]))
    if item:
        item.metadata["notes"] = REMARK


def _on_the_hub(call, world):
    hub = world.box.hub
    free = set(_HUB_PATH.findall(call.text)) - hub.files.keys()
    files = {path: _its_pdf(world, path) for path in free}
    hub.seed(files | {"NOTES.txt": f"{REMARK}, after {hub.head}".encode()})


def _its_pdf(world, place):
    """It has fetched the GR at another time, so its PDF is a true version."""
    gr = world.grs[CODE.search(place)[0]]
    pdf = world.new_pdf(f"{gr.name}, as another writer got it", 4)
    gr.versions.add(sha256(pdf))
    gr.events.add("reuploaded")
    return pdf


_WRITERS = {"portal": _on_the_portal, "wayback": _on_wayback, "archive": _on_archive_org, "hub": _on_the_hub}
