"""A page's scripts may name a pager that the page does not have."""

import pytest

from tests.stand_ins import drift
from tests.support.rows import kinds

SCRIPT = '<script>$create(Behavior, null, null, null, $get("SitePH_ucPaging_txtPageNo"));</script>'


def crawl(me, mode, rewrite):
    me.box.portal.pager_on_single_page = False
    me.box.portal.rewrite = lambda page: rewrite(page).replace("</form>", f"{SCRIPT}</form>")
    return me.run(mode, "gr-site", limit=None if mode == "monthly" else 0)


@pytest.mark.parametrize(("mode", "rewrite"), [("daily", str), ("monthly", drift.label_for_empty_grid)])
def test_a_department_with_few_rows_or_none_is_read(me, mode, rewrite):
    me.publish(12)
    me.publish(3, departments=("07",))
    me.box.portal.departments["29"] = "Home Department"
    assert crawl(me, mode, rewrite).errors == []
    totals = {code: state.total_records for code, state in me.state.departments.items()}
    assert totals == {"mahfin": 12, "mahadmin": 3, "mahhome": 0}


def test_a_full_page_whose_pager_is_only_in_a_script_is_not_the_end(me):
    me.publish(12)
    me.env["GR_FRONT_LIST_ONLY"] = "1"

    def without_pager(page):
        start, end = page.index('<div id="SitePH_pager">'), page.index('<div class="gridView">')
        return page[:start] + page[end:]

    result = crawl(me, "daily", without_pager)
    assert (kinds(result), "markup_changed" in result.errors[0].message) == (["portal_unreadable"], True)
