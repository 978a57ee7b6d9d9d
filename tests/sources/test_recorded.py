"""Each source reads the real replies that were recorded of it."""

import json
from collections import Counter
from dataclasses import replace
from datetime import date

import httpx
import pytest

from gr_pipeline.errors import StopStage
from gr_pipeline.ledger.config import ArchiveConfig
from gr_pipeline.sources.api.requests import BlockWatch
from gr_pipeline.sources.registry import source_named
from tests.support.real_data import real


def recorded(name):
    return json.loads(real(f"sources/{name}.json").read_bytes())


def read(name, collection, *replies, cursor=None, since=None):
    """The page that a source makes of these replies, the last of which is repeated, and what it asked."""
    asked = []

    def get(address, query=None):
        asked.append(address)
        return replies[min(len(asked), len(replies)) - 1]

    source = source_named(name)(ArchiveConfig(source=name), get, date(2024, 12, 31))
    page = source.page(collection, since, cursor)
    detailed = [document for entry in page.entries.values() for document in source.details(entry)]
    return replace(page, documents=[*page.documents, *detailed]), asked


def test_federal_register():
    first, _ = read("federal-register", "NOTICE", reply := recorded("federal-register/newest-1"))
    assert [it.id for it in first.documents] == ["2024-12-31_2024-31440", "2024-12-31_2024-31439"]
    assert first.documents[0].url == "https://www.govinfo.gov/content/pkg/FR-2024-12-31/pdf/2024-31440.pdf"
    second, asked = read(
        "federal-register", "NOTICE", recorded("federal-register/newest-2"), cursor=first.cursor
    )
    assert (asked, second.cursor["seen"]) == ([reply["next_page_url"]], 4)
    empty, _ = read("federal-register", "RULE", recorded("federal-register/empty"))
    assert (empty.documents, empty.cursor, empty.warning) == ([], {"until": "2024-11-30"}, "")
    reply, cursor = recorded("federal-register/last-page-no-pdf"), {"until": "1994-01-31"}
    oldest, _ = read("federal-register", "PRESDOCU", reply, cursor=cursor)
    assert ([it.url for it in oldest.documents], oldest.cursor) == ([None], None)


def test_a_month_of_the_federal_register_that_ends_short_is_reported():
    reply = recorded("federal-register/rules-2024") | {"next_page_url": None}
    page, _ = read("federal-register", "RULE", reply)
    assert len({it.id for it in page.documents}) == 178
    assert "178 documents were listed, and 1,893 counted" in page.warning


@pytest.mark.parametrize(("name", "count"), [("bills-2018", 100), ("crec-2018", 10)])
def test_govinfo(name, count):
    page, _ = read("govinfo", "BILLS", reply := recorded(f"govinfo/{name}"))
    first = page.documents[0]
    assert (len(page.documents), page.cursor, first.changed.year) == (count, reply["nextPage"], 2018)
    assert first.url == f"https://www.govinfo.gov/content/pkg/{first.id}/pdf/{first.id}.pdf"


@pytest.mark.parametrize(("name", "bills"), [("bills-2022", 20), ("bills-sorted-2025", 1)])
def test_congress(name, bills):
    page, asked = read(
        "congress", "117", recorded(f"congress/{name}"), recorded("congress/text-versions-2022")
    )
    assert (page.cursor, len(asked), len(page.documents)) == (bills, 1 + bills, 3 * bills)
    assert [it.id for it in page.documents[:3]] == ["BILLS-117hr21rfs", "BILLS-117hr21eh", "BILLS-117hr21ih"]
    assert {httpx.URL(it.url).host for it in page.documents} == {"www.govinfo.gov"}


def test_edgar():
    reply = recorded("edgar/CIK0000320193")
    page, asked = read("edgar", "320193", reply)
    forms = Counter(reply["filings"]["recent"]["form"])
    assert asked == ["submissions/CIK0000320193.json"]
    assert len(page.documents) == 1000 - sum(forms[it] for it in ("3", "4", "5", "3/A", "4/A", "5/A")) < 500
    assert page.documents[0].url == "https://www.sec.gov/Archives/edgar/data/320193/0001973141-23-000171.txt"
    older, asked = read(
        "edgar", "320193", recorded("edgar/CIK0000320193-submissions-001"), cursor=page.cursor
    )
    assert (asked, older.cursor) == (["submissions/CIK0000320193-submissions-001.json"], None)
    assert (older.documents[-1].day, older.documents[-1].collection_name) == (date(1994, 1, 26), "Apple Inc.")
    assert read("edgar", "320193", reply, since=date(2014, 1, 1))[0].cursor is None


def test_courtlistener():
    page, _ = read("courtlistener", "cal", reply := recorded("courtlistener/search-opinions"))
    assert [(it.id, it.url) for it in page.documents] == [
        ("8484574", "https://storage.courtlistener.com/pdf/2022/11/17/people_v._doe.pdf"),
        ("2567623", None),
    ]
    assert page.cursor == reply["next"]


def test_ckan():
    swiss, _ = read("ckan", "all", recorded("ckan/swiss-search"))
    zurich, _ = read("ckan", "all", {"result": recorded("ckan/zurich-search-result")})
    documents, source = [*swiss.documents, *zurich.documents], source_named("ckan")
    assert (swiss.cursor, zurich.cursor, len({source.code(it.id) for it in documents})) == (10, 3, 60)
    assert (documents[0].title, documents[0].file_type) == ("Arbeitslose [Anz.]", "csv")
    assert Counter(it.file_type for it in swiss.documents if it.file_type in source.file_types) == {
        "csv": 7, "json": 5, "xls": 3, "parquet": 1, "xml": 1, "ttl": 1, "n3": 1, "zip": 1,
    }  # fmt: skip
    assert Counter(it.licence.removeprefix("https://opendata.swiss/terms-of-use") for it in documents) == {
        "#terms_by": 20, "#terms_open": 14, "cc-zero": 26,
    }  # fmt: skip
    assert not {"wms", "wfs", "service", "html"} & set(source.file_types)
    empty, _ = read("ckan", "all", recorded("ckan/swiss-empty"))
    assert (empty.documents, empty.cursor, empty.warning) == ([], None, "")


def test_the_refusal_of_anac_is_a_block_although_its_status_is_200():
    response = httpx.Response(200, request=httpx.Request("GET", "https://anac.example/"))
    with pytest.raises(StopStage, match="Request Rejected"):
        BlockWatch().examine(response, real("sources/ckan/anac-rejected.html").read_bytes())
