"""The site's HTML: the page in which the scripts draw, and plain pages for programs that run no script.

A chat app reads gr/CODE.html for its preview, and a search engine reads the lists of titles.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import date, timedelta
from html import escape
from pathlib import Path
from string import Template
from urllib.parse import quote, urlsplit

from gr_pipeline.context import Context
from gr_pipeline.ledger.record import UNKNOWN_PARTITION
from gr_pipeline.reading.catalogue.files import SiteFiles
from gr_pipeline.reading.catalogue.health import newest_day
from gr_pipeline.reading.wording import WORDS, day_in_words, headings, languages_of
from gr_pipeline.search.index import Row

MADE_UP_NOTICE = "MADE-UP.txt"
_HERE = Path(__file__).parent
_YEAR = timedelta(days=365)
_OPEN_GR = "assets/open-gr.js"
_SCRIPT = f'<script src="../{_OPEN_GR}"></script>'
_SITEMAP = (
    '<?xml version="1.0" encoding="UTF-8"?>\n'
    '<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">\n{}</urlset>\n'
)


def is_made_up(context: Context) -> bool:
    """If so, every page says it."""
    return (context.workspace.root / MADE_UP_NOTICE).exists()


class Pages:
    """Writes the HTML. `name_of` gives a department's name in each language."""

    def __init__(self, context: Context, files: SiteFiles, name_of: Callable[[str], dict[str, str]]) -> None:
        self._context, self._files, self._name_of = context, files, name_of
        self._names, self._languages = context.conventions.names, languages_of(context.conventions)
        self._plain = Template((_HERE / "plain.html").read_text(encoding="utf-8"))
        self._notice = self._said("independent", " ")
        if is_made_up(context):
            self._notice += " " + self._said("made_up", " ")

    def write_app(self) -> None:
        found = (path for kind in ("js", "css", "svg") for path in (_HERE / "assets").rglob(f"*.{kind}"))
        assets = sorted(path.relative_to(_HERE).as_posix() for path in found)
        for name in assets:
            self._files.write(name, (_HERE / name).read_bytes())
        # A browser would otherwise learn of each module only from the one that imports it.
        modules = [name for name in assets if name.endswith(".js") and name != _OPEN_GR]
        names = self._names
        description = f"Search an independent archive of the {names.grs['en']} of {names.publisher['en']}."
        page = Template((_HERE / "index.html").read_text(encoding="utf-8")).substitute(
            archive=escape(names.archive["en"]),
            description=escape(description),
            lists=self._said("lists"),
            preloads="\n".join(f'<link rel="modulepreload" href="{name}">' for name in modules),
        )
        self._files.write("index.html", page.encode())
        # A host serves this at any depth. Unless the site's address is known, its links suit gr/ and list/.
        root = urlsplit(f"{self._context.settings.site_url or '..'}/").path
        self._write("404.html", self._said("missing", " "), _SCRIPT, "", root)

    def write_grs(self, rows: Sequence[Row], pdfs: Sequence[str | None]) -> str:
        """A page for each GR of the year up to the newest. Gives that year's first day."""
        newest = newest_day(self._context, rows) or self._context.today().isoformat()
        since = (date.fromisoformat(newest) - _YEAR).isoformat()
        for row, pdf in zip(rows, pdfs, strict=True):
            if row.get("date", "") >= since:
                self._write_gr(row, pdf)
        return since

    def _write_gr(self, row: Row, pdf: str | None) -> None:
        title, subject = escape(_title(row)), escape(row.get("subject", ""))
        day = day_in_words(date.fromisoformat(row["date"]))
        department = escape(row.get("department_name") or self._name_of(row["department"])["en"])
        if "gone" in row:
            day += f" · {self._said(row['gone'])}"
        head = [
            _SCRIPT,
            f'<meta property="og:title" content="{title}">',
            f'<meta property="og:description" name="description" content="{day} · {subject or department}">',
        ]
        body = [f"<p>{day} · {department}"]
        if subject:
            body.append(f'<p lang="{self._languages[-1]}">{subject}')
        if pdf:
            body.append(f'<p><a class="button" href="{escape(pdf)}">{self._said("pdf")}</a>')
        self._write(f"gr/{row['code']}.html", title, "\n".join(head), "\n".join(body))

    def write_lists(self, rows: Sequence[Row]) -> None:
        """A page for each department and year, an index of them and, if the address is known, a sitemap."""
        grouped: dict[str, dict[str, list[Row]]] = defaultdict(lambda: defaultdict(list))
        for row in rows:
            grouped[row["department"]][row.get("date", "")[:4] or UNKNOWN_PARTITION].append(row)
        paths, index = ["", "list/"], []
        for code, years in sorted(grouped.items()):
            name, links = escape(" · ".join(self._name_of(code).values())), []
            for year, its in years.items():
                page, label = f"{code}-{year}.html", year.replace(UNKNOWN_PARTITION, self._said("undated"))
                items = "".join(map(_list_item, its))
                body = f'<p><a href="./">{self._said("lists")}</a>\n<ul class="titles">\n{items}</ul>'
                # The links lead to texts, which are not for search engines.
                self._write(
                    f"list/{page}", f"{name} · {label}", '<meta name="robots" content="nofollow">', body
                )
                links.append(f'<a class="chip" href="{quote(page)}">{label}</a>')
                paths.append(f"list/{quote(page)}")
            index.append(f'<h2>{name}</h2>\n<p class="chips">{"".join(links)}')
        self._write("list/index.html", self._said("lists"), "", "\n".join(index))

        site = self._context.settings.site_url
        if site:
            urls = "".join(f"<url><loc>{escape(site)}/{path}</loc></url>\n" for path in paths)
            self._files.write("sitemap.xml", _SITEMAP.format(urls).encode())

    def _said(self, word: str, between: str = " · ") -> str:
        """A plain page cannot ask for the reader's language, so it has each."""
        return between.join(WORDS[language][word] for language in self._languages)

    def _write(self, name: str, title: str, head: str, body: str, root: str = "../") -> None:
        """`title`, `head` and `body` are HTML."""
        page = self._plain.substitute(
            title=title,
            head=head,
            body=body,
            root=escape(root),
            archive=escape(self._names.archive["en"]),
            notice=self._notice,
        )
        self._files.write(name, page.encode())


def _title(row: Row) -> str:
    return next(iter(headings(row["title"], row.get("subject", ""))), str(row["code"]))


def _list_item(row: Row) -> str:
    title = escape(_title(row), quote=False)
    return f'<li>{row.get("date", "")} <a href="../?gr={quote(row["code"])}">{title}</a>\n'
