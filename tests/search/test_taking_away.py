"""`export WORDS`, and the feeds of saved searches."""

import csv
import json

import feedparser
import pytest

from tests.search.archive import bilingual, fill, gr

SAVED = '[Drought]\nwords = "drought"\n\n[farms]\nwords = "दुष्काळ <&>"\ndepartment = "mahagri, home"\n'


def entries(path):
    return sorted(entry.id.rpartition(":")[2] for entry in feedparser.parse(path.read_bytes()).entries)


def test_export_takes_every_gr_with_the_words_whatever_its_age_and_spares_the_shared_file(me):
    fill(me.workspace, *bilingual())
    assert me.type("export", "drought", "--until", "2020-01-01", "--format", "csv").code == 0
    rows = csv.DictReader((me.root / "export/local/GRs.csv").read_text().splitlines())
    assert [row["unique_code"] for row in rows] == ["english", "marathi"]
    assert me.type("export", "drought", "--exact").code == 0
    assert len(json.loads((me.root / "export/local/GRs.json").read_text())) == 5
    assert not (me.workspace.export / "GRs.json").exists()
    assert me.type("export", "drought", "--output", me.workspace.export / "GRs.json").code == 2


@pytest.mark.parametrize(("command", "folder"), [("export", "export/feeds"), ("site", "export/site/feeds")])
def test_each_saved_search_gets_a_feed(me, command, folder):
    fill(me.workspace, *bilingual())
    (me.root / "searches.toml").write_text(SAVED.replace("\n", "\r\n"), encoding="utf-8-sig")
    assert me.type(command).code == 0
    assert entries(me.root / folder / "search-drought.xml") == [
        "108",
        "109",
        "110",
        "111",
        "english",
        "marathi",
    ]
    assert entries(me.root / folder / "search-farms.xml") == ["english"]
    assert feedparser.parse((me.root / folder / "search-farms.xml").read_bytes()).feed.title.endswith("<&>")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"drought", "is not TOML"),
        (b'words = "drought"', "[crop-insurance]"),
        (b'[a]\nword = "drought"', "word is not understood"),
        (b'[a]\nwords = " "', "no words"),
        (b'["../a"]\nwords = "x"', "only a to z"),
        (b'[a]\nwords = "x"\n[A]\nwords = "y"', "Another search has this name"),
        (b'[a]\nwords = "x"\ndepartment = "moon"', "No department is called"),
        ('[a]\nwords = "x"'.encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_bad_file_is_explained_and_holds_back_no_other_export(me, content, cause):
    fill(me.workspace, gr(1))
    (me.root / "searches.toml").write_bytes(content)
    exported, built = me.type("export"), me.type("site")
    assert (exported.code, cause in exported.err, (me.root / "export/feeds/all.xml").exists()) == (
        0,
        True,
        True,
    )
    assert (built.code, cause in built.err, "searches.toml" in built.err) == (2, True, True)
