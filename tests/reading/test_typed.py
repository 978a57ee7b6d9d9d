"""What people type: words, phrases, numbers, codes, dates, departments and choices."""

from datetime import date

import pytest

from gr_pipeline import GRError, Reader, Selection
from gr_pipeline.ledger.selection import split_departments
from gr_pipeline.ledger.source import conventions_of
from gr_pipeline.sandbox.documents import made_up_pdf
from gr_pipeline.values import parse_duration
from tests.reading.facts import give_facts, listed
from tests.support.rows import new_row

CODE = "199801010000000107"
RATNAGIRI = "https://gr.maharashtra.gov.in/Site/Upload/Government%20Resolutions/Ratnagiri/GSLR019801.PDF"


@pytest.mark.parametrize(
    ("typed", "title", "matches"),
    [
        ("\u0972ड", "अ\u0945ड. पाटील", True),
        ("अ\u0945ड", "\u0972ड. पाटील", True),
        ("2013", "सन २०१३", True),
        ("२०१३", "Act, 2013", True),
        ("2025\u201326", "Budget 2025-26", True),
        ("2526", "Budget 2025-26", False),
        ("cooperative", "Co-operative banks", True),
        ("co-operative", "Cooperative banks", True),
        ('"cooperative banks"', "Co-operative banks", True),
        ('"co-operative"', "Co operative banks", True),
        ('"old pension"', "The Old  Pension scheme", True),
        ("“old pension”", "Old-pension scheme", True),
        ('"old pension"', "Old age pension", False),
        ('"old pension" scheme', "Scheme for old pensioners", False),
        ('"old pension', "Old age pension", True),
        ("rte", "Headquarters", True),
        ('"rte"', "Headquarters", False),
        ('"rte"', "Under RTE-2009", True),
        ('"शिक्षक"', "शिक्षकांच्या बदल्या", False),
        ('"शिक्षक"', "शिक्षक, बदल्या", True),
        ("-", "No dash", False),
        ('"(*"', 'A "(*" sign', True),
    ],
)
def test_words_and_phrases(me, typed, title, matches):
    me.put(new_row("1", title=title))
    assert [gr.key for gr in Reader(me.context()).search(typed)] == ["1"] * matches


def test_search_covers_subjects_numbers_and_codes(me):
    me.put(row := new_row(CODE, title="Ladki scheme"), new_row("2013"), new_row("GR 19.11"))
    give_facts(me, row, subject="माझी लाडकी बहीण योजना", number="मबावि २०२४/प्र.क्र.९६/का-२")
    for typed in ("लाडकी बहीण", "ladki बहीण", "मबावि-2024/प्र. क्र. 96/कार्यासन-02", "प्र.क्र.96", f"{CODE}..."):
        assert listed(me, "search", typed) == [CODE], typed
    assert listed(me, "search", "GR_19.11") == ["GR_19.11"]
    for typed in ("1998", "सन 2013", '"scheme माझी"', "मबावि-2024/प्र.क्र.97/का-2"):
        assert listed(me, "search", typed) == [], typed
    assert "माझी लाडकी बहीण योजना" in me.type("search", "ladki").out


def test_a_misspelt_word_gets_the_commonest_one_like_it(me):
    titles = ("Jalyukt Shivar", "Family pension", "Old pension", "A mention")
    me.put(*(new_row(str(code), title=title) for code, title in enumerate(titles)))
    assert me.type("search", "jalyukat", "shivar").out.endswith("Did you mean: jalyukt shivar\n")
    assert me.type("search", "pention", "--json").json["tables"]["suggestions"] == [{"words": "pension"}]
    assert me.type("search", "family", "shivar").out == "0 GRs found.\n"


def test_a_misspelt_marathi_word_gets_one_from_the_subjects(me):
    me.put(row := new_row("1"))
    give_facts(me, row, subject="मॅट्रिकोत्तर शिष्यवृत्ती योजना")
    assert me.type("search", "शिश्यवृत्ती").out.endswith("Did you mean: शिष्यवृत्ती\n")


def test_a_second_department_code_is_a_department_unless_a_title_has_it(me):
    me.put(new_row("1", title="Mahiti"), new_row("2").with_changes(department_code="mahhome"))
    assert listed(me, "search", "--department", "mahfin", "mahhome") == ["2", "1"]
    assert "not as a word: mahhome" in me.type("search", "--department", "mahfin", "mahhome").out
    assert listed(me, "search", "--department", "mahfin", "mahit") == ["1"]


@pytest.mark.parametrize(
    "day", ["02-03-2026", "2/3/2026", "2.3.2026", "२.३.२०२६", "2026-03-02", "2 March 2026"]
)
def test_a_date_is_read_day_first(me, day):
    me.put(new_row("1", date(2026, 3, 2)), new_row("2", date(2026, 2, 3)))
    assert listed(me, "search", "--since", day, "--until", day) == ["1"]


@pytest.mark.parametrize("command", ["search", "changes", "export", "plan", "audit", "extract"])
def test_what_is_no_date_is_explained(me, command):
    typed = me.type(command, "--since", "01/25/2026")
    assert (typed.code, "day first as in 25-01-2026" in typed.err) == (2, True)


@pytest.mark.parametrize(
    ("typed", "code"),
    [
        *(
            (name, "mahfin")
            for name in ("finance", "वित्त विभाग", "वित्\u200dत", "Finance Dept.", "5", "MAHFIN")
        ),
        ("गृह", "mahhome"),
        ("soil & water", "mahsoil"),
        ("Cooperation Department", "mahcooperation"),
        ("Revenue Department", "mahrevenue"),
    ],
)
def test_a_department_is_read_from_a_part_of_its_name(typed, code):
    assert Selection((typed,)).read_by(conventions_of()).departments == (code,)


def test_an_ambiguous_department_lists_the_candidates_and_a_list_of_names_stays_a_list():
    with pytest.raises(GRError, match=r"mahrev \(Revenue and Forest Department\); mahrevenue \(Revenue D"):
        Selection(("revenue",)).read_by(conventions_of())
    with pytest.raises(GRError, match="No department is called"):
        Selection(("",)).read_by(conventions_of())
    assert split_departments("Revenue Department, Forest Department, home", conventions_of()) == (
        "mahrevenue",
        "mahforest",
        "mahhome",
    )


@pytest.mark.parametrize("command", ["search", "plan"])
def test_the_name_of_a_new_department_brings_a_note_on_the_older_one(me, command):
    assert "--department mahedu" in me.type(command, "--department", "School Education Department").out
    assert "mahedu" not in me.type(command, "--department=mahschool").out


def test_choices_and_lengths_of_time_are_read_in_any_case(me):
    assert me.type("export", "--format", "CSV").code == me.type("changes", "--kind", "Withdrawn").code == 0
    assert me.type("changes", "--kind", "Gone").code == 2
    assert [*map(parse_duration, ("30min", "2 Hours", "1hr 30 mins", "1h30m"))] == [1800, 7200, 5400, 5400]
    with pytest.raises(GRError):
        parse_duration("3 months")


def test_show_takes_devanagari_digits_and_an_address_without_a_code(me):
    me.put(new_row(CODE).with_changes(source_url=RATNAGIRI), new_row("1"))
    for typed in (
        "१९९८०१०१००००००" + "०१०७",
        RATNAGIRI,
        RATNAGIRI.replace("%20", " ").lower(),
        "GSLR019801.PDF",
    ):
        assert listed(me, "show", typed) == [CODE], typed
    assert me.type("show", RATNAGIRI.replace("GSLR", "SLR")).code == 1


def test_import_takes_a_file_under_its_name_on_the_portal(me, tmp_path):
    me.put(new_row(CODE).with_changes(source_url=RATNAGIRI))
    (source := tmp_path / "old").mkdir()
    (source / "GSLR019801.PDF").write_bytes(made_up_pdf("Old"))
    assert me.type("import-pdfs", "--source", source, "--no-sync", "--json").json["counters"]["imported"] == 1
    assert me.record(CODE).lfs_path.endswith(f"/{CODE}.pdf")


@pytest.mark.parametrize("sent", ["वित्त".encode(), "café".encode("latin-1")], ids=["ascii locale", "latin-1"])
def test_words_that_the_locale_could_not_read_are_refused_and_not_reported_absent(me, sent):
    typed = me.type("search", sent.decode("ascii", "surrogateescape"), "--json")
    assert (typed.code, "UTF-8" in typed.json["errors"][0]["message"]) == (2, True)
