"""The commands, by group. A command's options are the parameters of its command object's `run`.

Each is named by its import path, so that only the one that is typed gets imported.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Command:
    """A command object, or a function of `cli.workflows`, and how the command line offers it."""

    path: str
    summary: str
    fields: str = ""  # those of its `Selection` or `RunOptions` that are options
    argument: str = ""  # the parameter that is typed without a flag
    fixed: Mapping[str, object] = field(default_factory=dict)  # parameters that are no options
    is_long: bool = False  # its log is shown while it runs


def _workflow(summary: str, fields: str = "", **fixed: object) -> Command:
    fields += " departments limit time_budget publish dry_run"
    return Command("gr_pipeline.cli.workflows:run_workflow", summary, fields, fixed={"job": None} | fixed)


GROUPS = {
    "Everyday": {
        "status": Command(
            "gr_pipeline.reading.status:Status", "Count the records by state, stage and number of copies."
        ),
        "runs": Command(
            "gr_pipeline.run.runs:Runs", "List past runs, or show one run's failures.", argument="run_id"
        ),
        "doctor": Command(
            "gr_pipeline.checkup.doctor:Doctor", "Check the settings, the disk, the keys and each service."
        ),
        "daily": _workflow(
            "Find new GRs, download them, and preserve them on Wayback and archive.org.",
            "catch_up",
            mode="daily",
        ),
        "weekly": _workflow(
            "Retry everything that is unfinished. It does not crawl.", "include_inherited", mode="weekly"
        ),
        "monthly": _workflow(
            "Crawl every page of every department, resuming an unfinished crawl.",
            "restart if_due",
            mode="monthly",
        ),
        "backfill": _workflow(
            "Bring every GR to three verified copies. Run it again to go on.",
            "max_bytes keep include_inherited",
            mode="backfill",
        ),
        "search": Command(
            "gr_pipeline.reading.search:Search",
            "Find GRs by any word in them, in English or Marathi, or by date, number or code.",
            fields="departments since until states copies",
            argument="words",
        ),
        "show": Command(
            "gr_pipeline.reading.show:Show",
            "Show a GR, its citations, its history and every place where it can be read.",
            argument="code",
        ),
        "changes": Command(
            "gr_pipeline.reading.show:Changes",
            "List GRs that were withdrawn, unlisted, edited or re-uploaded.\n\n"
            "--since and --until go by the day of the event.",
            fields="codes departments since until",
        ),
        "export": Command(
            "gr_pipeline.reading.export:Export",
            "Refresh GRs.json and the Atom feeds, or write a table: CSV, Parquet or a workbook.\n\n"
            "GRs.json holds the last 365 days, or more with --since.\n"
            "A table holds every GR that passes the filters and has the words.\n"
            "These, and JSON with filters or words, go to export/local/, which git ignores.",
            fields="departments since until states",
            argument="words",
            fixed={"with_saved_searches": True},
        ),
        "demo": Command(
            "gr_pipeline.cli.workflows:demo",
            "Run the daily flow on made-up data in a scratch folder, with no network and no keys.",
        ),
    },
    "Start": {
        "init": Command("gr_pipeline.run.init:Init", "Make this folder, or --root, an archive."),
    },
    "Run": {
        "run-all": Command(
            "gr_pipeline.cli.workflows:run_all",
            "Run a workflow on several archives side by side. One that fails does not stop the others.",
            fields="limit time_budget dry_run",
            argument="folders",
        ),
        "job-gr-site": _workflow(
            "The portal's part of a workflow: crawl and download.", "catch_up restart if_due", job="gr-site"
        ),
        "job-wayback": _workflow("The Wayback stage of a workflow.", job="wayback"),
        "job-archive": _workflow("The archive.org stage of a workflow.", "include_inherited", job="archive"),
        "requeue": Command(
            "gr_pipeline.stages.requeue:Requeue",
            "Give chosen records their attempts back, for the next weekly run.",
            fields="codes states error departments",
        ),
    },
    "Look": {
        "status-readme": Command(
            "gr_pipeline.reading.status:StatusReadme", "Rewrite the status section of README.md."
        ),
        "validate": Command(
            "gr_pipeline.run.validate:Validate",
            "Check every row of the ledger.",
            fixed={"inherited_quirks": True},
        ),
    },
    "Move in": {
        "move-in": Command(
            "gr_pipeline.legacy.move_in:MoveIn",
            "Take over the existing archive, step by step. Run it again to go on.",
            is_long=True,
        ),
        "baseline-ledger": Command(
            "gr_pipeline.legacy.build_ledger:BaselineLedger",
            "Build the ledger from checkouts of mahgetGR and mahgetAllGR.",
        ),
        "append-ledger": Command(
            "gr_pipeline.legacy.build_ledger:AppendLedger",
            "Add the GRs that an earlier program has found since, and change no row.",
        ),
        "import-pdfs": Command(
            "gr_pipeline.pdfs.import_pdfs:ImportPdfs",
            "Copy existing PDFs into LFS/pdfs/, and record their hashes.",
            is_long=True,
        ),
        "backfill-lfs-path": Command(
            "gr_pipeline.pdfs.tidy:BackfillLfsPath",
            "Set each row's lfs_path to its PDF on this machine, or to null.",
            is_long=True,
        ),
        "import-texts": Command(
            "gr_pipeline.text.import_texts:ImportTexts",
            "Store the Marathi and English texts that Orgpedia has published.",
        ),
        "migrate": Command(
            "gr_pipeline.legacy.migrate:Migrate", "Tidy the quirks of the inherited ledger. Optional."
        ),
        "adopt": Command(
            "gr_pipeline.legacy.adopt:Adopt",
            "Record the captures and items that exist already. Sends nothing.",
            is_long=True,
        ),
    },
    "Publish": {
        "sync-hf": Command(
            "gr_pipeline.publish.sync:SyncHub",
            "Send what differs in LFS/ and the ledger to the Hugging Face dataset, and verify it.",
            is_long=True,
        ),
        "commit-push": Command(
            "gr_pipeline.publish.commit_push:CommitPush",
            "Validate, commit the data and push it to main, or else to a rescue branch.",
        ),
        "restore": Command(
            "gr_pipeline.publish.restore:Restore",
            "Rebuild the ledger, change log and facts in this folder, or --root, from the dataset.",
        ),
        "heartbeat": Command(
            "gr_pipeline.publish.steps:Heartbeat",
            "Tell the monitor at GR_HEARTBEAT_URL how a daily run ended. `daily` does so itself.",
        ),
        "take-over": Command(
            "gr_pipeline.publish.hand_over:TakeOver",
            "On GitHub Actions, fetch the files that earlier jobs could not sync.",
        ),
        "hand-over": Command(
            "gr_pipeline.publish.hand_over:HandOver",
            "On GitHub Actions, gather the files that no holder has, for the next job.",
        ),
    },
    "Keep the PDFs": {
        "scan": Command(
            "gr_pipeline.pdfs.tidy:Scan",
            "Take an inventory of the local PDFs, and list orphans and misplaced files.",
            is_long=True,
        ),
        "sort": Command(
            "gr_pipeline.pdfs.tidy:Sort", "Move misplaced PDFs to their canonical paths.", is_long=True
        ),
        "plan": Command(
            "gr_pipeline.pdfs.download:Plan",
            "Write a plan of the PDFs that are missing, corrupt or unverified here.",
            fields="departments since until",
            is_long=True,
        ),
        "download": Command(
            "gr_pipeline.pdfs.download:DownloadPlanned",
            "Fetch the PDFs of a plan. Run it again to go on.",
            argument="plan",
            is_long=True,
        ),
        "audit": Command(
            "gr_pipeline.pdfs.audit:Audit",
            "Hash the local PDFs again and compare them with the ledger.",
            fields="codes departments since until",
            is_long=True,
        ),
    },
    "Read": {
        "extract": Command(
            "gr_pipeline.stages.extract:Extract",
            "Read the text, subject, number, citations and signatures of the local PDFs.",
            fields="codes departments since until",
            is_long=True,
        ),
        "site": Command(
            "gr_pipeline.reading.catalogue.site:BuildSite",
            "Build the catalogue: a site in which anyone can search the archive, with no server.",
            is_long=True,
        ),
    },
    "Prefect": {
        "ui": Command(
            "flows.ui:ServeUi",
            "Serve Prefect's UI on the history of headless runs, until Ctrl-C.",
            is_long=True,
        ),
        "deploy": Command(
            "flows.deploy:Deploy",
            "Register the deployments of prefect.yaml with the server at PREFECT_API_URL.",
        ),
    },
}
COMMANDS = {name: command for group in GROUPS.values() for name, command in group.items()}
