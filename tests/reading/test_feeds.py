"""The Atom feeds, as a feed parser reads them."""

from datetime import date, timedelta

import feedparser

from gr_pipeline.reading import feeds
from gr_pipeline.reading.export import Export
from tests.reading.events import ask_for_pdfs, next_month, relist
from tests.support.rows import new_row


def read(me, name):
    Export(me.context()).run()
    feed = feedparser.parse((me.root / f"export/feeds/{name}.xml").read_bytes())
    assert (feed.bozo, feed.version) == (False, "atom10")
    assert all(part.id and part.title and part.updated_parsed for part in (feed.feed, *feed.entries))
    return feed.entries


def codes(entries):
    return [entry.id.removeprefix("urn:gr-pipeline:gr:") for entry in entries]


def found_on(day, number, dated=None):
    return new_row(f"{day:%Y%m%d}{number:010}", dated or day).with_changes(first_seen_crawl_date=day)


def test_there_is_a_feed_of_all_one_for_each_department_and_one_of_changes(me, kept):
    entries = read(me, "all")
    assert {(entry.title, entry.link) for entry in entries} == {
        (gr.title, me.box.portal.url_of(gr)) for gr in kept
    }
    assert set(codes(read(me, "mahadmin"))) == {gr.code for gr in kept[1::2]}
    assert read(me, "changes") == []
    assert len(list((me.root / "export/feeds").iterdir())) == 4


def test_an_entry_keeps_its_id_and_time_as_copies_and_events_are_added(me, kept):
    before = [(entry.id, entry.published) for entry in read(me, "all")]
    me.weekly()
    me.box.portal.withdraw(kept[0])
    edited = relist(me, kept[1], title="Another")
    next_month(me)
    ask_for_pdfs(me)
    withdrawn, first_edit = read(me, "changes")
    assert withdrawn.title == f"Withdrawn: {kept[0].title}"
    assert withdrawn.link.startswith(f"{me.box.archive.url}/download/")
    assert 'to "Another"' in first_edit.content[0].value.replace("&quot;", '"')
    relist(me, edited, title="Yet another")
    next_month(me)
    second_edit, *earlier = [entry.id for entry in read(me, "changes")]
    assert earlier == [withdrawn.id, first_edit.id]
    assert second_edit == f"urn:gr-pipeline:change:{kept[1].code}:2:edited"
    entries = read(me, "all")
    assert [(entry.id, entry.published) for entry in entries] == before
    assert [entry.title for entry in entries if entry.updated[:7] == f"{me.context().today():%Y-%m}"] == [
        "Yet another"
    ]
    assert withdrawn.link in [entry.link for entry in entries]  # not the portal's dead address


def test_only_a_feed_that_has_changed_is_written(me, kept):
    def stamps():
        Export(me.context()).run()
        files = (path for path in me.workspace.export.parent.rglob("*") if path.is_file())
        return {(path.name, path.stat().st_ino, path.stat().st_mtime_ns) for path in files}

    before = stamps()
    me.wait(hours=5)
    me.monthly()
    assert stamps() == before
    me.wait(days=400)
    me.put(new_row())
    assert {name for name, *_ in stamps() - before} - {"GRs.json"} == {"all.xml", "mahfin.xml"}


def test_any_title_or_address_stays_text(me):
    title = "<b>Bold</b> & ]]> \x00\x1b\uffff शासन"
    me.put(
        new_row(title=title).with_changes(
            source_url="javascript:void(0)", department_code="mahdept7", department_name="<i>"
        )
    )
    (entry,) = read(me, "mahdept7")
    assert (entry.title.split(), entry.title_detail.type) == (
        ["<b>Bold</b>", "&", "]]>", "शासन"],
        "text/plain",
    )
    assert "&lt;i&gt;" in entry.content[0].value
    assert "javascript" not in str(entry)


def test_a_feed_holds_a_busy_week_and_late_grs_but_no_flood_of_old_ones(me):
    today = date(2026, 3, 20)
    week = [found_on(today - timedelta(days=number % 7), number) for number in range(200)]
    late = found_on(today, 200, today - timedelta(days=40))
    old = [found_on(today, number, date(2015, 1, 1)) for number in range(300, 400)]
    me.put(*week, late, *old, found_on(date(2026, 3, 1), 1))
    listed = codes(read(me, "all"))
    assert set(listed) == {row.unique_code for row in (*week, late)}
    assert [code[:8] for code in listed] == sorted((code[:8] for code in listed), reverse=True)


def test_an_imported_gr_is_published_on_its_own_day(me):
    imported = date(2026, 3, 20)
    days = {"1": date(2015, 1, 1), "2": date(2026, 2, 1), "3": date(2202, 1, 1)}
    me.put(
        *(
            new_row(code, day, "monthly").with_changes(first_seen_crawl_date=imported)
            for code, day in days.items()
        )
    )
    entries = read(me, "all")
    assert [entry.published[:10] for entry in entries] == ["2026-03-20", "2026-02-01", "2015-01-01"]
    assert [entry.updated for entry in entries] == [entry.published for entry in entries]


def test_a_quiet_feed_reaches_further_back_and_a_crowded_one_is_capped(me, monkeypatch):
    me.put(*(found_on(date(1950 + number, 1, 1), number) for number in range(60)))
    monkeypatch.setattr(feeds, "MOST_ENTRIES", 10)
    assert [code[:4] for code in codes(read(me, "mahfin"))] == [str(year) for year in range(2009, 1959, -1)]
    assert len(read(me, "all")) == 10
