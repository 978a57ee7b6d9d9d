"""The `site` command, and the files that it writes."""

import csv
import io
import re
import shutil
import signal
import zipfile
from copy import copy
from pathlib import Path

import httpx
import pytest
from filelock import FileLock
from pyarrow.parquet import read_table

from benchmarks.browser import served
from gr_pipeline.ledger.changes import Change, ChangeLog
from gr_pipeline.ledger.source import ArchiveNames
from gr_pipeline.reading.catalogue.site import BuildSite
from gr_pipeline.search.index import read_json
from tests.reading.catalogue.conftest import data, give_text, summary
from tests.support.real_data import CHECKOUT
from tests.support.rows import inherited_failure, inherited_upload, new_row, row_of
from tests.support.runner import workflow


def details_by_code(site):
    rows = read_json(site / f"data/{summary(site)['build']}/index/rows/0.gz")
    return {row["code"]: it for row, it in zip(reversed(rows), data(site, "details/0"), strict=True)}


def test_read_the_pdf_leads_to_the_bytes_or_is_not_offered(me):
    (kept,) = me.publish(1)
    me.daily()
    inherited, untried, failed, withdrawn = me.publish(4, seed=1)
    me.put(inherited_upload(me, inherited), row_of(untried), inherited_failure(failed), row_of(withdrawn))
    log = ChangeLog(me.workspace.changes)
    log.add(Change(unique_code=withdrawn.code, kind="withdrawn", date=withdrawn.date, before={}, after={}))
    log.save()
    assert me.type("site", "--json").json["counters"]["rows"] == 5
    details = details_by_code(me.root / "export/site")
    for document in (kept, inherited):
        assert (
            httpx.get(details[document.code]["read"]["url"], follow_redirects=True).content
            == document.content
        )
    assert details[untried.code]["read"]["holder"] == "portal"
    assert ["read" in details[document.code] for document in (failed, withdrawn)] == [False, False]
    assert details[inherited.code]["versions"][0].keys() == {"copies"}  # no checksum, and so no size


def test_the_health_page_counts_only_verified_copies_as_verified(built):
    health = data(built.folder, "health")
    assert (health["verified"], health["with_copy"]) == ([2, 0, 13, 29], 42)
    assert health["holders"][-1] == {"holder": "wayback", "recorded": 42, "verified": 30}
    assert (len(health["chart"]), health["chart"][-1][1]) == (13, health["verified"])


def test_the_tables_have_every_gr_and_its_citations(built):
    with zipfile.ZipFile(built.folder / "downloads/catalogue.csv.zip") as archive:
        rows = list(csv.DictReader(io.StringIO(archive.read("catalogue.csv").decode())))
    assert len(rows) == 44 and {record.key for record in built.past} < {row["unique_code"] for row in rows}
    typed = {
        row["unique_code"]: row
        for row in read_table(built.folder / "downloads/catalogue.parquet").to_pylist()
    }
    first, second = built.past[0].key, built.past[6].key
    assert (len(typed), typed[second]["cites"], len(typed[first]["cited_by"])) == (44, [first], 6)


def test_a_new_build_replaces_its_own_files_and_a_failed_one_none(me):
    site = me.root / "export/site"
    me.type("site")
    (site / "CNAME").write_text("grs.example")
    me.put(new_row())
    assert me.type("site").code == 0
    assert (len([*site.glob("data/*")]), summary(site)["total"], (site / "CNAME").exists()) == (1, 1, True)
    (me.workspace.ledger / "2025.jsonl").write_text("damaged\n")
    before = me.files()
    assert "2025.jsonl, line 1" in me.type("site", "--json").json["errors"][0]["message"]
    assert me.files() == before


def test_a_dry_run_writes_nothing(me):
    me.put(new_row())
    before = me.files()
    assert me.type("site", "--dry-run", "--serve", "--json").json["counters"]["rows"] == 1
    assert me.files() == before


@pytest.mark.parametrize("output", [".", "notes", "notes/index.html", "import/site", "LFS/site"])
def test_a_folder_that_is_not_for_a_site_is_refused(me, output):
    (me.root / "notes").mkdir()
    (me.root / "notes/index.html").write_text("mine")
    before = me.files()
    typed = me.type("site", "--output", me.root / output, "--json")
    assert (typed.code, "--output" in typed.json["errors"][0]["message"], me.files()) == (2, True, before)


def test_two_builds_do_not_share_a_folder(me):
    me.type("site")
    with FileLock(me.root / "export/site/.lock"):
        assert "Another build" in me.shell("site", "--json").json["errors"][0]["message"]


def test_serving_lasts_until_it_is_interrupted(me, tmp_path):
    with served(tmp_path) as taken:
        refused = me.type("site", "--serve", "--port", httpx.URL(taken).port, "--json")
    assert (refused.code, "--port" in refused.json["errors"][0]["message"]) == (2, True)
    with me.start("site", "--serve", "--port", 0) as process:
        try:
            address = re.search(r"http://127\.0\.0\.1:\d+/", process.stderr.readline())[0]
            assert httpx.get(f"{address}assets/app.js").headers["content-type"] == "text/javascript"
        finally:
            process.send_signal(signal.SIGTERM)
    assert process.returncode == 0


def test_another_source_needs_only_its_own_names(me):
    words = (
        "Reports & <more>",
        "the Board",
        "Board",
        "report",
        "report",
        "reports",
        "collection",
        "collections",
    )
    context = me.context()
    context.conventions = copy(context.conventions)
    context.conventions.names = ArchiveNames(*({"en": word} for word in words))
    BuildSite(context).run()
    site = me.root / "export/site"
    assert summary(site)["languages"] == ["en"]
    assert "<title>Reports &amp; &lt;more&gt;</title>" in (site / "index.html").read_text()
    for path in (*site.rglob("*.html"), *site.rglob("*.js")):
        assert not re.search("maharashtra|महाराष्ट्र|शासन निर्णय", path.read_text(), re.IGNORECASE), path


@pytest.mark.slow
def test_the_real_ledger_is_built_whole(heir):
    assert heir.type("site", "--json").json["counters"]["rows"] == 21_930
    site = summary(heir.root / "export/site")
    assert sum(department["count"] for department in site["departments"]) == site["years"][-1][2] == 21_930
    assert [it["code"] for it in site["departments"] if it["name"].keys() != {"en", "mr"}] == []


def test_pages_are_published_only_when_asked_for_and_by_a_trigger_that_may_save_the_cache():
    flow = workflow("pages.yml")
    assert flow[True].keys() == {"schedule", "workflow_dispatch"}  # YAML's `on`
    build, deploy = flow["jobs"].values()
    assert (build["if"], deploy["needs"]) == ("vars.GR_PAGES == 'true'", "build")


def test_the_pages_workflow_fetches_the_texts_and_keeps_them_with_the_index(me, monkeypatch):
    """Its own commands, on a machine that has the facts and no text."""
    record = new_row()
    me.put(record)
    give_text(me.context(), record, ["Moonbeams"])
    assert me.type("sync-hf").code == 0
    shutil.rmtree(me.root / "LFS/text")
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.setenv("HOME", str(me.root.parent / "home"))
    steps = workflow("pages.yml")["jobs"]["build"]["steps"]
    for step in steps:
        if "run" in step:
            command, options = re.fullmatch(r'exec make (\w+)(?: ARGS="(.*)")?', step["run"]).groups("")
            assert me.type(command, *options.split()).code == 0
    assert summary(me.root / "export/site")["with_text"] == 1
    (cache,) = [step["with"] for step in steps if step.get("uses", "").startswith("actions/cache@")]
    kept = [me.root / Path(path).expanduser() for path in cache["path"].split()]
    assert [any(folder.rglob("*.gz")) for folder in kept] == [True, True]
    assert cache["key"].startswith(cache["restore-keys"])


def test_the_sites_stemmer_is_the_pinned_package():
    package = CHECKOUT / "node_modules/porter2/dist/index.js"
    if not package.exists():
        pytest.skip("porter2 is not installed; run `npm ci`")
    ours = (CHECKOUT / "gr_pipeline/reading/catalogue/assets/vendor/porter2.js").read_text()
    body = package.read_text().partition("// EQ_BEGIN")[2]
    assert ours.endswith(body.replace("exports.stem = function", "export function"))


def test_the_lock_file_names_no_registry():
    assert "resolved" not in (CHECKOUT / "package-lock.json").read_text()
