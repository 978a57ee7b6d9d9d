"""For each command, an archive that gives it real work, and the schedules that run afterwards."""

import json
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta

from tests.soak.inheritance import _row
from tests.stand_ins.wayback.captures import digest_of
from tests.wrong_replies.data_portal import DataPortal
from tests.wrong_replies.world import ITEM_PREFIX, sha256

_OLD_PORTAL = "https://gr.maharashtra.gov.in"
_INHERITED_ON = date(2026, 2, 1)
# A row's state, and the status of its download, its capture and its upload.
_COMPLETE = ("ARCHIVE_UPLOADED_WITH_WAYBACK_URL", "success", "success", "success")
_NO_CAPTURE = ("ARCHIVE_UPLOADED_WITHOUT_WAYBACK_URL", "success", "failed", "success")
_NO_ITEM = ("WAYBACK_UPLOADED", "success", "success", "failed")
_ONLY_LISTED = ("FETCHED", "not_attempted", "not_attempted", "not_attempted")


@dataclass(frozen=True)
class Scene:
    arrange: Callable
    schedule: str  # the commands that follow the faulty run, one after another until all is settled
    is_repeated: bool = False  # somebody typed it, and types it again if it fails
    starts_empty: bool = False  # and not with the settled archive


def settled_archive(world):
    """Four GRs of three years, each with three verified copies."""
    _inherit(world, "of 2024", 2024, _COMPLETE)
    _inherit(world, "of 2025", 2025, _COMPLETE)
    world.publish("recent")
    world.publish("also recent")
    for command in ("daily", "monthly", "backfill", "backfill", "daily"):
        _job(world, command)
    world.run("sync-hf")
    world.change_runner()


def _daily(world):
    world.publish("sent yesterday")
    _job(world, "daily")
    _lose_with_its_runner(world, world.publish("lost with its runner"))
    _reupload(world, world.gr("recent"))
    _kill_link(world, world.publish("dead link"))
    _take_its_places(world, world.publish("places taken"))
    _capture(world, world.publish("captured before"))
    world.publish("new")


def _weekly(world):
    long_ago = world.today() - timedelta(days=40)
    world.publish("sent yesterday")
    _job(world, "daily")
    _reupload(world, world.gr("of 2025"))
    _kill_link(world, world.publish("dead link", long_ago))
    _take_its_places(world, world.publish("places taken", long_ago))
    _capture(world, world.publish("captured before", long_ago))
    _job(world, "monthly")
    _inherit(world, "no capture", 2023, _NO_CAPTURE)


def _backfill(world):
    _inherit(world, "no item", 2023, _NO_ITEM)
    _take_its_places(world, _inherit(world, "places taken", 2023, _ONLY_LISTED))
    _capture(world, _inherit(world, "captured before", 2024, _NO_CAPTURE))
    _kill_link(world, _inherit(world, "only in its item", 2024, _NO_CAPTURE), is_held=True)
    _replace_in_place(world, _inherit(world, "replaced since", 2025, _NO_CAPTURE))


def _audit(world):
    box, rows = world.box, world.rows()
    box.archive.empty_item(ITEM_PREFIX + world.gr("of 2024").document.code)
    box.hub.lose(rows[world.gr("recent").document.code]["lfs_path"])
    for capture in box.wayback.captures_of(box.portal.url_of(world.gr("also recent").document)):
        box.wayback.delete_capture(capture)
    overwritten = world.gr("also recent")
    box.hub.seed({rows[overwritten.document.code]["lfs_path"]: _earlier_version(world, overwritten)})
    _inherit(world, "no hash", 2023, _COMPLETE)


def _sync(world):
    _reupload(world, world.gr("recent"))
    _take_its_places(world, world.publish("places taken"))
    withdrawn = world.publish("only on this runner")
    world.run("download")
    _kill_link(world, withdrawn, is_held=True)


def _sync_behind(world):
    """The dataset has a row and an event that this clone has not pulled."""
    shutil.copytree(world.root / "import", world.folder / "older")
    _reupload(world, world.gr("recent"))
    world.publish("only in the dataset")
    _job(world, "daily")
    world.run("sync-hf")
    world.change_runner()
    shutil.rmtree(world.root / "import")
    shutil.move(world.folder / "older", world.root / "import")


def _restore(world):
    _reupload(world, world.gr("recent"))
    for _ in range(3):
        _job(world, "daily")
    world.run("sync-hf")
    shutil.rmtree(world.root)
    world.root.mkdir()


def _move_in(world):
    _inherit(world, "complete", 2024, _COMPLETE)
    _capture(world, _inherit(world, "captured before", 2025, _NO_CAPTURE))
    _take_its_places(world, _inherit(world, "places taken", 2025, _ONLY_LISTED))
    _kill_link(world, _inherit(world, "dead link", 2025, _ONLY_LISTED))
    world.publish("new")
    shutil.move(world.root / "import/grinfo", world.folder / "predecessor/grinfo")
    (world.root / "import/grinfo").mkdir()


def _licences(world):
    """A data portal's files were fetched before `licences` and `to` were set. Weekly is the command."""
    world.publish("open licence")
    closed = world.publish("closed licence")
    closed.may_be_published = False
    closed.owed.clear()
    config = world.root / "archive.toml"
    with DataPortal(world) as site:
        config.write_text(site.config())
        world.run("daily")
        config.write_text(site.config("hub", "archive.org", "wayback", hub_repo=world.box.hub.repo_id))
    world.wait(days=1)


def _texts(world):
    """The dataset has texts of two years, and the runner has none."""
    folder = world.folder / "mahGRs/GRs/Finance_Department"
    folder.mkdir(parents=True)
    for name in ("of 2025", "recent"):
        (folder / f"{world.gr(name).document.code}.pdf.mr.txt").write_text(f"# Page 1\nThe text: {name}\n")
    world.run("import-texts --source ../mahGRs")
    world.run("sync-hf")
    world.change_runner()


def _trial(world):
    world.publish("new")


SCENES = {
    "daily": Scene(_daily, "daily daily weekly monthly weekly audit"),
    "weekly": Scene(_weekly, "backfill weekly weekly monthly audit"),
    "backfill": Scene(_backfill, "backfill monthly weekly backfill audit"),
    "audit": Scene(_audit, "backfill backfill audit weekly"),
    "sync-hf": Scene(_sync, "daily daily weekly audit"),
    "sync-behind": Scene(_sync_behind, "daily daily weekly audit"),
    "restore": Scene(_restore, "monthly daily", is_repeated=True),
    "move-in": Scene(_move_in, "backfill backfill weekly monthly audit", is_repeated=True, starts_empty=True),
    "texts": Scene(_texts, "", is_repeated=True),
    "trial": Scene(_trial, "daily daily weekly audit"),
    "licences": Scene(_licences, "backfill weekly audit", starts_empty=True),
}


def _job(world, command):
    world.run(command)
    world.end_job()
    world.wait(days=1)


def _inherit(world, name, year, kind):
    """A row as the predecessors wrote it, without a SHA-256, and the copies that it claims."""
    gr = world.publish(name, date(year, 6, 1 + len(world.grs)))
    document, box = gr.document, world.box
    row = _row(document, *kind, seen=_INHERITED_ON) | {"lfs_path": None}
    metadata = {"title": f"Maharashtra GR: #{document.code}", "url": row["source_url"]}
    if row["wayback"]["status"] == "success":
        row["download"]["hash"] = row["wayback"]["archive_sha1"] = digest_of(document.content)
        box.wayback.add_capture(row["source_url"], timestamp=f"{_INHERITED_ON:%Y%m%d}000000")
        metadata["wayback_url"] = row["wayback"]["url"]
    if row["archive"]["status"] == "success":
        box.archive.add_item(ITEM_PREFIX + document.code, {document.file_name: document.content}, metadata)
    path = world.root / f"import/grinfo/{year}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:  # a later code sorts last
        print(json.dumps(row, sort_keys=True), file=file)
    return gr


def _capture(world, gr):
    """Somebody else's capture, which no row knows."""
    is_inherited = gr.document.date < _INHERITED_ON and gr.document.code in world.rows()
    origin = _OLD_PORTAL if is_inherited else world.box.portal.url
    world.box.wayback.add_capture(origin + gr.document.path, timestamp=world.time.now() - timedelta(days=1))


def _kill_link(world, gr, *, is_held=False):
    world.box.portal.set_file(gr.document, None)
    gr.events.add("withdrawn")
    if not is_held:
        gr.owed.clear()


def _reupload(world, gr):
    pdf = world.new_pdf(f"{gr.name}, corrected", 2)
    gr.document = world.box.portal.reupload(gr.document, pdf)
    gr.versions.add(sha256(pdf))
    gr.owed.add(sha256(pdf))
    gr.events.add("reuploaded")


def _replace_in_place(world, gr):
    pdf = world.new_pdf(f"{gr.name}, corrected", 2)
    gr.document = world.box.portal.replace_file(gr.document, pdf)
    gr.versions.add(sha256(pdf))
    gr.owed.add(sha256(pdf))
    gr.events.add("reuploaded")


def _lose_with_its_runner(world, gr):
    """Its row reached main, its PDF reached no holder, and the portal has corrected it since."""
    world.run("download")
    world.change_runner()
    gr.owed.clear()
    _replace_in_place(world, gr)


def _earlier_version(world, gr):
    pdf = world.new_pdf(f"{gr.name}, as first published", 3)
    gr.versions.add(sha256(pdf))
    gr.events.add("reuploaded")
    return pdf


def _take_its_places(world, gr):
    """Its item and its path on the Hub hold an earlier version, which no row knows."""
    document, pdf = gr.document, _earlier_version(world, gr)
    world.box.archive.add_item(ITEM_PREFIX + document.code, {document.file_name: pdf})
    world.box.hub.seed({f"LFS/pdfs/mahfin/{document.date:%Y-%m}/{document.file_name}": pdf})
