"""A stand-in for each source, with the paging traps that its real replies or its source code show."""

import io
import re
import zipfile
from dataclasses import replace

import pytest

from gr_pipeline.sources.api import ApiSource
from gr_pipeline.sources.registry import BUILT_IN
from tests.stand_ins.api_site import KEY, ApiSite
from tests.stand_ins.federal_register import FederalRegisterSite
from tests.stand_ins.messages import Reply


def newest(entries, by, since):
    found = [entry for entry in entries if str(getattr(entry, by)) >= since[:10]]
    return sorted(found, key=lambda entry: (getattr(entry, by), entry.number), reverse=True)


def zipped(text):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr(zipfile.ZipInfo("rows.csv"), text)
    return file.getvalue()


class GovInfoSite(ApiSite):
    """Its link to the next page has a doubled slash, and repeats the key."""

    source, collection, key_header = "govinfo", "BILLS", "x-api-key"

    def path_of(self, entry):
        return f"/content/pkg/BILLS-119hr{entry.number}ih/pdf/BILLS-119hr{entry.number}ih.pdf"

    def answer(self, request):
        if not (asked := re.fullmatch(r"/collections/BILLS/(\S+Z)", request.path)):
            return Reply.json({"message": "Not found"}, 404)
        found, mark = newest(self.entries, "changed", asked[1]), request.query["offsetMark"]
        end = (start := 0 if mark == "*" else int(mark)) + self.page_size
        rows = [
            {"packageId": f"BILLS-119hr{it.number}ih", "lastModified": f"{it.changed}T10:00:00Z"}
            | {"title": it.title, "dateIssued": f"{it.day}T00:00:00Z"}
            for it in found[start:end]
        ]
        following = self.link(request, f"/{request.path}", offsetMark=end, api_key=KEY)
        return Reply.json({"nextPage": following if end < len(found) else None, "packages": rows})


class CongressSite(GovInfoSite):
    """A bill's texts take a request of their own, and name files that lie behind a bot check."""

    source, collection = "congress", "119-hr"

    def answer(self, request):
        query = request.query
        if query.get("format") != "json":
            return Reply(200, "<api-root/>")
        if asked := re.fullmatch(r"/bill/119/hr/(\d+)/text", request.path):
            entry = self.entries[int(asked[1]) - 1]
            formats = [{"type": "PDF", "url": f"{self.url}/bot-check/BILLS-119hr{entry.number}ih.pdf"}]
            text = {"date": f"{entry.day}T05:00:00Z", "type": "Introduced in House", "formats": formats}
            return Reply.json({"textVersions": [text, {"date": None, "type": None, "formats": []}]})
        assert (request.path, query["sort"]) == ("/bill/119/hr", "updateDate desc")
        found = newest(self.entries, "changed", query.get("fromDateTime", ""))
        end = (start := int(query["offset"])) + self.page_size
        bills = [
            {"congress": 119, "type": "HR", "number": str(it.number), "title": it.title}
            | {"updateDate": str(it.changed)}
            for it in found[start:end]
        ]
        more = {"next": f"{self.url}/bill?sort=updateDate desc&offset={end}"} if end < len(found) else {}
        return Reply.json({"bills": bills, "pagination": {"count": len(found)} | more})


class EdgarSite(ApiSite):
    """Parallel arrays, older pages in another shape, and a form about a person on each page."""

    source, collection = "edgar", "320193"

    def content_of(self, text):
        return f"<SEC-DOCUMENT>\n<TEXT><html>{text}</html></TEXT>\n</SEC-DOCUMENT>\n".encode()

    def path_of(self, entry):
        return f"/Archives/edgar/data/320193/0000320193-26-{entry.number:06}.txt"

    def answer(self, request):
        if "@" not in request.headers["user-agent"]:
            return Reply.html("<html><h1>Undeclared Automated Tool</h1></html>", 403)
        found, size = newest(self.entries, "day", ""), self.page_size
        pages = [found[start : start + size] for start in range(0, len(found), size)] or [[]]
        if older := re.fullmatch(r"/submissions/CIK0000320193-submissions-(\d+).json", request.path):
            return Reply.json(self._arrays(pages[int(older[1])]))
        if request.path != "/submissions/CIK0000320193.json":
            return Reply(404, "<Error>NoSuchKey</Error>")
        files = [
            {"name": f"CIK0000320193-submissions-{number:03}.json", "filingTo": str(page[0].day)}
            for number, page in enumerate(pages[1:], start=1)
        ]
        return Reply.json(
            {"name": "Kite Inc.", "filings": {"recent": self._arrays(pages[0]), "files": files}}
        )

    def _arrays(self, page):
        rows = [(f"0000320193-26-{it.number:06}", "8-K", str(it.day)) for it in page]
        rows += [("0000000001-26-000001", "4/A", day) for *_, day in rows[:1]]
        names = ("accessionNumber", "form", "filingDate")
        return {name: [row[place] for row in rows] for place, name in enumerate(names)}


class CourtListenerSite(ApiSite):
    """An opinion may have no file, and the court's own address of it is not to be used."""

    source, collection, key_header = "courtlistener", "cal", "authorization"

    def path_of(self, entry):
        return f"/pdf/2026/people_v._kite_{entry.number}.pdf"

    def answer(self, request):
        assert request.headers["authorization"].startswith("Token ")
        found = newest(self.entries, "day", request.query.get("filed_after", ""))
        end = (start := int(request.query.get("cursor", 0))) + self.page_size
        cases = [
            {"caseName": it.title, "dateFiled": str(it.day), "court": "Kite Court"}
            | {"opinions": [{"id": it.number, "local_path": it.content and self.path_of(it)[1:]}]}
            for it in found[start:end]
        ]
        following = self.link(request, cursor=end) if end < len(found) else None
        return Reply.json({"next": following, "results": cases})


class OpenStatesSite(ApiSite):
    """A page past the last is 404, versions are undated, and their ids change with every reply."""

    source, collection, key_header = "openstates", "ca", "x-api-key"

    def path_of(self, entry):
        return f"/bills/{entry.number}"

    def answer(self, request):
        query, size = request.query, self.page_size
        if int(query["per_page"]) > 20 or "state:ca/" not in query["jurisdiction"]:
            return Reply.json({"detail": "invalid"}, 400)
        found = newest(self.entries, "changed", query.get("updated_since", ""))
        number, last = int(query["page"]), max(1, -(-len(found) // size))
        if number > last:
            return Reply.json({"detail": "invalid page"}, 404)
        bills = [self._bill(entry) for entry in found[(number - 1) * size : number * size]]
        return Reply.json({"results": bills, "pagination": {"max_page": last}})

    def _bill(self, entry):
        links = [{"url": f"{self.files_url}/page", "media_type": "text/html"}]
        links += [{"url": self.url_of(entry), "media_type": "application/pdf"}]
        version = {"id": str(self.count()), "note": "Introduced", "date": ""}
        return {
            "id": f"ocd-bill/00000000-aaaa-bbbb-cccc-{entry.number:012}",
            "identifier": f"AB {entry.number}",
            "title": entry.title,
            "created_at": f"{entry.day}T09:00:00+00:00",
            "updated_at": f"{entry.changed}T10:00:00+00:00",
            "jurisdiction": {"name": "California"},
            "versions": [version | {"links": links if entry.content else []}],
        }


class CkanSite(ApiSite):
    """It caps `rows`, sorts by relevance unless told, and its "CSV" files are zipped."""

    source, collection = "ckan", "all"

    def config(self, *publish_to, hub_repo=""):
        chosen = 'licences = ["cc-by"]\n' if publish_to and self.source == "ckan" else ""
        return chosen + super().config(*publish_to, hub_repo=hub_repo)

    def licence_of(self, entry):
        return "cc-by"

    def content_of(self, text):
        return zipped(text)

    def path_of(self, entry):
        return f"/download/{entry.number}.zip"

    def answer(self, request):
        assert request.path == "/api/3/action/package_search"
        since = re.search(r"metadata_modified:\[(\S+) TO \*]", request.query.get("fq", ""))
        found = newest(self.entries, "changed", since[1] if since else "")
        if not request.query.get("sort", "").startswith("metadata_modified desc"):
            found.reverse()
        start = int(request.query["start"])
        datasets = [self._dataset(entry) for entry in found[start : start + self.page_size]]
        return Reply.json({"success": True, "result": {"count": len(found), "results": datasets}})

    def _dataset(self, entry):
        letters = f"{entry.number:03}".translate(str.maketrans("0123456789", "abcdefghij"))
        resource = {  # these ids have the same digits
            "id": f"12345678-1234-1234-1234-123456789{letters}",
            "url": self.url_of(entry) or "https://maps.example/wms?SERVICE=WMS",
            "format": "CSV" if entry.content else "WMS",
            "created": f"{entry.day}T10:00:00.5",
            "size": 30_163_236,
        }
        title = {"en": "", "it": entry.title}
        dataset = {"title": title, "license_id": self.licence_of(entry), "resources": [resource]}
        return dataset | {"metadata_modified": f"{entry.changed}T10:00:00"}


class AnacSite(CkanSite):
    source = "anac"


SITES = (FederalRegisterSite, GovInfoSite, CongressSite, EdgarSite, CourtListenerSite, OpenStatesSite)
SITES += (CkanSite, AnacSite)
CONTACT = "Kite Library admin@example.org"


def with_sites(*sites):
    """For a test of what all sources share, which need not run on each."""
    return pytest.mark.parametrize("site", sites, indirect=True, ids=lambda site: site.source)


def keeping(me, site, *publish_to, more=""):
    """Make `me` the archivist of a site. `more` has further lines for `archive.toml`."""
    source = BUILT_IN.get(site.source, ApiSource)
    if source.key:
        me.env[source.key.variable] = KEY
    if source.contact_variable:
        me.env[source.contact_variable] = CONTACT
    me.workspace.config_file.write_text(more + "\n" + site.publishing_to(me.box, *publish_to))
    return me


def altering(monkeypatch, site, change):
    """Have the site's source give `change(document)` for each document."""
    source = BUILT_IN[site.source]
    page, details = source.page, source.details

    def altered(self, *arguments):
        read = page(self, *arguments)
        return replace(read, documents=[*map(change, read.documents)])

    monkeypatch.setattr(source, "page", altered)
    monkeypatch.setattr(source, "details", lambda self, entry: map(change, details(self, entry)))


def kinds(result):
    return sorted({error.kind for error in result.errors})
