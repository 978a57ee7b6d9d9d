"""An archive of another source: starting it, publishing it, and the other commands on it."""

import csv
import gzip
import json
import re
from dataclasses import replace
from datetime import date, timedelta

import pytest

from gr_pipeline import GRError, Reader
from gr_pipeline.ledger.paths import identifier
from gr_pipeline.ledger.selection import Selection
from gr_pipeline.ledger.source import conventions_of
from gr_pipeline.ledger.versions import verified_copies
from gr_pipeline.reading.search import Search
from gr_pipeline.sources.api import ApiSource
from gr_pipeline.sources.edgar import Edgar
from tests.sources.sites import CourtListenerSite, EdgarSite, OpenStatesSite, altering, keeping, kinds
from tests.stand_ins import Reply
from tests.stand_ins.api_site import KEY


def test_init_writes_an_archive_that_publishes_nothing(me, ckan, today):
    me.workspace.config_file.unlink()
    typed = ("init", "--source", "anac", "--url", ckan.url, "--collection", "all", "--since", "2020-01-31")
    assert "Publishing is off" in me.type(*typed).out
    assert me.type(*typed).code == 0
    assert me.workspace.readme.read_text().startswith("# ANAC open data\n")
    ckan.url_of = lambda entry: ckan.url + "/file.csv"
    ckan.fail("api", Reply(200, "a,b"), when=lambda request: request.path == "/file.csv", times=None)
    ckan.publish(1, today)
    results = [me.daily(), me.weekly(), me.run("backfill"), me.run("daily", "archive")]
    assert [(result.status, result.warnings) for result in results] == [("ok", [])] * 4
    assert [record.state for record in me.records.values()] == ["DOWNLOAD_SUCCESS"]
    assert [me.type(*words.split()).code for words in ("sync-hf", "audit --remote", "doctor")] == [0, 0, 0]
    assert "This machine has the only copy" in me.type("status", "--check").out
    assert [service.count() for service in me.box.services] == [0] * 4


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("--source onecle", "federal-register, "),
        ("--source ckan", "give --url"),
        ("--source ckan --url https://me:secret@example.org", "no user name"),
        ("--source edgar", "CIK number"),
        ("--source edgar --collection ../1", "is no collection"),
        ("--source federal-register --collection laws", "RULE, PRORULE"),
        ("--source maharashtra --since 2020-01-01", "takes no options"),
        ("--since 2020-01-01", "--source"),
    ],
)
def test_init_refuses_what_cannot_work(me, words, said):
    typed = me.type("init", *words.split())
    assert (typed.code, me.workspace.config_file.exists()) == (2, False)
    assert said in typed.err
    assert "secret" not in typed.err


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b"", "source: Field required"),
        (b"source = anac", "is not TOML"),
        (b'source = ""', "source: String should have at least 1 character"),
        ('source = "anac"'.encode("utf-16"), "UTF-8"),
        (b'source = "anac"\nhost = []', "`host` is unknown. Did you mean `hosts`?"),
        (b'source = "anac"\n[publish]\nlicense = "a"', "Did you mean `licence`?"),
        (b'source = "anac"\n[publish]\nsince = 2020-01-01', "`since` belongs above"),
        (b'source = "anac"\nto = ["hub"]', "`to` belongs below the line [publish]"),
        (b'source = "anac"\nsince = 86400', "since: must be a day"),
        (b'source = "anac"\nsince = "01/02/2026"', "year first"),
        (b'source = "anac"\nlicences = "cc-by"', "Remove `licences`"),
        (
            b'source="ckan"\nurl="https://a.org"\n[publish]\nto="wayback"\nlicence="a"\ncredit="b"',
            "publishing needs `licences`",
        ),
        (b'source = "anac"\nhosts = ["https://a.org/"]', "name alone"),
        (b'source = "anac"\nhosts = ["a.org:99999"]', "name alone"),
        (b'source = "anac"\n[publish]\nto = ["wayback"]', "needs licence and credit"),
        (b'source="anac"\n[publish]\nto=["archive.org"]\nlicence="a"\ncredit="b"', "needs item_prefix"),
    ],
)
def test_a_bad_archive_toml_is_named_with_its_fault(me, content, said):
    me.workspace.config_file.write_bytes(content)
    typed = me.type("status")
    assert typed.code == 2
    assert "archive.toml" in typed.err
    assert said in typed.err


@pytest.mark.parametrize(
    ("source", "typed", "chosen"),
    [
        ("edgar", "[320193]", "320193"),
        ("edgar", "320193", "320193"),
        ("govinfo", '"crec"', "CREC"),
        ("openstates", '[" CA "]', "ca"),
        ("congress", "['119-HR']", "119-hr"),
    ],
)
def test_archive_toml_is_read_as_people_type_and_save_it(me, source, typed, chosen):
    text = f'source = "{source}"\r\ncollections = {typed}\r\nsince = "2020-01-31"\r\nhosts = "a.org"'
    me.workspace.config_file.write_bytes(text.encode("utf-8-sig"))
    config = me.context().config
    assert [it.value for it in config.conventions.chosen_collections()] == [chosen]
    assert (config.since, config.hosts) == (date(2020, 1, 31), ("a.org",))


def test_only_files_under_a_chosen_licence_are_published(me, ckan, today):
    keeping(me, ckan, "archive.org")
    free, *_ = ckan.publish(3, today)
    ckan.licence_of = lambda entry: {1: "cc-by", 2: "other-closed", 3: None}[entry.number]
    result = me.daily()
    assert [it.partition(" are not fetched")[0] for it in result.warnings] == [
        "Files under the licence 'other-closed'",
        "Files under no stated licence",
    ]
    me.weekly()
    assert (len(me.records), ckan.count("file")) == (3, 1)
    assert [item.metadata["title"] for item in me.box.archive.items.values()] == [free.title]


def test_search_and_status_count_the_same_copies(me, register, today):
    keeping(me, register, "archive.org", "wayback")
    register.publish(3, today)[0].content = None
    me.daily(), me.weekly()
    for holders, expected in ((("archive.org", "wayback"), [0, 0, 2]), (("wayback",), [0, 2]), ((), [2])):
        keeping(me, register, *holders)
        counted, numbers = me.type("status", "--copies", "--json").json["counters"], range(len(expected))
        found = [me.type("search", "--copies", n, "--json").json["counters"]["matches"] for n in numbers]
        assert found == [counted[f"verified_{n}"] for n in numbers] == expected
        assert f"from 0 to {len(holders)}" in me.type("search", "--copies", len(expected)).err
    assert Search(me.context()).run("", Selection(copies=0)).counters["matches"] == 2


def test_search_and_show_use_the_sources_words_and_leave_titles_alone(me, ckan, today):
    (entry,) = ckan.publish(1, today)
    entry.title = "A GR portal's PDF"
    me.daily()
    shown = me.type("search", "portal").out + me.type("show", *me.records).out
    assert ("1 document found." in shown, "Found on the source." in shown) == (True, True)
    assert shown.count(entry.title) == 3
    assert not re.search(r"\b(GR|PDF|portal|Department)\b", shown.replace(entry.title, ""))


def test_status_the_readme_and_the_feeds_use_the_sources_words(me, ckan, today):
    keeping(me, ckan, "archive.org")
    said = me.type("status", "--check").err + me.type("show", "nothing").err
    gone, _ = ckan.publish(2, today)
    me.daily()
    ckan.entries.remove(gone)
    me.monthly(), me.monthly(), me.weekly(), me.type("export")
    said += " ".join(me.type("status", "--copies", "--json").json["notes"]) + me.type("changes").out
    said += "".join(it.read_text() for it in (me.workspace.readme, *me.root.glob("export/feeds/*.xml")))
    assert "The source no longer lists it, and its file answers 404." in said
    assert re.findall(r"\b(GRs?|PDFs?|(?<!CKAN data )portal)\b", said) == []


def test_help_and_messages_say_document(me, register, today):
    register.publish(1, today)
    lines = ("--help", "daily --help", "backfill --help", "requeue --help", "doctor", "backfill --no-prefect")
    said = "".join(typed.out + typed.err for typed in (me.type(*line.split()) for line in lines))
    assert "Find new documents" in said
    assert re.findall(r"\bGRs?\b(?!\.json)|\(GR\)", said) == []
    me.workspace.config_file.unlink()
    assert "Find new GRs" in me.type("daily", "--help").out


@pytest.mark.parametrize(
    ("sentence", "worded"),
    [
        ("The portal's GRs: one GR, two PDFs.", "The source's documents: one document, two files."),
        ("Set GR_ROOT; see GRs.json, /srv/GR/a and portal.example.org.", None),
        ("CKAN data portal has no 'GR one' in Health Department.", None),
    ],
)
def test_only_the_programs_own_words_are_reworded(sentence, worded):
    assert conventions_of("ckan").worded(sentence) == (worded or sentence)


def test_python_callers_name_collections_as_the_command_line_does(me, register, today):
    register.publish(2, today)
    assert me.daily(departments=("Rules",)).counters["download_downloaded"] == 2
    assert len([*Reader(me.context()).records("", Selection(departments=("Rules",)))]) == 2
    assert len(Reader(me.context()).search("kite", Selection(departments=("Rules",)))) == 2
    with pytest.raises(GRError, match="Choose among rule"):
        me.daily(departments=("mahfin",))


def test_a_source_that_seldom_publishes_may_be_quiet_for_longer(me, ckan):
    me.wait(days=-10)
    me.daily()
    assert "No new document for" in me.type("status", "--check").err
    keeping(me, ckan, more="quiet_days = 30")
    assert me.type("status", "--check").code == 0


def test_one_archive_has_one_source(me, register, today):
    register.publish(1, today)
    me.daily()
    assert me.type("init", "--source", "anac").code == 2
    for words in ("append-ledger --source .", "baseline-ledger --source .", "migrate"):
        assert "is of federal-register" in me.type(*words.split()).err
    assert "Publishing is off" in me.type("adopt").err
    me.workspace.config_file.unlink()
    for words in ("daily --no-prefect", "sync-hf"):
        assert "is of federal-register" in me.type(*words.split()).err
    assert [service.count() for service in me.box.services] == [0] * 4


def test_only_wanted_copies_are_made_waited_for_and_counted(me, register, today):
    keeping(me, register, "archive.org")
    register.publish(2, today)
    assert me.daily().counters["archive_uploaded"] == 2
    assert me.run("backfill").warnings == []
    status = me.type("status", "--copies", "--json").json
    assert {name: n for name, n in status["counters"].items() if re.match("verified|wayback", name)} == {
        "verified_0": 0,
        "verified_1": 2,
    }
    assert "Every document whose PDF could be had has a verified copy." in status["notes"]
    assert (me.box.wayback.count(), me.box.hub.count()) == (0, 0)
    metadata = next(iter(me.box.archive.items.values())).metadata
    assert (metadata["rights"], metadata["creator"]) == ("Made up", "Nobody")
    assert me.type("site").code == 0
    (health,) = (me.root / "export/site").rglob("health.json.gz")
    assert json.loads(gzip.decompress(health.read_bytes()))["verified"] == [0, 2]


def test_the_dataset_is_the_one_that_archive_toml_names(me, ckan, today):
    keeping(me, ckan, "hub")
    me.env["GR_HF_REPO"] = "someone/maharashtra"
    me.unset("IA_ACCESS_KEY", "IA_SECRET_KEY")
    ckan.publish(1, today)
    me.monthly()
    result = me.run("backfill")
    assert (result.warnings, result.errors, result.counters["fetch_sent"]) == ([], [], 1)
    assert me.type("sync-hf").code == 0
    assert "Licence: Made up" in bytes(me.box.hub.files["README.md"]).decode()


def test_readers_commands_take_collections_and_keys(me, ckan, today):
    ckan.publish(3, today)
    me.daily()
    key = max(me.records)
    assert key == "12345678-1234-1234-1234-123456789aad"
    assert (
        me.type("search", "kite", "--department", "All datasets", "--json").json["counters"]["matches"] == 3
    )
    assert me.type("search", key, "--json").json["counters"]["matches"] == 1
    assert "Made-up rule 3" in me.type("show", key).out
    assert "Choose among all" in me.type("search", "kite", "--department", "mahfin").err
    assert me.type("export", "--output", me.root / "rows.csv").code == me.type("export").code == 0
    assert len([*csv.DictReader((me.root / "rows.csv").read_text().splitlines())]) == 3
    assert me.type("site").code == me.type("scan").code == 0
    assert not [name for name, it in me.files().items() if name.startswith("export") and b"aharashtra" in it]
    assert me.type("plan", "--json").json["counters"]["planned"] == 0
    assert me.type("audit", "--code", key, "--json").json["counters"]["verified"] == 1
    (me.root / me.records[key].lfs_path).write_bytes(b"damaged")
    assert [me.type(*words.split()).code for words in ("audit", "audit --repair", "audit")] == [1, 0, 0]
    assert me.type("extract").code == 2


def test_ids_that_are_unsafe_get_different_safe_keys():
    ids = ["a/b", "a_b", "a b", "a-b", "../..", "धोरण", "x" * 200, "x" * 201, "a.meta", "\ud800"]
    keys = [ApiSource.code(it) for it in ids]
    assert len(set(keys)) == len(ids)
    assert all(re.fullmatch(r"[A-Za-z0-9][\w-]{0,59}", key) and ApiSource.code(key) == key for key in keys)


def test_the_longest_prefix_and_id_give_identifiers_that_archive_org_takes(me, register, today, monkeypatch):
    keeping(me, register, "archive.org")
    prefix, path = "p" * 39 + ".", me.workspace.config_file
    path.write_text(path.read_text().replace("org.example.made-up.", prefix))
    annexes = [register.url_of(entry) for entry in register.publish(2, today - timedelta(days=400))]
    register.publish(1, today)
    altering(monkeypatch, register, lambda it: replace(it, id="i" * 60, other_urls=annexes))
    assert me.daily().errors == me.weekly().errors == []
    whole, *shortened = identifiers = [record.archive.identifier for record in me.records.values()]
    assert (whole, sorted(me.box.archive.items)) == (prefix + "i" * 60, sorted(identifiers))
    assert [(len(it), it.startswith(prefix)) for it in shortened] == [(100, True)] * 2
    assert [verified_copies(record, ["archive.org"]) for record in me.records.values()] == [1] * 3
    assert me.type("validate").code == 0

    path.write_text(path.read_text().replace(prefix, "short."))
    rules = me.context().conventions
    assert [identifier(record, rules) for record in me.records.values()] == identifiers


def test_a_wrong_collection_or_address_is_pointed_out(me, ckan):
    assert me.daily().warnings == []  # a week without news is usual
    assert me.monthly().warnings == ["all lists nothing. Check `collections` and `since` in archive.toml."]
    ckan.fail("api", Reply.html("<html><title>Error 404</title></html>", 404))
    assert "package_search is not there. Check `url`" in me.monthly().errors[0].message


def test_a_key_that_is_missing_or_refused_names_its_variable(me, today):
    with CourtListenerSite() as site:
        keeping(me, site).unset("COURTLISTENER_TOKEN")
        assert (me.daily().exit_code, site.count()) == (2, 0)
        me.env["COURTLISTENER_TOKEN"] = "not-the-key"
        result = me.daily()
        assert (kinds(result), site.count()) == (["key_refused"], 1)
        assert "COURTLISTENER_TOKEN" in result.errors[0].message


def test_a_backfill_that_needs_nothing_of_the_source_needs_no_contact(me, today):
    with EdgarSite() as site:
        keeping(me, site, "hub")
        site.publish(1, today)
        assert me.daily().status == "ok"
        me.unset(Edgar.contact_variable)
        result = me.run("backfill")
    assert (result.status, kinds(result), result.counters["fetch_sent"]) == ("ok", [], 1)


def test_a_quota_that_the_source_enforces_stops_the_crawl(me, today):
    with OpenStatesSite() as site:
        keeping(me, site)
        site.publish(6, today)
        site.fail("api", Reply.json({"detail": f"{KEY} exceeded limit of 250/day"}, 429), None, skip=1)
        result = me.monthly()
        assert (kinds(result), len(me.records)) == (["quota_spent"], 3)
        assert KEY not in result.model_dump_json()


def test_a_cursor_that_has_expired_starts_the_walk_again(me, register, today):
    register.publish(7, today, days_apart=0)
    me.monthly(limit=4)
    path = me.workspace.crawl_state
    assert "after-3" in path.read_text()
    path.write_text(path.read_text().replace("after-3", "expired"))
    assert (me.monthly().status, len(me.records)) == ("ok", 7)


def test_a_listing_that_leads_in_a_circle_ends(me, register, today):
    register.publish(7, today, days_apart=0)
    stuck = Reply.edited(lambda body: body.replace(b"after-6", b"after-3"))
    register.fail("api", stuck, times=None)
    assert kinds(me.monthly(time_budget="10m")) == ["listing_loops"]


def test_what_left_the_listing_is_logged_but_not_what_is_before_since(me, register, today):
    gone, *_ = register.publish(3, today, days_apart=10)
    me.monthly()
    register.entries.remove(gone)
    keeping(me, register, more=f"since = {today - timedelta(days=15)}")
    me.monthly(), me.monthly()
    assert [(it.kind, it.title) for it in me.changes] == [("unlisted", gone.title)]


def test_a_listing_that_has_become_empty_is_doubted_once(me, register, today):
    register.publish(1, today)
    me.monthly()
    register.entries.clear()
    assert (kinds(me.monthly()), me.monthly().status) == (["listing_empty"], "ok")


def test_the_demo_shows_the_federal_register(me, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    shown = me.type("demo", "--source", "federal-register", "--no-prefect", "--json").json
    assert (shown["status"], shown["counters"]["archive_uploaded"]) == ("ok", 7)
    assert me.type("demo", "--source", "edgar").code == 2


def test_restore_takes_the_dataset_that_archive_toml_names(me, ckan, today, tmp_path):
    keeping(me, ckan, "hub")
    ckan.publish(1, today)
    me.monthly()
    assert me.type("sync-hf").code == 0
    assert "Restore its archive.toml" in me.type("restore", "--root", tmp_path / "without").err

    me.env["GR_HF_REPO"] = "someone/maharashtra"
    (new := tmp_path / "new").mkdir()
    (new / "archive.toml").write_text(ckan.config())
    assert "names no dataset" in me.type("restore", "--root", new).err
    (new / "archive.toml").write_bytes(me.workspace.config_file.read_bytes())
    assert me.type("restore", "--root", new).code == 0
    counters = me.type("weekly", "--no-prefect", "--json", "--root", new).json["counters"]
    assert counters["download_downloaded"] == 1
