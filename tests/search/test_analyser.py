"""The analyser and the reading of a query. The site's scripts are given the same vectors."""

import json
import re
from pathlib import Path

import pytest

from gr_pipeline.search.analyser import (
    as_usually_typed,
    join_budget_heads,
    sound_of,
    spelled,
    term_of,
    words_of,
)
from gr_pipeline.search.private import HIDDEN, hide_private_numbers
from gr_pipeline.search.query import Query

VECTORS = json.loads(Path(__file__).with_name("vectors.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize(("text", "terms"), VECTORS["terms"])
def test_terms(text, terms):
    assert [term_of(word) for piece in join_budget_heads(text).split() for word in words_of(piece)] == terms


@pytest.mark.parametrize(("sound", "words"), VECTORS["sounds"])
def test_a_word_has_one_sound_in_both_scripts(sound, words):
    assert [*map(sound_of, words)] == sound_of("\n".join(words)).split("\n") == [sound] * len(words)


@pytest.mark.parametrize(("typed", "words", "days", "number"), VECTORS["queries"])
def test_queries(typed, words, days, number):
    query = Query(typed)
    assert [word.typed for word in query.words] == words
    assert (query.days and [*map(str, query.days)], query.number) == (days, number)


@pytest.mark.parametrize("word", ["शेतकऱ्यांना", "कर्मचाऱ्यांचे", "कार्यालय", "मर्यादा", "ऑनलाईन", "बँक"])
def test_a_word_is_shown_as_it_is_usually_typed(word):
    assert as_usually_typed(spelled(word)) == word


def test_a_long_word_does_not_make_a_pattern_try_every_combination():
    word = "कमल" * 100
    assert words_of(f"{word}-1") == [word[:40], "1"]
    assert Query(f"{word} 1/").number == []


@pytest.mark.parametrize(
    "text",
    [
        "बँक खाते क्रमांक <१२३४५६७८९०१> मध्ये",
        "खाते क्र.<००००००१२३४५६७८९०१>",
        "A/c No. <1234 5678 901>",
        "| 3 | Pune | <501234567890123> |",
        "call <9876543210>/<9876543211>",
        "on +<91-98765 43210>",
        "Office <022-12345678>",
        "दूरध्वनी क्रमांक-<१२३४५६७८> / <१२३४५६७९>",
        "Phone No. <022- 1234 5678> E-mail",
        "PAN <ABCPD1234E>.",
        "आधार <२३४५ ६७८९ ०१२३>",
        "Shri X, <2345-6789-0123>",
        "Shri X, <2345 - 6789 - 0123>, <२३४५  ६७८९  ०१२३>, <0123 4567 8901 23>",
        "| (<०७१२) २४२१३९८> | (<022) 23630081/ 23630090> |",
        "Shri X, <0712 256 1234>, <02162 232 175>, +<91 22 2202 5222>",
        "मो. <९८२२ ६०४२७७>, Shri X, <987-654-3210>, +<91 98 76 54 32 10>",
        "<98765 - 43210>, <98765\u00a043210>, <98765\t43210>, <98765\u201143210>, <९८७\u200d६५४३२१०>",
        "खात्याचा क्रमांक <123 456 789 01>, आधार कार्ड क्र. <23 4567 890 123>",
        "PAN <ABCPD-1234-E>",
        "<abcpd1234e>, Pan No.<Abcpd1234E>, पॅन <abcpd१२३४e>",
    ],
)
def test_a_private_number_is_hidden(text):
    given = text.replace("<", "").replace(">", "")
    assert hide_private_numbers(given) == re.sub("<.*?>", HIDDEN, text)


@pytest.mark.parametrize(
    "text",
    [
        "संकेतांक २०२४०६२८१८१४०१८२३० असा आहे",
        "Rs. 12,34,56,789 in 2019 2020 2021, Mumbai 400 032",
        "Account No. 2401 9762, लेखाशीर्ष २२३५०२३१",
        "दि. 01-04-2024 ते 31-03-2025",
        "Account (2014 0065) 01",
        "7610 0472 55, Act, 1961 2236 1972",
        "एस-६ १९९००-६३२००, S-23: 67700 - 208700, MISCL-2019-B",
        "98765\f43210",
        "grant 2019 a, scholarship2024a, Grant2024to",
        "दूरध्वनी, वीज व पाणी शुल्क | ३२०००० |",
    ],
)
def test_codes_sums_dates_and_budget_heads_stay(text):
    assert hide_private_numbers(text) == text
