"""The manual's source, installed as a user would, takes over an archive that has items already."""

import re
import sys
from dataclasses import replace

import pytest

from gr_pipeline.ledger.source import conventions_of
from gr_pipeline.ledger.versions import verified_copies
from tests.sources.sites import altering, keeping, kinds
from tests.stand_ins import Reply
from tests.stand_ins.api_site import ApiSite
from tests.support.real_data import CHECKOUT

PREFIX = "org.example.made-up."


class CitySite(ApiSite):
    """A JSON:API listing. Files are `included`, by relative links, and the first circular has two."""

    source, collection, page_size = "city", "all", 50

    def path_of(self, entry):
        return f"/files/{entry.number}.pdf"

    def answer(self, request):
        annex, *circulars = self.entries
        end = (start := int(request.query.get("page[offset]", 0))) + self.page_size
        data = []
        for entry in circulars[start:end]:
            files = [entry, annex] if entry is circulars[0] else [entry]
            office = ("Health office", "Roads office")[entry.number % 2]
            data.append(
                {
                    "id": f"C/{entry.number}",
                    "attributes": {"subject": entry.title, "issued": str(entry.day), "office": office},
                    "relationships": {"files": {"data": [{"id": str(it.number)} for it in files]}},
                }
            )
        included = [{"id": str(it.number), "attributes": {"url": self.path_of(it)}} for it in self.entries]
        links = {"next": self.link(request, **{"page[offset]": end})} if end < len(circulars) else {}
        return Reply.json({"data": data, "included": included, "links": links})


@pytest.fixture
def city(me, tmp_path, monkeypatch):
    manual = (CHECKOUT / "docs/sources.md").read_text().partition("## Add a source")[2]
    blocks = re.findall(r"```(\w+)\n(.*?)```", manual, re.DOTALL)
    (package := tmp_path / "installed/city_circulars-1.dist-info").mkdir(parents=True)
    (package.parent / "city_circulars.py").write_text(
        "\n".join(it for kind, it in blocks if kind == "python")
    )
    (package / "METADATA").write_text("Name: city-circulars\nVersion: 1\n")
    group, line = re.search(r'entry-points\."(.*)"\]\n(.*)', manual).groups()
    (package / "entry_points.txt").write_text(f"[{group}]\n{line.replace(chr(34), '')}\nbroken = os:path\n")
    monkeypatch.syspath_prepend(package.parent)
    with CitySite() as site:
        keeping(me, site, "archive.org")
        yield site
    conventions_of.cache_clear()
    sys.modules.pop("city_circulars", None)


def old_item(me, name, *entries, **metadata):
    files = {f"scan-{entry.number}.pdf": entry.content for entry in entries}
    me.box.archive.add_item(PREFIX + name, files, {"collection": "made-up", **metadata})


def test_existing_items_are_adopted_and_none_is_duplicated(me, city, today):
    annex, first, *rest, new = city.publish(7, today)
    for entries in ([first, annex], *([entry] for entry in rest)):
        old_item(me, f"old-{entries[0].number}", *entries, circular=f"C/{entries[0].number}")
    before = set(me.box.archive.items)
    assert me.monthly().counters["crawl_new"] == 7
    waiting = me.weekly()
    assert (waiting.status, kinds(waiting), me.box.archive.uploads) == ("partial", ["items_to_adopt"], [])
    assert "gr-pipeline adopt" in waiting.errors[0].message

    assert me.type("adopt", "--json").json["counters"]["items_recorded"] == 6
    result = me.weekly()
    assert (result.errors, result.counters["archive_already_held"]) == ([], 6)
    (made,) = me.box.archive.items.keys() - before
    assert [*me.box.archive.items[made].files.values()] == [new.content]
    me.weekly()
    assert len(me.box.archive.uploads) == 1
    assert [verified_copies(record, ["archive.org"]) for record in me.records.values()] == [1] * 7


def test_after_adopt_the_items_are_neither_confused_nor_lost(me, city, today):
    annex, first, gone, _ = city.publish(4, today)
    old_item(me, "old-2", annex, first, circular="C/2")
    old_item(me, "old-3", gone, circular="C/3")
    content, gone.content = gone.content, None
    me.monthly()
    assert me.type("adopt").code == 0
    assert me.weekly().errors == []
    assert [len(record.versions) for record in me.records.values()] == [1] * 4
    assert content in [(me.root / record.lfs_path).read_bytes() for record in me.records.values()]


def test_an_item_of_no_document_holds_uploads_back_until_it_is_ignored(me, city, today):
    city.publish(2, today)
    old_item(me, "logo")
    me.box.archive.add_item("someone-else", {}, {"collection": "made-up"})
    me.monthly()
    adopted = me.type("adopt", "--json").json
    assert (adopted["status"], adopted["tables"]["unmatched"]) == (
        "partial",
        [{"identifier": f"{PREFIX}logo"}],
    )
    assert kinds(me.weekly()) == kinds(me.run("backfill")) == ["items_to_adopt"]
    with me.workspace.config_file.open("a") as file:
        file.write(f'ignore_items = "{PREFIX}lo*"\n')
    assert (me.type("adopt").code, me.weekly().counters["archive_uploaded"]) == (0, 2)


def test_a_source_names_a_documents_item_itself(me, register, today, monkeypatch):
    keeping(me, register, "archive.org")
    (entry,) = register.publish(1, today)
    old_item(me, "old", entry)
    altering(monkeypatch, register, lambda document: replace(document, item=name))
    name = "../another"
    assert kinds(me.daily()) == ["bad_item"]
    name = f"{PREFIX}old"
    assert (me.daily().counters["archive_already_held"], me.box.archive.uploads) == (1, [])


def test_documents_are_filed_and_chosen_by_their_own_departments(me, city, today):
    keeping(me, city)
    *_, last = city.publish(5, today)
    result = me.daily(departments=("Roads Office",))
    assert (result.errors, result.counters["crawl_new"], result.counters["download_downloaded"]) == ([], 5, 2)
    assert {path.name for path in (me.workspace.lfs / "pdfs").iterdir()} == {"roads-office"}
    city.entries.remove(last)
    for _ in range(2):
        me.wait(days=1)
        me.monthly()
    assert [(it.kind, it.department_code) for it in me.changes] == [("unlisted", "roads-office")]


def test_an_entry_point_that_is_no_source_is_refused(me, city):
    me.workspace.config_file.unlink()
    assert "not a subclass of ApiSource" in me.type("init", "--source", "broken").err
    assert me.type("init", "--source", "city", "--url", city.url).code == 0


def test_one_empty_search_does_not_let_an_item_be_duplicated(me, city, today):
    _annex, entry = city.publish(2, today)
    old_item(me, "old", entry, circular=f"C/{entry.number}")
    me.monthly()
    me.box.archive.fail("scrape", Reply.json({"items": [], "count": 0, "total": 0}))
    assert (kinds(me.weekly()), me.box.archive.uploads) == (["items_to_adopt"], [])
