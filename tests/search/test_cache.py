"""The index as a cache: it follows the archive by itself, and the archive never depends on it."""

import gzip
import os
import random
import shutil
from datetime import date

import pytest

from gr_pipeline import Reader, State
from gr_pipeline.ledger.changes import Change, ChangeLog
from gr_pipeline.reading.search import Search
from gr_pipeline.search import build, index, merge
from gr_pipeline.search.years import cache_folder
from tests.reading.facts import give_facts
from tests.search.archive import bilingual, fill, found, gr, search
from tests.support.rows import new_row


def index_files(me):
    folder = cache_folder(me.workspace)
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.gz")}


def test_it_follows_new_rows_changed_titles_and_replaced_texts(me):
    fill(me.workspace, gr(1, "Kite", text="alpha"))
    assert found(me, "kite alpha") == ["1"]
    fill(me.workspace, gr(1, "Kitz", text="omega"), gr(2, "Kite", "2001-01-01"))
    assert [found(me, words, "--exact") for words in ("kite", "alpha", "omega")] == [["2"], [], ["1"]]
    assert not any(b"alpha" in gzip.decompress(content) for content in index_files(me).values())


def test_only_new_texts_are_read_and_the_result_is_that_of_a_whole_build(me, monkeypatch):
    fill(me.workspace, *bilingual())
    search(me, "drought")
    fill(me.workspace, gr("new", "Drought again", text="दुष्काळ पडला"))
    read, at = [], build.TextStore.at
    monkeypatch.setattr(build.TextStore, "at", lambda store, places: read.append(places) or at(store, places))
    in_part = search(me, "drought")
    assert [places[0].unique_code for places in read] == ["new"]
    shutil.rmtree(cache_folder(me.workspace))
    assert search(me, "drought") == in_part


def test_rows_that_are_kept_moved_or_removed_end_as_in_a_whole_build(me):
    fill(me.workspace, *(gr(n, day=f"{2020 + n % 3}-01-01") for n in range(60)))
    search(me, "order")
    oldest = cache_folder(me.workspace) / "index/rows/0.gz"
    written = oldest.stat().st_mtime_ns
    (me.workspace.ledger / "2021.jsonl").unlink()
    search(me, "order")
    assert oldest.stat().st_mtime_ns == written
    in_part = index_files(me)
    shutil.rmtree(cache_folder(me.workspace))
    search(me, "order")
    assert index_files(me) == in_part


def test_a_change_of_state_builds_nothing_and_is_shown(me, monkeypatch):
    me.put(row := new_row("1"), new_row("2"))
    search(me, "title")
    monkeypatch.setattr(build, "build_index", None)
    me.put(row.with_changes(state=State.DOWNLOAD_FAILED))
    assert [it["state"] for it in search(me, "title")["tables"]["records"]] == ["FETCHED", "DOWNLOAD_FAILED"]


def test_an_empty_year_and_a_text_without_words(me):
    fill(me.workspace, gr(1, "Kite", text="?! |"))
    (me.workspace.ledger / "2001.jsonl").touch()
    assert found(me, "kite") == ["1"]


def test_it_writes_nothing_in_the_archive_and_works_during_a_run(me):
    fill(me.workspace, gr(1, text="kite"))
    with me.workspace.lock.held_by("daily"):
        before = me.files()
        assert (found(me, "kite"), me.type("show", "1").code, me.files()) == (["1"], 0, before)
    assert not cache_folder(me.workspace).is_relative_to(me.root)


def test_no_run_builds_it(me):
    me.publish(1)
    (me.root / "searches.toml").write_text('[all]\nwords = "resolution"\n')
    assert me.daily().status == "ok"
    assert not cache_folder(me.workspace).exists()


def test_without_the_texts_it_covers_the_rest_and_says_so(me):
    fill(me.workspace, gr(1, "Kite", text="string", subject="पतंग"), gr(2, text="string"))
    assert (search(me, "string")["counters"]["without_text"], "no text" in me.type("search", "a").out) == (
        0,
        False,
    )
    shutil.rmtree(me.workspace.lfs / "text")
    assert (found(me, "string"), found(me, "kite पतंग")) == ([], ["1"])
    assert "2 of 2 GRs have no text on this machine" in (out := me.type("search", "kite").out)
    assert "download --texts" in out


def test_a_build_shows_its_progress_and_a_plain_search_none(me):
    fill(me.workspace, gr(1, text="kite"))
    building, plain = me.context(), me.context()
    Search(building).run("kite")
    Search(plain).run("kite")
    assert (building.tracker.percent("index: texts")[0], plain.tracker.percent("index: titles")) == (
        100,
        None,
    )


def test_a_withheld_text_leaves_every_file_and_comes_back(me):
    fill(me.workspace, gr(1, "Kite", text="alpha", subject="beta", number="gamma-1/2"), gr(2, text="delta"))
    assert found(me, "alpha beta gamma") == ["1"]
    (me.root / "withheld.txt").write_bytes(b"\xef\xbb\xbf# by request\r\n\r\n 1  # a minor\r\n")
    assert [found(me, word) for word in ("alpha", "beta", "gamma", "kite", "delta")] == [
        [],
        [],
        [],
        ["1"],
        ["2"],
    ]
    published = b"".join(map(gzip.decompress, index_files(me).values()))
    assert [word for word in (b"alpha", b"beta", b"gamma", b"delta") if word in published] == [b"delta"]
    (me.root / "withheld.txt").unlink()
    assert found(me, "alpha") == ["1"]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le"])
def test_an_unreadable_list_of_withheld_codes_is_not_taken_for_an_empty_one(me, encoding):
    (me.root / "withheld.txt").write_text("1\n", encoding)
    typed = me.type("search", "kite")
    assert (typed.code, "withheld.txt is not UTF-8" in typed.err) == (2, True)


def test_it_follows_the_portals_corrections_and_the_former_title_still_finds(me):
    fill(me.workspace, gr(1, "Kite", "2020-01-01", text="string"), gr(2, "Kite", "2021-01-01"))
    assert found(me, "kite", "--sort", "newest") == ["2", "1"]
    log = ChangeLog(me.workspace.changes)
    after = {"title": "Balloon", "gr_date": "2022-02-02", "department": "mahedu"}
    log.add(Change(unique_code="1", kind="edited", date=date(2026, 1, 1), before={}, after=after))
    log.save()
    assert found(me, "kite", "--sort", "newest") == ["1", "2"]
    assert found(me, "balloon string 2.2.2022", "--department", "mahedu") == ["1"]
    assert found(me, "--department", "mahedu", "--copies", 0) == ["1"]
    assert found(me, "1.1.2020") == []


def test_any_character_survives_the_files_of_the_index(tmp_path):
    value = ["a\\é\x80ÿ \u08ff\u0900शेत\u097f\u0980 ₹\u200d😀\n\f"]
    index.write_packed(tmp_path / "file.gz", index.encoded(value))
    assert index.read_json(tmp_path / "file.gz") == value


def test_an_interrupted_build_keeps_its_texts_and_is_finished_next_time(me, monkeypatch):
    fill(me.workspace, gr(1, text="kite"))

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(merge.Merger, "write", interrupt)
        assert me.type("search", "kite").code == 130
    monkeypatch.setattr(build.TextStore, "at", None)
    assert found(me, "kite") == ["1"]


@pytest.mark.parametrize(
    "files", ["index/shards/*", "index/summary.gz", "text/*/*", "bodies/*", "headings/*"]
)
def test_a_damaged_cache_is_cleared_and_built_again(me, files):
    fill(me.workspace, gr(1, text="kite"))
    search(me, "kite")
    for path in cache_folder(me.workspace).glob(files):
        path.write_bytes(path.read_bytes()[:10])
    if not files.startswith("index"):
        me.put(new_row("2", date(2001, 1, 1)))
    typed = me.type("search", "kite")
    assert (typed.code, "Run again" in typed.err, found(me, "kite")) == (1, True, ["1"])


@pytest.mark.parametrize("command", ["search", "show"])
def test_a_cache_that_cannot_be_written_names_the_remedy(me, tmp_path, command):
    me.put(new_row("1"))
    (tmp_path / "file").touch()
    os.environ["XDG_CACHE_HOME"] = me.env["XDG_CACHE_HOME"] = str(tmp_path / "file")
    typed = me.type(command, "1")
    assert (typed.code, "XDG_CACHE_HOME" in typed.err) == (1, True)


def test_private_numbers_are_in_no_file_of_the_index_or_the_site(me):
    numbers = ("60123456789", "9876543210", "ABCPD1234E", "2345 6789 0123")
    text = "Deposit in account {}. Call {}. PAN {}. Aadhaar {}.".format(*numbers)
    fill(me.workspace, gr(1, text=text, english=text, subject=text, number=text))
    assert [found(me, number) for number in numbers] == [[]] * 4
    assert search(me, "deposit")["tables"]["records"][0]["sentence"].startswith("Deposit in account […].")
    assert me.type("site").code == 0
    published = b"".join(gzip.decompress(path.read_bytes()) for path in me.root.glob("export/site/**/*.gz"))
    assert b"Deposit" in published
    assert [it for it in (*numbers, "6789") if it.lower().encode() in published.lower()] == []
    assert numbers[0] in Reader(me.context()).text(me.record("1"))[0]


def test_it_finds_exactly_what_a_scan_does_however_it_is_cut(me, monkeypatch):
    for module, name, value in (
        (merge, "SHARD_BYTES", 100),
        (merge, "_POSTINGS_AT_ONCE", 50),
        (index, "VERY_COMMON", 60),
        (index, "COMMON", 20),
        (build, "TEXTS_A_PART", 64),
    ):
        monkeypatch.setattr(module, name, value)
    chance = random.Random(1)
    texts = [[str(int(chance.paretovariate(0.5))) for _ in range(4)] for _ in range(400)]
    fill(me.workspace, *(gr(f"g{n}", its[0], text=", ".join(its[1:])) for n, its in enumerate(texts)))
    reader = Reader(me.context())
    for word in sorted({word for its in texts for word in its if len(word) < 4}):
        expected = {f"g{n}" for n, its in enumerate(texts) if word in its}
        assert {record.key for record in reader.search(word)} == expected, word


@pytest.mark.parametrize("command", [("search", "nothing"), ("show", "9")])
@pytest.mark.parametrize(
    "spoil",
    [lambda line: line[:-40] + b"\n", lambda line: line * 2, lambda _: b"<<<<<<<\n"],
    ids=["cut", "repeated", "conflict"],
)
def test_a_damaged_ledger_is_reported_though_the_index_was_sound(me, command, spoil):
    me.put(new_row("1"))
    search(me, "title")
    path = me.workspace.ledger / "2026.jsonl"
    path.write_bytes(spoil(path.read_bytes()))
    typed = me.type(*command)
    assert (typed.code, "2026.jsonl, line" in typed.err) == (1, True)


def test_a_code_in_two_years_is_damage_unless_a_killed_run_was_moving_it(me):
    me.put(row := new_row("1"))
    (me.workspace.ledger / "unknown.jsonl").write_bytes(row.with_changes(gr_date=None).to_line() + b"\n")
    assert (found(me, "title"), len(Reader(me.context()).show("1"))) == (["1"], 1)
    (me.workspace.ledger / "2001.jsonl").write_bytes(new_row("1", date(2001, 1, 1)).to_line() + b"\n")
    for command in (("search", "title"), ("show", "1")):
        assert "already in 2001.jsonl" in me.type(*command).err


@pytest.mark.parametrize("command", [("search", "title"), ("show", "1"), ("export", "--format", "csv")])
def test_damaged_facts_are_named_and_a_byte_order_mark_is_no_damage(me, command):
    me.put(row := new_row("1"))
    give_facts(me, row, subject="विषय")
    path = me.workspace.facts / "2026.jsonl"
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n\r\n"))
    assert me.type(*command).code == 0
    path.write_bytes(path.read_bytes()[:-20])
    typed = me.type(*command)
    assert (typed.code, "facts/2026.jsonl, line 1" in typed.err) == (1, True)
