"""A ledger built from the predecessors' files exports what their own `GRs.json` should have said."""

import gzip
import json
from collections import Counter
from datetime import date

import pytest

from gr_pipeline.ledger.selection import Selection
from gr_pipeline.legacy.build_ledger import BaselineLedger
from gr_pipeline.reading.export import Export
from tests.support.real_data import real


def by_code(name):
    path = real(f"legacy/{name}")
    content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    return {row["Unique Code"]: row for row in json.loads(content)}


@pytest.mark.slow
def test_it_agrees_with_the_real_export_except_where_that_is_stale_or_wrong(me):
    theirs = by_code("mahgetGR/export/orgpedia_mahgetGR/GRs.json")
    captures = by_code("mahgetGR/import/documents/wayback.json")
    later_captures = by_code("mahgetAllGR/import/documents/wayback.json.gz")
    uploads = by_code("mahgetGR/import/documents/archive.json")
    BaselineLedger(me.context()).run([real("legacy/mahgetGR"), real("legacy/mahgetAllGR")])
    Export(me.context()).run(Selection(since=date(2000, 1, 1)))
    ours = {row["Unique Code"]: row for row in json.loads((me.workspace.export / "GRs.json").read_bytes())}

    known = Counter()
    for shown_code, old in theirs.items():
        code = shown_code.removesuffix("\u200d")
        new = ours[code]
        assert (new["Department Name"], new["Download"]) == (old["Department Name"], old["Download"])
        known["the code ends in a joiner"] += shown_code != code

        if old["wayback"]["status"] and not new["wayback"]["status"]:
            assert captures[code]["archive_status_code"] == "404"
            known["the capture is of a 404 page"] += 1
        elif new["wayback"]["status"] and not old["wayback"]["status"]:
            is_own = captures[shown_code]["link_success"]
            assert (
                new["wayback"]["sha1"]
                == (captures[shown_code] if is_own else later_captures[code])["archive_sha1"]
            )
            known[f"denies a capture by {'mahgetGR' if is_own else 'mahgetAllGR'}"] += 1
        else:
            assert new["wayback"] == old["wayback"]

        if new["archive"]["status"] and not old["archive"]["status"]:
            assert uploads[code]["upload_success"]
            known["denies an upload" + " under the code without its joiner" * (shown_code != code)] += 1
        elif old["archive"]["status"]:  # it gives the upload endpoint; the item and the file are the same
            address = "/".join([me.box.archive.url, "download", *old["archive"]["url"].split("/")[-2:]])
            assert new["archive"] == old["archive"] | {"url": address}

    assert len(theirs) == 4198
    assert known == {
        "the code ends in a joiner": 2,
        "the capture is of a 404 page": 2,
        "denies a capture by mahgetGR": 563,  # ten more are revisit records, which neither file counts
        "denies a capture by mahgetAllGR": 177,
        "denies an upload": 33,
        "denies an upload under the code without its joiner": 2,
    }
