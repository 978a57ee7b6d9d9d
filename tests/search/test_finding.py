"""What `search` finds, in which order, and what it says about it."""

import pytest

from gr_pipeline import GRError, Reader
from gr_pipeline.files import write_document
from gr_pipeline.ledger.crawl_state import CrawlState
from gr_pipeline.search import find, meanings
from tests.search.archive import bilingual, fill, found, gr, search

NUMBER = "भासस-२०१८/प्र.क्र.५०/भाषा-१"


def test_a_word_is_found_in_either_text_and_its_sentence_is_shown(me):
    text = "सल्लागार नेमणे बाबत. लेखाशीर्ष २२३५ डी ६३१ खाली खर्च करावा. सेवा नि:शुल्क राहील."
    fill(me.workspace, gr(1, text=text, english="On advisers. The firm KPMG is <b>chosen</b>."), gr(2))
    for typed in ("KPMG", "2235D631", "2235", "निःशुल्क", "खर्चाचा", "adviser सल्लागारांना"):
        assert found(me, typed) == ["1"], typed
    (row,) = search(me, "kpmg", "firms")["tables"]["records"]
    assert (row["sentence"], row["marked"]) == ("The firm KPMG is <b>chosen</b>.", ["firm", "KPMG"])
    assert "> लेखाशीर्ष *२२३५* *डी* *६३१* खाली" in me.type("search", "2235D631").out
    assert "  > The firm *KPMG* is" in me.type("search", "kpmg").out


def test_a_compound_is_found_when_it_is_typed_apart(me):
    fill(me.workspace, gr(1, subject="कर्जमाफी"), gr(2, subject="कर्ज व माफी"), gr(3, subject="कर्ज"))
    assert sorted(found(me, "कर्ज माफी")) == ["1", "2"]


def test_each_order(me):
    fill(
        me.workspace,
        gr("body", day="2026-01-01", text="kite", cites=[("अ-1/2", "2020-01-01")]),
        gr("plain", "Kite rules", "2022-01-01"),
        gr("cited", "Kite rules", "2020-01-01", number="अ-1/2"),
        gr("undated", "Kite rules", None),
    )
    assert found(me, "kite") == ["cited", "plain", "undated", "body"]
    assert found(me, "kite", "--sort", "Newest") == ["body", "plain", "cited", "undated"]
    assert found(me, "kite", "--sort", "oldest") == ["cited", "plain", "body", "undated"]
    assert found(me, "kite", "--sort", "cited") == ["cited", "body", "plain", "undated"]
    reader = Reader(me.context())
    assert [it.key for it in reader.search("kite", limit=2)] == ["body", "plain"]
    assert [it.key for it in reader.search("kite", sort="best")] == found(me, "kite")
    assert [it.key for it in reader.records("kite")] == ["cited", "plain", "body", "undated"]
    with pytest.raises(GRError, match="best, newest"):
        reader.search("kite", sort="top")


def test_the_typed_form_of_a_word_comes_before_its_other_forms(me):
    fill(me.workspace, gr(1, "Pensions"), gr(2, "Pension"))
    assert (found(me, "pensions"), found(me, "pension")) == (["1", "2"], ["2", "1"])


def test_grs_with_most_of_the_words_follow_and_are_not_counted(me):
    fill(me.workspace, gr(1, "Red kite festival"), gr(2, "Red kite"), gr(3, "Festival"))
    result = search(me, "red kite festival")
    rows = [(row["unique_code"], row["lacks"]) for row in result["tables"]["records"]]
    assert rows == [("1", []), ("2", ["festival"])]
    assert [result["counters"][name] for name in ("matches", "shown", "partial")] == [1, 1, 1]
    assert "only some of the words:\n\n2026-03-02  2" in me.type("search", "red kite festival").out
    assert [it.key for it in Reader(me.context()).search("red kite festival")] == ["1"]


def test_quotes_are_checked_in_the_text_and_what_was_not_checked_is_said(me, monkeypatch):
    fill(me.workspace, gr(1, text="the old\npension"), *(gr(n, text="pension of old") for n in range(2, 30)))
    assert found(me, '"old pension"') == ["1"]
    monkeypatch.setattr(find, "_CHECKS_A_RESULT", 1)
    counters = search(me, '"old pension"')["counters"]
    assert (counters["matches"], counters["unchecked"]) == (0, 9)
    assert "9 more GRs have the words, and were not checked" in me.type("search", '"old pension"').out
    assert [it.key for it in Reader(me.context()).search('"old pension"')] == ["1"]


def test_another_form_of_a_quoted_word_costs_no_check(me):
    fill(me.workspace, gr(1, text="old pension"), *(gr(n, text="old pensions") for n in range(2, 60)))
    counters = search(me, '"old pension"')["counters"]
    assert (counters["matches"], counters["unchecked"]) == (1, 0)


def test_either_language_and_either_script_finds_the_other(me):
    fill(me.workspace, *bilingual())
    for typed in ("drought", "दुष्काळ", "dushkal", "dushkalachi"):
        assert {"english", "marathi"} < set(found(me, typed)), typed
    for typed in ("crop insurance", "pik vima", "पिकांचा विमा"):
        assert sorted(found(me, typed)) == ["100", "104", "fasal"], typed
    assert (found(me, "Ralegan shetkari"), found(me, "लातूर")) == (["marathi"], ["english"])


def test_a_marathi_word_that_titles_have_in_latin_letters_finds_its_english(me):
    titles = ["Bhatta"] * 2 + ["Allowance"] * 8
    grs = [gr(n, title, subject="भत्ता") for n, title in enumerate(titles)]
    fill(me.workspace, *grs, gr("english", english="The allowance", text="NA"))
    assert "english" in found(me, "bhatta")


def test_only_a_very_common_word_does_without_its_translation(me, monkeypatch):
    fill(me.workspace, *bilingual())
    monkeypatch.setattr(meanings, "_BUDGET", 0)
    assert "marathi" in found(me, "drought")
    monkeypatch.setattr(meanings, "_MOST_BYTES", 5)
    assert "marathi" not in found(me, "drought")


def test_two_words_in_latin_letters_find_one_marathi_name(me):
    fill(me.workspace, gr(1, text="ग्राम न्यायालय राळेगणसिध्दी"))
    assert found(me, "Ralegan Siddhi") == ["1"]


def test_a_typed_h_rules_out_the_words_without_one(me):
    fill(me.workspace, gr(1, text="सिद्धी"), gr(2, text="सीडी"))
    assert (found(me, "siddhi"), sorted(found(me, "siddi"))) == (["1"], ["1", "2"])


def test_what_else_was_searched_for_is_said_and_can_be_turned_off(me):
    fill(me.workspace, *bilingual())
    assert search(me, "dushkal")["tables"]["also"] == [{"word": "dushkal", "also": ["दुष्काळ", "drought"]}]
    assert "Also searched for: दुष्काळ (drought)." in me.type("search", "drought").out
    for arguments in (["drought", "--exact"], ['"drought"']):
        assert "marathi" not in found(me, *arguments)
        assert "also" not in search(me, *arguments)["tables"]


def test_days_months_and_years_among_the_words(me):
    days = ("2017-01-09", "2017-01-31", "2017-09-01", "2018-06-01", "2019-06-01")
    fill(me.workspace, *(gr(day, "Drought", day) for day in days), gr("named", "Drought of 9 January 2017"))
    for typed in ("9 January 2017", "९ जानेवारी २०१७", "09/01/2017", "drought dated 9.1.2017"):
        assert found(me, typed) == ["2017-01-09"], typed
    assert found(me, "jan 2017") == ["2017-01-31", "2017-01-09"]
    assert sorted(found(me, "drought 2017")) == [*days[:3], "named"]
    assert sorted(found(me, "drought over 2018 and 2019")) == [*days[3:]]
    assert found(me, '"9 January 2017"') == ["named"]


def test_a_pasted_reference_is_a_number_and_a_date(me):
    fill(
        me.workspace,
        gr("meant", day="2024-03-14", number=NUMBER),
        gr("earlier", day="2019-01-01", number=NUMBER),
        gr("unread", day="2024-03-15", department="mahmar"),
        gr("other", day="2024-03-15"),
    )
    line = "मराठी भाषा विभाग, शा.नि.क्र. भासस-2018/प्र.क्र.50/भाषा-1, दि. {}.03.2024"
    assert found(me, line.format(14)) == ["meant"]
    assert found(me, "भासस 2018/प्रक्र 050/भाषा 1") == found(me, "2018/50/1") == ["meant", "earlier"]
    assert "the same figures" in me.type("search", "Lang-2018/CR-50/Desk-1").out
    rows = search(me, line.format(15))["tables"]["records"]
    assert [row["unique_code"] for row in rows] == ["meant", "earlier", "unread", "other"]
    assert [bool(row["lacks"]) for row in rows] == [True] * 4


def test_counts_by_year_and_department_cover_all_the_matches(me):
    fill(me.workspace, *bilingual())
    tables = search(me, "drought", "--limit", 1)["tables"]
    assert [tuple(row.values()) for row in tables["years"]] == [("2024", 4), ("2017", 1), ("2016", 1)]
    assert [tuple(row.values()) for row in tables["departments"]] == [("mahfin", 5), ("mahagri", 1)]
    assert "  2016 ▂▂      █ 2024\n" in me.type("search", "drought").out


def test_a_misspelt_word_gets_a_suggestion_with_a_department_chosen(me):
    fill(me.workspace, gr(1, "Family pension"))
    assert search(me, "pention", "--department", "mahfin")["tables"]["suggestions"] == [{"words": "pension"}]


def test_a_rare_compound_is_suggested_in_two_words(me):
    fill(me.workspace, *(gr(n, subject="कर्ज व माफी") for n in range(21)))
    assert search(me, "कर्जमाफी")["tables"]["suggestions"] == [{"words": "कर्ज माफी"}]


def test_an_empty_year_says_which_years_the_archive_has(me):
    fill(me.workspace, *(gr(year, day=f"{year}-08-01", department="mahedu") for year in (1999, 2016, 2017)))
    asked = ("search", "--department", "mahedu", "--since", "2005-01-01", "--until", "2005-12-31")
    assert "these years: 1999, 2016–2017.\nThe portal may list more" in me.type(*asked).out
    state = CrawlState()
    state.department("mahedu").total_records = 9000
    write_document(me.workspace.crawl_state, state)
    assert "The portal lists 9,000 GRs, and the archive has 3." in me.type(*asked).out


def test_a_new_department_leads_to_its_predecessor(me):
    fill(me.workspace, gr(1, day="2017-08-01", department="mahedu"))
    assert found(me, "School Education Department 2017") == ["1"]
    assert "add --department mahedu" in me.type("search", "2017", "--department", "mahschool").out
