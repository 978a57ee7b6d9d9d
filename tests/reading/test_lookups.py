"""`search`, `show` and `changes`, from the command line and from Python."""

import os
import re
import unicodedata
from datetime import date

import pytest

from gr_pipeline import GRError, Reader, Selection, State
from gr_pipeline.cli import pages
from gr_pipeline.reading.search import Search
from gr_pipeline.reading.show import Show
from gr_pipeline.sources.maharashtra.source import normal_key
from tests.reading.events import ask_for_pdfs, next_month, relist
from tests.support.real_data import CHECKOUT
from tests.support.rows import PDF, new_row


def listed(me, *arguments, table="records"):
    typed = me.type(*arguments, "--json")
    assert typed.code == 0, typed.err
    return [row["unique_code"] for row in typed.json["tables"][table] if not row.get("lacks")]


@pytest.fixture
def eventful(me, kept):
    me.weekly()
    me.box.portal.withdraw(kept[0])
    me.box.portal.reupload(kept[1])
    relist(me, kept[2], department="07")
    next_month(me)
    me.wait(days=3)
    ask_for_pdfs(me)
    return kept


@pytest.mark.parametrize(
    ("words", "title", "matches"),
    [
        ("ROAD funds", "Funds for rural roads", True),
        ("road bridge", "Funds for rural roads", False),
        ("a.c", "abc", False),
        ("शिक्षक", "शिक्षकांच्या बदल्या", True),
        ("काम", "कम", False),
        ("मूल", "मुल", True),
        ('"मूल"', "मुल", False),
        ("वित्त", "वित्\u200dत विभाग", True),
        ("वित्\u200cत", "वित्त विभाग", True),
        ("शेतकऱ्यांना", "शेतकर्\u200dयांना मदत", True),
        ("\u095b", "\u091c\u093c", True),
        (unicodedata.normalize("NFD", "CAFÉ"), "café", True),
        ("ｆｕｎｄ निधी", "Fund\xa0(निधी)", True),
    ],
)
def test_case_form_and_joiners_do_not_matter_and_vowel_signs_do(me, words, title, matches):
    me.put(new_row("1", title=title))
    assert listed(me, "search", *words.split()) == listed(me, "search", words) == ["1"] * matches


def test_equal_matches_are_newest_first_and_search_is_filtered_and_states_its_total(me):
    me.put(
        new_row("1", date(2026, 3, 2)),
        new_row("2", date(2026, 1, 1)).with_changes(department_code="home_department"),
        new_row("3", date(1999, 1, 1)).with_changes(state=State.DOWNLOAD_FAILED),
        new_row("4", None),
    )
    assert listed(me, "search", "title") == ["1", "2", "3", "4"]
    assert listed(me, "search", "--department", "mahhome") == ["2"]
    assert listed(me, "search", "title", "--since", "2000-01-01", "--until", "2026-01-01") == ["2"]
    assert listed(me, "search", "title", "--state", "DOWNLOAD_FAILED") == ["3"]
    assert listed(me, "search", "title", "--limit", "2") == ["1", "2"]
    for limit in (0, 2):
        assert f"The best {limit} of 4 GRs" in me.type("search", "title", "--limit", limit).out
    assert me.type("search", "nothing").out.startswith("0 GRs found.\n")


@pytest.mark.parametrize(
    "arguments",
    [
        ("search",),
        ("search", "\u200d"),
        ("search", "a", "--limit=-1"),
        ("show",),
        ("show", " "),
        ("changes", "--kind", "x"),
    ],
)
def test_misuse_is_explained(me, arguments):
    typed = me.type(*arguments)
    assert (typed.code, typed.err.startswith("error: ")) == (2, True)


@pytest.mark.parametrize(
    ("typed", "key"),
    [
        (" 202403111558004408... ", "202403111558004408"),
        ("202403111558004408\u200d…pdf", "202403111558004408"),
        ("20130529 1437149827", "201305291437149827"),
        ("GR_19.11", "GR 19.11"),
        ("GR 19.11", "GR_19.11"),
        ("परिपत्राक", "परिपत्राक"),
    ],
)
def test_show_takes_a_code_as_the_portal_shows_it(me, typed, key):
    me.put(new_row(key), new_row("2024031115580044081"))
    assert listed(me, "show", typed) == listed(me, "show", *typed.split()) == [normal_key(key)]


def test_show_puts_the_named_gr_before_others_of_its_code_and_fails_on_an_unknown_one(me):
    bare, other = "202305111712523809", "202305111712523809-0123abcd"
    me.put(new_row(bare), new_row(other, date(2020, 1, 1)))
    assert (listed(me, "show", bare), listed(me, "show", other)) == ([bare, other], [other, bare])
    typed = me.type("show", "202305111712523800")
    assert (typed.code, "No GR has this code" in typed.err) == (1, True)


def test_show_names_only_copies_that_the_ledger_vouches_for(me):
    def places():
        (row,) = me.type("show", "1", "--json").json["tables"]["records"]
        return [place["place"] for place in row["places"]]

    row = new_row("1").with_changes(download=PDF.with_changes(status="success"), lfs_path=PDF.path)
    me.put(row.with_changes(archive=row.archive.with_changes(status="success", has_document=False)))
    assert places() == ["portal"]
    assert "No copy of the PDF is recorded" in me.type("show", "1").out
    (me.root / PDF.path).parent.mkdir(parents=True)
    (me.root / PDF.path).write_bytes(b"cut")
    assert places() == ["portal"]
    (me.root / PDF.path).write_bytes(b"x" * PDF.size)
    me.put(row.with_changes(download=row.download.with_changes(on_hub=True)))
    assert places() == ["portal", "local", "hub"]


def test_show_tells_the_history_offline_and_writes_nothing(me, eventful):
    before, requests = me.files(), me.box.portal.count() + me.box.archive.count()
    text = me.type("show", eventful[0].code).out
    assert re.findall(r"^  ([a-z].*)", text, re.MULTILINE) == [
        "portal (withdrawn)",
        "local",
        "archive.org",
        "wayback",
    ]
    assert f"{me.clock.today()}  Withdrawn." in text
    (row,) = me.type("show", eventful[1].code, "--json").json["tables"]["records"]
    assert ([change["kind"] for change in row["changes"]], len(row["record"]["revisions"])) == (
        ["reuploaded"],
        1,
    )
    assert "mahfin  withdrawn" in me.type("search", "resolution").out
    assert (me.files(), me.box.portal.count() + me.box.archive.count()) == (before, requests)


def test_changes_are_newest_first_and_filtered(me, eventful):
    def changed(*options):
        return listed(me, "changes", *options, table="changes")

    withdrawn, reuploaded, moved = (gr.code for gr in eventful[:3])
    assert changed() == [withdrawn, moved, reuploaded]
    assert changed("--kind", "edited", "--kind", "reuploaded") == [moved, reuploaded]
    assert changed("--department", "mahadmin") == [moved, reuploaded]
    assert changed("--since", me.clock.today()) == changed("--limit", 1) == [withdrawn]
    assert changed("--code", f"{reuploaded}...") == [reuploaded]
    assert 'from "Finance Department" to "General Administration Department".' in me.type("changes").out
    with pytest.raises(GRError, match="by department, code and date"):
        Reader(me.context()).changes(Selection(states=(State.FETCHED,)))


def test_a_damaged_log_is_named(me):
    me.workspace.changes.mkdir(parents=True)
    (me.workspace.changes / "2026.jsonl").write_text("\n{}\n")
    typed = me.type("changes")
    assert (typed.code, "2026.jsonl, line 2" in typed.err) == (1, True)


def test_a_narrow_terminal_breaks_titles_but_no_address(me, monkeypatch):
    code = "1" * 22
    me.put(
        new_row(code, title="word\x1b " * 60).with_changes(source_url="https://portal.invalid/" + "a" * 90)
    )
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    lines = [
        *pages.search_page(me.context().conventions, Search(me.context()).run("word")),
        *pages.show_page(me.context().conventions, Show(me.context()).run(code)),
    ]
    text = "\n".join(lines)
    assert {line.strip() for line in text.splitlines() if len(line) > 80} == {me.record(code).source_url}
    assert (text.count("word"), "\x1b" in text) == (180, False)


def test_the_manuals_examples_run(me, eventful, capsys):
    os.environ |= me.env
    me.put(
        new_row("202502071931296233", title="Scholarship for cloud counting").with_changes(
            department_code="mahedu"
        )
    )
    names = {}
    section = (CHECKOUT / "docs/reading.md").read_text().partition("## From Python")[2]
    for example in re.findall(r"```python\n(.*?)```", section, re.DOTALL):
        exec(example, names)
    found, shown, counted, withdrawn = capsys.readouterr().out.splitlines()
    assert found == "2026-03-02 202502071931296233 Scholarship for cloud counting"
    assert (shown, counted) == ("FETCHED {}", "[('mahadmin', 3), ('mahfin', 3), ('mahedu', 1)]")
    assert withdrawn.startswith(f"{me.clock.today()} {eventful[0].code} {me.box.archive.url}/download/")
