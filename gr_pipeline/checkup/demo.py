"""The daily workflow and a sync, against the sandbox, in a scratch workspace; then its catalogue."""

import random
import tempfile
from collections import Counter
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path

from gr_pipeline.context import Context
from gr_pipeline.errors import UsageError
from gr_pipeline.files import write_if_changed
from gr_pipeline.ledger.facts import Facts
from gr_pipeline.ledger.reader import Ledger
from gr_pipeline.ledger.record import GRInfo
from gr_pipeline.ledger.source import DEFAULT_SOURCE
from gr_pipeline.publish.sync import SyncHub
from gr_pipeline.reading.catalogue.pages import MADE_UP_NOTICE
from gr_pipeline.reading.catalogue.site import BuildSite
from gr_pipeline.result import Result
from gr_pipeline.run.init import Init
from gr_pipeline.sandbox.box import Sandbox
from gr_pipeline.sandbox.documents import made_up_documents
from gr_pipeline.sandbox.federal_register import DEMOS
from gr_pipeline.sandbox.showcase import MadeUp, write_made_up_rows
from gr_pipeline.search.private import WITHHELD_FILE
from gr_pipeline.settings import Settings
from gr_pipeline.text.store import TextRow, TextWriter
from gr_pipeline.workspace.folders import CONFIG_FILE

_DEPARTMENTS = ("05", "07", "29")
_SITE_URL = "http://127.0.0.1:8000"  # where `site --serve` listens
_SETTINGS = {"GR_MIN_FREE_MB": "1", "GR_SITE_URL": _SITE_URL}
_SPARE_MB, _ANNEX_ROWS = 0.05, 7000  # the annex takes about twice the room that is spare
_MADE_UP = "This is a demo: its GRs are made up, and its services are stand-ins on this machine."


class Demo:
    """Shows a daily run on made-up GRs, against the sandbox."""

    def __init__(self, source: str | None = None) -> None:
        if source not in (None, DEFAULT_SOURCE, *DEMOS):
            raise UsageError(f"There is no demo of {source!r}. Give --source {' or '.join(DEMOS)}, or none.")
        self._site = DEMOS[source]() if source in DEMOS else None

    def run(self, daily: Callable[[Context], Result]) -> Result:
        """`daily` runs the daily workflow in the context that it is given."""
        root = Path(tempfile.mkdtemp(prefix="gr-pipeline-demo-"))
        with Sandbox() as box, self._site or nullcontext():
            # Nothing is read from the environment, so no real key, address or workspace can be used.
            environment = box.environment() | _SETTINGS
            context = Context(Settings.from_env(environment, root=root))
            if self._site:
                write_if_changed(root / CONFIG_FILE, self._site.show(box, context.now().date()).encode())
            else:
                _set_the_scene(box, context)
            Init(context).run()
            run = daily(context)
            result = Result(command="demo", status=run.status, warnings=run.warnings, run_id=run.run_id)
            if run.status == "ok":
                result.absorb(SyncHub(context).run().model_copy(update={"command": "sync"}))
            else:
                result.errors += run.errors
        result.counters = {name: count for name, count in (run.counters | result.counters).items() if count}
        states = Counter(record.state.value for record in Ledger(context.workspace.ledger))
        result.tables["states"] = [{"state": state, "records": count} for state, count in states.items()]
        write_if_changed(root / MADE_UP_NOTICE, f"{_MADE_UP}\n".encode())
        settings, pages = {"GR_SITE_URL": _SITE_URL}, {}
        if not self._site:
            oldest, *others = write_made_up_rows(context.workspace, context.settings, context.today())
            withheld = others[-2].record.key
            write_if_changed(root / WITHHELD_FILE, f"{withheld}  # its text is left off the site\n".encode())
            _store_texts(context, others)
            settings["GR_SITE_MAX_MB"] = f"{_outgrow_the_site(context, oldest):.2f}"
            pages = {"A withheld text": withheld, "One with no room": oldest.record.key}
        # `site --serve` builds again, and reads this file.
        write_if_changed(root / ".env", "".join(f"{name}={it}\n" for name, it in settings.items()).encode())
        BuildSite(Context(Settings.from_env(environment | settings, root=root))).run()
        result.notes += _where_to_look(context, run, pages)
        return result


def add_made_up_past(context: Context) -> list[GRInfo]:
    """Write the showcase's GRs with their texts, and give them, oldest first."""
    grs = write_made_up_rows(context.workspace, context.settings, context.today())
    _store_texts(context, grs)
    return [gr.record for gr in grs]


def _outgrow_the_site(context: Context, gr: MadeUp) -> float:
    """Store a GR's text with a long annex. Gives a limit in MB that has room for every text but this one."""
    size = BuildSite(context).run().counters["bytes"]  # first, so that this text shares its file with none
    chance = random.Random(0)
    for _ in range(_ANNEX_ROWS):
        gr.pages[-1] += "\n| " + " | ".join(map(str, chance.choices(range(1000), k=8))) + " |"
    _store_texts(context, [gr])
    return size / 1e6 + _SPARE_MB


def _store_texts(context: Context, grs: list[MadeUp]) -> None:
    writer = TextWriter(context.workspace, context.now())
    for gr in grs:
        own = gr.facts.model_dump(include={"unique_code", "sha256", "read"})
        writer.add(gr.record.partition, gr.facts, TextRow(**own, text=gr.pages))
        # Only an imported text has a translation.
        imported = own | {"sha256": "", "origin": "demo", "read": ["imported"] * len(gr.pages)}
        text = TextRow(**imported, text=gr.pages, english=gr.english)
        writer.add(gr.record.partition, Facts(**imported, english=True), text)
    writer.save()


def _set_the_scene(box: Sandbox, context: Context) -> None:
    """Publish 12 GRs in three departments. One has no PDF, and Wayback refuses another."""
    portal = box.portal
    portal.departments = {value: portal.departments[value] for value in _DEPARTMENTS}
    documents = made_up_documents(12, _DEPARTMENTS, context.today())
    portal.publish(*documents)
    missing, refused = documents[-2:]
    portal.set_file(missing, None)
    box.wayback.blocked.add(portal.url_of(refused))


def _where_to_look(context: Context, run: Result, pages: dict[str, str]) -> list[str]:
    """`pages` are the codes of GRs to look at in the catalogue, by their labels."""
    workspace = context.workspace
    places = {
        "The ledger": workspace.ledger,
        "The PDFs": workspace.lfs / "pdfs",
        "The run's log": f"{workspace.runs}/daily/{run.run_id}/run.log",
        "Its two failures": f"gr-pipeline runs last --root {workspace.root}",
        "The catalogue": f"gr-pipeline site --serve --root {workspace.root}",
        **{label: f"{_SITE_URL}/?gr={code}" for label, code in pages.items()},
        "Search": f"gr-pipeline search kite --root {workspace.root}",
    }
    if workspace.prefect.exists():
        places["Prefect's UI"] = f"gr-pipeline ui --root {workspace.root}"
    staged = [
        "One PDF was missing and one capture was refused on purpose, to show all three ways to archive.org.",
        "A made-up past of older GRs, texts, changes and runs was then added, for the catalogue to show.",
    ]
    if context.config.named_source:
        del places["Its two failures"]
        staged = [f"{workspace.config_file} names the source, and turns publishing on."]
    return [
        _MADE_UP,
        *staged,
        *(f"  {label + ':':<18} {place}" for label, place in places.items()),
        f"In a checkout, the program is .venv/bin/gr-pipeline. Delete {workspace.root} when you are done.",
    ]
