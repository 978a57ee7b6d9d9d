"""Compares the ledger's stored JSON with what the stand-ins really hold."""

import gzip
import json
from typing import NamedTuple
from urllib.parse import unquote

from tests.wrong_replies.world import CODE, ITEM_PREFIX, sha256

_VERIFIED_ON = {
    "hub": "hub_verified_on",
    "archive.org": "archive_verified_on",
    "wayback": "wayback_verified_on",
}
_TRIAL_FOLDER = "LFS/runs/trial/"
_MIRRORED = ("import/grinfo/", "import/documents/changes/")


class Finding(NamedTuple):
    what: str
    gr: str  # the name of its situation
    detail: str = ""

    def __str__(self):
        return f"{self.what} [{self.gr}] {self.detail}".strip()


class Truth:
    """The workspace and the services at one moment."""

    def __init__(self, world):
        self._world, self.rows = world, world.rows()
        self._items, self._hub = world.box.archive.items, world.box.hub.files
        self._captures = {(it.timestamp, unquote(it.url)): it.body for it in world.box.wayback.captures}
        self._local = world.local_pdfs()
        self.copies = set(self._copies())  # the code, SHA-256 and holder of each

    def faults(self):
        """What must not be so at any time."""
        found = {*self._false_events(), *self._wrong_items(), *self._wrong_hub_files()}
        found.update(self._leaks(), self._wrong_texts())
        for code, row in self.rows.items():
            gr = self._world.grs.get(code)
            if gr:
                found.update(Finding(what, gr.name) for what in self._false_claims(code, row, gr))
            else:
                found.add(Finding("false row", code))
        return found

    def unfinished(self):
        """What the schedules must put an end to. Wayback can capture only what the portal serves."""
        found, done = set(), self.achievements()
        for code, gr in self._world.grs.items():
            if code not in self.rows:
                found.add(Finding("no row", gr.name))
            served = self._world.box.portal.file_at(gr.document.path)
            for digest in gr.owed:
                holders = ["hub", "archive.org"]
                if (served and sha256(served) == digest) or (code, digest, "wayback") in self.copies:
                    holders.append("wayback")
                for holder in holders:
                    if (code, digest, holder) not in self.copies:
                        found.add(Finding(f"no copy on {holder}", gr.name, digest[:8]))
                    elif (code, digest, f"verified on {holder}") not in done:
                        found.add(Finding(f"never verified on {holder}", gr.name, digest[:8]))
        return found

    def differences_from_dataset(self):
        """What must not be so after a sync or a restore that says it worked."""
        here = {name.removeprefix("archive/"): data for name, data in self._world.files().items()}
        names = {
            name for name in (*here, *self._hub) if name.startswith(_MIRRORED) and name.endswith(".jsonl")
        }
        return {Finding("differs from the dataset", it) for it in names if here.get(it) != self._hub.get(it)}

    def achievements(self):
        """Every row, download, copy, proof and link that exists, to tell how far a run has come."""
        done = set(self.copies)
        for code, row in self.rows.items():
            done.add((code, "", "row"))
            for pdf in _downloads(row):
                done.add((code, pdf["sha256"], "downloaded"))
                for holder, day in _VERIFIED_ON.items():
                    if pdf.get(day) and (code, pdf["sha256"], holder) in self.copies:
                        done.add((code, pdf["sha256"], f"verified on {holder}"))
            item = self._items.get(ITEM_PREFIX + code)
            if item and item.metadata.get("wayback_url"):
                done.add((code, "", "link"))
        for path, data in self._hub.items():
            if path.startswith("import/grinfo/"):
                done.update((json.loads(line)["unique_code"], "", "row on hub") for line in data.splitlines())
        for path in self._world.local_texts().keys() & self._hub.keys():
            lines = gzip.decompress(self._hub[path]).splitlines()
            done.update((json.loads(line)["unique_code"], "", "text here") for line in lines)
        return done

    def false_verdicts(self, checks):
        """The steps of `doctor --trial` that passed without the copy or link that they vouch for."""
        items = [it for it in self._items.values() if it.metadata.get("collection") == "test_collection"]
        held = {
            "trial commit": [data for path, data in self._hub.items() if path.startswith(_TRIAL_FOLDER)],
            "trial item checksum": [data for item in items for data in item.files.values()],
            "trial capture checksum": self._captures.values(),
        }
        downloaded = str([row for row in checks if row["check"] == "trial download"])  # names its SHA-256
        is_true = {step: any(sha256(data) in downloaded for data in files) for step, files in held.items()}
        is_true["trial item change"] = any(item.metadata.get("wayback_url") for item in items)
        passed = (row["check"] for row in checks if row["verdict"] == "ok")
        return {Finding("false verdict", step) for step in passed if not is_true.get(step, True)}

    def _copies(self):
        for path, data in self._hub.items():
            if path.endswith(".pdf") and not path.startswith(_TRIAL_FOLDER):
                yield _code_in(path), sha256(data), "hub"
        for identifier, item in self._items.items():
            for name, data in item.files.items():
                # What lies under history/ has another ending, and is no copy.
                if name.endswith(".pdf") and identifier.startswith(ITEM_PREFIX):
                    yield _code_in(identifier), sha256(data), "archive.org"
        for (_, url), data in self._captures.items():
            yield _code_in(url), sha256(data), "wayback"

    def _false_claims(self, code, row, gr):
        if (row["title"], row["gr_date"]) != (gr.document.title, gr.document.date.isoformat()):
            yield "false title or date"
        captures = [row["wayback"], *(pdf["capture"] for pdf in _downloads(row) if pdf.get("capture"))]
        captured = [self._captured(it["url"]) for it in captures if it["status"] == "success"]
        if None in captured:
            yield "false capture"
        for pdf in _downloads(row):
            yield from self._false_claims_of_pdf(code, pdf, gr, captured)
        yield from self._false_claims_of_item(code, row["archive"])

    def _false_claims_of_pdf(self, code, pdf, gr, captured):
        digest = pdf["sha256"]
        held = {held_digest for held_code, held_digest, _ in self.copies if held_code == code} | self._local
        if digest not in gr.versions:
            yield "false PDF"
        elif digest not in held and gr.may_be_published:
            yield "downloaded bytes are nowhere"
        if held.intersection(pdf.get("lost_sha256", ())) & gr.versions:
            yield "false loss"
        on_hub = self._hub.get(pdf.get("hub_path") or pdf["path"], b"")
        if (pdf.get("on_hub") or pdf.get("hub_verified_on")) and sha256(on_hub) != digest:
            yield "false proof on hub"
        if pdf.get("archive_verified_on") and (code, digest, "archive.org") not in self.copies:
            yield "false proof on archive.org"
        if pdf.get("wayback_verified_on") and digest not in captured:
            yield "false proof on wayback"

    def _false_claims_of_item(self, code, claimed):
        item = self._items.get(ITEM_PREFIX + code)
        files, metadata = (item.files, item.metadata) if item else ({}, {})
        if claimed["status"] == "success" and not item:
            yield "false upload"
        for file in claimed.get("files", ()):
            if sha256(files.get(file["name"], b"")) != file["sha256"]:
                yield "false upload"
        if claimed.get("wayback_url") and claimed["wayback_url"] != metadata.get("wayback_url"):
            yield "false link"

    def _false_events(self):
        for event in self._world.events():
            gr = self._world.grs[event["unique_code"]]
            if event["kind"] not in gr.events:
                yield Finding("false event", gr.name, event["kind"])

    def _wrong_items(self):
        for identifier, item in self._items.items():
            if not identifier.startswith(ITEM_PREFIX):
                continue
            gr = self._world.grs.get(identifier.removeprefix(ITEM_PREFIX))
            if not gr:
                yield Finding("item of no GR", identifier)
                continue
            pdfs = [sha256(data) for name, data in item.files.items() if name.endswith(".pdf")]
            if not gr.versions.issuperset(pdfs):
                yield Finding("wrong PDF in an item", gr.name)
            if len(set(pdfs)) < len(pdfs):
                yield Finding("one PDF twice in an item", gr.name)
            if gr.owed and any(name.endswith(".json") for name in item.files):
                yield Finding("item made without its PDF", gr.name)
            link = item.metadata.get("wayback_url")
            if link and self._captured(link) not in gr.versions:
                yield Finding("wrong link in an item", gr.name)

    def _leaks(self):
        for code, _, holder in self.copies:
            gr = self._world.grs[code]
            if not gr.may_be_published:
                yield Finding("published without permission", gr.name, holder)

    def _wrong_texts(self):
        for path, data in self._world.local_texts().items():
            if data != self._hub.get(path):
                yield Finding("wrong text", path)

    def _wrong_hub_files(self):
        for code, digest, holder in self.copies:
            if holder == "hub" and digest not in self._world.grs[code].versions:
                yield Finding("wrong PDF on hub", self._world.grs[code].name)

    def _captured(self, link):
        """The SHA-256 of the capture that a link names, if it exists."""
        timestamp, _, url = unquote(link).partition("/web/")[2].partition("/")
        body = self._captures.get((timestamp, url))
        return None if body is None else sha256(body)


def _downloads(row):
    tried = [row["download"], *(revision.get("download") for revision in row.get("revisions", ()))]
    return [pdf for pdf in tried if pdf and pdf["status"] == "success" and pdf.get("sha256")]


def _code_in(place):
    return CODE.search(place)[0]


def signals_in(result):
    """What a command tells its operator is amiss, in a form that two runs can be compared by."""
    signals = {(error["kind"], error["subject"]) for error in result["errors"]}
    signals.update(result["warnings"])
    if result["exit"]:
        signals.add((result["command"], result["exit"]))
    return signals
