"""`import-texts`, and what readers get of an imported text. The texts here are made up."""

import gzip
import json
import shutil

import pytest

from gr_pipeline import Reader
from gr_pipeline.ledger.facts import Facts, FactsStore, resolve_citations
from gr_pipeline.legacy.move_in import MoveIn
from gr_pipeline.text.store import TEXT_FEATURES, TextRow, TextStore, TextWriter
from tests.support.rows import new_row
from tests.support.syncing import sync

FIRST, SECOND, THIRD = "202503031010101005", "202503031010102005", "202503031010103005"
NUMBER = "ग्रंथ-२०२५/प्र.क्र.७/का-३"
PAGE = f"वाचनालयांना अनुदान देण्याबाबत.\nमहाराष्ट्र शासन\nवित्त विभाग\nशासन निर्णय क्रमांक : {NUMBER}"
MARATHI = f"# Page 1\n{PAGE}\n# Page 2\nदुसरे पान\n# Page 3\n"
ENGLISH = "# Page 1\nGrants to libraries.\n# Page 2\nThe second page\n# Page 3\n"


def publish(folder, code, marathi=MARATHI, english=ENGLISH):
    folder.mkdir(parents=True, exist_ok=True)
    for language, text in (("mr", marathi), ("en", english)):
        if text is not None:
            (folder / f"{code}.pdf.{language}.txt").write_bytes(
                text.encode() if isinstance(text, str) else text
            )


@pytest.fixture
def folder(me, tmp_path):
    """A department's folder in a clone of mahGRs. The ledger has three GRs, and this has the first."""
    me.put(*map(new_row, (FIRST, SECOND, THIRD)))
    publish(folder := tmp_path / "mahGRs/GRs/Finance_Department", FIRST)
    return folder


def run(me, folder, *options):
    return me.type("import-texts", "--source", folder.parents[1], "--json", *options).json


def shown(me, option, code=FIRST):
    return me.type("show", code, option, "--json").json["tables"]["records"][0]


def stored(me):
    return {path: data for path, data in me.files().items() if "/text/" in path or "/facts/" in path}


def read_it_ourselves(me, *pages, subject=None):
    read = ["glyphs" if page else "unreadable" for page in pages]
    fields = {"unique_code": FIRST, "sha256": "a" * 64, "read": read}
    writer = TextWriter(me.workspace, me.context().now())
    writer.add(me.record(FIRST).partition, Facts(**fields, subject=subject), TextRow(**fields, text=pages))
    writer.save()


def test_both_languages_are_stored_with_their_credit_and_no_row_changes(me, folder):
    ledger, files = me.ledger_bytes, me.files()
    assert (run(me, folder, "--dry-run")["counters"]["imported"], me.files()) == (1, files)
    assert (run(me, folder)["counters"]["with_subject"], me.ledger_bytes) == (1, ledger)
    row = shown(me, "--text")
    assert (row["text"], row["read"]) == ([PAGE, "दुसरे पान", ""], ["imported", "imported", "unreadable"])
    assert (row["origin"], row["licence"]) == ("github.com/orgpedia/mahGRs", "MIT")
    assert (row["facts"]["subject"], row["facts"]["number"]) == ("वाचनालयांना अनुदान देण्याबाबत.", NUMBER)
    assert f"No. {NUMBER} (read by OCR)" in row["citation"]
    printed = me.type("show", FIRST, "--english").out
    assert all(
        it in printed for it in ("a machine translated", "Orgpedia Foundation", "Grants to libraries.")
    )
    assert "no English translation" in me.type("show", SECOND, "--english").err


def test_status_and_the_readme_give_the_share_with_text(me, folder):
    assert me.type("status", "--json").json["counters"]["with_text"] == 0
    run(me, folder)
    read_it_ourselves(me, "एक")
    FactsStore(me.workspace.facts).put(
        "2025", [Facts(unique_code=SECOND, sha256="b", read=["unreadable", "empty"])]
    )
    me.type("status-readme")
    assert "GRs with text: 1 (33.3%)." in me.workspace.readme.read_text()


def test_a_second_import_stores_only_what_changed_and_replaces_no_file(me, folder):
    run(me, folder)
    before = stored(me)
    assert (run(me, folder)["counters"]["unchanged"], stored(me)) == (1, before)
    publish(folder, FIRST, MARATHI + "तिसरे पान")
    assert (run(me, folder)["counters"]["imported"], shown(me, "--text")["text"][2]) == (1, "तिसरे पान")
    assert all(stored(me)[path] == before[path] for path in before if "/text/" in path)
    (folder / f"{FIRST}.pdf.en.txt").unlink()
    run(me, folder)
    assert shown(me, "--english")["english"][0] == "Grants to libraries."


def test_a_lost_text_is_imported_again_but_not_one_that_the_dataset_has(me, folder):
    run(me, folder)
    shutil.rmtree(me.root / "LFS/text")
    assert run(me, folder)["counters"]["imported"] == 1
    sync(me)
    shutil.rmtree(me.root / "LFS/text")
    assert run(me, folder)["counters"]["imported"] == 0


def test_a_department_is_read_and_what_cannot_be_used_is_reported(me, folder, tmp_path):
    export = tmp_path / "mahfin/export/orgpedia_mahfin"
    publish(export, FIRST, "\ufeff" + MARATHI.replace("\n", " \r\n"), None)
    publish(export, "202001011200000001")
    (export / f"{SECOND}.pdf.mr.txt").symlink_to("/absent/machine/text.txt")
    (export / f"{THIRD}.pdf.mr.txt").symlink_to(folder / f"{FIRST}.pdf.mr.txt")
    result = run(me, export)
    assert (result["status"], result["counters"]["imported"], len(result["warnings"])) == ("ok", 1, 3)
    assert [row["reason"] for row in result["tables"]["skipped"]] == [
        "unknown_code",
        "dangling_link",
        "bad_file",
    ]
    row = shown(me, "--text")
    assert (row["text"][0], row["origin"]) == (PAGE, "github.com/orgpedia/mahfin")


@pytest.mark.parametrize(
    ("content", "counter"),
    [
        (MARATHI.encode("utf-16"), "bad_file"),
        ("version https://git-lfs.github.com/spec/v1\n", "bad_file"),
        ("# Page 2\nदोन\n# Page 1\nएक", "bad_file"),
        ("# Page 1\n# Page 2\n", "no_text"),
        ("", "no_text"),
    ],
)
def test_a_bad_file_is_skipped_and_the_rest_is_imported(me, folder, content, counter):
    publish(folder, SECOND, content, None)
    counters = run(me, folder)["counters"]
    assert (counters["imported"], counters[counter]) == (1, 1)


def test_a_source_without_texts_is_a_usage_error(me, tmp_path):
    for source in (tmp_path, tmp_path / "absent"):
        typed = me.type("import-texts", "--source", source)
        assert (typed.code, "a clone of mahGRs" in typed.err) == (2, True)


@pytest.mark.parametrize("ours_first", [True, False])
def test_our_own_reading_replaces_imported_pages_and_the_english_stays(me, folder, ours_first):
    steps = [lambda: run(me, folder), lambda: read_it_ourselves(me, "एक", "", "तीन", subject="आमचा विषय")]
    for step in reversed(steps) if ours_first else steps:
        step()
    row = shown(me, "--text")
    assert (row["text"], row["read"]) == (["एक", "दुसरे पान", "तीन"], ["glyphs", "imported", "glyphs"])
    assert (row["facts"]["subject"], row["facts"]["from_ocr"]) == ("आमचा विषय", False)
    assert shown(me, "--english")["english"][1] == "The second page"
    assert [it.subject for it in FactsStore(me.workspace.facts)] == [None, "आमचा विषय"]
    assert run(me, folder)["counters"]["unchanged"] == 1


def test_the_imported_heading_stands_in_for_ours_but_no_page_of_another_version(me, folder):
    run(me, folder)
    read_it_ourselves(me, "", "दोन")
    row = shown(me, "--text")
    assert (row["facts"]["number"], row["facts"]["from_ocr"], row["text"]) == (NUMBER, True, ["", "दोन"])


def test_a_citation_that_several_grs_match_keeps_them_as_candidates(me, folder):
    day = me.record(FIRST).gr_date
    publish(folder, SECOND)
    heading = PAGE.replace("निर्णय", "शुद्धिपत्रक").replace("प्र.क्र.७", "प्र.क्र.८")
    publish(folder, THIRD, f"# Page 1\n{heading}\nमुंबई\nवाचा : वित्त विभाग, {NUMBER}, दि. {day:%d.%m.%Y}")
    run(me, folder)
    printed = me.type("show", THIRD).out
    assert (f"Perhaps {FIRST} or {SECOND}: " in printed, "Corrigendum" in printed) == (True, True)
    links = resolve_citations(FactsStore(me.workspace.facts).beside(me.records.values()))
    assert (links.candidates, links.cites) == ({THIRD: [FIRST, SECOND]}, {})


def test_a_fresh_clone_fetches_one_text_alone_or_all_of_them(me, folder, monkeypatch):
    monkeypatch.setattr("gr_pipeline.text.store.FILE_BYTES", 1)
    publish(folder, SECOND)
    publish(folder, THIRD)
    run(me, folder)
    sync(me)
    files = stored(me)
    shutil.rmtree(me.root / "LFS/text")
    me.unset("HF_TOKEN")
    assert (shown(me, "--text")["text"][0], len(TextStore(me.workspace).files())) == (PAGE, 1)
    counters = me.type("download", "--texts", "--json").json["counters"]
    assert (counters["already_here"], counters["downloaded"], stored(me)) == (1, 2, files)
    shutil.rmtree(me.root / "LFS/text")
    me.unset("GR_HF_REPO")
    for command, code in ((("show", FIRST, "--text"), 1), (("download", "--texts"), 2)):
        typed = me.type(*command)
        assert (typed.code, "Set GR_HF_REPO" in typed.err) == (code, True)


def test_a_text_file_is_plain_gzip_with_only_the_declared_columns(me, folder):
    publish(folder, SECOND)
    run(me, folder)
    (path,) = (me.root / "LFS/text").rglob("*.gz")
    rows = [json.loads(line) for line in gzip.decompress(path.read_bytes()).splitlines()]
    assert [row.keys() for row in rows] == [{feature["name"] for feature in TEXT_FEATURES}] * 2


def test_texts_and_facts_of_the_first_release_open(me, folder):
    name, texts, facts = "LFS/text/2026-01/20260101T000000Z-abcdef.jsonl.gz", [], []
    for code in (SECOND, FIRST):
        shared = {
            "unique_code": code,
            "sha256": code,
            "extractor": 2,
            "machine_extracted": True,
            "read": ["glyphs"],
        }
        texts.append(json.dumps(shared | {"text": [f"पान {code}"]}, sort_keys=True))
        facts.append(json.dumps(shared | {"pages": 1, "cites": [], "error": None, "text_file": name}))
    (me.root / name).parent.mkdir(parents=True)
    (me.root / name).write_bytes(gzip.compress("\n".join(texts).encode()))
    me.workspace.facts.mkdir(parents=True)
    FactsStore(me.workspace.facts).path(me.record(FIRST).partition).write_text("\n".join(facts))
    assert Reader(me.context()).text(me.record(FIRST)) == [f"पान {FIRST}"]
    both = map(TextStore(me.workspace).of, FactsStore(me.workspace.facts))
    assert [text.texts for text in both] == [[f"पान {SECOND}"], [f"पान {FIRST}"]]
    assert me.type("status", "--json").json["counters"]["with_text"] == 2


def test_move_in_imports_the_texts_also_of_what_its_crawl_finds(me, folder):
    (found,) = me.publish(1)
    publish(folder, found.code)
    result = MoveIn(me.context()).run([folder.parents[1]], uploads_stopped=True)
    assert (result.counters["texts_imported"], shown(me, "--text")["text"][0]) == (2, PAGE)
