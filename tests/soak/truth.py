"""Compares what the archive says, in rows, events, its status and the site's data, with what is so."""

import gzip
import json
from collections import Counter
from functools import lru_cache
from urllib.parse import unquote

from gr_pipeline.domain.versions import HOLDERS, versions_of
from gr_pipeline.storage.ledger import parse_row
from tests.soak.world import sha256

_parsed = lru_cache(maxsize=2000)(parse_row)


def _lines(main, folder):
    return [line for name, text in main.items() if name.startswith(folder) for line in text.splitlines()]


def rows_of(main):
    return {row.unique_code: row for row in map(_parsed, _lines(main, "import/grinfo/"))}


class Truth:
    """The services as they are at one moment."""

    def __init__(self, world, main):
        self._world, self._items, self.rows = world, world.box.archive.items, rows_of(main)
        self._events = [*map(json.loads, _lines(main, "import/documents/changes/"))]
        self._hub, self._captures = world.box.hub.files, {}
        for capture in world.box.wayback.captures:
            self._captures.setdefault(unquote(capture.url), {})[capture.timestamp] = capture.body

    def check_rows(self, earlier_codes):
        assert not (lost := earlier_codes - self.rows.keys()), f"lost row: {lost}"
        for code, row in self.rows.items():
            assert (gr := self._world.grs.get(code)), f"invented row: {code}"
            assert (row.title, row.gr_date) == (gr.document.title, gr.document.date), f"false listing: {row}"
            for version in versions_of(row):
                assert version.sha256 in (None, *gr.versions), f"false PDF: {row}"
                for holder in {*version.claimed, *version.verified}:
                    self._check_copy(code, version.sha256, holder, _place(version, holder), version.verified)
            if row.archive.ok and (code, "archive.org") not in self._world.vanished:
                named = self._items[row.archive.identifier].metadata.get("wayback_url")
                assert not row.item_names_capture or named == row.wayback.url, f"false link: {row}"

    def check_events(self):
        for (code, kind), count in Counter((it["unique_code"], it["kind"]) for it in self._events).items():
            assert count <= self._world.grs[code].events[kind], f"false event: {code} {kind}"

    def check_status(self, counters):
        """The rows are true, so a status is true if it counts them rightly."""
        expected = {f"verified_{number}": count for number, count in enumerate(self._by_verified_copies())}
        expected["records"] = len(self.rows)
        assert {name: counters[name] for name in expected} == expected, "false status"

    def check_site(self, folder):
        (data,) = (folder / "data").iterdir()
        rows, details, changes = (_blocks(data / name) for name in ("rows", "details", "changes/all"))
        assert sorted(row["code"] for row in rows) == sorted(self.rows), "false list on the site"
        assert _read(data / "health.json.gz")["verified"] == self._by_verified_copies(), "false health page"
        for row, page in zip(rows, details, strict=True):
            gr = self._world.grs[code := row["code"]]
            assert (row["title"], row["date"]) == (gr.document.title, str(gr.document.date)), f"false: {row}"
            assert "gone" not in row or gr.events[row["gone"]], f"false withdrawal on the site: {row}"
            for version in page.get("versions", ()):
                proven = [copy["holder"] for copy in version["copies"] if "verified" in copy]
                for copy in version["copies"]:
                    self._check_copy(code, version.get("sha256"), copy["holder"], copy["url"], proven)
        assert all(self._world.grs[it["code"]].events[it["kind"]] for it in changes), "false event on the site"

    def check_the_end(self):
        """A PDF that the portal no longer gives can get no new capture, so two copies may be all."""
        captured = {sha256(body) for bodies in self._captures.values() for body in bodies.values()}
        assert not self._world.vanished, f"never audited: {self._world.vanished}"
        for code, gr in self._world.grs.items():
            row, current = self.rows.get(code), gr.is_obtainable and sha256(gr.document.content)
            versions = {it.sha256: it for it in versions_of(row)} if row else {}
            assert not current or current in versions, f"never downloaded: {code} {row}"
            for digest, version in versions.items():
                wanted = {*HOLDERS} if digest == current or digest in captured else {"hub", "archive.org"}
                assert wanted <= version.verified.keys(), f"too few copies: {row.to_line().decode()}"
            if item := self._items.get(f"in.gov.maharashtra.gr.{code}"):
                assert item.files or not (current or versions), f"empty item: {code}"
                assert len(set(item.files.values())) == len(item.files), f"one PDF twice in an item: {code}"

    def _by_verified_copies(self):
        fewest = [min((len(it.verified) for it in versions_of(row)), default=0) for row in self.rows.values()]
        return [fewest.count(number) for number in range(len(HOLDERS) + 1)]

    def _check_copy(self, code, digest, holder, place, verified):
        """A capture that is not yet verified need only exist: nobody has said which bytes it holds."""
        held = self._bytes_at(holder, unquote(place))
        is_open = digest is None or (holder == "wayback" and holder not in verified)
        is_true = held is not None and (is_open or sha256(held) == digest)
        assert is_true or (code, holder) in self._world.vanished, (
            f"false copy: {holder} {place} {self.rows[code].to_line().decode()}"
        )

    def _bytes_at(self, holder, place):
        if holder == "hub":
            return self._hub.get(place.rpartition("/resolve/main/")[2])
        if holder == "wayback":
            timestamp, _, url = place.partition("/web/")[2].partition("/")
            return self._captures.get(url, {}).get(timestamp)
        identifier, name = place.split("/")[-2:]
        return self._items[identifier].files.get(name) if identifier in self._items else None


def _place(version, holder):
    if holder == "archive.org":
        return f"{version.record.archive.identifier}/{version.item_file_name}"
    return version.hub_path if holder == "hub" else version.capture.url


def _read(path):
    return json.loads(gzip.decompress(path.read_bytes()))


def _blocks(folder):
    count = len([*folder.glob("*.json.gz")])
    return [entry for number in range(count) for entry in _read(folder / f"{number}.json.gz")]
