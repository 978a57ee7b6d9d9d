"""A GR's subject, number and citations are read from its text. The GRs here are made up."""

from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gr_pipeline.ledger.facts import CitationIndex, Facts
from gr_pipeline.sources.maharashtra.dates_and_numbers import find_dates, number_key
from gr_pipeline.sources.maharashtra.first_page import read_facts

NUMBER = "ग्रंथ-२०२५/प्र.क्र.७/कार्या-३"
HEADING = f"महाराष्ट्र शासन\nग्रंथालय विभाग\nशासन निर्णय क्रमांक : {NUMBER}\nदिनांक : ३ मार्च, २०२५\n"
PAGE = f"""फिरत्या वाचनालयांना
अनुदान देण्याबाबत.
{HEADING}वाचा :- १) शासन निर्णय क्र. ग्रंथ २०१९/प्र. क्र. ४/का.३,
दि.०९.०७.२०१९.
२) समक्रमांकाचा शासन निर्णय दिनांक 5 जून, 2024 ३) संचालकांचा प्रस्ताव
प्रस्तावना :
१) संदर्भ क्र.१ येथील आदेश दि.१.१.२०२० पासून लागू आहे. संकेतांक २०२५०३०३१०१०१०१०२२ आहे."""


def cites(*pages):
    return [(cite.number, cite.date) for cite in read_facts(pages).cites]


def test_a_first_page_gives_the_fields_of_a_facts_row():
    assert read_facts([PAGE]).row_fields() == {
        "subject": "फिरत्या वाचनालयांना अनुदान देण्याबाबत.",
        "number": NUMBER,
        "cites": [
            {
                "text": "शासन निर्णय क्र. ग्रंथ २०१९/प्र. क्र. ४/का.३, दि.०९.०७.२०१९.",
                "number": "ग्रंथ २०१९/प्र. क्र. ४/का.३",
                "date": "2019-07-09",
            },
            {"text": "समक्रमांकाचा शासन निर्णय दिनांक 5 जून, 2024", "number": NUMBER, "date": "2024-06-05"},
            {"text": "संचालकांचा प्रस्ताव", "number": None, "date": None},
        ],
    }


def test_an_english_gr_is_read():
    page = """Grants to mobile libraries.
Government of Maharashtra
Government Resolution No.LIB-2025/C.R.7/D-3, Mantralaya, Mumbai
Read: Circular No. LIB-2019/C.R.4/D-3, dated 9th July, 2019
Preamble:"""
    facts = read_facts([page])
    assert (facts.subject, facts.number) == ("Grants to mobile libraries.", "LIB-2025/C.R.7/D-3")
    assert cites(page) == [("LIB-2019/C.R.4/D-3", "2019-07-09")]


def test_a_memorandum_has_its_subject_under_the_date():
    assert read_facts([f"{HEADING}विषय :- पुस्तके\nखरेदी.\nसंदर्भ : पत्र"]).subject == "पुस्तके खरेदी."


@pytest.mark.parametrize("pages", [[], [""], ["", PAGE], ["काही ओळी\nशीर्षकाविना"]])
def test_nothing_is_guessed_without_a_first_page_heading(pages):
    assert read_facts(pages).row_fields() == {"subject": None, "number": None, "cites": []}


@pytest.mark.parametrize("motto", ["", "सत्यमेव जयते\n"])
def test_a_letter_has_its_subject_after_its_addressees(motto):
    addressees = "प्रति,\n" + "जिल्हाधिकारी, पुणे\n" * 9
    body = "महोदय,\n" + "कळविण्यात येते की\n" * 9
    assert read_facts([f"{motto}{HEADING}{addressees}विषय : पुस्तके\nखरेदी\n{body}"]).subject == "पुस्तके खरेदी"


def test_a_subject_or_number_with_an_unread_part_is_not_given():
    facts = read_facts([PAGE.replace("वाचनालयांना", "वाच\ufffdलयांना").replace("ग्रंथ-२०२५", "\ufffdथ-२०२५")])
    assert (facts.subject, facts.number) == (None, None)


def test_a_figure_in_a_number_has_one_script():
    assert read_facts([HEADING.replace(NUMBER, "अ-202५/प्र.क्र.11६/का-4")]).number == "अ-२०२५/प्र.क्र.११६/का-4"


@pytest.mark.parametrize("listed", [None, date(2025, 3, 3)])
def test_a_cited_date_long_after_the_gr_is_dropped(listed):
    page = f"{HEADING}वाचा : १) पत्र क्र. अ-१/२, दि. १.२.२०८५\n२) पत्र क्र. अ-१/३, दि. १.२.२०२५"
    assert [cited.date for cited in read_facts([page], listed).cites] == [None, "2025-02-01"]


@pytest.mark.parametrize(
    ("entry", "number"),
    [
        ("मराठी भाषा विभाग, मभाभ 2021/प्र.क्र.48/भाषा-1", "मभाभ 2021/प्र.क्र.48/भाषा-1"),
        ("शासन निर्णय, मराठी भाषा विभाग, मभाभ 2021/प्र.क्र.48/भाषा-1", "मभाभ 2021/प्र.क्र.48/भाषा-1"),
        ("शासन निर्णय क्रमांक : वित्त विभाग अर्थसं-२०१८/प्र.क्र.६/अर्थ-३", "अर्थसं-२०१८/प्र.क्र.६/अर्थ-३"),
        ("शासन निर्णय क्र. वित्त विभागाचे परिपत्रक क्र. अ-१/२", "अ-१/२"),
        ("Resolution, Department of Finance, BUD-2018/C.R.6", "BUD-2018/C.R.6"),
        ("पत्र क्र. विभाग-२०२०/प्र.क्र.६", "विभाग-२०२०/प्र.क्र.६"),
        ("पत्र क्र. यशदा/लेखा विभाग/११९", "यशदा/लेखा विभाग/११९"),
    ],
)
def test_a_cited_number_is_read_past_its_department(entry, number):
    assert cites(f"{HEADING}वाचा : १) {entry}, दि. १.२.२०२४") == [(number, "2024-02-01")]


@pytest.mark.parametrize(
    ("page", "is_one"),
    [
        (PAGE.replace("शासन निर्णय क्रमांक", "शासन शुध्दीपत्रक क्रमांक"), True),
        (PAGE.replace("प्रस्तावना :", "शुद्धिपत्रक :-"), True),
        ("Grants.\nGovernment of Maharashtra\nGovernment Corrigendum No. A-1/2", True),
        (PAGE, False),
        (PAGE.replace("१) शासन निर्णय", "१) शासन शुद्धिपत्रक"), False),
        (PAGE.replace("अनुदान", "शुद्धिपत्रक काढून अनुदान"), False),
    ],
)
def test_a_corrigendum_is_known_by_its_heading(page, is_one):
    assert Facts(unique_code="1", sha256="a", **read_facts([page]).row_fields()).corrigendum is is_one


def test_a_list_runs_on_past_the_footer_and_the_next_header():
    first = f"{HEADING}वाचा : १) पत्र क्र. अ-१/२,\nपृष्ठ २ पैकी १"
    second = f"शासन निर्णय क्रमांकः {NUMBER}\nदि. १/२/२०२४\n२) पत्र क्र. ब-३/४, दि. २/२/२०२४\nशासन निर्णय :"
    assert cites(first, second) == [("अ-१/२", "2024-02-01"), ("ब-३/४", "2024-02-02")]


def test_a_series_of_dates_cites_several_orders():
    page = f"{HEADING}पहा : पत्र क्र. अ-१/२, दि. १.२.२०२४ व दि. ५.३.२०२४ (दि. ९.९.२०२४ पासून लागू)"
    assert cites(page) == [("अ-१/२", "2024-02-01"), ("अ-१/२", "2024-03-05")]


def test_a_mention_in_the_body_is_no_list():
    assert cites(f"{HEADING}प्रस्तावना :\nसंदर्भ क्र.२ येथील दि. १.२.२०२४ चा आदेश रद्द आहे.") == []


def test_old_and_long_codes_are_found_but_no_other_long_figures():
    codes = ("20090102030405001", "20250102030405060712")
    assert read_facts([*codes, "खाते 550102030405060712", "2025010203"]).codes == codes


def test_a_pdf_that_names_only_another_code_is_noticed():
    facts = read_facts([PAGE])
    assert facts.codes == ("202503031010101022",)
    assert facts.names_only_other_codes("202503031010101099")
    assert not facts.names_only_other_codes("202503031010101022")
    assert not read_facts([HEADING]).names_only_other_codes("202503031010101099")


@pytest.mark.parametrize(
    ("text", "dates"),
    [
        ("दि.१ ऑक्टोबर,२०२४", ["2024-10-01"]),
        ("दि. 7/८/98", ["1998-08-07"]),
        ("May 4, 2021", ["2021-05-04"]),
        ("दि.३१.०२.२०२४", []),
        ("दि.१.२.२०२२४", []),
        ("ग्रंथ/१२/०३/२०२४", []),
    ],
)
def test_dates_are_read_as_written(text, dates):
    assert [found.day.isoformat() for found in find_dates(text)] == dates


def test_a_key_ignores_spelling_but_not_figures_or_words():
    assert number_key("ग्रंथ 2025 / प्र क्र 07/का. ३.") == number_key(NUMBER)
    others = ["ग्रंथ-२०२५/प्र.क्र.७३/का", "ग्रंथ-२०२५/प्र.क्र.७(१)/का-३", "निधी-२०२५/प्र.क्र.७/का-३"]
    assert len({number_key(number) for number in [NUMBER, *others]}) == 4


def test_a_citation_resolves_only_if_number_and_date_match_exactly_one_other_gr():
    grs = [("a", NUMBER, "2025-01-01"), ("b", NUMBER, "2025-02-02"), ("c", NUMBER, "2025-02-02")]
    index = CitationIndex([*grs, grs[0], ("d", None, "2025-01-01"), ("e", "\ufffd-१/२", "2025-01-01")])
    assert index.resolve("ग्रंथ 2025/प्र.क्र.7/का.3", "2025-01-01") == "a"
    assert index.resolve(NUMBER, "2025-01-01", cited_by="a") is None
    assert index.resolve(NUMBER, "2025-02-02") is None
    assert index.candidates(NUMBER, "2025-02-02") == ["b", "c"]
    assert index.candidates(NUMBER, "2025-02-02", cited_by="b") == ["c"]
    assert index.candidates(NUMBER, "2025-01-01") == []
    assert index.resolve(NUMBER, None) is None
    assert index.resolve(None, "2025-01-01") is None
    assert index.resolve("\ufffd-१/२", "2025-01-01") is None


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    st.lists(
        st.sampled_from([*PAGE.split(" "), "\n", "/", "९" * 5000, "²", "ſep", "1 ſep 2024"]), max_size=60
    )
)
def test_any_text_gives_citations_taken_from_it(pieces):
    text = " ".join(pieces)
    for cite in read_facts([f"{HEADING}वाचा : {text}"]).cites:
        assert set(cite.text) <= set(text + " ")
        assert cite.number == NUMBER or (cite.number or "") in cite.text
        number_key(cite.number or "")
