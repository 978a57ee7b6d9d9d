"""The one reader of JSON Lines files."""

import codecs
import gzip
import json

import pytest

from gr_pipeline.errors import WorkspaceError
from gr_pipeline.ledger.reader import LONGEST_LINE, read_lines, read_models, year_files


@pytest.mark.parametrize(
    ("content", "values", "damaged"),
    [
        (b"1\n2", [1, 2], []),
        (codecs.BOM_UTF8 + b"1\r\n\r\n \n" + codecs.BOM_UTF8 + b"2\r\n", [1, 2], []),
        (b"1\n<<<<<<<\n\xff\n4\n", [1, 4], [2, 3]),
        (b"1\n" + b"x" * (2 * LONGEST_LINE) + b"\n3\n", [1, 3], [2]),
    ],
    ids=["plain", "windows", "damaged", "overlong"],
)
def test_sound_lines_are_read_and_the_others_are_numbered(tmp_path, content, values, damaged):
    path, told = tmp_path / "file", []
    path.write_bytes(content)
    assert list(read_models(path, json.loads, lambda number, _: told.append(number))) == values
    assert told == damaged
    assert all(content[offset:].startswith(line or b"x") for _, offset, line in read_lines(path))


@pytest.mark.parametrize(
    ("content", "remedy"),
    [
        (gzip.compress(b"{}"), "gunzip"),
        ("{}".encode("utf-16"), "as UTF-8"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    ],
    ids=["gzip", "utf-16", "pointer"],
)
def test_a_file_that_is_not_plain_text_is_refused_whole(tmp_path, content, remedy):
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(WorkspaceError, match=remedy):
        list(read_lines(tmp_path / "file"))


def test_year_files_come_in_order(tmp_path):
    for name in ("unknown.jsonl", "2026.jsonl", "1999.jsonl", "2026 copy.jsonl", "2025.json"):
        (tmp_path / name).touch()
    assert [path.stem for path in year_files(tmp_path)] == ["1999", "2026", "unknown"]
    assert year_files(tmp_path / "absent") == []
