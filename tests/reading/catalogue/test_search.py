"""Search on the site, in real Chromium. It must agree with the command."""

import csv
import json
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from benchmarks.browser import served, settle
from gr_pipeline.reading.catalogue.site import BuildSite
from gr_pipeline.reading.search import Search
from gr_pipeline.search import index, merge
from gr_pipeline.search.analyser import form_of, sound_of, term_of, words_of
from tests.reading.catalogue.conftest import MARKUP, Built, context_for
from tests.search.archive import bilingual, fill, gr
from tests.search.test_analyser import VECTORS
from tests.support.real_data import CHECKOUT

pytestmark = pytest.mark.slow
NUMBER = "भासस-२०१८/प्र.क्र.५०/भाषा-१"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """Its index is cut into many files, as a large one is."""
    root = tmp_path_factory.mktemp("search")
    context = context_for(root / "archive")
    fill(
        context.workspace,
        *bilingual(),
        gr("markup", '=1+1 "drought"', None, text=f"Odd. Tanker {MARKUP}", cites=[(NUMBER, "2024-03-14")]),
        gr(
            "202403140000000005",
            "Old-age pension",
            "2024-03-14",
            "mahedu",
            number=NUMBER,
            text="the old\npension",
        ),
        *(
            gr(
                f"p{n}",
                "Pensions",
                f"2019-01-{n % 28 + 1:02}",
                text="pension of old 2235 D631",
                subject="कर्ज व माफी",
            )
            for n in range(120)
        ),
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(merge, "SHARD_BYTES", 200)
        patch.setattr(index, "COMMON", 6)
        patch.setattr(index, "VERY_COMMON", 121)
        BuildSite(context).run(root / "www")
    with served(root / "www") as address:
        yield Built(context, root / "www", [], address)


def run(visitor, module, function, values):
    script = f"(values) => import('./assets/search/{module}.js').then((it) => values.map({function}))"
    return visitor.page.evaluate(script, values)


def test_the_scripts_pass_the_vectors(visitor):
    visitor.open()
    texts, terms = zip(*VECTORS["terms"], strict=True)
    assert run(
        visitor, "analyser", "(text) => it.joinBudgetHeads(text).split(' ').flatMap(it.termsOf)", texts
    ) == [*terms]
    for sound, words in VECTORS["sounds"]:
        assert run(visitor, "sounds", "it.soundOf", words) == [sound] * len(words)
    read = """(typed) => {
        const { words, days, number } = it.readQuery(typed);
        return [typed, words.map((word) => word.typed), days, number];
    }"""
    assert run(visitor, "query", read, [typed for typed, *_ in VECTORS["queries"]]) == VECTORS["queries"]


def test_the_scripts_treat_every_letter_as_python_does(visitor):
    folding = json.loads((CHECKOUT / "tests/reading/folding.json").read_text())
    letters = [*range(0x21, 0x130), *range(0x900, 0x980), *range(0x2000, 0x2070)]
    pieces = [vector["text"] for vector in folding] + [
        f"{first}{chr(point)}क" for point in letters for first in "aक"
    ]
    visitor.open()
    assert run(visitor, "analyser", "it.termsOf", pieces) == [[*map(term_of, words_of(it))] for it in pieces]
    words = [word for piece in pieces for word in words_of(piece)]
    assert run(visitor, "analyser", "it.formOf", words) == [*map(form_of, words)]
    assert run(visitor, "sounds", "it.soundOf", words) == [*map(sound_of, words)]


@pytest.mark.parametrize("sort", ["best", "newest", "oldest", "cited"])
def test_the_site_lists_what_the_command_does(visitor, built, sort):
    visitor.open(f"?sort={sort}")
    for typed in (
        *(
            "drought",
            "dushkalachi",
            "pik vima",
            "लातूर",
            "Ralegan shetkari",
            "insur",
            "teach road grant",
            "pension",
        ),
        *('"old pension"', '"old age" pension', '"pensions"', "2235D631", "?!", "constructor", "the"),
        *("9 January 2019", "जानेवारी २०२४ road", "drought 2016 2017", "20240314", "202403140000000005.pdf"),
        *(f"{NUMBER}, दि. 14.03.2024", f"{NUMBER} दि. 1.1.2019", "Lang-2018/50/1", NUMBER),
    ):
        result = Search(built.context).run(typed, limit=20, sort=sort)
        assert visitor.search(typed) == [row["unique_code"] for row in result.tables["records"]], typed


def test_a_sentence_comes_after_the_list_as_text_with_its_words_marked(visitor, built):
    held = []
    visitor.page.route("**/text/**", lambda route: held.append(route))
    with visitor.page.expect_request("**/text/**"):
        visitor.open("?q=tankers")
    assert (visitor.codes, visitor.texts(".sentence")) == (["markup"], [])
    held[0].continue_()
    (row,) = Search(built.context).run("tankers").tables["records"]
    expect(visitor.page.locator(".sentence")).to_have_text(row["sentence"])
    assert "<img" in row["sentence"]
    assert (visitor.texts(".sentence mark"), visitor.texts("#main img")) == (["Tanker"], [])


def test_the_other_words_are_named_and_one_click_turns_them_off(visitor):
    visitor.open("?q=drought")
    assert (visitor.texts(".also b"), "marathi" in visitor.codes) == (["दुष्काळ"], True)
    visitor.click("Only my words")
    assert "marathi" not in visitor.codes
    visitor.click("Add translations")
    assert "marathi" in visitor.codes


def test_grs_with_some_of_the_words_are_marked(visitor):
    visitor.open("?q=latur+monsoon")
    assert (visitor.heading, sorted(visitor.texts(".lacks s"))) == (
        "No GR has every word",
        ["latur", "monsoon"],
    )


def test_counts_narrow_the_search(visitor):
    visitor.open("?q=drought")
    assert visitor.page.locator(".bars rect").count() == 9
    visitor.page.click(".overview summary")
    expect(visitor.page.locator(".overview .tally .figure")).to_have_text(["6", "1"])
    assert visitor.texts(".years .figure") == ["4", "1", "1", "1"]
    visitor.click("Agriculture")
    assert visitor.codes == ["english"]
    visitor.open("?q=drought")
    visitor.page.click(".overview summary")
    visitor.click("2017")
    assert visitor.codes == ["marathi"]


def test_since_until_and_sort_live_in_the_address(visitor):
    for since, until in (("2016-05-01", "2017-05-01"), ("2016", "2017"), ("1.5.2016", "मे २०१७")):
        visitor.open("?" + urlencode({"q": "drought", "since": since, "until": until, "sort": "oldest"}))
        assert visitor.codes == ["english", "marathi"]
    visitor.page.select_option("#sort", label="Newest first")
    expect(visitor.page.locator("a.title").last).to_have_text("Drought in Latur")
    visitor.click("Remove: From")
    visitor.page.click(".overview summary")
    visitor.page.get_by_label("From", exact=True).fill("2017-01-01")
    visitor.click("Use these dates")
    assert visitor.codes == ["marathi"]
    visitor.open("?q=latur&since=soon")
    assert (visitor.codes, "“soon” is not a date" in visitor.texts(".note")[0]) == (["english"], True)


def test_a_phrase_of_common_words_is_counted_only_as_far_as_it_was_checked(visitor):
    visitor.open('?q="old pension"&sort=oldest')
    assert (visitor.heading, "81 more" in visitor.texts(".note")[0]) == ("0 GRs so far", True)
    assert "Check the spelling" not in visitor.page.inner_text("#main")
    for _ in range(2):
        visitor.click("Check more")
    assert (visitor.heading, visitor.texts(".note")) == ("1 GR", [])


def test_a_suggestion_comes_with_a_department_chosen_and_its_loss_leaves_the_results(visitor):
    visitor.open("?q=pention&department=mahedu")
    expect(visitor.page.locator(".suggestion a")).to_have_attribute("href", "?q=pension&department=mahedu")
    visitor.open("?q=कर्जमाफी")
    expect(visitor.page.locator(".suggestion a")).to_have_text("कर्ज माफी")
    visitor.page.route("**/spelling/*", lambda route: route.abort())
    with visitor.page.expect_event("requestfailed"):
        visitor.open("?q=latur")
    settle(visitor.page)
    assert visitor.codes == ["english"]


def test_an_empty_year_says_what_the_archive_has(visitor):
    visitor.open("?department=mahfin&year=2005")
    assert "these years: 2017, 2019, 2024. The portal may list more." in visitor.texts(".note")[0]


def test_a_new_department_leads_to_its_predecessor(visitor):
    visitor.open("?department=mahschool&year=2024")
    visitor.click("Earlier GRs: School Education and Sports Department")
    assert visitor.codes == ["202403140000000005"]


def test_the_list_is_saved_as_csv_in_its_order_and_no_cell_is_a_formula(visitor):
    visitor.open("?q=drought&sort=oldest")
    with visitor.page.expect_download() as download:
        visitor.click("Save this list as CSV", "button")
    rows = [*csv.DictReader(download.value.path().read_text(encoding="utf-8-sig").splitlines())]
    assert [row["unique_code"] for row in rows] == visitor.codes
    assert (rows[-1]["title"], rows[2]["subject"]) == ('\'=1+1 "drought"', "दुष्काळ विमा")
