"""Spoilt pages and ledger lines give a result or a named error, and huge ones are refused quickly."""

import gzip
import json
import random
import re
import resource
from collections import Counter

import pytest

from gr_pipeline.errors import WorkspaceError
from gr_pipeline.ledger.reader import Ledger
from gr_pipeline.sources.maharashtra.pages import BadPage, check_page, parse_page
from tests.stand_ins import Reply
from tests.stand_ins.messages import FileSpan
from tests.support.rows import kinds

JUNK = [
    b"",
    b"\0",
    b"<",
    b">",
    b'"',
    b"\xff",
    b"</td>",
    b"<table>",
    b"<!--",
    b"-1",
    b"9" * 5000,
    "९²".encode(),
    b"\\ud800",
    b"[" * 3000,
]
VALUES = [
    None,
    "",
    " ",
    -1,
    10**30,
    1.5,
    True,
    [],
    {},
    "../..",
    "0001-01-01",
    "9999-12-31",
    "0001-01-01T00:00:00+14:00",
    "9999-12-31T23:59:59Z",
    "\0",
    "http://[",
]
MEMORY_CAP = 400 * 2**20


def spoilt(data, chance):
    for _ in range(chance.randint(1, 3)):
        marks = [match.start() for match in re.finditer(rb'(?<=[>"])[^<"\s]', data)] or [0]
        start = chance.choice(marks) if chance.random() < 0.7 else chance.randrange(len(data) + 1)
        end = start + chance.choice([0, 1, 2, 10, 200, len(data)])
        data = data[:start] + chance.choice(JUNK) + data[end:]
    return data


def test_a_spoilt_page_parses_or_is_refused_by_name(me):
    me.publish(25)
    pages, portal, chance, outcomes = [], me.context().source, random.Random(1), Counter()
    (department,) = portal.listing(None).page(1).departments
    portal.listing(department, lambda _label, page: pages.append(page)).page(2)
    for _ in range(500):
        try:
            check_page(
                parse_page(spoilt(pages[-1], chance).decode(errors="replace"), "http://127.0.0.1/a/b"),
                2,
                department,
            )
            outcomes["believed"] += 1
        except BadPage as refusal:
            outcomes[refusal.code] += 1
    assert outcomes.keys() >= {"believed", "cut_page", "pager_disagrees"}


def test_a_crawl_of_spoilt_pages_ends_with_a_result_and_a_sound_ledger(me):
    me.publish(60)
    chance = random.Random(1)
    me.env["GR_PAGE_TRIES"] = "20"
    spoil = Reply.edited(lambda page: spoilt(page, chance))
    me.box.portal.fail("listing", spoil, times=None, when=lambda _: chance.random() < 0.25)
    assert {me.monthly(restart=True).exit_code for _ in range(8)} <= {0, 3}
    assert len(me.records) >= 60
    assert me.box.portal.violations == []


def test_a_spoilt_ledger_line_loads_or_is_named_with_its_place(me):
    me.publish(1)
    me.daily()
    path, chance, outcomes = me.workspace.ledger / "2026.jsonl", random.Random(1), Counter()
    line = path.read_bytes()
    for _ in range(1500):
        path.write_bytes(spoilt(line, chance))
        try:
            outcomes[len(list(Ledger(path.parent)))] += 1
        except WorkspaceError as error:
            assert re.search(r"2026\.jsonl(, line \d+:| is )", str(error))
            outcomes["named"] += 1
    assert outcomes[1] and outcomes["named"]


@pytest.mark.slow
@pytest.mark.parametrize("finished", [False, True], ids=["downloaded", "archived"])
def test_no_odd_value_in_a_row_is_taken_for_a_bug(me, finished):
    (gr,) = me.publish(1)
    me.run("daily", None if finished else "gr-site")
    path, chance, codes = me.workspace.ledger / "2026.jsonl", random.Random(1), Counter()
    line = path.read_text()
    fields = [(name,) for name in json.loads(line)]
    fields += [
        (stage, name) for stage in ("download", "wayback", "archive") for name in json.loads(line)[stage]
    ]
    commands = [
        "weekly --no-prefect",
        "validate",
        "status --copies --check",
        f"show {gr.code}",
        "export",
        "audit --remote",
        "plan",
        "migrate",
        "search made",
    ]
    for *parents, name in fields:
        for value in chance.sample(VALUES, len(VALUES)):
            row = json.loads(line)
            (row[parents[0]] if parents else row)[name] = value
            for command in commands:
                for other in me.workspace.ledger.iterdir():
                    other.unlink()
                path.write_text(json.dumps(row) + "\n")
                if codes[name, repr(value)] == 0 and me.type("status").code:
                    break  # the line is refused, as every command would refuse it
                codes[name, repr(value)] += 1
                errors = me.type(*command.split(), "--json").json["errors"]
                assert [error for error in errors if error["kind"] == "bug"] == [], (
                    command,
                    parents,
                    name,
                    value,
                )
    assert codes.total() > 100


def capped(me, *arguments):
    me.env["MALLOC_ARENA_MAX"] = "1"
    process = me.start(
        *arguments, "--json", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP,) * 2)
    )
    return json.loads(process.communicate(timeout=60)[0])["errors"]


@pytest.fixture
def huge(tmp_path):
    with (tmp_path / "huge").open("wb") as file:
        file.write(b"%PDF-")
        file.truncate(3 * 10**9)  # sparse, so it takes no room
    return tmp_path / "huge"


def test_a_huge_page_and_a_huge_pdf_are_refused_under_a_memory_cap(me, huge):
    (gr,) = me.publish(1)
    me.box.portal.set_file(gr, huge)
    assert [error["kind"] for error in capped(me, "job-gr-site", "--no-prefect")] == ["too_large"]
    me.box.portal.fail("listing", Reply(200, FileSpan(huge, 0, 3 * 10**9)), times=None)
    assert "limit of 10 MB" in capped(me, "job-gr-site", "--no-prefect")[0]["message"]


def test_a_huge_ledger_line_and_a_huge_legacy_file_are_refused_under_a_memory_cap(me, huge):
    huge = huge.rename(huge.with_suffix(".json"))
    assert "2 GB" in capped(me, "append-ledger", "--source", huge)[0]["message"]
    huge.rename(me.workspace.ledger / "2026.jsonl")
    assert "longer than 1 MB" in capped(me, "status")[0]["message"]


def test_a_page_that_unpacks_to_more_than_the_limit_is_refused(me):
    me.publish(1)
    bomb = Reply(200, gzip.compress(b" " * 50_000_000, 1), {"Content-Encoding": "gzip"})
    me.box.portal.fail("listing", bomb, times=None)
    result = me.daily()
    assert (kinds(result), "limit of 10 MB" in result.errors[0].message) == (["portal_unreadable"], True)
