"""The extract stage and command: what they store, and that they never get in preservation's way."""

import gzip
import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
import yaml

from gr_pipeline import Reader
from gr_pipeline.ledger.facts import FactsStore
from gr_pipeline.run.session import open_session
from gr_pipeline.stages.extract import Extract, Extractor
from gr_pipeline.text import Extraction, PdfWorker
from tests.stand_ins import made_up_pdf
from tests.support.real_data import CHECKOUT
from tests.support.rows import new_row
from tests.support.syncing import sync

REAL = CHECKOUT.parent / "shared/data/pdfs/202402091742573933.pdf"
FACTS = "import/documents/facts/2026.jsonl"


@pytest.fixture
def downloaded(me, no_worker_process):
    """Three GRs whose PDFs are here and unread. From now on, runs read PDFs."""
    documents = me.publish(3)
    me.run("daily", "gr-site")
    me.unset("GR_NO_EXTRACT")
    return documents


def facts(me):
    return list(FactsStore(me.workspace.facts))


def extract(me, **options):
    return Extract(me.context()).run(**options)


@pytest.mark.parametrize(("mode", "job"), [("daily", None), ("weekly", None), ("daily", "gr-site")])
def test_a_run_reads_the_pdfs_at_hand_last_and_once(me, downloaded, mode, job):
    result = me.run(mode, job)
    assert (result.status, result.counters["extract_read"]) == ("ok", 3)
    assert list(result.counters)[-1].startswith("extract_")
    (texts,) = (me.root / "LFS/text").rglob("*.gz")
    rows = [json.loads(line) for line in gzip.decompress(texts.read_bytes()).splitlines()]
    recorded = {(code, record.download.sha256) for code, record in me.records.items()}
    assert {(row["unique_code"], row["sha256"]) for row in rows} == recorded
    assert {(row.unique_code, row.sha256) for row in facts(me)} == recorded
    assert {row.text_file for row in facts(me)} == {me.workspace.relative(texts)}
    assert me.run(mode, job).counters["extract_due"] == 0


def test_the_command_changes_no_row_and_a_newer_extractor_reads_again(me, downloaded):
    before = me.files()
    assert (extract(me, dry_run=True).counters["due"], me.files()) == (3, before)
    assert extract(me, limit=2).counters["left"] == 1
    assert me.type("extract", "--json").json["counters"]["read"] == 1
    assert {path: content for path, content in me.files().items() if path in before} == before | {
        path: me.files()[path] for path in before if path.startswith("import/logs")
    }
    stored = me.root / FACTS
    stored.write_bytes(stored.read_bytes().replace(b'"extractor": ', b'"extractor": -', 1))
    assert extract(me).counters["read"] == 1
    assert (extract(me, again=True).counters["read"], len(facts(me))) == (3, 3)


def test_a_broken_pdf_gets_a_reason_and_the_wrong_pdf_a_warning(me):
    first, second = me.publish(2)
    me.box.portal.withdraw(first), me.box.portal.withdraw(second)
    wrong = made_up_pdf("The code of this order is 202401011200000001")
    me.box.portal.publish(replace(first, pdf=b"%PDF-1.4\nnothing\n%%EOF\n"), replace(second, pdf=wrong))
    me.unset("GR_NO_EXTRACT")
    result = me.daily()
    assert (result.status, result.counters["extract_unreadable"]) == ("ok", 1)
    assert [second.code in text for text in result.warnings if "another GR's code" in text] == [True]
    assert "Not read    broken" in me.type("show", first.code).out
    assert extract(me).counters["due"] == 0


@pytest.mark.parametrize("trouble", ["no worker", "a bug", "damaged facts", "no folder", "other bytes"])
def test_trouble_with_reading_is_a_warning_in_a_run_and_stores_nothing(me, downloaded, monkeypatch, trouble):
    if trouble == "no worker":
        monkeypatch.setattr(PdfWorker, "read", lambda *_: Extraction(error="unavailable: no worker"))
    elif trouble == "a bug":
        monkeypatch.setattr(PdfWorker, "read", lambda *_: 1 / 0)
    elif trouble == "damaged facts":
        me.workspace.facts.mkdir()
        (me.root / FACTS).write_text("<<<<<<<\n")
    elif trouble == "no folder":
        (me.root / "LFS/text").write_text("")
    else:
        for record in me.records.values():
            (me.root / record.lfs_path).write_bytes(made_up_pdf("Other"))
    result = me.run("daily", "gr-site")
    assert (result.status, result.errors, bool(result.warnings)) == ("ok", [], True)
    assert not (me.root / FACTS).exists() or (me.root / FACTS).read_text() == "<<<<<<<\n"
    assert extract(me).status in ("partial", "failed")


def test_a_pdf_that_a_signal_cuts_short_is_not_blamed_and_the_rest_is_saved(me, downloaded, monkeypatch):
    monkeypatch.setattr("gr_pipeline.text.worker.core_count", lambda: 1)
    context, answers = me.context(), [Extraction()]

    def read(*_):
        return answers.pop() if answers else context.cancel() or Extraction(error="crashed: it was ended")

    monkeypatch.setattr(PdfWorker, "read", read)
    assert Extract(context).run().status == "cancelled"
    assert [row.error for row in facts(me)] == [None]


def test_threads_may_hand_over_pdfs_and_remove_them(me, downloaded):
    with open_session(me.context(), "backfill") as session, Extractor(session) as extractor:

        def hand_over(record):
            outcomes = [extractor.read(record, me.root / record.lfs_path) for _ in range(2)]
            (me.root / record.lfs_path).unlink()
            extractor.save()
            return outcomes

        with ThreadPoolExecutor(3) as pool:
            assert list(pool.map(hand_over, me.records.values())) == [["read", "known"]] * 3
    assert all(gr.code in Reader(me.context()).text(me.record(gr))[0] for gr in downloaded)


def test_the_text_comes_from_the_pdf_or_the_text_file_or_else_a_remedy_is_given(me, downloaded):
    code = downloaded[0].code
    (row,) = me.type("show", code, "--text", "--json").json["tables"]["records"]
    extract(me)
    shutil.rmtree(me.root / "LFS/pdfs")
    assert f"--- Page 1 of 1 ---\n{row['text'][0]}" in me.type("show", code, "--text").out
    texts = me.root / facts(me)[0].text_file
    texts.write_bytes(texts.read_bytes()[:30])
    assert "is damaged" in me.type("show", code, "--text").err
    texts.unlink()
    typed = me.type("show", code, "--text")
    assert (typed.code, f"The dataset did not give {facts(me)[0].text_file}" in typed.err) == (1, True)
    assert me.type(*typed.err.split("`")[1].split()[1:]).code == me.type("download").code == 0
    assert row["text"][0] in me.type("show", code, "--text").out


def test_the_dataset_gets_the_facts_the_texts_and_a_second_configuration_and_loses_no_row(me, downloaded):
    def configs():
        card = yaml.safe_load(me.box.hub.files["README.md"].decode().split("---")[1])
        return [config["config_name"] for config in card["configs"]]

    sync(me)
    assert configs() == ["default"]
    extract(me)
    assert (sync(me).counters["facts_files"], configs()) == (1, ["default", "text"])
    whole = (me.root / FACTS).read_bytes()
    assert (me.box.hub.files[FACTS], facts(me)[0].text_file in me.box.hub.files) == (whole, True)
    shutil.rmtree(me.root / "LFS/text")
    (me.root / FACTS).write_bytes(whole.partition(b"\n")[2])
    assert ("lacks 1 published rows" in sync(me).warnings[-1], configs()) == (True, ["default", "text"])
    assert me.box.hub.files[FACTS] == whole


@pytest.mark.skipif(not REAL.exists(), reason="the real PDFs are absent")
def test_a_real_gr_is_found_by_its_marathi_subject_and_its_number(me, no_worker_process):
    me.put(new_row(REAL.stem))
    (source := me.root.parent / "pdfs").mkdir()
    shutil.copy(REAL, source)
    me.type("import-pdfs", "--source", source, "--no-sync")
    assert extract(me).warnings == []
    for typed in ("विंदा करंदीकर", "पुरस-2023/प्र.क्र.150/भाषा-3"):
        assert [gr.key for gr in Reader(me.context()).search(typed)] == [REAL.stem]
