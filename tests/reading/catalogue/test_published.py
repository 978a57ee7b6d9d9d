"""What the site gives to programs that run no script, and what it must not give to anyone."""

import gzip
import io
import zipfile
from datetime import date, timedelta
from urllib.parse import urljoin

import feedparser
import httpx
import pytest
from parsel import Selector
from pyarrow.parquet import read_table

from gr_pipeline.context import Context
from gr_pipeline.errors import UsageError
from gr_pipeline.ledger.changes import Change, ChangeLog
from gr_pipeline.reading.catalogue.site import BuildSite
from gr_pipeline.reading.export import Export
from gr_pipeline.search.index import encoded
from tests.reading.catalogue.conftest import MARKUP, context_for, data, give_text, put, summary
from tests.support.rows import new_row


def fetched(built, path):
    return Selector(httpx.get(built.url + path).raise_for_status().text)


def entries(site, name):
    feed = feedparser.parse((site / f"feeds/{name}.xml").read_bytes())
    assert (feed.bozo, feed.version) == (False, "atom10")
    return {entry.id.removeprefix("urn:gr-pipeline:gr:"): entry for entry in feed.entries}


def files_with(site, word):
    """The site's files that hold a word, however they are packed."""
    found = set()
    for path in filter(lambda path: path.is_file(), site.rglob("*")):
        content = path.read_bytes()
        if path.suffix == ".gz":
            content = gzip.decompress(content)
        elif path.suffix == ".zip":
            content = zipfile.ZipFile(io.BytesIO(content)).read("catalogue.csv")
        elif path.suffix == ".parquet":
            content = str(read_table(path).to_pylist()).encode()
        if word.encode() in content.lower() or encoded(word)[1:-1] in content:
            found.add(path.relative_to(site).parts[0])
    return found


def test_a_grs_address_gives_its_title_subject_and_date_without_javascript(built):
    record = built.past[-1]
    page, day = fetched(built, f"gr/{record.key}.html"), f"{record.gr_date.day} {record.gr_date:%B %Y}"
    titles = page.css("title::text, h1::text, [property='og:title']::attr(content)").getall()
    assert titles == [record.title] * 3
    description = page.css("[property='og:description']::attr(content)").get()
    assert description == f"{day} · ग्रामीण इंद्रधनुष्य साठवण योजना आणखी एक वर्ष सुरू ठेवण्याबाबत (काल्पनिक)"
    assert page.css("main a::attr(href)").get().endswith(f"/{record.key}.pdf")
    assert "Withdrawn" in fetched(built, f"gr/{built.past[-4].key}.html").css("main").get()


def test_only_the_year_up_to_the_newest_gr_has_such_pages(built):
    since = built.past[-1].gr_date - timedelta(days=365)
    recent = {record.key for record in built.past if record.gr_date >= since}
    assert {path.stem for path in built.folder.glob("gr/*")} == recent | {"220201010000000005"}
    assert len(recent) == 22


def test_the_sitemap_leads_to_every_title_and_to_no_text(tmp_path):
    context = context_for(tmp_path / "archive", GR_SITE_URL="https://grs.example/a&b/")
    records = [
        new_row("1", title=MARKUP),
        new_row("2", date(1999, 1, 1)),
        new_row("3", None, title="Undated"),
    ]
    put(context, *records)
    give_text(context, records[0], ["Moonbeams"])
    BuildSite(context).run(site := tmp_path / "www")
    urls = Selector((site / "sitemap.xml").read_text(), type="xml").xpath("//*[name()='loc']/text()").getall()
    paths = [url.removeprefix("https://grs.example/a&b/") for url in urls]
    assert paths == ["", "list/", *(f"list/mahfin-{year}.html" for year in (2026, 1999, "unknown"))]
    pages = [Selector((site / path).read_text()) for path in paths[2:]]
    assert [page.css("li a::text").get() for page in pages] == [record.title for record in records]
    index = Selector((site / "list/index.html").read_text())
    assert [f"list/{link}" for link in index.css("main a::attr(href)").getall()] == paths[2:]
    assert Selector((site / "gr/1.html").read_text()).css("h1::text").getall() == [MARKUP]
    assert files_with(site, "moonbeams") == {"data", "text"}
    assert entries(site, "all")["1"].link == "https://grs.example/a&b/gr/1.html?lang=en"


def test_a_marathi_feed_has_subjects_and_links_to_the_pages(built):
    record = built.past[-1]
    entry = entries(built.folder, "mr/all")[record.key]
    assert (entry.title.endswith("(काल्पनिक)"), entry.title_detail.language) == (True, "mr")
    assert record.title in entry.content[0].value and "संकेतांक" in entry.content[0].value
    link = urljoin(f"{built.url}feeds/mr/all.xml", entry.link)
    assert link == f"{built.url}gr/{record.key}.html?lang=mr"
    assert next(iter(entries(built.folder, "mr/changes").values())).title.startswith("काढून टाकला: ")
    english = {path.name for path in built.folder.glob("feeds/*.xml")}
    assert {path.name for path in built.folder.glob("feeds/mr/*")} == english


def test_a_withheld_text_is_in_no_file_and_a_private_number_never_is(tmp_path):
    context = context_for(tmp_path / "archive")
    kept, withheld = new_row("1", title="Call 9876543210"), new_row("2", title="A transfer")
    put(context, kept, withheld)
    give_text(context, kept, ["Mobile 9876543210"], subject="खाते क्रमांक 9876543210")
    secrets = ["zanzibar", "quokka", "झिंगाटराव", "xylo", "wombat", "yaksmith"]
    facts = {"number": "xylo-1/2", "cites": [{"text": "wombat"}], "signatures": [{"signer": "yaksmith"}]}
    give_text(context, withheld, ["zanzibar झिंगाटराव"], ["quokka"], subject="झिंगाटराव", **facts)
    (context.workspace.root / "searches.toml").write_text('[transfers]\nwords = "transfer"')
    BuildSite(context).run(site := tmp_path / "www")
    assert [word for word in secrets if not files_with(site, word)] == []
    assert files_with(site, "9876543210") == set()

    (context.workspace.root / "withheld.txt").write_text("# On request\n2  # a transfer\n")
    assert BuildSite(context).run(site).counters["texts_withheld"] == 1
    assert {word: files_with(site, word) for word in secrets} == {word: set() for word in secrets}
    assert files_with(site, "a transfer") == {"data", "downloads", "feeds", "gr", "list"}

    (context.workspace.root / "withheld.txt").write_text("22\n")
    with pytest.raises(UsageError, match=r"withheld.txt names '22', which is no code"):
        BuildSite(context).run(site)
    assert files_with(site, "zanzibar") == set()


@pytest.mark.parametrize("number", ["98765\x0b43210", "98765\x0143210", "९८७६५\u00a0४३२१०"])
def test_a_private_number_is_hidden_in_every_field_whatever_parts_it(tmp_path, number):
    context, text = context_for(tmp_path / "archive"), f"Shri X, {number}"
    put(context, record := new_row("1", title=text))
    facts = {"subject": text, "number": text, "cites": [{"text": text}], "signatures": [{"signer": text}]}
    give_text(context, record, ["Moonbeams"], **facts)
    log = ChangeLog(context.workspace.changes)
    edit = {"before": {"title": text}, "after": {"title": f"To {text}"}}
    log.add(Change(unique_code="1", kind="edited", date=date(2026, 4, 1), title=text, **edit))
    log.add(Change(unique_code="lost", kind="edited", date=date(2026, 4, 1), title=text, **edit))
    log.save()
    BuildSite(context).run(site := tmp_path / "www")
    assert files_with(site, number[-5:]) == set()


def test_a_sitemap_does_not_outlast_the_sites_address(tmp_path):
    put(context := context_for(tmp_path / "archive", GR_SITE_URL="https://grs.example"), new_row())
    BuildSite(context).run(site := tmp_path / "www")
    BuildSite(context_for(tmp_path / "archive")).run(site)
    assert not (site / "sitemap.xml").exists()


def test_a_title_that_says_nothing_gives_way_to_the_subject_or_the_code(tmp_path):
    context = context_for(tmp_path / "archive")
    put(context, record := new_row("1", title="N.A."), new_row("2", title="na"))
    give_text(context, record, ["Moonbeams"], subject="चांदणे")
    BuildSite(context).run(site := tmp_path / "www")
    previews = [Selector((site / f"gr/{code}.html").read_text()).css("title::text").get() for code in "21"]
    listed = Selector((site / "list/mahfin-2026.html").read_text()).css("li a::text").getall()
    assert previews == listed == [entry.title for entry in entries(site, "all").values()] == ["2", "चांदणे"]


def test_the_tables_and_feeds_follow_the_portals_corrections(tmp_path):
    context = context_for(tmp_path / "archive")
    put(context, new_row("1", title="First"))
    log = ChangeLog(context.workspace.changes)
    for day, before, after in (
        (1, {"title": "First", "department": "mahfin"}, {"title": "Second", "department": "mahhome"}),
        (2, {"title": "Second", "gr_date": "2026-03-02"}, {"title": "Third", "gr_date": "2019-12-30"}),
    ):
        log.add(Change(unique_code="1", kind="edited", date=date(2026, 4, day), before=before, after=after))
    log.save()
    BuildSite(context).run(site := tmp_path / "www")
    (row,) = read_table(site / "downloads/catalogue.parquet").to_pylist()
    columns = ("title", "gr_date", "department_code")
    assert [row[name] for name in columns] == ["Third", date(2019, 12, 30), "mahhome"]
    assert [row[f"earlier_{name}"] for name in columns] == ["First", date(2026, 3, 2), "mahfin"]
    entry = entries(site, "mahhome")["1"]
    assert (entry.title, entry.published[:10], entry.updated[:10]) == ("Third", "2019-12-30", "2026-04-02")
    text = entry.content[0].value.replace("&quot;", '"')
    assert "Home Department, 30 December 2019." in text
    assert 'from "First" to "Third"' in text and 'from "Finance Department" to "Home Department"' in text
    assert [it.title for it in entries(site, "changes").values()] == ["Edited: Third"] * 2
    assert "Third" in (site / "list/mahhome-2019.html").read_text()


def test_a_reuploaded_gr_has_one_versions_address_and_copies_in_the_table_and_the_feed(built):
    record = built.past[-5]
    second = record.versions[1].sha256
    rows = read_table(built.folder / "downloads/catalogue.parquet").to_pylist()
    (row,) = [row for row in rows if row["unique_code"] == record.key]
    assert (row["portal_url"], row["sha256"], row["wayback_url"]) == (record.newest_url, second, None)
    assert second[:8] in row["archive_url"] and second[:8] in row["hub_url"]
    Export(built.context).run()
    links = [link.href for link in entries(built.context.workspace.root / "export", "all")[record.key].links]
    assert links == [row["portal_url"], row["archive_url"], row["hub_url"]]


def test_copies_on_hugging_face_are_counted_without_the_datasets_name(built, tmp_path):
    context = Context(built.context.settings.model_copy(update={"hf_repo": None}))
    BuildSite(context).run(tmp_path / "www")
    health = data(tmp_path / "www", "health")
    assert health["holders"][0] == {"holder": "hub", "recorded": 43, "verified": 43}
    assert (health, summary(tmp_path / "www")["dataset"]) == (data(built.folder, "health"), None)


def test_texts_that_are_not_on_this_machine_are_reported(tmp_path):
    context = context_for(tmp_path / "archive")
    put(context, record := new_row())
    give_text(context, record, ["Moonbeams"])
    next(context.workspace.lfs.glob("text/*/*")).unlink()
    (warning,) = BuildSite(context).run().warnings
    assert "download --texts" in warning
