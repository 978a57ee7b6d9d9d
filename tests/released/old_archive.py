"""Writes the small archive of invented GRs, and restores it with the services as they then were."""

import json
import re
import shutil
from dataclasses import replace

from tests.released import recordings
from tests.stand_ins import made_up_documents, made_up_pdf, replies

DOCUMENTS = made_up_documents(8, per_day=1)
DOWNLOADED, CAPTURED, WHOLE, MARATHI, REUPLOADED, WITHOUT_PDF, WITHOUT_CAPTURE, _ = DOCUMENTS
FETCHED = replace(DOCUMENTS[-1], date=DOCUMENTS[-1].date.replace(year=2025))
SECOND_VERSION = made_up_pdf("the corrected order")
UNCRAWLED = {"19": "Revenue and Forest Department"}  # where the last monthly run failed
RELEASES = ("adb1882", "ab2b898")  # the commits whose archives are recorded
_KEPT = ("import/grinfo", "import/documents", "LFS")


def write(me, release):
    """Run the commands that make the archive, and record it, the services and their addresses."""
    box, portal = me.box, me.box.portal
    me.unset("GR_NO_EXTRACT")

    def run(*arguments):
        assert (typed := me.type(*arguments)).code == 0, typed.err

    _publish_finished(portal)
    box.wayback.fail(
        "save",
        replies.spn_error("blocked-url"),
        None,
        when=lambda sent: WITHOUT_CAPTURE.code in str(sent.form),
    )
    run("daily", "--no-prefect")
    portal.reupload(REUPLOADED, SECOND_VERSION)
    run("monthly", "--no-prefect")
    run("weekly", "--no-prefect")
    portal.publish(CAPTURED)
    run("job-gr-site", "--no-prefect")
    run("job-wayback", "--no-prefect")
    portal.publish(DOWNLOADED)
    run("job-gr-site", "--no-prefect")
    portal.publish(FETCHED)
    portal.departments |= UNCRAWLED
    portal.fail("listing", replies.ASPNET_ERROR, None, when=lambda sent: department_in(sent) in UNCRAWLED)
    assert me.type("monthly", "--no-prefect", "--restart").code != 0
    run("scan")
    run("plan")
    shutil.rmtree(folder_of(release), ignore_errors=True)
    for folder in _KEPT:
        shutil.copytree(me.root / folder, folder_of(release) / folder)
    items = {
        name: {"metadata": item.metadata, "files": {name: data.decode() for name, data in item.files.items()}}
        for name, item in box.archive.items.items()
    }
    captures = [
        {"url": each.url, "timestamp": each.timestamp, "body": each.body.decode()}
        for each in box.wayback.captures
    ]
    recordings.write(
        f"{release}/services", {"addresses": _addresses(box), "items": items, "captures": captures}
    )


def restore(me, release):
    """Copy the archive into the workspace. Only the ports change, since each sandbox has its own."""
    box, services = me.box, recordings.read(f"{release}/services")
    moved = {old: _addresses(box)[name] for name, old in services["addresses"].items()}

    def readdressed(text):
        return re.sub(r"http://127\.0\.0\.1:\d+", lambda found: moved[found[0]], text)

    shutil.copytree(folder_of(release), me.root, dirs_exist_ok=True)
    for path in (*me.root.rglob("*.json"), *me.root.rglob("*.jsonl")):
        path.write_bytes(readdressed(path.read_bytes().decode()).encode())
    services = json.loads(readdressed(json.dumps(services)))
    for identifier, item in services["items"].items():
        files = {name: text.encode() for name, text in item["files"].items()}
        box.archive.add_item(identifier, files, item["metadata"])
    for capture in services["captures"]:
        box.wayback.add_capture(capture["url"], capture["body"].encode(), capture["timestamp"])
    _publish_finished(box.portal)
    box.portal.reupload(REUPLOADED, SECOND_VERSION)
    box.portal.publish(CAPTURED, DOWNLOADED, FETCHED)
    box.portal.departments |= UNCRAWLED


def folder_of(release):
    return recordings.FOLDER / release / "archive"


def department_in(request):
    """The dropdown's value in a request for the listing."""
    return request.form.get("ctl00$SitePH$ddlDepartmentType")


def stored_rows(root):
    """The ledger's rows by code, read without the program."""
    lines = (line for path in root.glob("import/grinfo/*.jsonl") for line in path.read_bytes().splitlines())
    return {row["unique_code"]: row for row in map(json.loads, lines)}


def _publish_finished(portal):
    portal.departments = {"05": "Finance Department"}
    portal.publish(WHOLE, MARATHI, REUPLOADED, WITHOUT_PDF, WITHOUT_CAPTURE)
    portal.set_file(WITHOUT_PDF, None)


def _addresses(box):
    return {
        "portal": box.portal.url,
        "wayback": box.wayback.url,
        "archive": box.archive.url,
        "hub": box.hub.url,
    }
