"""The plainest requests that write to and read from the Internet Archive's stand-ins."""

from tests.stand_ins import credentials

HEADERS = {
    "Authorization": f"LOW {credentials.ACCESS_KEY}:{credentials.SECRET_KEY}",
    "Accept": "application/json",
    "x-archive-auto-make-bucket": "1",
}


class Client:
    def __init__(self, http, box):
        self.http, self.box = http, box

    def submit(self, document):
        form = {"url": self.box.portal.url_of(document)}
        return self.http.post(f"{self.box.wayback.url}/save", data=form, headers=HEADERS)

    def capture(self, document):
        job = self.submit(document).json()["job_id"]
        return self.http.get(f"{self.box.wayback.url}/save/status/{job}", headers=HEADERS).json()

    def cdx(self, url, **query):
        query |= {"url": url, "output": "json"}
        return self.http.get(f"{self.box.wayback.url}/cdx/search/cdx", params=query)

    def upload(self, identifier, name, data):
        return self.http.put(f"{self.box.archive.s3_url}/{identifier}/{name}", content=data, headers=HEADERS)

    def metadata(self, identifier):
        return self.http.get(f"{self.box.archive.url}/metadata/{identifier}")

    def files(self, identifier):
        names = (file["name"] for file in self.metadata(identifier).json().get("files", ()))
        return [name for name in names if not name.endswith(("_meta.xml", "_files.xml"))]

    def scrape(self, **query):
        query["q"] = "collection:maharashtragr"
        return self.http.get(f"{self.box.archive.url}/services/search/v1/scrape", params=query).json()
