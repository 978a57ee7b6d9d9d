"""The daily workflow and a sync, against the sandbox, in a scratch workspace; then its catalogue."""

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
from gr_pipeline.sandbox.showcase import write_made_up_rows
from gr_pipeline.search.private import WITHHELD_FILE
from gr_pipeline.settings import Settings
from gr_pipeline.text.store import TextRow, TextWriter
from gr_pipeline.workspace.folders import CONFIG_FILE

_DEPARTMENTS = ("05", "07", "29")
_SETTINGS = {"GR_MIN_FREE_MB": "1", "GR_SITE_URL": "http://127.0.0.1:8000"}  # where `site --serve` listens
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
            context = Context(Settings.from_env(box.environment() | _SETTINGS, root=root))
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
        if not self._site:
            past = add_made_up_past(context)
            write_if_changed(
                root / WITHHELD_FILE, f"{past[-2].key}  # its text is left off the site\n".encode()
            )
        BuildSite(context).run()
        result.notes += _where_to_look(context, run)
        return result


def add_made_up_past(context: Context) -> list[GRInfo]:
    """Write the showcase's GRs with their texts, and give them, oldest first."""
    grs = write_made_up_rows(context.workspace, context.settings, context.today())
    writer = TextWriter(context.workspace, context.now())
    for gr in grs:
        own = gr.facts.model_dump(include={"unique_code", "sha256", "read"})
        writer.add(gr.record.partition, gr.facts, TextRow(**own, text=gr.pages))
        # Only an imported text has a translation.
        imported = own | {"sha256": "", "origin": "demo", "read": ["imported"] * len(gr.pages)}
        text = TextRow(**imported, text=gr.pages, english=gr.english)
        writer.add(gr.record.partition, Facts(**imported, english=True), text)
    writer.save()
    return [gr.record for gr in grs]


def _set_the_scene(box: Sandbox, context: Context) -> None:
    """Publish 12 GRs in three departments. One has no PDF, and Wayback refuses another."""
    portal = box.portal
    portal.departments = {value: portal.departments[value] for value in _DEPARTMENTS}
    documents = made_up_documents(12, _DEPARTMENTS, context.today())
    portal.publish(*documents)
    missing, refused = documents[-2:]
    portal.set_file(missing, None)
    box.wayback.blocked.add(portal.url_of(refused))


def _where_to_look(context: Context, run: Result) -> list[str]:
    workspace = context.workspace
    places = {
        "The ledger": workspace.ledger,
        "The PDFs": workspace.lfs / "pdfs",
        "The run's log": f"{workspace.runs}/daily/{run.run_id}/run.log",
        "Its two failures": f"gr-pipeline runs last --root {workspace.root}",
        "The catalogue": f"gr-pipeline site --serve --root {workspace.root}",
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
