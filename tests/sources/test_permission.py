"""Permission to publish is checked when publishing, from what the row stores."""

import json

import pytest

from gr_pipeline.reading.status import Status
from tests.sources.sites import SITES, keeping
from tests.stand_ins import Reply
from tests.support.syncing import sync, under

LICENCES = {1: "cc-by", 2: "other-closed", 3: None}


@pytest.fixture
def entries(me, ckan, today):
    """Three files that were fetched before anything was to be published."""
    ckan.licence_of = lambda entry: LICENCES[entry.number]
    entries = ckan.publish(3, today)
    assert me.daily().counters["download_downloaded"] == 3
    return entries


def licences(me):
    return [record.licence for record in me.records.values()]


def forget_licences(me):
    for path in me.workspace.ledger.glob("*.jsonl"):
        rows = [json.loads(line) for line in path.read_text().splitlines()]
        path.write_text("".join(json.dumps({k: it[k] for k in it if k != "licence"}) + "\n" for it in rows))


def publish(me):
    """Returns the titles on archive.org, and the numbers of files on the Hub and of captures."""
    results = [me.weekly(), me.run("backfill"), sync(me)]
    assert [result.errors for result in results] == [[]] * 3
    titles = [item.metadata["title"] for item in me.box.archive.items.values()]
    return titles, len(under("LFS/pdfs/", me.box.hub.files)), me.box.wayback.count("save")


def test_files_that_were_fetched_before_licences_was_set_are_published_only_if_it_allows(me, ckan, entries):
    keeping(me, ckan, "hub", "archive.org", "wayback")
    assert publish(me) == ([entries[0].title], 1, 1)


def test_rows_without_a_licence_are_not_published_until_a_crawl_has_supplied_it(me, ckan, entries):
    forget_licences(me)
    keeping(me, ckan, "hub", "archive.org", "wayback")
    assert publish(me) == ([], 0, 0)
    me.monthly()
    assert publish(me) == ([entries[0].title], 1, 1)


@pytest.mark.parametrize("mode", ["daily", "monthly"])
def test_a_crawl_stores_the_licence_supplies_it_to_older_rows_and_follows_a_change(me, ckan, entries, mode):
    assert licences(me) == ["cc-by", "other-closed", ""]
    forget_licences(me)
    keeping(me, ckan, "hub")
    ckan.licence_of = lambda entry: {1: "other-closed", 2: " cc-by ", 3: None}[entry.number]
    me.run(mode, "gr-site")
    assert [me.context().config.permits(record) for record in me.records.values()] == [False, True, False]
    assert licences(me) == ["other-closed", "cc-by", ""]


def test_a_source_with_one_licence_stores_none(me, register, today):
    register.publish(1, today)
    me.daily()
    assert [b'"licence"' in it for it in me.ledger_bytes.values()] == [False]


def test_status_counts_withheld_rows_apart_and_raises_no_alarm_for_them(me, ckan, entries):
    keeping(me, ckan, "hub")
    counters = me.type("status", "--copies", "--json").json["counters"]
    assert (counters["records"], counters["withheld"], counters["copies_0"]) == (3, 2, 1)
    forget_licences(me)
    me.wait(days=4)
    result = Status(me.context()).run(check=True)
    assert result.errors == []
    assert "Of those, 3 have no licence stored. Run `gr-pipeline monthly`." in result.notes


def test_a_published_file_names_its_licence_and_status_says_when_that_is_withdrawn(me, ckan, today):
    keeping(me, ckan, "archive.org")
    ckan.publish(1, today)
    me.daily()
    assert [item.metadata["source_licence"] for item in me.box.archive.items.values()] == ["cc-by"]
    ckan.licence_of = lambda _entry: "other-closed"
    me.monthly()
    assert "1 were published earlier" in me.type("status").out


def test_the_cards_licence_follows_archive_toml(me, ckan):
    keeping(me, ckan, "hub")
    sync(me)
    path = me.workspace.config_file
    path.write_text(path.read_text().replace("Made up", "CC BY 4.0"))
    assert [sync(me).counters["commits"] for _ in range(2)] == [1, 0]
    card = bytes(me.box.hub.files["README.md"]).decode()
    assert ("Made up" in card, "Licence: CC BY 4.0" in card, "published: cc-by" in card) == (
        False,
        True,
        True,
    )


@pytest.mark.parametrize("kind", SITES, ids=lambda site: site.source)
def test_files_that_may_be_sealed_or_personal_are_published_only_if_that_is_meant(me, kind):
    with kind() as site:
        meant, private = site.config("archive.org"), site.config()
    codes = []
    for text in (meant, meant.replace("data = true", "data = false"), private.replace("including_", "# ")):
        me.workspace.config_file.write_text(text)
        typed = me.type("status")
        codes.append(typed.code)
        assert ("including_personal_data = true" in typed.err) == (typed.code == 2)
    assert codes == [0, 2 if kind.source in ("anac", "courtlistener") else 0, 0]


def test_a_redirect_to_another_host_names_it_and_the_remedy(me, ckan, today):
    ckan.publish(1, today)
    ckan.fail("file", Reply.redirect(f"{me.box.hub.url}/file.zip"), times=None)
    me.daily()
    (record,) = me.records.values()
    assert f"redirected to {me.box.hub.url.removeprefix('http://')}" in record.download.error
    assert ("`hosts` in archive.toml" in record.download.error, me.box.hub.count()) == (True, 0)
