"""One request of each kind that the clients make, for tests that spoil each in the same way."""

from collections.abc import Callable
from dataclasses import dataclass

from gr_pipeline.workspace.partial import PartFile
from tests.stand_ins import made_up_pdf

PDF = made_up_pdf("a copy")


@dataclass
class Call:
    service: object
    route: str
    make: Callable[[], object]  # returns something true if all went well


def call(me, name):
    """Stock the sandbox, and return the request called `name`: a route, with the backend for a commit."""
    box, context = me.box, me.context()
    (document,) = me.publish(1)
    url, part, path = box.portal.url_of(document), PartFile(me.root / "x.pdf", "test"), me.root / "a.pdf"
    path.write_bytes(PDF)
    box.archive.add_item("item", {"a.pdf": PDF}, {"collection": "grs"})
    box.wayback.add_capture(url, PDF, timestamp="20240101000000")
    box.hub.seed(
        {"a.pdf": PDF, "folder/a.txt": b"a", ".gitattributes": b"*.bin filter=lfs diff=lfs merge=lfs -text\n"}
    )
    route, _, backend = name.partition(" ")

    def fetch(client, address):
        return lambda: getattr(context, client).fetch(address, part) and part.path.read_bytes()[:4] == b"%PDF"

    def commit():
        context.dataset.choose(backend or "lfs")
        return context.dataset.commit({"b.bin": PDF + b"\0"}, "Add") and "b.bin" in box.hub.files

    def upload():
        context.items.upload("new", "a.pdf", path, {"collection": "maharashtragr", "mediatype": "texts"})
        return "new" in box.archive.items

    def patch():
        context.items.set_wayback_url(context.items.item("item"), "link")
        return context.items.item("item").wayback_url == "link"

    calls = {
        box.portal: {
            "listing": lambda: context.source.listing(None).page(1).rows,
            "pdf": fetch("source", url),
        },
        box.archive: {
            "metadata": lambda: context.items.item("item").files,
            "scrape": lambda: list(context.items.identifiers("grs")) == ["item"],
            "download": fetch("items", f"{box.archive.url}/download/item/a.pdf"),
            "put": upload,
            "patch": patch,
        },
        box.wayback: {
            "cdx": lambda: context.captures.find(url),
            "replay": fetch("captures", f"{box.wayback.url}/web/20240101000000id_/{url}"),
            "user": lambda: context.captures.free_slots() == 3,
            **dict.fromkeys(("save", "status"), lambda: context.captures.capture(url, fresh=True)),
        },
        box.hub: {
            "auth_check": lambda: context.dataset.check_write_access() is None,
            "repo_info": lambda: context.dataset.head() == box.hub.head,
            "paths_info": lambda: context.dataset.look_up(["a.pdf"]),
            "tree": lambda: context.dataset.folder("folder", "main"),
            "resolve": fetch("dataset", "a.pdf"),
            **dict.fromkeys(("preupload", "lfs_put", "commit", "xet_write_token"), commit),
        },
    }
    return next(Call(service, route, own[route]) for service, own in calls.items() if route in own)
