"""The site's one HTML page, and its scripts and styles."""

from html import escape
from pathlib import Path
from string import Template

from gr_pipeline.ledger.source import ArchiveNames
from gr_pipeline.reading.catalogue.files import SiteFiles

_HERE = Path(__file__).parent


def write_shell(files: SiteFiles, names: ArchiveNames) -> None:
    found = (path for kind in ("js", "css", "svg") for path in (_HERE / "assets").rglob(f"*.{kind}"))
    assets = sorted(path.relative_to(_HERE).as_posix() for path in found)
    for name in assets:
        files.write(name, (_HERE / name).read_bytes())
    # A browser would otherwise learn of each module only from the one that imports it.
    preloads = [f'<link rel="modulepreload" href="{name}">' for name in assets if name.endswith(".js")]
    description = f"Search an independent archive of the {names.grs['en']} of {names.publisher['en']}."
    page = Template((_HERE / "index.html").read_text(encoding="utf-8")).substitute(
        archive=escape(names.archive["en"]), description=escape(description), preloads="\n".join(preloads)
    )
    files.write("index.html", page.encode())
