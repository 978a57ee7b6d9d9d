"""One request of each kind that the clients make, for tests that spoil each in the same way."""

from collections.abc import Callable
from dataclasses import dataclass

from gr_pipeline.holders.clients import archive_org_client, hub_client, wayback_client
from gr_pipeline.workspace.pdf_files import PartFile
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

    def fetch(client_of, address):
        return lambda: client_of(context).fetch(address, part) and part.path.read_bytes()[:4] == b"%PDF"

    def commit():
        hub_client(context).choose(backend or "lfs")
        return hub_client(context).commit({"b.bin": PDF + b"\0"}, "Add") and "b.bin" in box.hub.files

    def upload():
        archive_org_client(context).upload(
            "new", "a.pdf", path, {"collection": "maharashtragr", "mediatype": "texts"}
        )
        return "new" in box.archive.items

    def patch():
        archive_org_client(context).set_wayback_url(archive_org_client(context).item("item"), "link")
        return archive_org_client(context).item("item").wayback_url == "link"

    calls = {
        box.portal: {
            "listing": lambda: context.source.listing(None).page(1).rows,
            "pdf": fetch(lambda context: context.source, url),
        },
        box.archive: {
            "metadata": lambda: archive_org_client(context).item("item").files,
            "scrape": lambda: list(archive_org_client(context).identifiers("grs")) == ["item"],
            "download": fetch(archive_org_client, f"{box.archive.url}/download/item/a.pdf"),
            "put": upload,
            "patch": patch,
        },
        box.wayback: {
            "cdx": lambda: wayback_client(context).find(url),
            "replay": fetch(wayback_client, f"{box.wayback.url}/web/20240101000000id_/{url}"),
            "user": lambda: wayback_client(context).free_slots() == 3,
            **dict.fromkeys(("save", "status"), lambda: wayback_client(context).capture(url, fresh=True)),
        },
        box.hub: {
            "auth_check": lambda: hub_client(context).check_write_access() is None,
            "repo_info": lambda: hub_client(context).head() == box.hub.head,
            "paths_info": lambda: hub_client(context).look_up(["a.pdf"]),
            "tree": lambda: hub_client(context).folder("folder", "main"),
            "resolve": fetch(hub_client, "a.pdf"),
            **dict.fromkeys(("preupload", "lfs_put", "commit", "xet_write_token"), commit),
        },
    }
    return next(Call(service, route, own[route]) for service, own in calls.items() if route in own)
