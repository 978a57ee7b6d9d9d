"""Compares what the archive says, in rows, events, its status and the site's data, with what is so."""

import gzip
import json
from collections import Counter
from functools import lru_cache
from urllib.parse import unquote

from gr_pipeline.ledger.holders import HOLDERS
from gr_pipeline.ledger.reader import parse_row
from gr_pipeline.ledger.versions import versions_of
from gr_pipeline.search.index import read_json
from tests.soak.world import sha256

parse_once = lru_cache(maxsize=4000)(parse_row)  # rows are immutable, and few change in a day


def _lines(main, folder):
    return [line for name, text in main.items() if name.startswith(folder) for line in text.splitlines()]


def rows_of(main):
    return {row.unique_code: row for row in map(parse_once, _lines(main, "import/grinfo/"))}


class Truth:
    """The services as they are at one moment."""

    def __init__(self, world, main):
        self._world, self._items, self.rows = world, world.box.archive.items, rows_of(main)
        self._events = [*map(json.loads, _lines(main, "import/documents/changes/"))]
        self._hub, self._captures = world.box.hub.files, {}
        for capture in world.box.wayback.captures:
            self._captures.setdefault(unquote(capture.url), {})[capture.timestamp] = capture.body

    def faults_of_rows(self, earlier_codes):
        yield from (f"lost row: {code}" for code in earlier_codes - self.rows.keys())
        for code, row in self.rows.items():
            gr = self._world.grs[code]
            if (row.title, row.gr_date) != (gr.document.title, gr.document.date):
                yield f"false title or date: {code}"
            for version in versions_of(row):
                if version.sha256 not in (None, *gr.versions):
                    yield f"false PDF: {code}"
                for holder in {*version.claimed, *version.verified}:
                    if not self._holds(
                        code, version.sha256, holder, _place(version, holder), version.verified
                    ):
                        yield f"false copy on {holder}: {code}"
            if (
                row.archive.ok
                and row.item_names_capture
                and (code, "archive.org") not in self._world.vanished
            ):
                item = self._items.get(row.archive.identifier)
                if not item or item.metadata.get("wayback_url") != row.wayback.url:
                    yield f"false link: {code}"

    def faults_of_items(self):
        """An item without a document is permanent, so it is only for a GR whose PDF cannot be had."""
        for code, gr in self._world.grs.items():
            item = self._items.get(f"in.gov.maharashtra.gr.{code}")
            if item and f"{code}.json" in item.files and gr.is_obtainable and not gr.events["reuploaded"]:
                yield f"needless item: {code}"

    def faults_of_events(self):
        for (code, kind), count in Counter((it["unique_code"], it["kind"]) for it in self._events).items():
            if count > self._world.grs[code].events[kind]:
                yield f"false event {kind}: {code}"

    def faults_of_status(self, counters):
        """If the rows are true, a status is true that counts them rightly."""
        shown = [counters[f"verified_{number}"] for number in range(len(HOLDERS) + 1)]
        if shown != self._by_verified_copies() or counters["records"] != len(self.rows):
            yield "false status"

    def faults_of_site(self, folder):
        (data,) = (folder / "data").iterdir()
        rows, details, changes = (_blocks(data / name) for name in ("index/rows", "details", "changes/all"))
        if sorted(row["code"] for row in rows) != sorted(self.rows):
            yield "false list on the site"
        if _read(data / "health.json.gz")["verified"] != self._by_verified_copies():
            yield "false health page"
        for row, page in zip(reversed(rows), details, strict=True):  # the rows are stored oldest first
            gr = self._world.grs[code := row["code"]]
            is_true = (row["title"], row["date"]) == (gr.document.title, str(gr.document.date))
            if not is_true or ("gone" in row and not gr.events[row["gone"]]):
                yield f"false row on the site: {code}"
            for version in page.get("versions", ()):
                if version.get("sha256") not in (None, *gr.versions):
                    yield f"another GR's PDF on the site: {code}"
                proven = [copy["holder"] for copy in version["copies"] if "verified" in copy]
                for copy in version["copies"]:
                    if not self._holds(code, version.get("sha256"), copy["holder"], copy["url"], proven):
                        yield f"false link to {copy['holder']} on the site: {code}"
        for change in changes:
            if not self._world.grs[change["gr"]["code"]].events[change["kind"]]:
                yield f"false event on the site: {change['gr']['code']}"

    def faults_at_the_end(self):
        """A PDF that the portal no longer gives can get no new capture, so two copies may be all."""
        captured = {sha256(body) for bodies in self._captures.values() for body in bodies.values()}
        yield from (f"never audited on {holder}: {code}" for code, holder in self._world.vanished)
        for code, gr in self._world.grs.items():
            row, current = self.rows.get(code), gr.is_obtainable and sha256(gr.document.content)
            versions = {it.sha256: it for it in versions_of(row)} if row else {}
            if current and current not in versions:
                yield f"never downloaded: {code}"
            for digest, version in versions.items():
                wanted = {*HOLDERS} if digest == current or digest in captured else {"hub", "archive.org"}
                for holder in wanted - version.verified.keys():
                    yield f"no verified copy on {holder}: {code}"
            if item := self._items.get(f"in.gov.maharashtra.gr.{code}"):
                if not item.files and (current or versions):
                    yield f"empty item: {code}"
                if len(set(item.files.values())) < len(item.files):
                    yield f"one PDF twice in an item: {code}"

    def _by_verified_copies(self):
        fewest = [min((len(it.verified) for it in versions_of(row)), default=0) for row in self.rows.values()]
        return [fewest.count(number) for number in range(len(HOLDERS) + 1)]

    def _holds(self, code, digest, holder, place, verified):
        """A capture that is not yet verified need only exist: nobody has said which bytes it holds."""
        held = self._bytes_at(holder, unquote(place))
        is_open = digest is None or (holder == "wayback" and holder not in verified)
        is_true = held is not None and (is_open or sha256(held) == digest)
        return is_true or (code, holder) in self._world.vanished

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
    if "index" in path.parts:  # whose files hold Devanagari in one byte a letter
        return read_json(path)
    return json.loads(gzip.decompress(path.read_bytes()))


def _blocks(folder):
    files = sorted(folder.glob("*.gz"), key=lambda file: int(file.name.partition(".")[0]))
    return [entry for file in files for entry in _read(file)]
