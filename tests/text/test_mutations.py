"""The facts reader on damaged text: it never raises, never hangs, and invents nothing."""

import gzip
import json
import random
import time
from datetime import date

import pytest

from gr_pipeline.ledger.facts import Facts, citation_key
from gr_pipeline.sources.maharashtra.first_page import read_facts
from tests.support.real_data import CHECKOUT

REAL = CHECKOUT.parent / "shared/data/pdfs/first-pages.jsonl.gz"
PAGE = """काल्पनिक योजनेस मान्यता
देण्याबाबत.
महाराष्ट्र शासन
वित्त विभाग
शासन निर्णय क्रमांक : संकीर्ण-२०२३/प्र.क्र.२९/सेवा-४
मंत्रालय, मुंबई ४०० ०३२
दिनांक : १४ जुलै, २०२४
वाचा : १) शासन निर्णय क्र. अबक-२०१४/प्र.क्र.१/का-२, दि.०९.०७.२०१४ व १०.०७.२०१४ २) समक्रमांक दि. १/२/२३
3. Government Circular No. ABC-2020/C.R.7/X, dated June 12, 2020
प्रस्तावना :
संकेतांक २०२४०७१४१२०००००००५ असा आहे."""
SPLINTERS = [
    *"\n /.-:()०९9²௧\0\ufffd\u200d\u2028्İ",
    "वाचा",
    "विषय",
    "क्र.",
    "दि.",
    "महाराष्ट्र शासन",
    "१)",
    "31.02.2024",
    "ſep",
]
DIGITS = str.maketrans("०१२३४५६७८९", "0123456789")


def mutated(text, chance):
    for _ in range(chance.randint(1, 8)):
        start = chance.randrange(min(len(text), 1200) + 1)
        end = start + chance.choice((0, 1, 5, 80))
        splinter = chance.choice(SPLINTERS)
        middle = (
            "",
            splinter,
            splinter * chance.choice((3, 300)),
            text[start:end] * 3,
            text[start:end][::-1],
        )
        text = text[:start] + chance.choice(middle) + text[end:]
    return text


def squeezed(text):
    """A figure in both scripts is given in one."""
    return "".join(text.replace("\u200d", "").replace("\u200c", "").split()).translate(DIGITS)


def check(samples, rounds):
    with_citations = 0
    for seed in range(rounds):
        chance = random.Random(seed)
        pages = [mutated(page, chance) for page in chance.choice(samples)]
        started = time.thread_time()
        stated = read_facts(pages)
        assert time.thread_time() - started < 2, seed
        facts = Facts(unique_code="1", sha256="a", **stated.row_fields())
        assert Facts.model_validate_json(facts.to_line()) == facts, seed
        assert squeezed(facts.number or "") in squeezed(pages[0]) or "/ " in facts.number, seed
        assert all(squeezed(word) in squeezed(pages[0]) for word in (facts.subject or "").split()), seed
        for cited in facts.cites:
            assert cited.number in (None, facts.number) or cited.number in cited.text, seed
            assert not cited.date or 1800 <= date.fromisoformat(cited.date).year < 2100, seed
            citation_key(cited.number, cited.date)
        with_citations += bool(facts.cites)
    assert with_citations > rounds / 4


def test_a_made_up_page_survives_mutation():
    assert len(read_facts([PAGE]).cites) == 4
    check([[PAGE], [PAGE, PAGE]], 150)


@pytest.mark.slow
@pytest.mark.skipif(not REAL.exists(), reason="the reference texts are absent")
def test_real_pages_survive_mutation():
    with gzip.open(REAL) as lines:
        check([json.loads(line)["pages"] for line in lines], 5000)
